"""The reader: is the letter, number, word or text that the reply finally gives the expected one?

Its `reader` param has the `kind` of answer. A `span` (SQuAD, DROP) is all that follows the
reasoning, and is held to the grader's `pattern`, which is the benchmark's own exact match.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Annotated, Literal

import msgspec

from evalpack.grading.contract import (
    CUT_OFF,
    UNREADABLE,
    GradeOptions,
    Item,
    Verdict,
    after_reasoning,
    reading,
    unscored,
)
from evalpack.grading.graders.text import regex
from evalpack.grading.patterns import ALSO, READER
from evalpack.grading.reader import Question, question_of, without_reasoning
from evalpack.grading.reader.replies import is_same, read
from evalpack.spec.model import Grader, Text, joined_input

_SPAN = Question("text")  # marks the cases that the reader leaves to their pattern


class _Settings(msgspec.Struct, forbid_unknown_fields=True):
    kind: Literal["letter", "number", "word", "text", "span"]
    options: Annotated[int, msgspec.Meta(ge=2, le=26)] = 2
    words: list[Text] = []
    language: str = "en"
    also: list[Text] = []


def defect(grader: Grader) -> str | None:
    params = grader.params or {}
    try:
        settings = msgspec.convert(params.get(READER), _Settings)
    except msgspec.ValidationError as error:
        return f"its `{READER}` param is unusable: {error}"
    if settings.kind == "word" and not settings.words:
        return f"its `{READER}` param lists no `words`"
    return "it has no `pattern`" if settings.kind == "span" and "pattern" not in params else None


def answer(items: Sequence[Item], options: GradeOptions) -> Iterator[Verdict]:
    known: dict[tuple[str, str], Question] = options.cache.setdefault(READER, {})
    questions = [known.get((item.case.id, item.grader.id)) or _add(item, known) for item in items]
    spans = [item for item, question in zip(items, questions, strict=True) if question is _SPAN]
    span_verdicts = iter(_grade_spans(spans, options))
    for item, question in zip(items, questions, strict=True):
        if question is _SPAN:
            yield next(span_verdicts)
        elif (expected := item.case.expected_output) is None:
            yield unscored("the case has no expected_output")
        elif found := read(item.output, question, cut_off=item.cut_off):
            yield _verdict(found, question.kind, expected, *item.params[READER].get(ALSO, ()))
        elif options.for_audit:  # which spares a second search of each echoed prompt
            yield UNREADABLE
        else:
            is_cut_off = item.cut_off or without_reasoning(item.output) is None
            yield CUT_OFF if is_cut_off else UNREADABLE


def _add(item: Item, known: dict[tuple[str, str], Question]) -> Question:
    settings = item.params[READER]
    question = (
        _SPAN if settings["kind"] == "span" else question_of(joined_input(item.case), settings)
    )
    return known.setdefault((item.case.id, item.grader.id), question)


@lru_cache(maxsize=4096)
def _verdict(found: str, kind: str, *right: str) -> Verdict:
    return reading(found, " or ".join(right), any(is_same(found, one, kind) for one in right))


@after_reasoning
def _grade_spans(items: Sequence[Item], options: GradeOptions) -> Iterator[Verdict]:
    for item, found in zip(items, regex(items, options), strict=True):
        said, expected = item.output.strip(), item.case.expected_output or ""
        yield reading(said, expected, found.passed) if said and found.score is not None else found
