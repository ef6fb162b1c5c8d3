"""Reads a word from a given list, such as yes or no, or a short text."""

import re
from collections.abc import Sequence

from . import Question
from .statements import (
    LINK,
    NO_ANSWER,
    REACH,
    Statement,
    as_typed,
    inside_braces,
    last_part,
    within_reach,
    without_lead,
)

_BETWEEN = r"(?:[\s*()\"',;/-]|\b(?:or|and|maybe)\b){1,12}"
_BOX = re.compile(r"(?:\\[(\[]|[\s$])*\\(?:boxed|text(?:bf|tt)?|mathrm) ?(?=\{)")
_DRESS = ' \t\r\n\u00a0\u202f*`"“”$.:：。'
_MARKUP = re.compile(r"^[-*>] (?=\w)|</?(?:b|strong|em)>|(?<=[^\W\d])!$|^__ ")
# "No idea" and "no one" are not a no.
_NOT_NO = r"no (?:one|idea|way|longer|doubt|clear|evidence|information|such|mention|matter|other)"


def stated_word(statement: Statement, question: Question) -> str | None:
    content = statement.content
    if {word.lower() for word in question.options} == {"yes", "no"}:
        content = {"true": "yes", "false": "no"}.get(content.strip().lower(), content)
    return _opening_word(content, question.options)


def unstated_word(said: str, question: Question) -> str | None:
    """The word that the reply concludes with, that stands apart at its start, or that ends it."""
    words, last = question.options, last_part(said.strip().rpartition("\n")[2])
    closing = None
    for space in reversed([0, *(found.end() for found in re.finditer(r"[ ,:]+", last))][-3:]):
        word = _opening_word(last[space:], words)
        is_denied = re.search(r"(?i)(?:\bnot|n't|\bor|\band|[,/])(?: an?)?\W*$", last[:space])
        if word and not last.endswith("?") and not (is_denied and not is_denied[0].startswith(",")):
            closing = closing or word
    opening = _opening_word(within_reach(said), words)
    if opening == NO_ANSWER and len(said.split()) < 2 * len(words) + 2:
        return None
    if closing and re.search(r"(?i)\b(?:so|therefore|thus|hence)\b[^.]*\.?\W*$", last):
        return closing
    if opening:
        return opening
    for start in reversed(
        [0, *(link.end() for link in re.finditer(f"{LINK.pattern}|, ", last, re.I))]
    ):
        if (word := _opening_word(last[start:], words)) is not None:
            return word
    return closing


def _opening_word(text: str, words: Sequence[str]) -> str | None:
    # The longest first, as "good enough" is not an explained "good". "No idea" is not "no".
    listed = sorted(words, key=len, reverse=True)
    names = "|".join(f"({re.escape(without_lead(word) or word)})" for word in listed)
    word = rf"(?i)(?!{_NOT_NO})(?:{names})(?!\w|-\w)"
    text = without_lead(text) or text.strip()
    if not (first := re.match(word, text)):
        return None
    gap = re.compile(_BETWEEN).match(text, first.end())
    second = gap and re.compile(rf"{word}(?! (?!or |and )[a-z])").match(text, gap.end())
    is_hedged = second and second.lastindex != first.lastindex
    return NO_ANSWER if is_hedged else listed[(first.lastindex or 1) - 1]


def stated_text(statement: Statement, question: Question) -> str | None:
    """The rest of its line, or the next line that holds anything."""
    if bold := re.match(r"[\s:]*\*\*(\w[^*\n]*)\*\*(?:,| [^\w\s])", statement.content):
        return _bare(bold[1])  # "**Paris**, on the Seine"
    lines = re.sub(r"```\w*\n|\\\[\n", "", statement.content).split("\n")
    return next(filter(None, map(_bare, lines)), None)


def unstated_text(said: str, question: Question) -> str | None:
    """Only a reply of one line is its own answer."""
    line = said.strip(_DRESS) or said.strip()
    return None if "\n" in line or len(line) > REACH else _bare(line) or line


def comparable(text: str) -> str:
    """Case, dress and commas are free, as are spaces between signs."""
    bare = as_typed(_bare(text) or text.strip()).casefold()
    spaced = " ".join(re.split(r"[\s,]+", bare))
    return re.sub(r"(?<=\W) (?=\W)", "", spaced)


def _bare(text: str) -> str:
    text = _MARKUP.sub("", text.strip()).strip(_DRESS.replace(".", "")).rstrip(_DRESS)
    while box := _BOX.match(text):
        text = inside_braces(text[box.end() :]).strip()
    text = text.replace("\\{", "{").replace("\\}", "}")
    return text[1:-1] if re.fullmatch(r"<\w[^<>]*>|'.+'|_[^_]+_", text) else text
