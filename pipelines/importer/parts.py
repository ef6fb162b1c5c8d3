"""Imports one very large task part by part: on every core, and in the memory of a few parts.

The files are those of the whole task. Some choices rest on all rows, such as a metric's scale. They
hold if every part makes the same ones, and otherwise the task is read whole.
"""

import re
from array import array
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from evalpack.conversion.interface import ToolTask, translating
from evalpack.conversion.losses import Loss
from evalpack.files.writing import writing
from evalpack.ids import content_hash, number_repeats
from evalpack.importer.task import (
    ReadTask,
    Rows,
    RunContext,
    TaskOutcome,
    TaskWriter,
    checked_totals,
    import_task,
    read_task,
    rows_of,
)
from evalpack.spec.model import Result, ResultSet, Suite, TestCase
from evalpack.workers import map_batches

PART_BYTES = 4 * 1024**2
# Below the first, a task costs little to hold. Below the second, it is done before a core starts.
_PARTS_FOR_MEMORY, _PARTS_FOR_SPEED = 16, 4

_Read = Callable[[], ToolTask]
_CONTENT_ID = re.compile("[0-9a-f]{16}")


class _UnlikeError(Exception):
    """The parts would not add up to the whole task."""


class _Part(NamedTuple):
    choices: str  # a hash of all that is not a row's own
    ids: NDArray[np.uint64]  # before repeats were numbered
    rows: Rows
    rule_inputs: list[Sequence[Any]]
    losses: list[Loss]


def is_worth_parts(task_bytes: int, run_bytes: int) -> bool:
    """A task that is most of its run would leave the other cores idle."""
    fewest = _PARTS_FOR_SPEED if 2 * task_bytes > run_bytes else _PARTS_FOR_MEMORY
    return task_bytes > fewest * PART_BYTES


def import_in_parts(
    read: _Read, parts: list[_Read], stem: str, run: RunContext, processes: int | None
) -> TaskOutcome:
    with (
        suppress(_UnlikeError),
        translating(run.format, run.lead),
        writing(run.folder),
        ExitStack() as stack,
    ):
        if parts:
            joined = _Joined(read_task(parts[0], run), stem, run, stack)
            map_batches(partial(_read_part, stem, run), parts[1:], joined.add, processes)
            return joined.finish()
    return import_task(read, stem, run)


def _read_part(stem: str, run: RunContext, read: _Read) -> _Part:
    return _part(read_task(read, run), stem, run)


def _documents(found: ReadTask) -> tuple[Suite, ResultSet]:
    # A claim's known fault may rest on the order of all rows.
    is_ordered = any(claim.known_fault for claim in found.task.claims)
    if is_ordered or not found.task.suite or not found.result_set:
        raise _UnlikeError
    return found.task.suite, found.result_set


def _part(found: ReadTask, stem: str, run: RunContext) -> _Part:
    (suite, result_set), task, outcome = _documents(found), found.task, found.outcome
    ids = [case.id for case in suite.test_cases]
    bases = [name[:16] for name in ids]
    if not all(map(_CONTENT_ID.fullmatch, bases)) or number_repeats(bases) != ids:
        raise _UnlikeError
    choices = (
        replace(suite, test_cases=[]),
        replace(outcome, losses=[]),
        task.facts,
        [claim.metric for claim in task.claims],
        found.secrets,
        task.results[0].attempt,
        any(result.actual_output is not None for result in task.results),
    )
    count, cases, hashed, scores, tally, results = rows_of(suite, result_set, stem, run)
    return _Part(
        content_hash(choices),
        np.frombuffer(bytes.fromhex("".join(bases)), np.uint64),
        Rows(count, list(cases), list(hashed), list(scores), tally, list(results)),
        [_packed(values or ()) for values in found.rule_inputs],
        outcome.losses,
    )


def _packed(values: Sequence[Any]) -> Sequence[Any]:
    return array("d", values) if set(map(type, values)) == {float} else values


def _concatenated(parts: Sequence[Sequence[Any]]) -> Sequence[Any]:
    """Floats stay packed, in a quarter of the room."""
    are_packed = all(isinstance(part, array) for part in parts)
    return array("d", chain(*parts)) if are_packed else list(chain(*parts))


class _Joined:
    """The first part gives the documents their heads."""

    def __init__(self, first: ReadTask, stem: str, run: RunContext, stack: ExitStack) -> None:
        part, self._first = _part(first, stem, run), first
        self._suite, self._result_set = _documents(first)
        self._stem, self._run = stem, run
        self._writer = TaskWriter(self._suite, stem, run, stack)
        self._choices, self._sorted_ids = part.choices, part.ids[:0]
        self._rule_inputs: list[list[Sequence[Any]]] = []
        self.add(part._replace(losses=[]))

    def add(self, part: _Part) -> None:
        if part.choices != self._choices:
            raise _UnlikeError
        seen = self._sorted_ids
        earlier = seen.searchsorted(part.ids, "right") - seen.searchsorted(part.ids)
        ids = np.sort(part.ids)
        self._sorted_ids = np.insert(seen, seen.searchsorted(ids), ids)
        self._writer.add(self._renumbered(part.rows, earlier) if earlier.any() else part.rows)
        self._rule_inputs.append(part.rule_inputs)
        self._first.task.losses.add(part.losses)

    def _renumbered(self, rows: Rows, earlier: NDArray[np.intp]) -> Rows:
        """`earlier` counts, for each case, the repeats of it in the parts before."""
        cases = msgspec.json.decode(b"[%b]" % b"".join(rows.cases), type=list[TestCase])
        results = msgspec.json.decode(b"[%b]" % b"".join(rows.results), type=list[Result])
        renamed = {}
        for case, count in zip(cases, earlier.tolist(), strict=True):
            if count:
                base, _, number = case.id.partition("-")
                renamed[case.id] = f"{base}-{count + int(number or 1)}"
                case.id = renamed[case.id]
        for result in results:
            result.test_case_id = renamed.get(result.test_case_id, result.test_case_id)
        suite = replace(self._suite, test_cases=cases)
        return rows_of(suite, replace(self._result_set, results=results), self._stem, self._run)

    def finish(self) -> TaskOutcome:
        task, outcome = self._first.task, self._first.outcome
        by_claim = zip(*self._rule_inputs, strict=True)
        outcome.totals = checked_totals(task, map(_concatenated, by_claim))
        outcome.losses = task.losses.entries()
        self._writer.finish(self._first)
        return outcome
