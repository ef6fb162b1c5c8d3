"""Writes a task's suite and its results. Each takes its rows in one go, or part by part."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from msgspec.structs import replace

from evalpack.importer.records import ReadTask, RunContext, TaskOutcome
from evalpack.redaction import file_holds_key
from evalpack.scoring.table import SCORES, score_chunks
from evalpack.scoring.tally import Tally
from evalpack.spec.documents import SUFFIX, RowSpool, encoded_rows, hashed_cases, start_suite_hash
from evalpack.spec.facts import BenchmarkFacts, RunFacts, SuiteFacts
from evalpack.spec.metadata import PARTIAL
from evalpack.spec.model import ResultSet, Suite
from evalpack.spec.weights import case_weights


class CaseRows(NamedTuple):
    """Each row is made only as it is read, so that a task is not held twice."""

    cases: int
    lines: Iterable[bytes]
    hashed: Iterable[bytes]


class ResultRows(NamedTuple):
    scores: Iterable[pa.Table]
    tally: Tally  # whole once `scores` has been read
    lines: Iterable[bytes]


class WrittenSuite(NamedTuple):
    file: str
    cases: int
    content_hash: str
    holds_key: bool

    def note_in(self, outcome: TaskOutcome) -> None:
        outcome.record.suite_file, outcome.record.cases = self.file, self.cases
        _note_file(outcome, self.file, self.holds_key)


class _Counted(RunFacts, kw_only=True):
    totals: list[Any]  # with no default, so that it is written even if empty


def case_rows(suite: Suite, stem: str, run: RunContext) -> CaseRows:
    lines = encoded_rows(suite, _suite_path(stem, run))
    return CaseRows(len(suite.test_cases), lines, hashed_cases(suite))


def result_rows(suite: Suite, results: ResultSet, stem: str, run: RunContext) -> ResultRows:
    scores = score_chunks(results, case_weights(suite), tally := Tally())
    return ResultRows(scores, tally, encoded_rows(results, _results_path(stem, run)))


def _suite_path(stem: str, run: RunContext) -> Path:
    return run.folder / (f"{stem}.suite{SUFFIX}" if run.head else f"{stem}{SUFFIX}")


def _results_path(stem: str, run: RunContext) -> Path:
    return run.folder / f"{stem}.results{SUFFIX}"


class SuiteWriter:
    def __init__(self, suite: Suite, stem: str, run: RunContext, stack: ExitStack) -> None:
        self._suite, self._hash, self._cases = suite, start_suite_hash(suite), 0
        self._spool = RowSpool(_suite_path(stem, run), stack, str(run.scratch))

    def add(self, rows: CaseRows) -> None:
        self._cases += rows.cases
        self._hash.add(rows.hashed)
        self._spool.add(rows.lines)

    def finish(self) -> WrittenSuite:
        content_hash, path = self._hash.finish(), self._spool.path
        metadata = SuiteFacts(content_hash=content_hash).added_to(self._suite.metadata)
        self._spool.write(replace(self._suite, metadata=metadata))
        return WrittenSuite(path.name, self._cases, content_hash, file_holds_key(path))


class ResultsWriter:
    def __init__(self, stem: str, run: RunContext, stack: ExitStack) -> None:
        self._run, self._table, self._tally = run, run.scratch / stem, Tally()
        self._spool = RowSpool(_results_path(stem, run), stack, str(run.scratch))
        file = stack.enter_context(pa.OSFile(str(self._table), "wb"))
        self._scores = stack.enter_context(pa.ipc.new_stream(file, SCORES))

    def add(self, rows: ResultRows) -> None:
        for chunk in rows.scores:
            self._scores.write_table(chunk)
        self._tally.merge(rows.tally)
        self._spool.add(rows.lines)

    def finish(self, found: ReadTask, written: WrittenSuite) -> None:
        suite, outcome, record = found.task.suite, found.outcome, found.outcome.record
        head = self._run.head
        assert suite and found.result_set and head
        record.summary, record.flaws = self._tally.summary(), dict(self._tally.flaws)
        record.primary, record.results_file = found.task.facts.primary, self._spool.path.name
        metadata = {PARTIAL: True, **(head.metadata or {})} if record.partial else head.metadata
        counted = _Counted(
            suite_cases=written.cases,
            case_weights=case_weights(suite),
            totals=[total for total in outcome.totals if total.reported is not None],
        )
        for facts in (BenchmarkFacts.of(suite.metadata), found.task.facts, counted):
            metadata = facts.added_to(metadata)
        results = replace(found.result_set, metadata=metadata, summary=record.summary)
        self._spool.write(replace(results, suite_version=written.content_hash))
        _note_file(outcome, record.results_file, file_holds_key(self._spool.path))
        outcome.scores = self._table


def _note_file(outcome: TaskOutcome, name: str, holds_key: bool) -> None:
    outcome.files.append(name)
    if holds_key:
        outcome.warnings.append(
            f"{name}: a prompt or an answer holds what looks like a key. It is kept as it was, "
            "and `publish` will refuse it."
        )
