"""Makes the head of a result set from a tally of its results, none of which need be kept."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

from evalpack import __version__
from evalpack.grading.patterns import READER
from evalpack.redaction import holds_key
from evalpack.scoring.rows import ScoreRows
from evalpack.scoring.tally import Tally
from evalpack.spec.documents import suite_hash
from evalpack.spec.facts import RunFacts, SuiteFacts
from evalpack.spec.metadata import PARTIAL, UNKNOWN_TIME, native_value
from evalpack.spec.model import (
    SPEC_VERSION,
    Result,
    ResultSet,
    Runner,
    Suite,
    case_weights,
)


def pattern_gain(result: Result) -> int:
    """1 where only the pattern passes, -1 where only the reader does, and otherwise 0."""
    graded = result.grader_results
    has_both = len(graded) > 1 and graded[0].grader_id == READER and graded[1].type == "regex"
    return graded[1].passed - graded[0].passed if has_both else 0


class Outcomes(Tally):
    """A tally with what `grade` and `run` report beside the summary."""

    def __init__(self, results: Sequence[Result] = ()) -> None:
        self.attempts: Counter[str] = Counter()  # by case
        self.passes: Counter[str] = Counter()
        self.errors: Counter[str | None] = Counter()  # by message
        self.not_graded: Counter[str] = Counter()  # by the grader's reason
        self.counts: Counter[str] = Counter()
        # By case, the verdict that an answer came with, and ours.
        self.regraded: Counter[tuple[str, bool, bool]] = Counter()
        super().__init__(results)

    def count(self, rows: ScoreRows) -> None:
        super().count(rows)
        self.attempts.update(cases := rows["case_id"])
        self.passes.update(compress(cases, rows["case_passed"]))
        self.errors.update(result.error.message for result in rows.results if result.error)
        answered = [r for r in rows.results if r.error is None and r.actual_output is not None]
        if None in rows["score"]:
            silent = (g for r in answered for g in r.grader_results if native_value(g) is None)
            self.not_graded.update(g.reason or f"{g.grader_id} gave no score" for g in silent)
        self.counts.update(
            answered=len(answered),
            provisional=sum(facts.provisional for facts in rows.facts),
            pattern_gain=sum(map(pattern_gain, answered)),
            with_key=holds_key("\n".join(filter(None, rows["output"]))),
        )

    @property
    def missing(self) -> int:
        return self.attempts.total() - self.counts["answered"] - self.errors.total()


def result_set(
    suite: Suite,
    outcomes: Outcomes,
    facts: RunFacts,
    *,
    partial: bool = False,
    started_at: str = UNKNOWN_TIME,
    **fields: Any,
) -> ResultSet:
    """`fields` are the result set's others. It is also partial where a case has no result."""
    known = SuiteFacts.of(suite.metadata)
    inherited = RunFacts(
        benchmark=known.benchmark,
        averaging=known.averaging,
        harmonic_mean=known.harmonic_mean,
        license=known.license,
        demo=known.demo,
        # Recorded answers may have been got with any prompt.
        shots=None if facts.run is None else (known.protocol or {}).get("shots"),
        suite_cases=len(suite.test_cases),
        provisional=outcomes.counts["provisional"],
        case_weights=case_weights(suite),
        started_at_source="unknown" if started_at == UNKNOWN_TIME else None,
    )
    partial = partial or len(outcomes.attempts) < len(suite.test_cases)
    return ResultSet(
        version=SPEC_VERSION,
        suite_id=suite.id,
        suite_version=suite_hash(suite),
        started_at=started_at,
        runner=Runner("evalpack", __version__),
        summary=outcomes.summary(),
        metadata=facts.added_to(inherited.added_to({PARTIAL: True} if partial else None)),
        **fields,
    )
