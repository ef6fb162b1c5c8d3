"""Compares two runs: did it get worse, is that real or noise, and on which cases?"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct, field

from evalpack.errors import InputError
from evalpack.files.locations import Location, listed
from evalpack.redaction import Redactor
from evalpack.scoring.benchmark import PASSED, StoredBenchmark
from evalpack.scoring.benchmark_scores import score_of, scores_of
from evalpack.scoring.caveats import differences, doubts, flawed, gaps, provisional, unevenness
from evalpack.scoring.changes import (
    STATUSES,
    CaseChange,
    Pair,
    ScoreChange,
    Status,
    fill_change,
    metric_changes,
)
from evalpack.scoring.metrics import (
    check_stated,
    headline_grader,
    listed_graders,
    partial_credit_grader,
    stated_directions,
)
from evalpack.scoring.pairing import one_run, pairs_of, partners_of
from evalpack.scoring.statistics import ALPHA, Design, Floats, holm, joined_designs
from evalpack.spec.documents import read_suite
from evalpack.spec.tags import run_name
from evalpack.tables import records_frame
from evalpack.wording import Report, first_few
from evalpack.workers import collector_paused

if TYPE_CHECKING:
    import pandas as pd

ALL_BENCHMARKS = "(all)"


class DiffReport(Report, kw_only=True):
    old: str
    new: str
    old_name: str | None  # its model and tags
    new_name: str | None
    passed: bool
    significant_only: bool
    comparable: bool
    differences: list[str]  # why the two are not comparable
    missing: list[str]  # what the new run lacks, where that fails the diff
    warnings: list[str]
    counts: dict[Status, int]
    score_changes: list[ScoreChange] = field(name="scores")
    case_changes: list[CaseChange] = field(name="cases")

    @property
    def scores(self) -> "pd.DataFrame":
        """A row per benchmark, metric and subset."""
        return records_frame(self.score_changes, ScoreChange)

    @property
    def cases(self) -> "pd.DataFrame":
        """A row per case that changed."""
        return records_frame(self.case_changes, CaseChange)


class _Verdicts(Struct):
    """Each shared case's share of passes."""

    old: Floats
    new: Floats
    design: Design


class _Comparison(Struct):
    """What is kept of one benchmark once its rows are let go."""

    rows: list[ScoreChange] = []
    deciding: list[ScoreChange] = []  # marked as failed on any regression
    cases: list[CaseChange] = []
    differences: list[str] = []
    missing: list[str] = []
    warnings: list[str] = []
    verdicts: _Verdicts | None = None


def diff(
    old: Location,
    new: Location,
    *,
    significant: bool = False,
    grader: str | None = None,
    allow_partial: bool = False,
    suite: Location | Iterable[Location] | None = None,
    lower_is_better: Iterable[str] = (),
    higher_is_better: Iterable[str] = (),
) -> DiffReport:
    """Each side is a results file or a run folder.

    The diff fails on any regression or, with `significant`, only on a drop beyond noise. A case
    that the new run lacks counts as a regression, unless `allow_partial`. `grader` compares by
    that grader alone, in place of each case's verdict. `suite` gives the cases' weights.
    """
    directions = stated_directions(lower_is_better, higher_is_better)
    given = list(map(read_suite, listed(suite)))
    with (
        collector_paused(),
        one_run(old, directions, given) as (before, _),
        one_run(new, directions, given) as (after, _),
    ):
        check_stated(directions, [*after, *before])
        paired = {
            (partner, each): _compare(pair, grader, significant)
            for each, partners in partners_of(before, after).items()
            for partner, pair in pairs_of(partners, each.load())
        }
        if not (compared := [each for each in paired.values() if each.rows]):
            raise _nothing_in_common(before, after, bool(paired), grader)
        cases = [case for each in compared for case in each.cases]
        missing = [text for each in paired.values() for text in each.missing]
        warnings = [text for each in compared for text in each.warnings]
        matched = {side for sides in paired for side in sides}
        if gone := [each for each in before if each not in matched]:
            cases += _whole(gone, "removed")
            lost = [each for each in gone if scores_of(each.load())]
            missing += [f"the new run has nothing of {_names(lost)}"] if lost else []
        cases += _whole([each for each in after if each not in matched], "added")
    scored = {side for sides, found in paired.items() if found.rows for side in sides}
    if unmatched := [each for each in after if each not in scored]:
        warnings.insert(0, f"not compared, for lack of a score in both runs: {_names(unmatched)}")
    if allow_partial:
        missing, warnings = [], [*missing, *warnings]
    overall = _pooled(compared)
    deciding = [*overall, *(row for each in compared for row in each.deciding)]
    if significant:
        _mark_significant(deciding)
    counts = Counter(case.status for case in cases)
    unlike = [text for each in compared for text in each.differences]
    return DiffReport(
        old=str(old),
        new=str(new),
        old_name=_run_name(before),
        new_name=_run_name(after),
        passed=not missing and not any(row.failed for row in deciding),
        significant_only=significant,
        comparable=not unlike,
        differences=unlike,
        missing=missing,
        warnings=warnings,
        counts={status: counts[status] for status in STATUSES},
        score_changes=[*overall, *(row for each in compared for row in each.rows)],
        case_changes=cases,
    )


def _compare(pair: Pair, grader: str | None, significant: bool) -> _Comparison:
    found = _Comparison()
    lead = None  # the metric whose cases are listed
    for row, changes in metric_changes(pair, grader):
        lead = lead or changes
        found.rows.append(row)
        del changes  # before those of the next metric are made
    if not found.rows:
        if _had_a_score(pair, grader):
            found.missing.append(f"{pair.name}: only the old run has a score")
        return found
    first = found.rows[0]
    found.deciding = [row for row in found.rows if grader or _decides(row, first, pair)]
    for row in found.deciding:
        # Any case counts on a 0..1 lead. Other values always wobble, so there the total does.
        by_case = row is first and row.cases and row.scale != "native"
        row.failed = bool(row.lost) or (bool(row.regressed) if by_case else row.drop > 0)
    found.differences = [f"{pair.name}: {text}" for text in differences(pair, found.rows)]
    found.warnings = list(_warnings(pair, found))
    if removed := max(pair.removed, first.removed):
        can_test = significant and first.scale != "native"
        is_noise = can_test and lead and not lead.could_hide_a_drop()
        text = f"{pair.name}: the new run lacks {removed:,} of the old run's cases"
        (found.warnings if is_noise else found.missing).append(text)
    if lead:
        by_subset = map(lead.score, lead.subsets)
        found.rows += (row for row in by_subset if row.cases or row.added or row.removed)
        found.cases = list(lead.cases())
        if lead.measure == PASSED:
            shared = np.flatnonzero(lead.shared)
            old, new = lead.old.values[shared], lead.new.values[shared]
            found.verdicts = _Verdicts(old, new, pair.layout.design(shared))
    return found


def _had_a_score(pair: Pair, grader: str | None) -> bool:
    score = score_of(pair.old, grader or headline_grader(pair.old))
    return score is not None and (score.unscored < score.cases or not score.cases)


def _decides(row: ScoreChange, first: ScoreChange, pair: Pair) -> bool:
    primary = pair.new.facts.primary
    if row is first:
        return True
    if row.lower_is_better is None:
        # Beside a verdict or a main metric it may be a length, or a count of errors.
        return pair.has_rows and first.scale != "rate" and first.metric != primary
    # A verdict hides a native value, a total, and the partial credit of a harness's main metric.
    partial_credit = row.metric in map(partial_credit_grader, (pair.old, pair.new))
    return first.scale != "rate" or row.scale == "native" or not row.cases or partial_credit


def _warnings(pair: Pair, found: _Comparison) -> Iterator[str]:
    metrics = set(pair.new.metrics)
    if gone := [name for name in listed_graders(pair.old) if name not in metrics]:
        yield f"{pair.name}: not compared, as only the old run has them: {first_few(gone)}"
    unknown = (row for row in found.rows if row.lower_is_better is None and row.drop)
    if names := [row.metric for row in unknown if row not in found.deciding]:
        yield f"{pair.name}: changed, but not judged, as no direction is stated: {first_few(names)}"
    old, new = (
        [*gaps(each), *doubts(each), *flawed(each), *provisional(each), *unevenness(each)]
        for each in (pair.old, pair.new)
    )
    for text in dict.fromkeys(old + new):
        side = "new" if text not in old else "old" if text not in new else "each"
        yield f"{pair.name}, {side} run: {text}"


def _pooled(compared: list[_Comparison]) -> list[ScoreChange]:
    """All cases together: small drops on many benchmarks add up to one that is not noise.

    Each benchmark counts by its number of cases, and within it each case as in its own score.
    """
    parts = [each.verdicts for each in compared if each.verdicts]
    if len(parts) < 2:
        return []
    rows = [each.rows[0] for each in compared if each.verdicts]
    row = ScoreChange(benchmark=ALL_BENCHMARKS, metric="passed", scale="rate")
    for name in (*STATUSES, "cases", "lost", "old_unscored", "new_unscored"):
        setattr(row, name, sum(getattr(each, name) for each in rows))
    row.weighted = any(each.weighted for each in rows)
    old, new = np.concatenate([p.old for p in parts]), np.concatenate([p.new for p in parts])
    fill_change(row, old, new, joined_designs([(p.design, len(p.old)) for p in parts]))
    return [row]


def _mark_significant(rows: list[ScoreChange]) -> None:
    """A drop that cannot be tested has not been shown to be noise, so it fails."""
    tested = [row for row in rows if row.p_value is not None]
    for row in rows:
        row.failed = row.drop > 0
    for row, p_value in zip(tested, holm([row.p_value or 0.0 for row in tested]), strict=True):
        row.corrected_p_value = p_value
        row.failed = row.failed and p_value < ALPHA
    for row in rows:
        row.failed = row.failed or (row.scale == "native" and row.lost > 0)


def _whole(benchmarks: list[StoredBenchmark], status: Status) -> Iterator[CaseChange]:
    for each in map(StoredBenchmark.load, benchmarks):
        ids, subsets = each.case_ids.to_pylist(), each.subsets.to_pylist()
        for case, subset in zip(ids, subsets, strict=True):
            yield CaseChange(each.name, case, subset, status, None, None, None)


def _run_name(benchmarks: list[StoredBenchmark]) -> str | None:
    providers = (task.head.provider for each in benchmarks for task in each.tasks)
    models = dict.fromkeys(each.model for each in providers if each and each.model)
    tags = next((each.facts.tags for each in benchmarks if each.facts.tags), {})
    return Redactor().text(run_name(" and ".join(models), tags).strip()) or None


def _names(benchmarks: list[StoredBenchmark]) -> str:
    return first_few([each.name for each in benchmarks])


def _nothing_in_common(
    old: list[StoredBenchmark], new: list[StoredBenchmark], has_pairs: bool, grader: str | None
) -> InputError:
    if not has_pairs:
        cause = f"the runs have no case in common (old: {_names(old)}; new: {_names(new)})"
        fix = (
            "Compare two runs of one benchmark; `evalpack import --suite` gives them the same ids."
        )
        return InputError(cause, fix)
    if grader:
        known = dict.fromkeys(name for each in new for name in listed_graders(each.load()))
        fix = f"The new run has: {first_few(known, 12) or 'none'}."
        return InputError(f"the runs do not both have scores from the grader '{grader}'", fix)
    return InputError("the runs have no score in common", "Score both with `evalpack grade`.")
