"""Our graders against the verdicts that were published with real replies."""

import csv
from collections import Counter, defaultdict
from statistics import fmean

import pytest

from evalpack.files.parquetfile import read_parquet_rows
from evalpack.grading.engine import Answer, Engine
from evalpack.grading.patterns import LETTERS, letter_grader
from evalpack.grading.reader import Question
from evalpack.grading.reader.replies import is_same, read
from evalpack.spec.documents import read_suite
from evalpack.spec.metadata import stored_facts
from evalpack.spec.model import case_graders
from tests.support.regex_engines import in_both

pytestmark = pytest.mark.slow


def verdicts(cli, shared, folder, name, rows):
    """The reader's and the patterns', on a suite built from the mirror. Node and RE2 agree."""
    cli("build", name, "--mirror", shared / "mirror", "--out", folder)
    suite = read_suite(folder / "suites" / name)
    facts = {case.id: stored_facts(case.metadata) for case in suite.test_cases}
    ids = {(found.get("subset"), found["row"]): case_id for case_id, found in facts.items()}
    answers = [Answer(ids[row.get("task"), row["row"]], row["output"]) for row in rows]
    results, graders = Engine(suite).grade(answers), case_graders(suite)
    by_pattern = [result.grader_results[1].passed for result in results]
    assert by_pattern == in_both([(*graders[one.id].values(), one.output) for one in answers])
    return [result.passed for result in results], by_pattern


def test_gsm8k(cli, shared, tmp_path):
    rows = list(read_parquet_rows(shared / "answers/gsm8k.parquet"))
    published = [row["is_correct"] for row in rows]
    assert verdicts(cli, shared, tmp_path, "gsm8k", rows) == (published, published)


def test_bbh(cli, shared, tmp_path):
    rows = list(read_parquet_rows(shared / "answers/bbh.parquet"))
    with (shared / "answers/bbh-published-accuracy.csv").open() as file:
        published = {
            (r["task"], r["prompting"]): float(r["accuracy"]) for r in csv.DictReader(file)
        }
    exact = []
    for found in verdicts(cli, shared, tmp_path, "bbh", rows):
        passes = defaultdict(list)
        for row, passed in zip(rows, found, strict=True):
            passes[row["task"], row["prompting"]].append(passed)
        accuracy = {key: 100 * fmean(each) for key, each in passes.items()}
        assert accuracy == pytest.approx(published, abs=1)
        exact.append(sum(abs(accuracy[key] - published[key]) < 0.05 for key in published))
    assert exact == [45, 45]


def test_mmlu_pro(shared):
    rows = list(read_parquet_rows(shared / "answers/mmlu-pro.parquet"))
    options = [LETTERS[: row["n_options"]] for row in rows]
    trials = [
        (letter_grader(letter, len(letters)), row["output"])
        for row, letters in zip(rows, options, strict=True)
        for letter in letters
    ]
    found = iter(in_both(trials))
    by_reader, by_pattern = Counter(), Counter()
    for row, letters in zip(rows, options, strict=True):
        passing = [letter for letter in letters if next(found)]
        assert len(passing) <= 1, row["output"]
        theirs = row["authors_extracted"] == row["gold"]
        answer = read(row["output"], Question("letter", [""] * len(letters)))
        by_reader[row["model"]] += (answer == row["gold"]) == theirs
        by_pattern[row["model"]] += (row["gold"] in passing) == theirs
    assert (list(by_reader.values()), list(by_pattern.values())) == ([1461, 1493], [1461, 1489])


def test_replies_to_other_peoples_prompts(shared):
    agreed = Counter()
    for row in read_parquet_rows(shared / "answers/free-form.parquet"):
        kind = row["kind"]
        answer = read(row["output"], Question(kind, row["options"] or (), row["question"]))
        agreed[kind, row["verdict"] == bool(answer and is_same(answer, row["gold"], kind))] += 1
    assert agreed == {
        ("letter", True): 2331,
        ("letter", False): 34,
        ("number", True): 3379,
        ("number", False): 10,
    }
