"""What the reader knows of a question. `replies.read` reads its answer, and is slow to load.

Exports carry a copy of this folder, so it imports nothing else of ours.
"""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any, Literal, NamedTuple

from .reasoning import without_reasoning as without_reasoning

LETTERS = ascii_uppercase
DECIMAL_COMMA = ("de", "es", "fr", "ru")  # the languages that have one
OPTION_LINE = re.compile(r"^[-* ]{0,8}\(?([A-Z])(?:[.):]\*{0,2} (.*)|[.):*]{0,3}$)", re.MULTILINE)

Kind = Literal["letter", "number", "word", "text"]


class Question(NamedTuple):
    """What the reader knows beside the reply. It never knows the right answer."""

    kind: Kind
    options: Sequence[str] = ()  # the texts of A, B…, or the words on offer
    prompt: str = ""  # which a reply may repeat, whole or a number at a time
    language: str = "en"  # for a decimal comma


def question_of(prompt: str, settings: Mapping[str, Any]) -> Question:
    """`settings` are a grader's `reader` param: `kind`, and `options`, `words` or `language`."""
    options = settings.get("words", ())
    if settings["kind"] == "letter":
        options = [line[2] or "" for line in option_lines(prompt)]
        if len(options) != (count := settings.get("options", len(options) or 26)):
            options = [""] * count  # the prompt lists them in some other way
    return Question(settings["kind"], options, prompt, settings.get("language", "en"))


def option_lines(prompt: str) -> list[re.Match[str]]:
    """The last run of lines labelled A, B…, as shots have options too. Group 2 is the text."""
    lines: list[re.Match[str]] = []
    for line in OPTION_LINE.finditer(prompt):
        if line[1] == "A":
            lines = [line]
        elif LETTERS.find(line[1]) == len(lines):
            lines.append(line)
    return lines if len(lines) > 1 else []
