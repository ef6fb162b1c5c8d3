"""The reader decides, and the pattern's verdict stands beside it, from build to export."""

import json
import runpy

import pytest

from evalpack.grading.engine import Answer, Engine
from evalpack.grading.patterns import number_grader
from evalpack.spec.documents import read_results, read_suite
from evalpack.spec.metadata import AGGREGATION, stored_facts
from tests.support.official import assert_official
from tests.support.runs import RunCopy, import_one
from tests.support.suites import WITH_READER, case, grader, saved, suite

REPLIES = {
    "aside": r"\boxed{26} from 9 eggs",
    "wrong": "Answer: 23",
    "thinking": "<think>It may be 26",
    "silent": "Hard to say.",
    "boxed": "Answer: 26 (2 * 13)",
}
SUMS = suite(*(case(name, "26", number_grader("26")) for name in REPLIES), metadata=WITH_READER)


def graded(cli, folder, document):
    rows = (json.dumps({"id": name, "output": reply}) for name, reply in REPLIES.items())
    (folder / "a.jsonl").write_text("\n".join(rows))
    saved(document, folder / "s.evalport.json")
    out = folder / "r.evalport.json"
    printed = cli("grade", folder / "s.evalport.json", folder / "a.jsonl", "--out", out).stdout
    return printed, {result.test_case_id: result for result in read_results(out).results}


def test_a_result_says_what_was_read_and_who_decided(cli, tmp_path):
    printed, results = graded(cli, tmp_path, SUMS)
    assert {
        name: (result.passed, stored_facts(result.metadata)) for name, result in results.items()
    } == {
        "aside": (True, {"answer": "26"}),
        "wrong": (False, {"answer": "23"}),
        "thinking": (False, {"truncated": True}),
        "silent": (False, {"unreadable": True}),
        "boxed": (True, {"answer": "26"}),
    }
    assert results["wrong"].grader_results[0].reason == "read 23, expected 26"
    verdicts = [(one.grader_id, one.passed) for one in results["aside"].grader_results]
    assert verdicts == [("reader", True), ("number-26", False)]
    assert results["aside"].metadata[AGGREGATION] == {"strategy": "weighted", "threshold": 1}
    assert "2/5 passed (40.00%)" in printed and "in other runners: 1/5 (20.00%)" in printed
    assert_official(tmp_path / "r.evalport.json")
    assert (
        "VERDICT_MISMATCH"
        not in cli("validate", tmp_path / "s.evalport.json", tmp_path / "r.evalport.json").stdout
    )


def test_a_suite_that_names_no_reader_goes_by_its_patterns(cli, tmp_path):
    printed, results = graded(cli, tmp_path, suite(*SUMS.test_cases))
    assert [name for name, result in results.items() if result.passed] == ["thinking"]
    assert "other runners" not in printed


def test_a_grader_added_beside_the_pattern_must_pass_too():
    both = case("q", "26", number_grader("26"), grader("contains", substring="eggs"))
    engine = Engine(suite(both, metadata=WITH_READER))
    results = engine.grade(Answer("q", reply) for reply in REPLIES.values())
    assert [result.passed for result in results] == [True, False, False, False, False]


def test_audit_probes_the_pattern_too(cli, tmp_path):
    loose = number_grader("26")
    loose = grader("regex", "loose", **loose.params | {"pattern": "^"})
    path = saved(suite(case("q", "26", loose), metadata=WITH_READER), tmp_path / "s.json")
    assert "by the patterns alone, an empty reply passes" in cli("audit", path, exit_code=1).stdout


@pytest.mark.parametrize("name", ["mmlu", "bbh", "mgsm", "squad-v2", "drop"])
def test_an_export_to_a_python_harness_gives_our_verdicts(cli, tmp_path, name):
    cli("build", name, "--demo", "--out", tmp_path)
    (folder,) = (tmp_path / "suites").iterdir()
    cli("export", folder, "--to", "lm-eval", "--out", tmp_path)
    (checks,) = tmp_path.glob("exports/*/checks.py")
    verdict, document = runpy.run_path(str(checks))["verdict"], read_suite(folder)
    forms = ("{}", "[THINK]No.[/THINK]{}", "<think>{}", "Answer: {}\nConfidence: 9", "No idea.")
    patterns = {one.id for one in document.graders if one.type == "regex"}
    cases = [one for one in document.test_cases if one.graders[0] in patterns]
    pairs = [(one, form.format(one.expected_output)) for one in cases for form in forms]
    results = Engine(document).grade(Answer(one.id, reply) for one, reply in pairs)
    theirs = [verdict(one.id, one.input, reply) for one, reply in pairs]
    assert theirs == [result.passed for result in results]
    assert theirs[:3] == [1, 1, 0]


@pytest.mark.parametrize(
    ("to", "is_lost"),
    [("promptfoo", True), ("deepeval", True), ("inspect", False), ("lighteval", False)],
)
def test_any_other_export_says_that_the_reader_is_lost(cli, tmp_path, to, is_lost):
    cli("export", saved(SUMS, tmp_path / "s.json"), "--to", to, "--out", tmp_path)
    (manifest,) = tmp_path.glob("exports/*/manifest.json")
    losses = json.loads(manifest.read_text())["losses"]
    assert any(loss["fate"] == "dropped" and "reader" in loss["what"] for loss in losses) == is_lost


def test_an_import_counts_reasoning_that_never_ends_as_cut_off(tmp_path):
    run = RunCopy(tmp_path / "run")
    rows = run.rows("word_problems")
    for row in rows:
        if row["doc_id"] == 0:
            row["resps"] = [["<think>It may be"]]
    run.write_rows("word_problems", rows)
    results = import_one(run.folder, tmp_path / "out").results("word_problems")["results"]
    assert sum("truncated" in stored_facts(result.get("metadata")) for result in results) == 1
