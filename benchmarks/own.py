"""Makes a benchmark of a user's definition, by mapping its columns to cases."""

import re
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from msgspec.structs import replace

from evalpack.benchmarks import answers
from evalpack.benchmarks.definition import PLACEHOLDER, Definition, listed
from evalpack.benchmarks.interface import Answer, Benchmark, Case, Dropped, Source, Task
from evalpack.benchmarks.programs import names_used, program
from evalpack.benchmarks.shuffling import choice_order
from evalpack.conversion.importing.cells import list_in
from evalpack.conversion.media import media_field
from evalpack.files.images import data_url
from evalpack.files.jsonfile import Written, as_text
from evalpack.files.text import read_bytes
from evalpack.grading.patterns import LETTERS
from evalpack.spec.model import JsonObject

_LABELS = {
    "letter": list(LETTERS),
    "index": [str(index) for index in range(len(LETTERS))],
    "position": [str(index + 1) for index in range(len(LETTERS))],
}
_CPU_SECONDS = 10
_IMAGE_PATH = re.compile(r"(?i).{1,999}\.(png|jpe?g|gif|webp)")

_NOT_TEXT = (list, dict, bytes)
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?([0-9]+|[0-9]*\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_CHOICE_TYPES = frozenset((str, int, float, bool, Written))


def own_benchmark(definition: Definition, task: Task, folder: Path) -> Benchmark:
    """`folder` is where the paths of its images start."""
    kind, source, mapping = definition.answer.kind, definition.source, _Mapping(definition, folder)
    changes = {"metrics": answers.judge_metrics(mapping.judge)} if kind == "judge" else {}
    return Benchmark(
        name=definition.name,
        description=definition.description,
        source=Source(source.repo or "", source.revision, dict),
        tasks=(task,),
        record_to_case=mapping.record_to_case,
        protocol=answers.protocol_of(kind, **changes),
        averaging=definition.averaging,
        harmonic_mean=definition.harmonic_mean,
        skip_flawed=source.skip_flawed,
    )


class _Mapping:
    def __init__(self, definition: Definition, folder: Path) -> None:
        self._columns, self._stated, self._folder = definition.columns, definition.answer, folder
        self.judge = self._stated.judge_model or answers.JUDGE_MODEL
        self._instruction = definition.prompt.instruction
        self._before, self._after = definition.prompt.template.split("{question}")
        self._extra = sorted(definition.prompt.columns)
        choices, source = listed(self._columns.choices), definition.source
        self._answers = listed(self._columns.answer)
        self._fixed = [choices.index(name) for name in self._answers if name in choices]
        # Where one column always holds the right choice, its place would give it away.
        self._is_shuffled = self._stated.shuffle or bool(self._fixed)
        self._subset = self._columns.subset or ("subset" if source.has_parts else None)
        self._filters = [
            (column, {_loosely(_spelled(value)) for value in listed(values)}, keeps)
            for table, keeps in ((source.where, True), (source.unless, False))
            for column, values in table.items()
        ]

    def record_to_case(self, row: JsonObject) -> Case | Dropped:
        for column, values, keeps in self._filters:
            if (_loosely(found := cell(row, column, required=False)) in values) != keeps:
                return Dropped(f"its {column} is {found!r}")
        columns, kind = self._columns, self._stated.kind
        question, choices = cell(row, columns.question), choices_in(row, columns.choices)
        order = choice_order(question, choices, not self._fixed) if self._is_shuffled else None
        golds, mended = self._golds(row), None
        if kind == "code":
            answer, mended = self._program(row)
        elif choices or kind == "letter":
            answer = self._letters(golds, choices, order)
        else:
            answer = self._answer(golds)
        if self._instruction is not None:
            answer = replace(answer, instruction=self._instruction)
        extra = {name: cell(row, name, required=False) for name in self._extra}
        facts: JsonObject = {"references": golds} if kind == "span" or golds[1:] else {}
        if not columns.image and (field := media_field(row)):
            facts["media"] = field
        return Case(
            question=question,
            identity=(question, *extra.values()) if extra else None,
            before=self._before and _filled(self._before, extra),
            after=self._after and _filled(self._after, extra),
            choices=choices,
            order=order,
            images=self._images(row) if columns.image else (),
            answer=answer,
            passage=(columns.passage and cell(row, columns.passage, required=False)) or None,
            subset=self._subset and cell(row, self._subset),
            source_id=columns.id and cell(row, columns.id, required=False),
            reply=f"```python\n{golds[0]}\n```" if kind == "code" else None,
            metadata=facts or None,
            mended=mended,
        )

    def _golds(self, row: JsonObject) -> list[str]:
        several, golds = self._stated.several, []
        for column in self._answers:
            value = value_in(row, column)
            if isinstance(value, list) and not several:
                raise ValueError(f"column '{column}' is a list. Is `answer.several = true` meant?")
            if isinstance(value, list) or (several is True and list_in(value)):
                golds += _texts_in(row, column)
            else:
                text = cell(row, column, required=False)
                golds += map(str.strip, text.split(several)) if isinstance(several, str) else [text]
        if not any(golds):
            raise ValueError(f"column '{self._answers[0]}' is empty")
        return list(filter(None, golds))

    def _letters(self, golds: list[str], choices: list[str], order: list[int] | None) -> Answer:
        given_as, count = self._stated.given_as, len(choices)
        if self._fixed:
            places = self._fixed
        elif given_as == "text":
            places = [_place(gold, gold, choices, given_as) for gold in golds]
        else:
            places = [_labelled_place(gold, given_as, count) for gold in golds]
        return _any_letter(count, *(map(order.index, places) if order else places))

    def _answer(self, golds: list[str]) -> Answer:
        kind = self._stated.kind
        if kind == "maths":
            return answers.maths(*golds)
        if kind == "span":
            return answers.span(golds)
        if kind == "judge":
            return answers.judged(" or ".join(golds), model=self.judge)
        return answers.any_of(*map(self._stated_answer, golds))

    def _stated_answer(self, gold: str) -> Answer:
        if self._stated.kind == "number":
            return answers.number(plain_number(gold))
        words = self._stated.words
        word = next((word for word in words if word.casefold() == gold.casefold()), gold)
        return answers.phrase(word, words)

    def _program(self, row: JsonObject) -> tuple[Answer, str | None]:
        """And a note, if its tests were mended. Code keeps its indents."""
        columns = self._columns
        question, solution, given = (
            "\n".join(map(str, listed(value_in(row, column)))).replace("\r\n", "\n")
            for column in (columns.question, self._answers[0], columns.tests or "")
        )
        tests = given = (
            "\n".join(map(str, list_in(given) or [given])) if given[:1] == "[" else given
        )
        for old, new in self._stated.mend_tests.items():
            tests = tests.replace(old, new)
        entry = columns.entry_point and cell(row, columns.entry_point)
        is_stub = entry and re.search(rf"(?m)^def {re.escape(entry)}\(", question)
        names = [entry] if entry else names_used(solution, tests)
        seconds = self._stated.cpu_seconds or _CPU_SECONDS
        stub = question.rstrip(" ").removesuffix("\n") + "\n" if is_stub else ""
        answer = program(solution, tests, names, seconds, stub=stub)
        return answer, None if tests == given else "its tests were changed by `answer.mend_tests`"

    def _images(self, row: JsonObject) -> list[str]:
        cells = (listed(value_in(row, column)) for column in listed(self._columns.image))
        return [data_url(self._content(one)) for found in cells for one in found if one]

    def _content(self, image: Any) -> Any:
        if not (isinstance(image, str) and _IMAGE_PATH.fullmatch(image.strip())):
            return image
        path = (self._folder / image.strip()).resolve()
        # A table may be a stranger's, and must not send the user's other pictures to a model.
        if not (path.is_relative_to(self._folder.resolve()) and path.is_file()):
            raise ValueError(f"its image {image!r} is not a file under the definition's folder")
        return read_bytes(path)


@lru_cache(maxsize=1024)
def _any_letter(count: int, *places: int) -> Answer:
    return answers.any_of(*(answers.letter(place, count) for place in places))


@lru_cache(maxsize=1024)
def _labelled_place(gold: str, given_as: str, count: int) -> int:
    label = gold.upper().removesuffix(".0").removeprefix("(").rstrip(".)")
    return _place(gold, label, _LABELS[given_as][:count], given_as)


def _place(gold: str, label: str, labels: list[str], given_as: str) -> int:
    if labels.count(label) != 1:
        raise ValueError(
            f"its answer {gold!r} is not exactly one of {labels}. `answer.given_as` is "
            f'"{given_as}", and may be "letter", "index" (from 0), "position" (from 1) or "text"'
        )
    return labels.index(label)


def _loosely(text: str) -> str | Decimal:
    """A spreadsheet writes TRUE for true, and pandas 4.0 for 4."""
    text = normalize("NFKC", text).casefold().replace("\N{MINUS SIGN}", "-")
    return Decimal(text) if _NUMBER.fullmatch(text) else text


def _filled(template: str, cells: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: cells[found[2]] if found[2] else found[0][1:-1], template)


def cell(row: JsonObject, column: str, *, required: bool = True) -> str:
    value = value_in(row, column)
    if isinstance(value, _NOT_TEXT):
        raise ValueError(f"column '{column}' holds a {type(value).__name__}, where text is needed")
    text = "" if value is None or value != value else _spelled(value)  # NaN is an empty cell
    if required and not text:
        raise ValueError(f"column '{column}' is empty")
    return text


def choices_in(row: JsonObject, columns: str | list[str]) -> list[str]:
    if isinstance(columns, list):
        choices = [cell(row, column, required=False) for column in columns]
        while choices and not choices[-1]:  # a question may have fewer choices than columns
            choices.pop()
    else:
        choices = _texts_in(row, columns)
    if not all(choices):
        raise ValueError("one of its choices is empty")
    return choices


def _texts_in(row: JsonObject, column: str) -> list[str]:
    items = list_in(value_in(row, column) or [])
    if items is None or not _CHOICE_TYPES.issuperset(map(type, items)):
        raise ValueError(
            f'column \'{column}\' is not a list such as ["a", "b"], with a comma between '
            "every two items or, as NumPy prints it, between none"
        )
    return list(map(_spelled, items))


def plain_number(text: str) -> str:
    """`+3`, `.5`, `18.0` and `1e-05` as a reader would write them. Other text is left as it is."""
    if not _NUMBER.fullmatch(text):
        return text
    number = Decimal(text.replace("\N{MINUS SIGN}", "-"))
    if int(number.as_tuple().exponent) > 0:
        raise ValueError(f"its answer {text!r} may have been rounded, so give every digit")
    return format(number, "f").removesuffix(".0")


def value_in(row: JsonObject, column: str) -> Any:
    """`choices.text` reaches into a struct, unless a column has that very name."""
    if column in row:
        return row[column]
    value: Any = row
    for part in column.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _spelled(value: Any) -> str:
    """Padding and Windows line ends are levelled, so that saving a file again changes no id."""
    if isinstance(value, str):
        return (value.replace("\r\n", "\n") if "\r" in value else value).strip()
    return as_text(value) if isinstance(value, bool) else str(value)
