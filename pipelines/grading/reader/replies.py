"""Reads a reply as a person does: what does it finally answer?

The reasoning comes off, and so does any question that the model made up. Then the last statement
of an answer counts, unless the reply corrects it. Only a reply that states nothing is read for a
conclusion.
"""

import re
from collections.abc import Callable
from decimal import Decimal

from . import Question, letters, numbers, phrases
from .afterthoughts import (
    affirmed_part,
    after_correction,
    ends_as_a_prompt,
    first_turn,
    is_still_thinking,
    without_offer,
)
from .reasoning import without_reasoning
from .statements import Statement, answer_field, as_typed, statements

_Stated = Callable[[Statement, Question], str | None]
_Unstated = Callable[[str, Question], str | None]
_READERS: dict[str, tuple[_Stated, _Unstated]] = {
    "letter": (letters.stated, letters.unstated),
    "number": (numbers.stated, numbers.unstated),
    "word": (phrases.stated_word, phrases.unstated_word),
    "text": (phrases.stated_text, phrases.unstated_text),
}
_LONE_OPENING = re.compile(r"\s*\S{1,12}(?= *(?:\n|\Z))|\s*\W{0,3}[A-Za-z]{1,8}[.,)]")
_PLAIN_ANSWER = re.compile(r"Answer: (?:([A-Z])|([1-9][0-9]*))")


def read(reply: str, question: Question, *, cut_off: bool = False) -> str | None:
    """A reply that was `cut_off` has an answer only where it had settled on one."""
    if not (whole := without_reasoning(reply.removeprefix(question.prompt))):
        return None
    whole = as_typed(whole)
    said = first_turn(whole, letters.other_options(whole, question.options))
    if answer := _plain_answer(said.rpartition("\n")[2], question):
        return answer
    if ends_as_a_prompt(said):
        return None
    cut_off = cut_off and said == whole
    said = without_offer(said)
    if (field := answer_field(said)) is not None:
        said = f"Answer: {field}"
    stated, unstated = _READERS[question.kind]
    for statement in statements(said):
        if (answer := stated(statement, question)) is not None:
            rest = said[statement.end :]
            if cut_off and is_still_thinking(rest):
                return None
            corrected = after_correction(rest)
            return (answer if corrected is None else unstated(corrected, question)) or None
    if cut_off:  # as with a limit of one token, which leaves room for the answer alone
        said = opening[0] if (opening := _LONE_OPENING.match(said)) else ""
    said = affirmed_part(said, question)
    corrected = after_correction(said)
    return (corrected and unstated(corrected, question)) or unstated(said, question) or None


def _plain_answer(last_line: str, question: Question) -> str | None:
    """Most replies end just as they were asked to, and this reads them ten times as fast."""
    if not (found := _PLAIN_ANSWER.fullmatch(last_line)):
        return None
    if question.kind == "letter":
        return found[1] if found[1] and ord(found[1]) - ord("A") < len(question.options) else None
    return found[2] if question.kind == "number" else None


def is_same(answer: str, expected: str, kind: str) -> bool:
    """Numbers by value, and the rest whatever their case and dress."""
    if kind == "number":
        value = read(expected, Question("number"))
        return value is not None and Decimal(answer) == Decimal(value)
    if kind == "letter":
        return answer == expected.strip("(). ").upper()
    # An expected text may itself say "the answer is", so it is also read as a reply would be.
    forms = (expected, read(expected, Question("text")) or expected)
    without_remark = re.split(r"\. (?=[A-Z])| \((?!or )", answer, maxsplit=1)[0]
    return any(
        phrases.comparable(one) in map(phrases.comparable, forms)
        for one in (answer, without_remark)
    )
