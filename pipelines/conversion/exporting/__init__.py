"""What exporters share: a case's prompt and metadata as another tool takes them.

fields      an account of what became of each field
graders     a suite's pass rules and graders, for a tool that knows fewer
runnable    the tasks that we write for lm-eval, lighteval, Inspect and promptfoo
"""

import codecs
import json
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from evalpack.conversion import prompts
from evalpack.conversion.losses import Losses
from evalpack.conversion.messages import (
    Generation,
    case_settings,
    checked_settings,
    messages_of,
    provider_settings,
    setting_name,
    unsendable,
)
from evalpack.files.writing import replacing, write_file
from evalpack.spec.facts import SuiteFacts
from evalpack.spec.metadata import AGGREGATION, OURS, stored_facts
from evalpack.spec.model import Grader, JsonObject, Suite, TestCase, joined_input

# Among a tool's own fields: its free metadata under keys that mean something in a case.
SET_ASIDE = "set_aside"
# These say how a case was made, and are put to use before an export reaches the metadata.
_SPENT = (
    *("original_expected", "original_id", "original_input", "prompt_missing"),
    *("question_span", "recorded_output", "row", "turns"),
)
_LINES_PER_CHUNK = 256
_ESCAPED = "evalpack.json_escapes"


def cases_with_graders(suite: Suite) -> Iterator[tuple[TestCase, list[Grader]]]:
    shared = {grader.id: grader for grader in suite.graders or ()}
    for case in suite.test_cases:
        yield case, [shared[entry] if isinstance(entry, str) else entry for entry in case.graders]


def came_from(suite: Suite, tool: str) -> bool:
    return SuiteFacts.of(suite.metadata).imported_from == tool


def own_fields(record: TestCase | Suite, tool: str) -> JsonObject:
    """What an import from `tool` kept under the tool's key."""
    found = (record.metadata or {}).get(tool)
    return found if isinstance(found, dict) else {}


def other_metadata(case: TestCase, tool: str, without: Collection[str]) -> JsonObject:
    """All but the conversation, the tool's own fields, and the facts of ours named in `without`."""
    elsewhere = (tool, prompts.CONVERSATION, OURS)
    metadata = {key: value for key, value in (case.metadata or {}).items() if key not in elsewhere}
    facts = {key: value for key, value in stored_facts(case.metadata).items() if key not in without}
    return metadata | {OURS: facts} if facts else metadata


def free_metadata(case: TestCase, tool: str) -> JsonObject:
    """The metadata that is not already in the prompt or the tool's own fields."""
    if not case.metadata:
        return {}
    free = other_metadata(case, tool, _SPENT)
    # The pass rule is about the suite's graders, and would misjudge those that an import makes.
    free.pop(AGGREGATION, None)
    outer, _, inner = AGGREGATION.partition(".")
    if isinstance(nested := free.get(outer), dict):
        free[outer] = {key: value for key, value in nested.items() if key != inner}
    return free | dict(own_fields(case, tool).get(SET_ASIDE, ()))


def cases_with_settings(suite: Suite) -> Iterator[tuple[TestCase, Generation]]:
    stated = provider_settings(suite.config.provider if suite.config else None)
    usual = checked_settings(stated, f"the suite '{suite.id}'")
    for case in suite.test_cases:
        own = case_settings(case)
        yield case, checked_settings(stated | own, f"the case '{case.id}'") if own else usual


def as_asked(suite: Suite, tool: str, losses: Losses, settings: Collection[str] = ()) -> Suite:
    """The suite with all that `run` would send, such as context, moved into each case's input.

    `settings` are those that the exporter carries itself, so they are not left to be reported.
    """
    is_own, carried = came_from(suite, tool), ("system", *settings)
    cases = []
    for case, generation in cases_with_settings(suite):
        has_roles = bool(case.metadata and case.metadata.get(prompts.CONVERSATION))
        has_more = case.context or case.retrieval_context or generation.system
        if (has_more or has_roles) and not unsendable(case):
            losses.note("exact", "context and system prompts, in the prompt", bool(has_more))
            case = _with_messages(case, generation.system, is_own)
        if case.provider or case.params:
            provider, params = (_unless_only(one, carried) for one in (case.provider, case.params))
            case = replace(case, provider=provider, params=params)
        cases.append(case)
    return replace(suite, test_cases=cases, config=_unless_only(suite.config, carried))


def _with_messages(case: TestCase, system: str | None, is_own: bool) -> TestCase:
    messages = msgspec.to_builtins(messages_of(case, system))
    case = replace(case, context=None, retrieval_context=None)
    text, metadata = prompts.input_of(messages), dict(case.metadata or ())
    if is_own and text == case.input:
        return case  # the tool gets back its own spelling of the messages
    if metadata.pop(prompts.CONVERSATION, None) or len(messages) > 1:
        metadata[prompts.CONVERSATION] = messages
    return replace(case, input=text, metadata=metadata or None)


def _unless_only(record: Any, settings: Collection[str]) -> Any:
    """None for a config, provider or params that states nothing but `settings`."""
    for name, value in (msgspec.to_builtins(record) or {}).items():
        is_nested = name in ("provider", "extra") and isinstance(value, dict)
        if _unless_only(value, settings) if is_nested else setting_name(name) not in settings:
            return record
    return None


def missing_from_prompt(case: TestCase, is_own: bool, takes: Collection[str] = ()) -> str | None:
    """Why an export would ask another question than the case does. `run` asks no such case.

    The tool that a suite came from `is_own`, and gets its media and tool calls back.
    """
    if not is_own and unsendable(case, takes):
        return "with media or tool calls"
    return "with no recorded prompt" if prompts.lacks_prompt(case) else None


def flat_input(case: TestCase, losses: Losses) -> str:
    """For a format whose prompt is one text."""
    losses.note("approximated", "conversations, joined into one text", isinstance(case.input, list))
    return joined_input(case)


def chat_input(case: TestCase) -> Any:
    """For a format whose prompt is a text or a list of messages."""
    recorded = prompts.recorded_turns(case)
    is_current = recorded and prompts.input_of(recorded) == case.input
    return recorded if is_current else user_turns(case.input)


def user_turns(prompt: Any) -> Any:
    """Turns that have no roles are the user's."""
    if isinstance(prompt, list) and all(isinstance(turn, str) for turn in prompt):
        return [{"role": "user", "content": turn} for turn in prompt]
    return prompt


def write_yaml(path: Path, value: Any) -> None:
    from evalpack.files.yamlfile import yaml_text  # every import loads this module

    write_file(path, yaml_text(value))


def write_lines(
    path: Path, rows: Iterable[Any], encoding: Literal["ascii", "utf-8"] = "ascii"
) -> None:
    """JSON Lines. Python tools open them in the locale's encoding, and some split at U+2028."""
    encode, rows = msgspec.json.Encoder().encode_lines, iter(rows)
    with replacing(path) as file:
        while lines := encode(islice(rows, _LINES_PER_CHUNK)):
            if encoding == "ascii" and not lines.isascii():
                lines = lines.decode().encode("ascii", _ESCAPED)
            file.write(lines)


def _json_escapes(error: Any) -> tuple[str, int]:
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


codecs.register_error(_ESCAPED, _json_escapes)
