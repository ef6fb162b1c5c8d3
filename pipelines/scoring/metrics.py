"""Which metrics a benchmark has, on what scale, and which way is better. We never guess that."""

from collections.abc import Iterable

import numpy as np

from evalpack.errors import InputError
from evalpack.files.locations import listed
from evalpack.metric_names import LIKELIHOOD, UNIT, lower_is_better, usual_scale
from evalpack.scoring.benchmark import PASSED, LoadedBenchmark, Measure, StoredBenchmark
from evalpack.spec.facts import Total
from evalpack.spec.metadata import as_number
from evalpack.wording import first_few

HOW_TO_STATE = "Say which with --higher-is-better or --lower-is-better."
# Past this many, graders are taken to be one per answer, and only the widely used are listed.
MAX_LISTED_GRADERS = 12


def stated_directions(lower: Iterable[str] | str, higher: Iterable[str] | str) -> dict[str, bool]:
    """The user's word, as whether lower is better for each metric."""
    lower, higher = listed(lower), listed(higher)
    for name in sorted(set(lower) & set(higher)):
        raise InputError(f"both lower and higher are said to be better for '{name}'", "Drop one.")
    return dict.fromkeys(lower, True) | dict.fromkeys(higher, False)


def check_stated(directions: dict[str, bool], benchmarks: Iterable[StoredBenchmark]) -> None:
    """A misspelt name would leave the metric with the direction that the user meant to change."""
    known: dict[str, None] = {}
    for benchmark in benchmarks:
        if directions.keys() <= known.keys():
            return
        known |= dict.fromkeys(benchmark.load().metrics)
    for name in directions:
        if name not in known:
            cause = f"a direction is given for '{name}', but there is no such metric"
            raise InputError(cause, f"There are: {first_few(known, 12)}.")


def claimed_directions(metric: str, *benchmarks: StoredBenchmark) -> set[bool]:
    """Whether lower is better, as the user or else each run has it. Runs may disagree."""
    if (stated := benchmarks[0].directions.get(metric)) is not None:
        return {stated}
    if LIKELIHOOD.match(metric):
        return {True}
    claims = set()
    for each in benchmarks:
        totals = [total for total in each.totals if total.metric == metric]
        if metric in each.facts.lower_is_better or any(t.lower_is_better for t in totals):
            claims.add(True)
        elif metric in each.facts.higher_is_better or any(t.higher_is_better for t in totals):
            claims.add(False)
    return claims


def is_lower_better(metric: str, *benchmarks: StoredBenchmark) -> bool | None:
    """For a value on its own scale. None where that is not known."""
    if claims := claimed_directions(metric, *benchmarks):
        return claims.pop() if len(claims) == 1 else None
    return lower_is_better(metric)


def measure_of(grader: str | None, *benchmarks: LoadedBenchmark) -> Measure | None:
    """How to read a grader on all of `benchmarks` alike. None where it is no mean over cases."""
    if grader is None:
        return PASSED
    # A run in which every result is an error has no graders, and still lacks each one's scores.
    if not all(grader in b.graders or (b.has_rows and not b.graders) for b in benchmarks):
        return None
    used = [(each, each.graders[grader]) for each in benchmarks if grader in each.graders]
    if any(_is_median(each, grader) for each, _ in used):
        return None
    native = Measure(grader, "native", is_lower_better(grader, *benchmarks))
    unscaled = [(each, rows) for each, rows in used if np.isnan(each.numbers("score", rows)).all()]
    if any(not np.isnan(each.native_values(grader, rows)[0]).all() for each, rows in unscaled):
        return native
    if len(unscaled) == len(used):
        return None
    # The spec's scores are higher-is-better, so one that is said not to be is a native value.
    return native if True in claimed_directions(grader, *benchmarks) else Measure(grader, "score")


def _is_median(benchmark: LoadedBenchmark, grader: str) -> bool:
    """Whether the framework's total for a grader is a middle value of its rows, not their mean."""
    matching = (each for each in benchmark.totals if each.status == "matches")
    total = next((as_number(each.recomputed) for each in matching if each.metric == grader), None)
    if total is None or benchmark.has_repeats or len(benchmark.tasks) > 1:
        return False
    values, sizes, _ = benchmark.native_values(grader, benchmark.graders[grader])
    if sizes is not None or not np.isfinite(values).all() or np.isclose(total, values.mean()):
        return False
    middle = np.sort(values)[(len(values) - 1) // 2 : len(values) // 2 + 1]
    return bool(np.isclose(total, [*middle, middle.mean()]).any())


def listed_graders(benchmark: LoadedBenchmark) -> list[str]:
    """The graders worth a line of their own or, where there are no rows, the totals.

    Beside rows, a total that is no grader's is the framework's bookkeeping, such as a count of
    failures or a variance, of which more is not better.
    """
    totals = dict.fromkeys(total.metric for total in benchmark.totals)
    if not benchmark.has_rows:
        return list(totals)
    is_few = len(benchmark.graders) <= MAX_LISTED_GRADERS
    return [
        each for each in benchmark.graders if is_few or each in totals or benchmark.is_general(each)
    ]


def headline_grader(benchmark: LoadedBenchmark) -> str | None:
    """The metric that stands for a benchmark on which no case passes or fails."""
    if benchmark.has_verdicts:
        return None
    # Never a bystander: when the judge did not run, a latency must not take its place.
    primary = benchmark.facts.primary
    graders = [primary] if primary else listed_graders(benchmark)
    return graders[0] if graders and all(_is_native(benchmark, each) for each in graders) else None


def _is_native(benchmark: LoadedBenchmark, grader: str) -> bool:
    measure = measure_of(grader, benchmark)
    return measure.scale == "native" if measure else total_of(benchmark, grader) is not None


def partial_credit_grader(benchmark: LoadedBenchmark) -> str | None:
    """A harness's main metric, such as F1, if a pass rate hides it: only full marks pass."""
    primary = benchmark.facts.primary or ""
    if primary not in benchmark.graders:
        return None
    scores = benchmark.numbers("score", benchmark.graders[primary])
    return primary if ((scores > 0) & (scores < 1)).any() else None


def is_placeholder(metric: str) -> bool:
    """lm-eval reports 999 under this name for a run that it did not score."""
    return metric.partition(",")[0] == "bypass"


def total_of(benchmark: StoredBenchmark, metric: str) -> Total | None:
    """The framework's total, if it is a score."""
    total = next((each for each in benchmark.totals if each.metric == metric), None)
    return total if total and value_of(total) is not None else None


def value_of(total: Total) -> float | None:
    """As recomputed from the rows where it could be, else as reported."""
    value = total.reported if total.recomputed is None else total.recomputed
    return None if is_placeholder(total.metric) else as_number(value)


def full_marks(total: Total) -> float:
    return 100 if total.in_percent else (usual_scale(total.metric) or UNIT)[1]


def scaled_totals(metric: str, *benchmarks: LoadedBenchmark) -> tuple[Measure, list[float]] | None:
    """Each benchmark's total, on the scale that rows would have had. None unless all have one."""
    totals = [total for each in benchmarks if (total := total_of(each, metric))]
    if len(totals) < len(benchmarks):
        return None
    lower, values = is_lower_better(metric, *benchmarks), [value_of(t) or 0.0 for t in totals]
    shares = [value / full_marks(total) for value, total in zip(values, totals, strict=True)]
    # Beside graded rows that give it no 0..1 score, a total is a share only if it says so.
    may_be = any(t.in_percent for t in totals) or not all(each.is_graded for each in benchmarks)
    if may_be and usual_scale(metric) and not lower and all(0 <= each <= 1 for each in shares):
        return Measure(metric, "score", lower), shares
    return Measure(metric, "native", lower), values
