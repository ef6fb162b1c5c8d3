import pytest
from pytest import approx

from evalpack.scoring.table import SCORES
from evalpack.stages.load import load
from evalpack.tables import CASES
from tests.support.result_sets import (
    graded,
    repeats,
    row,
    rows,
    total,
    write_manifest,
    write_run,
    write_suite,
)


@pytest.fixture
def folder(tmp_path):
    write_suite(tmp_path / "quiz.suite.evalport.json", "abc")
    write_run(tmp_path / "quiz.results.evalport.json", "PFE", fields={"provider": {"model": "m"}})
    return tmp_path


def test_a_run_folder(folder):
    loaded = load(folder)
    (suite,), (run,) = loaded.suites, loaded.runs
    assert (suite.document.test_cases[1].input, run.model) == ("b", "m")
    assert (suite.to_arrow().schema, loaded.to_arrow().schema) == (CASES, SCORES)
    assert run.to_pandas()["case_unscored"].tolist() == [False, False, True]
    passed = run.summary().iloc[0]
    assert (passed["value"], passed["cases"], passed["unscored"]) == (approx(1 / 3), 3, 1)
    assert passed["of_scored"] == approx(0.5)


def test_a_suite_as_a_dataset(folder):
    assert load(folder / "quiz.suite.evalport.json").to_dataset()[2]["input"] == "c"


def test_a_run_with_totals_alone(tmp_path):
    (run,) = load(write_manifest(tmp_path, model="m", totals=[total("acc", 0.6)])).runs
    assert (run.model, run.to_arrow().num_rows, run.summary()["value"].tolist()) == ("m", 1, [0.6])


def test_repeats_give_pass_at_k(tmp_path):
    (run,) = load(write_run(tmp_path / "run.json", repeats("PPP", "PFE", "FFFF"))).runs
    values = run.summary().set_index("metric")["value"]
    expected = [4 / 9, (1 + 2 / 3) / 3, 2 / 3, 1 / 3]
    assert values[["passed", "pass@2", "pass@3", "pass^3"]].tolist() == approx(expected)


def test_passages_widen_the_interval(tmp_path):
    def width(**facts):
        halves = [rows(o * 20, o, **dict.fromkeys(facts, o)) for o in "PF"]
        passed = (
            load(write_run(tmp_path / "r.json", halves[0] + halves[1])).runs[0].summary().iloc[0]
        )
        return passed["high"] - passed["low"]

    assert width(cluster=True) > 2 * width()


@pytest.mark.parametrize(
    "metadata", [{"openeval.raw_score": [True, False, False]}, {"evalpack": {"out_of": 3}}]
)
def test_a_score_made_of_several_verdicts_counts_for_each(tmp_path, metadata):
    lists = [graded("each", 1), graded("each", 1 / 3) | {"metadata": metadata}]
    results = [row(f"c{index}", "F", verdicts) for index, verdicts in enumerate(lists)]
    summary = load(write_run(tmp_path / "run.json", results)).runs[0].summary()
    assert summary.set_index("metric").loc["each", "value"] == approx(0.5)
