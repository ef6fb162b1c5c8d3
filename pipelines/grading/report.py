"""What `grade` or `run` found, beside the result set that it wrote."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from msgspec import Struct

from evalpack.grading.agreement import Agreement
from evalpack.grading.resultset import Outcomes
from evalpack.scoring.tally import HARMONIC_MEAN, attempt_weights, headline, smoothed_harmonic_mean
from evalpack.spec.facts import ATTEMPTED, GroupFacts, RunFacts, SuiteFacts
from evalpack.spec.metadata import PARTIAL, reserved
from evalpack.spec.model import ResultSet, Suite, Summary, case_weights
from evalpack.wording import Report, first_few_quoted

_REASONS_SHOWN, _ERRORS_SHOWN = 5, 3


class Regrade(Struct):
    """Our verdicts against those that the answers came with, where both sides gave one."""

    run_id: str
    runner: str | None
    compared: int
    passed_there: int
    passed_only_here: list[str]
    passed_only_there: list[str]

    def lines(self) -> Iterator[str]:
        there = self.runner or "the source"
        yield f"{there} passed {self.passed_there:,} of the {self.compared:,} that both scored"
        for ids, text in (
            (self.passed_only_here, "failed there and pass here (lost to its answer extraction)"),
            (self.passed_only_there, "passed there and fail here"),
        ):
            yield f"  {len(ids):,} {text}" + (f": {first_few_quoted(ids)}" if ids else "")


class GradeReport(Report, kw_only=True):
    """A failed reply is `wrong` unless it is `truncated`, `empty` or `unreadable`."""

    out: Path
    suite_id: str
    run_id: str
    summary: Summary
    partial: bool
    wrong: int = 0
    truncated: int = 0  # cut off, whatever their verdict
    empty: int = 0
    unreadable: int = 0
    missing: int = 0
    errors: int = 0
    missing_ids: list[str]
    unknown_ids: list[str]
    not_graded: dict[str, int] = {}  # why a grader gave no score to a reply, and how often
    provisional: int = 0  # verdicts that a grader which was not run could turn
    metrics: dict[str, float] = {}  # the suite's partial-credit metrics, and its harmonic means
    totals: dict[str, Any] = {}  # those of a harness that scored the answers
    subset_mean: float | None = None  # where the benchmark averages over its subsets
    case_mean: float | None = None  # where some cases have more attempts than others
    weighted_pass_rate: float | None = None  # where cases have weights
    pattern_passed: int | None = None  # what other runners would count, where that differs
    regrade: Regrade | None = None
    agreement: list[Agreement] = []
    warnings: list[str] = []

    def lines(self) -> Iterator[str]:
        name = self.suite_id + (" (partial)" if self.partial else "")
        flaws = {"truncated": self.truncated, "empty": self.empty, "unreadable": self.unreadable}
        yield f"{name}: {headline(self.summary, self.provisional, flaws)}"
        counts = {"wrong": self.wrong, "missing": self.missing, "errors": self.errors}
        if any(counts.values()):
            yield "  " + ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        if self.pattern_passed is not None and (total := self.summary.total):
            share = f"{self.pattern_passed:,}/{total:,} ({self.pattern_passed / total:.2%})"
            yield f"  by the suite's patterns, which decide in other runners: {share}"
        rates = {
            "mean over cases, whose attempts differ in number": self.case_mean,
            "mean over subsets": self.subset_mean,
            "by case weight": self.weighted_pass_rate,
        }
        shown = [f"  {name}: {rate:.2%}" for name, rate in rates.items() if rate is not None]
        yield from shown
        note = " (each answer counts alike; `gate --grader` weighs them)" if shown else ""
        yield from (f"  {name}: {mean:.2%}{note}" for name, mean in self.metrics.items())
        for name, total in self.totals.items():
            yield f"  {name}: {f'{total:.4g}' if isinstance(total, float) else total}"
        if self.regrade:
            yield from self.regrade.lines()
        yield from (found.sentence() for found in self.agreement)
        yield f"wrote {self.out}"


def grade_report(
    suite: Suite,
    graded: ResultSet,
    outcomes: Outcomes,
    out: Path,
    missing_ids: Sequence[str] = (),
    unknown_ids: Sequence[str] = (),
) -> GradeReport:
    assert graded.summary is not None
    report = GradeReport(
        out=out,
        suite_id=graded.suite_id,
        run_id=graded.run_id,
        summary=graded.summary,
        partial=reserved(graded.metadata, PARTIAL) is True,
        wrong=outcomes.wrong,
        truncated=outcomes.flaws["truncated"],
        empty=outcomes.flaws["empty"],
        unreadable=outcomes.flaws["unreadable"],
        missing=outcomes.missing,
        errors=outcomes.errors.total(),
        totals={total.metric: total.reported for total in RunFacts.of(graded.metadata).totals},
        missing_ids=list(missing_ids),
        unknown_ids=list(unknown_ids),
        not_graded=dict(outcomes.not_graded.most_common()),
        provisional=outcomes.counts["provisional"],
    )
    if gain := outcomes.counts["pattern_gain"]:
        report.pattern_passed = (graded.summary.passed or 0) + gain
    _add_rates(report, suite, outcomes)
    report.warnings += _warnings_about(report, outcomes)
    return report


def _add_rates(report: GradeReport, suite: Suite, outcomes: Outcomes) -> None:
    """Like the headline, each counts an unscored answer as no credit."""
    facts = SuiteFacts.of(suite.metadata)
    attempts, passes = outcomes.attempts, outcomes.passes
    for name in (metric.id for metric in facts.metrics):
        if found := (report.summary.by_grader or {}).get(name):
            scored = (found.passed or 0) + (found.failed or 0)
            report.metrics[name] = (found.avg_score or 0.0) * scored / attempts.total()
    if found := (report.summary.by_grader or {}).get(ATTEMPTED):
        attempted = 1 - (found.failed or 0) / attempts.total()
        for name, size in attempt_weights(attempted).items():
            report.metrics[name] = passes.total() / attempts.total() / (size or 1)
    if facts.harmonic_mean:
        rates = defaultdict(list)
        for case in (case for case in suite.test_cases if case.id in attempts):
            rates[GroupFacts.of(case.metadata).subset].append(passes[case.id] / attempts[case.id])
        if len(rates) > 1:
            report.metrics[HARMONIC_MEAN] = smoothed_harmonic_mean(map(fmean, rates.values()))
    is_uneven, weights = len(set(attempts.values())) > 1, case_weights(suite)
    subsets: dict[str, str] = {}
    if facts.averaging == "subsets":
        subsets = {case.id: str(GroupFacts.of(case.metadata).subset) for case in suite.test_cases}
    if is_uneven or weights or subsets:
        from evalpack.scoring.statistics import mean_over_cases  # which loads NumPy

        shares = {case: passes[case] / count for case, count in attempts.items()}
        report.case_mean = mean_over_cases(shares, {}, {}) if is_uneven else None
        report.subset_mean = mean_over_cases(shares, {}, subsets) if subsets else None
        report.weighted_pass_rate = mean_over_cases(shares, weights, subsets) if weights else None


def compare_verdicts(earlier: ResultSet, outcomes: Outcomes) -> Regrade:
    verdicts = list(outcomes.regraded.elements())
    return Regrade(
        earlier.run_id,
        earlier.runner.name if earlier.runner else None,
        compared=len(verdicts),
        passed_there=sum(there for _, there, _ in verdicts),
        passed_only_here=[case_id for case_id, there, here in verdicts if here and not there],
        passed_only_there=[case_id for case_id, there, here in verdicts if there and not here],
    )


def _warnings_about(report: GradeReport, outcomes: Outcomes) -> Iterator[str]:
    if report.unknown_ids:
        yield f"not in the suite, so left out: {first_few_quoted(report.unknown_ids)}"
    if report.missing_ids:
        yield f"no answer for {first_few_quoted(report.missing_ids)}"
    for reason, count in list(report.not_graded.items())[:_REASONS_SHOWN]:
        yield f"{count:,} not graded: {reason}"
    if outcomes.counts["with_key"]:
        yield "an answer holds what looks like a key. It is kept, and `publish` will refuse it."
    for message, count in outcomes.errors.most_common(_ERRORS_SHOWN):
        yield f"{count:,} unanswered: {(message or 'no reason given')[:500]!r}"
