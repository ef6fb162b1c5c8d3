"""Knows a protected source in any copy, so that its canary and its authors' request go along.

A name or a canary shows what some rows are, not all, so it adds duties and never a licence.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from evalpack.licenses import ledger
from evalpack.licenses.ledger import Entry

T = TypeVar("T")

# BIG-bench's wording, which later benchmarks use with a GUID of their own.
_CANARY = re.compile(rb"BENCHMARK DATA SHOULD NEVER APPEAR[ -~]{0,80}?GUID:? [0-9a-fA-F-]{36}")
_ROWS_PER_SEARCH = 64
_encode = msgspec.json.Encoder(enc_hook=str).encode


def canaries_in(data: bytes) -> set[str]:
    known = {source.canary.encode() for source in _sources()} - {b""}
    return set(map(bytes.decode, (*filter(data.__contains__, known), *_CANARY.findall(data))))


def searched(rows: Iterable[T], canaries: set[str]) -> Iterator[T]:
    """Passes the rows on, and adds to `canaries` those that stand in any of their fields."""
    rest = iter(rows)
    while batch := list(islice(rest, _ROWS_PER_SEARCH)):
        canaries |= canaries_in(_encode(batch))
        yield from batch


def protected(entry: Entry, words: Iterable[object], canaries: Collection[str]) -> Entry:
    """`words` are all that is said of the data: its task, title, file, description and so on."""
    own = [entry.source, entry.title, entry.url, entry.citation, entry.paper]
    called = "\0".join(_texts_in(msgspec.to_builtins([*own, *words]))) * (entry.basis == "user")
    for source in _sources():
        # Many sources share BIG-bench's canary, which therefore tells none of them apart.
        has_canary = source.no_repost and source.canary in canaries
        if has_canary or _is_named(source, called):
            why = f"This is taken for {source.name}, by its {'canary' if has_canary else 'name'}."
            request = source.no_repost and f"{source.no_repost} ({why})"
            entry = with_requests(entry, source.canary, request)
            credit = f"{source.name}, by {source.holder}: {source.url}"
            entry = replace(entry, upstream=entry.upstream or credit)
    return with_requests(entry, "\n".join(sorted(canaries)), "")


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif isinstance(value, str):
        yield value


def with_requests(entry: Entry, canary: str, no_repost: str) -> Entry:
    lines = dict.fromkeys([*entry.canary.splitlines(), *canary.splitlines()])
    return replace(entry, canary="\n".join(lines), no_repost=entry.no_repost or no_repost)


@cache
def _sources() -> list[Entry]:
    return [e for e in ledger.mentioning("canary", "no_repost") if e.canary or e.no_repost]


def _is_named(source: Entry, text: str) -> bool:
    """Whole words, so that `gpqa_diamond` and `GPQADiamond` are GPQA, and SuperGPQA is not."""
    repos = (repo.rpartition("/")[2] for repo in source.repos if ":" not in repo)
    paper = (source.paper.title, source.paper.arxiv) if source.paper else ()
    lower = text.casefold()
    for name in filter(None, (source.source, source.name, *repos, *paper)):
        words = re.findall("[a-z0-9]+", name.lower())
        # A pattern takes far longer to compile than its words do to find.
        spelled = all(map(lower.__contains__, words)) and "[ '’_.-]?".join(words)
        if spelled and re.search(rf"(?<![A-Za-z])(?i:{spelled})(?![a-z])", text):
            return True
    return False
