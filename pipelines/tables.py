"""The `cases` table, and the way into Arrow and out of it for every table.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which takes longer than most commands do.
So arrays are made from NumPy's buffers, and read through DLPack.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, repeat
from operator import attrgetter, is_not
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec.structs import replace
from numpy.typing import NDArray

from evalpack.errors import InputError
from evalpack.files.images import image_bytes
from evalpack.files.parquetfile import append_table, parquet_writer
from evalpack.spec.facts import CaseFacts
from evalpack.spec.metadata import OURS, stored_facts
from evalpack.spec.model import Suite, TestCase, joined_input

if TYPE_CHECKING:
    import pandas as pd

# Free-form parts are JSON text: Parquet has no empty struct, and `datasets` no map type.
_CASE_COLUMNS: dict[str, pa.DataType] = {
    "suite_id": pa.string(),
    "id": pa.string(),
    "subset": pa.string(),
    "row": pa.int64(),
    "input": pa.string(),  # turns are joined by newlines here, and kept apart in `other`
    "expected_output": pa.string(),
    "graders": pa.string(),  # JSON: ids of the suite's graders, or whole graders
    "metadata": pa.string(),  # JSON
    "other": pa.string(),  # JSON: the case's remaining fields
}
CASES = pa.schema(_CASE_COLUMNS)
# For a suite with images. This is how `datasets` and the Hub's viewer know them.
_IMAGES = pa.list_(pa.struct([("bytes", pa.binary()), ("path", pa.string())]))
_FEATURES = '{"info": {"features": {"images": [{"_type": "Image"}]}}}'
_CASES_WITH_IMAGES = pa.schema(_CASE_COLUMNS | {"images": _IMAGES}, {"huggingface": _FEATURES})

_OWN_COLUMN = ("id", "input", "expected_output", "graders", "metadata")
_OTHER_FIELDS = [name for name in TestCase.__struct_fields__ if name not in _OWN_COLUMN]
_other_values = attrgetter(*_OTHER_FIELDS)
_NO_OTHER_VALUES = (None,) * len(_OTHER_FIELDS)
_BOOL = pa.bool_()
_TYPE_CODES = {"int32": "i", "int64": "q", "double": "d"}
_ROWS_PER_CHUNK, _ROWS_WITH_IMAGES = 4096, 100  # the viewer reads a whole row group at a time
_json = msgspec.json.Encoder().encode


def cases_table(suite: Suite) -> pa.Table:
    """A row per test case."""
    return pa.concat_tables(_case_chunks(suite))


def write_cases_table(suite: Suite, path: Path) -> None:
    write_chunks(_case_chunks(suite), _CASES_WITH_IMAGES if _has_images(suite) else CASES, path)


def write_chunks(chunks: Iterable[pa.Table], schema: pa.Schema, path: Path) -> None:
    """As Parquet. Arrow writes one chunk while we make the next."""
    with parquet_writer(path, schema) as writer, ThreadPoolExecutor(1) as thread:
        list(thread.map(partial(append_table, writer), chunks))


def _has_images(suite: Suite) -> bool:
    return any(stored_facts(case.metadata).get("images") for case in suite.test_cases)


def _case_chunks(suite: Suite) -> Iterator[pa.Table]:
    has_images = _has_images(suite)
    size = _ROWS_WITH_IMAGES if has_images else _ROWS_PER_CHUNK
    for start in range(0, len(suite.test_cases), size):
        cases = suite.test_cases[start : start + size]
        if has_images:
            bare, images = zip(*map(_images_apart, cases), strict=True)
            columns = table_of(CASES, (suite.id,), _case_columns(list(bare))).columns
            yield pa.table([*columns, _images_column(images)], schema=_CASES_WITH_IMAGES)
        else:
            yield table_of(CASES, (suite.id,), _case_columns(cases))


def _images_apart(case: TestCase) -> tuple[TestCase, list[bytes]]:
    """They leave the metadata, unless one of them is no image."""
    facts = dict(stored_facts(case.metadata))
    with suppress(ValueError, TypeError):
        if images := list(map(image_bytes, facts.pop("images", ()))):
            return replace(case, metadata={**(case.metadata or {}), OURS: facts}), images
    return case, []


def _images_column(by_case: Sequence[list[bytes]]) -> Any:
    contents = array_of(list(chain.from_iterable(by_case)), pa.binary())
    parts = [contents, pa.nulls(len(contents), pa.string())]
    ends = from_numpy(np.cumsum([0, *map(len, by_case)], dtype=np.int32))
    return pa.ListArray.from_arrays(ends, pa.StructArray.from_arrays(parts, ["bytes", "path"]))


def _case_columns(cases: list[TestCase]) -> list[Sequence[Any]]:
    facts = CaseFacts.of_each([case.metadata for case in cases])
    return [
        [case.id for case in cases],
        [each.subset for each in facts],
        [each.row for each in facts],
        list(map(joined_input, cases)),
        [case.expected_output for case in cases],
        [_json(case.graders) for case in cases],
        [_json(case.metadata) if case.metadata else None for case in cases],
        list(map(_other_fields, cases)),
    ]


def _other_fields(case: TestCase) -> bytes | None:
    values, is_text = _other_values(case), isinstance(case.input, str)
    if is_text and values == _NO_OTHER_VALUES:
        return None
    other = {k: value for k, value in zip(_OTHER_FIELDS, values, strict=True) if value is not None}
    return _json(other if is_text else other | {"input": case.input})


def table_of(
    schema: pa.Schema, constants: Sequence[str | None], columns: Sequence[Sequence[Any]]
) -> pa.Table:
    """`constants` are the values of the first columns, which every row repeats."""
    arrays = [repeated(text, len(columns[0])) for text in constants]
    arrays += map(array_of, columns, schema.types[len(constants) :])
    return pa.Table.from_arrays(arrays, schema=schema)


@lru_cache(maxsize=4)
def repeated(text: str | None, count: int) -> Any:
    return pa.repeat(array_of([text], pa.string())[0], count)


def array_of(values: Sequence[Any], kind: Any) -> Any:
    """As `pa.array`. A column of text may be given in UTF-8."""
    if not values or (values[0] is None and values.count(None) == len(values)):
        return pa.nulls(len(values), kind)
    try:
        buffers = [None, *_data_buffers(values, kind)]
    except TypeError:  # some are None
        valid = np.frombuffer(bytes(map(is_not, values, repeat(None))), bool)
        blank = type(values[int(valid.argmax())])()
        filled = [blank if value is None else value for value in values]
        buffers = [_buffer(valid), *_data_buffers(filled, kind)]
    return pa.Array.from_buffers(kind, len(values), buffers)


def from_numpy(values: NDArray[Any]) -> Any:
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, _buffer(values)])


def numbers_of(column: Any) -> NDArray[np.float64]:
    """With NaN for null."""
    if column.null_count == len(column):
        return np.full(len(column), np.nan)
    if column.null_count:
        column = column.cast(pa.float64()).fill_null(array_of([np.nan], pa.float64())[0])
    return _to_numpy(column).astype(float, copy=False)


def flags_of(column: Any) -> NDArray[np.bool_]:
    """Whether each entry is true or, in a column of another type, is not null."""
    if (nulls := column.null_count) == len(column) or not (nulls or column.type == _BOOL):
        return np.full(len(column), not nulls)
    flags = column if column.type == _BOOL else column.is_valid()
    return np.concatenate([_bits(chunk) for chunk in flags.chunks if len(chunk)]).view(bool)


def _bits(flags: Any) -> NDArray[np.uint8]:
    """Several times as fast as a cast, on the short columns that most tasks have."""
    start, skipped = divmod(flags.offset, 8)
    packed = np.frombuffer(flags.buffers()[1], np.uint8, offset=start)
    return np.unpackbits(packed, count=skipped + len(flags), bitorder="little")[skipped:]


def rows_where(flags: NDArray[np.bool_]) -> NDArray[np.int32]:
    return flags.nonzero()[0].astype(np.int32)


def texts_at(column: Any, rows: NDArray[Any]) -> Any:
    if column.null_count == len(column):
        return pa.chunked_array([pa.nulls(len(rows), pa.string())])
    return column.take(from_numpy(rows))


def distinct(column: Any) -> tuple[Any, NDArray[np.int32]]:
    """The distinct texts as they come, null among them, and each row's place among those."""
    if column.null_count == len(column):
        codes = np.zeros(len(column), np.int32)
        return texts_at(column, codes[:1]), codes
    chunks = column.dictionary_encode(null_encoding="encode").chunks
    places = pa.chunked_array([chunk.indices for chunk in chunks])
    return pa.chunked_array([chunks[-1].dictionary]), _to_numpy(places)


def groups_of(column: Any) -> dict[str, NDArray[np.int32]]:
    """The rows that hold each text, in the order in which the texts come."""
    if column.null_count == len(column):
        return {}
    names, codes = distinct(column)
    if len(names) == 1:  # as for the graders of most tasks
        return {names[0].as_py(): np.arange(len(codes), dtype=np.int32)}
    rows, ends = codes.argsort(kind="stable").astype(np.int32), np.bincount(codes).cumsum().tolist()
    spans = zip(names.to_pylist(), [0, *ends], ends, strict=False)
    return {name: rows[start:end] for name, start, end in spans if name is not None}


def records_frame(records: Sequence[msgspec.Struct], shape: type[msgspec.Struct]) -> "pd.DataFrame":
    import pandas as pd

    rows = map(msgspec.structs.astuple, records)
    frame = pd.DataFrame(rows, columns=list(shape.__struct_fields__))
    numbers = (field.name for field in msgspec.structs.fields(shape) if field.type == float | None)
    return frame.astype(dict.fromkeys(numbers, float))  # also where all are missing


def _to_numpy(column: Any) -> NDArray[Any]:
    """For chunks of numbers with no null."""
    parts = list(map(np.from_dlpack, column.chunks))
    return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.zeros(0, np.uint8)])


def _data_buffers(values: Sequence[Any], kind: pa.DataType) -> list[pa.Buffer]:
    if kind == pa.bool_():
        return [_buffer(np.frombuffer(bytes(values), bool))]
    if code := _TYPE_CODES.get(str(kind)):
        return [pa.py_buffer(array(code, values))]
    texts = values if isinstance(values[0], bytes) else list(map(str.encode, values))
    offsets = np.cumsum(np.fromiter(chain([0], map(len, texts)), np.int64, len(texts) + 1))
    if offsets[-1] >= 2**31:
        raise InputError("a few thousand rows hold over 2 GB of text", "Split them into parts.")
    return [_buffer(offsets.astype(np.int32)), pa.py_buffer(b"".join(texts))]


def _buffer(values: NDArray[Any]) -> pa.Buffer:
    """Arrow keeps a flag in each bit, the first in the lowest."""
    is_flags = values.dtype == bool
    return pa.py_buffer((np.packbits(values, bitorder="little") if is_flags else values).data)
