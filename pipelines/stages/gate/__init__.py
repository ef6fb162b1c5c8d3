"""Decides whether a run is good enough to ship."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from evalpack.errors import InputError
from evalpack.files.locations import Location, listed
from evalpack.files.writing import write_file
from evalpack.output.folder import refuse_data
from evalpack.scoring.benchmark import LoadedBenchmark, StoredBenchmark
from evalpack.scoring.benchmark_scores import BenchmarkScore, scores_of
from evalpack.scoring.caveats import differences, doubts, flawed, gaps, unevenness
from evalpack.scoring.changes import Pair
from evalpack.scoring.metrics import check_stated, partial_credit_grader, stated_directions
from evalpack.scoring.pairing import one_run, pairs_of, partners_of
from evalpack.spec.documents import read_suite, with_cases_files
from evalpack.stages.gate.checks import Check, error_check, junit_xml, not_there, rule_checks
from evalpack.stages.gate.rules import GateRule, GateRules, read_rules, rule_from, usable_rules
from evalpack.wording import Report, counted, one_line
from evalpack.workers import collector_paused


class GateReport(Report):
    passed: bool
    checks: list[Check]
    warnings: list[str]
    scores: list[BenchmarkScore]

    @property
    def verdict(self) -> str:
        failed, total = sum(not check.passed for check in self.checks), len(self.checks)
        if failed:
            return f"FAILED: {failed:,} of {counted(total, 'check')}."
        return f"Passed: {counted(total, 'check')}."


def gate(
    results: Location,
    *,
    rules: str | Path | None = None,
    min_score: float | None = None,
    max_score: float | None = None,
    baseline: Location | None = None,
    max_drop: float | None = None,
    benchmark: str | None = None,
    grader: str | None = None,
    subset: str | None = None,
    max_errors: int | None = None,
    allow_partial: bool = False,
    suite: Location | Iterable[Location] | None = None,
    lower_is_better: Iterable[str] = (),
    higher_is_better: Iterable[str] = (),
    junit: str | Path | None = None,
) -> GateReport:
    """Check a results file or run folder. Limits given here add a rule to those of `rules`.

    By default any error fails, a partial run fails, and so does any drop from a `baseline`.
    """
    settings = GateRules() if rules is None else read_rules(Path(rules))
    scope = {"benchmark": benchmark, "grader": grader, "subset": subset}
    own = rule_from(**scope, min_score=min_score, max_score=max_score, max_drop=max_drop)
    baseline = settings.baseline if baseline is None else baseline
    wanted = usable_rules([settings.own_rule, *settings.rule, own], baseline is not None)
    limit = (settings.max_errors or 0) if max_errors is None else max_errors
    directions = stated_directions(settings.lower_is_better, settings.higher_is_better)
    directions |= stated_directions(lower_is_better, higher_is_better)
    with collector_paused(), ExitStack() as copies:
        given = list(map(read_suite, suites := listed(suite)))
        new, inputs = copies.enter_context(one_run(results, directions, given))
        old: list[StoredBenchmark] = []
        if baseline is not None:
            old, more = copies.enter_context(one_run(baseline, directions, given))
            inputs = chain(inputs, more)
        check_stated(directions, [*new, *old])
        found = _Findings(wanted, limit, has_baseline=bool(old))
        for each, partners in partners_of(old, new).items():
            found.add(each.load(), partners)
        if old and not found.paired:
            cause = "has no case in common with the results"
            raise InputError(cause, "Give a run of the same benchmark.", baseline)
        checks, warnings = [*found.rule_checks(new), *found.errors], found.warnings
        for check in (*found.coverage, *(_gone(each) for each in old if each not in found.paired)):
            if not (allow_partial or settings.allow_partial):
                checks.append(check)
            elif not check.passed:
                warnings.append(f"{check.benchmark}: {check.message}")
        if not checks:
            raise InputError("has no rows, and no rule was given", "Set a limit.", results)
        if junit:
            named = with_cases_files(Path(path) for path in (rules, *suites) if path)
            write_file(refuse_data(Path(junit)), junit_xml(checks), chain(inputs, named))
    return GateReport(all(check.passed for check in checks), checks, warnings, found.scores)


def assert_gate(results: Location, **options: Any) -> None:
    """`gate` for a test: the same options, and an AssertionError with each failed check."""
    __tracebackhide__ = True
    report = gate(results, **options)
    if not report.passed:
        failed = [check for check in report.checks if not check.passed]
        lines = [f"{check.benchmark}: {check.name}: {check.message}" for check in failed]
        raise AssertionError("\n".join(map(one_line, [f"{results}: {report.verdict}", *lines])))


class _Findings:
    """Takes a benchmark at a time, and keeps none of its rows."""

    def __init__(self, rules: list[GateRule], max_errors: int, *, has_baseline: bool) -> None:
        self.rules, self.max_errors, self.has_baseline = rules, max_errors, has_baseline
        self.by_rule: dict[int, list[Check]] = {}
        self.errors: list[Check] = []
        self.coverage: list[Check] = []
        self.warnings: list[str] = []
        self.scores: list[BenchmarkScore] = []
        self.paired: set[StoredBenchmark] = set()

    def add(self, benchmark: LoadedBenchmark, partners: list[StoredBenchmark]) -> None:
        paired = dict(pairs_of(partners, benchmark))
        self.paired.update(paired)
        pairs = list(paired.values())
        for place, rule in enumerate(self.rules):
            if (checks := rule_checks(rule, benchmark, pairs)) is not None:
                self.by_rule.setdefault(place, []).extend(checks)
        if benchmark.has_rows:
            graders = {rule.grader for rule in self.rules if rule.grader}
            self.errors.append(error_check(benchmark, graders, self.max_errors))
        self.coverage.append(_coverage(benchmark, pairs))
        warnings = [text for pair in pairs for text in differences(pair)]
        warnings += (*doubts(benchmark), *unevenness(benchmark))
        warnings += (f"the baseline has {text}" for pair in pairs for text in flawed(pair.old))
        has_bound = any(rule.min_score and rule.grader is None for rule in self.rules)
        if has_bound and (main := partial_credit_grader(benchmark)):
            warnings.append(f"only full marks on {main} pass; to limit its mean, name it as grader")
        warnings += ["the baseline lacks it"] if self.has_baseline and not pairs else []
        self.warnings += (f"{benchmark.name}: {text}" for text in warnings)
        self.scores += scores_of(benchmark)

    def rule_checks(self, run: list[StoredBenchmark]) -> Iterator[Check]:
        """A rule that found nothing to check is a mistake."""
        for place, rule in enumerate(self.rules):
            if (checks := self.by_rule.get(place)) is None:
                raise not_there(rule, run)
            kinds = {check.rule for check in checks}
            if rule.max_drop is not None and kinds.isdisjoint(("max_drop", "complete")):
                cause = f"the baseline has no score for {rule.scope or 'a rule'}"
                raise InputError(cause, "Give a baseline that has.")
            yield from checks


def _coverage(benchmark: LoadedBenchmark, pairs: list[Pair]) -> Check:
    reasons = gaps(benchmark)
    reasons += (f"it lacks {p.removed:,} of the baseline's cases" for p in pairs if p.removed)
    whole = f"{counted(len(benchmark.cases), 'case')}, and no sign of a missing one"
    message = "; ".join(reasons) or whole
    return Check(benchmark=benchmark.name, rule="complete", passed=not reasons, message=message)


def _gone(benchmark: StoredBenchmark) -> Check:
    message = "the baseline has it, and the results do not"
    return Check(benchmark=benchmark.name, rule="complete", passed=False, message=message)
