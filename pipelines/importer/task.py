"""Reads one task, and writes its suite, its results and its rows of the table."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from evalpack.benchmarks.catalogue import match_source
from evalpack.conversion.importing.cleaning import clean_task
from evalpack.conversion.interface import ToolTask, translating
from evalpack.conversion.losses import Loss
from evalpack.conversion.totals import check_rule_input
from evalpack.conversion.totals.rules import IndexedResults
from evalpack.files.locations import is_hub_id
from evalpack.files.writing import writing
from evalpack.grading.reader import without_reasoning
from evalpack.importer.records import TaskRecord
from evalpack.licenses.ledger import Entry
from evalpack.matching import EnclosingExport, identify
from evalpack.redaction import Redactor
from evalpack.scoring.table import SCORES, score_chunks
from evalpack.scoring.tally import Tally
from evalpack.spec.documents import SUFFIX, RowSpool, encoded_rows, hashed_cases, start_suite_hash
from evalpack.spec.facts import BenchmarkFacts, GroupFacts, ResultFacts, RunFacts, SuiteFacts, Total
from evalpack.spec.metadata import PARTIAL
from evalpack.spec.model import JsonObject, ResultSet, Suite, case_weights
from evalpack.tables import write_cases_table

_LISTED_ERRORS = 10


class RunContext(Struct, kw_only=True):
    """What every task of a run shares, already cleaned."""

    format: str
    lead: Path
    export: EnclosingExport | None
    head: ResultSet | None  # of each task's results; None for a data set
    secrets: list[str]
    suites: list[Path]
    folder: Path
    scratch: Path


class TaskOutcome(Struct, kw_only=True):
    record: TaskRecord
    totals: list[Total] = []
    unreadable: list[str]
    warnings: list[str]
    losses: list[Loss]
    redactions: dict[str, int]
    license: Entry | None = None
    files: list[str] = []
    scores: Path | None = None  # an Arrow file of this task's rows


class _Counted(RunFacts, kw_only=True):
    totals: list[Any]  # with no default, so that it is written even if empty


class ReadTask(Struct):
    """A task, or a part of one, that is cleaned and identified."""

    task: ToolTask
    outcome: TaskOutcome
    rule_inputs: list[Sequence[Any] | None]  # of each claim
    secrets: list[str]
    result_set: ResultSet | None = None


class Rows(NamedTuple):
    """Cases and their results, as the task's files and its hash take them."""

    case_count: int
    cases: Iterable[bytes]
    hashed: Iterable[bytes]
    scores: Iterable[pa.Table]
    tally: Tally  # whole once `scores` has been read
    results: Iterable[bytes]


def import_task(read: Callable[[], ToolTask], stem: str, run: RunContext) -> TaskOutcome:
    found = read_task(read, run)
    task, outcome = found.task, found.outcome
    with translating(run.format, run.lead), writing(run.folder), ExitStack() as stack:
        outcome.totals = checked_totals(task, found.rule_inputs)
        if task.suite and task.suite.test_cases:
            writer = TaskWriter(task.suite, stem, run, stack)
            writer.add(rows_of(task.suite, found.result_set, stem, run))
            writer.finish(found)
        elif run.head:
            _describe_totals(task, run.head, outcome.record)
    return outcome


def read_task(read: Callable[[], ToolTask], run: RunContext) -> ReadTask:
    redactor = Redactor(*run.secrets)
    with translating(run.format, run.lead):
        task = read()
        if (more := len(task.unreadable) - _LISTED_ERRORS) > 0:
            task.unreadable[_LISTED_ERRORS:] = [f"{task.name}: {more:,} more rows cannot be read"]
        clean_task(task, redactor)
        outcome = TaskOutcome(
            record=(record := TaskRecord(name=task.name)),
            unreadable=task.unreadable,
            warnings=task.warnings,
            losses=task.losses.entries(),
            redactions=dict(redactor.counts),
        )
        results = IndexedResults(task.results)
        rule_inputs = [claim.rule_input(results) if results else None for claim in task.claims]
        found = ReadTask(task, outcome, rule_inputs, sorted(redactor.secrets))
        if (origin := task.origin) and origin.dataset:
            record.dataset = redactor.setup(origin.dataset)
            record.config = redactor.setup(str(origin.config)) if origin.config else None
        if (suite := task.suite) and suite.test_cases:
            outcome.license, record.matched_cases = identify(task, suite, run.export, run.suites)
            if run.head and task.results:
                found.result_set = _result_set(task, suite, run.head, record)
    return found


def _describe_totals(task: ToolTask, head: ResultSet, record: TaskRecord) -> None:
    record.partial = task.partial
    record.facts = facts = RunFacts.of(task.facts.added_to(head.metadata))
    if task.origin and (match := match_source(record.dataset, record.config, task.origin.split)):
        facts.benchmark, facts.averaging = match.task.id, match.benchmark.averaging
        record.subset = match.split.subset


def checked_totals(task: ToolTask, rule_inputs: Iterable[Sequence[Any] | None]) -> list[Total]:
    totals = list(map(partial(check_rule_input, task.name), task.claims, rule_inputs))
    if task.rows_declared not in (None, task.rows_read):
        rows = Total(
            task=task.name,
            metric="rows",
            reported=task.rows_declared,
            recomputed=task.rows_read,
            status="differs",
            reason="the run declares another number of rows than were found",
        )
        totals.append(rows)
    return totals


def _result_set(task: ToolTask, suite: Suite, head: ResultSet, record: TaskRecord) -> ResultSet:
    """With as much of its head as the table needs."""
    cases, no_group = suite.test_cases, GroupFacts()
    found = zip(cases, GroupFacts.of_each([case.metadata for case in cases]), strict=True)
    groups = {case.id: group for case, group in found if group != no_group}
    for result in task.results:
        if group := groups.get(result.test_case_id):
            result.metadata = group.added_to(result.metadata)
        # Most harnesses log no finish reason, which leaves this sign.
        if result.actual_output and without_reasoning(result.actual_output) is None:
            result.metadata = ResultFacts(truncated=True).added_to(result.metadata)
    covered = {result.test_case_id for result in task.results}
    lacks_rows = task.rows_read < (task.rows_declared or 0) or len(covered) < len(cases)
    record.partial = task.partial or lacks_rows or bool(task.unreadable)
    return replace(
        head,
        suite_id=suite.id,
        provider=task.provider or head.provider,
        metadata=task.facts.added_to(head.metadata),
        results=task.results,
    )


def rows_of(suite: Suite, result_set: ResultSet | None, stem: str, run: RunContext) -> Rows:
    """Each is made only as it is read, so that a task is not held twice."""
    tally, (suite_path, results_path) = Tally(), _paths(stem, run)
    scores = score_chunks(result_set, case_weights(suite), tally) if result_set else ()
    results = encoded_rows(result_set, results_path) if result_set else ()
    cases = encoded_rows(suite, suite_path)
    return Rows(len(suite.test_cases), cases, hashed_cases(suite), scores, tally, results)


def _paths(stem: str, run: RunContext) -> tuple[Path, Path]:
    suite_file = f"{stem}.suite{SUFFIX}" if run.head else f"{stem}{SUFFIX}"
    return run.folder / suite_file, run.folder / f"{stem}.results{SUFFIX}"


class TaskWriter:
    """Takes a task's rows in one go or part by part, and then writes its files."""

    def __init__(self, suite: Suite, stem: str, run: RunContext, stack: ExitStack) -> None:
        self._suite, self._stem, self._run = suite, stem, run
        spools = (RowSpool(path, stack, str(run.scratch)) for path in _paths(stem, run))
        self._cases, self._results = spools
        file = stack.enter_context(pa.OSFile(str(run.scratch / stem), "wb"))
        self._scores = stack.enter_context(pa.ipc.new_stream(file, SCORES))
        self._hash, self._tally, self._case_count = start_suite_hash(suite), Tally(), 0

    def add(self, rows: Rows) -> None:
        self._case_count += rows.case_count
        self._hash.add(rows.hashed)
        self._cases.add(rows.cases)
        for chunk in rows.scores:
            self._scores.write_table(chunk)
        self._tally.merge(rows.tally)
        self._results.add(rows.results)

    def finish(self, found: ReadTask) -> None:
        suite, run, outcome, record = self._suite, self._run, found.outcome, found.outcome.record
        assert outcome.license
        facts = SuiteFacts(license=outcome.license.metadata(), content_hash=self._hash.finish())
        if is_hub_id(record.dataset):
            facts.source = {"dataset": record.dataset, "config": record.config}
        suite.metadata = facts.added_to(suite.metadata)
        record.benchmark, record.cases = SuiteFacts.of(suite.metadata).benchmark, self._case_count
        self._cases.write(suite)
        record.suite_file = self._cases.path.name
        outcome.files.append(record.suite_file)
        if run.head and found.result_set:
            record.summary, record.flaws = self._tally.summary(), dict(self._tally.flaws)
            record.primary, record.results_file = found.task.facts.primary, self._results.path.name
            found.result_set.metadata = _run_metadata(found, suite, run.head)
            found.result_set.suite_version = facts.content_hash
            self._results.write(replace(found.result_set, summary=record.summary))
            outcome.files.append(record.results_file)
            outcome.scores = run.scratch / self._stem
        if not run.head:
            outcome.files.append(f"{self._stem}.parquet")
            write_cases_table(suite, run.folder / outcome.files[-1])


def _run_metadata(found: ReadTask, suite: Suite, head: ResultSet) -> JsonObject | None:
    record = found.outcome.record
    metadata = {PARTIAL: True, **(head.metadata or {})} if record.partial else head.metadata
    counted = _Counted(
        suite_cases=record.cases,
        case_weights=case_weights(suite),
        totals=[total for total in found.outcome.totals if total.reported is not None],
    )
    for facts in (BenchmarkFacts.of(suite.metadata), found.task.facts, counted):
        metadata = facts.added_to(metadata)
    return metadata
