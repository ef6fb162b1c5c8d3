"""What changed between two runs of a benchmark: each score, and each case."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from evalpack.scoring.benchmark import (
    CaseValues,
    LoadedBenchmark,
    Measure,
    ScoreScale,
    layout_of,
)
from evalpack.scoring.metrics import listed_graders, measure_of, scaled_totals
from evalpack.scoring.statistics import (
    ALPHA,
    CaseLayout,
    Design,
    Floats,
    Indices,
    paired_change,
    paired_test,
)
from evalpack.tables import from_numpy, groups_of, numbers_of

# A case has "changed" where nobody has said which way is better.
Status = Literal[
    "regressed", "newly_unscored", "newly_scored", "fixed", "changed", "removed", "added"
]
STATUSES: tuple[Status, ...] = get_args(Status)
Cause = Literal["answer", "grading"]

# Sums in another order differ in their last digits, which is no change.
ROUNDING = 1e-9
ABSENT = -1


class ScoreChange(Struct, kw_only=True):
    """One metric, on the cases that both runs have."""

    benchmark: str
    subset: str | None = None
    metric: str  # "passed", or a grader's id
    scale: ScoreScale
    lower_is_better: bool | None = False  # None where nobody has said
    weighted: bool = False  # by the cases' weights
    cases: int = 0  # 0 where only the frameworks' totals could be compared
    old: float | None = None
    new: float | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    exact: bool | None = None
    corrected_p_value: float | None = None  # Holm's, on the rows that decide `--significant`
    regressed: int = 0
    newly_unscored: int = 0
    newly_scored: int = 0  # the old run had no score for it, so nothing was fixed
    fixed: int = 0
    changed: int = 0
    removed: int = 0
    added: int = 0
    lost: int = 0  # the newly unscored cases that had something to lose
    old_unscored: int = 0
    new_unscored: int = 0
    # Where only one run scored some cases: the scores on those that both did.
    old_of_scored: float | None = None
    new_of_scored: float | None = None
    failed: bool = False  # this row is a reason why the diff fails

    @property
    def drop(self) -> float:
        """How far the score moved the wrong way, which is either way if the right one is unknown.

        Losing the score altogether is an infinite drop.
        """
        if self.old is None or math.isnan(self.old):
            return 0.0
        if self.new is None or math.isnan(self.new):
            return math.inf
        if math.isclose(self.old, self.new, rel_tol=ROUNDING):
            return 0.0
        if self.lower_is_better is None:
            return abs(self.new - self.old)
        return self.new - self.old if self.lower_is_better else self.old - self.new


class CaseChange(Struct, gc=False):
    benchmark: str
    case_id: str
    subset: str | None
    status: Status
    old: float | None  # the share of attempts that passed, or the grader's value
    new: float | None
    cause: Cause | None  # another answer, or the same one graded differently; None if unknown


@dataclass
class Pair:
    """Its cases are the new run's, followed by those that only the old run has."""

    old: LoadedBenchmark
    new: LoadedBenchmark

    @property
    def name(self) -> str:
        return self.new.name

    @property
    def has_rows(self) -> bool:
        return self.old.has_rows and self.new.has_rows

    @cached_property
    def in_old(self) -> Indices:
        """Each case's place in the old run."""
        old, new = self.old.case_ids, self.new.case_ids
        if old.equals(new):
            return np.arange(len(new))
        matched = np.nan_to_num(numbers_of(pc.index_in(new, old)), nan=ABSENT).astype(np.intp)
        removed = np.ones(len(old), bool)
        removed[matched[matched != ABSENT]] = False
        return np.concatenate([matched, np.flatnonzero(removed)])

    @cached_property
    def in_new(self) -> Indices:
        places = np.arange(len(self.in_old))
        return np.where(places < len(self.new.cases), places, ABSENT)

    @property
    def shared(self) -> int:
        return len(self.old.cases) + len(self.new.cases) - len(self.in_old)

    @property
    def removed(self) -> int:
        return len(self.old.cases) - self.shared if self.has_rows else 0

    @cached_property
    def case_ids(self) -> Any:
        return self._merged(self.old.case_ids, self.new.case_ids)

    @cached_property
    def subsets(self) -> Any:
        return self._merged(self.old.subsets, self.new.subsets)

    def _merged(self, old: Any, new: Any) -> Any:
        """The new run's or, as not every tool records subsets and clusters, the old run's."""
        only_old = new.null_count == len(new) and old.null_count < len(old)
        if not only_old and len(new) == len(self.in_new):
            return new
        from_old = (self.in_new == ABSENT) | ((self.in_old != ABSENT) & only_old)
        places = np.where(from_old, self.in_old, self.in_new + len(old))
        return pa.chunked_array([*old.chunks, *new.chunks]).take(from_numpy(places))

    @cached_property
    def layout(self) -> CaseLayout:
        """One run's serves both. Its weights are the new run's, if that has any."""
        weights = None
        for side, places in ((self.old, self.in_old), (self.new, self.in_new)):
            if side.weights is not None:
                weights = np.append(side.weights, 1.0)[places]  # ABSENT picks the last
        averaging = self.new.facts.averaging or self.old.facts.averaging
        clusters = self._merged(self.old.clusters, self.new.clusters)
        return layout_of(self.subsets, clusters, averaging, weights)


def _lined_up(measured: CaseValues, places: Indices) -> CaseValues:
    def take(values: Floats) -> Floats:
        return np.append(values, np.nan)[places]

    sizes = None if measured.sizes is None else take(measured.sizes)
    return CaseValues(take(measured.values), take(measured.unscored), sizes, measured.logarithmic)


class MeasureChanges:
    """One measure of a pair, case by case."""

    def __init__(self, pair: Pair, measure: Measure) -> None:
        self.pair, self.measure = pair, measure
        self.old = old = _lined_up(pair.old.measured(measure), pair.in_old)
        self.new = new = _lined_up(pair.new.measured(measure), pair.in_new)
        moved = ~np.isclose(old.values, new.values, rtol=ROUNDING, atol=0)
        lower, higher = new.values < old.values, new.values > old.values
        worse, better = (higher, lower) if measure.lower_is_better else (lower, higher)
        in_old, in_new = ~np.isnan(old.unscored), ~np.isnan(new.unscored)
        unscored = new.unscored > old.unscored
        self.shared = in_old & in_new
        self.lost = unscored & (worse | (measure.scale == "native"))
        is_directed = measure.lower_is_better is not None
        conditions = [worse & moved & ~unscored & is_directed, unscored]
        conditions += [new.unscored < old.unscored]
        conditions += [better & moved & is_directed, (lower | higher) & moved]
        conditions += [in_old & ~in_new, in_new & ~in_old]
        self.status = np.select(conditions, np.arange(len(STATUSES), dtype=np.uint8), len(STATUSES))

    @cached_property
    def subsets(self) -> dict[str, Indices]:
        return dict(sorted(groups_of(self.pair.subsets).items()))

    def score(self, subset: str | None = None) -> ScoreChange:
        cases = np.arange(len(self.status)) if subset is None else self.subsets[subset]
        counts = np.bincount(self.status[cases], minlength=len(STATUSES)).tolist()
        shared = cases[self.shared[cases]]
        row = ScoreChange(
            benchmark=self.pair.name,
            subset=subset,
            metric=self.measure.grader or "passed",
            scale=self.measure.scale,
            lower_is_better=self.measure.lower_is_better,
            cases=len(shared),
            lost=int(self.lost[shared].sum()),
            old_unscored=int(np.count_nonzero(self.old.unscored[shared])),
            new_unscored=int(np.count_nonzero(self.new.unscored[shared])),
            **dict(zip(STATUSES, counts, strict=False)),
        )
        valued = shared[~np.isnan(self.old.values[shared]) & ~np.isnan(self.new.values[shared])]
        if len(valued):
            self._fill(row, valued)
        both = valued[(self.old.unscored[valued] == 0) & (self.new.unscored[valued] == 0)]
        if (row.newly_scored or row.newly_unscored) and len(both) and row.scale != "native":
            mean = self.pair.layout.design(both, self.new.sizes).mean
            row.old_of_scored, row.new_of_scored = (
                mean(s.values[both]) for s in (self.old, self.new)
            )
        return row

    def _fill(self, row: ScoreChange, cases: Indices) -> None:
        old, new = self.old.values[cases], self.new.values[cases]
        if self.old.logarithmic != self.new.logarithmic:  # one side logged perplexities as such
            old, new = (old, np.log(new)) if self.old.logarithmic else (np.log(old), new)
        side = self.old if self.old.logarithmic else self.new
        design = self.pair.layout.design(cases, side.sizes)
        row.weighted = self.pair.layout.is_weighted(cases)
        fill_change(row, old, new, design)
        if side.logarithmic and row.old is not None and row.new is not None:
            start = row.old
            row.old, row.new = side.shown(start), side.shown(row.new)
            row.change = row.new - row.old
            if row.low is not None and row.high is not None:
                row.low, row.high = (
                    side.shown(start + end) - row.old for end in (row.low, row.high)
                )

    def could_hide_a_drop(self) -> bool:
        """Whether a 0..1 score would have dropped beyond noise, had each removed case regressed."""
        cases = np.flatnonzero(~np.isnan(self.old.unscored))
        old = np.where(self.shared, self.old.values, 1.0)[cases]
        new = np.where(self.shared, self.new.values, 0.0)[cases]
        design = self.pair.layout.design(cases)
        return design.mean(new - old) < 0 and paired_test(old, new, design).p_value < ALPHA

    def cases(self) -> Iterator[CaseChange]:
        """Regressions first, and within each status in the run's own order."""
        changed = np.flatnonzero(self.status < len(STATUSES))
        changed = changed[np.argsort(self.status[changed], kind="stable")]
        columns = (self.pair.case_ids, self.pair.subsets)
        ids, subsets = (column.take(from_numpy(changed)).to_pylist() for column in columns)
        old, new = (
            np.where(side.unscored == 1, np.nan, side.values)[changed]
            for side in (self.old, self.new)
        )
        return map(
            CaseChange,
            [self.pair.name] * len(changed),
            ids,
            subsets,
            map(STATUSES.__getitem__, self.status[changed].tolist()),
            (None if math.isnan(value) else self.old.shown(value) for value in old.tolist()),
            (None if math.isnan(value) else self.new.shown(value) for value in new.tolist()),
            self._causes(changed),
        )

    def _causes(self, cases: Indices) -> list[Cause | None]:
        old = np.append(self.pair.old.answers, np.nan)[self.pair.in_old[cases]]
        new = np.append(self.pair.new.answers, np.nan)[self.pair.in_new[cases]]
        causes: tuple[Cause | None, ...] = ("answer", "grading", None)
        unknown = np.isnan(old) | np.isnan(new)
        # A likelihood, or the option that a harness's other metric picks, is not in the text.
        grader, primary = self.measure.grader, self.pair.new.facts.primary
        if self.measure.scale == "native" or (grader and primary and grader != primary):
            unknown |= old == new
        return [causes[code] for code in np.where(unknown, 2, old == new).tolist()]


def fill_change(row: ScoreChange, old: Floats, new: Floats, design: Design) -> None:
    row.old, row.new = design.mean(old), design.mean(new)
    row.change = row.new - row.old
    if math.isfinite(row.change):
        change, test = paired_change(old, new, design), paired_test(old, new, design)
        row.p_value, row.exact = test.p_value, test.exact
        # Changes that are all alike say nothing of their spread.
        if (
            change.low is not None
            and change.high is not None
            and change.high - change.low > ROUNDING * abs(row.change)
        ):
            widest = math.inf if row.scale == "native" else 1.0
            row.low, row.high = max(change.low, -widest), min(change.high, widest)


def metric_changes(
    pair: Pair, grader: str | None = None
) -> Iterator[tuple[ScoreChange, MeasureChanges | None]]:
    """Each score that both runs have, the main one first, with its cases unless it is a total."""
    names: list[str | None] = [grader]
    if grader is None:
        has_verdicts = pair.has_rows and (pair.old.has_verdicts or pair.new.has_verdicts)
        graders = dict.fromkeys([*listed_graders(pair.old), *listed_graders(pair.new)])
        names = [None] if has_verdicts else []
        names += sorted(graders, key=lambda name: name != pair.new.facts.primary)
    return filter(None, (_metric_change(pair, name) for name in names))


def _metric_change(
    pair: Pair, grader: str | None
) -> tuple[ScoreChange, MeasureChanges | None] | None:
    if measure := measure_of(grader, pair.old, pair.new):
        changes = MeasureChanges(pair, measure)
        row = changes.score()
        return (row, changes) if row.cases or grader is None else None
    total = total_change(pair, grader or "")
    return (total, None) if total else None


def total_change(pair: Pair, metric: str) -> ScoreChange | None:
    """For a corpus metric such as BLEU, or a run with no rows. No test is possible."""
    if not (totals := scaled_totals(metric, pair.old, pair.new)):
        return None
    measure, (old, new) = totals
    return ScoreChange(
        benchmark=pair.name,
        metric=metric,
        scale=measure.scale,
        lower_is_better=measure.lower_is_better,
        old=old,
        new=new,
        change=new - old,
    )
