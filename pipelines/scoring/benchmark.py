"""A run's rows on one benchmark, and from them one number per case.

A benchmark may have come as one result set, as one per subset, or as totals alone.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from evalpack.files.jsonfile import json_text
from evalpack.ids import content_hash
from evalpack.metric_names import is_named
from evalpack.output.manifest import ListedTask
from evalpack.scoring.runs import StoredRun, StoredTask
from evalpack.scoring.statistics import CaseLayout, Floats, Indices, Mask
from evalpack.scoring.table import joined
from evalpack.spec.facts import RunFacts, Total
from evalpack.spec.metadata import PARTIAL
from evalpack.spec.model import Suite, case_weights
from evalpack.tables import distinct, flags_of, groups_of, numbers_of, rows_where, texts_at

_MANY_RESULTS = 100_000

# A pass rate, a mean of 0..1 scores, or a mean on the metric's own scale.
ScoreScale = Literal["rate", "score", "native"]


class Measure(Struct, frozen=True):
    """Which number to take from each result, and how to read it."""

    grader: str | None  # None is the verdict on the whole case
    scale: ScoreScale
    lower_is_better: bool | None = False  # None where nobody has said


PASSED = Measure(None, "rate")


class CaseValues(Struct):
    """A measure on each case, averaged over its attempts."""

    values: Floats  # NaN where the case has none
    unscored: Floats  # the share of its attempts with no score; NaN where it does not apply
    sizes: Floats | None = None  # a perplexity counts each text by its length
    logarithmic: bool = False  # and is the exponential of a mean

    def shown(self, value: float) -> float:
        if not self.logarithmic:
            return value
        with np.errstate(over="ignore"):
            return float(np.exp(value))


@dataclass(eq=False)
class StoredBenchmark:
    """What is known of a benchmark before its rows are loaded."""

    tasks: list[StoredTask]
    totals: list[Total] = field(default_factory=list)
    # What the user says: whether lower is better, by metric, and which suites were run.
    directions: Mapping[str, bool] = field(default_factory=dict)
    given_suites: Sequence[Suite] = ()

    @property
    def name(self) -> str:
        return self.tasks[0].head.suite_id if len(self.tasks) == 1 else self.facts.benchmark or ""

    @property
    def facts(self) -> RunFacts:
        return self.tasks[0].facts

    @property
    def has_rows(self) -> bool:
        return self.tasks[0].has_rows

    def fingerprints(self) -> dict[str, tuple[int, int, int]] | None:
        """Of each case's prompt, expected answer and graders. None unless every suite is here."""
        found = {}
        for task in self.tasks:
            if (suite := task.suite()) is None:
                return None
            graders = {grader.id: content_hash(grader) for grader in suite.graders or ()}
            for case in suite.test_cases:
                used = (graders[g] if isinstance(g, str) else content_hash(g) for g in case.graders)
                prompt = json_text((case.input, case.context))
                found[case.id] = hash(prompt), hash(case.expected_output or ""), hash(tuple(used))
        return found

    def load(self) -> "LoadedBenchmark":
        return LoadedBenchmark(self.tasks, self.totals, self.directions, self.given_suites)


@dataclass(eq=False)
class LoadedBenchmark(StoredBenchmark):
    """Holds its rows for as long as it lives, so keep the stored one and let this go."""

    def __post_init__(self) -> None:
        # Each column of text is let go once it has been used, as they take most of the room.
        table = joined([task.table() for task in self.tasks])
        self.columns: dict[str, Any] = dict(zip(table.schema.names, table.columns, strict=True))
        del table
        self.results = rows_where(numbers_of(self.columns.pop("grader_index")) == 0)  # first rows
        self.unscored = self.flags("case_unscored", self.results)
        self.ungraded = rows_where(~flags_of(self.columns["grader_id"]))  # no grader saw these
        self.graders = groups_of(self.columns.pop("grader_id"))  # the rows of each
        self.case_ids, self.case_of_row = distinct(self.columns.pop("case_id"))
        self.cases = self.results  # the first row of each
        if len(self.case_ids) < len(self.results):
            self.cases = np.unique(self.case_of_row, return_index=True)[1].astype(np.int32)
        self.subsets = texts_at(self.columns.pop("subset"), self.cases)
        self.clusters = texts_at(self.columns.pop("cluster"), self.cases)
        if len(self.results) > _MANY_RESULTS:
            if self.columns["value"].equals(self.columns["score"]):  # as it mostly does
                self.columns["value"] = self.columns["score"]
            pa.default_memory_pool().release_unused()  # or the gaps would double our memory

    def load(self) -> "LoadedBenchmark":
        return self

    kept_fingerprints = cached_property(StoredBenchmark.fingerprints)

    def numbers(self, column: str, rows: Indices) -> Floats:
        return numbers_of(self.columns[column])[rows]

    def flags(self, column: str, rows: Indices) -> Mask:
        return flags_of(self.columns[column])[rows]

    @cached_property
    def answers(self) -> Floats:
        """A checksum of all of each case's answers, or NaN if one is unknown."""
        checksums = numbers_of(self.columns.pop("output_crc"))[self.results]
        return np.bincount(self.case_of_row[self.results], checksums).astype(float, copy=False)

    @cached_property
    def suites(self) -> list[Suite]:
        """Those that the user gave, but for other benchmarks'. Any two may both count 1, 2, 3."""
        names = {task.head.suite_id for task in self.tasks}
        named = [suite for suite in self.given_suites if suite.id in names]
        wanted = set(self.case_ids.to_pylist()) if self.given_suites else set()
        return [s for s in named or self.given_suites if any(c.id in wanted for c in s.test_cases)]

    @cached_property
    def weights(self) -> Floats | None:
        """By case. None where all count alike."""
        if not self.suites:
            weights = self.numbers("case_weight", self.cases)
            return None if np.isnan(weights).all() else np.nan_to_num(weights, nan=1.0)
        known, ids = case_weights(*self.suites), self.case_ids.to_pylist()
        return np.array([known.get(case, 1.0) for case in ids]) if known else None

    @cached_property
    def layout(self) -> CaseLayout:
        return layout_of(self.subsets, self.clusters, self.facts.averaging, self.weights)

    @property
    def has_verdicts(self) -> bool:
        """False for a perplexity, say, where no case passes or fails."""
        return not self.unscored.all()

    @property
    def is_graded(self) -> bool:
        """False where a harness logged only totals, or replies with no score of any kind."""
        return any(flags_of(self.columns[name]).any() for name in ("score", "value", "loss"))

    @property
    def has_repeats(self) -> bool:
        return len(self.cases) < len(self.results)

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys([*self.graders, *(total.metric for total in self.totals)]))

    def results_with(self, rows: Indices) -> Mask:
        """For each result, whether one of `rows` is its own."""
        found = np.zeros(len(self.results), bool)
        found[np.searchsorted(self.results, rows, side="right") - 1] = True
        return found

    def is_general(self, grader: str) -> bool:
        """Whether it graded most results, unlike a grader that one case has to itself."""
        return 2 * len(self.graders.get(grader, ())) >= len(self.results) - len(self.ungraded)

    def measured(self, measure: Measure) -> CaseValues:
        return self._passed if measure == PASSED else self._measured(measure)

    @cached_property
    def _passed(self) -> CaseValues:
        return self._measured(PASSED)

    def _measured(self, measure: Measure) -> CaseValues:
        grader, sizes, logarithmic = measure.grader, None, False
        if grader is None:
            rows = self.results
            values = np.where(self.unscored, np.nan, self.flags("case_passed", rows))
        else:
            rows = self.graders.get(grader, self.ungraded[:0])
            if self.is_general(grader):
                # Some runners give an error no grader results, which must not raise the mean.
                rows = np.concatenate([rows, self.ungraded])
            if measure.scale == "native":
                values, sizes, logarithmic = self.native_values(grader, rows)
            else:
                values, sizes = self.numbers("score", rows), self._check_counts(rows)
        cases, missing = self.case_of_row[rows], np.isnan(values)
        # A missing 0..1 score counts as 0. A native value has no worst, so it is left out.
        counted = ~missing if measure.scale == "native" else slice(None)
        return CaseValues(
            self._case_means(cases[counted], np.where(missing, 0.0, values)[counted]),
            self._case_means(cases, missing),
            None if sizes is None else self._case_means(cases, sizes),
            logarithmic,
        )

    def native_values(self, grader: str, rows: Indices) -> tuple[Floats, Floats | None, bool]:
        """With their sizes, and whether they are logarithms."""
        loss = self.numbers("loss", rows)
        if np.isnan(loss).all():
            return self.numbers("value", rows), None, False
        in_bits, sizes = (
            grader.startswith("bits"),
            np.nan_to_num(self.numbers("units", rows), nan=1),
        )
        return (loss / math.log(2) if in_bits else loss), sizes, not in_bits

    def _check_counts(self, rows: Indices) -> Floats | None:
        """A score made of several checks, such as IFEval's instructions, counts for each."""
        counts = np.fmax(self.numbers("out_of", rows), self.numbers("units", rows))
        return np.nan_to_num(counts, nan=1) if (counts > 1).any() else None

    def _case_means(self, cases: Indices, values: Floats | Mask) -> Floats:
        size = len(self.cases)
        if len(cases) == size and (cases[1:] > cases[:-1]).all():  # one row for each case
            return values.astype(float)
        with np.errstate(invalid="ignore"):
            means: Floats = np.bincount(cases, values, size) / np.bincount(cases, minlength=size)
        return means


def layout_of(
    subsets: Any, clusters: Any, averaging: str | None, weights: Floats | None
) -> CaseLayout:
    """`subsets` and `clusters` are columns with an entry per case."""
    groups = None
    if clusters.null_count < len(clusters):
        alone = len(clusters) + np.arange(len(clusters))
        groups = np.where(flags_of(clusters), distinct(clusters)[1], alone)
    return CaseLayout(weights, distinct(subsets)[1] if averaging == "subsets" else None, groups)


def benchmarks_of(
    run: StoredRun, directions: Mapping[str, bool] | None = None, suites: Sequence[Suite] = ()
) -> list[StoredBenchmark]:
    """Tasks that are subsets of one benchmark are joined, and those with only totals are added."""
    parts = list(_joined(run.tasks))
    reported = _totals_by_task(run)
    found = []
    for tasks in parts:
        benchmark = StoredBenchmark(tasks, [], directions or {}, suites)
        own = tasks[0].facts.totals if len(tasks) == 1 else []
        benchmark.totals = own or reported.get(benchmark.name, [])
        found.append(benchmark)
    for task in _without_rows(run, reported):
        found.append(StoredBenchmark([task], task.facts.totals, directions or {}, suites))
    return found


def _joined(tasks: list[StoredTask]) -> Iterator[list[StoredTask]]:
    """Tasks of one benchmark and set-up belong together if no two have a subset in common."""
    keys = [(t.facts.benchmark, str(t.facts.shots), t.facts.primary) for t in tasks]
    parts: list[tuple[object, set[str | None], list[StoredTask]]] = []
    for task, key in zip(tasks, keys, strict=True):
        subsets: set[str | None] = {None}
        if task.facts.benchmark and keys.count(key) > 1:
            subsets = set(task.table()["subset"].unique().to_pylist())
        for other, taken, members in parts if None not in subsets else ():
            if other == key and None not in taken and taken.isdisjoint(subsets):
                members.append(task)
                taken |= subsets
                break
        else:
            parts.append((key, subsets, [task]))
    return (members for *_, members in parts)


def _totals_by_task(run: StoredRun) -> dict[str, list[Total]]:
    if not run.manifest:
        return {}
    by_task: dict[str, list[Total]] = {t.name: [] for t in run.manifest.tasks if not t.results_file}
    for total in run.manifest.totals:
        by_task.setdefault(total.task, []).append(total)
    return by_task


def _without_rows(run: StoredRun, reported: dict[str, list[Total]]) -> Iterator[StoredTask]:
    """A group's total is a task of its own only in a run that has no rows at all."""
    with_rows = {task.head.suite_id for task in run.tasks}
    with_rows |= {total.task for task in run.tasks for total in task.facts.totals}
    listed = {task.name: task for task in run.manifest.tasks} if run.manifest else {}
    for name, totals in reported.items():
        is_group = any(total.is_group for total in totals)
        if run.manifest and name not in with_rows and not (run.tasks and is_group):
            wanted = run.manifest.options.get("primary")
            metrics = sorted((t.metric for t in totals), key=lambda m: not is_named(m, wanted))
            known = listed.get(name) or ListedTask(name=name)
            facts = replace(
                known.facts or RunFacts(), primary=next(iter(metrics), None), totals=totals
            )
            if is_group:  # its metrics run as its tasks' do
                facts.lower_is_better = [t.metric for t in run.totals if t.lower_is_better]
                facts.higher_is_better = [t.metric for t in run.totals if t.higher_is_better]
            marks = {PARTIAL: True} if known.partial else None
            head = replace(run.head, suite_id=name, suite_version=None, summary=None, results=[])
            yield StoredTask(replace(head, metadata=marks), facts, subset=known.subset)
