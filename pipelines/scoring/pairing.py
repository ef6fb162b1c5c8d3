"""Reads each side of a comparison, and decides which benchmarks are compared with which."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from evalpack.errors import InputError
from evalpack.files.locations import Location
from evalpack.scoring.benchmark import LoadedBenchmark, StoredBenchmark, benchmarks_of
from evalpack.scoring.changes import Pair
from evalpack.scoring.runs import find_runs
from evalpack.spec.model import Suite


@contextmanager
def one_run(
    location: Location, directions: dict[str, bool], suites: Sequence[Suite]
) -> Iterator[tuple[list[StoredBenchmark], Iterator[Path]]]:
    """A run's benchmarks, which can be loaded for as long as the block lasts, and its files."""
    with find_runs(location) as found:
        benchmarks = [b for run in found.runs for b in benchmarks_of(run, directions, suites)]
        if not benchmarks:
            cause = "holds a suite, not results" if found.suites else "holds no results"
            raise InputError(cause, "Give a results file or a run folder.", location)
        suite_ids = Counter(task.head.suite_id for each in benchmarks for task in each.tasks)
        suite_id, count = suite_ids.most_common(1)[0]
        if count > 1:
            cause = f"holds {count} runs of {suite_id}"
            raise InputError(cause, "Name one run's folder or results file.", location)
        if len(benchmarks) == 1:  # it may be large, and is wanted more than once
            benchmarks = [benchmarks[0].load()]
        used = {suite.id for each in benchmarks if suites for suite in each.load().suites}
        for suite in suites:
            if suite.id not in used:
                cause = f"has no results for the suite '{suite.id}'"
                raise InputError(cause, "Give only the suites that were run.", location)
        yield benchmarks, found.files


def partners_of(
    old: list[StoredBenchmark], new: list[StoredBenchmark]
) -> dict[StoredBenchmark, list[StoredBenchmark]]:
    """What each new benchmark may be compared with.

    By suite; what is left, by benchmark; and a lone pair with no benchmark, by case ids.
    """
    by_suite = {task.head.suite_id: each for each in old for task in each.tasks}
    by_name = {each.name: each for each in old if not each.has_rows or len(each.tasks) > 1}
    partners = {}
    for each in new:
        twins = [
            by_suite[task.head.suite_id] for task in each.tasks if task.head.suite_id in by_suite
        ]
        partners[each] = twins[:1] or ([by_name[each.name]] if each.name in by_name else [])
    taken = {each for found in partners.values() for each in found}
    new_left = [each for each in new if not partners[each]]
    for before in (each for each in old if each not in taken):
        for after in new_left:
            names = {before.facts.benchmark, after.facts.benchmark}
            is_same = len(names) == 1 and before.tasks[0].subset == after.tasks[0].subset
            if len(old) == len(new) == 1 if None in names else is_same:
                partners[after].append(before)
    return partners


def pairs_of(
    partners: Iterable[StoredBenchmark], new: LoadedBenchmark
) -> Iterator[tuple[StoredBenchmark, Pair]]:
    """Each partner that has a case in common with `new`, or that can be compared by totals."""
    for old in partners:
        pair = Pair(old.load(), new)
        if not pair.has_rows or pair.shared:
            yield old, pair
