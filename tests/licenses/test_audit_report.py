"""What the audit takes, and the one report that it gives."""

import csv
import io
import json
import shutil

import pytest

from evalpack.errors import InputError
from evalpack.importer import import_files
from evalpack.licenses import sources
from evalpack.stages.licenses import audit_licenses
from evalpack.wording import LeftOutWarning
from tests.support.licensed import codes, edit_json, stated, suite_folder
from tests.support.runs import RunCopy

DATASETS = {
    "quiz_maths": "someone/quiz",
    "quiz_science": "someone/quiz",
    "word_problems": "Rowan/hellaswag",
}


def raw_run(folder, model="first", datasets=DATASETS):
    run = RunCopy(folder)

    def change(results):
        results["model_name"] = model
        for task, dataset in datasets.items():
            results["configs"][task]["dataset_path"] = dataset

    edit_json(run.results_file, change)
    return run


@pytest.fixture
def runs(tmp_path):
    raws = [raw_run(tmp_path / "raw" / model, model).folder for model in ("a", "b", "c")]
    return sorted(each.folder for each in import_files(*raws, out=tmp_path / "out").imported)


def rows(report):
    return {source.source: source for source in report.sources}


def test_a_row_for_each_data_set_names_its_tasks_runs_and_every_use(runs):
    report = audit_licenses(runs[0].parent, use="research")
    assert rows(report).keys() == {"someone/quiz", "hellaswag"}
    unknown, known = rows(report)["someone/quiz"], rows(report)["hellaswag"]
    assert unknown.url == "https://huggingface.co/datasets/someone/quiz"
    assert (unknown.hub_ids, known.hub_ids) == (["someone/quiz"], ["Rowan/hellaswag"])
    assert sorted(unknown.tasks) == ["quiz_maths", "quiz_science"]
    assert sorted(known.runs) == [run.name for run in runs] and len(known.paths) == 3
    assert known.uses == {"research": True, "commercial": False, "redistribute": False}
    assert known.allowed and known.evidence and "credit" in known.duties
    assert [f.code for f in report.findings if f.source == "someone/quiz"] == ["LICENSE_UNKNOWN"]


@pytest.mark.parametrize("how", ["folder", "results file", "glob", "archive", "totals"])
def test_raw_output_gets_the_answer_of_its_import(how, tmp_path):
    run = raw_run(tmp_path / "raw")
    imported = audit_licenses(import_files(run.folder, out=tmp_path / "out").imported[0].folder)
    place = {"results file": run.results_file, "glob": f"{run.folder}/*"}.get(how, run.folder)
    if how == "archive":
        place = shutil.make_archive(tmp_path / "run", "zip", run.folder)
    for file in run.folder.glob("samples_*") if how == "totals" else ():
        file.unlink()

    def answers(report):
        return {s.source: (s.uses, s.hub_ids, sorted(s.tasks)) for s in report.sources}

    report = audit_licenses(place)
    assert answers(report) == answers(imported)
    assert report.sources[0].path.startswith(str(tmp_path))


def test_raw_output_beside_ours_is_audited_and_a_mere_table_is_named(tmp_path):
    suite_folder(tmp_path / "gsm8k", "gsm8k")
    raw_run(tmp_path / "raw")
    (tmp_path / "notes.csv").write_text("question,answer\na,b\n")
    with pytest.warns(LeftOutWarning, match=r"imported\): [^,]*notes.csv$"):
        assert rows(audit_licenses(tmp_path)).keys() == {"gsm8k", "someone/quiz", "hellaswag"}


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("arc_easy", "arc"),
        ("ARC-Challenge", "arc"),
        ("mmlu_anatomy", "mmlu"),
        ("allenai/ai2_arc", "arc"),
        ("https://huggingface.co/datasets/openai/gsm8k", "gsm8k"),
        ("aps/super_glue:boolq", "boolq"),
        ("someone/quiz", "someone/quiz"),
    ],
)
def test_hub_ids_and_task_names(name, source):
    assert list(rows(audit_licenses(name))) == [source]


def test_one_configs_licence_does_not_clear_the_whole_data_set():
    report = audit_licenses("aps/super_glue")
    assert rows(report)["boolq"].allowed and not report.allowed


@pytest.mark.parametrize("name", ["output/suits", "no_such_task", "runs/results.json"])
def test_a_mistyped_path_is_no_hub_id(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "output").mkdir()
    with pytest.raises(InputError, match="does not exist"):
        audit_licenses(name)


@pytest.mark.parametrize("name", ["someone/quiz", "quiz_maths quiz_science"])
def test_an_exception_names_the_hub_id_or_the_tasks(name, runs, tmp_path):
    file = tmp_path / "policy.toml"
    file.write_text(
        "".join(f'[[exceptions]]\nsource = "{n}"\nreason = "a"\n' for n in name.split())
    )
    report = audit_licenses(runs, use="research", policy=file)
    assert report.allowed and "EXCEPTION_UNUSED" not in codes(report, "warning")


def test_an_import_that_kept_its_data_set_only_among_the_settings(runs):
    for file in runs[0].glob("*.evalport.json"):
        edit_json(file, lambda document: document["metadata"]["evalpack"].pop("source"))
    assert rows(audit_licenses(runs[0])).keys() == {"someone/quiz", "hellaswag"}


def test_only_the_first_of_like_runs_is_opened(runs, monkeypatch):
    opened, read = [], sources._read_head
    monkeypatch.setattr(sources, "_read_head", lambda path: opened.append(path) or read(path))
    for places in (runs[0].parent, runs, f"{runs[0].parent}/*"):
        opened.clear()
        assert len(rows(audit_licenses(places))["hellaswag"].runs) == 3
        assert len({path.parent for path in opened}) == 1


@pytest.mark.parametrize("run", [0, 1, 2])
@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda run: (run / "LICENSES/MIT.txt").unlink(), "TEXT_MISSING"),
        (lambda run: swap(run / "ATTRIBUTION.md", "Rowan Z", "Xxxxx Z"), "ATTRIBUTION_MISSING"),
        (lambda run: swap(next(run.glob("word*.suite*")), '"MIT"', '"0BSD"'), "LEDGER_DIFFERS"),
        (lambda run: suite_folder(run / "more", "piqa"), "ASSENT_REQUIRED"),
    ],
)
def test_a_change_to_any_one_run_is_seen(run, spoil, code, runs):
    spoil(runs[run])
    [path] = [f.path for f in audit_licenses(runs[0].parent).findings if f.code == code]
    assert path.startswith(str(runs[run]))


def swap(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_runs_of_one_task_on_other_data_are_not_alike(runs, tmp_path):
    other = raw_run(tmp_path / "d", "d", DATASETS | {"quiz_maths": "another/quiz"})
    import_files(other.folder, out=tmp_path / "out")
    assert len(rows(audit_licenses(tmp_path / "out"))["another/quiz"].runs) == 1


def test_every_format_has_the_same_rows_and_keeps_text_as_text(cli, tmp_path):
    folder = suite_folder(tmp_path / "quiz", stated("CC-BY-NC-4.0", holder="=1+1 | [a](b)"))

    def shown(form, use="research", exit_code=0):
        words = ["licenses", "audit", folder, "arc_easy", "--format", form, "--use", use]
        return cli(*words, exit_code=exit_code).stdout

    arc, quiz = csv.DictReader(io.StringIO(shown("csv")))
    assert (arc["Hub id"], arc["Tasks"], arc["Commercial"]) == (
        "allenai/ai2_arc",
        "arc_easy",
        "yes",
    )
    assert "first-hand" in arc["Evidence"] and quiz["Rights holder"].startswith("'=")
    assert "forbids commercial use. (commercial)" in quiz["Refusals"]
    assert "| quiz | CC-BY-NC-4.0 | yes | no | no |" in shown("markdown")
    assert "[a](b)" not in shown("markdown", "commercial", exit_code=1)
    assert "Hub id: allenai/ai2_arc" in shown("text")
    kept = {"source", "path", "license", "allowed", "holder", "duties"}
    assert all(kept <= row.keys() for row in json.loads(shown("json"))["sources"])
    cli("licenses", "audit", "arc", "--out", tmp_path / "audit.csv")
    assert (tmp_path / "audit.csv").read_text().startswith("Data set,")
