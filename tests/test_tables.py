"""The tables are built without `pa.array`, so they are held to what it would give."""

import math

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from evalpack import tables
from evalpack.scoring.table import scores_table
from evalpack.spec.metadata import RAW_SCORE
from evalpack.spec.model import GraderResult, Result, ResultSet, Suite, TestCase

ROW = st.fixed_dictionaries(
    {
        "output": st.none() | st.text(),
        "score": st.none() | st.floats(0, 1),
        "passed": st.booleans(),
        "duration_ms": st.none() | st.integers(0, 2**63 - 1),
    }
)


def scores_of(results):
    run = {"version": "1.0.0", "suite_id": "s", "run_id": "r", "started_at": ""}
    return scores_table(ResultSet(**run, results=results))


@given(st.lists(ROW, min_size=1, max_size=20))
def test_every_type_keeps_its_values_and_its_nulls(rows):
    table = scores_of(
        [
            Result(
                "a",
                False,
                [GraderResult("g", "custom", row["score"], row["passed"])],
                actual_output=row["output"],
                duration_ms=row["duration_ms"],
            )
            for row in rows
        ]
    ).select(list(rows[0]))
    table.validate(full=True)
    assert table.equals(pa.Table.from_pylist(rows, table.schema))


def test_a_value_that_is_not_finite_is_no_null():
    raw = ["NaN", "-Infinity", "a label"]
    graded = [GraderResult("g", "custom", None, False, metadata={RAW_SCORE: r}) for r in raw]
    nan, *others = scores_of([Result("a", False, graded)])["value"].to_pylist()
    assert math.isnan(nan)
    assert others == [-math.inf, None]


def test_cases_written_in_chunks_are_the_whole_table(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_ROWS_PER_CHUNK", 3)
    cases = [TestCase(id=str(n), input=["a", "é"], graders=["g"], tags=[]) for n in range(10)]
    suite = Suite(version="1.0.0", id="s", test_cases=cases)
    tables.write_cases_table(suite, tmp_path / "s.parquet")
    written = pq.read_table(tmp_path / "s.parquet")
    assert written.equals(tables.cases_table(suite))
    assert written["id"].to_pylist() == [case.id for case in cases]
    assert written["other"][9].as_py() == '{"tags":[],"input":["a","é"]}'
