"""Parquet stands in for the JSON only where it is vouched for, and then gives the same scores."""

import json
import random
import shutil
import subprocess
import sys

import msgspec
import pyarrow.parquet as pq
import pytest

from evalpack.files.parquetfile import append_table, parquet_writer
from evalpack.output.folder import draft_folder
from evalpack.output.manifest import Manifest
from evalpack.scoring import runs
from evalpack.scoring.table import SCORES, scores_table
from evalpack.scoring.tally import Tally
from evalpack.spec.documents import read_results, write_document
from evalpack.stages.diff import diff
from evalpack.stages.gate import gate
from evalpack.stages.load import load
from evalpack.stages.report import report
from tests.support.lm_eval_runs import write_lm_eval_run
from tests.support.needs import REPOSITORY
from tests.support.result_sets import graded, row, write_run
from tests.support.runs import import_one


@pytest.fixture
def parsed(monkeypatch):
    """The names of the results files whose rows were read from the JSON."""
    names, read = [], runs.read_in_batches
    monkeypatch.setattr(
        runs, "read_in_batches", lambda path, digest: names.append(path.name) or read(path, digest)
    )
    return names


@pytest.fixture
def imported(tmp_path):
    source = write_lm_eval_run(tmp_path / "in", "model", size=20, tasks=2)
    return import_one(source, tmp_path / "out").folder


def pass_rates(location):
    scores = gate(location).scores
    return {score.benchmark: score.value for score in scores if score.metric == "passed"}


def counted_by_hand(folder):
    documents = (json.loads(path.read_bytes()) for path in folder.glob("*.results.*"))
    return {
        each["suite_id"]: sum(result["passed"] for result in each["results"]) / len(each["results"])
        for each in documents
    }


def run_folder(folder, documents, rows_per_group=7):
    """With a manifest that vouches for every file."""
    with draft_folder(folder) as draft:
        with parquet_writer(draft.path / "scores.parquet", SCORES) as writer:
            for number, document in enumerate(documents):
                document.summary = Tally(document.results).summary()
                write_document(document, draft.path / f"{number}.results.evalport.json")
                table = scores_table(document)
                for start in range(0, len(table), rows_per_group):
                    append_table(writer, table[start : start + rows_per_group])
        draft.commit(Manifest(kind="run", id="run"))
    return folder


def random_result(draw, case, attempt, subset):
    outcome = draw.choice("PPPFFEU")
    graders = [graded("match", {"P": 1, "F": 0}.get(outcome))]
    others = [
        graded("f1", draw.random()),
        graded("wer", None, draw.choice([draw.random() * 3, "NaN", "a label"])),
        graded("word_perplexity", None, [-draw.random() * 40, draw.randint(1, 9)]),
        graded("instructions", 0.5, [True, False] * draw.randint(1, 3)),
        graded("checks", 0.25) | {"metadata": {"evalpack": {"out_of": draw.randint(1, 8)}}},
        graded("judge", None) | {"reason": "it crashed"},
    ]
    graders += (each for each in others if draw.random() < 0.8)
    facts = {"subset": subset, "cluster": draw.choice(["a", "é", None]), "truncated": True}
    facts = {key: value for key, value in facts.items() if key == "subset" or draw.random() < 0.3}
    if outcome == "E" and draw.random() < 0.5:
        graders = []
    output = draw.choice([None, "", "yes", "nö"])
    return row(case, outcome, *graders, output=output, attempt=attempt, **facts)


def random_run(draw, folder, shape):
    documents = []
    for task in range(shape.randint(1, 3)):
        cases = [f"t{task}c{number}" for number in range(12) if not number or draw.random() < 0.9]
        attempts = shape.choice([[None], [1, 2, 3], [None, None]])
        results = [
            random_result(draw, case, attempt, f"s{task}{len(case) % 2}")
            for attempt in attempts
            for case in cases
        ]
        facts = {
            "suite_cases": 12,
            "benchmark": shape.choice(["joined", None]),
            "averaging": shape.choice(["subsets", "cases"]),
            "case_weights": {f"t{task}c{n}": n / 2 for n in range(shape.choice([0, 5]))},
        }
        documents.append(read_results(write_run(folder / "d.json", results, f"t{task}", **facts)))
    return run_folder(folder / "run", documents, draw.choice([7, 1000]))


@pytest.mark.parametrize(
    "seed", [0, 5, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 30))]
)
def test_json_and_parquet_give_the_same_scores(tmp_path, seed, parsed):
    draw = random.Random(seed)
    old, new = (random_run(draw, tmp_path / side, random.Random(seed)) for side in ("old", "new"))

    def everything():
        found = diff(old, new), gate(new, baseline=old), report([old, new], tmp_path / "r.html")
        return msgspec.json.encode(found[:2]), found[2].path.read_bytes()

    from_parquet = everything()
    assert parsed == []
    in_memory = load(new).runs[0].summary()
    for folder in (old, new):
        (folder / "scores.parquet").unlink()
    assert everything() == from_parquet
    assert parsed
    assert in_memory["value"].dropna().tolist() == [
        score.value for score in gate(new).scores if score.value is not None
    ]


def test_an_import_is_read_from_parquet_even_by_one_of_its_files(imported, parsed):
    assert pass_rates(imported) == counted_by_hand(imported)
    assert pass_rates(imported / "sums_1.results.evalport.json").keys() == {"sums_1"}
    assert parsed == []


def test_an_edit_that_keeps_the_size_gives_its_own_score(imported, parsed):
    before, path = pass_rates(imported), imported / "sums_1.results.evalport.json"
    path.write_text(path.read_text().replace('"passed":false', '"passed":true '))
    assert pass_rates(imported) == before | {"sums_1": 1.0}
    assert parsed == [path.name]


@pytest.mark.parametrize("damage", ["another table", "not parquet", "no manifest", "bad manifest"])
def test_a_table_that_is_not_vouched_for_is_not_read(imported, parsed, damage):
    table = imported / "scores.parquet"
    if damage == "another table":
        rows = pq.read_table(table)
        place = rows.column_names.index("case_passed")
        pq.write_table(rows.set_column(place, "case_passed", rows["case_unscored"]), table)
    elif damage == "not parquet":
        table.write_text("version https://git-lfs.github.com/spec/v1")
    elif damage == "no manifest":
        (imported / "manifest.json").unlink()
    else:
        (imported / "manifest.json").write_text("{")
    path = imported / "sums_0.results.evalport.json"
    assert pass_rates(path) == {"sums_0": counted_by_hand(imported)["sums_0"]}
    assert parsed == [path.name]


def test_the_table_of_the_first_release_lacks_columns_so_its_json_is_read(parsed):
    folder = next((REPOSITORY / "tests/stored/format-1").rglob("scores.parquet")).parent
    assert pass_rates(folder) == pytest.approx(counted_by_hand(folder))
    assert sorted(parsed) == sorted(path.name for path in folder.glob("*.results.*"))


def test_tasks_that_share_a_suite_id_keep_their_own_rows(tmp_path):
    documents = [read_results(write_run(tmp_path / "d.json", each)) for each in ("PPPF", "FFFP")]
    folder = run_folder(tmp_path / "run", documents)
    rates = [pass_rates(folder / f"{number}.results.evalport.json") for number in (0, 1)]
    assert rates == [{"quiz": 0.75}, {"quiz": 0.25}]


def test_results_whose_run_id_was_edited_stay_in_their_run(imported):
    path = imported / "sums_0.results.evalport.json"
    path.write_text(path.read_text().replace(imported.name, "renamed"))
    assert pass_rates(imported) == counted_by_hand(imported)


def test_rows_that_left_the_cache_are_read_again(imported, tmp_path, monkeypatch):
    copy = shutil.copytree(imported, tmp_path / "copy")
    (copy / "scores.parquet").unlink()
    kept = report([imported, copy], tmp_path / "r.html").path.read_bytes()
    monkeypatch.setattr(runs, "CACHE_BYTES", 0)
    assert report([imported, copy], tmp_path / "r.html").path.read_bytes() == kept


def test_scoring_does_not_load_pandas(imported, tmp_path):
    code = (
        "import sys, evalpack; _, run, out = sys.argv; evalpack.gate(run, baseline=run); "
        "evalpack.diff(run, run); evalpack.report(run, out); print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, imported, tmp_path / "r.html"]
    assert "pandas" not in subprocess.check_output(command, text=True).split()
