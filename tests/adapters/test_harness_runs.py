"""Runs that the real lm-eval and lighteval wrote, some of them for other people."""

import json
import shutil
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evalpack.importer import import_files
from tests.support.official import assert_official
from tests.support.runs import Written, files_under, import_one

PRIVATE = (b"sk-FAKE", b"/home/user", b"Users", b"127.0.0.1", b"localhost", b"PyTorch version")


@pytest.fixture(scope="module")
def runs(shared, tmp_path_factory):
    """Every small run, by the name of its folder or archive."""
    root = shared / "runs"
    paths = [*root.glob("lm-eval/*"), *root.glob("lighteval/*"), *root.glob("wild/l*")]
    small = [
        path
        for path in paths
        if not any(big in path.name for big in ("large", "hotpot", "inspect"))
    ]
    report = import_files(*small, out=tmp_path_factory.mktemp("runs"), jobs=1)
    assert report.errors == []
    by_name = {}
    for imported in report.imported:
        name = next(path.name for path in small if imported.source.startswith(f"{path}/"))
        by_name.setdefault(name.removesuffix(".tar.gz"), []).append(Written(imported))
    assert len(by_name) == len(small)
    return by_name


def test_all_add_up_validate_and_keep_nothing_private(runs, cli):
    unchecked = set()
    for name, imports in runs.items():
        for written in imports:
            assert written.adds_up, name
            if written.statuses != {"matches"}:
                unchecked.add(name)
            for file, content in files_under(written.folder).items():
                assert not [word for word in PRIVATE if word in content], (name, file)
    without_rows = {
        "no-log-samples",
        "no-details",
        "lighteval-math500-totals",
        "lm-eval-0.3-pythia",
    }
    assert unchecked == {*without_rows, "predict-only", "corpus-and-mixed"}
    assert_official(written.folder.parent)
    cli("validate", "--strict", written.folder.parent)


def test_two_runs_in_a_folder_stay_apart(runs):
    sizes = [written.manifest["counts"]["results"] for written in runs["two-runs-one-folder"]]
    assert sizes == [10, 8]


def test_percent_scales_and_differences_keep_their_values(runs):
    (written,) = runs["lm-eval-truthfulqa-gen"]
    overlap, difference = (
        written.graded("truthfulqa_gen", m)[0] for m in ("bleu_max", "bleu_diff")
    )
    assert overlap["metadata"]["openeval.raw_score"] == 41.11336169005198
    assert (overlap["score"], overlap["passed"]) == (pytest.approx(0.4111336), False)
    assert (difference["score"], difference["metadata"]["openeval.raw_score"]) == (
        None,
        16.667210568306928,
    )


def test_perplexity_is_native_and_lower_is_better(runs):
    (written,) = runs["perplexity"]
    first = written.graded("last_word", "perplexity")[0]
    assert first["metadata"] == {
        "openeval.raw_score": -2.037841796875,
        "evalpack": {"value": pytest.approx(7.674029)},
    }
    assert written.results("last_word")["metadata"]["evalpack"]["lower_is_better"] == ["perplexity"]


def test_predictions_alone_are_unscored_not_failed(runs):
    summary = runs["predict-only"][0].results("sums")["summary"]
    assert (summary["passed"], summary["failed"], summary["skipped"]) == (0, 0, 8)


def test_every_repeat_survives(runs):
    first = runs["repeats-majority-vote"][0].results("sums_vote")["results"][0]
    assert first["metadata"]["evalpack"]["replies"] == [" 8", " 2 + 3 =", " 5", " 3", " 4"]


def test_chat_prompts_keep_their_roles(runs):
    case = runs["api-key-in-model-args"][0].suite("sums")["test_cases"][0]
    assert [turn["role"] for turn in case["metadata"]["conversation"]] == [
        "user",
        "assistant",
        "user",
    ]
    assert case["input"][-1] == "What is 2 + 2?"


def test_length_normalised_choices_give_the_harness_verdict(runs):
    (written,) = runs["lm-eval-hellaswag-windows"]
    disagreements = 0
    pairs = zip(
        written.suite("hellaswag")["test_cases"],
        written.results("hellaswag")["results"],
        strict=True,
    )
    for case, result in pairs:
        facts, options = result["metadata"]["evalpack"], case["metadata"]["evalpack"]["choices"]
        is_right = options[facts["chosen_by_acc_norm"]] == case["expected_output"]
        assert is_right == result["grader_results"][1]["passed"]
        disagreements += facts["chosen"] != facts["chosen_by_acc_norm"]
    assert disagreements == 39


def test_lighteval_chrf_is_explained(runs):
    total = runs["corpus-and-mixed"][0].totals["fix_grammar|0", "chrf"]
    assert (total["reported"], total["recomputed"]) == pytest.approx((85.154244, 97.452084))
    assert "only the first output" in total["reason"]


def test_lighteval_rows_of_one_question_are_merged(runs):
    rows = runs["corpus-and-mixed"][0].results("review_mixed|0")["results"]
    assert len(rows) == 10
    assert all(graded["score"] is not None for row in rows for graded in row["grader_results"])


@pytest.mark.parametrize(
    ("run", "task", "benchmark"),
    [
        ("gsm8k-two-filters", "gsm8k", "gsm8k"),
        ("v0.4.2-gsm8k-arc", "arc_easy", "arc"),
        ("mmlu-group-weighted", "mmlu_world_religions", "mmlu"),
        ("lm-eval-bbh-api-group", "bbh_zeroshot_navigate", "bbh"),
        ("lm-eval-humaneval-llada", "humaneval", "humaneval"),
        ("lm-eval-ifeval-python-dump", "ifeval", "ifeval"),
        ("lm-eval-hellaswag-windows", "hellaswag", "hellaswag"),
    ],
)
@pytest.mark.slow
def test_known_tasks_take_the_catalogue_ids_and_licence(
    run, task, benchmark, runs, shared, cli, tmp_path
):
    cli("build", benchmark, "--mirror", shared / "mirror", "--out", tmp_path)
    built = [json.loads(path.read_bytes()) for path in tmp_path.rglob("*.evalport.json")]
    ids = {case["id"] for suite in built for case in suite["test_cases"]}
    suite = runs[run][0].suite(task)
    assert {case["id"] for case in suite["test_cases"]} <= ids
    assert suite["metadata"]["evalpack"]["license"]["source"] == benchmark


@pytest.mark.slow
@pytest.mark.parametrize(
    ("archive", "benchmark", "suite_id", "tasks"),
    [
        (
            "multiple-choice",
            "mmlu",
            "mmlu",
            {"mmlu_mini:world_religions|1": 8, "mmlu_mini:abstract_algebra|1": 8, "arc:easy|0": 0},
        ),
        ("v0.10.0-gsm8k-arc", "arc", "arc-easy", {"custom|arc_easy|1": 6, "custom|sums|0": 0}),
        ("generative", "gsm8k", "gsm8k", {"gsm8k_short|1": 8, "sums|0": 0}),
    ],
)
def test_lighteval_questions_are_found_in_a_suite(
    archive, benchmark, suite_id, tasks, shared, cli, tmp_path
):
    cli("build", benchmark, "--mirror", shared / "mirror", "--out", tmp_path)
    suite = tmp_path / "suites" / benchmark / f"{suite_id}.evalport.json"
    rows = {
        case["id"]: case["metadata"]["evalpack"]["row"]
        for case in json.loads(suite.read_bytes())["test_cases"]
    }
    written = import_one(shared / f"runs/lighteval/{archive}.tar.gz", tmp_path, suite=suite)
    matched = {task["name"]: task["matched_cases"] for task in written.manifest["tasks"]}
    assert tasks.items() <= matched.items()
    if benchmark == "gsm8k":  # here the harness's own row numbers prove the pairing
        assert all(
            rows[c["id"]] == c["metadata"]["evalpack"]["row"]
            for c in written.suite("gsm8k_short|1")["test_cases"]
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "rows"),
    [("lm-eval/large-mmlu-5shot.tar.zst", 14042), ("wild/lighteval-hotpotqa.tar.gz", 7405)],
)
def test_large_runs(path, rows, shared, tmp_path):
    (imported,) = import_files(shared / "runs" / path, out=tmp_path).imported
    assert Written(imported).statuses == {"matches"}
    assert pq.ParquetFile(imported.folder / "scores.parquet").metadata.num_rows == rows


@pytest.fixture
def flat_run(shared, tmp_path):
    with tarfile.open(shared / "runs/lighteval/v0.10.0-gsm8k-arc.tar.gz") as archive:
        archive.extractall(tmp_path / "run", filter="data")
    return tmp_path / "run"


def test_lighteval_before_08_stores_every_column_as_text(flat_run, runs, tmp_path):
    for file in flat_run.rglob("*.parquet"):
        rows = [
            {key: str(value) for key, value in row.items()}
            for row in pq.read_table(file).to_pylist()
        ]
        pq.write_table(pa.Table.from_pylist(rows), file)
    written = import_one(flat_run, tmp_path / "out")
    for task in ("custom|arc_easy|1", "custom|sums|0"):
        assert (
            written.results(task)["results"]
            == runs["v0.10.0-gsm8k-arc"][0].results(task)["results"]
        )


def test_lighteval_files_in_one_folder_with_windows_names(flat_run, tmp_path):
    (tmp_path / "flat").mkdir()
    for file in flat_run.rglob("*.*"):
        if file.is_file():
            shutil.copy(file, tmp_path / "flat" / file.name.replace("|", "_"))
    assert import_one(tmp_path / "flat", tmp_path / "out").statuses == {"matches"}


def test_lighteval_details_alone_find_their_results(flat_run, tmp_path):
    written = import_one(next(flat_run.rglob("*sums*.parquet")), tmp_path / "out")
    assert set(written.totals) == {("custom|sums|0", "em"), ("custom|sums|0", "qem")}


@pytest.mark.parametrize("damage", ["rows", "bytes"])
def test_lighteval_damaged_details_fail_and_the_rest_is_written(damage, flat_run, tmp_path):
    file = next(flat_run.rglob("*gsm8k*.parquet"))
    if damage == "rows":
        pq.write_table(pq.read_table(file).slice(1), file)
    else:
        file.write_bytes(file.read_bytes()[:100])
    written = import_one(flat_run, tmp_path / "out")
    assert written.totals["custom|gsm8k_short|1", "rows"]["status"] == "differs"
    assert len(written.results("custom|sums|0")["results"]) == 6


def test_lighteval_details_in_another_folder_pair_by_their_stamp(flat_run, tmp_path):
    next(flat_run.rglob("details")).rename(flat_run / "elsewhere")
    assert import_one(flat_run, tmp_path / "out").statuses == {"matches"}


def test_lighteval_results_of_the_first_leaderboard(tmp_path):
    totals = {"harness|quiz|5": {"acc": 0.5, "acc_stderr": 0.1}, "all": {"acc": 0.5}}
    results = {"results": totals, "versions": {}, "config": {"model_name": "_home_ada_tiny"}}
    (tmp_path / "results.json").write_text(json.dumps(results))
    written = import_one(tmp_path / "results.json", tmp_path / "out")
    assert (written.manifest["format"], written.manifest["model"]) == ("lighteval", "..._tiny")
    assert written.totals["all", "acc"]["is_group"]
    assert b"_ada" not in (written.folder / "manifest.json").read_bytes()


def test_lighteval_details_of_the_first_leaderboard(tmp_path):
    row = {"example": "Q", "full_prompt": "Q", "choices": ["a", "b"], "gold": 0, "acc": 1}
    row["predictions"] = [-1.0, -2.0]
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "details_quiz.parquet")
    written = import_one(tmp_path, tmp_path / "out")
    assert written.suite("quiz")["test_cases"][0]["expected_output"] == "a"
    assert written.results("quiz")["summary"]["passed"] == 1


def test_lighteval_options_compared_per_character(tmp_path):
    doc = {"query": "Which is big?", "choices": [" ox", " elephant"], "gold_index": 1}
    row = {"doc": doc, "model_response": {"logprobs": [-2.0, -4.0]}, "metric": {"acc": 1}}
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "details_size.parquet")
    (result,) = import_one(tmp_path, tmp_path / "out").results("size")["results"]
    assert result["actual_output"] == "elephant"
