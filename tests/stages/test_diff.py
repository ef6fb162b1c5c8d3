import json
import math
import subprocess
import sys
import tracemalloc
from importlib import import_module

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pytest import approx

import evalpack
from evalpack.errors import InputError
from evalpack.stages.diff import diff
from evalpack.stages.diff.text import verdict
from tests.support.result_sets import (
    graded,
    natives,
    repeats,
    row,
    rows,
    total,
    write_manifest,
    write_run,
    write_suite,
)


@pytest.fixture
def runs(tmp_path):
    def write(old, new, **facts):
        sides = {"old.json": old, "new.json": new}
        return [write_run(tmp_path / name, side, **facts) for name, side in sides.items()]

    return write


def statuses(report):
    return {case.case_id: case.status for case in report.case_changes}


def score(report, metric="passed", subset=None):
    return next(s for s in report.score_changes if (s.metric, s.subset) == (metric, subset))


def test_every_kind_of_change(runs):
    report = diff(*runs([*rows("PFPFPE"), row("gone", "P")], [row("new", "F"), *rows("FPEUPP")]))
    assert statuses(report) == {
        "c0": "regressed",
        "c1": "fixed",
        "c2": "newly_unscored",
        "c3": "newly_unscored",
        "c5": "newly_scored",
        "gone": "removed",
        "new": "added",
    }
    found = score(report)
    assert (found.cases, found.old, found.new, found.new_unscored) == (6, 0.5, 0.5, 2)
    assert score(report, "match").new == 0.5  # the error does not raise the grader's mean


@pytest.mark.parametrize(
    ("old", "new", "plain", "significant"),
    [
        ("PF", "PF", 0, 0),
        ("PF", "PP", 0, 0),
        ("PFF", "FPP", 1, 0),
        ("PP", "PE", 1, 0),
        ("PF", "PE", 0, 0),
        ("P" * 5, "F" * 5, 1, 0),
        ("P" * 6, "F" * 6, 1, 1),
        ("P" * 6, "E" * 6, 1, 1),
        ("F" * 9, "P" * 9, 0, 0),
    ],
)
def test_exit_codes(cli, runs, old, new, plain, significant):
    cli("diff", *runs(old, new), exit_code=plain)
    cli("diff", *runs(old, new), "--significant", "--format", "markdown", exit_code=significant)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*[st.text("PFEU", min_size=1, max_size=3)] * 2), min_size=1, max_size=6))
def test_swapping_the_runs_or_their_rows_changes_only_the_sign(runs, cases):
    old, new = (repeats("P", *side) for side in zip(*cases, strict=True))
    forward, backward = score(diff(*runs(old, new))), score(diff(*runs(new[::-1], old)))
    shares = [outcomes.count("P") / len(outcomes) for outcomes, _ in cases]
    assert forward.old == approx((1 + sum(shares)) / (1 + len(shares)))
    assert forward.change == approx(-backward.change)
    assert forward.low == (None if backward.high is None else approx(-backward.high))
    assert forward.p_value == approx(backward.p_value)


def test_attempts_at_one_case_are_one_piece_of_evidence(runs):
    report = diff(*runs(repeats("P" * 20, "PP"), repeats("F" * 20, "PP")), significant=True)
    assert report.passed
    assert (score(report).change, score(report).p_value) == (-0.5, 1.0)


def test_cases_of_one_passage_are_one_piece_of_evidence(runs):
    assert diff(*runs(rows("P" * 20, cluster="a"), rows("F" * 20)), significant=True).passed


def test_subsets_are_averaged_as_the_benchmark_says(runs):
    big = rows("P" * 9, "b", subset="big")
    old, new = ([*big, row("s", outcome, subset="small")] for outcome in "PF")
    assert score(diff(*runs(old, new))).new == approx(0.9)
    report = diff(*runs(old, new, averaging="subsets"))
    assert score(report).new == approx(0.5)
    assert [score(report, subset=name).regressed for name in ("big", "small")] == [0, 1]


def test_a_file_per_subset_lines_up_with_one_suite(tmp_path):
    for subset in "ab":
        path = tmp_path / "harness" / f"{subset}.results.evalport.json"
        write_run(path, rows("PP", subset, subset=subset), f"quiz_{subset}", benchmark="quiz")
    results = [*rows("PP", "a"), *rows("PF", "b")]
    report = diff(tmp_path / "harness", write_run(tmp_path / "n.json", results, benchmark="quiz"))
    assert statuses(report) == {"b1": "regressed"}
    assert (score(report).cases, score(report, subset="b").new) == (4, 0.5)
    assert not report.comparable


def test_two_variants_of_a_benchmark_stay_apart(tmp_path):
    for side, suite, outcomes in [
        ("old", "plain", "PP"),
        ("old", "cot", "FF"),
        ("new", "plain", "PP"),
        ("new", "cot", "FP"),
    ]:
        write_run(tmp_path / side / f"{suite}.json", outcomes, suite, benchmark="quiz")
    report = diff(tmp_path / "old", tmp_path / "new")
    assert [(case.benchmark, case.status) for case in report.case_changes] == [("cot", "fixed")]


@pytest.mark.parametrize(("drops", "passed"), [([6, 0, 0], True), ([3, 3, 3], False)])
def test_many_benchmarks_are_tested_as_a_family(cli, tmp_path, drops, passed):
    for index, lost in enumerate(drops):
        write_run(tmp_path / "old" / f"{index}.json", "P" * 9, f"task{index}")
        write_run(tmp_path / "new" / f"{index}.json", ("F" * lost).ljust(9, "P"), f"task{index}")
    shown = cli(
        "diff", tmp_path / "old", tmp_path / "new", "--significant", exit_code=int(not passed)
    )
    assert ("task0: p is 0.125 once corrected" in shown.stdout) == passed


def test_answers_are_told_from_grading(runs):
    old = [row("same", "P", output="4"), row("other", "P", output="4"), row("mute", "P")]
    new = [row("same", "F", output="4\n"), row("other", "F", output="5"), row("mute", "F")]
    old.append(row("vote", "P", output="4", replies=["4", "4", "5"]))
    new.append(row("vote", "F", output="4", replies=["4", "5", "5"]))
    causes = {case.case_id: case.cause for case in diff(*runs(old, new)).case_changes}
    assert causes == {"same": "grading", "other": "answer", "mute": None, "vote": None}


def test_a_worse_perplexity_is_a_regression(runs):
    better = natives("word_perplexity,none", [-10, 10], [-2, 1])
    worse = natives("word_perplexity,none", [-20, 10], [-1, 1])
    report = diff(*runs(better, worse))
    found = report.score_changes[0]
    assert (found.old, found.new) == approx((math.exp(12 / 11), math.exp(21 / 11)))
    assert statuses(report) == {"c0": "regressed", "c1": "fixed"}
    assert not report.passed
    assert diff(*runs(worse, better)).passed


@pytest.mark.parametrize(
    ("grader", "old", "new", "passed"),
    [
        ("perplexity,none", -1.0, -2.0, False),
        ("perplexity", 12.0, 15.0, False),
        ("perplexity", 15.0, 12.0, True),
        ("loss", 2.0, 3.0, False),
        ("loss", 3.0, 2.0, True),
        ("loss", 3.0, 3.0 + 1e-13, True),
        ("loss", 3.0, "Infinity", False),
        ("loss", "Infinity", "Infinity", True),
        ("loss", 3.0, "NaN", False),
        ("reward", 30.0, 20.0, False),
        ("reward", 20.0, 30.0, True),
    ],
)
def test_native_values_follow_their_direction(cli, runs, grader, old, new, passed):
    stated = {"lower_is_better": ["loss"], "higher_is_better": ["reward"]}
    paths = runs(natives(grader, old, old), natives(grader, new, old), **stated)
    assert (
        json.loads(cli("diff", *paths, "--format", "json", exit_code=None).stdout)["passed"]
        is passed
    )
    cli("diff", *paths, exit_code=int(not passed))


def test_json_tells_infinity_from_missing(cli, runs):
    paths = runs(natives("perplexity", 2.0), natives("perplexity", "Infinity"))
    (found,) = json.loads(cli("diff", *paths, "--format", "json", exit_code=1).stdout)["scores"]
    assert (found["new"], found["p_value"]) == ("Infinity", None)


def test_a_verdict_does_not_hide_a_native_value_or_the_main_metric(runs):
    def side(f1, loss):
        return [row("c", "F", graded("f1", f1), graded("loss", None, loss))]

    assert not diff(*runs(side(0.6, 2), side(0.6, 3), lower_is_better=["loss"])).passed
    assert not diff(*runs(side(0.6, 2), side(0.0, 2), primary="f1")).passed
    assert diff(*runs(side(0.6, 2), side(0.3, 2))).passed
    assert not diff(*runs(side(0.6, 2), side(0.3, 2)), grader="f1").passed


def test_corpus_metrics_and_runs_without_rows_compare_their_totals(tmp_path):
    pairs = natives("ter", ["a cat", "a dog"])
    old = write_run(tmp_path / "old.json", pairs, totals=[total("ter", 40.0)])
    new = write_manifest(tmp_path / "new", totals=[total("ter", 45.0, lower_is_better=True)])
    assert not diff(old, new, significant=True).passed
    report = diff(new, old)
    assert report.passed
    assert [(s.cases, s.change, s.p_value) for s in report.score_changes] == [(0, -5.0, None)]


def test_prompts_decide_whether_two_suite_versions_compare(tmp_path):
    def run(name, prompts, **facts):
        write_suite(tmp_path / f"{name}.suite.evalport.json", prompts)
        path = tmp_path / f"{name}.results.evalport.json"
        return write_run(path, "P" * len(prompts), fields={"suite_version": name}, **facts)

    short, long = run("short", "ab", shots=0), run("long", "abc")
    assert diff(short, long).comparable
    assert diff(short, run("other", "aX", shots=5)).differences == [
        "quiz: the shot counts differ (0, then 5)",
        "quiz: 1 of 2 shared cases have a change of prompt",
    ]
    (tmp_path / "long.suite.evalport.json").unlink()
    assert "suite versions differ" in diff(short, long).differences[0]


def test_what_cannot_be_compared_is_an_error(tmp_path, runs):
    with pytest.raises(InputError, match="no case in common"):
        diff(*runs(rows("P", "a"), rows("P", "b")))
    with pytest.raises(InputError, match="no score in common"):
        diff(*runs("UU", "UU"))
    with pytest.raises(InputError, match="grader 'mtach'"):
        diff(*runs("P", "P"), grader="mtach")
    with pytest.raises(InputError, match="2 runs of quiz"):
        diff(tmp_path, tmp_path / "new.json")
    with pytest.raises(InputError, match="no case in common"):
        diff(*(write_run(tmp_path / f"{name}.json", "P", name, benchmark=name) for name in "ab"))


def test_markdown_keeps_names_as_text(cli, runs):
    name = "<img src=x>|[a](b)\n# c"
    shown = cli(
        "diff", *runs([row(name, "P")], [row(name, "F")]), "--format", "markdown", exit_code=1
    )
    assert r"| \<img src=x\>\|\[a\](b) \# c | pass | fail |" in shown.stdout


def test_data_frames(runs):
    report = diff(*runs("PP", "PF"))
    assert report.cases[["case_id", "status"]].to_numpy().tolist() == [["c1", "regressed"]]
    assert report.scores.set_index("metric").loc["passed", "change"] == -0.5
    assert "status" in diff(*runs("P", "P")).cases


def test_the_command_does_not_load_pandas(runs):
    command = [sys.executable, "-X", "importtime", "-m", "evalpack", "diff", *runs("P", "P")]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " pyarrow" in imports
    assert not any(f" {name}" in imports for name in ("pandas", "scipy"))


def test_a_frameworks_count_of_failures_is_not_a_score(tmp_path):
    def run(name, outcomes):
        counts = [total("passed", outcomes.count("P")), total("failed", outcomes.count("F"))]
        return write_run(tmp_path / name, outcomes, totals=counts)

    worse, better = run("worse.json", "PPFF"), run("better.json", "PPPF")
    assert diff(worse, better).passed
    assert diff(better, worse, significant=True).passed
    assert [row.metric for row in diff(worse, better).score_changes] == ["passed", "match"]


@pytest.mark.parametrize(
    ("new", "passed"), [((3, 1, 9), True), ((1, 3, 9), False), ((3, 1, 10), False)]
)
def test_of_totals_alone_the_first_decides_and_those_with_a_direction(tmp_path, new, passed):
    def run(name, values):
        totals = list(map(total, ("passed", "failed", "perplexity"), values))
        return write_manifest(tmp_path / name, totals=totals)

    assert diff(run("old", (2, 2, 9)), run("new", new)).passed is passed


def test_an_error_marked_as_passed_is_no_pass(runs):
    report = diff(*runs("PP", [row("c0", "P"), row("c1", "P") | {"error": {"type": "timeout"}}]))
    assert (report.passed, report.counts["newly_unscored"]) == (False, 1)


def test_a_metric_that_vanished_is_named(runs):
    old = [row("c0", "P", graded("match", 1), graded("bleu", None, 30))]
    assert diff(*runs(old, "P")).warnings == [
        "quiz: not compared, as only the old run has them: bleu"
    ]


def test_the_interval_of_a_rate_stays_within_what_is_possible(runs):
    change = diff(*runs(repeats("PPP", "PPF"), repeats("PP", "PP"))).score_changes[0]
    assert (change.low, change.high) == (-1, 1)


def test_a_median_is_not_shown_as_a_mean(tmp_path):
    def run(name, values):
        results = [row(f"c{at}", "U", graded("size", None, x)) for at, x in enumerate(values)]
        median = total("size", values[1], recomputed=values[1], status="matches")
        return write_run(tmp_path / name, results, totals=[median])

    old, new = run("old.json", (2, 5, 8)), run("new.json", (2, 4, 90))
    report = diff(old, new, higher_is_better=["size"])
    assert [(row.old, row.new) for row in report.score_changes] == [(5, 4)]
    assert not report.passed


def test_quoted_globs(tmp_path):
    write_run(tmp_path / "old-1f" / "a.json", "PP")
    write_manifest(tmp_path / "new-2e", totals=[total("acc", 0.5, task="other")])
    write_run(tmp_path / "new-2e" / "a.json", "PF")
    report = diff(f"{tmp_path}/old-*/*.json", f"{tmp_path}/new-*")
    assert report.counts["regressed"] == 1
    assert report.warnings == ["not compared, for lack of a score in both runs: other"]
    with pytest.raises(InputError, match="has no EvalPort"):
        diff(f"{tmp_path}/none-*", f"{tmp_path}/new-*")


def test_a_pass_says_that_cases_vanished(cli, runs):
    last = cli("diff", *runs("PPP", "P"), "--allow-partial").stdout.splitlines()[-1]
    assert last == "Passed: no regression on the cases that remain. Cases: 2 removed."


def test_dropping_the_hard_cases_fails_as_it_fails_a_gate(cli, runs):
    old, new = runs("PPF", "PP")
    shown = cli("diff", old, new, exit_code=1).stdout
    assert "Missing: quiz: the new run lacks 1 of the old run's cases" in shown
    assert "--allow-partial" in shown.splitlines()[-1]
    cli("gate", new, "--baseline", old, exit_code=1)
    cli("gate", new, "--baseline", old, "--allow-partial")
    cli("diff", new, old)


@pytest.mark.parametrize(
    ("old", "new", "passed"),
    [
        ("P" + "F" * 5, "P", True),
        ("P" + "F" * 6, "P", False),
        ("PPP" + "F" * 3, "FFF", False),
        ("F" * 26, "P" * 20, True),
    ],
)
def test_the_test_of_significance_counts_a_removed_case_as_regressed(runs, old, new, passed):
    assert diff(*runs(old, new), significant=True).passed is passed
    assert diff(*runs(old, new), significant=True, allow_partial=True).passed


@pytest.mark.parametrize("significant", [False, True])
@pytest.mark.parametrize("left", [None, natives("other", "no number")])
def test_a_benchmark_that_vanished_or_lost_its_score_fails(tmp_path, significant, left):
    for name in ("old", "new"):
        write_run(tmp_path / name / "a.json", "PF", "a")
    write_run(tmp_path / "old" / "b.json", natives("perplexity", 3.0), "b")
    if left:
        write_run(tmp_path / "new" / "b.json", left, "b")
    assert not diff(tmp_path / "old", tmp_path / "new", significant=significant).passed
    assert diff(tmp_path / "old", tmp_path / "new", allow_partial=True).passed
    assert diff(tmp_path / "new", tmp_path / "old").passed


def test_corpus_totals_over_other_cases_are_not_comparable(tmp_path):
    def run(name, *texts):
        return write_run(tmp_path / name, natives("bleu", *texts), totals=[total("bleu", 30.0)])

    report = diff(run("old.json", ["a", "a"]), run("new.json", ["a", "a"], ["b", "c"]))
    assert report.differences == ["quiz: the totals of bleu are not over the same cases"]


@pytest.mark.parametrize("new", ["PP", "PF"])
def test_changes_that_are_all_alike_give_no_interval_of_zero_width(runs, new):
    found = score(diff(*runs(repeats(*["PF"] * 3), repeats(*[new] * 3))))
    assert (found.low, found.high) == (None, None)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["diff", "gate", "report"])
def test_memory_follows_the_largest_task(tmp_path, command, monkeypatch):
    # Small tables are kept up to a fixed size, which ten of these tasks now fill.
    monkeypatch.setattr(import_module("evalpack.scoring.runs"), "CACHE_BYTES", 6 * 1024**2)

    def peak(tasks):
        folder = tmp_path / str(tasks)
        for task in range(tasks):
            write_run(folder / f"{task}.json", rows("PF" * 300, "x" * 1000), f"task{task}")
        arguments = {"diff": [folder], "gate": [], "report": [tmp_path / "report.html"]}[command]
        tracemalloc.start()
        try:
            getattr(evalpack, command)(folder, *arguments)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # imports
    assert peak(40) < 2 * peak(10)


def test_the_last_line_says_that_a_score_rose_though_cases_fell(runs):
    line = verdict(diff(*runs("PFFF", "FPPP")))
    assert line.startswith("FAILED: quiz rose from 25.00% to 75.00%, but 1 case fell")


def test_a_case_that_the_old_run_never_answered_is_not_fixed(runs):
    report = diff(*runs("PPEEEE", "PFPPPF"))
    assert (report.counts["fixed"], report.counts["newly_scored"]) == (0, 4)
    assert verdict(report).endswith("both runs scored, quiz fell from 100.00% to 50.00%.")
