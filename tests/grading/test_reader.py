import csv
import random

import pytest

from evalpack.grading.patterns import NUMBER_INSTRUCTION, letter_instruction, phrase_instruction
from evalpack.grading.reader import Question, question_of
from evalpack.grading.reader.replies import is_same, read
from evalpack.grading.reader.statements import REACH

YES_NO = ("yes", "no")
OPTIONS = "A. one\nB. two\nC. three\nD. four"

# Each reply, under the one answer that it gives. None is for replies that give no answer.
LETTER_REPLIES = {
    "B": [
        *("Many would say the answer is A, but it is B.", "I doubt that A is right, so it is B."),
        "Answer: B\n\nSome might say the answer is A, but one is odd.",
        "The answer is B. It would be wrong to say the answer is A.",
        *("I would say the answer is B.", "I don't think A fits, so the answer is B."),
        *("I would pick B. I would never pick A.", "It is B. Do not choose A."),
        *("It is B. I didn't choose A.", "It is B. I won't pick A.", "It is B. I can't choose A."),
        *("It is B. I couldn't really select A.", "It is B. I'm not going to pick A."),
        *("It is B. I cannot pick (A).", "It is B. I can not say the answer is A, so it is B."),
        *("I pick B. There is no reason to pick A.", "It is B. I refuse to choose A."),
        *("I choose B rather than A.", "The answer is not A; it is B.", "The answer is ‘B’."),
        "The answer is B. Students sometimes say the answer is A.",
        "The answer is B. You said the answer is A, which is wrong.",
        "The answer is B. The key claims that the answer is A, which is a mistake.",
        "The answer is B. It is tempting to say the answer is A.",
        *("At first glance the answer is A, but B is correct.", "You said the answer is B."),
        *("It may seem that the answer is A, but it is B.", "Whether it rains the answer is B."),
        *("Although it may seem odd the answer is B.", "I choose B. One could choose A, but no."),
        "Since the text doesn't say that one is even the answer is B.",
        "The text does not say that one is even which means the answer is B.",
        *("B is correct.", "**Option B** is the correct answer.", "Correct Option: B"),
        *("Answer: ✅ B", "Answer: B✅", "Final answer → B", "Answer: B; it is even"),
        *("The answer is most likely B.", "The answer here is clearly B", "Answer: B—two"),
        *("B", "b", "B. 4", "(B)", "ANSWER: **B**", "Answer: $B$", r"\boxed{B}", " B\n", "B)"),
        *("Answer: Answer: B", "<think>Answer: A</think> Answer: B", "<think>Answer: A</think>B"),
        *("**B.** two", "B - two", "B, since 2 is even", "Option B", "b) two", "answer: b"),
        *("**Answer:** B", "**Answer**: B", "### Final Answer\n\n**B**", '{"answer": "B"}'),
        *("<answer>B</answer>\nI hope that helps.", "Answer: <B>", "Answer：B。", "Answer:\u00a0B"),
        *(r"$\boxed{\text{(B)}}$", r"\textbf{Answer:} B", r"The answer is \(\boxed{B}\)."),
        *(
            *("The answer would be option B.", "The correct option is (B)."),
            "The answer isn't A. Answer: B",
        ),
        *("The answer to this question is B", "The answer is therefore B.", "Answer: B\r\n"),
        *("The answer is (B) A decrease in price", "Answer: B. This answer is a good one."),
        *("Answer: B\n\nThe answer is 4 because 2 + 2 = 4.", "Answer: B\nAnswer A is wrong."),
        "The correct answer is:\n\n**B. two**\n\nA. is too small\nC. is too large",
        *(
            *("Answer: C\nWait.\nAnswer: B", "Answer: B (A and C)", "B. Both (A) and (C)"),
            "Answer: B 😀",
        ),
        *("The best option is B", "so it must be B", "The answer would be B.", "I choose B"),
        *("Two is even.\n\n**B**", "Therefore, B.", "Final choice: B", "Answer - B) two"),
        *("That matches option (B).", "Two is even. Option B is correct.", "B is the best answer."),
        *("The only even one is:\n\nB. two", "The even one is a prime (B).", "The answer is 2 (B)"),
        *("Thus, choice B is the most likely.", "It is C. No, it is B.", "B. two. The next is C."),
        "The best option is B because it is even. Options A, C and D are wrong.",
        "A) one: not the answer.\nB) two: even\nC) three\n\nSo the even one is B) two.",
        *("Answer: B. Otherwise the answer would be C", "Answer: B\nThe next best option is C."),
        "The answer is B.\n\nTake each answer choice:\nA) is odd\nB) is even",
        *("The best option is C.\nAnswer: B", "<think>Answer: C</think>The best option is B."),
    ],
    "A": [
        *(
            *("A", "a", "A. one", "(A)", "A. Hepatitis B", "A. 4 GB. It fits.", "Answer: A"),
            "Answer: A ",
        ),
        *("The answer is A because B is odd.", "Answer: A, as shown", "Answer: A\n\nB is wrong."),
        *("Answer: (A) B cells", "The correct answer is:\nA. one\n\nWhy not the rest?\nB. is even"),
    ],
    "C": [
        "Answer: B\nAnswer: C",
        "Answer: B answer is C",
        "Answer: B and answer: C",
        "Answer: B\nWait, the answer is probably C.",
        "Answer: B\nCorrect Option: C",
    ],
    None: [
        *("It is not true that B is correct.", "I doubt that B is right."),
        *("I don't think B is correct.", "I do not believe it is (B).", "I doubt the answer is B."),
        *("Neither A nor B is correct.", "The answer can't be B."),
        *("I wouldn't choose B.", "You should not select B.", "I would not say the answer is B."),
        *("Option B looks good. I can't say which.", "Option B looks good. I can't pick one."),
        *("I can't choose A or B.", "As I would not say the answer is B, I pass."),
        *("I can't say the answer is B.", "It is unclear whether the answer is B."),
        *("I'm not sure the answer is B.", "I am not sure if it is B.", "Answer: A → B"),
        *("Answer: B; C", "B is correct only if x > 0", "Answer: A; B; C; D"),
        *("", " \n", "Answer: A or B", "Answer: B or C", "Answer: (B) or (C)", "Answer: B/C"),
        *("Answer: B, C", "Answer: B (or maybe C)", "Answer: B and C", "B or C", "answer: b or c"),
        *("Because it is odd", "A good question.", "The answer is a prime.", "Answer: A decrease"),
        *(
            *("Answer: Both", "The answer is not B", "Answer: B\nAnswer: E"),
            "Answer: B\nAnswer: A or B",
        ),
        *("<think>Answer: B</think> I cannot say.", "The answer is C_2", "The answer is c = 3"),
        *(OPTIONS, OPTIONS.replace("\n", " "), "(A) one\n(B) two", "**A.** one\n**B.** two"),
        *(
            *("A B C D", "A, B, C, D", "A\nB\nC\nD", "(A) (B) (C) (D)", "ABCD", "a b c d"),
            "a\nb\nc\nd",
        ),
        *("Answer: A B C D", "Answer: A, B, C, D", "Answer: (A) (B) (C) (D)", "Answer: A\nB\nC\nD"),
        *(f"Consider each answer:\n{OPTIONS}", f"The choice is:\n{OPTIONS}", "A.\nB.\nC.\nD."),
        *("It cannot be B.", "It is not B.", "Is it B?", "The best option is B or C"),
        *("The best option is (B) or (C).", "It is B) two or C) three", "This is A good guess."),
        *("one (A), two (B), three (C), four (D)", "<think>The best option is B.</think>"),
        *("We can rule out option B.", f"The best option is B.\n\n{letter_instruction(4)}"),
        f"A. Is it?\nAnswer: B\n\nWhich?\n{OPTIONS}\n\n{letter_instruction(4)}",
    ],
}
YES_NO_REPLIES = {
    "yes": [
        *("yes", "Yes.", "YES", "**Yes**", "Yes, no one doubts it.", "No.\nAnswer: yes"),
        *("Answer: Yes it is", "Yes—it is.", "Answer: Yes; it is."),
        *("Based on the passage, yes.", '{"answer": true}'),
        *("It says so.\n\n**Yes**", "Therefore, yes.", "The answer would be yes, I think."),
        "Answer: yes. Otherwise the answer would be no.",
        *("I would never say no. Yes.", "I'd never say no, so yes."),
    ],
    "no": [
        *("no", "No, it is not.", "So the answer is no.", "Answer: yes\nAnswer: No"),
        "No. The naive answer is yes.",
        *(r"\boxed{\text{no}}", "As the passage does not say it is legal the answer is no."),
    ],
    None: [
        *(
            *("", "yes or no", "yes, no", "no, yes", "Yes\nNo", "- Yes\n- No", "Answer: yes/no"),
            "yes no",
        ),
        *("I wouldn't say no.", "The passage does not say yes.", "I can't say yes."),
        *("No one knows.", "Yesterday", "Answer: not sure", "Answer: no idea", "Answer: yes no"),
        f"Is it?\nAnswer: yes\n\nAnd this?\n\n{phrase_instruction(YES_NO)}",
    ],
}
NUMBER_REPLIES = {
    ("18", "en"): (
        [
            *("18", "$18.00", "**18**.", r"\boxed{18}", "#### 18\n", "3 + 15 = 18 eggs"),
            *("18 m^2", "so...18", "- 18", "10-18", r"$\$18$", "<answer>18</answer>", "A:18"),
            "18, not 19",
        ],
        [
            *("", "180", "118", "-18", "-$18", "$-18", "−18", "0.18", ".18", "18.5", "5/18"),
            *("2^18", r"\frac{5}{18}", "Answer: 7:18", "Answer: 18 or 20 eggs", "18 or 20"),
            *("Answer: 18\nCorrection: 9", "The answer is 18. Or maybe 9."),
            f"She has 18?\n\n{NUMBER_INSTRUCTION}",
        ],
    ),
    ("1200", "en"): (
        ["1200", "1,200", "1 200", "1'200", "1’200", "1{,}200", r"1,\!200", r"1\,200.0"],
        ["1.200", "11,200", "12,00"],
    ),
    ("200", "en"): (
        ["200", "is 200", " 200"],
        ["1,200", "1 200", "1{,}200", r"1,\!200", r"1\,200"],
    ),
    ("5", "en"): (["005", r"\boxed{05}", "12 5"], ["1 005", "1,005", "0.05", "105"]),
    ("-3", "en"): (["-3", "= −3", "-$3", "$-3$", "(-3)"], ["3", "5-3", "-30"]),
    ("0.50", "en"): (["0.5", ".5", "0.500"], ["0.05", "10.5", "5", "-0.5", "1.5"]),
    ("0", "en"): (["0", "0.0"], ["10", "1.0", "1,000"]),
    ("70000", "de"): (["70.000 €", "70 000", "70,000", "70.000,00"], ["70", "70.000,5"]),
    ("70", "de"): (["70", "70,00", "70.0"], ["70.000", "70,000", "0,70"]),
    ("120000", "bn"): (["১২০০০০", "১,২০,০০০", "120,000"], ["১২০০০০ ৫", "৫১২০০০০"]),
    ("70000", "zh"): (["答案是70000。", "7万", "７００００"], ["17万"]),
    ("7", "zh"): (["答案：7个"], ["7万"]),
}
PHRASE_REPLIES = {
    "ant bee": (
        [
            "ant bee",
            "Ant, Bee.",
            "So the answer is ant bee.",
            "**Answer:** `ant bee`\nDone.",
            "The answer would be ant bee",
        ],
        [
            *("", "bee ant", "ant bee cow", "Answer: ant bee or cow"),
            "Answer: ant bee\nAnswer: cow",
            f"ant bee?\n{phrase_instruction()}",
        ],
    ),
    "] >": (
        ["] >", "]>", "So the answer is ] >.", "Answer: `] >`", r"\(\boxed{\text{] >}}\)"],
        ["] > )", "Answer: < [ ] >", "]", "Answer: ] > }", r"\boxed{] > \}}"],
    ),
    ") }": ([r"\boxed{) \}}", "Answer: ) }"], [r"\boxed{)}", r"\boxed{\text{)}}"]),
    "ant o'neil": (
        ["Answer: <ant o’neil>", "ant,o'neil", r"\[\boxed{ant o'neil}\]"],
        ["anto'neil"],
    ),
    "}": (["}", "Answer: }"], ["} }", "Answer: }}", "Answer: { }"]),
    "café 😀": (["CAFÉ 😀"], ["cafe 😀", "café 😁"]),
}


KINDS_OF_REPLY = {
    "a later number or aside": [
        *(r"That makes \boxed{42} jars from 7 crates.", "Answer: 42\nConfidence: 90%"),
        *("**Answer: 42**\n\n(7 crates of 6)", "Answer: 42. Check: 42 / 6 = 7"),
        *("The answer is 42. If a crate held 5, the answer is 35.", "So 42 jars (6 in a crate)."),
        *("7 * 6 = 42\n\nCheck: 42 / 6 = 7", "42 jars instead of the 40 he hoped for"),
        *("She fills **42** jars in 2 days.", "She fills 42 jars from the 7 crates."),
        "\\boxed{42}\n\nThe answer is reasonable, as each of 7 crates holds 6.",
    ],
    "a correction": [
        *("Answer: 40. Wait, I miscounted. Answer: 42", r"\boxed{40} No. \boxed{42}"),
        *("The answer is 40. Wait, that's wrong: 7 * 6 = 42", "Answer: 40\nCorrection: 42"),
        "Answer: 42. Wait, let me check: 42 / 6 = 7. Yes.",
    ],
    "an invented question": [
        "7*6=42\n#### 42\n\nQuestion: Al has 2 hats and buys 1.\nAnswer: 2+1=3\n#### 3",
        *("<answer>42</answer>Human: Al has 2 hats", "So 42.<|endoftext|>Al has 2 hats"),
        "Legs:\n- Cat: 4\n- Human: 2\nIn all 42.",
        "Answer: 42\n\n**Question 2:** Al has 2 hats and buys 1.\nAnswer: 3",
        f"Answer: 42\n\nAl has 2 hats.\n\n{NUMBER_INSTRUCTION}\nAnswer: 3",
    ],
    "a question to itself": [
        "She has 7 crates.\n\nHow many jars is that?\nAnswer: 42",
        "How many crates?\nAnswer: 7\n\nQuestion: how many jars?\nAnswer: 42",
        "Facts:\n- 7 crates\nQuestion: how many jars?\n7 * 6\nAnswer: 42",
        "Let us see.\n\nThere are 7 crates.\n\nQuestion: how many jars?\n\n7 * 6 = 42",
    ],
    "fields, tags and headings": [
        *('{"why": "7 crates", "answer": "42", "confidence": 0.8}', '{"final_answer": 42}'),
        *("<answer>\n42\n</answer> 7", "<|begin_of_box|>42<|end_of_box|> 7", "Answer[42] 7"),
        *("### Final Answer\n\n$$\n42\n$$\n7 crates", "Answer: 7 * 6 = 42 jars in 2 days"),
        "Answer: She has 7 crates. Each holds 6, so she has 42 jars.",
        "Answer: She has 42 jars.\n\nExplanation: 6 are in each crate.",
        '{"answer": "42^\\\\circ", "why": "One may think the answer is 7."}',
        "Answer:\n1. Count 7 crates.\n2. Then 7 * 6 = 42",
    ],
    "working after the label": [
        *("Answer: 7 crates × 6 jars = 42", "Answer: 7 crates at 6 each is 42"),
        *("**Answer:**\n\n- Crates: 7\n- Jars: 42", "Answer: 42, since 42 / 7 = 6"),
        "Answer: 3 + 4 = 7 crates are full. 7 * 6 = 42 jars.",
    ],
    "a remark about the answer": [
        f"Answer: 42\n\n{remark}"
        for remark in (
            *("The answer would be 35 if a crate held 5.", "Confidence in answer: 95%"),
            *("Many think the answer is 13.", "Let me know if I made a mistake!"),
            *("Sorry, I made an error in my first try.", "(For a week the answer would be 294.)"),
        )
    ],
    "second thoughts": [
        *("Answer: 40\n\nHmm, wait. It is 7 crates. So 7 * 6 = 42.", "Answer: ~~40~~ 42"),
        *("The answer is 40... no wait, 42.", "The answer is 40. Sorry, I meant 42."),
    ],
    "the answer first": ["42 jars.\n\nEach crate holds 6.", "It is 42. This is 6 for each crate."],
    "other languages": [
        *("答案：42，共7箱", "Die Antwort lautet 42 bei 7 Kisten", "Ответ: 42 из 7"),
        "答えは42です。7箱",
        *("La réponse est 42 pour 7 caisses", "정답은 42입니다. 7", "উত্তর: ৪২ (৭)"),
    ],
    "other spellings": [
        "Answer: 042",
        "Answer: 84/2",
        r"\boxed{\frac{84}{2}}",
        "Answer: 42.00%",
        "Answer: 4.2e1",
    ],
    "the prompt repeated": ["She has 7 crates.\nAnswer: 42"],
}
NO_NUMBER = [
    *("Answer: 42 or 43", "Answer: 42 jars or 43 jars", "Answer: 40-42", r"\boxed{42\pi}"),
    *("I cannot determine that from 7 crates of 42.", "She has 7 crates.", "Answer: twenty-one"),
    *(
        "Answer: 42 1/2",
        r"\boxed{42\frac{1}{2}}",
        "Answer: 42, 43, or 44",
        "Answer: between 40 and 42",
    ),
    "The answer is 42. Wait, that's wrong.",
    '{"answer": "unknown", "why": "It may be 42."}',
]
CITIES = Question("letter", ("Oslo", "Lima", "Quito", "Oslo and Lima"))
BY_TEXT = {
    "B": [
        *("Lima", "Answer: **lima**", "The answer is Lima, in Peru.", "It lies in Lima."),
        *("Oslo is too cold, so it must be Lima.", "The best guess is Lima (B), on the coast."),
        "B) Lima\n\nA) Oslo is too cold.\nC) Quito is too high.",
        "A) Oslo: too cold\nB) Lima: warm\nC) Quito: too high\n\nThe best would be:\n\nB) Lima",
        "Answer: B\n\nWhich tree?\nA. Oak\nB. Elm\nC. Ash\nD. Yew\nAnswer: C",
        "Answer: A\n\nOnce more:\nA. Oslo\nB. Lima\nC. Quito\nD. Both\nAnswer: B",
        *(
            "**A** is wrong, as it is cold. **B** is correct.",
            "A) Incorrect.\nB) Correct.\nC) Incorrect.",
        ),
        *("La respuesta correcta es la B.", "सही उत्तर B है।", "Answer: Ｂ", '{"choice": "B"}'),
        "Answer: A\n\nWait, that is in Norway. It should be B.",
        " B\n\nWhich tree?\nA. Oak\nB. Elm\nC. Ash\nD. Yew\nAnswer: C",
        *("The answer is A. No, it's B.", "【答案】B", "Answer: B\n\\boxed{C = 2 \\pi r}"),
    ],
    "D": ["Answer: Oslo and Lima", "The answer is D) Oslo and Lima"],
    None: [
        *("Answer: A. Lima", "It is not Lima.", "Lima or Quito", "B) Lima\nC) Quito", "答案：B、C"),
        *("I cannot say whether it is Lima.", "It may be (B).\nAnswer: None of the above"),
        *("The wrong one is B", r"\boxed{B} or \boxed{C}", "Antwort: B oder C"),
        "A. Oslo\nB. Lima\nC. Quito\nD. Oslo and Lima",
    ],
}


@pytest.mark.parametrize(
    ("question", "table"),
    [
        (Question("letter", ("one", "two", "three", "four")), LETTER_REPLIES),
        (CITIES, BY_TEXT),
        (
            Question("letter", ("1", "None of the above", "3")),
            {
                "B": ["None of the above.", "B. None of the above", "Answer: none of the above"],
                None: ["A. 1\nB. None of the above\nC. 3", "I cannot tell if it is 3."],
            },
        ),
        (Question("word", YES_NO), YES_NO_REPLIES),
        (
            Question("letter", [""] * 26),
            {
                "I": ["I", "Answer: I.", "The answer is (I) only", "Answer: I because"],
                "X": ["Answer: X", "x"],
                "H": ["The answer is (H), I think."],
                None: ["I think so", "Answer: I do not know", "Answer: H or I"],
            },
        ),
        (
            Question("word", ("good", "good enough", "angry")),
            {"good enough": ["Answer: Good enough."], "good": ["Answer: good, I say"]},
        ),
        (
            Question("number", prompt="She has 7 crates."),
            {
                "42": [reply for replies in KINDS_OF_REPLY.values() for reply in replies],
                "3": ["Answer: three", "She has three."],
                "1500000": ["Answer: 1.5 million", "Answer: 1500k", "答え：150万"],
                "-24": ["The answer is minus 24.", "Answer: -**24**"],
                None: NO_NUMBER,
            },
        ),
    ],
)
def test_a_reply_is_read_as_the_answer_that_it_gives(question, table):
    expected = {reply: answer for answer, replies in table.items() for reply in replies}
    assert {reply: read(reply, question) for reply in expected} == expected


def test_spellings_of_numbers_and_texts():
    tables = [(Question("number", language=key[1]), key[0], v) for key, v in NUMBER_REPLIES.items()]
    tables += [(Question("text"), gold, rows) for gold, rows in PHRASE_REPLIES.items()]
    for question, gold, (right, wrong) in tables:
        answers = {reply: read(reply, question) for reply in (*right, *wrong)}
        passing = [
            r for r, found in answers.items() if found and is_same(found, gold, question.kind)
        ]
        assert passing == right


def test_a_reply_that_was_cut_off_must_have_settled_on_its_answer():
    replies = {
        "7 * 6 = 42": None,
        r"So it is \boxed{42": None,
        "Maybe the answer is 42. But wait, that cannot be, because": None,
        "Answer: 42\n\nTo be sure, 42 / 6": "42",
        "So 7 * 6 = 42\n\nQuestion: Al has 2": "42",
    }
    assert {reply: read(reply, Question("number"), cut_off=True) for reply in replies} == replies
    assert [read(r, CITIES, cut_off=True) for r in ("B", "B. Li", "A city")] == ["B", "B", None]


def test_an_option_in_the_working_towards_another_boxed_value_is_not_chosen():
    angles = Question("letter", ["66", "72", "75"])
    assert read(r"The whole is 360/5=72, and half of it \boxed{36}.", angles) is None
    assert read(r"The whole is 144, and half of it \boxed{72}.", angles) == "B"


def test_options_come_from_the_question_and_not_its_shots():
    prompt = "Tree?\nA. Oak\nB. Elm\nAnswer: A\n\nCity?\n(A) Oslo\n(B) Lima"
    assert question_of(prompt, {"kind": "letter", "options": 2}).options == ["Oslo", "Lima"]
    assert question_of(prompt, {"kind": "letter", "options": 3}).options == ["", "", ""]


def test_the_known_faults(shared):
    with (shared / "faults/replies.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    found = [read(row["reply"], Question(row["kind"], ("2", "4", "6", "8"))) for row in rows]
    assert len(rows) == 30
    assert [answer or "none" for answer in found] == [row["reading"] for row in rows]


def test_any_text_is_read_as_an_answer_on_offer_or_as_none():
    chance = random.Random(0)
    pieces = [
        *("Answer: ", "the answer is ", "\\boxed{", "}", "<think>", "</think>", "\n", "\n\n", " "),
        *(
            "A",
            "B",
            "E",
            "Lima",
            "yes",
            "1",
            "0",
            "/",
            ".",
            ",",
            "-",
            "万",
            "٣",
        ),
        *("²", "**", "(", ")"),
        *(" or ", "=", "Wait, that's wrong", "Question:", "İ", "ſix", "million", "\\frac{1}{0}"),
    ]
    for _ in range(3000):
        reply = "".join(chance.choices(pieces, k=chance.randint(1, 10)))
        assert read(reply, CITIES) in (None, *"ABCD")
        assert read(reply, Question("word", YES_NO)) in (None, *YES_NO)
        number = read(reply, Question("number"))
        assert number is None or is_same(number, number, "number")
        assert read(reply, Question("text")) != ""


HOSTILE = [
    *(
        " ",
        "\n",
        "*",
        "1",
        "1,",
        "1 ",
        "0.",
        "(",
        "{",
        "\\",
        "A",
        "A. ",
        "B) x\n",
    ),
    "\nA. x\nB. y\nC. z",
    *(
        "Answer: ",
        "Answer: x\n",
        "the answer is ",
        "\\boxed{",
        "<think>",
        "</think>",
    ),
    *("is ", " or "),
    *("if ", "1=", "**1** ", "Wait, ", "I cannot say", "\n\n?", "1 to go ", "Note:", "Lima ", "$"),
]


@pytest.mark.parametrize("opening", ["", "Answer: "])
def test_the_start_of_a_word_at_the_edge_of_what_is_read_is_no_letter(opening):
    for gap in range(REACH - 10, REACH + 10):
        assert not read(f"{opening}{'*' * gap}Because it rains", CITIES)


@pytest.mark.parametrize(
    ("question", "start", "reach"),
    [
        (CITIES, "I doubt that NASA is correct.", 4 * REACH),
        (Question("word", YES_NO), "We went to the casino, with", REACH),
        (Question("word", YES_NO), "They voted no, with", REACH),
    ],
)
def test_the_end_of_a_word_at_the_edge_of_what_is_read_is_no_answer(question, start, reach):
    for gap in range(reach - 40, reach):
        assert not read(f"{start}{(' more words' * reach)[:gap]}.", question)


@pytest.mark.slow
@pytest.mark.parametrize(
    "question", [CITIES, Question("number"), Question("word", YES_NO), Question("text")]
)
def test_a_megabyte_of_repetition_is_read(question):
    """At this length, work that grows with its square would take hours."""
    last = {"letter": "B", "number": "42", "word": "yes", "text": "ant"}[question.kind]
    for unit in HOSTILE:
        filler = unit * (1_000_000 // len(unit))
        assert read(f"Answer: {filler}", question) != last or unit in ("Lima ", "B) x\n")


@pytest.mark.parametrize(
    ("question", "replies"),
    [(Question("letter", [""] * 4), LETTER_REPLIES), (Question("word", YES_NO), YES_NO_REPLIES)],
)
def test_a_curly_apostrophe_reads_as_a_straight_one(question, replies):
    for reply in (one for listed in replies.values() for one in listed if "'" in one):
        assert read(reply.replace("'", "’"), question) == read(reply, question), reply


@pytest.mark.parametrize("hyphen", "\u2010\u2011－")
def test_a_typeset_hyphen_is_a_minus_or_a_hyphen(hyphen):
    assert read(f"Answer: {hyphen}5", Question("number")) == "-5"
    assert is_same(read(f"Answer: X{hyphen}ray", Question("text")), "x-ray", "text")
    assert is_same(read("Answer: X-ray", Question("text")), f"x{hyphen}ray", "text")


@pytest.mark.parametrize(
    ("number", "replies"),
    [
        ("1200", [rf"\boxed{{1{gap}200}}" for gap in ("~", r"\;", r"\:", r"{\,}", "{ }")]),
        ("1200", [f"Answer: 1{gap}200" for gap in (*"_\u2007\u200a\u200b", "&nbsp;")]),
        ("1200", [f"Answer: 1.2{power}" for power in ("E3", "e+03", " x 10^3", r"\cdot 10^{3}")]),
        ("-5", [rf"\boxed{{{sign}5}}" for sign in ("- ", r"-\,", r"\text{-}", "{-}", "− ")]),
        ("-5", [r"\boxed{-\text{5}}", r"\boxed{\frac{-10}{2}}", "It is − 5."]),
        ("-5", ["Answer: − 5", "Answer: **−**5", "Answer: &minus;5"]),
        ("2.5", [r"\boxed{\frac52}", r"\boxed{2{.}5}", r"Answer: 2\.5", "Answer: 5⁄2", "2．5"]),
        ("5", ["Answer: 5 thousandths", "Answer: 5 millionaires", "Answer:\n- 5", "8 − 3 = 5"]),
        (None, ["Answer: negative five", "Answer: two and a half", "Answer: 2·5"]),
    ],
)
def test_a_number_is_read_whole_and_with_its_sign_however_it_is_typeset(number, replies):
    assert {one: read(one, Question("number")) for one in replies} == dict.fromkeys(replies, number)


@pytest.mark.parametrize(
    "aside",
    [
        *("Alternative answer: C", "Incorrect Answer: C", "The least likely answer is C."),
        *("The intuitive answer is C, but it is wrong.", "Another plausible answer is C."),
        *("Original answer: C", "Were it night, the answer would be C."),
    ],
)
def test_a_qualified_answer_gives_way_to_a_plain_one(aside):
    assert read(f"Answer: B\n{aside}", CITIES) == "B"
    assert read(f"{aside}\nSo the answer is B", CITIES) == "B"


def test_a_qualified_answer_alone_is_read_and_a_word_before_a_label_qualifies_nothing():
    assert read("The most common answer is B.", CITIES) == "B"
    assert read("The answer is A? That is common Answer: B.", CITIES) == "B"


@pytest.mark.parametrize(
    "offer",
    [
        *("\n\nWould you like me to solve 2 more?", " Do you want it for 7 days? 😊"),
        *("\n\nIf you’d like, I can redo it with 2.5 eggs.", "\n*Want me to check option (C)?*"),
    ],
)
def test_a_closing_offer_is_no_part_of_the_answer(offer):
    assert read(f"She sells 9 eggs.\nShe makes $18.{offer}", Question("number")) == "18"
    assert read(f"It never says that.\nSo no.{offer}", Question("word", YES_NO)) == "no"


def test_a_condition_or_a_text_that_sounds_like_an_offer_is_kept():
    assert read("One takes 6.\nIf you want 3 cakes, you need 18.", Question("number")) == "18"
    assert read("Answer:\nWould you like tea?", Question("text")) == "Would you like tea?"


def test_a_text_is_corrected_with_a_curly_apostrophe_too():
    reply = "Answer: Lima\nWait, that’s wrong. Quito"
    assert read(reply, Question("text")) == "Quito"


def test_a_listed_word_with_a_curly_apostrophe_is_read():
    question = Question("word", ("agree", "don’t care"))
    assert read("Answer: don't care", question) == read("don’t care", question) == "don’t care"


@pytest.mark.parametrize("denial", ["I would not say", "I doubt it is", "Some might guess"])
@pytest.mark.parametrize("number", ["18", "18.5", "1,800"])
def test_no_part_of_a_denied_number_is_read(denial, number):
    assert read(f"It is 20. {denial} {number}.", Question("number")) == "20"
    assert read(f"{denial} {number}.", Question("number")) is None
