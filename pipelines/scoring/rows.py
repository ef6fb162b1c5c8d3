"""What the `scores` table says of each result. It has a row per case, attempt and grader.

The columns are plain lists here, so that `grade` can sum them up without loading Arrow.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any
from zlib import crc32

from evalpack.files.jsonfile import json_text
from evalpack.metric_names import LIKELIHOOD
from evalpack.spec.facts import ResultFacts, ScoreFacts
from evalpack.spec.metadata import (
    COST,
    RAW_SCORE,
    as_number,
    is_unscored,
    native_number,
    native_value,
    reserved,
)
from evalpack.spec.model import GraderResult, Result

_RESULTS_PER_BATCH = 4096
_NO_GRADERS = (GraderResult("", "", None, False),)


class ScoreRows:
    """The rows of some results. A column is worked out when it is first asked for.

    It has an entry per result, or else one per row. A result that no grader saw has one row.
    """

    def __init__(self, results: Sequence[Result]) -> None:
        self.results = results
        self.facts = ResultFacts.of_each([result.metadata for result in results])
        self.graded = [one for result in results for one in result.grader_results or _NO_GRADERS]
        self._columns: dict[str, list[Any]] = {}

    def __getitem__(self, column: str) -> list[Any]:
        if column not in self._columns:
            self._columns[column] = COLUMNS[column][1](self)
        return self._columns[column]

    def zipped(self, *columns: str) -> Iterator[Any]:
        return zip(*map(self.__getitem__, columns), strict=True)

    @cached_property
    def row_counts(self) -> list[int]:
        return [len(result.grader_results) or 1 for result in self.results]

    def each_result(self, read: Callable[[Result, ResultFacts], Any]) -> list[Any]:
        return list(map(read, self.results, self.facts))

    def described(self, read: Callable[[GraderResult], Any]) -> list[Any]:
        """For what only a grader result with metadata can have."""
        return [read(one) if one.metadata else None for one in self.graded]

    def usage(self, key: str) -> list[Any]:
        return [_number(facts.usage.get(key)) if facts.usage else None for facts in self.facts]


def batches_of(results: Sequence[Result]) -> Iterator[ScoreRows]:
    for start in range(0, len(results), _RESULTS_PER_BATCH):
        yield ScoreRows(results[start : start + _RESULTS_PER_BATCH])


def _flaw(result: Result, facts: ResultFacts) -> str | None:
    """The first that applies, so that no reply is counted twice. Errors are counted apart."""
    if result.error is not None:
        return None
    if facts.truncated:
        return "truncated"
    # An option that was chosen by its likelihood is no reply, and TruthfulQA has blank ones.
    reply = result.actual_output
    if reply is not None and not reply.strip() and facts.chosen is None:
        return "empty"
    return "unreadable" if facts.unreadable else None


def _output_crc(result: Result, facts: ResultFacts) -> int | None:
    """A verdict that several replies voted on does not follow from the one output."""
    if result.actual_output is None or facts.replies is not None:
        return None
    return crc32(result.actual_output.strip().encode())


def _error(result: Result, _: ResultFacts) -> str | None:
    error = result.error
    return None if error is None else error.message or error.type or "error"


def _cost(result: Result, _: ResultFacts) -> float | None:
    return _number(reserved(result.metadata, COST))


def _number(value: Any) -> float | None:
    return as_number(value) if isinstance(value, int | float) else None


def _value(graded: GraderResult) -> float | None:
    return native_number(graded) if graded.metadata else graded.score


def has_value(graded: GraderResult) -> bool:
    """The texts that a corpus metric such as BLEU is made of count as a value."""
    value = native_value(graded)
    return value not in (None, "NaN") and bool(value == value)


def _raw_score(graded: GraderResult) -> str | None:
    raw = reserved(graded.metadata, RAW_SCORE)
    return None if raw is None else json_text(raw)


def _out_of(graded: GraderResult) -> int | None:
    """How many checks the score is a share of, such as IFEval's instructions."""
    count = ScoreFacts.of(graded.metadata).out_of
    return count if count and 0 < count < 2**31 else None


def _loss(graded: GraderResult) -> tuple[float, float] | tuple[None, None]:
    """Per unit of text, and the units: from a log-probability, or [log-probability, units]."""
    if LIKELIHOOD.match(graded.grader_id):
        raw = native_value(graded)
        is_pair = isinstance(raw, list) and len(raw) == 2
        log_probability, units = map(as_number, raw if is_pair else (raw, 1))
        if log_probability is not None and log_probability <= 0 and units and units > 0:
            return -log_probability / units, units
    return None, None


def _units(graded: GraderResult) -> float | None:
    """What the native value is a mean over: a text's words or bytes, or a list of verdicts."""
    raw = native_value(graded)
    return len(raw) if isinstance(raw, list) and set(map(type, raw)) == {bool} else _loss(graded)[1]


def gave_up(graded: GraderResult) -> bool:
    """Of a null score: it has an excuse, unlike a native value or a check that does not apply."""
    metadata, facts = graded.metadata or {}, ScoreFacts.of(graded.metadata)
    if metadata.get("error") or metadata.get("skip_reason") or facts.error:
        return True
    return bool(graded.reason) and native_value(graded) is None and not facts.skipped


# Each column's Arrow type, and how it is read. `docs/reference/fields.md` lists them.
COLUMNS: dict[str, tuple[Any, Callable[[ScoreRows], list[Any]]]] = {
    "case_id": ("string", lambda rows: [result.test_case_id for result in rows.results]),
    "subset": ("string", lambda rows: [facts.subset for facts in rows.facts]),
    "attempt": ("int64", lambda rows: [result.attempt or 1 for result in rows.results]),
    "grader_id": ("string", lambda rows: [one.grader_id or None for one in rows.graded]),
    "grader_type": ("string", lambda rows: [one.type or None for one in rows.graded]),
    "score": ("double", lambda rows: [one.score for one in rows.graded]),
    "passed": ("bool", lambda rows: [one.passed for one in rows.graded]),
    "value": ("double", lambda rows: list(map(_value, rows.graded))),
    "raw_score": ("string", lambda rows: rows.described(_raw_score)),
    "reason": ("string", lambda rows: [one.reason for one in rows.graded]),
    "case_passed": ("bool", lambda rows: [result.passed for result in rows.results]),
    "case_unscored": ("bool", lambda rows: list(map(is_unscored, rows.results))),
    "output": ("string", lambda rows: [result.actual_output for result in rows.results]),
    "error": ("string", lambda rows: rows.each_result(_error)),
    "duration_ms": ("int64", lambda rows: [result.duration_ms for result in rows.results]),
    "grader_index": ("int32", lambda rows: [at for n in rows.row_counts for at in range(n)]),
    "has_value": ("bool", lambda rows: [g.score is not None or has_value(g) for g in rows.graded]),
    "gave_up": ("bool", lambda rows: [g.score is None and gave_up(g) for g in rows.graded]),
    "out_of": ("int32", lambda rows: rows.described(_out_of)),
    "loss": ("double", lambda rows: rows.described(lambda one: _loss(one)[0])),
    "units": ("double", lambda rows: rows.described(_units)),
    "cluster": ("string", lambda rows: [facts.cluster for facts in rows.facts]),
    "flaw": ("string", lambda rows: rows.each_result(_flaw)),
    "output_crc": ("int64", lambda rows: rows.each_result(_output_crc)),
    "cost": ("double", lambda rows: rows.each_result(_cost)),
    "input_tokens": ("double", lambda rows: rows.usage("input_tokens")),
    "output_tokens": ("double", lambda rows: rows.usage("output_tokens")),
}
