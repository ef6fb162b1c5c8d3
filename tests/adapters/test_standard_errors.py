"""Reported standard errors are held to the rows, like the totals that they belong to."""

import math
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalpack.conversion.totals.aggregates import stderr_of_mean
from evalpack.importer import import_files
from tests.support.runs import RunCopy, import_one


@pytest.fixture
def run(tmp_path):
    return RunCopy(tmp_path / "run")


def group_of(run):
    return next(name for name, tasks in run.results()["group_subtasks"].items() if tasks)


def report(run, task, key, value):
    run.edit_results(lambda results: results["results"][task].update({key: value}))


@given(st.lists(st.floats(-100, 100), min_size=2))
def test_that_of_a_mean_is_the_sample_deviation_over_the_root_of_n(values):
    expected = statistics.stdev(values) / math.sqrt(len(values))
    assert stderr_of_mean(values) == pytest.approx(expected, abs=1e-9)
    assert stderr_of_mean([[value] for value in values]) == stderr_of_mean(values)


@pytest.mark.parametrize("of_group", [False, True])
def test_a_wrong_one_is_shown_though_the_mean_agrees(of_group, run, tmp_path, cli):
    task = group_of(run) if of_group else "quiz_science"
    right = run.results()["results"][task]["acc_stderr,none"]
    report(run, task, "acc_stderr,none", 0.01)
    printed = cli("import", run.folder, "--out", tmp_path / "out").stdout
    assert f"0.01 differs: {right:.7g}" in printed
    totals = import_one(run.folder, tmp_path / "out").totals
    wrong = totals.pop((task, "acc"))
    assert (wrong["status"], wrong["stderr_status"]) == ("matches", "differs")
    assert wrong["recomputed"] == pytest.approx(wrong["reported"])
    assert {total["stderr_status"] for total in totals.values()} == {"matches"}


def test_none_is_checked_where_none_is_reported(run, tmp_path):
    for task in ("quiz_science", group_of(run)):
        report(run, task, "acc_stderr,none", "N/A")
    written = import_one(run.folder, tmp_path / "out")
    assert written.statuses == {"matches"}
    assert "stderr_status" not in written.totals["quiz_science", "acc"]


def test_one_of_a_custom_aggregation_never_differs(run, tmp_path):
    def customise(results):
        results["configs"]["quiz_science"]["metric_list"][0]["aggregation"] = "def mine(items): 0"

    run.edit_results(customise)
    report(run, "quiz_science", "acc_stderr,none", 0.01)
    written = import_one(run.folder, tmp_path / "out")
    assert written.statuses == {"matches"}
    for task in ("quiz_science", group_of(run)):
        assert written.totals[task, "acc"]["stderr_status"] == "cannot be recomputed"


def test_subgroups_are_pooled_as_before_lm_eval_044(run, tmp_path):
    def pooled(*parts):
        size = sum(n for _, n in parts)
        variance = sum((n - 1) * n * error**2 for error, n in parts) / (size - len(parts))
        return math.sqrt(variance / size), size

    group, results = group_of(run), run.results()
    totals = results["results"][group]
    inner = totals["acc_stderr,none"], len(run.rows("quiz_science") + run.rows("quiz_maths"))
    rows = run.rows("word_problems")[:10]
    run.write_rows("word_problems", [{**r, "filter": "none", "acc": r["doc_id"] % 2} for r in rows])
    outer = (statistics.stdev([0, 1] * 5) / math.sqrt(10), 10)
    error, size = pooled(inner, outer)

    def nest(results):
        results["configs"]["word_problems"] |= {"filter_list": [], "metric_list": []}
        results["results"]["word_problems"] = {"acc,none": 0.5, "acc_stderr,none": outer[0]}
        mean = (totals["acc,none"] * inner[1] + 5) / size
        results["results"]["all"] = {"acc,none": mean, "acc_stderr,none": error}
        results["group_subtasks"]["all"] = [group, "word_problems"]

    run.edit_results(nest)
    total = import_one(run.folder, tmp_path / "out").totals["all", "acc"]
    assert (total["status"], total["stderr_status"]) == ("matches", "matches")


def test_real_runs_match_but_for_what_is_bootstrapped(shared, tmp_path):
    names = ("lm-eval/corpus-metrics", "lm-eval/mmlu-group-unweighted", "lm-eval/v0.4.9-groups")
    paths = [shared / "runs" / name for name in (*names, "lighteval/multiple-choice.tar.gz")]
    imported = import_files(*paths, out=tmp_path, jobs=1).imported
    totals = [t for run in imported for t in run.manifest.totals if t.reported_stderr is not None]
    others = [total for total in totals if total.stderr_status != "matches"]
    assert {total.metric for total in others} == {"bleu", "chrf", "ter", "f1", "mcc"}
    assert all("bootstrapped" in total.stderr_reason for total in others)
    assert len(imported) == 4
    assert all(run.adds_up for run in imported)
