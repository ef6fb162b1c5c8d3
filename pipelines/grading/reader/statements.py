"""Where a reply states an answer: after "Answer:", in a box or a tag, or in a JSON field."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from string import ascii_letters
from typing import NamedTuple

# For a reply that is clear about having no one answer ("A or B"). None means: look elsewhere.
NO_ANSWER = ""
# How far anything is read past a given place, which keeps the time linear in a reply's length.
REACH = 1200
_MOST_STATEMENTS = 50  # tried from the end; a model in a loop makes thousands

_NOUN = (
    r"(?<![a-z])(?:answer(?:[_ ](?:choice|letter|option))?|correct (?:option|choice)"
    r"|antwort|antwoord|réponse|respuesta|resposta|risposta|odpowiedź|jawaban(?:nya)?|jibu|cevap"
    r"|đáp án|ответ|відповідь|απάντηση)(?![a-z])"
    r"|答案|答え?|正解|正确选项|정답|답변?|उत्तर|উত্তর|సమాధానం|คำตอบ|الإجابة|الجواب"
)
_QUALIFIER = (
    r" (?:to|for) (?:the|this|your) (?:[a-z-]+ ){0,2}?(?:question|problem)| here| then"
    r"| (?:correct|corrett?|final)[aeo]?| đúng| yang benar|应该?|应当| الصحيحة"
)
_VERB = (
    r"(?:is|(?:should|must|will|would|has to|seems to|appears to) be|remains"
    r"|ist|lautet|est|es|é|è|adalah|ni|là|to(?= [A-Z]\b)|হল|হলো|هي|هو)(?!\w)"
    r"|是|为|為|选|は|은|는|คือ"
)
_STATEMENT = re.compile(
    rf"(?:{_NOUN})(?:{_QUALIFIER})?[*_\"'}}\] ]{{0,6}}(?:(?P<verb>{_VERB})|[:：=→—–】]|- )"
    r"|(?:उत्तर|উত্তর|cevap)(?= [A-Z]\b)"  # the verb comes last
    r"|\banswer(?=[(\[]\"?\w{1,20}\"?[)\]])"  # an agent's call
    r"|(?:^|final )[#*\[ ]{0,8}answer[*\] ]{0,4}$"  # a heading
    r"|(?P<box>\\(?:boxed|fbox) ?(?=\{))|<(?:final[_ ])?answer>|<\|begin_of_box\|>"
    r"|#### (?=(?:[-$]{0,2}[\d,.]{0,30}\d|[A-Z]) *$)",  # as GSM8K's solutions end
    re.IGNORECASE | re.MULTILINE,
)
_CLOSING = re.compile(r'(?i)</(?:final[_ ])?answer>|<\|end_of_box\|>|"?\s*,\s*"\w+":|"\s*\}')
_FIELD = re.compile(r"(?i)(?:final.?)?answer(?:.?choice|.?letter)?|result|choice")
CHOOSING = "say|choose|select|pick"
# The rest of the clause is denied, or is someone else's view.
DISOWNED = (
    r"\b(?:I (?:doubt|do(?:n't| not) (?:think|believe))|(?:not true|not the case) that"
    r"|(?:(?:some|many|others|you|one) (?:might|may)|(?:some|many) would|(?:wrong|mistake is) to)"
    r" (?:say|argue|expect|guess|think)|neither \W?(?-i:[A-Z])\W? nor"
    r"|(?:whether|not sure(?: that| if)?)(?= the (?:answer|\Z)| it is (?-i:[A-Z])\b)"
    r"|(?:might|may) (?:seem|appear) (?:that|like)|at first (?:glance|sight)(?:, the)?"
    rf"|(?:tempting|tempted|no reason|refuse) to (?:{CHOOSING}|think|conclude)"
    r"|one (?:could|might) (?:choose|select|pick)"
    r"|(?:never|can ?not|(?<!can )not|[a-z]{2,6}n't)"
    rf"(?: \w+ly| ever| going to| want to)? (?:{CHOOSING}|go with))\b"
    r"(?:(?! (?:but|so|and|thus|therefore|hence|which means) )(?:[^,;:.!?\n]|[.,](?=\d))){0,80}"
    r"\w{0,30}"
)
# These four are looked for just before a statement.
_ABOUT_ANOTHER = re.compile(
    r"(?i)\b(?:each|every|wrong|incorrect|tempting|naive|other|(?:next|second)[- ]best"
    r"|in|to|earlier|previous|(?<!on )this"
    r"|(?:check|verify)(?:ing)? (?:the|our|my)|(?:thought|(?<!I )think) (?:that )?the) \Z"
    rf"|{DISOWNED}\Z"
)
# A reason with no comma after it ends where the statement starts: "As it is odd the answer is".
_AFTER_A_REASON = re.compile(r"\b(?:As|Since|Because|Given) [^,.\n]*(?<! say)(?<! that) the \Z")
_SUPPOSING = re.compile(
    r"(?i)(?:\b(?:if|otherwise|unless|had|suppose|it were|were it)\b|\((?=[a-z]))"
    r"[^.!?\n)]*\b[a-z]+ \Z"
    r"|\b(?:(?:you|people|students|some|many|others)(?: \w+)? (?:say|said|think)|claims|claimed)"
    r" (?:that )?the \Z"
)
# With the first letter of "answer". A capital starts a new label, unless both words have one.
_QUALIFIED = re.compile(
    r"\b(?:(?=[A-Z])|(?=.{1,20} a\Z))(?i:(?:alternat\w+|common|intuitive|original|initial"
    r"|wrong|incorrect|worst|least likely|a possible|another(?: \w+)?) a)\Z"
)
# What an answer may follow in a conclusion, which is looser than a statement: "it must be B".
LINK = re.compile(
    r"\b(?:is|are|be|it's|say|choose|select|pick|go with|evaluates to|matches"
    r"|(?:corresponds|closest) to"
    r"|(?:aligns?|consistent) with|therefore|thus|hence|so)\b|[:：是选为]",
    re.IGNORECASE,
)
_LEAD = re.compile(
    r"(?:[\s:：*_\"'“({\[<$（【「#>,\\}-]|选项|(?:option|choice|letter|answer|therefore|thus|actually"
    r"|clearly|indeed|most likely|likely|probably|definitely|I (?:believe|think)"
    r"|(?:(?-i:la|el|a) )?(?:opción|letra|opzione|lettera)|(?-i:la)(?= [A-Z]\b))\b)*",
    re.IGNORECASE,
)
_WRAPPER = re.compile(
    r"\\(?:boxed|fbox|text|math|mbox|displaystyle)(?:bf|rm|it|tt|sf)?\b|\\[()\[\]]"
    r"|</?(?:b|strong|u)>|<\|begin_of_box\|>|~~[^~\n]{1,80}~~|[`✅✔👉\ufe0f]"
)
# Spaces of any width, curly apostrophes, hyphens, and the full-width forms of Chinese and Japanese.
_PLAIN_FORMS = dict(zip("‘’\u2010\u2011\u2012﹣－．⁄", "''-----./", strict=True))
_PLAIN_FORMS |= dict.fromkeys([*map(chr, range(0x2000, 0x200B)), "\u00a0", "\u202f"], " ")
_PLAIN_FORMS |= dict.fromkeys("\u200b\u2060\ufeff", "")
_PLAIN_FORMS |= {chr(0xFF21 + i): chr(ord("A") + i) for i in range(26)}
_TYPESET = re.compile(f"[{''.join(_PLAIN_FORMS)}]")


class Statement(NamedTuple):
    content: str  # what follows "Answer:" or "the answer is", or stands in the box
    end: int
    is_label: bool  # "Answer:" may head a sentence, where "the answer is" needs the answer itself


def statements(said: str) -> Iterator[Statement]:
    """The last comes first. An aside, such as one under an "if", comes after all the others."""
    supposed = []
    last_lines = said.rfind("\n", 0, -200) + 1  # which mostly settle it, and spare the search
    parts = ((last_lines, len(said)), (0, last_lines))
    backwards = (one for part in parts for one in reversed([*_STATEMENT.finditer(said, *part)]))
    for found in islice(backwards, _MOST_STATEMENTS):
        start, end = found.span()
        content, before = within_reach(said, end), said[max(start - 100, 0) : start]
        if found["box"]:  # where a dash is no bullet, and a space after it means nothing
            content = re.sub(r"\A\s*-(?:\s|\\[,;:!])+", "-", inside_braces(content))
        else:
            content = _CLOSING.split(content, 1)[0]
        statement = Statement(content, end, not found["verb"])
        is_another = found[0][0].islower() and _ABOUT_ANOTHER.search(before)
        if is_another and not (" say " in is_another[0] and _AFTER_A_REASON.search(before)):
            continue
        is_supposed = found["verb"] and (
            _SUPPOSING.search(before) or re.match(r"[^.\n]{1,30} if ", content)
        )
        if is_supposed or _QUALIFIED.search(before[-30:] + found[0][0]):
            supposed.append(statement)
        elif found["box"] and re.search(r"\\boxed\{[^{}]*\}\W{0,4} or \W{0,4}\Z", before):
            yield Statement(f"{inside_braces(before[before.rfind('{') :])} or {content}", end, True)
        else:
            yield statement
    yield from supposed


def within_reach(text: str, start: int = 0) -> str:
    """Less a word that the limit cuts, whose first letter could pass for an option."""
    part = text[start : start + REACH]
    return part.rstrip(ascii_letters) if len(text) > start + REACH else part


def last_part(text: str, length: int = REACH) -> str:
    """Where it is cut, it opens with a neutral word: not mid-sentence on "no", nor in "casino"."""
    return re.sub(r"\A\w*", "more", text[-length - 1 :]) if len(text) > length else text


def answer_field(said: str) -> str | None:
    """Of a reply in JSON. Its other fields are working, wherever they stand."""
    text = said.strip().removeprefix("```").removeprefix("json").removesuffix("```").strip()
    try:
        fields = (
            json.loads(text, strict=False, parse_int=str, parse_float=str)
            if text[:1] == "{"
            else {}
        )
    except (ValueError, RecursionError):
        return None
    names = sorted(filter(_FIELD.fullmatch, fields), key=lambda name: "answer" in name.lower())
    if not names or isinstance(value := fields[names[-1]], dict):
        return None
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def inside_braces(text: str) -> str:
    """`text` opens with a brace. One that is never closed holds nothing."""
    depth = 0
    for brace in re.finditer(r"\\.|[{}]", text):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            return text[1 : brace.start()]
    return ""


def as_typed(text: str) -> str:
    """With the signs of a plain keyboard, which are all that the other patterns know."""
    return text if text.isascii() else _TYPESET.sub(lambda sign: _PLAIN_FORMS[sign[0]], text)


def unwrapped(text: str) -> str:
    """Without the LaTeX and Markdown that only dress it. Bold stays, as it marks an answer."""
    return as_typed(_WRAPPER.sub("", text))


def without_lead(text: str) -> str:
    """From where a letter or a word could start: the B of "therefore **option (B)**"."""
    return _LEAD.sub("", unwrapped(text), 1)
