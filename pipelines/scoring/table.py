"""Makes the `scores` table in Arrow: whole, or only the columns that scores are computed from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evalpack.files.jsonfile import json_text
from evalpack.scoring.rows import COLUMNS, ScoreRows, batches_of
from evalpack.scoring.tally import Tally
from evalpack.spec.facts import RunFacts
from evalpack.spec.model import Result, ResultSet
from evalpack.tables import array_of, repeated

SCORES_FILE = "scores.parquet"

_OF_THE_RUN = ("run_id", "model", "suite_id")
_TYPES = {name: pa.type_for_alias(alias) for name, (alias, _) in COLUMNS.items()}
_LAST: dict[str, pa.DataType] = {"case_weight": pa.float64(), "tags": pa.string()}  # as JSON
SCORES = pa.schema(dict.fromkeys(_OF_THE_RUN, pa.string()) | _TYPES | _LAST)
_PLACES = {name: place for place, name in enumerate(SCORES.names)}
# The columns that scores are computed from, with `case_weight`. None holds a prompt or an answer.
SCORING = [
    *("case_id", "subset", "cluster", "grader_id", "grader_index", "case_passed", "case_unscored"),
    *("score", "value", "has_value", "gave_up", "out_of", "loss", "units"),
    *("error", "flaw", "output_crc"),
]


def scores_table(result_set: ResultSet, weights: Mapping[str, float] | None = None) -> pa.Table:
    """`weights` are by case id, for results that do not record their own."""
    return pa.concat_tables(score_chunks(result_set, weights))


def score_chunks(
    result_set: ResultSet, weights: Mapping[str, float] | None = None, tally: Tally | None = None
) -> Iterator[pa.Table]:
    """`scores_table` in parts, as it repeats each answer for every grader. `tally` counts them."""
    run = result_set.run_id, result_set.provider and result_set.provider.model, result_set.suite_id
    facts = RunFacts.of(result_set.metadata)
    weights, tags = weights or facts.case_weights, json_text(facts.tags) if facts.tags else None
    for rows in batches_of(result_set.results):
        if tally:
            tally.count(rows)
        table = _with_weights(_in_arrow(rows, COLUMNS), weights)
        *first, last = (repeated(text, table.num_rows) for text in (*run, tags))
        yield pa.Table.from_arrays([*first, *table.columns, last], schema=SCORES)


def scoring_table(
    results: Sequence[Result], columns: Iterable[str], weights: Mapping[str, float]
) -> pa.Table:
    """Most columns are empty in most runs. As Arrow's null type, they take no room."""
    table = _with_weights(_in_arrow(ScoreRows(results), columns), weights)
    empty = pa.nulls(table.num_rows)
    arrays = [empty if each.null_count == len(each) else each for each in table.columns]
    return pa.Table.from_arrays(arrays, table.column_names)


def has_our_columns(file: pq.ParquetFile) -> bool:
    """Another release may have fewer, or more. `file.schema` would keep the file in a cycle."""
    return file.schema_arrow.names == list(_PLACES)


def read_group(file: pq.ParquetFile, group: int, columns: list[str]) -> pa.Table:
    """A row group of `scores.parquet`, as `scoring_table` would give it."""
    metadata = file.metadata.row_group(group)
    stated = ((name, metadata.column(_PLACES[name]).statistics) for name in columns)
    filled = [name for name, known in stated if not known or known.null_count != metadata.num_rows]
    table = file.read_row_group(group, filled, use_threads=False)
    empty = pa.nulls(metadata.num_rows)
    return pa.Table.from_arrays([table[n] if n in filled else empty for n in columns], columns)


def joined(tables: list[pa.Table]) -> pa.Table:
    return tables[0] if len(tables) == 1 else pa.concat_tables(tables, promote_options="default")


def _in_arrow(rows: ScoreRows, columns: Iterable[str]) -> pa.Table:
    """What is said of a whole result is repeated in each of its rows."""
    values = {name: rows[name] for name in columns}
    if (size := len(rows.graded)) > len(rows.results):
        # Arrow's `take` would load its compute module, which takes longer than a small import.
        spread = itemgetter(*np.repeat(np.arange(len(rows.results)), rows.row_counts).tolist())
        values |= {name: spread(each) for name, each in values.items() if len(each) < size}
    return pa.table({name: array_of(each, _TYPES[name]) for name, each in values.items()})


def _with_weights(table: pa.Table, weights: Mapping[str, float]) -> pa.Table:
    """Adds `case_weight`, which is null where all cases count alike."""
    if not weights:
        return table.append_column("case_weight", pa.nulls(table.num_rows, pa.float64()))
    column = [weights.get(case or "", 1.0) for case in table["case_id"].to_pylist()]
    return table.append_column("case_weight", array_of(column, pa.float64()))
