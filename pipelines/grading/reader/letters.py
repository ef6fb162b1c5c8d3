"""Reads which of a question's options a reply chooses, by its letter or by its text."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from . import LETTERS, OPTION_LINE, Question, option_lines
from .statements import (
    LINK,
    NO_ANSWER,
    REACH,
    Statement,
    last_part,
    unwrapped,
    within_reach,
    without_lead,
)

# Three ways to tell a letter from a word, by how much announces it. After "Answer:", it is any
# but the A of "A decrease", the I of "I think" and the C of "C = 2r".
_LETTER = re.compile(
    r"(?![AI] (?!(?:because|since|as|which|is|and|or)\b)[a-z0-9])"
    r"[A-Z](?![A-Za-z0-9^+#]|_[^\W_]|['-](?!d.r\b)[a-z]| ?[=≈]|\.[a-z]\.)"
    r"|[a-z](?= {0,3}(?:[)\]}*\"$\r\n<>:]|\.(?!\w)|$|or ))"
)
# At the start of a reply or after "is", it must stand apart: "B", "B. two", "B, since".
_SET_APART = re.compile(
    r"[A-Z](?:\W*$|[.):*\r\n,;}\]。、，．]| [-–—(]"
    r"| (?:or|and|because|since|as|which|rather than|instead of) )"
    r"|[a-z](?:\W*$|[.)] .{1,40}$)"
)
# Anywhere else it needs a mark: "option B", "(B)", "**B**", "B) two".
_MENTION = re.compile(
    r"(?:\b(?i:option|choice|statement|letter) [*(]{0,3}|选项 ?|(?<!\w)\(|\*\*|\b(?=[A-Z]\)\s))"
    r"([A-Z])(?![A-Za-z0-9']| [a-z]+\*\*)"
)
# What takes back the letter before it: "or C", ") two or C) three", " B C D", or lines of others.
_HEDGE = re.compile(
    r"[\s*$()\]}]{0,6}(?:(?:[,;/&→、，和或]|(?:and|or|oder|ou|o|или)\b|maybe|possibly|perhaps)[\s*$(]{0,4}){1,3}"
    r"(?:[Oo]ption )?[A-Za-z](?![A-Za-z0-9'-]| (?!or |and )[a-z=])"
    r"|[.):*]{1,3}[^.\n]{1,120}? (?:and|or) \**\(?[A-Z]\) (?![^.]*\b(?:is|are)\b)"
    r"|[.)]?(?:[\s(]{1,3}[A-Za-z][.)]?){2,26}\s*$"
    r"|[.):*][^\n]{0,200}(?:\n\(?[A-Z]\) [^\n.]{1,60}){1,25}\s*$"
)

_NEXT_IS_B = re.compile(r"[.):*][^\n]*?\s[-*(\s]{0,8}B[.):]")
_THREE_OPTIONS = re.compile(r"\nA\. [^\n]{1,80}\nB\. [^\n]{1,80}\nC\. [^\n]{1,80}\n")
_VERDICT = re.compile(r"(?i)correct|wrong|right|true|false|\b(?:is|not?|too)\b|[✓✗✅❌]")

_PRAISE = (
    r" (?:is|would be|seems) "
    r"(?:correct(?! only)|the (?:answer|correct|right|best|most|closest|only))"
)
_TICKED = re.compile(rf"{_PRAISE}|(?:^.{{0,8}}|[-–—:] )\**Correct\b|[✓✅✔]")
_PRAISED = re.compile(rf"(?<![\w-])([A-Z])(?:[)*]{{0,3}}|[.):] [^.\n]{{1,150}}?){_PRAISE}")
_CONCLUDING = re.compile(
    r"(?i)\b(?:so|therefore|thus|hence|based on|in conclusion|choose|go with|correct|best|most"
    r"|closest)\b|因此|所以|综上"
)
_DENYING = re.compile(
    r"(?i)\b(?:(?:wrong|incorrect) (?:one|option|choice|answer)|(?:is|are) (?:wrong|incorrect)"
    r"|rule[ds]? out|eliminate|(?:can(?:not|'t) be|not) (?:option )?\(?(?-i:[A-Z])\b"
    r"|not (?:the )?(?:correct|right|best))|^\W{0,4}(?:if|however|although|while|the other)\b"
)
# The stop of the label "B." ends no sentence.
_SENTENCE_END = re.compile(
    r"(?<=\?)\s|(?<![A-Z])[.!](?=\s)|(?<=[a-z] [A-Z])\.(?= [A-Z][a-z']+,? )|[。\n]|,? but "
    r"|[;,](?= it(?:'s| is) [A-Z]\b)"
)


def stated(statement: Statement, question: Question) -> str | None:
    """The option that it opens with, or else the only one that its sentence names."""
    text, options = without_lead(statement.content), question.options
    answer = _opening(text, options)
    if answer is not None or re.match(r"(?i)not\b", text):
        return answer
    sentence = _SENTENCE_END.split(text, 1)[0]
    quoted = _quoted(sentence, options)
    if not quoted and re.match(r"(?i)none of|neither", text):
        return NO_ANSWER
    words = _words(sentence)
    starts = any(map(words.startswith, quoted.values()))
    ends = statement.is_label and any(map(words.endswith, quoted.values()))
    return _only(_mentioned(sentence, options) or set(quoted if starts or ends else ()))


def unstated(said: str, question: Question) -> str | None:
    """The option that opens the reply, that its last conclusion names, or the only one it names."""
    options, lines = question.options, option_lines(said)
    if lines and [line[2] for line in lines] == list(options):  # a copy of the list says nothing
        said = said[: lines[0].start()] + said[lines[-1].end() :]
    if not (said := said.strip()):
        return None
    start = without_lead(within_reach(said))
    opening = _opening(start, options) if _SET_APART.match(start) else None
    is_rejected = re.match(
        r".\.?[^.\n]{0,60}\b(?:is wrong|incorrect|is tempting|is not)\b", start, re.I
    )
    if answer := _with_text(start, options) or (None if is_rejected else opening):
        return answer
    ticked = {line[1] for line in option_lines(said) if _TICKED.search(line[0])}
    sentences = _sentences(unwrapped(last_part(said, 4 * REACH)))
    for sentence in reversed(sentences):
        if (answer := _concluded(sentence, options)) is not None:
            return answer
    if ticked:
        return _only(ticked & set(LETTERS[: len(options)]))
    affirmed = " ".join(one for one in sentences if not re.search(r"not\b|neither|n't", one))
    # An option that only comes up on the way to a boxed value was not chosen.
    quoted = _quoted(affirmed, options) if len(said) < REACH and "\\boxed" not in said else {}
    return _only(_mentioned(affirmed, options) or set(quoted))


def other_options(said: str, options: Sequence[str]) -> int | None:
    """Where a list of options starts that is not the question's, nor a review of them."""
    for listed in _THREE_OPTIONS.finditer(said) if "\nA. " in said and any(options) else ():
        if not _quoted(listed[0], options) and not _VERDICT.search(listed[0]):
            return listed.start()
    return None


def _opening(text: str, options: Sequence[str]) -> str | None:
    """The option that `text` opens with. NO_ANSWER if what follows contradicts or hedges it."""
    line = text.partition("\n")[0]
    if (whole := _with_text(line, options)) or not _LETTER.match(text):
        return whole
    letter, rest = text[0].upper(), text[1:]
    beside = _with_text(line[1:], options)
    is_list = letter == "A" and _NEXT_IS_B.match(rest) and not re.search(_PRAISE, line)
    is_hedged = _HEDGE.match(rest) and not (beside and "\n" not in rest.strip())
    is_one = letter in LETTERS[: len(options)] and not (is_list or is_hedged)
    return letter if is_one and beside in (None, letter) else NO_ANSWER


def _sentences(text: str) -> list[str]:
    """Less questions, denials and a review of the options line by line."""
    review = {
        line.start()
        for earlier, later in pairwise(OPTION_LINE.finditer(text))
        for line in (earlier, later)
        if earlier[1] < later[1]
    }
    text = OPTION_LINE.sub(lambda line: "" if line.start() in review else line[0], text)
    sentences = filter(None, map(str.strip, _SENTENCE_END.split(text)))
    return [one for one in sentences if not one.endswith("?") and not _DENYING.search(one)]


def _concluded(sentence: str, options: Sequence[str]) -> str | None:
    """As in "the best option is B", "B is correct", or "so it must be the liver (B)"."""
    for start in reversed([0, *(link.end() for link in LINK.finditer(sentence))]):
        rest = without_lead(sentence[start : start + 300])
        is_label = rest[:1].isupper() and _SET_APART.match(rest)
        if is_label and (answer := _opening(rest, options)) is not None:
            return answer
    subject = re.split(_PRAISE, sentence, maxsplit=1)[0]
    if subject != sentence and (answer := _with_text(subject, options)):
        return answer  # "Vitamin C is correct"
    named = set(_PRAISED.findall(sentence)) & set(LETTERS[: len(options)])
    if not named and _CONCLUDING.search(sentence):
        quoted = _quoted(_CONCLUDING.split(sentence)[-1], options)
        ends_with_one = any(map(_words(sentence).endswith, quoted.values()))
        named = _mentioned(sentence, options) or set(quoted if ends_with_one else ())
    return (_only(named) or NO_ANSWER) if named else None


def _mentioned(text: str, options: Sequence[str]) -> set[str]:
    return set(_MENTION.findall(text)) & set(LETTERS[: len(options)])


def _quoted(text: str, options: Sequence[str]) -> dict[str, str]:
    """The options whose words are in `text`. The "blue" of "blue whale" is not a second."""
    said = _words(text)
    found = {letter: words for letter, words in _texts(options).items() if words in said}
    return {
        letter: words
        for letter, words in found.items()
        if not any(words in other and words != other for other in found.values())
    }


def _with_text(text: str, options: Sequence[str]) -> str | None:
    """The option whose text is all of `text`."""
    said = _words(text)
    return _only({letter for letter, words in _texts(options).items() if words == said})


def _texts(options: Sequence[str]) -> dict[str, str]:
    """By letter. A lone letter is always a label, even where it is also an option's text."""
    pairs = zip(LETTERS, map(_words, options), strict=False)
    return {letter: words for letter, words in pairs if words.strip().upper() not in ("", *LETTERS)}


@lru_cache(maxsize=128)
def _words(text: str) -> str:
    """Its words, numbers and signs in lower case, each with a space on both sides."""
    words = re.findall(r"-?\d+(?:[.,]\d+)*|[^\W\d_]+|[+#<>=/^%]", unwrapped(text).lower())
    return f" {' '.join(words)} "


def _only(letters: set[str]) -> str | None:
    return min(letters) if len(letters) == 1 else None
