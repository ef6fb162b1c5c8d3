"""Reasons to doubt one run's score, or to doubt that two runs were set the same test."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from evalpack.scoring.benchmark import LoadedBenchmark
from evalpack.scoring.benchmark_scores import BenchmarkScore
from evalpack.scoring.changes import ABSENT, Pair, ScoreChange
from evalpack.scoring.metrics import claimed_directions
from evalpack.scoring.statistics import Mask
from evalpack.scoring.tally import flaws_text
from evalpack.scoring.text import value_text
from evalpack.spec.metadata import PARTIAL, reserved
from evalpack.spec.model import Suite
from evalpack.spec.suite_index import hash_named_by
from evalpack.tables import flags_of, groups_of, rows_where
from evalpack.wording import counted, first_few

_TEMPLATE: dict[bool | None, str] = {True: "one was used", False: "none was used"}
_CASE_PARTS = ("prompt", "expected answer", "graders")


class Caveat(NamedTuple):
    tag: str
    reason: str


def caveats_of(
    benchmark: LoadedBenchmark, score: BenchmarkScore | None, sizes: Mapping[str, int]
) -> list[Caveat]:
    """`score` is None where nothing was scored. `sizes` are those of the whole benchmarks."""
    found = list(_coverage(benchmark, sizes))
    if score is None and benchmark.has_rows:
        cases = counted(len(benchmark.cases), "case")
        found.append(Caveat("unscored", f"none of its {cases} passed or failed"))
    elif score and score.unscored:
        what = "an attempt with no score" if benchmark.has_repeats else "no score"
        reason = f"{score.unscored:,} of its {counted(score.cases, 'case')} had {what}"
        if score.of_scored is not None:
            rest = value_text(score.of_scored, score.scale)
            reason += f" and count against it; on the rest it has {rest}"
        found.append(Caveat("incomplete", reason))
    if "truncated" in flaws_of(benchmark):  # the other flaws are the model's own
        found += (Caveat("cut off", reason) for reason in flawed(benchmark))
    found += (Caveat("provisional", reason) for reason in provisional(benchmark))
    return found + [Caveat("totals differ", reason) for reason in doubts(benchmark)]


def _coverage(benchmark: LoadedBenchmark, sizes: Mapping[str, int]) -> Iterator[Caveat]:
    cases, name, reasons = len(benchmark.cases), benchmark.facts.benchmark, gaps(benchmark)
    # A suite with the benchmark's own id counts its cases itself, less any rows it dropped.
    is_whole = len(benchmark.tasks) == 1 and benchmark.name == name and not reasons
    whole = 0 if is_whole or not name else sizes.get(name, 0)
    if not cases:
        yield from (Caveat("total only", reason) for reason in reasons)
        if reserved(benchmark.tasks[0].head.metadata, PARTIAL):
            yield Caveat("partial", "it was run on a part of its cases")
    elif any(task.facts.demo for task in benchmark.tasks):
        yield Caveat("sample", "its cases are evalpack's own samples, not the benchmark's")
    elif cases < whole:
        yield Caveat("partial", f"it covers {cases:,} of the {whole:,} cases of {name}")
    elif reasons:
        yield Caveat("partial", reasons[0])


def gaps(benchmark: LoadedBenchmark) -> list[str]:
    """Why the results cover only part of their suite, whether or not they say so."""
    if not benchmark.has_rows:
        return ["it has no rows, so its cases and errors cannot be checked"]
    if gap := _missing_cases(benchmark.suites, benchmark):
        return [gap]
    if len(benchmark.tasks) == 1:
        return [gap] if (gap := _gap(benchmark)) else []
    gaps = {task.head.suite_id: _gap(LoadedBenchmark([task])) for task in benchmark.tasks}
    found = [f"{name}: {gap}" for name, gap in gaps.items() if gap]
    return [f"{len(found)} of its {len(gaps)} tasks are partial ({found[0]})"] if found else []


def _gap(alone: LoadedBenchmark) -> str | None:
    [task] = alone.tasks
    expected, declared = task.facts.suite_cases, task.head.summary and task.head.summary.total
    if expected is not None and len(alone.cases) < expected:
        return f"it covers {len(alone.cases):,} of the suite's {expected:,.0f} cases"
    if declared and len(alone.results) < declared:
        return f"it has {len(alone.results):,} results, and its summary counts {declared:,}"
    if reserved(task.head.metadata, PARTIAL):
        return "it is marked as a partial run"
    suite = task.suite() if expected is None else None
    return _missing_cases([suite], alone) if suite else None


def _missing_cases(suites: list[Suite], benchmark: LoadedBenchmark) -> str | None:
    wanted = {case.id for suite in suites for case in suite.test_cases}
    missing = len(wanted.difference(benchmark.case_ids.to_pylist())) if wanted else 0
    covered = f"it covers {len(wanted) - missing:,} of the suite's {len(wanted):,} cases"
    return covered if missing else None


def doubts(benchmark: LoadedBenchmark) -> Iterator[str]:
    if any(total.status == "differs" for task in benchmark.tasks for total in task.facts.totals):
        yield "its rows do not add up to the totals that the framework reported"


def flaws_of(benchmark: LoadedBenchmark) -> dict[str, Mask]:
    """Which results have each flaw."""
    flaws = groups_of(benchmark.columns["flaw"])
    return {flaw: benchmark.results_with(rows) for flaw, rows in flaws.items()}


def flawed(benchmark: LoadedBenchmark) -> Iterator[str]:
    if flaws := flaws_of(benchmark):
        yield flaws_text({flaw: int(results.sum()) for flaw, results in flaws.items()})


def broken(benchmark: LoadedBenchmark) -> Mask:
    """Which results have an error, or a grader that crashed or was not run."""
    rows = flags_of(benchmark.columns["error"]) | flags_of(benchmark.columns["gave_up"])
    return benchmark.results_with(rows_where(rows))


def provisional(benchmark: LoadedBenchmark) -> Iterator[str]:
    if count := int((broken(benchmark) & ~benchmark.unscored).sum()):
        yield f"a grader crashed or was not run on {count:,} of the results that have a verdict"


def unevenness(benchmark: LoadedBenchmark) -> Iterator[str]:
    attempts = np.bincount(benchmark.case_of_row[benchmark.results])
    if len(attempts) and np.ptp(attempts):
        span = f"{attempts.min():,} to {attempts.max():,}"
        yield f"its cases have from {span} attempts, so some results may be missing"


def differences(pair: Pair, rows: Iterable[ScoreChange] = ()) -> Iterator[str]:
    """`rows` are the scores that were compared."""
    old, new = pair.old.facts, pair.new.facts
    settings = {
        "shot counts": (old.shots, new.shots),
        "chat templates": (_TEMPLATE.get(old.chat_template), _TEMPLATE.get(new.chat_template)),
        "ways of averaging": (old.averaging, new.averaging),
        "deciding metrics": (old.primary, new.primary),
    }
    for name, (before, after) in settings.items():
        if before is not None and after is not None and before != after:
            yield f"the {name} differ ({before}, then {after})"
    for metric in dict.fromkeys([*old.lower_is_better, *new.lower_is_better]):
        if len(claimed_directions(metric, pair.old, pair.new)) > 1:
            yield f"lower is better for {metric} in one run, and higher in the other"
    if pair.has_rows:
        totals = [row.metric for row in rows if not row.cases]
        if totals and pair.shared < len(pair.in_old):
            yield f"the totals of {first_few(totals)} are not over the same cases"
        yield from _weight_differences(pair)
        yield from _suite_differences(pair)


def _weight_differences(pair: Pair) -> Iterator[str]:
    old, new = pair.old.weights, pair.new.weights
    if old is None or new is None:
        if old is not new:
            side = "new" if old is None else "old"
            yield f"only the {side} run weights its cases, and its weights are used for both"
        return
    shared = (pair.in_old != ABSENT) & (pair.in_new != ABSENT)
    old, new = old[pair.in_old[shared]], new[pair.in_new[shared]]
    if not np.allclose(old * new.sum(), new * old.sum(), atol=0):
        yield "the case weights differ, and the new run's are used for both"


def _suite_differences(pair: Pair) -> Iterator[str]:
    old, new = (
        {t.head.suite_id: t.head.suite_version for t in side.tasks} for side in (pair.old, pair.new)
    )
    common = old.keys() & new.keys()
    hashed = {task.head.suite_id for task in pair.old.tasks if hash_named_by(task.head)}
    if common and common <= hashed and all(old[name] == new[name] for name in common):
        return
    before = pair.old.kept_fingerprints
    after = pair.new.kept_fingerprints if before is not None else None
    if before is not None and after is not None:
        shared = before.keys() & after.keys()
        for index, part in enumerate(_CASE_PARTS):
            if count := sum(before[case][index] != after[case][index] for case in shared):
                yield f"{count:,} of {len(shared):,} shared cases have a change of {part}"
    elif not common:
        yield "the runs are of different suites, so their prompts and graders may differ"
    elif changed := sorted(n for n in common if old[n] and new[n] and old[n] != new[n]):
        was, now = (str(side[changed[0]])[:12] for side in (old, new))
        yield f"the suite versions differ ({was}, then {now}), so the prompts or graders may too"
