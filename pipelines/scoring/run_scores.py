"""One run's cells in the table of many runs: a score for each benchmark or group of tasks."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from msgspec import Struct

from evalpack.metric_names import is_named
from evalpack.scoring.benchmark import PASSED, LoadedBenchmark, StoredBenchmark, benchmarks_of
from evalpack.scoring.benchmark_scores import (
    BenchmarkScore,
    repeat_scores,
    score_of,
    subset_scores,
    take_total,
    unit_of,
)
from evalpack.scoring.caveats import Caveat, caveats_of, gaps
from evalpack.scoring.metrics import (
    headline_grader,
    partial_credit_grader,
    total_of,
    value_of,
)
from evalpack.scoring.runs import StoredRun
from evalpack.scoring.statistics import Design, Floats, interval_of_total
from evalpack.spec.facts import Total
from evalpack.wording import counted

_AVERAGE_OF_ALL = "all"  # what lighteval and promptfoo call a total over unrelated tasks


class Wanted(Struct, frozen=True):
    """What the table is to show."""

    sizes: Mapping[str, int] = {}  # the cases of each whole benchmark of the catalogue
    directions: Mapping[str, bool] = {}
    metric: str | None = None  # in place of each benchmark's main one
    subsets: bool = False


class CaseShares(Struct):
    """Each case's share of passes, in an order that all runs of the same cases have."""

    cases: int  # a hash of their ids
    shares: Floats
    design: Design


@dataclass(eq=False)
class RunScore:
    run: StoredRun
    name: str  # of its task, group or subset
    benchmarks: list[StoredBenchmark]  # several for a group
    score: BenchmarkScore | None  # None where nothing was scored
    caveats: list[Caveat]
    benchmark: str | None = None  # the catalogue's name, where it is known
    subset: str | None = None  # where it is only that subset of the benchmark
    subsets: list["RunScore"] = field(default_factory=list)
    shares: CaseShares | None = None
    standing: Literal["best", "within noise"] | None = None

    @property
    def cases(self) -> int:
        """0 where that is not known."""
        return self.score.cases if self.score else 0

    @property
    def rank(self) -> float:
        """The best has the least."""
        if not self.score or self.score.value is None:
            return math.inf
        return self.score.value if self.score.lower_is_better else -self.score.value

    @property
    def flags(self) -> list[str]:
        return list(dict.fromkeys(caveat.tag for caveat in self.caveats))


def run_scores_of(run: StoredRun, wanted: Wanted) -> list[RunScore]:
    """The widest group that can be scored stands for its tasks."""
    groups = run.manifest.groups if run.manifest else {}
    totals = [total for total in run.totals if total.is_group]
    free = [
        each
        for each in benchmarks_of(run, wanted.directions)
        if each.has_rows or each.name not in (*groups, _AVERAGE_OF_ALL)
    ]
    found = []
    for name, tasks in sorted(groups.items(), key=lambda group: -len(group[1])):
        parts = [each for each in free if _tasks_of(each).issubset(tasks)]
        if name != _AVERAGE_OF_ALL and sum(len(each.tasks) for each in parts) == len(tasks):
            own = [total for total in totals if total.task == name]
            known = {each.facts.benchmark for each in parts}
            is_alike = len(known) == 1 == len({each.facts.primary for each in parts})
            if (own or is_alike) and (group := _group_score(run, name, parts, own, wanted)):
                found.append(group)
                if len(known - {None}) < 2:  # ARC's two halves are each a benchmark as well
                    free = [each for each in free if each not in parts]
    for each in free:
        found.append(_run_score(run, each, wanted, wanted.metric))
        if len(each.tasks) > 1:
            found[-1].caveats.append(_ours(len(each.tasks), each.facts.averaging == "subsets"))
    return [each for each in found if each.score or not wanted.metric]


def _tasks_of(benchmark: StoredBenchmark) -> set[str]:
    return {task.head.suite_id for task in benchmark.tasks}


def _run_score(
    run: StoredRun, stored: StoredBenchmark, wanted: Wanted, metric: str | None
) -> RunScore:
    benchmark, facts = stored.load(), stored.facts
    grader = partial_credit_grader(benchmark) or headline_grader(benchmark)
    if metric:
        named = (each for each in (facts.primary, *benchmark.metrics) if each)
        grader = next((each for each in named if is_named(each, metric)), metric)
        # The deciding metric's mean is the pass rate, unless it gives partial credit.
        is_pass_rate = grader == facts.primary != partial_credit_grader(benchmark)
        grader = None if grader == "passed" or (is_pass_rate and benchmark.has_verdicts) else grader
    repeats = (each for each in repeat_scores(benchmark) if each.metric == metric)
    score = score_of(benchmark, grader) or next(repeats, None)
    total = total_of(benchmark, score.metric) if score and not score.cases else None
    if score and not score.cases:
        _complete_total(score, benchmark)
    score = _graded(score, facts.primary)
    subsets = benchmark.subsets.unique().to_pylist() or [stored.tasks[0].subset]
    subset = subsets[0] if len(subsets) == 1 and stored.name != facts.benchmark else None
    caveats = caveats_of(benchmark, score, {} if subset else wanted.sizes)
    if total and total.recomputed is None and benchmark.has_rows:
        caveats.append(Caveat("total only", "its rows hold nothing to check this total by"))
    found = RunScore(run, stored.name, [stored], score, caveats, facts.benchmark, subset)
    if score and grader is None:
        found.shares = _case_shares(benchmark)
    is_cut = wanted.subsets and gaps(benchmark)  # and not merely short of other subsets
    for part in subset_scores(benchmark, grader) if score and wanted.subsets else ():
        holds = {"incomplete": part.unscored, "partial": is_cut}
        kept = [each for each in caveats if holds.get(each.tag, True)]
        own = _graded(part, facts.primary)
        found.subsets.append(RunScore(run, str(part.subset), [stored], own, kept))
    return found


def _graded(score: BenchmarkScore | None, primary: str | None) -> BenchmarkScore | None:
    """A rate of zero would read as wrong answers, where none was graded."""
    if score is None or score.value is None or math.isnan(score.value):
        return None
    if score.metric == "passed":
        score.metric = primary or score.metric
    return None if score.unscored and score.of_scored is None and score.scale != "native" else score


def _case_shares(benchmark: LoadedBenchmark) -> CaseShares:
    hashes = np.fromiter(map(hash, benchmark.case_ids.to_pylist()), np.int64)
    order = np.argsort(hashes)
    shares = benchmark.measured(PASSED).values[order]
    return CaseShares(int(hashes.sum()), shares, benchmark.layout.design(order))


def _complete_total(score: BenchmarkScore, benchmark: LoadedBenchmark) -> None:
    """Gives a reported total the size and the interval that its rows would have had."""
    score.cases = len(benchmark.cases) or int(benchmark.facts.suite_cases or 0)
    if score.scale != "native":
        score.lower_is_better = False  # as for every 0..1 score of rows
    if score.value is not None:
        _set_interval(score)


def _set_interval(score: BenchmarkScore) -> None:
    assert score.value is not None
    is_share = score.scale != "native"
    found = interval_of_total(score.value, score.standard_error, score.cases, is_share)
    score.low, score.high, score.standard_error = found.low, found.high, found.standard_error


def _group_score(
    run: StoredRun, name: str, parts: list[StoredBenchmark], totals: list[Total], wanted: Wanted
) -> RunScore | None:
    """From its tasks' scores by the harness's rule, so that an edited task counts as it is."""
    facts, chosen = parts[0].facts, run.manifest and run.manifest.options.get("primary")
    metric = wanted.metric or facts.primary
    total = next((each for each in totals if is_named(each.metric, metric)), None)
    if totals and not (total or wanted.metric or chosen):
        total = totals[0]
    metric = total.metric if total else wanted.metric
    reported = value_of(total) if total else None
    if len(parts) == 1 < len(parts[0].tasks):
        whole = _run_score(run, parts[0], wanted, metric)
        if total is None or (whole.score and _equals(whole.score, total)):
            ours = _ours(len(parts[0].tasks), facts.averaging == "subsets")
            whole.name, whole.caveats = name, whole.caveats + [ours] * (total is None)
            return whole
    alone = (StoredBenchmark([t], t.facts.totals, p.directions) for p in parts for t in p.tasks)
    members = [_run_score(run, each, Wanted(), metric) for each in alone]
    scores = [each.score for each in members if each.score]
    if not scores or (len(scores) < len(members) and reported is None):
        return None
    way = total.reason or "" if total else "plain" if facts.averaging == "subsets" else ""
    is_plain = way.startswith("plain") or not all(score.cases for score in scores)
    score = _mean_of(scores, is_plain)
    if total and reported is not None:
        # Some harnesses weight their tasks in a way of their own, which the run does not keep.
        is_own_way = all(map(_is_as_reported, members)) and not _equals(score, total)
        if total.status != "matches" or is_own_way:
            take_total(score, total)
    _set_interval(score)
    known = {each.benchmark for each in members}
    group = RunScore(run, name, parts, score, list(_shared_caveats(members)), subsets=members)
    group.benchmark = known.pop() if len(known) == 1 else None
    if 0 < score.cases < (size := wanted.sizes.get(group.benchmark or "", 0)):
        group.caveats.append(Caveat("partial", f"it covers {score.cases:,} of {size:,} cases"))
    if total and total.status == "differs":
        group.caveats.append(Caveat("totals differ", "its tasks do not add up to this total"))
    group.caveats += [_ours(len(members), is_plain)] * (reported is None)
    for member in members:
        member.name = member.subset or member.name
    return group


def _is_as_reported(task: RunScore) -> bool:
    total = task.score and total_of(task.benchmarks[0], task.score.metric)
    return bool(task.score and total and _equals(task.score, total))


def _equals(score: BenchmarkScore, total: Total) -> bool:
    return bool(np.isclose((score.value or 0) * unit_of(score, total), value_of(total) or 0))


def _mean_of(scores: list[BenchmarkScore], is_plain: bool) -> BenchmarkScore:
    """Its standard error takes the tasks to be independent."""
    sizes = np.array([each.cases for each in scores])
    weights = np.full(len(sizes), 1 / len(sizes)) if is_plain else sizes / sizes.sum()
    values, errors = np.array([(each.value, each.standard_error) for each in scores], float).T
    return BenchmarkScore(
        benchmark="",
        metric=scores[0].metric,
        scale=scores[0].scale,
        lower_is_better=scores[0].lower_is_better,
        value=float(weights @ values),
        standard_error=float(np.linalg.norm(weights * errors)),
        cases=int(sizes.sum()) if sizes.all() else 0,
        unscored=sum(each.unscored for each in scores),
    )


def _shared_caveats(members: list[RunScore]) -> Iterator[Caveat]:
    for tag in dict.fromkeys(tag for each in members for tag in each.flags):
        names = [each.name for each in members if tag in each.flags]
        yield Caveat(tag, f"that holds for {len(names):,} of its tasks, such as {names[0]}")


def _ours(tasks: int, is_plain: bool) -> Caveat:
    mean = "the plain mean of" if is_plain else "the mean over all cases of"
    return Caveat("ours", f"the harness gave no total, so this is {mean} {counted(tasks, 'task')}")
