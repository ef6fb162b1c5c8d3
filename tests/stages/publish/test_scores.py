"""`--scores-only`, and the table of scores on a card."""

import base64
import io
import json
import os
import re
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from evalpack.errors import InputError
from evalpack.importer import import_files
from evalpack.scoring.leaderboard_text import records
from evalpack.spec.documents import write_document
from evalpack.spec.model import RunProvider
from evalpack.stages.publish import publish
from evalpack.stages.scores import score_table
from tests.stages.publish.test_layout import ADDRESS, LOAD, MIT, REPO, card_of
from tests.support.licensed import answered, codes, own_benchmark, quiz, stated, suite_folder
from tests.support.result_sets import graded, row, write_run
from tests.support.runs import RunCopy

SECRET = "zanzibar"


def everything_sent(hub):
    """Each request's body, with its files decoded and its Parquet unpacked."""
    parts = []
    for request in hub.requests:
        parts += [request.path.encode(), request.body]
        parts += map(base64.b64decode, re.findall(rb'"content": "([\w+/=]+)"', request.body))
        if request.body.startswith(b"PAR1"):
            table = pq.read_table(io.BytesIO(request.body))
            parts.append(json.dumps([table.to_pylist(), str(table.schema)]).encode())
    return b"\n".join(parts).decode(errors="replace")


def scores_in(path):
    """Without the suites, a table cannot tell that two runs had different prompts."""
    found = records(score_table(path))
    return {
        (r.run_id, r.model, r.benchmark, r.metric): (
            *(r.value, r.low, r.high, r.cases, r.tags),
            set(r.flags) - {"different prompts"},
        )
        for r in found
    }


def texts_in(folder):
    """The start of every question, answer and reply that is too long to turn up by chance."""
    for file in folder.glob("*.evalport.json"):
        document = json.loads(file.read_bytes())
        for each in document.get("test_cases") or document["results"]:
            for text in (each.get(key) for key in ("input", "expected_output", "actual_output")):
                yield from re.findall(r"[A-Za-z][A-Za-z ]{23}", str(text))[:3]


def test_an_import_sends_its_scores_and_none_of_its_text(cli, hub, tmp_path):
    [run] = import_files(RunCopy(tmp_path / "raw").folder, out=tmp_path).imported
    texts = set(texts_in(run.folder))
    assert len(texts) > 10 and codes(publish(run.folder, REPO)) == ["LICENSE_UNKNOWN"]
    cli("publish", run.folder, "--repo", REPO, "--scores-only")
    sent = everything_sent(hub)
    assert "word_problems" in sent and not [text for text in texts if text in sent]
    assert scores_in(ADDRESS) == scores_in(run.folder)
    assert "license:" not in card_of(hub) and "licence audit" not in card_of(hub)
    cli("validate", ADDRESS, "--strict")
    cli("diff", run.folder, ADDRESS)


def test_no_free_text_of_a_result_gets_through(hub, tmp_path):
    notes = {"note": SECRET, "evalpack": {"answer": SECRET, "cluster": SECRET, "reply": SECRET}}
    worded = {"reason": SECRET, "metadata": notes | {"openeval.raw_score": [1, SECRET]}}
    rows = [
        row(f"Where is {SECRET}?", "P", graded(f"is-{SECRET}", 1.0) | worded | {"type": "regex"}),
        row("b", "F", graded(f"names-{SECRET}", 0.0) | worded | {"type": "llm_judge"}),
        row("c", "E") | {"error": {"type": "timeout", "message": SECRET, "code": SECRET}},
    ]
    rows = [each | {"actual_output": SECRET, "metadata": notes} for each in rows]
    fields = {"provider": {"model": "m", "extra": {"system": SECRET}}}
    settings = {"settings": {"prompt": SECRET}, "run_settings": {"a": SECRET}, "judges": SECRET}
    path = write_run(tmp_path / "r.json", rows, fields=fields, **settings)
    assert publish(path, REPO, scores_only=True).status == "published"
    assert SECRET not in everything_sent(hub) and scores_in(ADDRESS) == scores_in(path)


def test_a_graders_id_does_not_give_the_answer_away(cli, hub, tmp_path):
    suite = own_benchmark(tmp_path, no_repost=True)
    cli("run", suite, "--provider", "command", "--command", "cat", "--out", tmp_path / "r.json")
    ids = [
        each["id"]
        for each in json.loads(next(suite.glob("*.evalport.json")).read_text())["graders"]
    ]
    assert publish(tmp_path / "r.json", REPO, scores_only=True).status == "published"
    assert len(ids) == 2 and not [each for each in ids if each in everything_sent(hub)]


def test_a_run_with_only_totals(hub, tmp_path):
    raw = RunCopy(tmp_path / "raw")
    for file in raw.folder.glob("samples_*"):
        file.unlink()
    [run] = import_files(raw.folder, out=tmp_path).imported
    assert "ONLY_TOTALS" in codes(publish(run.folder, REPO))
    publish(run.folder, REPO, scores_only=True)
    publish(suite_folder(tmp_path / "arc", "arc"), REPO)
    assert scores_in(ADDRESS) == scores_in(run.folder) and "(total only" in card_of(hub)


def test_an_edited_run_is_refused_and_not_sent_whole(hub, tmp_path):
    [run] = import_files(RunCopy(tmp_path / "raw").folder, out=tmp_path).imported
    (run.folder / "ATTRIBUTION.md").write_text("Edited.")
    assert codes(publish(run.folder, REPO, scores_only=True)) == ["FILE_CHANGED"]
    assert not hub.requests


def test_the_card_opens_with_the_scores_of_every_checkpoint(hub, tmp_path):
    for step, answer in ((1000, "2"), (900, "3")):
        results = answered(quiz(MIT), "4", answer, provider=RunProvider(model="tiny"))
        results.metadata["evalpack"]["tags"], results.run_id = {"step": str(step)}, f"r{step}"
        write_document(results, tmp_path / f"{step}.json")
        publish(tmp_path / f"{step}.json", REPO)
        title = "# tiny (step=1000)" if step == 1000 else "# name"
        assert card_of(hub).split("\n---\n")[1].startswith(f"\n{title}\n\n| Run | quiz |")
    assert re.findall(r"^\| (tiny .+?) \| (\d.+) \|$", card_of(hub).replace("\\", ""), re.M) == [
        ("tiny (step=900)", "50.0 [9.5, 90.5]"),
        ("tiny (step=1000)", "100.0 [34.2, 100.0]"),
    ]


def test_a_models_results_for_many_suites_are_one_column(tmp_path):
    for number in range(7):
        suite = quiz(stated("MIT", f"quiz{number}"))
        results = answered(suite, "4", "2", provider=RunProvider(model="tiny"))
        write_document(results, tmp_path / f"{number}.json")
    card = publish(tmp_path, REPO, dry_run=True).card.replace("\\", "")
    rows = "".join(f"| quiz{number} | 100.0 [34.2, 100.0] |\n" for number in range(7))
    assert f"| Benchmark | tiny |\n| --- | --- |\n{rows}" in card


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["lm-eval", "lighteval", "inspect", "promptfoo", "deepeval"])
def test_real_runs_keep_their_scores_and_lose_their_text(folder, shared, hub, tmp_path):
    runs = import_files(shared / "runs" / folder, out=tmp_path).imported
    assert not publish(tmp_path / "runs", REPO, scores_only=True).refused
    sent = everything_sent(hub)
    assert not [text for run in runs for text in set(texts_in(run.folder)) if text in sent]
    assert scores_in(hub.clone(REPO, tmp_path / "clone")) == scores_in(tmp_path / "runs")
    assert not re.search(r"\.\d{9}", card_of(hub))


@pytest.mark.slow
def test_load_dataset_gives_the_verdicts(hub, tmp_path):
    [run] = import_files(RunCopy(tmp_path / "raw").folder, out=tmp_path).imported
    commit = publish(run.folder, REPO, scores_only=True).commit
    environment = os.environ | hub.environment(tmp_path / "home")
    loaded = subprocess.check_output([sys.executable, "-c", LOAD, REPO, commit], env=environment)
    rows, own = (
        dict(json.loads(loaded))[run.folder.name],
        pq.read_table(run.folder / "scores.parquet"),
    )
    keys = ("case_id", "grader_id", "score", "case_passed")
    assert sorted([r[k] for k in keys] for r in rows) == sorted(
        [r[k] for k in keys] for r in own.to_pylist()
    )
    assert not any(each["output"] or each["reason"] for each in rows)


@pytest.mark.parametrize(
    "label",
    [
        f"Where on earth is {SECRET}?",
        f"Locate {SECRET}",
        SECRET,
        f"{{{{city}}}} or {SECRET}?",
        f"prompt.txt: Where on earth is {SECRET}?",
        "桑给巴尔在哪里",
    ],
)
@pytest.mark.parametrize("providers", [["echo", "echo"], ["echo", "other"]])
def test_a_task_that_is_named_after_its_question_is_not_sent(label, providers, hub, tmp_path):
    question = label.removeprefix("prompt.txt: ").replace("{{city}}", "Rome")
    prompts = [{"raw": question, "label": label}, {"raw": "Why?", "label": "second"}]
    rows = [
        {"promptIdx": at, "testIdx": 0, "success": True, "score": 1, "provider": {"id": provider}}
        | {"prompt": prompt, "response": {"output": "Here."}, "latencyMs": 1}
        for at, (prompt, provider) in enumerate(zip(prompts, providers, strict=True))
    ]
    (tmp_path / "out.json").write_text(json.dumps({"results": {"version": 3, "results": rows}}))
    [run] = import_files(tmp_path / "out.json", out=tmp_path, from_format="promptfoo").imported
    with pytest.raises(InputError, match="quotes a prompt"):
        publish(run.folder, REPO, scores_only=True)
    assert not hub.requests


@pytest.mark.parametrize("raw", [[7301, 7302], [7301, [0.25, 0.75]], {"gold": 7301}, "7301"])
def test_the_labels_that_a_metric_is_made_of_stay_behind(raw, hub, tmp_path):
    f1 = graded("f1", None) | {"metadata": {"openeval.raw_score": raw}}
    path = write_run(tmp_path / "r.json", [row("a", "P", graded("acc", 1.0), f1)])
    publish(path, REPO, scores_only=True)
    [sent] = (content for name, content in hub.files(REPO).items() if ".results." in name)
    assert b"7301" not in sent and scores_in(ADDRESS) == scores_in(path)


@pytest.mark.parametrize(
    ("case_id", "subset"),
    [("{n}", "{answer}"), ("{answer}", "all"), ("q{n}-is-{answer}-an-island-or-a-town", "all")],
)
def test_ids_and_subsets_that_are_text_stay_behind(case_id, subset, hub, tmp_path):
    rows = []
    for n, answer in enumerate([SECRET, f"old{SECRET}", f"new{SECRET}"]):
        facts = {"subset": subset.format(answer=answer), "answer": answer}
        reply = {"actual_output": f"Is {answer} an island or a town? {answer}"}
        name = case_id.format(n=n, answer=answer)
        rows.append(row(name, "P", graded("g", 1.0)) | reply | {"metadata": {"evalpack": facts}})
    path = write_run(tmp_path / "r.json", rows, averaging="subsets")
    publish(path, REPO, scores_only=True)
    assert SECRET not in everything_sent(hub) and scores_in(ADDRESS) == scores_in(path)
