import random

import pytest

from evalpack.benchmarks import answers
from evalpack.grading.patterns import (
    LETTERS,
    NUMBER_INSTRUCTION,
    letter_grader,
    letter_instruction,
    number_grader,
    phrase_grader,
    phrase_instruction,
)
from evalpack.grading.reader import question_of
from evalpack.grading.reader.replies import is_same, read
from tests.support.regex_engines import in_both, in_node

YES_NO = ("yes", "no")
OPTIONS = "A. one\nB. two\nC. three\nD. four"
SPELLINGS = [
    (
        letter_grader("B", 4),
        [
            *("B", "b", "B. 4", "(B)", " B\n", "**B.** two", "ANSWER: **B**", "Answer: $B$"),
            *("The answer is (B)", "The best option is B", r"\boxed{B}", r"$\boxed{\text{(B)}}$"),
            *("<think>Answer: A</think> B", "Answer: C\nAnswer: B", "answer: b", "Answer: B\r\n"),
            *('{"answer": "B"}', "The answer is (B) A decrease", "Answer: B, since it is even"),
            "Answer: B\n\nThe answer is 4 because 2 + 2 = 4.",
        ],
        [
            *("", "Answer: B or C", "Answer: B\nAnswer: C", "Because…", OPTIONS, "A, B, C, D"),
            *("Answer: (B) or (C)", "Answer: B, C", "Answer: B/C", "Answer: Both", "B or C"),
            *("<think>Answer: B</think> I cannot say.", f"Answer: B\n{letter_instruction(4)}"),
        ],
    ),
    (
        letter_grader("A", 4),
        ["A", "a", "A. one", "Answer: A", "Answer: A ", "The answer is A because B is odd."],
        [OPTIONS, OPTIONS.replace("\n", " "), "A, B, C, D", "A good one.", "Answer: A decrease"],
    ),
    (
        phrase_grader("yes", YES_NO),
        ["yes", "Yes, it is.", "So the answer is yes.", "**YES**", "No.\nAnswer: yes"],
        ["", "yes or no", "yes, no", "Yes\nNo", "Yesterday", f"Yes\n{phrase_instruction(YES_NO)}"],
    ),
    (number_grader("5"), ["Answer: 5"], ["Answer: \u20115", "Answer: −5"]),
    (number_grader("-5"), ["Answer: \u20115", "Answer: −5"], ["Answer: 5"]),
    (
        phrase_grader("ant bee"),
        ["Ant, bee.", "Answer: ant bee", "**Answer:** `ant bee`\nDone."],
        ["", "bee ant", "Answer: ant bee or cow", "Answer: ant bee\nAnswer: cow"],
    ),
    (phrase_grader("] >"), ["] >", "]>", "So the answer is ] >."], ["] > )", "Answer: < [ ] >"]),
    (
        number_grader("1200"),
        ["$1,200.00", r"\boxed{1{,}200}", "1200 m^2", "1 200", r"1,\!200", "#### 1200\n"],
        [
            "",
            "-1200",
            "1/1200",
            "1200 in 3 days",
            "1.200",
            "11,200",
            f"1200?\n{NUMBER_INSTRUCTION}",
        ],
    ),
    (number_grader("200"), ["200", "is 200"], ["1,200", "1 200", "1{,}200", r"1\,200", "2^200"]),
    (number_grader("5"), ["005", "12 5"], ["1 005", "0.05", "12:05", "105"]),
    (number_grader("-3"), ["-3", "= −3", "-$3", "(-3)"], ["3", "5-3", "-30"]),
    (number_grader("0.50"), ["0.5", ".5", "0.500"], ["0.05", "10.5", "5", "-0.5"]),
    (number_grader("70000", "de"), ["70.000 €", "70 000", "70.000,00"], ["70", "70.000,5"]),
    (number_grader("120000", "bn"), ["১২০০০০", "১,২০,০০০", "120,000"], ["১২০০০০ ৫", "৫১২০০০০"]),
    (number_grader("70000", "zh"), ["答案是70000。", "7万", "７００００"], ["17万"]),
]
FRAGMENTS = [
    *(
        *("Answer", "answer", "ANSWER", "the correct option", "correct choice", " is"),
        *(" would be", ":"),
    ),
    *("Answer: ", " answer is ", r"\boxed{", r"\text{", "}", "</think>", "<answer>", "option "),
    *("A", "B", "C", "I", "a", "b", "c", "i", "yes", "No", "no", "an", "bo", "s", "x", "ct "),
    *(
        *(" ", " ", "\n", ".", ", ", "(", ")", "**", "$", " or ", " and ", "an", "😀", "é"),
        *("\u00a0", "'"),
    ),
    *(" is correct.", "Correct Option", " thus", " clearly ", "indeed", " here", ";", "—", "✅"),
    *(" is ", " would be ", "Therefore, ", ". ", ":\n", " is the best ", " (", "A) ", "B) ", "C."),
    *("1", "2", "12", "200", "000", "0", ",", "-", "/", "^", "{", ">", '"', "\\"),
]


WORDS = ("good", "good enough", "no", "très bien", "C++", "1")
TEXTS = ("a", "a b", "yes", "] >", "}", "$5", "O'Neil, Jr.", "café 😀")
NUMBERS = ("0", "1", "2", "-2", "12", "1.2", "200", "1200", "2000")
# Each answer of a question, with its grader.
QUESTIONS = [
    {letter: letter_grader(letter, 10) for letter in "ABCI"},
    {word: phrase_grader(word, YES_NO) for word in YES_NO},
    {word: phrase_grader(word, WORDS) for word in WORDS},
    {text: phrase_grader(text) for text in TEXTS},
    {number: number_grader(number) for number in NUMBERS},
    {number: number_grader(number, "de") for number in NUMBERS},
]


def test_the_usual_spellings():
    trials = [
        (g, reply, reply in right) for g, right, wrong in SPELLINGS for reply in right + wrong
    ]
    pairs = zip(trials, in_both([trial[:2] for trial in trials]), strict=True)
    assert [(g.id, reply) for (g, reply, expected), found in pairs if found != expected] == []


@pytest.mark.parametrize("count", [400, pytest.param(20_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("graders", QUESTIONS)
def test_pattern_and_reader_agree_on_a_reply_that_ends_as_asked(graders, count):
    chance, trials, expected = random.Random(count), [], []
    for _ in range(count):
        said = chance.choice(list(graders))
        working = "".join(chance.choices(FRAGMENTS, k=chance.randint(0, 12)))
        ending = chance.choice(
            ("\nAnswer: {}", ". Answer: {}", "\n\nAnswer: {}\n", "\n**Answer: {}**")
        )
        reply = working + ending.format(said)
        for gold, grader in graders.items():
            question = question_of("Which?", grader.params["reader"])
            answer = read(reply, question)
            assert bool(answer and is_same(answer, gold, question.kind)) == (gold == said), reply
            trials.append((grader, reply))
            expected.append(gold == said)
    pairs = zip(trials, in_both(trials), expected, strict=True)
    assert [(grader.id, reply) for (grader, reply), one, other in pairs if one != other] == []


def test_a_pattern_has_at_most_1000_characters_beside_its_answer():
    many = tuple(f"{letter}{letter} word" for letter in LETTERS)
    graders = {letter: letter_grader(letter, 26) for letter in LETTERS}
    graders |= {word: phrase_grader(word, many) for word in many}
    graders |= {" ".join(many): phrase_grader(" ".join(many))}
    graders |= {"-123456789012.25": number_grader("-123456789012.25", "bn")}
    assert max(len(g.params["pattern"]) - len(gold) for gold, g in graders.items()) <= 1000


@pytest.mark.slow
def test_backtracking_stays_linear_on_long_replies():
    """At this length a quadratic pattern would need many minutes for one reply."""
    units = [
        *(" ", "\n", "*", "s", "$", ">", "1", "1,", "0", "m^2", " or ", "answer ", "Answer: B "),
        "18 ",
    ]
    units += [
        *("Answer: A\n", "\\boxed{", "</think>", "option ", "B. ", "yes, ", "."),
        *("w", "wer*", "k"),
        *("Answer: ant bee\n", "is ", "is B. ", "A, ", "answer choice:\nA) ", "Answer: 18\n"),
    ]
    starts = [
        *("", "Answer", "Answer:", "Answer: A", "A.", "Answer: B,", "Answer: yes", "18"),
        *("Answer: ant bee", "It is B.", "Answer: 18"),
    ]
    graders = [letter_grader("A", 4), letter_grader("B", 4), phrase_grader("yes", YES_NO)]
    graders += [phrase_grader("ant bee"), number_grader("18"), number_grader("-18", "de")]
    for start in starts:
        replies = [
            f"{start}{unit * (400_000 // len(unit))}7 Answer: C\nAnswer: no" for unit in units
        ]
        assert not any(in_node([(grader, reply) for grader in graders for reply in replies]))


def test_one_id_is_one_pattern():
    assert number_grader("018.50") == number_grader("18.5") == number_grader("18.5", "sw")
    graders = [number_grader("7", language) for language in ("en", "de", "th")]
    graders += [
        phrase_grader("yes"),
        phrase_grader("yes", YES_NO),
        phrase_grader("]"),
        phrase_grader(")"),
    ]
    assert len({grader.id for grader in graders}) == len(graders)


@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        (answers.letter, (4, 4)),
        (answers.letter, (-1, 4)),
        (number_grader, ("1,200",)),
        (answers.phrase, (" ",)),
        (answers.phrase, ("maybe", YES_NO)),
    ],
)
def test_an_impossible_answer_is_refused(make, arguments):
    with pytest.raises(ValueError, match=r"not|empty"):
        make(*arguments)
