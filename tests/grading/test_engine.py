import pytest

from evalpack.errors import InputError
from evalpack.grading import engine
from evalpack.grading.engine import Answer, Engine
from evalpack.grading.patterns import letter_grader
from evalpack.scoring.tally import Tally
from evalpack.spec.facts import ResultFacts
from evalpack.spec.metadata import AGGREGATION, is_unscored, stored_facts
from evalpack.spec.model import GraderResult, Result, ResultError
from tests.support.suites import WITH_READER, case, grader, suite

PANEL = [
    grader("contains", "a", weight=3, substring="a"),
    grader("contains", "b", substring="b"),
    grader("regex", "c", pattern="c"),
    grader("human", weight=100),
]


@pytest.mark.parametrize(
    ("rule", "passing"),
    [
        (None, ["abc"]),
        ({"strategy": "any"}, ["a", "b", "bc", "ab", "abc"]),
        ({"strategy": "majority"}, ["bc", "ab", "abc"]),
        ({"strategy": "majority", "threshold": 0.7}, ["abc"]),
        ({"strategy": "weighted", "threshold": 0.6}, ["a", "ab", "abc"]),
    ],
)
def test_strategies_leave_out_a_grader_with_no_score(rule, passing, monkeypatch):
    monkeypatch.setattr(engine, "BATCH_ANSWERS", 4)
    monkeypatch.setattr(engine, "_LARGEST_BATCH", 4)
    metadata = {AGGREGATION: rule} if rule else None
    answers = [Answer("q", text) for text in ("x", "a", "b", "bc", "ab", "abc")]
    for document in (
        suite(case("q", "abc", *PANEL), metadata=metadata),
        suite(case("q", "abc", *PANEL, metadata=metadata)),
    ):
        results = Engine(document).grade(answers)
        assert [result.actual_output for result in results if result.passed] == passing
        assert not any(map(is_unscored, results))


@pytest.mark.parametrize(
    ("other", "strategy", "outcomes"),
    [
        (grader("human"), "all", ["provisional pass", "failure"]),
        (grader("human"), "any", ["pass", "provisional failure"]),
        (grader("regex", pattern="^(?!bad)"), "all", ["unscored", "failure"]),
        (grader("regex", pattern="^(?!bad)"), "any", ["pass", "unscored"]),
    ],
)
def test_a_verdict_that_a_silent_grader_could_turn_is_not_final(other, strategy, outcomes):
    metadata = {AGGREGATION: {"strategy": strategy}}
    document = suite(case("q", "4", grader("exact_match"), other), metadata=metadata)
    found = [
        "unscored"
        if is_unscored(result)
        else "provisional " * ResultFacts.of(result.metadata).provisional
        + ("pass" if result.passed else "failure")
        for result in Engine(document).grade([Answer("q", "4"), Answer("q", "5")])
    ]
    assert found == outcomes


@pytest.mark.parametrize(
    "metadata",
    [
        {AGGREGATION: {"strategy": "weighted"}},
        {"openeval": {"aggregation": {"strategy": "best"}}},
        {"evalpack": {"metrics": [{"id": "m", "type": "regex"}]}},
    ],
)
def test_an_unusable_rule_is_refused(metadata):
    with pytest.raises(InputError, match="unusable"):
        Engine(suite(case("q"), metadata=metadata)).grade([Answer("q", "4")])


def test_metrics_never_decide():
    metrics = [{"id": "polite", "type": "contains", "params": {"substring": "please"}}]
    document = suite(
        case("q"), case("h", "4", PANEL[3]), metadata={"evalpack": {"metrics": metrics}}
    )
    answers = [Answer("q", "4"), Answer("q", "please"), Answer("h", "please")]
    results = Engine(document).grade(answers)
    assert [result.grader_results[1].score for result in results] == [0, 1, 1]
    assert [(r.passed, is_unscored(r)) for r in results] == [
        (True, False),
        (False, False),
        (False, True),
    ]


def test_errors_missing_unreadable_and_wrong_answers_are_told_apart():
    facts = {"evalpack": {"subset": "s", "cluster": "c", "row": 0}}
    document = suite(case("q", "B", letter_grader("B", 4), metadata=facts), metadata=WITH_READER)
    usage = {"openeval.cost": 0.5, "evalpack": {"usage": {"input_tokens": 3}}}
    answers = [
        Answer("q", "B", error=ResultError(type="timeout")),
        Answer("q", None),
        Answer("q", "Hard to say.", duration_ms=7, metadata=usage),
        Answer("q", "Answer: C"),
    ]
    errored, missing, unreadable, wrong = results = Engine(document).grade(answers)
    assert [is_unscored(result) for result in results] == [True, True, False, False]
    assert errored.grader_results[0].score is missing.grader_results[0].score is None
    copied = {"subset": "s", "cluster": "c"}
    assert stored_facts(wrong.metadata) == {**copied, "answer": "C"}
    assert stored_facts(unreadable.metadata) == {**usage["evalpack"], **copied, "unreadable": True}
    assert (unreadable.duration_ms, unreadable.metadata["openeval.cost"]) == (7, 0.5)


def test_a_share_of_several_checks_counts_once_for_each():
    shares = [
        GraderResult("g", "custom", s, False, None, {"evalpack": {"out_of": n}})
        for s, n in ((1.0, 1), (0.0, 3))
    ]
    summary = Tally([Result("q", False, [share]) for share in shares]).summary()
    assert summary.by_grader["g"].avg_score == 0.25


def test_two_readers_of_one_case_each_read_their_own_kind():
    readers = [
        grader("custom", kind, handler="evalpack.answer", reader={"kind": kind})
        for kind in ("number", "text")
    ]
    [result] = Engine(suite(case("q", "18", *readers))).grade([Answer("q", "Answer: 18 eggs")])
    assert [one.passed for one in result.grader_results] == [True, False]
