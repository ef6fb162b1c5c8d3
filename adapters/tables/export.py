"""Cases and scores as CSV, JSON Lines or Parquet."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from evalpack.adapters.tables.read import OTHER, RESERVED, TEXT_FIELDS
from evalpack.conversion.exporting import cases_with_graders, write_lines
from evalpack.conversion.exporting.fields import BLANK_ANSWER, note_result_fields, note_suite_fields
from evalpack.conversion.exporting.graders import GRADING_FIELDS
from evalpack.conversion.losses import Losses
from evalpack.files.csvfile import column_key, write_csv
from evalpack.files.jsonfile import json_text
from evalpack.spec.metadata import AGGREGATION, reserved
from evalpack.spec.model import Grader, JsonObject, ResultSet, Suite, TestCase, joined_input

# A pattern for multiple choice is many times the size of its question.
_LONGEST_REPEATED_GRADER = 1000
_NUMBER_FIELDS = ("timeout_ms", "weight")
_JSON_FIELDS = [
    name
    for name in TestCase.__struct_fields__
    if name not in (*TEXT_FIELDS, *_NUMBER_FIELDS, "metadata")
]
_ROWS_PER_CHUNK = 4096
_SCORE_FIELDS = (
    *("test_case_id", "passed", "actual_output", "attempt", "duration_ms", "error"),
    *("score.grader_id", "score.type", "score.score", "score.passed", "score.reason"),
    *("run.run_id", "run.suite_id"),
)
# The table has the subset, the native value and the model, but not the rest of these.
_IN_PART = ("metadata", "score.metadata", "run.provider")


def write_cases(kind: str, suite: Suite, folder: Path, losses: Losses) -> None:
    cases, path = list(_self_contained(suite)), folder / f"cases.{kind}"
    if kind == "csv":
        _write_cells(cases, path)
    elif kind == "jsonl":
        write_lines(path, cases, "utf-8")
    else:
        from evalpack.tables import write_cases_table

        write_cases_table(replace(suite, test_cases=cases), path)
    losses.note("exact", "graders", sum(len(case.graders) for case in cases))
    note_suite_fields(
        suite, losses, (*TestCase.__struct_fields__, "suite.reader", *GRADING_FIELDS, BLANK_ANSWER)
    )


def _self_contained(suite: Suite) -> Iterator[TestCase]:
    """Each case with its graders and its pass rule, as a table has no place for the suite's."""
    rule = reserved(suite.metadata, AGGREGATION)
    is_long = {g.id: len(json_text(g)) > _LONGEST_REPEATED_GRADER for g in suite.graders or ()}
    first: dict[str, Grader] = {}
    for case, graders in cases_with_graders(suite):
        entries: list[str | Grader] = []
        for grader in graders:
            is_written = first.get(grader.id) is grader and is_long.get(grader.id)
            entries.append(grader.id if is_written else grader)
            first.setdefault(grader.id, grader)
        case = replace(case, graders=entries)
        if rule is not None and reserved(case.metadata, AGGREGATION) is None:
            case.metadata = (case.metadata or {}) | {AGGREGATION: rule}
        yield case


def _write_cells(cases: list[TestCase], path: Path) -> None:
    import pyarrow as pa

    from evalpack.tables import table_of

    columns = _columns(cases)
    schema = pa.schema(dict.fromkeys(columns, pa.string()))
    starts = range(0, len(cases), _ROWS_PER_CHUNK)
    parts = ([cells[at : at + _ROWS_PER_CHUNK] for cells in columns.values()] for at in starts)
    write_csv((table_of(schema, (), part) for part in parts), schema, path)


def _columns(cases: list[TestCase]) -> dict[str, list[Any]]:
    texts: dict[str, list[Any]] = {
        "id": [case.id for case in cases],
        "input": list(map(joined_input, cases)),
        "expected_output": [case.expected_output for case in cases],
    }
    notes, rest = _notes(cases)
    values = {name: list(map(attrgetter(name), cases)) for name in _JSON_FIELDS}
    values |= {"metadata": rest, OTHER: list(map(_other, cases))}
    spelled = {
        name: [None if value is None else msgspec.json.encode(value) for value in column]
        for name, column in values.items()
        if column.count(None) < len(cases)
    }
    return texts | notes | spelled


def _notes(cases: list[TestCase]) -> tuple[dict[str, list[Any]], list[JsonObject | None]]:
    """Plain notes get a column each, as in the table that they came from; and the rest."""
    keys = dict.fromkeys(key for case in cases for key in case.metadata or ())
    names = {key for key in keys if key.isidentifier() and column_key(key) not in RESERVED}
    notes: defaultdict[str, list[Any]] = defaultdict(lambda: [None] * len(cases))
    rest: list[JsonObject | None] = []
    for place, case in enumerate(cases):
        left = {}
        for key, value in (case.metadata or {}).items():
            if key in names and value and isinstance(value, str):
                notes[key][place] = value
            else:
                left[key] = value
        rest.append(left or None)
    return notes, rest


def _other(case: TestCase) -> JsonObject | None:
    """A cell cannot tell an empty text from none, turns from lines, nor a number from a text."""
    other: JsonObject = {} if isinstance(case.input, str) else {"input": case.input}
    if case.expected_output == "":
        other["expected_output"] = ""
    for name in _NUMBER_FIELDS:
        if (number := getattr(case, name)) is not None:
            other[name] = number
    return other or None


def write_scores(
    kind: str, results: ResultSet, suite: Suite | None, folder: Path, losses: Losses
) -> None:
    from evalpack.scoring.table import SCORES, score_chunks
    from evalpack.tables import write_chunks

    chunks, path = score_chunks(results), folder / f"scores.{kind}"
    if kind == "csv":
        write_csv(chunks, SCORES, path)
    elif kind == "jsonl":
        row = msgspec.defstruct("Row", SCORES.names, gc=False)
        rows = (map(row, *chunk.to_pydict().values()) for chunk in chunks)
        write_lines(path, chain.from_iterable(rows), "utf-8")
    else:
        write_chunks(chunks, SCORES, path)
    note_result_fields(results, losses, _SCORE_FIELDS, approximated=_IN_PART)
