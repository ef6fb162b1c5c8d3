"""Suites and runs as typed objects, and as tables for Arrow, pandas and `datasets`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from evalpack.errors import InputError
from evalpack.files.jsonfile import json_text
from evalpack.files.locations import Location
from evalpack.scoring.benchmark import benchmarks_of
from evalpack.scoring.benchmark_scores import BenchmarkScore, scores_of
from evalpack.scoring.runs import StoredRun, StoredTask, find_runs
from evalpack.scoring.table import SCORES, scores_table
from evalpack.spec.documents import read_results, read_suite
from evalpack.spec.metadata import as_number
from evalpack.spec.model import Result, ResultSet, Suite, TestCase
from evalpack.tables import cases_table, records_frame
from evalpack.wording import Report, counted
from evalpack.workers import collector_paused

if TYPE_CHECKING:
    import pandas as pd


class _Tabular(ABC):
    @abstractmethod
    def to_arrow(self) -> pa.Table: ...

    def to_pandas(self) -> "pd.DataFrame":
        return self.to_arrow().to_pandas()

    def to_dataset(self) -> Any:
        """A `datasets.Dataset`, held in memory."""
        from datasets import Dataset

        return Dataset(self.to_arrow())


@dataclass(repr=False)
class LoadedSuite(_Tabular):
    document: Suite

    def __repr__(self) -> str:
        return f"<suite {self.document.id}: {len(self.document.test_cases):,} cases>"

    def to_arrow(self) -> pa.Table:
        """The `cases` table: a row per test case."""
        return cases_table(self.document)


class LoadedRun(StoredRun, _Tabular):
    def __repr__(self) -> str:
        rows = sum(len(each.results) for each in self.result_sets)
        return f"<run {self.id}: {rows:,} results>"

    @property
    def result_sets(self) -> list[ResultSet]:
        return [task.head for task in self.tasks]

    def summary(self) -> "pd.DataFrame":
        """A row per benchmark, metric and subset, with its interval."""
        scores = [score for each in benchmarks_of(self) for score in scores_of(each.load())]
        return records_frame(scores, BenchmarkScore)

    def to_arrow(self) -> pa.Table:
        """The `scores` table: a row per case, attempt and grader, or per total with no rows."""
        bare = {task.name for task in self.manifest.without_rows} if self.manifest else ()
        run = {"run_id": self.id, "model": self.model}
        run["tags"] = json_text(self.tags) if self.tags else None
        totals = [
            run | {"suite_id": t.task, "grader_id": t.metric, "value": as_number(t.reported)}
            for t in self.totals
            if t.task in bare or not self.result_sets
        ]
        alone = pa.Table.from_pylist(totals, SCORES) if totals else SCORES.empty_table()
        return pa.concat_tables([*(scores_table(t.head, t.weights) for t in self.tasks), alone])


class CaseResult(Struct):
    run: str
    model: str | None
    result: Result


class CaseDetail(Report):
    cases: list[TestCase]  # as each suite has it
    results: list[CaseResult]


@dataclass(repr=False)
class Loaded(_Tabular):
    """Everything under one path."""

    suites: list[LoadedSuite]
    runs: list[LoadedRun]

    def __repr__(self) -> str:
        return f"<{counted(len(self.suites), 'suite')}, {counted(len(self.runs), 'run')}>"

    def case(self, case_id: str) -> CaseDetail:
        """One case's prompt and answer, and each reply and verdict that a run gave it."""
        cases = [c for suite in self.suites for c in suite.document.test_cases if c.id == case_id]
        results = [
            CaseResult(run.id, each.provider.model if each.provider else None, result)
            for run in self.runs
            for each in run.result_sets
            for result in each.results
            if result.test_case_id == case_id
        ]
        if not cases and not results:
            raise InputError(f"no case has the id {case_id!r}", "`diff` and `report` show the ids.")
        return CaseDetail(cases, results)

    def to_arrow(self) -> pa.Table:
        """The scores of every run or, where there is no run, the cases of every suite."""
        tables = [each.to_arrow() for each in self.runs or self.suites]
        whole = pa.concat_tables(tables, promote_options="default")  # only some may have images
        return whole.cast(max((table.schema for table in tables), key=len))


def load(path: Location | Iterable[Location]) -> Loaded:
    """Read a suite, a results file, or every one in a folder, here or remote."""
    with collector_paused(), find_runs(path) as found:
        runs = [
            LoadedRun(run.id, run.folder, run.manifest, list(map(_whole, run.tasks)))
            for run in found.runs
        ]
        return Loaded([LoadedSuite(read_suite(file.path)) for file in found.suites], runs)


def _whole(task: StoredTask) -> StoredTask:
    """Needs no file any more, as a remote one's copy will go."""
    assert task.path is not None
    return StoredTask(read_results(task.path), replace(task.facts, case_weights=task.weights))
