"""How well each automatic grader agrees with a reviewer's labels."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from evalpack.grading.graders.human import Labels
from evalpack.spec.model import Result


class Agreement(Struct):
    grader: str
    answers: int
    agreed: int
    low: float
    high: float
    kappa: float | None
    too_lenient: int  # the grader passed it, and the label failed it
    too_strict: int

    def sentence(self) -> str:
        kappa = "" if self.kappa is None else f", kappa {self.kappa:.2f}"
        return (
            f"{self.grader} agrees with {self.agreed:,} of {self.answers:,} labels "
            f"({self.agreed / self.answers:.1%}, 95% interval {self.low:.1%} to {self.high:.1%}"
            f"{kappa}); it wrongly passes {self.too_lenient:,} and fails {self.too_strict:,}"
        )


def agreement(
    results: Sequence[Result], labels: Labels, grader: str | None = None
) -> list[Agreement]:
    """Unlabelled and unscored answers are left out. `grader` picks the labels made for it."""
    verdicts = [
        (graded, label)
        for result in results
        if result.actual_output is not None
        and (label := labels.find(result.test_case_id, result.actual_output, grader))
        for graded in result.grader_results
        if graded.score is not None and graded.type != "human"
    ]
    # Where each answer has its own grader, it is their type that is being judged.
    uses = Counter(graded.grader_id for result in results for graded in result.grader_results)
    graded_rows = sum(bool(result.grader_results) for result in results)
    tables: defaultdict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    for graded, label in verdicts:
        name = graded.grader_id if 2 * uses[graded.grader_id] > graded_rows else graded.type
        tables[name][graded.passed, label.passed] += 1
    return [_agreement(name, table) for name, table in sorted(tables.items())]


def _agreement(grader: str, table: Counter[tuple[bool, bool]]) -> Agreement:
    from evalpack.scoring.statistics import cohens_kappa, wilson

    lenient, strict = table[True, False], table[False, True]
    agreed = table.total() - lenient - strict
    kappa = cohens_kappa(table[True, True], lenient, strict, table[False, False])
    low, high = wilson(agreed, table.total())
    return Agreement(grader, table.total(), agreed, low, high, kappa, lenient, strict)
