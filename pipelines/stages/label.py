"""Collects a reviewer's verdict on each answer, and saves it at once."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from evalpack.errors import InputError
from evalpack.files.locations import Location, is_remote, listed
from evalpack.files.writing import locked
from evalpack.grading.agreement import Agreement, agreement
from evalpack.grading.graders.human import Label, Labels, output_hash, read_labels
from evalpack.ids import content_hash
from evalpack.scoring.runs import find_runs
from evalpack.spec.documents import read_results, read_suite
from evalpack.spec.model import Grader, ResultSet, Suite, TestCase
from evalpack.wording import Report


class LabelPrompt(Struct):
    """What the reviewer sees. Other graders' verdicts are held back, so as not to sway them."""

    case_id: str
    output: str
    case: TestCase | None
    instructions: list[str]
    number: int
    total: int


# A score from 0 to 1, or a move.
Reply = float | Literal["skip", "back", "quit"]


class LabelReport(Report):
    labels: Path
    answers: int
    labelled: int
    agreement: list[Agreement]


def label(
    results: Location,
    ask: Callable[[LabelPrompt], Reply],
    *,
    labels: str | Path | None = None,
    suite: Location | Iterable[Location] | None = None,
    grader: str | None = None,
    pass_mark: float = 1.0,
) -> LabelReport:
    """Put each answer with no label yet to `ask`. A score of `pass_mark` or more passes."""
    result_set, path, suites = _read(results, listed(suite))
    if labels is None and is_remote(results):
        raise InputError("labels cannot be kept beside remote results", "Pass --labels FILE.")
    stem = path.name.partition(".evalport.")[0].removesuffix(".json").removesuffix(".results")
    target = Path(labels) if labels else path.with_name(f"{stem}.labels.jsonl")
    known = read_labels(target) if target.exists() else Labels()
    rows = (row for row in result_set.results if row.actual_output is not None)
    # In a fixed shuffle, so that the first few are a fair sample of the whole.
    answers = sorted(
        {(row.test_case_id, row.actual_output or "") for row in rows}, key=content_hash
    )
    if not answers:
        raise InputError("holds no answers to label", "Give results with `actual_output`.", results)
    suites.sort(key=lambda one: one.id == result_set.suite_id)  # its own has the last word
    cases = {case.id: (one, case) for one in suites for case in one.test_cases}
    pending = [answer for answer in answers if not known.find(*answer, grader)]
    done, place = len(answers) - len(pending), 0
    while place < len(pending):
        case_id, output = pending[place]
        found_suite, case = cases.get(case_id, (None, None))
        guidance = _instructions(found_suite, case, grader)
        reply = ask(LabelPrompt(case_id, output, case, guidance, done + place + 1, len(answers)))
        if reply == "quit":
            break
        if not isinstance(reply, str):
            if not 0 <= reply <= 1:
                raise InputError(f"a label's score is {reply}", "Give one from 0 to 1.")
            known = _save(
                Label(case_id, output_hash(output), reply, reply >= pass_mark, grader), target
            )
        place = max(place - 1, 0) if reply == "back" else place + 1
    labelled = sum(known.find(*answer, grader) is not None for answer in answers)
    return LabelReport(target, len(answers), labelled, agreement(result_set.results, known, grader))


def _read(results: Location, suites: list[Location]) -> tuple[ResultSet, Path, list[Suite]]:
    with find_runs(results) as found:
        tasks = [task for run in found.runs for task in run.tasks]
        if found.runs and not tasks:
            raise InputError("has only totals", "Have its framework log the samples.", results)
        if len(tasks) != 1 or (path := tasks[0].path) is None:
            raise InputError(f"holds {len(tasks)} result sets", "Name one results file.", results)
        given = [*map(read_suite, suites)] or [*filter(None, [tasks[0].suite()])]
        return read_results(path), path, given


def _instructions(suite: Suite | None, case: TestCase | None, wanted: str | None) -> list[str]:
    if suite is None or case is None:
        return []
    graders = [each for each in suite.graders or () if each.id in case.graders]
    graders += (each for each in case.graders if isinstance(each, Grader))
    human = (each for each in graders if each.type == "human" and wanted in (None, each.id))
    return [text for each in human if (text := (each.params or {}).get("instructions"))]


def _save(new: Label, path: Path) -> Labels:
    """Read again under a lock, so that two reviewers of one file lose nothing."""
    with locked(path):
        labels = read_labels(path) if path.exists() else Labels()
        labels.add(new)
        labels.write(path)
    return labels
