"""Writes the pattern for a letter, word, text or number, in the syntax of both RE2 and JavaScript.

RE2 cannot look ahead, so "no later statement" is spelled out as the ways in which "answer:",
"boxed{" and "</think>" can fail to come next. `\\s` is avoided, as the dialects differ on it.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise

from evalpack.grading.reader import DECIMAL_COMMA

_CONTROL = {"\t": r"\t", "\r": r"\r", "\n": r"\n"}


def literal(text: str) -> str:
    return _escaped(text, r"\^$.|?*+()[]{}")


def one_of(characters: Iterable[str]) -> str:
    members = _escaped("".join(sorted(set(characters))), r"\^-[]")
    return f"[{members}]"


def either(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


@lru_cache(maxsize=4096)
def _escaped(text: str, special: str) -> str:
    return "".join(_CONTROL.get(c) or (f"\\{c}" if c in special else c) for c in text)


_START = r"(?:^|</think>)"
_STATES = r'(?:(?:[Aa]nswer|ANSWER)[* "]*(?:is|:)|boxed\{)'
_OPENS = r'(?:[ \t\r\n*$:([{}<"`\\]|text(?:bf)?|[Oo]ption)*'
_CLOSER = r'[*$)\]}>"`\\]'
_STOP = r"$|[.:!<\t\r\n]"
# After an answer: a stop, or a space or comma that does not lead to "or", "and" or a second one.
_UNHEDGED = either(
    _STOP,
    r" (?:$|[^oa(/&]|o[^r]|or\w|a[^n]|an[^d]|\([^A-Zo]|\([A-Z][^)])",
    r"[,;] (?:[b-np-z]|a[^n]|I )",
)
# The rest of a reply that states nothing more. After a letter, "the answer is 4" may follow.
_LAST = (
    r'(?:[^wWxk]|[wW](?:[^eE]|[eE][^rR]|[eE][rR][* "]*(?:[^:i* "]|i[^s]%s))'
    r'|x(?:[^e]|e[^d]|ed[^{])|k[^>])*(?:[wWxk][eE]?[rRd]?[* "]*)?$'
)
_LAST_LETTER, _LAST = _LAST % "|is (?:[0-9]|[b-np-z][a-z]{3})", _LAST % ""
_END = r"[ \t\r\n.*$)\]}]*$"
_MARKUP = '*`"“”$'


def letter_pattern(gold: str) -> str:
    """Stated, opening the reply, or named as the best option by a reply that states nothing."""
    either_case = f"[{gold}{gold.lower()}]"
    # "A good question" and "I think" are no answers.
    letter = gold + either(_STOP, " because", f"{_CLOSER}+{_UNHEDGED}")
    stated = letter if gold in "AI" else f"{gold}{_CLOSER}*{_UNHEDGED}"
    # An opening A may start a list of the options, so it gets one line, without a label B.
    one_line = r"A[.)](?:[^\n:B]|B[^.):\n])*B?(?:\n[ \t\r\n]*)?$"
    opening = rf"{_START}[ \t\r\n*(]*" + (one_line if gold == "A" else f"{gold}[.)*]{_LAST_LETTER}")
    return either(
        f"{_STATES}{_OPENS}{stated}{_LAST_LETTER}",
        opening,
        either(_START, _STATES) + r'[ \t\r\n*$([{<"`]*' + either_case + _END,
        rf"^[^:]*(?:best|correct|closest) (?:option|choice) is [*(]*{gold}{_END}",
    )


def word_pattern(gold: str, words: tuple[str, ...]) -> str:
    """Stated or opening the reply, and not followed by one of the other `words`."""
    others = [word.lower() for word in words if word.lower() != gold.lower()]
    firsts = "".join(sorted({word[0] for word in others if word[0].isalnum()}))
    longer = any(other.startswith(f"{gold.lower()} ") for other in others)
    goes_on = rf"[,;] (?:[^o{firsts}]|no one)|[ \t\r]*\n+[^-\r\n{firsts}]|[.!<]|[ \t\r\n]*$"
    ending = f"{_CLOSER}*" + either(goes_on, *[" because"] * (not longer))
    return either(_STATES, _START) + _OPENS + literal(gold) + ending + _LAST


def text_pattern(gold: str) -> str:
    """The rest of the last statement's line, or the whole reply. Commas and case are free."""
    words = gold.split()
    text = literal(words[0])
    for before, word in pairwise(words):
        text += ("[, ]+" if before[-1].isalnum() or word[0].isalnum() else " *") + literal(word)
    markup = set(_MARKUP) - {words[0][0], words[-1][-1]}
    dressed = one_of({*markup, *" \t\r\n:"}) + "*" + text + one_of({*markup, *" \t\r."}) + "*"
    return either(_STATES + dressed + either("$", rf"\n{_LAST}"), _START + dressed + r"\n*$")


_PLAIN = re.compile(r"(-?)0*([0-9]+)(?:\.(?=[0-9])([0-9]*?)0*)?")
_LAKH_GROUPS = ("bn", "te")
_MYRIADS = ("ja", "zh")
_NATIVE_ZERO = {"bn": "০", "te": "౦", "th": "๐", "ja": "０", "zh": "０"}
_SPACES = " \u00a0\u2009\u202f"
_MINUS = "\\-−–\u2011"
_CURRENCY = r"$€£¥\\"


def number_pattern(gold: str, language: str) -> tuple[str, str]:
    """`gold` without needless zeros, and the pattern of a reply whose last number it is."""
    parts = _PLAIN.fullmatch(gold)
    if not parts:
        raise ValueError(f"{gold!r} is not a plain number, like 18 or -2.5")
    sign, whole, fraction = parts.groups("")
    sign = sign if whole != "0" or fraction else ""
    zero = _NATIVE_ZERO.get(language)
    digits = f"0-9{zero}-{chr(ord(zero) + 9)}" if zero else "0-9"
    if sign:
        start = f"(?:^|[^{digits}A-Za-z)])[{_MINUS}][{_CURRENCY}]*0*"
    else:
        # Three digits, which leading zeros may make up, could be a group of a longer number.
        start = f"{_unsigned_start(digits, _SPACES)}0*"
        if len(whole) % 3:
            start = either(start, _unsigned_start(digits, ""))
    number = _spelled(whole, fraction, language)
    rest = _no_more(digits + ("万" if language in _MYRIADS else ""))
    value = sign + whole + (f".{fraction}" if fraction else "")
    return value, f"{start}{number}{rest}$"


def _unsigned_start(digits: str, spaces: str) -> str:
    """What shows that a number is not negative, an exponent, or the end of a longer number."""
    before = either(
        f"^[,:{spaces}{{}}!]?",
        f"[^{digits}.,:/^{{}}!{_MINUS}{_CURRENCY}{spaces}]",
        rf"[^{digits}\\][,:{spaces}]",
        rf"[^{digits},]\\[,! ]",
        r"[A-Za-z.)]\.",
        f"[{digits}A-Za-z)][{_MINUS}]",
        r"[^}^]\{",
        r"[^,]\}",
    )
    return f"{before}[{_CURRENCY}]*"


def _spelled(whole: str, fraction: str, language: str) -> str:
    uses_comma = language in DECIMAL_COMMA
    separator = either(f"[,{'.' if uses_comma else ''}{_SPACES}]", r"\{,\}", r",\\!", r"\\[, ]")
    text = ""
    for place, digit in enumerate(reversed(whole)):
        is_lakh = language in _LAKH_GROUPS and place > 3 and place % 2 == 1
        gap = f"{separator}?" if place and (place % 3 == 0 or is_lakh) else ""
        text = _digits(digit, language) + gap + text
    point, zero = r"(?:[.,]|\{,\})" if uses_comma else literal("."), _digits("0", language)
    if fraction:
        return f"{text}{'?' if whole == '0' else ''}{point}{_digits(fraction, language)}{zero}*"
    # Where either mark may group thousands, "18.000" is not 18.
    text += f"(?:{point}(?:00?|0000+))?" if uses_comma else f"(?:{point}{zero}+)?"
    if language in _MYRIADS and len(whole) > 4 and whole.endswith("0000"):
        return either(text, _digits(whole[:-4], language) + "万")
    return text


def _digits(text: str, language: str) -> str:
    zero = _NATIVE_ZERO.get(language)
    return "".join(f"[{d}{chr(ord(zero) + int(d))}]" for d in text) if zero else text


def _no_more(digits: str) -> str:
    """No further digit but a unit's power (m^2), and not the `>"` of an echoed instruction."""
    plain = f"[^{digits}>]*"
    return rf'{plain}(?:(?:>+[^{digits}>"]|[A-Za-z}}]\^\{{?[23]){plain})*>*'
