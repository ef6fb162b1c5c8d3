"""Imports one task: reads, cleans and identifies it, checks its totals, and has it written."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from msgspec.structs import replace

from evalpack.benchmarks.catalogue import match_source
from evalpack.conversion.importing.cleaning import clean_task
from evalpack.conversion.interface import ToolTask, translating
from evalpack.conversion.totals import check_rule_input
from evalpack.conversion.totals.rules import IndexedResults
from evalpack.files.locations import is_hub_id
from evalpack.files.writing import writing
from evalpack.grading.reader import without_reasoning
from evalpack.importer.records import ReadTask, RunContext, TaskOutcome, TaskRecord
from evalpack.importer.writers import (
    ResultsWriter,
    SuiteWriter,
    WrittenSuite,
    case_rows,
    result_rows,
)
from evalpack.matching import identify
from evalpack.redaction import Redactor
from evalpack.spec.facts import GroupFacts, ResultFacts, RunFacts, SuiteFacts, Total
from evalpack.spec.model import ResultSet, Suite
from evalpack.tables import write_cases_table
from evalpack.workers import meanwhile

_LISTED_ERRORS = 10


def import_task(read: Callable[[], ToolTask], stem: str, run: RunContext) -> TaskOutcome:
    found = read_task(read, run)
    task, outcome = found.task, found.outcome
    with translating(run.format, run.lead), writing(run.folder), ExitStack() as stack:
        outcome.totals = checked_totals(task, found.rule_inputs)
        if task.suite and task.suite.test_cases:
            _write_files(found, task.suite, stem, run, stack)
        elif run.head:
            _describe_totals(task, run.head, outcome.record)
    return outcome


def _write_files(
    found: ReadTask, suite: Suite, stem: str, run: RunContext, stack: ExitStack
) -> None:
    results = None
    with meanwhile(partial(_write_suite, suite, stem, run), run.processes != 1) as suite_written:
        if found.result_set:
            results = ResultsWriter(stem, run, stack)
            results.add(result_rows(suite, found.result_set, stem, run))
        elif not run.head:
            write_cases_table(suite, run.folder / f"{stem}.parquet")
        (written := suite_written()).note_in(found.outcome)
    if results:
        results.finish(found, written)
    elif not run.head:
        found.outcome.files.append(f"{stem}.parquet")


def _write_suite(suite: Suite, stem: str, run: RunContext) -> WrittenSuite:
    with ExitStack() as stack:
        writer = SuiteWriter(suite, stem, run, stack)
        writer.add(case_rows(suite, stem, run))
        return writer.finish()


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
            facts = SuiteFacts(license=outcome.license.metadata())
            if is_hub_id(record.dataset):
                facts.source = {"dataset": record.dataset, "config": record.config}
            suite.metadata = facts.added_to(suite.metadata)
            record.benchmark = SuiteFacts.of(suite.metadata).benchmark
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
