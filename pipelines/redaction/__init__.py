"""Removes credentials, private paths and machine details from a run's settings and errors."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import PurePath
from typing import Any, TypeVar

import msgspec

from evalpack.redaction.heuristics import is_secret_name, snake_case
from evalpack.redaction.keys import (
    KEY_HINT,
    REDACTED,
    Span,
    files_with_keys,
    holds_key,
    key_spans,
    mask_keys,
    scanner,
    without_spans,
)
from evalpack.redaction.paths import shortened_path, without_private_paths

__all__ = ["REDACTED", "Redactor", "files_with_keys", "holds_key", "mask_keys"]

Record = TypeVar("Record", bound=msgspec.Struct)

_HEADERS_NAME = re.compile(r"(?:^|_)(?:headers?|env|environ|environment_variables)$")
_MACHINE_NAME = re.compile(
    r"^(?:pretty_env_info|(?:mlflow_(?:source_)?)?user(?:_?name|_id)?|created_by|host(?:_?name)?"
    r"|machine|cwd|origin)$"
)
# Where a model was served says nothing of the score, and names the user's own hosts.
_ADDRESS_NAME = re.compile(r"(?:^|_)(?:url|uri|endpoint|api_base|api_host|address|proxy)$")
_SERVICE_NAME = re.compile(
    r"(?:^|_)(?:base|api|endpoint|proxy|server|service|model|provider|config|client|request|http"
    r"|tracking|webhook|callback|app|artifact|db|database)(?:_|$)"
)

_PUBLIC = re.compile(
    r"https?://(?:[\w-]+\.)+(?!(?:local|localdomain|internal|intranet|corp|lan|home|svc)\b)"
    r"[a-z]{2,}(?:[/?#]|$)",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"://|\w:\d{2,5}(?:/|$)|^\d+(?:\.\d+){3}\b|^[\w-]+(?:\.[\w-]+)+/")
# Shorter secrets would also match ordinary words.
_MIN_REMEMBERED = 8

_NO_VALUE = ("true", "false", "none", "null", "", REDACTED)

_ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{1,60})\\?["']?\s{0,3}[=:]\s{0,3}\\?(?P<quote>["'])?"""
    r"""(?=(?P<value>(?:(?:Bearer|Basic|Token)\s+)?[^\s,;&"'\\(){}\[\]]+))"""
)
_FLAG = re.compile(r"""--(?P<name>[\w-]{1,60})\s+["']?(?=(?P<value>[^\s"'-][^\s"']*))""")
_BEARER = re.compile(r"\b(?:Bearer|API key provided:)\s+(?P<value>[\w.~+/=*-]{8,})")
_URL_LOGIN = re.compile(r"(?<=://)(?P<value>[^/\s\"']+)@")
_URL_PARAMETER = re.compile(
    r"[?&](?:key|sig|signature|code|x-amz-signature|x-goog-signature)=(?P<value>[^&\s\"',]+)",
    re.IGNORECASE,
)
# Text with none of this holds nothing that the patterns above would find, and most text has none.
_HINT = r"(?i)key|secret|passw|passph|pwd|credential|auth|cookie|token|bearer|connection|://|[?&]\S"

_START = 6  # characters by which a secret is looked up
_FEW = 100  # up to here, searching for each is faster than looking up each place in a text


@lru_cache(maxsize=4096)
def _field_kind(name: str) -> str | None:
    if is_secret_name(name):
        return "secret"
    kinds = {"headers": _HEADERS_NAME, "address": _ADDRESS_NAME, "machine": _MACHINE_NAME}
    return next((kind for kind in kinds if kinds[kind].search(snake_case(name))), None)


@lru_cache(maxsize=4096)
def _names_a_service(name: str) -> bool:
    return _SERVICE_NAME.search(snake_case(name)) is not None


@lru_cache(maxsize=1024)  # the rows of a run repeat their field names, and often their errors
def _scrubbed(text: str, is_code: bool) -> tuple[str, tuple[str, ...], int]:
    """`text` without secrets and private paths, those secrets, and the number of paths."""
    text, secrets = without_spans(text, _secret_spans(text, is_code))
    text, paths = without_private_paths(text)
    return text, tuple(secrets), paths


class Redactor:
    """Cleans settings, names and error text, and counts what it removed.

    A secret found once is remembered, so it is also removed where nothing marks it as one.
    """

    def __init__(self, *secrets: str) -> None:
        self.counts: Counter[str] = Counter()
        self.secrets = KnownSecrets(secrets)

    def text(self, text: str, is_code: bool = False) -> str:
        for secret in self.secrets.found_in(text):
            self.counts["credentials"] += text.count(secret)
            text = text.replace(secret, REDACTED)
        text, secrets, paths = _scrubbed(text, is_code)
        for secret in secrets:
            self._found(secret)
        if paths:
            self.counts["paths"] += paths
        return text

    def file_name(self, name: str) -> str:
        """lm-eval names files after the model's arguments, with "__" for both "/" and "="."""
        readings = {name, name.replace("__", "/"), name.replace("__", "=")}
        readings |= {re.sub(r"(^|,)(\w+?)__", r"\1\2=", name).replace("__", "/")}
        scout = Redactor(*self.secrets)
        if "____" not in name and all(scout.text(reading) == reading for reading in readings):
            return name
        self.counts["file_names"] += 1
        return REDACTED + PurePath(name).suffix

    def provider(self, record: Record) -> Record:
        """A cleaned copy of a record that names a model, which may be by its path."""
        fields = msgspec.to_builtins(record)
        if fields.get("model"):
            fields["model"] = self._with_short_paths(fields["model"])
        return msgspec.convert(self.settings(fields), type(record))

    def setup(self, value: Any) -> Any:
        """As `settings`, for how a run was made: there a path keeps only its end."""
        return self.settings(self._with_short_paths(value))

    def _with_short_paths(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._with_short_paths(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [self._with_short_paths(item) for item in value]
        if not isinstance(value, str):
            return value
        short = shortened_path(value)
        if short != value:
            self.counts["paths"] += 1
        return short

    def settings(self, value: Any, is_code: bool = False, is_row: bool = False) -> Any:
        """A cleaned copy of any JSON-like value. In a row, a public page's address is data."""
        # A secret learnt in the first pass may also stand earlier, under a plain name.
        known = len(self.secrets)
        cleaned = self._clean(value, is_code, is_row)
        return cleaned if len(self.secrets) == known else self._clean(cleaned, is_code, is_row)

    def _clean(self, value: Any, is_code: bool, is_row: bool) -> Any:
        if isinstance(value, str):
            return self.text(value, is_code)
        if isinstance(value, (list, tuple)):
            return [self._clean(item, is_code, is_row) for item in value]
        if isinstance(value, dict):
            return {
                self.text(str(name)): self._field(str(name), item, is_code, is_row)
                for name, item in value.items()
            }
        return value

    def _field(self, name: str, value: Any, is_code: bool, is_row: bool) -> Any:
        if value is None or isinstance(value, bool):
            return value
        kind = _field_kind(name)
        if kind == "secret":
            return self._hide(value)
        if kind == "headers" and isinstance(value, dict):
            return self._hide(value, remember=False)
        is_row = is_row and not _names_a_service(name)
        if not isinstance(value, str) or value in ("", REDACTED):
            return self._clean(value, is_code, is_row)
        if kind == "address" and _ADDRESS.search(value) and not (is_row and _PUBLIC.match(value)):
            self.secrets.add(value)
            for start, end in _secret_spans(value, False):
                self._remember(value[start:end])
        elif kind != "machine":
            return self.text(value, is_code)
        self.counts["machine_details"] += 1
        return REDACTED

    def _hide(self, value: Any, remember: bool = True) -> Any:
        if isinstance(value, dict):
            return {k: self._hide(v, remember or is_secret_name(str(k))) for k, v in value.items()}
        if isinstance(value, (list, tuple)):
            return [self._hide(item, remember) for item in value]
        if str(value).lower() in _NO_VALUE:
            return value
        self._found(str(value) if remember else "")
        return REDACTED

    def _found(self, secret: str) -> None:
        self.counts["credentials"] += 1
        self._remember(secret.rpartition(" ")[2])  # "Bearer abc" is also written as plain "abc"

    def _remember(self, secret: str) -> None:
        if len(secret) >= _MIN_REMEMBERED and secret not in REDACTED:
            self.secrets.add(secret)


def _secret_spans(text: str, is_code: bool) -> Iterator[Span]:
    """In a setting or an error, a secret's name is enough, whatever its value looks like."""
    if not scanner(f"{KEY_HINT}|{_HINT}").search(text.encode(errors="replace")):
        return
    yield from key_spans(text)
    for pattern in (_BEARER, _URL_LOGIN, _URL_PARAMETER):
        yield from (found.span("value") for found in pattern.finditer(text))
    # In code, `token = words[0]` is no secret, though `token = "abc"` is.
    assignments = (found for found in _ASSIGNMENT.finditer(text) if found["quote"] or not is_code)
    for found in (*assignments, *_FLAG.finditer(text)):
        if is_secret_name(found["name"]) and found["value"].lower() not in _NO_VALUE:
            yield found.span("value")


class KnownSecrets:
    """The secrets met so far, to be found again where nothing marks them."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._all: set[str] = set()
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        self._short: set[str] = set()
        for secret in filter(None, secrets):
            self.add(secret)

    def __len__(self) -> int:
        return len(self._all)

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def add(self, secret: str) -> None:
        self._all.add(secret)
        self._lengths[secret[:_START]].add(len(secret))
        if len(secret) < _START:
            self._short.add(secret)

    def found_in(self, text: str) -> list[str]:
        """The longest first, as one may be part of another. Each row can bring its own secret."""
        likely = self._all if len(self._all) <= _FEW else self._short | self._starting_in(text)
        found = [secret for secret in likely if secret in text]
        return sorted(found, key=lambda secret: (-len(secret), secret)) if found else found

    def _starting_in(self, text: str) -> set[str]:
        return self._all & {
            text[start : start + length]
            for start in range(len(text) - _START + 1)
            for length in self._lengths.get(text[start : start + _START], ())
        }
