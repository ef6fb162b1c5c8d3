"""lm-eval's layouts, made from our sample run, so they need no reference data."""

import json
import math

import pytest

from evalpack.importer import import_files
from tests.support.runs import SAMPLE_RUN, RunCopy, Written, import_one

TASKS = ("word_problems", "quiz_science", "quiz_maths")


@pytest.fixture
def run(tmp_path):
    return RunCopy(tmp_path / "run")


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return import_one(SAMPLE_RUN, tmp_path_factory.mktemp("clean"))


def assert_same_rows(written, clean):
    assert written.statuses == {"matches"}
    for task in TASKS:
        assert written.results(task)["results"] == clean.results(task)["results"]


def test_rows_keep_prompt_answers_and_every_metric(clean, run):
    logged = run.rows("word_problems")
    cases, results = clean.suite("word_problems")["test_cases"], clean.results("word_problems")
    assert len(logged) == 2 * len(cases) == 2 * len(results["results"])
    for row in logged:
        case, result = cases[row["doc_id"]], results["results"][row["doc_id"]]
        scores = {graded["grader_id"]: graded["score"] for graded in result["grader_results"]}
        assert case["input"] == row["arguments"]["gen_args_0"]["arg_0"]
        assert result["actual_output"] == row["resps"][0][0]
        assert (
            result["metadata"]["evalpack"]["extracted"][row["filter"]] == row["filtered_resps"][0]
        )
        assert scores[f"exact_match,{row['filter']}"] == row["exact_match"]


def test_chosen_option_explains_each_verdict(clean):
    cases = clean.suite("quiz_science")["test_cases"]
    for case, result in zip(cases, clean.results("quiz_science")["results"], strict=True):
        by_length = case["metadata"]["evalpack"]["choices"][
            result["metadata"]["evalpack"]["chosen_by_acc_norm"]
        ]
        acc, acc_norm = (graded["passed"] for graded in result["grader_results"])
        assert (result["actual_output"] == case["expected_output"]) == acc == result["passed"]
        assert (by_length == case["expected_output"]) == acc_norm


@pytest.mark.parametrize("primary", ["exact_match,last-number", "last-number"])
def test_primary_chooses_the_deciding_grader(primary, run, tmp_path):
    rows = run.rows("word_problems")
    run.write_rows(
        "word_problems",
        [row | {"exact_match": float(row["filter"] == "last-number")} for row in rows],
    )
    written = import_one(run.folder, tmp_path / "out", primary=primary)
    weights = {g["id"]: g.get("weight", 1) for g in written.suite("word_problems")["graders"]}
    assert weights == {"exact_match,strict-match": 0, "exact_match,last-number": 1}
    assert written.results("word_problems")["summary"]["pass_rate"] == 1


def test_unknown_primary_is_refused_and_writes_nothing(cli, tmp_path):
    result = cli("import", SAMPLE_RUN, "--primary", "f2", "--out", tmp_path, exit_code=2)
    assert "acc_norm" in result.stderr
    assert not list(tmp_path.rglob("*.json"))


def as_early_04(run):
    """0.4.2: unstamped arrays named after the model's arguments, rows with no filter."""
    for task in TASKS:
        rows = run.rows(task)
        for row in rows:
            del row["filter"], row["metrics"]
            row["arguments"] = [list(request.values()) for request in row["arguments"].values()]
        run.samples_file(task).unlink()
        (run.folder / f"pretrained__a__b_{task}.jsonl").write_text(json.dumps(rows, indent=2))
    (run.folder / "pretrained__other__model_quiz_maths.jsonl").write_text("[]")
    run.edit_results(
        lambda r: (r.pop("task_hashes"), r["config"].update(model_args="pretrained=a/b"))
    )
    run.results_file.rename(run.folder / "results.json")


def as_embedded(run):
    samples = {task: run.rows(task) for task in TASKS}
    run.edit_results(lambda results: results.update(samples=samples))
    for task in TASKS:
        run.samples_file(task).unlink()


def as_python_dump(run):
    (run.folder / "dump.json").write_text(json.dumps({task: run.rows(task) for task in TASKS}))
    for task in TASKS:
        run.samples_file(task).unlink()


def as_renamed(run):
    for number, task in enumerate(TASKS):
        run.samples_file(task).rename(run.folder / f"part {number}.json")
    run.results_file.rename(run.folder / "my model.json")


def as_saved_on_windows(run):
    for file in run.folder.iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")


def as_utf16(run):
    for file in run.folder.iterdir():
        file.write_bytes(file.read_bytes().decode().encode("utf-16"))


def as_logged_by_two_processes(run):
    for task in TASKS:
        run.write_rows(task, sorted(run.rows(task), key=lambda row: row["doc_id"] % 2))


@pytest.mark.parametrize(
    "relayout",
    [
        as_early_04,
        as_embedded,
        as_python_dump,
        as_renamed,
        as_saved_on_windows,
        as_utf16,
        as_logged_by_two_processes,
    ],
)
def test_every_layout_gives_the_same_rows(relayout, run, clean, tmp_path):
    relayout(run)
    assert_same_rows(import_one(run.folder, tmp_path / "out"), clean)


def test_renamed_runs_in_one_folder_pair_by_their_tags(tmp_path):
    folder = tmp_path / "runs"
    folder.mkdir()
    for tag, source in zip("ab", sorted(SAMPLE_RUN.parent.iterdir()), strict=True):
        run = RunCopy(tmp_path / tag, source)
        run.results_file.rename(folder / f"{tag}1_results.json")
        for task in TASKS:
            run.samples_file(task).rename(folder / f"{tag}1_{task}_samples.jsonl")
    report = import_files(folder, out=tmp_path / "out")
    assert [Written(imported).statuses for imported in report.imported] == [{"matches"}] * 2


def test_write_out_files_of_03(tmp_path):
    def row(doc_id, logits, acc):
        prompts = {
            f"prompt_{i}": f"Q{doc_id}\nAnswer: {text}" for i, text in enumerate(["a cat", "a dog"])
        }
        scores = {f"logit_{i}": logit for i, logit in enumerate(logits)}
        return {"doc_id": doc_id, **prompts, **scores, "truth": 1, "acc": acc}

    rows = [row(0, [-2.0, -1.0], "1.0"), row(1, [-1.0, -2.0], "0.0"), row(2, [-3.0, -1.0], "True")]
    (tmp_path / "pets_write_out_info.json").write_text(json.dumps(rows, indent=4))
    results = {"results": {"pets": {"acc": 2 / 3, "acc_stderr": 1 / 3}}, "versions": {"pets": 0}}
    (tmp_path / "out.json").write_text(json.dumps(results | {"config": {"model": "gpt2"}}))
    written = import_one(tmp_path, tmp_path / "out")
    assert written.statuses == {"matches"}
    assert [row["actual_output"] for row in written.results("pets")["results"]] == [
        "a dog",
        "a cat",
        "a dog",
    ]
    assert written.suite("pets")["test_cases"][0]["input"] == "Q0\nAnswer:"
    assert written.results("pets")["started_at"] == "1970-01-01T00:00:00Z"


def test_groups_of_040_are_found_through_task_configs(run, tmp_path):
    def forget_members(results):
        del results["group_subtasks"]
        for task in TASKS[1:]:
            results["configs"][task]["group"] = "quiz"

    run.edit_results(forget_members)
    assert import_one(run.folder, tmp_path / "out").totals["quiz", "acc"]["status"] == "matches"


def test_a_samples_file_brings_its_own_task_and_totals(run, tmp_path):
    written = import_one(run.samples_file("quiz_maths"), tmp_path / "out")
    assert set(written.totals) == {("quiz_maths", "acc"), ("quiz_maths", "acc_norm")}
    assert written.statuses == {"matches"}


def test_samples_with_no_results_file(run, clean, tmp_path):
    run.results_file.unlink()
    written = import_one(run.samples_file("word_problems"), tmp_path / "out")
    assert written.totals == {}
    assert written.results("word_problems")["results"] == clean.results("word_problems")["results"]


def test_totals_with_no_samples_invent_no_rows(run, tmp_path):
    for task in TASKS:
        run.samples_file(task).unlink()
    written = import_one(run.folder, tmp_path / "out")
    assert written.adds_up
    assert written.statuses == {"cannot be recomputed"}
    assert [path.name for path in written.folder.iterdir()] == ["manifest.json"]


@pytest.mark.parametrize("task", ["quiz_maths", "quiz"])
def test_a_changed_total_exits_1(task, run, cli, tmp_path):
    run.edit_results(lambda results: results["results"][task].update({"acc,none": 0.123}))
    assert "differs" in cli("import", run.folder, "--out", tmp_path / "out", exit_code=1).stdout


def test_missing_rows_differ_even_where_the_mean_agrees(run, tmp_path):
    rows = [row | {"acc": 1.0, "acc_norm": 1.0} for row in run.rows("quiz_maths")]
    run.write_rows("quiz_maths", rows[:2])
    all_right = {"acc,none": 1, "acc_stderr,none": 0, "acc_norm,none": 1, "acc_norm_stderr,none": 0}
    run.edit_results(lambda results: results["results"]["quiz_maths"].update(all_right))
    written = import_one(run.folder, tmp_path / "out")
    assert written.totals["quiz_maths", "acc"]["status"] == "matches"
    rows_total = written.totals["quiz_maths", "rows"]
    assert (rows_total["reported"], rows_total["recomputed"], rows_total["status"]) == (
        3,
        2,
        "differs",
    )
    assert written.results("quiz_maths")["metadata"]["openeval.partial"] is True


def test_a_doubled_file_is_a_difference_and_loses_no_row(run, tmp_path):
    run.write_rows("quiz_maths", run.rows("quiz_maths") * 2)
    written = import_one(run.folder, tmp_path / "out")
    assert not written.adds_up
    assert [row["attempt"] for row in written.results("quiz_maths")["results"]] == [1, 2] * 3


@pytest.mark.parametrize(("keep", "line"), [(0, 1), (-40, 5)])
def test_a_cut_or_emptied_file_names_its_line(keep, line, run, cli, tmp_path):
    file = run.samples_file("quiz_science")
    file.write_bytes(file.read_bytes()[:keep])
    result = cli("import", run.folder, "--out", tmp_path / "out", exit_code=1)
    assert f"{file.name}, line {line}" in result.stderr
    assert len(list((tmp_path / "out").rglob("*.results.evalport.json"))) == (3 if keep else 2)


@pytest.mark.parametrize(
    ("value", "spelled"), [(math.nan, "NaN"), (math.inf, "Infinity"), (-math.inf, "-Infinity")]
)
def test_a_value_that_is_no_number_never_passes(value, spelled, run, tmp_path):
    rows = run.rows("quiz_maths")
    rows[0]["acc"] = value
    run.write_rows("quiz_maths", rows)
    run.edit_results(lambda results: results["results"]["quiz_maths"].update({"acc,none": value}))
    written = import_one(run.folder, tmp_path / "out")
    first = written.results("quiz_maths")["results"][0]
    assert first["grader_results"][0] == {
        "grader_id": "acc",
        "type": "custom",
        "score": None,
        "passed": False,
        "metadata": {"openeval.raw_score": spelled},
    }
    assert first["metadata"]["openeval.aggregation_status"] == "unscored"
    assert written.totals["quiz_maths", "acc"]["recomputed"] == spelled


def test_a_metric_on_another_scale_is_not_taken_for_a_score(run, tmp_path):
    run.write_rows(
        "quiz_maths",
        [row | {"acc": v} for row, v in zip(run.rows("quiz_maths"), (1, 0, 50), strict=True)],
    )
    graded = import_one(run.folder, tmp_path / "out").graded("quiz_maths", "acc")
    assert [(g["score"], g["metadata"]["openeval.raw_score"]) for g in graded] == [
        (None, 1),
        (None, 0),
        (None, 50),
    ]


def test_a_custom_aggregation_is_not_called_wrong(run, tmp_path):
    def use_custom(results):
        results["configs"]["quiz_maths"]["metric_list"][1]["aggregation"] = (
            "def best(x):\n return 9"
        )
        results["results"]["quiz_maths"]["acc_norm,none"] = 9

    run.edit_results(use_custom)
    written = import_one(run.folder, tmp_path / "out")
    assert written.totals["quiz_maths", "acc_norm"]["status"] == "cannot be recomputed"
    assert written.adds_up


def test_options_that_vary_the_prompt(run, tmp_path):
    rows = run.rows("quiz_maths")
    for row in rows:
        starts = ["Ann beat Bo as Ann", "Ann beat Bo as Bo"]
        row["arguments"] = [[start, " was fast."] for start in starts]
        row["filtered_resps"], row["target"] = [["-2", "False"], ["-1", "False"]], "was fast."
    run.write_rows("quiz_maths", rows)
    written = import_one(run.folder, tmp_path / "out")
    assert written.suite("quiz_maths")["test_cases"][0]["input"] == "Ann beat Bo as"
    assert written.results("quiz_maths")["results"][0]["actual_output"] == "Bo was fast."


def test_the_verdict_gives_the_gold_of_options_that_vary_the_prompt(run, tmp_path):
    shape = {"arguments": [["So Ann", " won."], ["So Bo", " won."]], "target": "won."}
    shape["filtered_resps"] = [["-2", "False"], ["-1", "False"]]
    rows = zip(run.rows("quiz_maths"), (1.0, 0.0, 1.0), strict=True)
    run.write_rows("quiz_maths", [row | shape | {"acc": acc} for row, acc in rows])
    cases = import_one(run.folder, tmp_path / "out").suite("quiz_maths")["test_cases"]
    assert [case["expected_output"] for case in cases] == ["Bo won.", "Ann won.", "Bo won."]


def test_a_numeral_from_the_answer_column_is_no_index(run, tmp_path):
    shape = {"arguments": [["Q", " 1"], ["Q", " 2"]], "filtered_resps": [[-1, False], [-2, False]]}
    shape |= {"target": "1", "doc": {"gold": "1"}}
    run.write_rows("quiz_maths", [row | shape for row in run.rows("quiz_maths")])
    run.edit_results(lambda r: r["configs"]["quiz_maths"].update(doc_to_target="gold"))
    cases = import_one(run.folder, tmp_path / "out").suite("quiz_maths")["test_cases"]
    assert cases[0]["expected_output"] == "1"


def test_the_output_is_the_normalised_choice_where_only_that_is_scored(run, tmp_path):
    shape = {"arguments": [["Q", " ox"], ["Q", " elephant"]], "target": "1", "acc_norm": 1.0}
    shape["filtered_resps"] = [[-2, False], [-4, False]]
    rows = [{k: v for k, v in row.items() if k != "acc"} | shape for row in run.rows("quiz_maths")]
    run.write_rows("quiz_maths", rows)
    result = import_one(run.folder, tmp_path / "out").results("quiz_maths")["results"][0]
    assert (result["actual_output"], result["metadata"]["evalpack"]["chosen"]) == ("elephant", 1)


def test_previews_of_04_log_only_the_first_request(run, clean, tmp_path):
    for task in TASKS:
        rows = run.rows(task)
        for row in rows:
            row["arguments"] = list(row["arguments"]["gen_args_0"].values())
        run.write_rows(task, rows)
    written = import_one(run.folder, tmp_path / "out")
    assert written.statuses == {"matches"}
    for task in TASKS:
        first, expected = (each.suite(task)["test_cases"][0] for each in (written, clean))
        assert first["input"] == expected["input"]
    first, expected = (each.results("quiz_maths")["results"][0] for each in (written, clean))
    assert first["metadata"]["evalpack"]["chosen"] == expected["metadata"]["evalpack"]["chosen"]


@pytest.mark.parametrize(
    ("logged", "prompt"),
    [
        ({"prompt_0": "Q: Why?until", "logit_0": "So."}, "Q: Why?"),
        ({"prompt_0": "A cat", "prompt_1": "A cat", "logit_0": -2.0, "logit_1": False}, "A"),
    ],
)
def test_write_out_rows_that_hold_no_options(logged, prompt, tmp_path):
    file = tmp_path / "pets_write_out_info.json"
    file.write_text(json.dumps([{"doc_id": 0, **logged, "truth": " cat", "acc": "0"}]))
    (case,) = import_one(file, tmp_path / "out").suite("pets")["test_cases"]
    assert case["input"] == prompt
    assert "choices" not in case["metadata"]["evalpack"]


def with_metric(run, name, values, reported, **entry):
    """Makes `name` the first metric of quiz_maths."""

    def add(results):
        results["configs"]["quiz_maths"]["metric_list"].insert(0, {"metric": name, **entry})
        results["results"]["quiz_maths"][f"{name},none"] = reported

    rows = zip(run.rows("quiz_maths"), values, strict=True)
    run.write_rows("quiz_maths", [row | {name: value} for row, value in rows])
    run.edit_results(add)


LABELS = [[0, 0], [0, 1], [0, 0]]
SPANS = [
    [{"prediction_text": reply}, {"answers": {"text": golds}}]
    for reply, golds in [("The cat.", ["a cat"]), ("red fox", ["fox"]), ("", [])]
]


@pytest.mark.parametrize(
    ("name", "values", "reported", "status", "reason"),
    [
        ("f1", LABELS, 0.0, "matches", None),
        ("f1", LABELS, 0.4, "matches", "macro F1"),
        ("f1", LABELS, 0.8, "matches", "weighted F1"),
        ("f1", LABELS, 0.5, "differs", None),
        ("hits", [1, 0, 0.5], 50, "matches", "mean, as a percentage"),
        ("exact", SPANS, 200 / 3, "matches", "SQuAD 2.0's rule"),
        ("HasAns_f1", SPANS, 250 / 3, "matches", "SQuAD 2.0's rule"),
    ],
)
def test_the_rule_that_fits_a_total_is_named(name, values, reported, status, reason, run, tmp_path):
    with_metric(run, name, values, reported)
    total = import_one(run.folder, tmp_path / "out").totals["quiz_maths", name]
    assert (total["status"], total.get("reason")) == (status, reason)


@pytest.mark.parametrize(("name", "values"), [("perplexity", [-1, -2, -3]), ("mae", [1, 0, 0.5])])
def test_a_first_metric_with_no_score_gives_way(name, values, run, clean, tmp_path):
    with_metric(run, name, values, None)
    results = import_one(run.folder, tmp_path / "out").results("quiz_maths")
    assert results["metadata"]["evalpack"]["primary"] == "acc"
    assert results["summary"]["passed"] == clean.results("quiz_maths")["summary"]["passed"]


def test_scores_that_numpy_printed_are_scores(run, tmp_path):
    with_metric(run, "hit", ["True", "False", "0.5"], 0.5, aggregation="mean")
    written = import_one(run.folder, tmp_path / "out")
    assert written.statuses == {"matches"}
    assert [graded["score"] for graded in written.graded("quiz_maths", "hit")] == [1, 0, 0.5]


@pytest.mark.parametrize("name", ["totals.json", "totals.jsonl"])
def test_totals_saved_without_the_rest_of_the_results(name, run, clean, tmp_path):
    totals = run.results()["results"]
    totals["quiz_maths"]["details"] = [{"question": "Why?"}]
    (tmp_path / name).write_text(json.dumps(totals, indent=2))
    written = import_one(tmp_path / name, tmp_path / "out")
    assert {key: total["reported"] for key, total in written.totals.items()} == {
        key: total["reported"] for key, total in clean.totals.items()
    }


def test_an_emptied_results_file_is_an_error(run, cli, tmp_path):
    run.results_file.write_text("")
    result = cli("import", run.folder, "--out", tmp_path / "out", exit_code=2)
    assert f"error: {run.results_file}" in result.stderr


@pytest.mark.parametrize(("extra", "benchmark"), [(0, "truthfulqa"), (1, None)])
def test_a_task_with_other_options_is_not_the_catalogue_s(extra, benchmark, run, tmp_path):
    rows = run.rows("quiz_maths")
    for row in rows:
        count = len(row["arguments"]) - extra
        options = {"choices": list("abcdef"[:count]), "labels": [1] + [0] * (count - 1)}
        row["doc"] = {"question": f"Why {row['doc_id']}?", "mc1_targets": options}
    run.write_rows("quiz_maths", rows)
    source = {"dataset_path": "truthful_qa", "dataset_name": "multiple_choice"}
    run.edit_results(lambda r: r["configs"]["quiz_maths"].update(source, test_split="validation"))
    tasks = import_one(run.folder, tmp_path / "out").manifest["tasks"]
    assert {task["name"]: task.get("benchmark") for task in tasks}["quiz_maths"] == benchmark


def test_samples_in_another_folder_pair_by_their_stamp(run, clean, tmp_path):
    (run.folder / "totals").mkdir()
    moved = run.results_file.rename(run.folder / "totals" / run.results_file.name)
    assert_same_rows(import_one(run.folder, tmp_path / "out"), clean)
    (run.folder / moved.name).write_bytes(moved.read_bytes() + b"\n")
    imported = import_files(run.folder, out=tmp_path / "again").imported
    assert sorted(each.manifest.counts["cases"] > 0 for each in imported) == [False, True]


def test_a_function_s_place_in_memory_does_not_change_the_suite(run, tmp_path):
    hashes = set()
    for address in ("0x7f01", "0x7f02"):
        judge = {"judge": f"<function judge at {address}>"}
        run.edit_results(lambda r, j=judge: r["configs"]["quiz_maths"]["metric_list"][0].update(j))
        hashes.add(import_one(run.folder, tmp_path / "out").results("quiz_maths")["suite_version"])
    assert len(hashes) == 1


def test_a_direction_is_passed_on_only_where_the_run_states_it(clean, run, tmp_path):
    facts = clean.results("quiz_science")["metadata"]["evalpack"]
    assert facts["higher_is_better"] == ["acc", "acc_norm"]

    def unstate(results):
        del results["higher_is_better"]["quiz_science"]["acc"]
        del results["configs"]["quiz_science"]["metric_list"][0]["higher_is_better"]

    run.edit_results(unstate)
    written = import_one(run.folder, tmp_path / "out")
    facts = written.results("quiz_science")["metadata"]["evalpack"]
    assert facts["higher_is_better"] == ["acc_norm"]
    assert "higher_is_better" not in written.totals["quiz_science", "acc"]
