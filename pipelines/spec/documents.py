"""Reads and writes suites and result sets. Nothing invalid gets through either way."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from operator import attrgetter
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, NoReturn, TypeVar

import msgspec

from evalpack.errors import CheckError, InputError
from evalpack.files.locations import Location
from evalpack.files.writing import replacing, writing
from evalpack.ids import RowsHash
from evalpack.spec.checking import check_file
from evalpack.spec.discovery import Kind, find_documents, telling_keys
from evalpack.spec.facts import CaseFacts, Facts, RunFacts, SuiteFacts
from evalpack.spec.faults import FREE_FORM, Fault, not_finite_faults
from evalpack.spec.metadata import (
    AGGREGATION,
    GRADING_FACTS,
    UNKNOWN_TIME,
    reserved,
    spell_not_finite,
)
from evalpack.spec.model import SPEC_VERSION, Result, ResultSet, Suite, TestCase
from evalpack.spec.rules import rule_faults
from evalpack.spec.schema import ROWS, shaped

T = TypeVar("T")

SUFFIX = ".evalport.json"
_CLOSING = b"  ]\n}\n"
_SPOOLED_BYTES = 8 << 20  # more than this waits on disk
_ROWS_PER_CHUNK = 64  # few enough to stay in the processor's cache
_texts = attrgetter("input", "expected_output", "context", "retrieval_context")
_grading_facts = attrgetter(*GRADING_FACTS)
_encoder = msgspec.json.Encoder()


class _Reader(Facts, kw_only=True):
    """Unlike `SuiteFacts`, never an error: `validate` hashes any suite that the spec allows."""

    reader: Any = None


def read_suite(location: Location) -> Suite:
    document = read_document(location, "suite")
    if not isinstance(document, Suite):
        raise InputError("holds results, not a suite", "Give the suite's file.", location)
    return document


def read_results(location: Location) -> ResultSet:
    document = read_document(location, "resultset")
    if not isinstance(document, ResultSet):
        raise InputError("holds a suite, not results", "Give the results file.", location)
    return document


def read_document(location: Location, kind: Kind | None = None) -> Suite | ResultSet:
    """`location` is a JSON or YAML file, or a folder that holds one document, here or remote."""
    with find_documents(location, kind) as files:
        if len(files) > 1:
            fix = f"Name one, such as {files[0].name}"
            raise InputError(f"holds {len(files)} documents", fix, location)
        checked = check_file(files[0].path, forgiving=True)
    for fault in checked.faults:
        place = f"line {fault.line}, {fault.path}" if fault.line else fault.path
        fix = "Correct it; `evalpack validate` lists every fault."
        raise InputError(f"{fault.message} ({fault.code})", fix, fault.file or files[0].name, place)
    if not isinstance(checked.document, Suite | ResultSet):
        raise InputError("holds a lone case or grader", "Put it in a suite.", files[0].name)
    facts = SuiteFacts if isinstance(checked.document, Suite) else RunFacts
    facts.of(checked.document.metadata, files[0].name)  # here, an error can still name the file
    return checked.document


def with_cases_files(inputs: Iterable[Path]) -> Iterator[Path]:
    """Each input, and the file of cases that it names. No output may replace either."""
    for path in inputs:
        yield path
        names_one = path.is_file() and "test_cases_file" in telling_keys(path)
        if names_one and (cases := check_file(path, forgiving=True).cases_file):
            yield cases


def suite_hash(suite: Suite) -> str:
    """Changes when a prompt, an answer, a grader or the pass rule does, and for nothing else."""
    return start_suite_hash(suite).add(hashed_cases(suite)).finish()


def start_suite_hash(suite: Suite) -> RowsHash:
    defaults = suite.config.defaults if suite.config else None
    rule: tuple[Any, ...]
    rule = (reserved(suite.metadata, AGGREGATION), defaults.weight if defaults else None)
    if reader := _Reader.of(suite.metadata).reader:
        rule += (reader,)
    return RowsHash((suite.graders, rule))


def hashed_cases(suite: Suite) -> Iterator[bytes]:
    cases = suite.test_cases
    ids, graders = (map(attrgetter(name), cases) for name in ("id", "graders"))
    return RowsHash.chunks(zip(ids, graders, case_contents(cases), strict=True))


def case_contents(cases: list[TestCase]) -> Iterator[tuple[Any, ...]]:
    """All that a model or a grader reads of each case."""
    for start in range(0, len(cases), _ROWS_PER_CHUNK):
        chunk = cases[start : start + _ROWS_PER_CHUNK]
        metadata = [case.metadata for case in chunk]
        for case, facts in zip(chunk, CaseFacts.of_each(metadata), strict=True):
            content = (*_texts(case), reserved(case.metadata, AGGREGATION), *_grading_facts(facts))
            if facts.images or facts.tools:  # so a case with neither keeps its hash
                content += tuple(filter(None, (facts.images, facts.tools)))
            yield content


def write_document(document: Suite | ResultSet, path: Path, inputs: Iterable[Path] = ()) -> None:
    """Write JSON with one case or result to a line, so that diffs and greps stay useful."""
    with _refusing_faults(document, path), replacing(path, inputs) as file:
        file.writelines(chain(_checked_head(document), _checked_rows(document), [_CLOSING]))


def encoded_rows(document: Suite | ResultSet, path: Path) -> Iterator[bytes]:
    """For a `RowSpool`. The document may hold only a batch of its rows."""
    with _refusing_faults(document, path):
        yield from _checked_rows(document)


class RowSpool:
    """Gives the bytes of `write_document` where the head is known last, so the rows must wait."""

    def __init__(self, path: Path, stack: ExitStack, folder: str | None = None) -> None:
        self.path = path
        self._rows = stack.enter_context(SpooledTemporaryFile(_SPOOLED_BYTES, dir=folder))  # noqa: SIM115

    def add(self, rows: Iterable[bytes]) -> None:
        with writing(self.path):
            if self._rows.tell():
                self._rows.seek(-1, os.SEEK_END)
                self._rows.write(b",\n")
            for chunk in rows:  # `writelines` would hold them all in memory first
                self._rows.write(chunk)

    def write(self, head: Suite | ResultSet) -> None:
        """`head` must hold a row, to be valid."""
        key, _ = ROWS[type(head)]
        head = msgspec.structs.replace(head, **{key: getattr(head, key)[:1]})
        with _refusing_faults(head, self.path), replacing(self.path) as file:
            file.writelines(_checked_head(head))
            self._rows.seek(0)
            shutil.copyfileobj(self._rows, file)
            file.write(_CLOSING)


def under_any_head(results: list[Result]) -> ResultSet:
    """So that a batch of rows can be checked before the real head is known."""
    return ResultSet(
        version=SPEC_VERSION, suite_id="-", run_id="-", started_at=UNKNOWN_TIME, results=results
    )


@contextmanager
def _refusing_faults(document: Suite | ResultSet, path: Path) -> Iterator[None]:
    """Checks the rules, and names the fault that encoding `document` meets within the block."""
    for fault in rule_faults(document):
        _refuse(fault, path)
    try:
        yield
    except UnicodeError:
        _refuse(Fault("$", "INVALID_JSON", "its text holds half of a surrogate pair"), path)
    except msgspec.ValidationError as error:
        value = msgspec.to_builtins(document)
        faults = list(not_finite_faults(value, skip=FREE_FORM))
        faults += shaped(msgspec.json.decode(_encoder.encode(value)), type(document))[1]
        _refuse(faults[0] if faults else Fault("$", "SCHEMA_INVALID", str(error)), path)


def _refuse(fault: Fault, path: Path) -> NoReturn:
    cause = f"not written, as it would be invalid: {fault.message} ({fault.code})"
    raise CheckError(cause, "", path, fault.path)


def _checked_head(document: Suite | ResultSet) -> Iterator[bytes | memoryview]:
    """All that comes before the first row."""
    key, _ = ROWS[type(document)]
    rows: list[Any] = getattr(document, key)
    if not rows:
        raise msgspec.ValidationError(f"`{key}` is empty")
    short = msgspec.structs.replace(document, **{key: rows[:1]})
    line = _checked_lines([short], msgspec.json.Decoder(type(document)))
    head = msgspec.json.decode(line, type=dict[str, msgspec.Raw])
    del head[key]
    yield memoryview(msgspec.json.format(_encoder.encode(head)))[: -len(b"\n}")]
    yield f',\n  "{key}": [\n'.encode()


def _checked_rows(document: Suite | ResultSet) -> Iterator[bytes]:
    key, row_shape = ROWS[type(document)]
    rows: list[Any] = getattr(document, key)
    decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(row_shape)
    for start in range(0, len(rows), _ROWS_PER_CHUNK):
        lines = _checked_lines(rows[start : start + _ROWS_PER_CHUNK], decoder)
        yield lines.replace(b"\n", b",\n", len(rows) - start - 1)  # no comma after the last row


def _checked_lines(records: list[Any], decoder: "msgspec.json.Decoder[Any]") -> bytes:
    """Building a struct checks no types, so what is encoded is decoded again."""
    lines = _encoder.encode_lines(records)
    # The encoder turns NaN into null, which would pass a broken score off as an unscored one.
    if decoder.decode_lines(lines) != records and b"null" in lines:
        values = msgspec.to_builtins(records)
        for fault in not_finite_faults(values, skip=FREE_FORM):
            raise msgspec.ValidationError(fault.message)
        return _encoder.encode_lines(spell_not_finite(values))
    return lines
