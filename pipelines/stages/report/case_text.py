"""Questions and answers as the case browser shows them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from os.path import commonprefix
from typing import Any, Literal

from msgspec import Struct

from evalpack.conversion.media import images_in
from evalpack.conversion.prompts import conversation_in, message_text, original_input
from evalpack.files.jsonfile import as_text
from evalpack.grading.reader import without_reasoning
from evalpack.redaction import Redactor, holds_key, mask_keys
from evalpack.scoring.metrics import is_placeholder
from evalpack.scoring.rows import ScoreRows, has_value
from evalpack.scoring.text import value_text
from evalpack.spec.facts import CaseFacts, ResultFacts, Tool
from evalpack.spec.metadata import OURS, is_unscored, native_number, stored_facts
from evalpack.spec.model import GraderResult, JsonObject, Result, Suite, TestCase

# "measured" has a value, such as a perplexity, and neither passes nor fails.
Outcome = Literal["passed", "failed", "unscored", "measured"]

_PREVIEW_LENGTH = 140
_LONGEST_SHARED_PREVIEW = 40
_SHORTEST_OPENING = 300
# The page shows these in a place of their own, or they only say how the scores were combined.
_NOT_DETAILS = {"answer", "truncated", "unreadable", "subset", "cluster", OURS}
_NOT_DETAILS |= {"openeval.aggregation", "openeval.aggregation_status"}


class ShownQuestion(Struct, omit_defaults=True, gc=False):
    opening: int  # its place in the openings: the instructions and shots that its subset shares
    prompt: str  # the rest, or a conversation's last turn
    preview: str | None = None  # left out where the prompt starts with it
    expected: str | None = None
    choices: list[str] | None = None
    roles: list[str] = []
    turns: list[int] = []  # those before the last, by their place in the openings
    images: list[str] = []
    context: list[str] | None = None
    retrieved: list[str] | None = None
    references: Any = None
    tools: list[Tool] | None = None
    expected_tools: list[str] | None = None


class Grade(Struct, omit_defaults=True, gc=False):
    grader: str
    value: str
    reason: str | None = None
    details: JsonObject | None = None


class Attempt(Struct, omit_defaults=True, gc=False):
    outcome: Outcome
    grades: list[Grade]
    number: int = 1
    output: str | None = None
    said: str | None = None  # the output without its reasoning, where it has any
    read: str | None = None
    flaw: str | None = None
    error: str | None = None
    details: JsonObject | None = None


def questions_of(
    suite: Suite, has_shots: bool, place_of_opening: Callable[[str], int]
) -> Iterator[tuple[str, ShownQuestion]]:
    """By case id. Worked examples are most of a few-shot prompt, so they are held once."""
    subsets: defaultdict[str | None, list[tuple[TestCase, CaseFacts]]] = defaultdict(list)
    described = CaseFacts.of_each([case.metadata for case in suite.test_cases])
    for case, facts in zip(suite.test_cases, described, strict=True):
        subsets[facts.subset].append((case, facts))
    for cases in subsets.values():
        chats = [_chat(case) for case, _ in cases]
        prompts = [texts[-1] for _, texts in chats]
        if holds_key("\n".join(prompts)):  # now, as a key that was cut in two would not be found
            prompts = list(map(mask_keys, prompts))
        opening = _shared_opening(prompts)
        rests = [prompt[len(opening) :] for prompt in prompts]
        bare = list(map(partial(_bare_question, has_shots), cases, prompts, rests))
        previews, place = _previews(bare), place_of_opening(opening)
        for (case, facts), (roles, texts), rest, own in zip(cases, chats, rests, bare, strict=True):
            question = ShownQuestion(
                place,
                rest,
                None if rest.startswith(previews[own]) else previews[own],
                case.expected_output,
                facts.choices or None,
                roles,
                list(map(place_of_opening, texts[:-1])),
                images_in(case),
                case.context,
                case.retrieval_context,
                facts.references,
                facts.tools,
                case.expected_tools,
            )
            yield case.id, question


def _chat(case: TestCase) -> tuple[list[str], list[str]]:
    """The roles of its turns, if it has any, and their texts."""
    if turns := conversation_in(original_input(case)):
        return [as_text(turn["role"]) for turn in turns], list(map(message_text, turns))
    return [], case.input if isinstance(case.input, list) else [case.input]


def _shared_opening(prompts: list[str]) -> str:
    """Whole paragraphs only."""
    paragraphs, gap, _ = commonprefix(prompts).rpartition("\n\n")
    return paragraphs + gap if len(prompts) > 1 and len(paragraphs) >= _SHORTEST_OPENING else ""


def _bare_question(
    has_shots: bool, described: tuple[TestCase, CaseFacts], prompt: str, rest: str
) -> str:
    """It follows any shots."""
    case, span = described[0], described[1].question_span
    if span and len(span) == 2 and prompt == case.input:  # masking would have moved it
        return prompt[span[0] : span[1]]
    is_after_shots = has_shots and rest == case.input
    return rest.rstrip().rpartition("\n\n")[2] if is_after_shots else rest


def _previews(questions: list[str]) -> dict[str, str]:
    """Each from a few words before it parts from the question that is most like it."""
    starts = dict.fromkeys(sorted(questions), 0)
    for pair in pairwise(starts):
        if pair[1].startswith(pair[0][:_LONGEST_SHARED_PREVIEW]):
            shared = len(commonprefix(pair))
            start = pair[0].find(" ", max(shared - _LONGEST_SHARED_PREVIEW, 0), shared)
            start = (start if start > 0 else shared) if shared > _LONGEST_SHARED_PREVIEW else 0
            starts |= {text: max(starts[text], start) for text in pair}
    return {text: "…" * bool(at) + text[at : at + _PREVIEW_LENGTH] for text, at in starts.items()}


def attempts_of(rows: ScoreRows, measure: str | None) -> Iterator[Attempt]:
    """`measure` is the native metric that leads."""
    return map(partial(_attempt, measure), rows.results, rows.facts, rows["flaw"])


def _attempt(measure: str | None, result: Result, facts: ResultFacts, flaw: str | None) -> Attempt:
    output, error = result.actual_output, result.error
    said = output and without_reasoning(output)
    told = error and (str(part) for part in (error.type, error.code, error.message) if part)
    return Attempt(
        _outcome(result, measure),
        list(map(_grade, result.grader_results)),
        result.attempt or 1,
        output,
        None if said == output else said,
        facts.answer,
        flaw,
        Redactor().text(": ".join(told)) or "error" if told else None,
        _details(result.metadata),
    )


def _outcome(result: Result, measure: str | None) -> Outcome:
    if not is_unscored(result):
        return "passed" if result.passed else "failed"
    is_measured = any(has_value(one) for one in result.grader_results if one.grader_id == measure)
    return "measured" if is_measured and not result.error else "unscored"


def _grade(graded: GraderResult) -> Grade:
    is_native = graded.metadata and not is_placeholder(graded.grader_id)
    number = native_number(graded) if is_native else None
    value = graded.score if number is None else number
    text = "no score" if value is None else value_text(value, "native")
    return Grade(graded.grader_id, text, graded.reason, _details(graded.metadata))


def _details(metadata: JsonObject | None) -> JsonObject | None:
    """All else that a result records. Another tool's has not been cleaned by an import."""
    if not metadata:
        return None
    details = {name: it for name, it in stored_facts(metadata).items() if name not in _NOT_DETAILS}
    if not _NOT_DETAILS.issuperset(metadata):
        theirs = {name: it for name, it in metadata.items() if name not in _NOT_DETAILS}
        details |= flattened(Redactor().settings(theirs, is_row=True))
    return details or None


def flattened(fields: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each value under its whole path, so that no long text is shown as escaped JSON."""
    for name, value in fields.items():
        if isinstance(value, list) and not set(map(type, value)) <= {int, float, bool}:
            value = dict(enumerate(value, 1))
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        elif value not in (None, []):
            yield f"{prefix}{name}", as_text(value)
