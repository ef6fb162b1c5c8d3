"""A definition with its items as a suite, and a run's output items as results."""

import re
from collections.abc import Iterator
from typing import Any

from evalpack.conversion.graders import foreign, translated
from evalpack.conversion.importing.builder import TaskBuilder, token_usage
from evalpack.conversion.importing.cells import value_at
from evalpack.conversion.importing.verdicts import flagged_score
from evalpack.conversion.interface import ToolTask
from evalpack.conversion.prompts import expected_of, message_text
from evalpack.conversion.text_graders import Fold, text_grader
from evalpack.conversion.totals import Claim, rules
from evalpack.files.jsonfile import as_text
from evalpack.metric_names import UNIT
from evalpack.providers.endings import ending_of
from evalpack.spec.facts import CaseFacts, ResultFacts
from evalpack.spec.model import Grader, JsonObject, ResultError, TestCase

NAME = "openai-hosted"
_FIELD = re.compile(r"\{\{\s*item((?:\.[^\s.{}\[\]]+|\[[0-9]+\])+)\s*\}\}")
_STEP = re.compile(r"[^.\[\]]+")
_OUTPUT = re.compile(r"\{\{\s*sample\.output_text\s*\}\}")
_STATUS = {"pass": True, "passed": True, "fail": False, "failed": False}
_SETTINGS = ("metadata", "data_source_config")
_UUID = re.compile(r"-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z")


class _Item(CaseFacts, kw_only=True):
    item: JsonObject | None = None


def _lookup(item: Any, path: str) -> Any:
    return value_at(item, _STEP.findall(path))


def _filled(template: str, item: JsonObject) -> str | None:
    """None where the template needs more than the item's own fields."""
    missing = any(_lookup(item, path) is None for path in _FIELD.findall(template))
    if missing or re.search(r"\{[{%]", _FIELD.sub("", template)):
        return None
    return _FIELD.sub(lambda found: as_text(_lookup(item, found[1])), template)


def _prompt_for(source: JsonObject, item: JsonObject) -> Any:
    """The messages that a run's data source makes of an item; failing that, None."""
    messages = source.get("input_messages") or {}
    if reference := messages.get("item_reference"):
        return _lookup(item, reference.removeprefix("item"))
    turns = [
        {"role": turn["role"], "content": _filled(message_text(turn), item)}
        for turn in messages.get("template") or ()
    ]
    return turns if turns and all(turn["content"] is not None for turn in turns) else None


class _Criteria:
    """An eval's testing criteria, as each item's answer and graders."""

    def __init__(self, criteria: list[JsonObject]) -> None:
        self.listed = criteria
        references = (_FIELD.fullmatch(str(found.get("reference")).strip()) for found in criteria)
        # The item's field that a criterion compares the reply with.
        self.answer_field = next((reference[1] for reference in references if reference), None)
        places = list(enumerate(criteria))[::-1]  # the first of a name counts, and an id before it
        self._places = {found.get(key): at for key in ("name", "id") for at, found in places}
        self._graders: dict[tuple[int, str | None, bool], Grader] = {}

    def place_of(self, name: str) -> int | None:
        """A result names its criterion by id, which is the criterion's name and a UUID."""
        if name in self._places:
            return self._places[name]
        return self._places.get(_UUID.sub("", name))

    def graders_for(self, item: JsonObject, answer: Any) -> list[Grader]:
        expected, graders = expected_of(answer), []
        for place, criterion in enumerate(self.listed):
            reference = _reference(criterion, item)
            key = (place, reference, reference == expected)
            if key not in self._graders:
                self._graders[key] = _grader(criterion, reference, expected)
            graders.append(self._graders[key])
        return graders


def _reference(criterion: JsonObject, item: JsonObject) -> str | None:
    """The text that the criterion compares the bare reply with, if it does."""
    is_on_reply = criterion["type"] == "string_check" and _OUTPUT.fullmatch(criterion["input"])
    return _filled(criterion["reference"], item) if is_on_reply else None


def _grader(criterion: JsonObject, reference: str | None, expected: str | None) -> Grader:
    name, standard = criterion.get("name") or criterion["type"], None
    operation = criterion.get("operation")
    if reference is not None and operation == "eq":
        standard = text_grader(name, [reference], "whole", expected=expected)
    elif reference is not None and operation in ("like", "ilike"):
        fold: Fold = "lower" if operation == "ilike" else None
        standard = text_grader(name, [reference], "anywhere", fold=fold)
    definition = {key: value for key, value in criterion.items() if key != "id"}
    return translated(standard, NAME, criterion["type"], definition, name)


def criteria_of(definition: JsonObject) -> list[JsonObject]:
    """A lone grader is a definition with one criterion."""
    criteria: list[JsonObject] = definition.get("testing_criteria", [definition])
    return criteria


def suite_task(
    name: str, definition: JsonObject, source: JsonObject, items: list[JsonObject]
) -> ToolTask:
    builder, criteria = TaskBuilder(name, NAME), _Criteria(criteria_of(definition))
    for row in items:
        reply = (row.get("sample") or {}).get("output_text")
        _add_case(builder, criteria, row["item"], _prompt_for(source, row["item"]), reply)
    return builder.task(extra=_settings(definition))


def _settings(definition: JsonObject) -> JsonObject:
    return {key: definition[key] for key in _SETTINGS if definition.get(key)}


def _add_case(
    builder: TaskBuilder, criteria: _Criteria, item: JsonObject, prompt: Any, reply: Any = None
) -> tuple[TestCase, list[Grader]]:
    field = criteria.answer_field
    answer = _lookup(item, field) if field else None
    if not prompt:
        builder.losses.note("approximated", "prompts: with no run's template, the item stands in")
        prompt = {key: value for key, value in item.items() if f".{key}" != field}
    graders = criteria.graders_for(item, answer)
    facts = _Item(item=item, recorded_output=reply)
    return builder.case(prompt, answer, graders, facts=facts), graders


def run_task(
    name: str, definition: JsonObject, run: JsonObject, rows: list[JsonObject]
) -> ToolTask:
    criteria = _Criteria(criteria_of(definition) if definition else [])
    claims = list(_claims(run, criteria))
    if not rows:
        return ToolTask(name=name, claims=claims)
    builder = TaskBuilder(name, NAME)
    for row in sorted(rows, key=lambda row: row["datasource_item_id"]):
        _add_row(builder, criteria, run.get("data_source") or {}, row)
    is_cut = all(row.get("has_more") for row in rows)
    return builder.task(
        claims=claims,
        extra=_settings(definition),
        rows_declared=(run.get("result_counts") or {}).get("total"),
        partial=is_cut or run.get("status", "completed") != "completed",
        warnings=[f"{name}: the last page of output items is missing."] if is_cut else [],
    )


def _add_row(
    builder: TaskBuilder, criteria: _Criteria, source: JsonObject, row: JsonObject
) -> None:
    sample, item = row.get("sample") or {}, row["datasource_item"]
    prompt = sample.get("input") or _prompt_for(source, item)
    case, graders = _add_case(builder, criteria, item, prompt)
    scores = []
    for found in row.get("results") or ():
        if (place := criteria.place_of(found["name"])) is None:
            grader, scale = foreign(NAME, "criterion", name=found["name"]), None
        else:
            grader, scale = graders[place], criteria.listed[place].get("range")
        value, passed = found.get("score"), found.get("passed")
        scores.append(flagged_score(grader, value, passed, scale=scale or UNIT))
    replies, usage = sample.get("output") or (), sample.get("usage") or {}
    facts = ResultFacts(
        truncated=ending_of(sample.get("finish_reason"), None) == "length",
        usage=token_usage(usage.get("prompt_tokens"), usage.get("completion_tokens")),
    )
    builder.result(
        case,
        message_text(replies[-1]) if replies else None,
        scores,
        passed=_STATUS.get(row["status"]),
        error=_error(row["status"], sample.get("error")),
        facts=facts,
    )


def _error(status: str, error: JsonObject | None) -> ResultError | None:
    if not error and not status.startswith("error"):
        return None
    error = error or {}
    return ResultError(type="provider_error", message=error.get("message"), code=error.get("code"))


def _claims(run: JsonObject, criteria: _Criteria) -> Iterator[Claim]:
    failed = rules.count_rows(lambda result: not result.passed and not result.error)
    counts = {"passed": rules.passes, "failed": failed, "errored": rules.errors}
    yield from rules.claims(run.get("result_counts") or {}, counts)
    names = [criterion.get("name") or criterion["type"] for criterion in criteria.listed]
    for reported in run.get("per_testing_criteria_results") or ():
        place = criteria.place_of(reported["testing_criteria"])
        name = reported["testing_criteria"] if place is None else names[place]
        by_criterion = {
            "passed": rules.count_graded(name, lambda graded: graded.passed),
            "failed": rules.count_graded(name, lambda g: g.score is not None and not g.passed),
        }
        yield from rules.claims(reported, by_criterion, f"{name}/", certain=names.count(name) < 2)
