"""Small output folders under any licence, and ways to spoil them."""

import json
import subprocess
import sys
from pathlib import Path

from evalpack.files.parquetfile import write_parquet
from evalpack.grading.engine import Answer, Engine
from evalpack.grading.resultset import Outcomes, result_set
from evalpack.licenses import ledger
from evalpack.licenses.notices import write_notices
from evalpack.output.folder import draft_folder
from evalpack.output.manifest import Manifest, file_record
from evalpack.scoring.table import scores_table
from evalpack.spec.documents import write_document
from evalpack.spec.facts import RunFacts
from evalpack.spec.model import SPEC_VERSION, Grader, Suite, TestCase
from evalpack.stages.build import build_suites
from evalpack.tables import cases_table


def stated(license, name="quiz", **more):
    return ledger.user_entry(name, license, **{"holder": "Quiz Ltd", **more})


def quiz(entry, question="What is 1 + 1?", **facts):
    cases = [
        TestCase(id=f"c{n}", input=text, expected_output=answer, graders=["match"])
        for n, (text, answer) in enumerate([("What is 2 + 2?", "4"), (question, "2")])
    ]
    return Suite(
        version=SPEC_VERSION,
        id=entry.source,
        metadata={"evalpack": {"license": entry.metadata(), **facts}},
        graders=[Grader("match", "exact_match")],
        test_cases=cases,
    )


def answered(suite, *outputs, **options):
    answers = [Answer(f"c{n}", output) for n, output in enumerate(outputs)]
    results = Engine(suite).grade(answers)
    return result_set(
        suite, Outcomes(results), RunFacts(), run_id="run", results=results, **options
    )


def suite_folder(folder, *entries, **quiz_options):
    """A suite for each entry, or for each name in the ledger."""
    entries = [ledger.entry_for(each) if isinstance(each, str) else each for each in entries]
    files = {e: [f"{e.source}.evalport.json", f"{e.source}.parquet"] for e in entries}
    with draft_folder(folder) as draft:
        for entry, (document, table) in files.items():
            suite = quiz(entry, **quiz_options)
            write_document(suite, draft.path / document)
            write_parquet(cases_table(suite), draft.path / table)
        write_notices(draft.path, files)
        draft.commit(Manifest(kind="suite", id=folder.name))
    return folder


def run_folder(folder, entry, *outputs):
    suite = quiz(entry)
    results = answered(suite, *outputs)
    with draft_folder(folder) as draft:
        write_document(suite, draft.path / "quiz.suite.evalport.json")
        write_document(results, draft.path / "quiz.results.evalport.json")
        write_parquet(scores_table(results), draft.path / "scores.parquet")
        write_notices(draft.path, entry)
        draft.commit(Manifest(kind="run", id=folder.name))
    return folder


def own_benchmark(folder, sample=None, **settings):
    """What `build` makes of a user's TOML file with these top-level settings."""
    (folder / "sums.csv").write_text("question,answer\nWhat is 1 + 1?,2\nWhat is 2 + 3?,5\n")
    lines = [f"{key} = {json.dumps(value)}" for key, value in {"name": "sums", **settings}.items()]
    tables = ["[source]", 'file = "sums.csv"', "[answer]", 'kind = "number"']
    (folder / "sums.toml").write_text("\n".join(lines + tables))
    [built] = build_suites(str(folder / "sums.toml"), folder / "output", sample=sample).suites
    return built.path.parent


def edit_json(path, change):
    value = json.loads(path.read_bytes())
    change(value)
    path.write_text(json.dumps(value))


def rehash(folder):
    """Make the manifest agree with files that were edited."""

    def refresh(manifest):
        for output in manifest["outputs"]:
            record = file_record(folder / output["path"], "")
            output.update(sha256=record.sha256, bytes=record.bytes)

    edit_json(folder / "manifest.json", refresh)
    return folder


def codes(report, severity="refusal"):
    return sorted({finding.code for finding in report.findings if finding.severity == severity})


def reuse_lint(folder):
    """The real `reuse lint`'s report, once it has passed."""
    command = [Path(sys.executable).with_name("reuse"), "--no-multiprocessing", "--root", folder]
    done = subprocess.run([*command, "lint", "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)
