"""A run's own scores with their intervals, by benchmark, grader and subset."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalpack.scoring.benchmark import PASSED, CaseValues, LoadedBenchmark, Measure, ScoreScale
from evalpack.scoring.metrics import (
    full_marks,
    headline_grader,
    listed_graders,
    measure_of,
    scaled_totals,
    total_of,
    value_of,
)
from evalpack.scoring.runs import StoredTask
from evalpack.scoring.statistics import (
    Indices,
    is_binary,
    mean_estimate,
    pass_all_k,
    pass_at_k,
    rate_estimate,
)
from evalpack.scoring.tally import HARMONIC_MEAN, attempt_weights, smoothed_harmonic_mean
from evalpack.spec.facts import ATTEMPTED, RunFacts, Total
from evalpack.spec.metadata import as_number
from evalpack.spec.model import ResultSet
from evalpack.tables import groups_of


class BenchmarkScore(Struct, kw_only=True):
    benchmark: str
    subset: str | None = None
    metric: str  # "passed", "pass@k", "pass^k" or a grader's id
    scale: ScoreScale
    lower_is_better: bool | None = False  # None where nobody has said
    value: float | None
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None
    cases: int = 0  # 0 for a total that the framework reported
    unscored: int = 0
    of_scored: float | None = None  # the value without the attempts that have no score
    unweighted: float | None = None  # where cases have weights, the value without them


def in_memory(results: ResultSet) -> LoadedBenchmark:
    """A result set, ready to be scored."""
    return LoadedBenchmark([StoredTask(results, RunFacts.of(results.metadata))])


def scores_of(benchmark: LoadedBenchmark) -> list[BenchmarkScore]:
    """The headline first, then pass@k, the graders, and the headline on each subset."""
    lead = headline_grader(benchmark)
    scores = [score_of(benchmark, lead), *derived_scores(benchmark), *repeat_scores(benchmark)]
    scores += (score_of(benchmark, each) for each in listed_graders(benchmark) if each != lead)
    return [*filter(None, scores), *subset_scores(benchmark, lead)]


def score_of(benchmark: LoadedBenchmark, grader: str | None = None) -> BenchmarkScore | None:
    """The pass rate, or the mean from `grader`. None where the benchmark has no such score."""
    if measure := measure_of(grader, benchmark):
        return _score(benchmark, measure, benchmark.measured(measure))
    total = total_of(benchmark, grader) if grader else None
    if not total or not (scaled := scaled_totals(total.metric, benchmark)):
        return next((each for each in derived_scores(benchmark) if each.metric == grader), None)
    score = BenchmarkScore(
        benchmark=benchmark.name,
        metric=total.metric,
        scale=scaled[0].scale,
        lower_is_better=scaled[0].lower_is_better,
        value=None,
    )
    take_total(score, total)
    return score


def take_total(score: BenchmarkScore, total: Total) -> None:
    """Gives the score a framework's total and standard error, on its own scale."""
    unit, error = unit_of(score, total), as_number(total.reported_stderr)
    score.value, score.standard_error = (value_of(total) or 0.0) / unit, error and error / unit


def unit_of(score: BenchmarkScore, total: Total) -> float:
    return 1 if score.scale == "native" else full_marks(total)


def subset_scores(benchmark: LoadedBenchmark, grader: str | None) -> list[BenchmarkScore]:
    subsets = sorted(groups_of(benchmark.subsets).items())
    if not subsets or not (measure := measure_of(grader, benchmark)):
        return []
    measured = benchmark.measured(measure)
    return [score for each in subsets if (score := _score(benchmark, measure, measured, each))]


def derived_scores(benchmark: LoadedBenchmark) -> Iterator[BenchmarkScore]:
    """What SimpleQA and BBEH report beside the pass rate."""
    if not benchmark.has_rows or not benchmark.has_verdicts:
        return
    if ATTEMPTED in benchmark.graders:
        passed, tried = benchmark.measured(PASSED), benchmark.measured(Measure(ATTEMPTED, "score"))
        # Where the judge gave no word it counts as an attempt, so that it raises no score.
        attempted = np.fmax(tried.values + tried.unscored, passed.values)
        for name, sizes in attempt_weights(attempted).items():
            shares = passed.values / np.where(sizes > 0, sizes, 1)
            measured = CaseValues(shares, np.fmax(passed.unscored, tried.unscored), sizes)
            if score := _score(benchmark, Measure(name, "rate"), measured):
                yield score
    if benchmark.facts.harmonic_mean and len(subsets := subset_scores(benchmark, None)) > 1:
        yield BenchmarkScore(
            benchmark=benchmark.name,
            metric=HARMONIC_MEAN,
            scale="rate",
            value=smoothed_harmonic_mean([each.value or 0.0 for each in subsets]),
            cases=sum(each.cases for each in subsets),
            unscored=sum(each.unscored for each in subsets),
        )


def repeat_scores(benchmark: LoadedBenchmark) -> Iterator[BenchmarkScore]:
    """pass@k and pass^k, for the usual k and last for the fewest attempts that any case had."""
    if not benchmark.has_verdicts or not benchmark.has_repeats:
        return
    attempts = np.bincount(benchmark.case_of_row[benchmark.results]).astype(float)
    passes = np.rint(benchmark.measured(PASSED).values * attempts)
    none_unscored = np.zeros(len(attempts))  # such an attempt counts as one that did not pass
    fewest = int(attempts.min())
    for k in sorted({k for k in (2, 3, 5, 10, 100, fewest) if 1 < k <= fewest}):
        for name, estimator in ((f"pass@{k}", pass_at_k), (f"pass^{k}", pass_all_k)):
            measured = CaseValues(estimator(attempts, passes, k), none_unscored)
            if score := _score(benchmark, Measure(name, "rate"), measured):
                yield score


def _score(
    benchmark: LoadedBenchmark,
    measure: Measure,
    measured: CaseValues,
    subset: tuple[str, Indices] | None = None,
) -> BenchmarkScore | None:
    name, cases = subset or (None, np.arange(len(benchmark.cases)))
    cases = cases[~np.isnan(measured.unscored[cases])]
    if not len(cases):
        return None
    score = BenchmarkScore(
        benchmark=benchmark.name,
        subset=name,
        metric=measure.grader or "passed",
        scale=measure.scale,
        lower_is_better=measure.lower_is_better,
        value=None,
        cases=len(cases),
        unscored=int(np.count_nonzero(measured.unscored[cases])),
    )
    cases = cases[~np.isnan(measured.values[cases])]
    if not len(cases):
        return score
    values, layout = measured.values[cases], benchmark.layout
    is_rate = measure.scale == "rate" or (measure.scale == "score" and is_binary(values))
    design = layout.design(cases, measured.sizes)
    found = (rate_estimate if is_rate else mean_estimate)(values, design)
    if layout.is_weighted(cases):
        plain = replace(layout, weights=None).design(cases, measured.sizes)
        score.unweighted = measured.shown(plain.mean(values))
    if score.unscored and measure.scale != "native":
        scored = design.mean(1 - measured.unscored[cases])
        score.of_scored = found.value / scored if scored else None
    score.value = measured.shown(found.value)
    score.standard_error = None if measured.logarithmic else found.standard_error
    if found.low is not None and found.high is not None:
        score.low, score.high = measured.shown(found.low), measured.shown(found.high)
        if measure.scale == "score":
            score.low, score.high = max(score.low, 0.0), min(score.high, 1.0)
    return score
