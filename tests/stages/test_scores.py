"""The table of many runs: its lines, columns and marks, in every format."""

import csv
import io
import json
import random
import shutil

import pytest
from click.testing import CliRunner

import evalpack
from evalpack.cli import main
from evalpack.errors import InputError
from evalpack.scoring.statistics import wilson
from evalpack.spec.tags import tags_in
from evalpack.stages.scores import score_table, scores
from tests.support.lm_eval_runs import write_lm_eval_run
from tests.support.result_sets import rows, total, write_manifest, write_run, write_suite

FORMATS = ("text", "markdown", "csv", "latex", "json")


def cli(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)))
    assert done.exit_code == 0, done.output
    return done.stdout


def listed(*arguments):
    return json.loads(cli("scores", *arguments, "--format", "json"))


@pytest.fixture
def harness(tmp_path):
    """Writes an lm-eval run of two tasks, changes its results file, and imports it."""

    def run(name, change=None, samples=True, arguments="", sizes=(20, 20), **options):
        folder = write_lm_eval_run(tmp_path / "in" / name, name, max(sizes), len(sizes))
        [path] = folder.glob("results_*")
        results = json.loads(path.read_text())
        results["config"]["model_args"] = f"pretrained=acme/tiny,{arguments}"
        for task, size in zip(results["results"], sizes, strict=True):
            [file] = folder.glob(f"samples_{task}_*")
            lines = file.read_text().splitlines(keepends=True)[:size]
            passes = sum(json.loads(line)["exact_match"] for line in lines)
            results["results"][task]["exact_match,none"] = passes / size
            results["n-samples"][task] = {"original": size, "effective": size}
            file.write_text("".join(lines)) if samples else file.unlink()
        results["model_name"] = name
        if change:
            change(results)
        path.write_text(json.dumps(results))
        [imported] = evalpack.import_files(folder, out=tmp_path / "out", **options).imported
        return imported.folder

    return run


@pytest.fixture
def run(tmp_path):
    def write(name, results, suite="quiz", **facts):
        fields = {"run_id": name, "provider": {"model": name}}
        return write_run(
            tmp_path / f"{len(list(tmp_path.iterdir()))}.json", results, suite, fields, **facts
        )

    return write


def grouped(way=None):
    def change(results):
        values = [each["exact_match,none"] for each in results["results"].values()]
        sizes = [each["effective"] for each in results["n-samples"].values()]
        weights = sizes if way == "size" else [1] * len(sizes)
        mean = sum(v * w for v, w in zip(values, weights, strict=True)) / sum(weights)
        results["group_subtasks"] = {"sums": list(results["results"])}
        results["results"]["sums"] = {"exact_match,none": mean} if way else {"alias": "sums"}

    return change


@pytest.mark.parametrize(
    ("settings", "model", "tags"),
    [
        ({"model_args": {"revision": "step900"}}, "m", {"revision": "step900", "step": "900"}),
        ({"model_config": {"revision": "main", "subfolder": None}}, "m", {}),
        ({}, ".../checkpoint-0500", {"step": "500"}),
        ({}, "stepfun/step-1o", {}),
        (
            {"model_args": {"peft": "a/b", "load_in_4bit": "True"}},
            "m",
            {"adapter": "a/b", "quantisation": "4bit"},
        ),
        (
            {"model_args": {"load_in_8bit": False, "quantization": "awq"}},
            "m",
            {"quantisation": "awq"},
        ),
        ({"task_args": {"revision": "of the data"}}, "m", {}),
    ],
)
def test_the_tags_that_settings_name(settings, model, tags):
    assert tags_in(settings, model) == tags


def test_checkpoints_keep_their_tags_everywhere_and_are_ordered_by_step(harness, tmp_path):
    for step in (1000, 20, 300):
        folder = harness(f"s{step}", arguments=f"revision=step{step}", tags={"lr": 3e-5})
    tags = {"revision": "step300", "step": "300", "lr": "3e-05"}
    assert json.loads((folder / "manifest.json").read_text())["tags"] == tags
    assert json.loads(evalpack.load(folder).to_pandas()["tags"][0]) == tags
    found = listed(tmp_path / "out", "--by", "step", "--benchmark", "sums_0")
    assert [each["tags"]["step"] for each in found] == ["20", "300", "1000"]
    name = "acme/tiny (revision=step300, lr=3e-05)"
    assert name in cli("scores", tmp_path / "out")
    assert evalpack.diff(folder, folder).new_name == name


def test_a_tag_holds_until_it_is_given_again_and_keeps_no_key(harness, tmp_path):
    harness("a", tags={"lr": "1", "note": "sk-proj-" + "a1B2" * 12})
    source, out = tmp_path / "in" / "a", tmp_path / "out"
    evalpack.import_files(source, out=out, tags={"lr": "2"})
    assert evalpack.import_files(source, out=out).imported[0].unchanged
    assert listed(out)[0]["tags"]["lr"] == "2"
    assert not any(b"a1B2" in path.read_bytes() for path in out.rglob("*.json"))
    with pytest.raises(InputError, match="KEY=VALUE"):
        evalpack.import_files(source, out=out, tags={"a b": "1"})


def test_runs_of_one_model_are_told_apart_by_what_differs(harness):
    runs = [harness(name, arguments=f"dtype={name}") for name in ("float16", "float32")]
    labels = [line.label for line in score_table(runs).lines]
    assert labels == ["acme/tiny (dtype=float16)", "acme/tiny (dtype=float32)"]


def test_each_model_of_one_run_has_its_own_line(tmp_path):
    for model, outcomes in (("a", "PPPF"), ("b", "PFFF")):
        fields = {"provider": {"model": model}}
        write_run(tmp_path / f"{model}.json", outcomes, f"quiz ({model})", fields)
    found = [(each["model"], each["benchmark"], each["value"]) for each in listed(tmp_path)]
    assert found == [("a", "quiz", 0.75), ("b", "quiz", 0.25)]
    assert evalpack.load(tmp_path).runs[0].model is None


@pytest.mark.parametrize("way", ["size", "plain", None])
def test_a_group_is_one_column_and_totals_alone_give_the_same_figures(harness, way):
    folder = harness("a", grouped(way), sizes=(30, 10))
    parts = evalpack.load(folder).to_pandas().groupby("suite_id")["score"]
    right = parts.mean().mean() if way == "plain" else parts.sum().sum() / 40
    [whole] = listed(folder)
    assert (whole["benchmark"], whole["cases"]) == ("sums", 40)
    assert whole["value"] == pytest.approx(right)
    assert whole["flags"] == ([] if way else ["ours"])
    (folder.parents[2] / "in" / "a").rename(folder.parents[2] / "in" / "moved")
    [bare] = listed(harness("a", grouped(way), samples=False, sizes=(30, 10)))
    assert bare["flags"] == ["total only", *whole["flags"]]
    assert (bare["metric"], bare["value"], bare["cases"]) == ("exact_match", whole["value"], 40)
    if way != "plain":
        assert (bare["low"], bare["high"]) == pytest.approx(wilson(right * 40, 40))
    opened = scores(folder, subsets="sums")
    assert opened["benchmark"].tolist() == ["sums", "sums/sums_0", "sums/sums_1"]
    assert opened["value"].tolist()[1:] == parts.mean().tolist()


def test_a_group_with_weights_of_its_own_has_the_harnesss_total(shared, tmp_path):
    source = shared / "more-runs/opencompass"
    config = next(p for p in sorted(source.rglob("*.py")) if "quiz_science=4" in p.read_text())
    run = shutil.copytree(config.parents[1], tmp_path / "in")
    for path in (*run.glob("configs/*.py"), *run.glob("summary/*")):
        text = path.read_text().replace("quiz_science=4", "quiz_science=18")
        text = text.replace("name='quiz',", "name='unused',").replace("66.67", "55.00")
        path.write_text("".join(s for s in text.splitlines(True) if not s.startswith("quiz,")))
    [imported] = evalpack.import_files(run, out=tmp_path).imported
    assert imported.adds_up
    found = {each["benchmark"]: each["value"] for each in listed(imported.folder)}
    assert found["quiz-weighted"] == pytest.approx((2 * 1.0 + 18 * 0.5) / 20)


def test_an_edited_task_changes_its_groups_score(harness):
    folder = harness("a", grouped("size"))
    before = listed(folder)[0]["value"]
    path = folder / "sums_0.results.evalport.json"
    document = json.loads(path.read_text())
    next(each for each in document["results"] if each["passed"])["passed"] = False
    path.write_text(json.dumps(document))
    assert listed(folder)[0]["value"] == pytest.approx(before - 1 / 40)


def test_an_import_gives_a_group_with_no_total_ours(harness, tmp_path):
    value = listed(harness("a", grouped()))[0]["value"]
    assert f"sums: {value:.2%} (ours" in cli("import", tmp_path / "in", "--out", tmp_path / "out")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda results: results.update(chat_template_sha="abc"), "chat templates differ"),
        (lambda results: results["n-shot"].update(sums_0=5), "shot counts differ (0, then 5)"),
    ],
)
def test_totals_alone_are_checked_for_shots_and_chat_templates(harness, change, said):
    plain, other, odd = (harness(n, c, False) for n, c in (("a", None), ("b", None), ("c", change)))
    assert said in "".join(evalpack.diff(plain, odd).differences)
    found = scores(plain, other, odd, benchmarks="sums_0")["flags"]
    assert ["different prompts" in flags for flags in found] == [False, False, True]


def test_a_limited_run_of_totals_is_partial(harness):
    folder = harness("a", lambda r: r["n-samples"]["sums_0"].update(original=99), samples=False)
    assert ["partial" in each["flags"] for each in listed(folder)] == [True, False]


def test_one_benchmark_is_one_column_unless_a_run_has_it_twice(run, tmp_path):
    ours, theirs = run("a", "PF", "gsm8k", benchmark="gsm8k"), run("b", "PP", "lighteval|gsm8k|0")
    third = run("c", "PP", "gsm8k_cot", benchmark="gsm8k")
    assert set(scores(ours, theirs, third)["benchmark"]) == {"gsm8k"}
    run("c", "FF", "gsm8k", benchmark="gsm8k")
    found = scores(tmp_path).set_index(["model", "benchmark"])["value"]
    assert found["c"].to_dict() == {"gsm8k": 0, "gsm8k_cot": 1}


@pytest.mark.parametrize("seed", range(8))
def test_within_noise_is_what_diff_finds_not_significant(run, seed):
    draw = random.Random(seed)
    best = draw.choices("PF", k=60)
    worse = ["F" if draw.random() < seed / 20 else each for each in best]
    shuffled = draw.sample(rows(worse), 60)
    paths = run("a", "".join(best)), run("b", shuffled)
    [change] = [row for row in evalpack.diff(*paths).score_changes if row.metric == "passed"]
    expected = "best" if worse == best else "within noise" if change.p_value >= 0.05 else None
    assert [each["standing"] for each in listed(*paths)] == ["best", expected]


def test_a_partial_score_is_never_the_best_and_sorting_puts_the_highest_first(run):
    paths = run("a", "PFFF"), run("b", "PPPF"), run("c", "PP")
    found = [(each["model"], each["standing"]) for each in listed(*paths, "--sort", "quiz")]
    assert found == [("c", None), ("b", "best"), ("a", "within noise")]


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_has_the_marks(run, form):
    paths = run("a", "PPPF", shots=0), run("b", "PP", shots=5), run("c", "PPEF", shots=0)
    text = cli("scores", *paths, "--format", form)
    assert all(flag in text for flag in ("partial", "incomplete", "different prompts"))


def test_names_stay_text(run):
    path = run("=1+1|[a](b)<i>\\input{x}_&%\x1b[2J", "PF", "@cmd\n|$x$")
    [row] = csv.DictReader(io.StringIO(cli("scores", path, "--format", "csv")))
    assert (row["model"][:5], row["'@cmd\\n|$x$"]) == ("'=1+1", "0.5")
    assert "\x1b" not in cli("scores", path) + cli("scores", path, "--format", "csv")
    assert r"\=1+1\|\[a\](b)\<i\>" in cli("scores", path, "--format", "markdown")
    latex = cli("scores", path, "--format", "latex")
    assert r"\textless{}i\textgreater{}\textbackslash{}input\{x\}\_\&\%" in latex


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("benchmarks", "It has: quiz"),
        ("metrics", "first has: match"),
        ("by", "no run has the tag"),
        ("sort", "no benchmark"),
    ],
)
def test_a_name_that_is_not_there_is_an_error(run, option, message):
    with pytest.raises(InputError, match=message):
        scores(run("a", "PF"), **{option: "nothing"})


def test_an_import_of_many_runs_ends_in_a_few_lines(tmp_path):
    for number in range(6):
        write_lm_eval_run(tmp_path / "in" / str(number), f"m{number}", 3, 2)
    lines = cli("import", tmp_path / "in", "--out", tmp_path / "out").splitlines()
    assert len(lines) < 6
    assert "6 runs" in lines[0] and "12 tasks, 36 cases, 36 results" in lines[0]
    assert lines[1] == "  Totals: matches, 12"


def test_a_table_asked_of_export_or_report_points_to_scores(tmp_path):
    for number in range(21):
        write_run(tmp_path / "in" / str(number % 2) / f"{number}.json", "PF", f"quiz{number}")
    with pytest.raises(InputError, match="evalpack scores PATH --format csv"):
        evalpack.export_files(tmp_path / "in", to="csv", out=tmp_path / "out")
    with pytest.raises(InputError, match="evalpack scores PATH --format csv"):
        evalpack.report(tmp_path / "in", tmp_path / "out" / "scores.CSV")
    assert not (tmp_path / "out").exists()


def test_grade_and_run_take_tags_and_grading_again_keeps_them(tmp_path):
    suite, answers = write_suite(tmp_path / "quiz.json", ["Is it?"]), tmp_path / "answers.jsonl"
    answers.write_text('{"id": "c0", "output": "yes"}')
    out = tmp_path / "out"
    for step in (10, 9):
        cli(
            "grade",
            suite,
            answers,
            "--model",
            "m",
            "--tag",
            f"step={step}",
            "--out",
            out / f"{step}.json",
        )
    cli("grade", suite, out / "9.json", "--tag", "judge=new", "--out", out / "again.json")
    asking = "--provider", "command", "--command", "echo yes", "--model", "m"
    cli("run", suite, *asking, "--tag", "step=100", "--out", out / "100.json")
    found = evalpack.scores(out, by="step")
    again = {"step": "9", "judge": "new"}
    assert found["tags"].tolist() == [{"step": "9"}, again, {"step": "10"}, {"step": "100"}]
    assert found["run_id"].is_unique


@pytest.mark.parametrize(
    ("metric", "reported", "facts", "value"),
    [
        ("accuracy", 0.8, {}, 0.8),
        ("accuracy", 0.8, {"in_percent": True}, 0.008),
        ("bleu_max", 40.0, {}, 0.4),
        ("bleu", 40.0, {"in_percent": True}, 40.0),
        ("word_perplexity", 0.5, {}, 0.5),
    ],
)
def test_a_total_alone_is_on_the_scale_of_rows(tmp_path, metric, reported, facts, value):
    folder = write_manifest(tmp_path, totals=[total(metric, reported, **facts)])
    assert listed(folder)[0]["value"] == pytest.approx(value)


def test_gate_and_diff_read_a_total_in_percent_as_a_share(tmp_path):
    old = write_manifest(tmp_path / "old", totals=[total("accuracy", 0.5)])
    new = write_manifest(tmp_path / "new", totals=[total("accuracy", 40.0, in_percent=True)])
    assert not evalpack.gate(new, min_score=0.8, allow_partial=True).passed
    assert evalpack.gate(new, min_score=0.4, allow_partial=True).passed
    assert not evalpack.gate(new, baseline=old, max_drop=0.09, allow_partial=True).passed
    found = evalpack.diff(old, new)
    assert not found.passed and found.score_changes[0].change == pytest.approx(-0.1)
