import pytest

from tests.support.built import built
from tests.support.replies import graded, handler, verdicts


def test_answers_are_compared_as_mathematics_and_never_run(tmp_path):
    code = f"__import__('pathlib').Path('{tmp_path}/ran').touch()"
    right = [r"So $\boxed{0.5}$.", r"\dfrac{2}{4}", "The answer is 1/2.", "So 0.5", "1/2."]
    wrong = [r"\boxed{2}", r"Halve 1 to get $1/2$. Use \boxed{}.", code, rf"\boxed{{{code}}}", ""]
    found = verdicts(handler("math"), *right, *wrong, expected_output=r"\frac{1}{2}")
    assert [v.score for v in found] == [1] * len(right) + [0] * len(wrong)
    assert list(tmp_path.iterdir()) == []


def test_a_later_box_replaces_an_earlier_one_unless_they_are_listed_together():
    replies = [
        r"\boxed{1} No: \boxed{2}",
        "\\boxed{1}\n\n\\boxed{2}",
        r"\boxed{2}, or rather \boxed{1}",
    ]
    found = verdicts(handler("math"), *replies, expected_output="2")
    assert [v.reason for v in found] == ["read 2, expected 2"] * 2 + ["read 1, expected 2"]
    later = [r"\boxed{1}. Wait, that's wrong: it is 2.", "f(0) = \\boxed{1}\n\nFinal Answer: $2$"]
    later.append(later[0].replace("'", "’"))
    assert all(v.passed for v in verdicts(handler("math"), *later, expected_output="2"))
    assert verdicts(handler("math"), "Answer: \u20112", expected_output="-2")[0].passed
    both = r"The roots are $\boxed{1}$ and $\boxed{2}$."
    assert verdicts(handler("math"), both, expected_output="1, 2")[0].passed


def test_a_case_with_no_reference_is_unscored():
    assert verdicts(handler("math"), "1")[0].score is None


@pytest.mark.slow
def test_an_endless_answer_fails_and_the_run_goes_on():
    endless, right = verdicts(handler("math"), r"\boxed{9^{9^{9^9}}}", "1", expected_output="1")
    assert (endless.score, right.score) == (0, 1)


@pytest.mark.slow
def test_math_500_agrees_with_math_verify(shared, tmp_path):
    from math_verify import parse, verify

    suite = built("math-500", tmp_path, mirror=shared / "mirror")
    cases = suite.test_cases
    assert all(result.passed for result in graded(suite, [(c, c.expected_output) for c in cases]))
    replies = [
        (case, rf"So the answer is $\boxed{{{answer}}}$.")
        for case, other in zip(cases, cases[1:] + cases[:1], strict=True)
        for gold in [case.expected_output]
        for answer in (gold.replace(r"\frac", r"\dfrac"), f"{gold}+1", other.expected_output)
    ]
    theirs = [verify(parse(rf"$\boxed{{{c.expected_output}}}$"), parse(r)) for c, r in replies]
    assert [result.passed for result in graded(suite, replies)] == theirs
    assert 500 <= sum(theirs) < 600
