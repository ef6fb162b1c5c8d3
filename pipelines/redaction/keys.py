"""Finds keys in prompts and answers, where text that only looks like a key must stay.

RE2 looks for hints, many times faster than `re` could, and the rules read only what is near one.
"""

import html
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any

from evalpack.redaction.rules import LABEL_HINT, SHAPE_HINT, labelled_spans, shaped_spans
from evalpack.workers import core_count

# Escapes of what a key is made of, and of "@". The other hints see through the rest.
ESCAPE_HINT = r"(?i:(?:%(?:25)?|\\+u00|\\+x|&#x)(?:2[de]|3[0-9]|[46][0-9a-f]|[57][0-9a]|5f))+"

_ESCAPE = re.compile(
    r"(?:\x1b|\\{1,8}(?:u001[bB]|x1[bB]|033))\[[\d;]{0,20}m"
    r"|(?:%(?:25){0,2}|\\{1,8}(?:u00|x))(?P<code>[0-9A-Fa-f]{2})"
    r"|\\{1,8}(?:u[0-9A-Fa-f]{4}|[rt]|(?P<line>n)|(?P<itself>[\"'/]))"
    r"|(?P<entity>&(?:quot|apos|amp|[lg]t|#\d{2,3}|#x[0-9A-Fa-f]{2});)"
)

REDACTED = "[redacted]"
# It may match too much, but never too little, in plain text or in JSON.
KEY_HINT = f"{SHAPE_HINT}|{LABEL_HINT}|{ESCAPE_HINT}"

Span = tuple[int, int]

_SCANNED_BYTES = 1024**2
_SHORTEST_TEXT, _LONGEST_STRETCH = 8, 64 * 1024
_NEAR, _CONTEXT = 32, 320  # bytes around a hint: where its key may be, and what the rules read


def unescaped(text: str) -> tuple[str, list[int]]:
    """`text` as it was before JSON, a URL, HTML or a terminal's colours disguised it.

    Also where in `text` each character began, with one more place for the end.
    """
    parts, places, position = [], list[int](), 0
    for found in _ESCAPE.finditer(text):
        parts += [text[position : found.start()], _meaning(found)]
        places += range(position, found.start() + 1)
        position = found.end()
    return "".join([*parts, text[position:]]), [*places, *range(position, len(text) + 1)]


def _meaning(found: re.Match[str]) -> str:
    if found["code"]:
        return chr(int(found["code"], 16))
    if found["entity"]:
        return html.unescape(found["entity"]) or " "
    return "\n" if found["line"] else found["itself"] or " "


def holds_key(text: str | bytes) -> bool:
    """`text` may be many texts joined by line breaks, or JSON."""
    return any(keys_in(text))


def keys_in(text: str | bytes) -> Iterator[str]:
    """Each key as `text` spells it. A long one may be cut short."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    for low, high in _hinted_stretches(data):
        first = max(low - _CONTEXT, 0)
        window = data[first : high + _CONTEXT].decode("latin-1")
        for start, end in _spans(window):
            # What the window cuts short may only seem a key, so just those at the hints count.
            if low - _NEAR < first + end and first + start < high + _NEAR:
                yield window[start:end]


def files_with_keys(paths: Iterable[Path]) -> list[Path]:
    """Those of the JSON files that hold a key. Their blocks are searched on every core."""
    blocks = [(path, at) for path in paths for at in range(0, path.stat().st_size, _SCANNED_BYTES)]
    with ThreadPoolExecutor(core_count()) as threads:
        found = compress(blocks, threads.map(_block_holds_key, blocks))
        return list(dict.fromkeys(path for path, _ in found))


def _block_holds_key(block: tuple[Path, int]) -> bool:
    """A block has the lines that start in it, as no JSON string spans two."""
    path, start = block
    with path.open("rb") as file:
        file.seek(max(start - 1, 0))
        if start and not file.readline(_SCANNED_BYTES).endswith(b"\n"):
            return False
        return holds_key(file.read(start + _SCANNED_BYTES - 1 - file.tell()) + file.readline())


def mask_keys(text: str) -> str:
    """Hide the keys, and change nothing else."""
    spans = key_spans(text)
    return without_spans(text, spans)[0] if spans else text


def key_spans(text: str) -> list[Span]:
    return list(_spans(text)) if len(text) >= _SHORTEST_TEXT and holds_key(text) else []


def without_spans(text: str, spans: Iterable[Span]) -> tuple[str, list[str]]:
    """The redacted text, and the secrets taken out of it. The spans may overlap."""
    kept, secrets, position = [], [], 0
    for start, end in sorted(spans):
        if start < position:
            position = max(position, end)
        elif not text.startswith(REDACTED, start):
            secrets.append(text[start:end])
            kept += [text[position:start], REDACTED]
            position = end
    return "".join([*kept, text[position:]]), secrets


def _hinted_stretches(data: bytes) -> Iterator[Span]:
    """Hints that lie close together are one stretch, so that no text is read over and over."""
    low = high = 0
    for hint in scanner(KEY_HINT).finditer(data):
        if high and (hint.start() > high + _CONTEXT or high - low > _LONGEST_STRETCH):
            yield low, high
            high = 0
        low, high = low if high else hint.start(), hint.end()
    if high:
        yield low, high


def _spans(text: str) -> Iterator[Span]:
    plain, places = unescaped(text)
    for find in (shaped_spans, labelled_spans):
        yield from ((places[start], places[end]) for start, end in find(plain))
    if "%" in text and plain != text:  # a password's own "/" is escaped, and must stay so
        yield from labelled_spans(text)


@cache
def scanner(pattern: str) -> Any:
    """An RE2 pattern that searches bytes."""
    import re2

    options = re2.Options()
    options.encoding, options.never_capture = re2.Options.Encoding.LATIN1, True
    return re2.compile(pattern.encode(), options)
