"""An exporter names the fields it carries; every other field in use is reported as lost."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import Any

from evalpack.conversion.exporting import free_metadata
from evalpack.conversion.losses import Fate, Losses
from evalpack.conversion.prompts import original_id
from evalpack.grading.lookup import reader_for
from evalpack.spec.facts import CaseFacts, SuiteFacts
from evalpack.spec.metadata import AGGREGATION, OURS, reserved, stored_facts
from evalpack.spec.model import Grader, JsonObject, Record, ResultSet, Suite

# The export's manifest holds these, whatever the format.
IN_MANIFEST = ("id", "name", "description", "tags", "metadata")
# Most formats cannot tell it from none, so one that can names this as a field.
BLANK_ANSWER = "expected_output that is blank"
# These only say where a case stood in its source and in its prompt.
_BOOKKEEPING = frozenset(("row", "question_span"))
_FATES: tuple[Fate, ...] = ("exact", "approximated", "metadata")


def note_suite_fields(
    suite: Suite,
    losses: Losses,
    exact: Collection[str],
    metadata: Collection[str] = (),
    own_key: str = "",
) -> None:
    """Note the fate of all but the graders themselves, which the exporter notes one by one.

    Name a case's field bare (`tags`) and a suite's as `suite.config`. Also name
    `grader.weight`, `suite.aggregation` and `suite.reader`. `own_key` is the key in a case's
    metadata from which the exporter restores its format's own fields.
    """
    used = _fields_in_use(suite.test_cases, skip="graders")
    answers = map(attrgetter("expected_output"), suite.test_cases)
    used[BLANK_ANSWER] = sum(answer is not None and not answer.strip() for answer in answers)
    used["expected_output"] -= used[BLANK_ANSWER]
    notes = filter(None, map(attrgetter("metadata"), suite.test_cases))
    used["metadata"] = sum(_says_something(metadata, own_key) for metadata in notes)
    used.update(f"suite.{name}" for name in (*IN_MANIFEST, "config") if getattr(suite, name))
    weights = (grader.weight for grader in _graders(suite) if not reader_for(grader, suite))
    used["grader.weight"] = sum(weight not in (None, 1) for weight in weights)
    if SuiteFacts.of(suite.metadata).reader and "suite.reader" not in exact:
        losses.note("dropped", "the reader: patterns decide, and read fewer kinds of reply")
    used["suite.aggregation"] = bool(reserved(suite.metadata, AGGREGATION))
    kept = (*metadata, *(f"suite.{name}" for name in IN_MANIFEST))
    _note(used, "case", losses, exact, (), kept)


def note_own_fields(suite: Suite, losses: Losses, tool: str, carried: Collection[str]) -> None:
    """As `note_suite_fields`, for a format that gets back what an import from it kept."""
    exact, annotated = set(carried), [case for case in suite.test_cases if case.metadata]
    if "metadata" not in exact and not any(free_metadata(case, tool) for case in annotated):
        exact.add("metadata")
    if "id" not in exact and not any(map(original_id, suite.test_cases)):
        exact.add("id")
    note_suite_fields(suite, losses, exact, own_key=tool)
    facts = CaseFacts.of_each([case.metadata for case in annotated])
    for name in ("recorded_output", "turns"):
        count = sum(getattr(one, name) is not None for one in facts)
        losses.note("exact" if name in exact else "dropped", f"case {name}", count)


def note_result_fields(
    results: ResultSet,
    losses: Losses,
    exact: Collection[str],
    metadata: Collection[str] = (),
    approximated: Collection[str] = (),
) -> None:
    """As `note_suite_fields`. Name a result's field bare, a grader result's as `score.reason`,
    and the result set's as `run.provider`."""
    used = _fields_in_use(results.results, skip="grader_results")
    scores = [graded for result in results.results for graded in result.grader_results]
    used.update({f"score.{name}": count for name, count in _fields_in_use(scores).items()})
    head = _fields_in_use([results], skip="results")
    used.update(f"run.{name}" for name in head if name not in ("schema", "version", "summary"))
    _note(used, "result", losses, exact, approximated, metadata)


def _fields_in_use(records: Sequence[Record], skip: str = "") -> Counter[str]:
    names = [name for record in records[:1] for name in record.__struct_fields__ if name != skip]
    return +Counter({name: _count_filled(list(map(attrgetter(name), records))) for name in names})


def _count_filled(values: list[Any]) -> int:
    given = len(values) - values.count(None)
    return given and given - values.count([]) - values.count({})


def _says_something(metadata: JsonObject, own_key: str) -> bool:
    return bool(metadata.keys() - {OURS, own_key} or stored_facts(metadata).keys() - _BOOKKEEPING)


def _graders(suite: Suite) -> Iterator[Grader]:
    yield from suite.graders or ()
    yield from (g for case in suite.test_cases for g in case.graders if isinstance(g, Grader))


def _note(used: Counter[str], owner: str, losses: Losses, *named: Collection[str]) -> None:
    """`named` are the fields that are exact, approximated and kept as metadata."""
    for name, count in used.items():
        fates = (fate for fate, names in zip(_FATES, named, strict=True) if name in names)
        what = name.replace(".", " ") if "." in name else f"{owner} {name}"
        losses.note(next(fates, "dropped"), what, count)
