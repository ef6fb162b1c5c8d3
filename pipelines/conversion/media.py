"""Finds the media of a case: the images that it holds, and what it only names."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import repeat
from typing import Any

from evalpack.conversion.prompts import CONVERSATION, recorded_turns
from evalpack.files.images import data_url
from evalpack.spec.metadata import OURS, stored_facts
from evalpack.spec.model import JsonObject, TestCase, joined_input

_FILE = r"\.(?i:png|jpe?g|gif|webp|bmp|tiff?|heic|avif|svg|wav|mp3|m4a|flac|ogg|mp4|mov|webm|avi)\b"
_TYPE = r"((image|audio|video)/[\w.+-]{1,99}|application/pdf)"
# How tools put media into a prompt's text. Each way is under a character that it needs, as looking
# for that is far quicker. In an HTML attribute, a data URL is code to read.
_IN_TEXT = {
    ";": re.compile(rf"data:(?<!=[\"']data:){_TYPE};base64,"),
    "/": re.compile(rf"file://\S{{1,255}}({_FILE}|\.pdf\b)"),
    "[": re.compile(r"\[DEEPEVAL:(IMAGE|PDF):"),
    "<": re.compile(r"<((image|audio|video)[ _]?\d+|(?<!.<)(image|audio|video))>"),
}
# How Markdown, HTML and LaTeX show an image, unless they are quoted as code.
_SHOWN = {
    "!": re.compile(r"!(?<!\w!)\[[^\]\n]{0,500}\](\(\s*[^\s)]|\[)"),
    "<": re.compile(r"<(?i:img\s[^<>]{0,500}src)"),
    "\\": re.compile(r"\\includegraphics"),
}
_CODE = re.compile(r"(?s:```.*?```)|`[^`\n]+`")
_FIELD = re.compile(
    r"(input_|question_|decoded_)?(image|img|picture|photo|figure|audio|video|attachment)s?"
    r"[ _-]?(\d+|url|path|file|filename|file_name|base64|b64)?s?",
    re.IGNORECASE,
)
_NOT_ASKED = re.compile(r"(?i)answer|solution|rationale|explanation|expected|target|output|preview")
# A field called `image` may also name a container, so it must hold an address, a type or base64.
_FIELD_VALUE = re.compile(
    rf"^https?://|^(data:)?{_TYPE}|{_FILE}|\.pdf\b|^(iVBOR|/9j/|[\w+/]{{100}})"
)
# In a field of any name. People's file names have a few spaces.
_NAMED = re.compile(rf"(\S++ ){{0,4}}+\S+{_FILE}([?#]\S*)?|file://\S+\.pdf")
_SUFFIX = re.compile(r"\.[^\W\d]")  # far quicker to rule out
_LONGEST_NAME = 2000
_FACTS_WITH_MEDIA = frozenset(("media", "images", "original_input", "choices"))
_TEXT_PARTS = ("text", "input_text", "output_text", "reasoning", "thinking", "redacted_thinking")
# Where the tools' message formats put an image's content.
_CONTENT_KEYS = ("image_url", "image", "source", "inline_data", "url", "data", "base64", "bytes")


def media_in(case: TestCase) -> list[tuple[str, str | None]]:
    """Each piece outside the text in words, and as a data URL if it is an image that is held."""
    if not _may_hold_media(case.metadata):
        return []
    parts = (part for turn in recorded_turns(case) for part in parts_of(turn) if is_media(part))
    found = [(f"a part of type {str(p.get('type', 'unknown'))[:30]!r}", p) for p in parts]
    found += [(f"media in the field {name!r}", value) for name, value in _attached(case)]
    return [(what, image_in(value)) for what, value in found]


def _may_hold_media(metadata: JsonObject | None) -> bool:
    """Most cases have only our own facts, of which few can."""
    if metadata and len(metadata) == 1 and OURS in metadata:
        return not _FACTS_WITH_MEDIA.isdisjoint(stored_facts(metadata))
    return bool(metadata)


def images_in(case: TestCase) -> list[str]:
    return [image for _, image in media_in(case) if image]


def attached_images(case: TestCase) -> list[str]:
    """Those that are in no message, and so go with the last of the user's."""
    return [image for _, value in _attached(case) if (image := image_in(value))]


def has_media_in_text(case: TestCase) -> bool:
    if case.metadata and isinstance(stored_facts(case.metadata).get("images"), list):
        return False  # it says which images its text means
    for text in (joined_input(case), *(case.context or ()), *(case.retrieval_context or ())):
        is_shown = _holds(_SHOWN, text) and _holds(_SHOWN, _CODE.sub("", text))
        if is_shown or _holds(_IN_TEXT, text) or (" " not in text and _is_file_name(text)):
            return True
    return False


def _holds(ways: dict[str, re.Pattern[str]], text: str) -> bool:
    for mark, way in ways.items():  # noqa: SIM110 (`any` would double the time)
        if mark in text and way.search(text):
            return True
    return False


def parts_of(turn: JsonObject) -> list[Any]:
    """Of a message. Ollama's has its images beside its content."""
    content = turn.get("content")
    beside = _fields(field for field in turn.items() if field[0] != "content")
    images = [{"type": "image", "image": value} for _, value in beside]
    return [*images, *(content if isinstance(content, list) else [content])]


def is_media(part: Any) -> bool:
    return isinstance(part, dict) and "text" not in part and part.get("type") not in _TEXT_PARTS


def image_in(value: Any) -> str | None:
    """As a data URL. An address is never fetched, nor a named file read: a suite is not trusted."""
    while isinstance(value, dict):
        value = next(filter(None, map(value.get, _CONTENT_KEYS)), None)
    with suppress(ValueError):
        return data_url(value)
    return None


def take_images(row: JsonObject) -> list[str]:
    """Takes out the fields that are named for images, and hold nothing else."""
    taken: list[str] = []
    for name in list(filter(_is_named_for_media, row)):
        images = [image_in(item) for item in _items(row[name]) if item]
        if all(images):
            taken += filter(None, images)
            del row[name]
    return taken


def media_field(row: JsonObject) -> str | None:
    """The name of the first field that holds media, in a row or the values nested in it."""
    return found[0][0] if (found := _fields(row.items())) else None


def _attached(case: TestCase) -> Iterator[tuple[str, Any]]:
    if not case.metadata:
        return
    ours = stored_facts(case.metadata)
    if field := ours.get("media"):
        yield field, None
    yield from (("images", image) for image in _items(ours.get("images", [])))
    others = {name: it for name, it in case.metadata.items() if name not in (OURS, CONVERSATION)}
    given = None if recorded_turns(case) else ours.get("original_input")
    yield from _fields((others | {"input": given, "choices": ours.get("choices")}).items())


def _fields(fields: Iterable[tuple[Any, Any]], depth: int = 3) -> list[tuple[str, Any]]:
    """Each piece of media, with the name of its field."""
    found: list[tuple[str, Any]] = []
    for name, value in fields:
        if _is_named_for_media(name) and _holds_media(value):
            found += ((name, item) for item in _items(value) if item)
        elif isinstance(value, str):
            if "." in value and _is_file_name(value.strip()) and _is_asked(name):
                found.append((str(name), value))
        elif depth and isinstance(value, (dict, list)) and not _is_plain(value) and _is_asked(name):
            inner = value.items() if isinstance(value, dict) else zip(repeat(name), value)
            found += _fields(inner, depth - 1)
    return found


def _is_plain(items: Any) -> bool:
    """A list of texts that name no file, as most lists of choices are."""
    try:
        return isinstance(items, list) and not _SUFFIX.search(" ".join(items))
    except TypeError:
        return False


@lru_cache(maxsize=1024)  # every row has the same few names
def _is_named_for_media(name: object) -> bool:
    return bool(_FIELD.fullmatch(str(name)))


@lru_cache(maxsize=1024)
def _is_asked(name: object) -> bool:
    return not _NOT_ASKED.search(str(name))


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] * (value is not None)


def _is_file_name(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and bool(_SUFFIX.search(text) and _NAMED.fullmatch(text))


def _holds_media(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_media, value.values() if isinstance(value, dict) else value))
    if isinstance(value, bytes):
        return bool(value)
    return isinstance(value, str) and bool(_FIELD_VALUE.search(value))
