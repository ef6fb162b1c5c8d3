"""A summary's counts and means, which need no Arrow. Its pass rate is over all results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat, starmap
from math import fsum
from typing import Any, Self

from evalpack.scoring.rows import ScoreRows, batches_of
from evalpack.spec.model import GraderSummary, Result, Summary

_FLAW_WORDS = {"truncated": "cut off", "empty": "empty", "unreadable": "unreadable"}
HARMONIC_MEAN = "harmonic_mean"


class Tally:
    """Keeps no result, so a worker can count its batch and send the tally back to be merged."""

    def __init__(self, results: Sequence[Result] = ()) -> None:
        self._results: Counter[tuple[bool, bool, str | None]] = Counter()
        self._rows: Counter[tuple[str, float | None, bool, int | None]] = Counter()
        self.add(results)

    def add(self, results: Sequence[Result]) -> None:
        for rows in batches_of(results):
            self.count(rows)

    def count(self, rows: ScoreRows) -> None:
        self._results.update(rows.zipped("case_passed", "case_unscored", "flaw"))
        self._rows.update(rows.zipped("grader_id", "score", "passed", "out_of"))

    def merge(self, other: Self) -> None:
        """Merge batches in their order, which is that of the graders in the summary."""
        for name, counts in vars(self).items():
            counts.update(vars(other)[name])

    @property
    def flaws(self) -> Counter[str]:
        """How many replies were `truncated`, `empty` or `unreadable`."""
        flaws: Counter[str] = Counter()
        for (_, _, flaw), count in self._results.items():
            flaws.update({flaw: count} if flaw else {})
        return flaws

    @property
    def wrong(self) -> int:
        """The failures that no flaw explains."""
        return self._results[False, False, None]

    def summary(self) -> Summary:
        """`skipped` is the number of unscored results: total = passed + failed + skipped."""
        total = self._results.total()
        unscored = sum(n for (_, is_unscored, _), n in self._results.items() if is_unscored)
        passed = sum(n for key, n in self._results.items() if key[:2] == (True, False))
        scored: defaultdict[str, list[tuple[float, bool, int, int]]] = defaultdict(list)
        for (grader, score, verdict, out_of), n in self._rows.items():
            if score is not None:
                scored[grader].append((score, verdict, out_of or 1, n))
        scores = [(score, n) for rows in scored.values() for score, *_, n in rows]
        return Summary(
            total=total,
            passed=passed,
            failed=total - passed - unscored,
            skipped=unscored,
            pass_rate=passed / total if total else None,
            avg_score=_sum(scores) / sum(n for _, n in scores) if scores else None,
            by_grader={grader: _grader_summary(rows) for grader, rows in scored.items()},
        )


def _grader_summary(rows: list[tuple[float, bool, int, int]]) -> GraderSummary:
    """A score that is a share of several checks counts once for each."""
    credit = _sum([(score * out_of, n) for score, _, out_of, n in rows])
    return GraderSummary(
        passed=sum(n for _, passed, _, n in rows if passed),
        failed=sum(n for _, passed, _, n in rows if not passed),
        avg_score=credit / sum(out_of * n for *_, out_of, n in rows),
    )


def _sum(counted: list[tuple[float, int]]) -> float:
    """Exact, so that it does not depend on how the results were cut into batches."""
    return fsum(chain.from_iterable(starmap(repeat, counted)))


def headline(summary: Summary, provisional: int = 0, flaws: Mapping[str, int] | None = None) -> str:
    """One line for people, which never hides unscored results or flawed replies."""
    total, passed, unscored = summary.total or 0, summary.passed or 0, summary.skipped or 0
    flawed = f"; {flaws_text(flaws)}" if flaws and any(flaws.values()) else ""
    if unscored == total:
        return f"no pass rate: all {total:,} unscored{flawed}"
    text = f"{passed:,}/{total:,} passed ({passed / total:.2%})"
    if unscored:
        rate = passed / (total - unscored)
        text += f", incomplete: {unscored:,} unscored; {rate:.2%} of those scored"
    if provisional:
        text += f", provisional: {provisional:,} decided without a grader that was not run"
    return text + flawed


def flaws_text(counts: Mapping[str, int]) -> str:
    """As in "300 replies cut off, 2 empty, 1 unreadable"; blank where there are none."""
    parts: list[str] = []
    for flaw, word in _FLAW_WORDS.items():
        if count := counts.get(flaw):
            noun = "" if parts else " reply" if count == 1 else " replies"
            parts.append(f"{count:,}{noun} {word}")
    return ", ".join(parts)


def attempt_weights(attempted: Any) -> dict[str, Any]:
    """What the share correct is divided by, given the share attempted: a number, or one per case.

    The harmonic mean of c and c / a is 2c / (1 + a).
    """
    return {"correct_of_attempted": attempted, "f_score": (1 + attempted) / 2}


def smoothed_harmonic_mean(rates: Iterable[float]) -> float:
    """BBEH's paper adds a point to each rate, so that one task at 0 does not make it 0."""
    inverses = [1 / (rate + 0.01) for rate in rates]
    return min(len(inverses) / fsum(inverses), 1.0)
