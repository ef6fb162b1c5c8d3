"""EvalScope, OpenCompass, HELM, human-eval and EvalPlus."""

import gzip
import json
import shutil

import pytest

import evalpack
from evalpack.files.archives import unpack
from tests.support.converting import import_all, imported, read_lines, refusal, saved

# Each real run, and the passes and rows of each of its tasks.
RUNS = {
    "evalscope/mcq-and-qa": [(2, 2), (2, 4), (1, 3), (2, 2)],
    "evalscope/v1.0.2-mcq-and-qa": [(2, 2), (2, 4), (1, 3), (2, 2)],
    "evalscope/v0.17.1-mcq-and-qa": [(2, 2), (2, 4), (1, 3), (2, 2)],
    "evalscope/repeats-pass-at-k": [(5, 6), (7, 12)],
    "evalscope/ignored-error": [(2, 2), (2, 3)],
    "wild/evalscope-2025-arc-ifeval": [(2, 10), (9, 10), (3, 10)],
    "wild/evalscope-2026-gsm8k-ifeval": [(10, 10), (8, 10)],
    "opencompass/mcq-and-qa": [(2, 2), (2, 4), (2, 5)],
    "opencompass/repeats": [(7, 12)],
    "opencompass/ppl": [(0, 6)],
    "wild/opencompass-mmlu-interrupted": [(13, 14), (0, 8)],
    "helm/mcq-and-qa.tar.gz": [(2, 4), (2, 2), (2, 5)],
    "helm/trials-perturbed.tar.gz": [(4, 10), (0, 10)],
}


@pytest.fixture
def copy_of(shared, tmp_path):
    def copy(name):
        source, folder = shared / "more-runs" / name, tmp_path / "run"
        if source.is_dir():
            return shutil.copytree(source, folder, copy_function=shutil.copyfile)
        unpack(source, folder)
        return folder

    return copy


def edit(folder, pattern, change):
    (path,) = folder.rglob(pattern)
    document = read_lines(path) if path.suffix == ".jsonl" else json.loads(path.read_bytes())
    change(document)
    saved(path, document)


@pytest.mark.parametrize("name", RUNS)
def test_real_runs_add_up_and_keep_no_secret(name, shared, tmp_path):
    run = imported(shared / "more-runs" / name, tmp_path)
    summaries = [task["summary"] for task in run.manifest["tasks"]]
    assert [(each["passed"], each["total"]) for each in summaries] == RUNS[name]
    assert run.statuses == {"matches"}
    assert [text for text in ("fake", "/home/user", "127.0.0.1") if text in run.text()] == []


@pytest.mark.parametrize(
    ("name", "pattern", "change"),
    [
        ("evalscope/repeats-pass-at-k", "reviews/*/*places.jsonl", lambda rows: rows.pop()),
        ("opencompass/mcq-and-qa", "results/*/*science.json", lambda r: r.update(accuracy=75.0)),
        ("opencompass/mcq-and-qa", "predictions/*/*science.json", lambda rows: rows.pop("3")),
        (
            "helm/trials-perturbed.tar.gz",
            "scenario_state.json",
            lambda s: s["request_states"].pop(),
        ),
    ],
)
def test_a_lost_row_or_a_changed_total_does_not_add_up(name, pattern, change, copy_of, tmp_path):
    edit(folder := copy_of(name), pattern, change)
    assert not imported(folder, tmp_path / "out").adds_up


def with_sorted_keys(path):
    rows = read_lines(path) if path.suffix == ".jsonl" else [json.loads(path.read_bytes())]
    path.write_text("".join(json.dumps(row, sort_keys=True) + "\n" for row in rows))


def from_windows(path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))


def gzipped(path):
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize("save", [with_sorted_keys, from_windows, gzipped])
@pytest.mark.parametrize(
    "name",
    [
        "evalscope/mcq-and-qa",
        "opencompass/mcq-and-qa",
        "wild/opencompass-triviaqa",
        "helm/mcq-and-qa.tar.gz",
        "lmms-eval",
    ],
)
def test_a_run_is_the_same_however_it_was_saved(name, save, copy_of, tmp_path):
    def content(run):
        tasks = {task["name"]: task["primary"] for task in run.manifest["tasks"]}
        rows = {task: (run.cases(task), run.rows(task)) for task in tasks}
        return tasks, rows, run.totals, run.manifest["model"], run.manifest["started_at"]

    plain = imported(folder := copy_of(name), tmp_path / "plain")
    for path in list(folder.rglob("*.json*")):
        save(path)
    assert content(imported(folder, tmp_path / "saved")) == content(plain)


@pytest.mark.parametrize(
    ("tool", "content"),
    [
        ("SWE-bench", {"total_instances": 2, "resolved_ids": ["a__b-1"]}),
        ("SWE-bench", {"instance_id": "a__b-1", "model_patch": "diff"}),
        ("BigCodeBench", {"eval": {"BigCodeBench/0": [{"solution": "", "status": "pass"}]}}),
        ("simple-evals", {"chars": 9.0, "chars:std": 1.0, "score:std": 0.5, "score": 0.5}),
    ],
)
def test_a_tool_that_we_do_not_read_is_named(tool, content, tmp_path):
    path = saved(tmp_path / "in/report.json", content)
    assert tool in refusal(path, tmp_path / "out")
    assert tool in refusal(path.parent, tmp_path / "out")


def test_the_table_that_such_a_refusal_asks_for_is_a_run(tmp_path):
    path = saved(tmp_path / "t.csv", "user_input,response,passed\na__b-1,diff,1\na__b-2,diff,0\n")
    assert imported(path, tmp_path / "out", from_format="ragas").outcomes() == "PF"


@pytest.mark.parametrize("version", ["mcq-and-qa", "v1.0.2-mcq-and-qa"])
def test_evalscope_keeps_the_prompt_apart_from_the_reply(version, shared, tmp_path):
    run = imported(shared / "more-runs/evalscope" / version, tmp_path)
    case, row = run.cases("general_qa_words")[1], run.rows("general_qa_words")[1]
    assert (case["input"], case["expected_output"]) == ("Which day comes after Monday?", "Tuesday")
    assert row["actual_output"] == "It is Tuesday"


def test_a_run_in_equal_parts_is_named_by_its_folder(copy_of, tmp_path):
    folder = copy_of("evalscope/ignored-error")
    (root,) = (reports.parent for reports in folder.rglob("reports"))
    one_file = min(folder.rglob("*.jsonl"))
    for given, source in ((folder, root), (one_file, one_file)):
        (run,) = evalpack.import_files(given, out=tmp_path / "out").imported
        assert run.source == str(source)


def test_evalscope_predictions_alone_are_unscored_replies(tmp_path):
    reply = {"role": "assistant", "content": "It is 42."}
    output = {"choices": [{"message": reply, "stop_reason": "max_tokens"}]}
    path = saved(tmp_path / "p.jsonl", [{"index": 0, "model_output": output, "messages": [reply]}])
    run = imported(path, tmp_path / "out")
    assert (run.outcomes(), run.rows()[0]["actual_output"]) == ("U", "It is 42.")
    assert run.cases()[0]["metadata"]["evalpack"]["prompt_missing"]
    assert run.rows()[0]["metadata"]["evalpack"]["truncated"]


def test_a_total_beside_ungraded_replies_is_a_rate_with_an_interval(copy_of, tmp_path):
    folder = copy_of("wild/evalscope-2026-gsm8k-ifeval")
    (reviews,) = folder.rglob("reviews")
    shutil.rmtree(reviews)
    imported(folder, tmp_path / "out")
    table = evalpack.scores(tmp_path / "out").sort_values("benchmark")
    assert list(table["value"]) == [1.0, 0.8]
    assert list(table["low"].round(2)) == [0.72, 0.49]


def test_early_evalscope_numbers_only_its_reviews(copy_of, tmp_path):
    folder = copy_of("evalscope/v0.17.1-mcq-and-qa")
    edit(folder, "predictions/*/*places.jsonl", lambda rows: [row.pop("index") for row in rows])
    assert imported(folder, tmp_path / "out").outcomes("general_mcq_places") == "PP"


def test_opencompass_joins_shards_and_leaves_replies_without_verdicts_unscored(tmp_path):
    root = tmp_path / "20260501_100000"
    for shard in range(11):
        row = {"origin_prompt": f"Q{shard}", "prediction": f"A{shard}", "gold": "A0"}
        saved(root / f"predictions/m/quiz_{shard}.json", {"0": row})
    saved(root / "results/m/quiz.json", {"accuracy": 9.09})
    saved(root / "configs/c.py", f"open({str(tmp_path / 'ran')!r}, 'w')\nmodels=[dict(abbr='m')]")
    run = imported(root, tmp_path / "out")
    assert [row["actual_output"] for row in run.rows()] == [f"A{n}" for n in range(11)]
    assert (run.outcomes(), run.totals["quiz", "accuracy"]["reported"]) == ("U" * 11, 9.09)
    assert not (tmp_path / "ran").exists()


def opencompass(root, shards, totals, config=""):
    for name, rows in shards.items():
        saved(root / f"20260501_100000/predictions/m/{name}.json", dict(enumerate(rows)))
    saved(root / f"20260501_100000/results/m/{name.partition('_')[0]}.json", totals)
    saved(root / "20260501_100000/configs/c.py", config)
    return imported(root / "20260501_100000", root / "out")


ROW = {"origin_prompt": "Q", "prediction": "A", "gold": "A"}


def test_a_missing_shard_makes_an_opencompass_run_partial(tmp_path):
    run = opencompass(tmp_path, {"quiz_0": [ROW], "quiz_2": [ROW]}, {"accuracy": 100.0})
    assert run.results("quiz")["metadata"]["openeval.partial"]
    assert run.manifest["warnings"] == ["quiz_1.json is missing or unfinished"]


@pytest.mark.parametrize(("total", "outcomes"), [(50.0, "PF"), (100.0, "UU")])
def test_options_chosen_by_perplexity_need_no_details(total, outcomes, tmp_path):
    options = {f"label: {x}": {"prompt": f"Q? {x}", "PPL": n} for n, x in enumerate("AB", 1)}
    rows = [options | {"prediction": "A", "gold": gold} for gold in "AB"]
    assert opencompass(tmp_path, {"quiz": rows}, {"accuracy": total}).outcomes() == outcomes


@pytest.mark.parametrize(("total", "share"), [(40.0, 0.4), (0.5, 0.005)])
def test_an_opencompass_total_is_in_percent_however_small(total, share, tmp_path):
    run = opencompass(tmp_path, {"quiz": [ROW]}, {"accuracy": total})
    table = evalpack.scores(run.folder)
    assert list(table["value"]) == [pytest.approx(share)]
    assert list(table["flags"]) == [["total only"]]


@pytest.mark.parametrize(("split", "benchmark"), [("test", "arc-challenge"), ("dev", None)])
def test_arcs_development_split_is_not_the_benchmark(split, benchmark, tmp_path):
    config = f"datasets=[dict(abbr='ARC-c', path='opencompass/ai2_arc-{split}')]"
    run = opencompass(tmp_path, {"ARC-c": [ROW]}, {"accuracy": 100.0}, config)
    assert run.manifest["tasks"][0].get("benchmark") == benchmark


def test_opencompass_groups_follow_the_weights_in_the_config(shared, tmp_path):
    run = imported(shared / "more-runs/opencompass/mcq-and-qa", tmp_path)
    assert run.totals["quiz", "accuracy"]["recomputed"] == 75
    assert run.totals["quiz-weighted", "accuracy"]["recomputed"] == pytest.approx(200 / 3)


def test_an_opencompass_summary_alone_is_a_run_for_each_model(tmp_path):
    table = "dataset,version,metric,mode,a,b\ngsm8k,1d7fe4,accuracy,gen,50.00,25.00\nx,-,-,-,-,-\n"
    runs = import_all(saved(tmp_path / "summary.csv", table), tmp_path / "out")
    found = {run.manifest["model"]: run.totals["gsm8k", "accuracy"]["reported"] for run in runs}
    assert found == {"a": 50, "b": 25}


def test_helm_gives_letters_as_the_gold_and_trials_as_attempts(shared, tmp_path):
    quiz = imported(shared / "more-runs/helm/mcq-and-qa.tar.gz", tmp_path)
    assert {case["expected_output"] for case in quiz.cases("quiz")} <= set("ABCD")
    trials = imported(shared / "more-runs/helm/trials-perturbed.tar.gz", tmp_path)
    assert [row["attempt"] for row in trials.rows()] == [1, 2] * 5
    assert trials.reported("exact_match,robustness-worst") == 0
    assert trials.reported("exact_match,fairness-worst") == 0.4


def test_helm_reads_a_run_that_has_only_its_display_files(copy_of, tmp_path):
    whole = imported(folder := copy_of("helm/mcq-and-qa.tar.gz"), tmp_path / "whole")
    for path in list(folder.rglob("scenario_state.json")):
        path.unlink()
    shown = imported(folder, tmp_path / "shown")
    assert shown.statuses == {"matches"}
    assert shown.rows("short_answers") == whole.rows("short_answers")


def test_helm_takes_scores_from_its_display_files(copy_of, tmp_path):
    def show_scores(rows):
        for row, score in zip(rows, (1, 0, 0, 1, 0), strict=True):
            row["stats"] = {"exact_match": score}

    (folder,) = copy_of("helm/mcq-and-qa.tar.gz").rglob("short_answers:*")
    (folder / "per_instance_stats.json").unlink()
    edit(folder, "display_predictions.json", show_scores)
    run = imported(folder, tmp_path / "out")
    assert (run.outcomes(), run.reported("exact_match")) == ("PFFPF", 0.4)


def test_the_lowest_rating_of_helms_jury_is_no_pass(copy_of, tmp_path):
    for path in (folder := copy_of("helm/trials-perturbed.tar.gz")).rglob("*stats.json"):
        path.write_text(path.read_text().replace('"exact_match"', '"aci_bench_accuracy"'))
    run = imported(folder, tmp_path / "out", primary="aci_bench_accuracy")
    assert (run.outcomes(), run.reported("aci_bench_accuracy")) == ("U" * 10, 0.4)


def test_human_eval_samples_are_attempts_and_take_a_suites_ids(cli, tmp_path):
    cli("build", "humaneval", "--demo", "--out", tmp_path)
    (suite,) = tmp_path.glob("suites/*/*.evalport.json")
    case = json.loads(suite.read_bytes())["test_cases"][0]
    problem = case["metadata"]["evalpack"]["source_id"]
    rows = [{"task_id": problem, "completion": "pass", "passed": ok} for ok in (True, False)]
    run = imported(saved(tmp_path / "s.jsonl_results.jsonl", rows), tmp_path, suite=suite)
    assert (run.outcomes(), [each["id"] for each in run.cases()]) == ("PF", [case["id"]])


STATUSES = [("pass", "pass"), ("pass", "timeout"), ("fail", "pass")]


@pytest.mark.parametrize(
    "problem",
    [
        [{"base_status": base, "plus_status": plus, "solution": "x"} for base, plus in STATUSES],
        {
            "nfiles": 3,
            "base": [["success", []], ["success", []], ["failed", []]],
            "plus": [["success", []], ["timed out", []], ["success", []]],
        },
    ],
)
def test_an_evalplus_pass_needs_both_kinds_of_test(problem, tmp_path):
    totals = {"base": {"pass@1": 2 / 3}, "plus": {"pass@1": 1 / 3, "pass@2": 2 / 3}}
    document = {"date": "2026-05-01 10:00", "eval": {"HumanEval/0": problem}, "pass_at_k": totals}
    run = imported(saved(tmp_path / "eval_results.json", document), tmp_path / "out")
    assert (run.outcomes("humaneval"), run.outcomes("humaneval-plus")) == ("PPF", "PFF")
    assert (len(run.totals), run.statuses) == (3, {"matches"})


def test_an_unknown_status_is_refused(tmp_path):
    document = {"eval": {"HumanEval/0": [{"base_status": "PASSED"}]}}
    assert "base_status" in refusal(saved(tmp_path / "r.json", document), tmp_path / "out")
