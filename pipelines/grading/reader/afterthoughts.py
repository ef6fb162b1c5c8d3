"""What may follow an answer: a correction, a refusal, an offer, or a made-up question."""

import re

from . import Question
from .statements import CHOOSING, DISOWNED, REACH, as_typed, last_part, statements

_DOUBT = r"\b(?:wait|actually|oops|hold on|on (?:second thought|reflection)|edit(?=:))\b"
# It withdraws the answer, whatever follows.
_ADMISSION = re.compile(
    rf"(?:{_DOUBT}|\bsorry\b|\bno,)[^.\n]{{0,30}}?"
    r"(?:\bI mis[a-z]+|\b(?:that|this)(?:'s| is| was) (?:wrong|not right)"
    r"|\blet me (?:re-?do|rec[ao][lm]))"
    r"|\bcorrection\W{0,2}:|\bno,? wait\b"
    r"|(?<!if )\bI (?:made an? (?:mistake|error)|was wrong)"
    r"(?![^.\n]{0,30}(?:first|earlier|before))",
    re.IGNORECASE,
)
# A mere doubt withdraws it only if the reply ends on a new conclusion, and not on a check.
_DOUBTING = re.compile(rf"(?i){_DOUBT}|\bsorry\b|\bno,(?= it)")
_NEW_CONCLUSION = re.compile(
    r"(?i)(?:\b(?:so|therefore|it(?:'s| is)|(?:should|must) be|I meant?)\b|\b\w (?=is correct))"
    r"(?:[^.!?\n]|\.\d){1,80}[.!*\s]*\Z"
)
# It takes the rest of its sentence with it, unless that goes on with a "but".
_REFUSAL = re.compile(
    r"\b((?:cannot|can't|can not|unable to|impossible to|not possible to|won't) (?:be )?"
    rf"(?:\w+ly )?(?:{CHOOSING}|determine|answer|tell|help|assist|decide|solve|provide an?)"
    r"|(?:(?:not|isn't|don't) (?:have )?enough|insufficient) information"
    r"|I(?: am|'m) not sure(?! \w+ you)|I do(?:n't| not) know"
    r"|none of (?:the|these) (?:\w+ )?(?:options|choices|answers|above)|not (?:listed )?among the)"
    r"(?:(?!\bbut )[^.!?\n])*[.!?]?",
    re.IGNORECASE,
)
# "I can't say" declines the whole question, where "I can't pick A" turns down one option.
_DECLINING = (
    rf"(?:can ?not|can't|won't)(?: \w+ly)? (?:{CHOOSING})"
    r"(?!(?: the answer is| it is)? \W?(?-i:[A-HJ-Z])\b(?! or))"
)
_LONGEST_OFFER = 300
_OFFER = re.compile(
    r"[\n ](?<![^.!] )[*_]*(?:(?:Would you like|Do you want|Want me to) [^\n?]*\?"
    r"|If you(?:'d| would)? (?:like|want),? I can (?:[^\n.]|\.\d)*)\W*\Z"
)
# How our prompts end.
_INSTRUCTION = r'with "Answer: <(?:letter|number|word|text)>"(?:, [^\n]{1,400})?\.'
_ENDS_AS_A_PROMPT = re.compile(rf"{_INSTRUCTION}\s*\Z")
_NEXT_QUESTION = re.compile(
    r"\n(?:[#*\[ ]{0,6}(?:Q|Question|QUESTION|Problem|Exercise|Frage|Pregunta|Задача|问题|問題)"
    r"(?: \d{1,3})?(?:[* ]{0,3}[:：\]]|\n)|user\n|### Instruction"
    rf"|\n[^\n]{{80,1000}}\?\n(?=Answer:)"
    rf"|(?:Give the number in digits, and e|E)nd your reply {_INSTRUCTION})"
    r"|Human:(?<![-*,\w] Human:)|User:(?<![-*,\w] User:)"
)


def after_correction(said: str) -> str | None:
    """`said` follows an answer. This is what to read in its place, if the reply takes it back."""
    *before, after = _ADMISSION.split(said)
    if before:
        return after.lstrip(".,! ")
    *before, after = _DOUBTING.split(said)
    is_check = re.search(r"(?i)check|verif|confirm", after)
    conclusion = _NEW_CONCLUSION.search(last_part(after)) if before and not is_check else None
    return conclusion[0] if conclusion else None


def is_still_thinking(said: str) -> bool:
    """Of what follows a statement in a reply that was cut off."""
    return bool(re.search(rf"(?i){_DOUBT}|\b(?:but|hmm|let me|alternatively)\b", said))


def affirmed_part(said: str, question: Question) -> str:
    """What follows the last sentence that declines, less the clauses that it does not stand by."""
    said = re.sub(f"(?i)(?!{_DECLINING}){DISOWNED}", lambda clause: " " * len(clause[0]), said)
    offered = as_typed("\n".join(question.options)).lower()  # "None of the above" may be an option
    ends = [one.end() for one in _REFUSAL.finditer(said) if one[1].lower() not in offered]
    return said[ends[-1] :] if ends else said


def without_offer(said: str) -> str:
    """A chat model may close by offering more, with numbers and options of its own."""
    offer = _OFFER.search(said, max(len(said) - _LONGEST_OFFER, 0))
    before = said[: offer.start()].rstrip() if offer else ""
    is_the_answer = not before or before.endswith(":")
    return said if is_the_answer else before


def ends_as_a_prompt(said: str) -> bool:
    return bool(_ENDS_AS_A_PROMPT.search(said[-REACH:]))


def first_turn(said: str, other_options: int | None = None) -> str:
    """A base model answers, and goes on to ask and answer questions of its own.

    `other_options` is where a list starts that is not the question's. A model that only thinks in
    questions has not answered before the first of them, so all of its reply counts.
    """
    found = _NEXT_QUESTION.search(said, 1, other_options or len(said))
    end = found.start() if found else other_options
    if end is None:
        return said
    first = said[:end]
    is_bare = re.match(r"\s*\W{0,3}[\w.,]{1,12}[^\w:]{0,3}(?:\n|\Z)", first)
    has_concluded = re.search(r"(?i)=|\b(?:so|therefore)\b", first) and not any(
        statements(said[end:])
    )
    has_answered = is_bare or has_concluded or any(statements(first))
    is_in_parts = re.match(r"(?s)[^?]{0,150}\?\s*\n\W*Answer", first)  # "Step one? Answer: 9"
    return first if has_answered and not is_in_parts else said
