"""The instruction and the `regex` grader for each kind of answer.

The pattern decides in other EvalPort runners, with one verdict in RE2 and JavaScript. Here the
reader decides, which the grader's `reader` param sets up.
"""

import re
from collections.abc import Iterable
from functools import cache

from evalpack.grading.patterns.syntax import (
    either,
    letter_pattern,
    number_pattern,
    text_pattern,
    word_pattern,
)
from evalpack.grading.reader import LETTERS as LETTERS
from evalpack.grading.reader import option_lines
from evalpack.ids import content_hash
from evalpack.spec.model import Grader, JsonObject, TestCase, joined_input

READER = "reader"
ALSO = "also"  # the setting that lists right answers beside `expected_output`
NUMBER_INSTRUCTION = 'Give the number in digits, and end your reply with "Answer: <number>".'

_LABEL = re.compile(r"\n *\(?[A-Z][.):] ")


def letter_instruction(options: int) -> str:
    last = LETTERS[options - 1]
    return f'End your reply with "Answer: <letter>", using one letter from A to {last}.'


def phrase_instruction(words: tuple[str, ...] = ()) -> str:
    if not words:
        return 'End your reply with "Answer: <text>", giving the answer alone.'
    named = " or ".join(filter(None, (", ".join(words[:-1]), words[-1])))
    return f'End your reply with "Answer: <word>", using {named}.'


@cache
def letter_grader(gold: str, options: int) -> Grader:
    params = {"pattern": letter_pattern(gold), READER: {"kind": "letter", "options": options}}
    return pattern_grader(f"letter-{gold}-of-{options}", params, f"The answer is {gold}.")


@cache
def number_grader(gold: str, language: str = "en") -> Grader:
    """`gold` is plain, like -1234.5. `language` adds its own digits and separators."""
    value, pattern = number_pattern(gold, language)
    is_plain = pattern == number_pattern(gold, "en")[1]
    reader = {"kind": "number"} | ({} if is_plain else {"language": language})
    name = f"number-{value}" if is_plain else f"number-{value}-{language}"
    return pattern_grader(name, {"pattern": pattern, READER: reader}, f"The answer is {value}.")


@cache
def phrase_grader(gold: str, words: tuple[str, ...] = ()) -> Grader:
    """With `words` to choose from, an explanation may follow. Without, `gold` ends its line."""
    pattern = word_pattern(gold, words) if words else text_pattern(gold)
    reader = {"kind": "word", "words": list(words)} if words else {"kind": "text"}
    name = "-".join(re.findall(r"[a-z0-9]+", gold.lower()))[:24].strip("-")
    grader_id = "-".join(filter(None, ("phrase", name, content_hash((gold, words))[:10])))
    params = {"pattern": pattern, "flags": "i", READER: reader}
    return pattern_grader(grader_id, params, f"The answer is: {gold}")


def widened(grader: Grader, others: dict[str, Grader]) -> Grader:
    """Also passes the `others`, which are graders of its kind by their answers."""
    params = dict(grader.params or {})
    params["pattern"] = either(*((g.params or {})["pattern"] for g in (grader, *others.values())))
    params[READER] = {**params[READER], ALSO: list(others)}
    return pattern_grader(f"{grader.id}-or-{content_hash(list(others))[:10]}", params)


def pattern_grader(grader_id: str, params: JsonObject, description: str | None = None) -> Grader:
    """Weight 0 is how a result says that the reader decided. The spec's default rule ignores it."""
    return Grader(grader_id, "regex", params, weight=0.0, description=description)


def with_twin_answers(cases: Iterable[TestCase]) -> list[str]:
    """The ids of cases whose right option stands twice: a right reply may name the wrong letter."""
    return [case.id for case in cases if _has_twin_answer(case)]


def _has_twin_answer(case: TestCase) -> bool:
    letter = (case.expected_output or "").strip("() ")
    if len(letter) != 1 or letter not in LETTERS:
        return False
    prompt, right = joined_input(case), LETTERS.index(letter)
    # Most cases end here, at a third of the cost.
    _, label, rest = prompt.rpartition(f"\n{letter}. ")
    if label and prompt.count(rest.partition("\n")[0].strip()) == 1:
        return False
    if right >= len(lines := option_lines(prompt)):
        return False
    # An option runs to the next one, as code has several lines; the last, to an empty line.
    texts = _LABEL.split("\n" + prompt[prompt.rindex(lines[0][0] + "\n") :])[1 : len(lines) + 1]
    texts[-1] = texts[-1].partition("\n\n")[0]
    texts = [text.strip() for text in texts]
    return texts.count(texts[right]) > 1
