"""What the import stage does for every format: finding, privacy, repeats and workers."""

import io
import json
import re
import shutil
import subprocess
import sys
import tarfile
import threading
import time
import zipfile
from pathlib import Path

import duckdb
import fsspec
import pytest

from evalpack.files.writing import DRAFT
from evalpack.importer import import_files
from tests.support.runs import SAMPLE_RUN, SAMPLE_RUNS, RunCopy, files_under, import_one

KEY = "sk-proj-Ab3dEf6hIj9kLm2nOp5qRs8t"


@pytest.fixture
def run(tmp_path):
    return RunCopy(tmp_path / "run")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    out = tmp_path_factory.mktemp("expected")
    import_files(SAMPLE_RUNS, out=out, jobs=1)
    return out


def many_runs(folder, count):
    for number in range(count):
        copy = RunCopy(folder / f"run {number}")
        copy.edit_results(lambda results, number=number: results.update(date=1e9 + number))
    return folder


def test_the_table_gives_the_reported_totals(expected):
    query = """select suite_id, grader_id, avg(value) from read_parquet(?)
        where model like '%Smol%' group by all"""
    rows = duckdb.execute(query, [str(expected / "runs/*/scores.parquet")]).fetchall()
    reported = json.loads(next(SAMPLE_RUN.glob("results*")).read_bytes())["results"]
    assert len(rows) == 6
    for task, grader, mean in rows:
        assert mean == pytest.approx(reported[task][grader if "," in grader else f"{grader},none"])


@pytest.mark.parametrize("kind", ["zip", "gztar", "xztar"])
def test_an_archive_gives_the_same_bytes(kind, expected, tmp_path):
    archive = shutil.make_archive(tmp_path / "é runs", kind, SAMPLE_RUNS)
    import_files(archive, out=tmp_path / "out")
    assert files_under(tmp_path / "out") == files_under(expected)


def test_a_remote_folder_gives_the_same_bytes(expected, tmp_path):
    fsspec.filesystem("memory").put(str(SAMPLE_RUNS), "/remote", recursive=True)
    import_files("memory://remote", out=tmp_path)
    assert files_under(tmp_path) == files_under(expected)


def test_a_second_import_touches_nothing_and_mends_damage(tmp_path):
    first, second = import_files(SAMPLE_RUNS, out=tmp_path).imported
    whole, stamp = files_under(tmp_path), (first.folder / "manifest.json").stat().st_mtime_ns
    (second.folder / "scores.parquet").unlink()
    again = import_files(SAMPLE_RUNS, SAMPLE_RUN, out=tmp_path).imported
    assert [imported.unchanged for imported in again] == [True, False]
    assert (first.folder / "manifest.json").stat().st_mtime_ns == stamp
    assert files_under(tmp_path) == whole


def test_output_inside_the_input_is_not_imported(run):
    for _ in range(2):
        report = import_files(run.folder, out=run.folder / "output")
        assert (len(report.imported), report.errors, report.passed_over) == (1, [], [])


def test_one_bad_run_does_not_stop_the_others(cli, tmp_path):
    tree = many_runs(tmp_path / "tree", 3)
    broken = next((tree / "run 1").glob("results*"))
    broken.write_bytes(broken.read_bytes()[:2000])
    result = cli("import", tree, "--out", tmp_path / "out", "--format", "json", exit_code=2)
    assert f"run 1/{broken.name}, line" in result.stderr
    models = [imported["manifest"]["model"] for imported in json.loads(result.stdout)["imported"]]
    assert models.count("HuggingFaceTB/SmolLM2-135M-Instruct") == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", "hello", "nothing that evalpack can import"),
        ("cut.json", '{"a": [1,', "line 1"),
        (
            "results.json",
            '{"versions": {}, "results": {"t": {"acc": 1}}, "config": 3}',
            "shape of lm-eval",
        ),
        ("runs.zip", "not a zip", "cannot be unpacked"),
    ],
)
def test_unusable_input_is_a_clear_error(name, content, message, cli, tmp_path):
    (tmp_path / name).write_text(content)
    result = cli("import", tmp_path / name, "--out", tmp_path / "out", exit_code=2)
    assert name in result.stderr
    assert message in result.stderr


def test_nothing_private_survives(run, cli, tmp_path):
    def add_secrets(results):
        results["config"]["model_args"] = (
            r"pretrained=C:\Users\Ada Byron\models\tiny,token=plainsecret1,"
            "base_url=https://ada:hunter2pass@gpu7.internal/v1?key=urlsecret9"
        )
        results["config"]["use_cache"] = "/home/ada/cache"
        results["config"]["gen_kwargs"] = {"extra_headers": {"X-Team": "headersecret"}, "note": KEY}
        results["configs"]["quiz_maths"]["dataset_path"] = "/Users/ada/data/plainsecret1"
        results["configs"]["quiz_maths"]["metric_list"][0]["judge"] = {"apiKey": "judgesecret"}

    run.edit_results(add_secrets)
    result = cli("import", run.folder, "--out", tmp_path / "out")
    files = files_under(tmp_path / "out")
    everything = f"{result.stdout}{files}".lower()
    for word in ("ada b", "/ada", "secret", "hunter2", "gpu7", KEY.lower()):
        assert word not in everything
    manifest = json.loads(next(content for name, content in files.items() if "manifest" in name))
    assert manifest["model"] == ".../tiny"
    assert manifest["id"].startswith("tiny-")
    assert manifest["redactions"]["credentials"] >= 4


def test_a_row_s_unknown_fields_and_a_damaged_file_s_name_are_cleaned(run, tmp_path):
    rows = [row | {"error": f"/home/ada/x.py: bad {KEY}"} for row in run.rows("quiz_maths")]
    run.samples_file("quiz_maths").unlink()
    file = run.folder / "pretrained____nas__ada__tiny_quiz_maths.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows) + "{")
    run.edit_results(lambda r: r["config"].update(model_args="pretrained=/nas/ada/tiny"))
    run.results_file.rename(run.folder / "results.json")
    written = import_one(run.folder / "results.json", tmp_path / "out")
    assert "quiz_maths.jsonl, line 4" in written.manifest["unreadable"][0]
    everything = str({k: v for k, v in files_under(written.folder).items() if "json" in k})
    assert not re.search(rf"[/_]ada\b|_ada_|{KEY}", everything)


def test_copies_of_a_run_are_written_once_by_the_first(tmp_path):
    for name in "abc":
        RunCopy(tmp_path / "runs" / name).results_file.rename(tmp_path / f"runs/{name}/{name}.json")
    report = import_files(tmp_path / "runs", out=tmp_path / "out")
    (imported,) = report.imported
    assert (report.errors, imported.manifest.inputs[0].path) == ([], "a.json")


def test_a_key_in_an_answer_is_kept_with_a_warning(run, tmp_path):
    rows = run.rows("word_problems")
    rows[0]["resps"] = [[f"See /home/ada/x:\n{KEY}"]]
    run.write_rows("word_problems", rows)
    written = import_one(run.folder, tmp_path / "out")
    assert written.results("word_problems")["results"][0]["actual_output"] == rows[0]["resps"][0][0]
    (warning,) = written.manifest["warnings"]
    assert "word_problems.results" in warning
    assert KEY not in warning


def test_names_cannot_steer_a_write(run, tmp_path):
    def rename(results):
        results["config"]["model_args"] = {"pretrained": "../../.."}
        names = {"../../escape": "quiz_maths", "CON": "quiz_science", "con": "word_problems"}
        results["results"] = {new: results["results"][old] for new, old in names.items()}
        results["samples"] = {new: run.rows(old) for new, old in names.items()}

    run.edit_results(rename)
    written = import_one(run.results_file, tmp_path / "out")
    assert written.folder.parent == tmp_path / "out/runs"
    suites = sorted(path.name.split(".")[0] for path in tmp_path.rglob("*.suite.evalport.json"))
    assert suites == ["_CON", "_con-2", "escape"]


def test_an_archive_cannot_write_outside_its_folder(cli, tmp_path):
    with tarfile.open(tmp_path / "runs.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../../../evil.json"), io.BytesIO())
    result = cli("import", tmp_path / "runs.tar", "--out", tmp_path / "out", exit_code=2)
    assert "leads out of its folder" in result.stderr


@pytest.mark.slow
def test_an_archive_bomb_is_refused(cli, tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("a.json", "w") as file,
    ):
        for _ in range(300):
            file.write(bytes(1024**2))
    result = cli("import", tmp_path / "bomb.zip", "--out", tmp_path / "out", exit_code=2)
    assert "300 times its size" in result.stderr


@pytest.mark.slow
def test_archives_inside_one_share_its_limit(cli, tmp_path):
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.bin", bytes(100 * 1024**2))
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(5):
            archive.writestr(f"{number}.zip", inner.getvalue())
    result = cli("import", tmp_path / "bomb.zip", "--out", tmp_path / "out", exit_code=2)
    assert result.stderr.count("times its size") == 1


def test_the_manifest_of_our_own_export_is_passed_over_quietly(run, tmp_path):
    manifest = {"generator": "evalpack 1.0", "kind": "export", "id": "a"}
    (run.folder / "manifest.json").write_text(json.dumps(manifest))
    assert import_files(run.folder, out=tmp_path / "out").passed_over == []


def test_our_own_output_is_no_input(run, tmp_path):
    (imported,) = import_files(run.folder, out=run.folder / "output").imported
    again = import_files(run.folder, out=tmp_path / "out")
    assert (len(again.imported), again.passed_over, again.errors) == (1, [], [])
    (error,) = import_files(imported.folder, out=tmp_path / "out").errors
    assert "own output" in error


@pytest.mark.parametrize("manifest", ['{"name": "an app"}', "{"])
def test_another_programs_manifest_hides_no_run(run, tmp_path, manifest):
    (run.folder / "manifest.json").write_text(manifest)
    (run.folder / "mine.evalport.json").write_text("{}")
    assert len(import_files(run.folder, out=tmp_path / "out").imported) == 1


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.parquet", "a.zip", "a.eval"])
def test_a_git_lfs_pointer_is_called_one(tmp_path, name):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12\n"
    (tmp_path / name).write_text(pointer)
    (error,) = import_files(tmp_path / name, out=tmp_path / "out").errors
    assert "git lfs pull" in error


def test_deepevals_hidden_runs_are_found(shared, tmp_path):
    (hidden := tmp_path / "project/.deepeval").mkdir(parents=True)
    content = (shared / "runs/deepeval/latest_test_run.json").read_bytes()
    (hidden / ".latest_test_run.json").write_bytes(content)
    (imported,) = import_files(hidden.parent, out=tmp_path / "out").imported
    assert imported.manifest.format == "deepeval"


def test_a_suite_lends_its_ids_and_regrades_the_answers(cli, tmp_path):
    cli("build", "gsm8k", "--demo", "--out", tmp_path)
    suite = tmp_path / "suites/gsm8k-sample/gsm8k-sample.evalport.json"
    written = import_one(SAMPLE_RUN, tmp_path, suite=suite)
    ids = [case["id"] for case in json.loads(suite.read_bytes())["test_cases"]]
    assert [row["test_case_id"] for row in written.results("word_problems")["results"]][:6] == ids
    assert {t["name"]: t["matched_cases"] for t in written.manifest["tasks"]}["quiz_maths"] == 0
    cli(
        "grade",
        suite,
        written.folder / "word_problems.results.evalport.json",
        "--out",
        tmp_path / "again.json",
    )
    assert json.loads((tmp_path / "again.json").read_bytes())["summary"]["skipped"] == 0


def test_an_unchanged_run_is_cleared_of_what_a_killed_import_left(tmp_path):
    [first] = import_files(SAMPLE_RUN, out=tmp_path).imported
    first.folder.with_name(f".{first.folder.name}.lock").touch()
    shutil.copytree(first.folder, first.folder.with_name(f".{first.folder.name}{DRAFT}") / "new")
    assert import_files(SAMPLE_RUN, out=tmp_path).imported[0].unchanged
    assert list(first.folder.parent.iterdir()) == [first.folder]


@pytest.mark.slow
def test_processes_and_a_dask_cluster_that_loses_a_worker_give_the_same_bytes(tmp_path):
    tree = many_runs(tmp_path / "tree", 60)
    import_files(tree, out=tmp_path / "one", jobs=1)
    import_files(tree, out=tmp_path / "two", jobs=2)
    dask, card = Path(sys.executable).with_name("dask"), tmp_path / "scheduler.json"
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        card,
    ]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    cluster = [
        subprocess.Popen([dask, *words, *common], cwd=tmp_path, stderr=subprocess.DEVNULL)
        for words in commands
    ]

    def kill_a_worker_at_work():
        wait_until(lambda: len(list(tmp_path.glob("dask/runs/*/manifest.json"))) >= 10)
        cluster[1].kill()

    try:
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        killer = threading.Thread(target=kill_a_worker_at_work)
        killer.start()
        report = import_files(
            tree, out=tmp_path / "dask", scheduler=json.loads(card.read_text())["address"]
        )
        killer.join()
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    assert (len(report.imported), report.errors) == (60, [])
    assert (
        files_under(tmp_path / "one")
        == files_under(tmp_path / "two")
        == files_under(tmp_path / "dask")
    )


def wait_until(is_ready):
    deadline = time.monotonic() + 120
    while not is_ready():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_suite_lends_its_case_weights(tmp_path):
    suite = import_one(SAMPLE_RUN, tmp_path / "plain").suite("quiz_science")
    suite["config"] = {"defaults": {"weight": 2}}
    suite["test_cases"][0]["weight"] = 5
    (path := tmp_path / "weighted.evalport.json").write_text(json.dumps(suite))
    written = import_one(SAMPLE_RUN, tmp_path / "out", suite=path)
    weights = written.results("quiz_science")["metadata"]["evalpack"]["case_weights"]
    assert weights == {case["id"]: case.get("weight", 2) for case in suite["test_cases"]}
    assert "case_weights" not in written.results("quiz_maths")["metadata"]["evalpack"]
