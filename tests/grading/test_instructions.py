import pyarrow.parquet as pq
import pytest

from evalpack.grading.graders.ifeval import CHECKS, count_capital_words, count_sentences
from evalpack.scoring.tally import Tally
from tests.support.built import built, facts
from tests.support.replies import by_source_id, graded, handler, verdicts

NO_COMMA = {"kind": "punctuation:no_comma"}


@pytest.fixture(scope="module")
def suite(shared, tmp_path_factory):
    return built("ifeval", tmp_path_factory.mktemp("ifeval"), mirror=shared / "mirror")


@pytest.mark.parametrize(
    ("text", "count"),
    [("", 0), ("One", 1), ('He said "Go." She left!', 2), ("Dr. J. Hale paid 3.50. Why?", 2)],
)
def test_sentences(text, count):
    assert count_sentences(text) == count


def test_capital_words():
    assert count_capital_words("I'm at NASA, (OK) in the WELL-KNOWN Hall.") == 4


def test_loose_forgives_a_first_line_and_nothing_passes_an_empty_or_echoed_reply():
    replies = ["Sure, here:\nNone.", "a, b", " ", "question\n"]
    strict = verdicts(handler("ifeval", instructions=[NO_COMMA]), *replies)
    loose = verdicts(handler("ifeval", instructions=[NO_COMMA], loose=True), *replies)
    assert [v.score for v in strict] == [0, 0, 0, 0]
    assert [v.score for v in loose] == [1, 0, 0, 0]


@pytest.mark.parametrize("given", [[], [{"kind": "unheard"}], [{"kind": "keywords:existence"}]])
def test_unusable_instructions_are_unscored(given):
    assert verdicts(handler("ifeval", instructions=given), "reply")[0].score is None


def test_every_instruction_is_kept(suite):
    kinds = [[one["kind"] for one in facts(case)["instructions"]] for case in suite.test_cases]
    assert (len(kinds), sum(map(len, kinds))) == (541, 834)
    assert set().union(*kinds) == set(CHECKS)
    assert sum(len(set(row)) < len(row) for row in kinds) == 17
    placeholders = [one["arguments"] for one in facts(by_source_id(suite)["2785"])["instructions"]]
    assert {"num_placeholders": 3} in placeholders


@pytest.mark.parametrize(("key", "sign"), [("1122", "#"), ("1129", "!")])
def test_signs_are_counted_and_not_a_random_letter(suite, key, sign):
    given = facts(by_source_id(suite)[key])["instructions"]
    grader = handler("ifeval", instructions=[one for one in given if "letter" in one["kind"]])
    assert [v.score for v in verdicts(grader, sign * 20, "abcdefghijklmnopqrstuvwxyz" * 20)] == [
        1,
        0,
    ]


def test_verdicts_agree_with_the_official_checker(suite, shared):
    rows = pq.read_table(shared / "answers/ifeval.parquet").to_pylist()
    rows = [row for row in rows if row["strict"] and None not in row["strict"]]
    cases = by_source_id(suite)
    results = graded(suite, [(cases[str(row["key"])], row["output"]) for row in rows])
    totals = Tally(results).summary().by_grader
    for mode in ("strict", "loose"):
        name = f"instruction_{mode}"
        found = [g for result in results for g in result.grader_results if g.grader_id == name]
        ours = [verdict for g in found for verdict in facts(g)["followed"]]
        official = [verdict for row in rows for verdict in row[mode]]
        agreed = sum(one == other for one, other in zip(ours, official, strict=True))
        assert len(official) == 830
        assert agreed == {"strict": 830, "loose": 829}[mode]
        assert totals[name].avg_score == pytest.approx(sum(ours) / 830)
