"""What a model is asked for a case: its messages and settings, alike in `run` and in exports."""

from collections.abc import Callable, Container

import msgspec
from msgspec import Struct

from evalpack.conversion import media
from evalpack.conversion.prompts import message_text, recorded_turns
from evalpack.errors import InputError
from evalpack.providers.interface import Image, Message, Role
from evalpack.providers.tools import api_name
from evalpack.spec.facts import CaseFacts
from evalpack.spec.metadata import stored_facts
from evalpack.spec.model import JsonObject, Positive, Provider, TestCase

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
    "user": "user",
    "human": "user",
}
_SPELLINGS = {
    "max_completion_tokens": "max_tokens",
    "max_output_tokens": "max_tokens",
    "max_new_tokens": "max_tokens",
    "max_gen_toks": "max_tokens",
    "stop_sequences": "stop",
    "stop_seqs": "stop",
    "until": "stop",
    "system_prompt": "system",
}


class Generation(Struct):
    """The settings that we read, and do not just pass on."""

    max_tokens: Positive | None = None
    temperature: float | None = None
    system: str | None = None
    stop: str | list[str] | None = None


def checked_settings(settings: JsonObject, whose: str) -> Generation:
    try:
        return msgspec.convert(settings, Generation)
    except msgspec.ValidationError as error:
        raise InputError(f"{whose} has an unusable setting: {error}", "Correct it.") from error


def setting_name(name: str) -> str:
    return _SPELLINGS.get(name, name)


def given_settings(settings: JsonObject) -> JsonObject:
    return {setting_name(name): value for name, value in settings.items() if value is not None}


def provider_settings(provider: Provider | None) -> JsonObject:
    if provider is None:
        return {}
    named = {"temperature": provider.temperature, "max_tokens": provider.max_tokens}
    return given_settings(provider.extra or {}) | given_settings(named)


def case_settings(case: TestCase) -> JsonObject:
    """These take the place of the suite's."""
    system = (case.metadata or {}).get("system_prompt")
    settings = {"system": system} if isinstance(system, str) else {}
    if case.provider or case.params:
        settings |= provider_settings(case.provider) | given_settings(case.params or {})
    return settings


def messages_of(
    case: TestCase, system: str | None = None, note: Callable[[str], None] = lambda _: None
) -> list[Message]:
    """`system` is for a case whose conversation has no such message."""
    turns = [case.input] if isinstance(case.input, str) else case.input
    messages = _conversation(case, turns)
    if not messages and recorded_turns(case):
        note("metadata.conversation does not match the case's input, so only the input is sent")
    messages = messages or [Message("user", turn) for turn in turns]
    if system and all(message.role != "system" for message in messages):
        messages.insert(0, Message("system", system))
    asked = [place for place, message in enumerate(messages) if message.role == "user"] or [0]
    # Passages that the prompt does not hold already go before the first user message.
    passages = dict.fromkeys([*(case.context or ()), *(case.retrieval_context or ())])
    if unseen := [p for p in passages if all(p not in m.content for m in messages)]:
        messages[asked[0]] = messages[asked[0]].after("\n\n".join(["Context:", *unseen, ""]))
    for image in reversed(media.attached_images(case)):
        messages[asked[-1]] = messages[asked[-1]].after(Image(image))
    return messages


def unsendable(case: TestCase, takes: Container[str] = ()) -> str | None:
    """What a model would not get of the case, and so be asked another question.

    `takes` has "images" and "tools" for a runner that can send them.
    """
    found = media.media_in(case)
    for what, image in found:
        if not image:
            return what
    if media.has_media_in_text(case):
        return "media in its text"
    if not case.metadata:
        return None
    for turn in recorded_turns(case):
        if turn.get("tool_calls") or turn.get("function_call"):
            return "a tool call"
        if str(turn["role"]).lower() not in _ROLES:
            return f"a message with the role {str(turn['role'])[:30]!r}"
    if found:
        shown = (part for m in messages_of(case) if m.role == "user" for part in m.parts)
        if sum(isinstance(part, Image) for part in shown) < len(found):
            return "an image that is in no user message"
        if "images" not in takes:
            return "images"
    if stated := stored_facts(case.metadata).get("tools"):
        names = {api_name(tool.name) for tool in CaseFacts.of(case.metadata).tools or ()}
        if not names or len(names) < len(stated):
            return "tools that are not each a distinct `name`, a `description` and `parameters`"
        if "tools" not in takes:
            return "tools"
    return None


def _conversation(case: TestCase, turns: list[str]) -> list[Message]:
    """Empty, unless it agrees with the input. Tools differ in which messages they copy there."""
    messages = list(map(_message, recorded_turns(case)))
    every = [message.content for message in messages]
    spoken = [message.content for message in messages if message.role != "system"]
    asked = [message.content for message in messages if message.role == "user"]
    return messages if turns in (every, spoken, asked, spoken[-1:]) else []


def _message(turn: JsonObject) -> Message:
    parts: list[str | Image] = []
    for part in media.parts_of(turn):
        url = media.is_media(part) and media.image_in(part)
        parts.append(Image(url) if url else message_text({"content": part}))
    has_images = any(isinstance(part, Image) for part in parts)
    role = _ROLES.get(str(turn["role"]).lower(), "user")
    return Message(role, message_text(turn), tuple(parts) if has_images else ())
