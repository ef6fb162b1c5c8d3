"""Reads a number."""

import re
from decimal import Decimal
from html import unescape

from . import DECIMAL_COMMA, Question
from .statements import NO_ANSWER, REACH, Statement, last_part, unwrapped

# 1,200,000, 1 200 000 or 1'200'000, and India's 12,00,000.
_GROUPED = r"(?:\d{1,3}(?:[,'_ ]\d{3}){1,20}|\d{1,2}(?:,\d\d){1,20},\d{3})(?!\d)"
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)])[-−–][$€£¥\\]{0,3})?"  # not the dash of 10-18
    rf"(?<![\d^A-Z])(?P<digits>(?:{_GROUPED}|\d+)(?:\.\d+)?|(?<![\w.)])\.\d+)"
    r"(?:/(?P<divisor>[1-9]\d{0,20})"
    r"| ?(?P<scale>万|[kK]\b|thousand|million|billion|тысяч)(?!th|aire))?"
)
_SCIENTIFIC = re.compile(
    r"\b(\d(?:\.\d{1,20})?)(?:[eE]| ?(?:[×x*·]|\\times|\\cdot) ?10\^\{?)([-+]?\d\d?)\b\}?"
)
# A space in LaTeX, a sign in braces, and a point that Markdown escaped.
_SPACING = re.compile(r"\\[,;: ]|(?<=\d)~(?=\d{3}\b)")
_DRESSED_SIGN = re.compile(r"(?<!\^)\{([-,. ])\}|(,)\\!|(?<=\d)\\(\.)(?=\d)")
_FRACTION = re.compile(r"\\[dt]?frac(?:\{(-?\d+)\}|(\d))(?:\{(\d+)\}|(\d))")
# A minus that is spelled out, or that dress or a space parts from its number.
_PARTED_MINUS = re.compile(
    r"(?:(?:\b(?:is|:) |^\W*)(?:minus|negative|−) |-\*\*|^\W*[-−](?:\*\*|\{))(?=\d)"
)
_SCALES = {
    "k": 1000,
    "K": 1000,
    "thousand": 1000,
    "тысяч": 1000,
    "万": 10**4,
    "million": 10**6,
    "billion": 10**9,
}
_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    *("nineteen", "twenty"),
)
# A whole number in one word: not "twenty-one", "two hundred", "one of them" or "no one".
_WORD = re.compile(
    r"(?ai)(?<![\w-])(?<!ty )(?<!no )(?<!and )(?<!minus )(?<!negative )"
    rf"({'|'.join(_WORDS)})\b"
    rf"(?!-| (?:of|and a half|hundred|thousand|million|{'|'.join(_WORDS)})\b)"
)

# What may stand before a stated number.
_LEAD = re.compile(r"(?:[\s:：*_\"'({\[<$€£¥\\≈~,]|about|approximately|exactly|therefore|indeed)*")
# A number and its unit, with nothing else in the sentence.
_BARE = re.compile(r"\W{0,4}\d\S{0,40}(?: [^\W\d]+)?(?: (?:a|per|each|every) \w+)?\W{0,6}")
# What follows these only supports the number before them.
_REASON = re.compile(r"(?i)\b(?:since|because|as|check|where|given)\b|;| - [a-z]")
_OR = r"[Oo]r(?: maybe| perhaps| possibly)? \W{0,3}\d[\d.,]{0,40}(?![\d.,])"
# What makes the number before it something other than the answer.
_NOT_ALONE = re.compile(
    r"\^|:\d| ?(?:[π√]|\\(?:pi|sqrt|times|cdot|frac)|[+×·/] ?\d)"  # 2^3, 2:30, 2π
    r"| ?(?:[½¼¾]|and a half|\d/\d)"
    r"| to \W?\d|[-–]\d|(?:, \W?\d+){1,9},? or"  # a range, a list
    rf"|[ *$,.(}}]{{0,6}}{_OR}(?!%|[^()]{{2,30}}\))"  # a hedge, but not "0.5 or 50%"
    rf"| ([a-z]+),? {_OR}(?: \1|(?! ?[a-z%]))"  # not "1 hour or 60 min"
)
_ASIDE = re.compile(
    r"\((?=[^()]{0,300}[a-z]{2})[^()]{0,300}\)|（[^（）]{0,300}）|(?<=[a-z] )\[\d{1,2}\]"
    r"|\b(?:instead of|rather than|compared to|as opposed to|(?<=, )not|is not)\b[^,.\n]{0,80}"
)
# "5 years to reach 29 feet", "10 cups for the last 2 cakes".
_PURPOSE = re.compile(
    r" (?:to (?!get|make|give|find|total|a )[a-z]+|for the|after|from (?:her|his|their)) "
)
# What follows an answer without changing it.
_EXPLANATION = re.compile(
    r"(?i)(?:^|(?<=[.!\n]))[\s#*(]{0,8}"
    r"(?:(?:to|let's|let me|I can|we can) (?:double-)?(?:check|verify)"
    r"|(?:explanation|reasoning|note|check|verification|confidence)\*{0,2}:"
    r"|why\?|here(?:'s| is) (?:why|how|the breakdown)|let me know|I hope|feel free)"
)
_CONCLUDING = re.compile(r"(?i)\b(?:so|therefore|thus|hence)\b")
_SENTENCE_END = re.compile(r"[.!。]\*{0,2}\s|\n")
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*(:?)")


def stated(statement: Statement, question: Question) -> str | None:
    """The number that it opens with, the result of its sum, or else what its prose comes to."""
    plain = _plain(statement.content, question.language)
    text = _LEAD.sub("", plain, 1)
    sentence, rest = _first_sentence(text)
    is_bare = _BARE.fullmatch(sentence)
    is_working = re.match(r"[\s*:]*\n(?:- |1\. )\D", plain) or _is_working(rest)
    if statement.is_label and is_working and not is_bare and not _REASON.search(sentence):
        return _last(_before_explanation(text), question) if len(plain) < REACH - 200 else None
    clause = _REASON.split(_ASIDE.sub("", sentence), 1)[0]
    result = _LEAD.sub("", re.split(r"[=≈]| equals | is (?=\W?\d)", clause)[-1], 1)
    if result != clause and _NUMBER.match(text) and _NUMBER.match(result):
        text = result
    if first := _NUMBER.match(text):
        return NO_ANSWER if _NOT_ALONE.match(text, first.end()) else _value(first)
    if re.match(r"(?i)between|unknown|none\b", text):
        return NO_ANSWER
    return _last(sentence, question) if statement.is_label or _WORD.match(text) else None


def unstated(said: str, question: Question) -> str | None:
    """The last number of the working, or the first where the reply opens with its answer."""
    text = _plain(said, question.language).strip()
    sentence, rest = _first_sentence(text)
    is_bare = _BARE.fullmatch(sentence)
    is_explained = re.match(r"\s*(?:This|Because)\b", rest)
    if (is_bare or is_explained or _bold_number(sentence)) and not _is_working(rest):
        return _last(sentence, question) or _last(text, question)
    if re.match(r"[*$]*\d[\d,]*\**\.?\n\n", text) and not _CONCLUDING.search(rest):
        return _last(sentence, question)
    return _last(_before_explanation(text), question) or _last(text, question)


def _first_sentence(text: str) -> tuple[str, str]:
    end = _SENTENCE_END.search(text, 2)  # past the "1." of a list
    return (text[: end.start()], text[end.start() + 1 :]) if end else (text, "")


def _is_working(text: str) -> bool:
    text = _ASIDE.sub("", _EXPLANATION.split(text, 1)[0])
    return "=" in text or bool(_CONCLUDING.search(text))


def _before_explanation(text: str) -> str:
    """Less a check or a note in the last paragraph, unless a conclusion follows it."""
    earlier, gap, paragraph = text.rpartition("\n\n")
    kept, *explained = _EXPLANATION.split(paragraph, 1)
    concludes = explained and _CONCLUDING.search(explained[0].partition("\n")[2])
    return text if concludes else earlier + gap + kept


def _last(text: str, question: Question) -> str | None:
    """From the last line that has a number outside asides, or else from one spelled out."""
    for kept in (_ASIDE.sub("", text), text):
        for line in reversed(kept.split("\n")):
            if _NUMBER.search(line):
                return _bold_number(line) or _closing_number(line, question)
    words = _WORD.findall(text)
    return str(_WORDS.index(words[-1].lower())) if words else None


def _closing_number(line: str, question: Question) -> str:
    """Of "18 eggs in 3 days", the 3 is not the answer if the question gave it."""
    *earlier, last = _NUMBER.finditer(line)
    if earlier and re.fullmatch(r" or \W?", line[earlier[-1].end() : last.start()]):
        return NO_ANSWER
    clause = re.split(r"[.!?;:]\s|[=≈]|\b(?:is|so|be)\b", last_part(line[: last.start()]))[-1]
    if (purpose := _PURPOSE.search(clause)) and _NUMBER.search(clause, 0, purpose.start()):
        return _closing_number(clause[: purpose.start()], question)
    after_shots = question.prompt.rpartition("\nAnswer: ")[2]
    given = set(map(_value, _NUMBER.finditer(after_shots)))
    values = [*map(_value, _NUMBER.finditer(clause)), _value(last)]
    return next((value for value in reversed(values) if value not in given), values[-1])


def _bold_number(line: str) -> str | None:
    """The last number in bold. A heading such as "**Step 2:**" has none."""
    parts = [text + colon for text, colon in _BOLD.findall(line)]
    bold = ";".join(part for part in parts if not re.search(r":\s*$|^Step", part))
    found = list(_NUMBER.finditer(_ASIDE.sub("", bold)))
    return _value(found[-1]) if found else None


def _plain(text: str, language: str) -> str:
    """With LaTeX's and the language's ways to write a number put in the plain way."""
    text = _DRESSED_SIGN.sub(r"\1\2\3", _SPACING.sub(" ", unwrapped(unescape(text))))
    text = re.sub(r"(?<=[A-Za-z}])\^\{?[23]\}?|\^\{?\\circ\}?", "", text)  # a unit's power
    text = _FRACTION.sub(r"\1\2/\3\4", re.sub(r"(?<=\d)(?=\\[dt]?frac)", " ", text))
    text = _PARTED_MINUS.sub(" -", text)
    text = re.sub(r"(\d)万(\d)(?:千|000)", r"\1.\2万", text)
    text = _SCIENTIFIC.sub(lambda m: f"{Decimal(m[1]).scaleb(int(m[2])):f}", text)
    if language in DECIMAL_COMMA:  # either mark may group thousands, or start a fraction
        text = re.sub(r"(?<=\d)[.,](\d+)", lambda m: ("," if len(m[1]) == 3 else ".") + m[1], text)
    return text


def _value(found: re.Match[str]) -> str:
    number = Decimal(re.sub(r"[^\d.]", "", found["digits"][:REACH]))
    if found["divisor"] or found["scale"]:
        number = number * _SCALES.get(found["scale"], 1) / int(found["divisor"] or 1)
    sign, digits = "-" if found["minus"] and number else "", f"{number:f}"
    return sign + (digits.rstrip("0").rstrip(".") if "." in digits else digits)
