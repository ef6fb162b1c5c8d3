"""What is known of a task from elsewhere: its export, the catalogue, or a user's suite.

Each may give it a licence and a benchmark's name, and give its cases their ids there.
"""

from collections import deque
from itertools import chain
from pathlib import Path

from msgspec import Struct

from evalpack.benchmarks.catalogue import Identity, match_source
from evalpack.conversion.candidate import once_per_file
from evalpack.conversion.exporting.runnable import task_name
from evalpack.conversion.interface import SourceDataset, ToolTask
from evalpack.conversion.provenance import adopt_provenance
from evalpack.ids import number_repeats
from evalpack.licenses.ledger import Entry, entry_for_repo, entry_from_metadata
from evalpack.licenses.protection import protected, searched, with_requests
from evalpack.licenses.spdx import NO_LICENSE
from evalpack.matching.questions import QuestionIndex
from evalpack.spec.documents import read_suite, suite_hash
from evalpack.spec.facts import BenchmarkFacts, CaseFacts, GroupFacts
from evalpack.spec.model import SPEC_VERSION, JsonObject, Suite, TestCase, case_weights

_Renamed = dict[str, tuple[str, GroupFacts]]  # by a case's present id, its new one and its subset


class EnclosingExport(Struct):
    """The export in whose folder an input lies."""

    suite: JsonObject
    wrote_input: bool


def identify(
    task: ToolTask, suite: Suite, export: EnclosingExport | None, references: list[Path]
) -> tuple[Entry, int | None]:
    """Returns the task's licence, and how many of its cases are in the `references`."""
    if export:
        exported = Suite(version=SPEC_VERSION, id=str(export.suite.get("id")))
        # lighteval adds the number of shots to a task's name.
        if export.wrote_input or task_name(exported) in task.name.split("|"):
            adopt_provenance(task, export.suite.get("metadata"))
    origin, matched = task.origin or SourceDataset(""), None
    entry = entry_for_repo(origin.dataset, origin.config) or _stated_license(suite)
    _match_catalogue(task, suite, origin)
    if references:
        entry, matched = _match_references(task, suite, entry, references)
    if entry.basis == "user":
        canaries: set[str] = set()
        deque(searched(chain([suite.description], suite.test_cases, origin.rows), canaries), 0)
        names = (task.name, suite.id, suite.name, origin.dataset, origin.config)
        entry = protected(entry, (*names, suite.description, suite.tags, suite.metadata), canaries)
    return entry, matched


def _stated_license(suite: Suite) -> Entry:
    return entry_from_metadata(BenchmarkFacts.of(suite.metadata).license, suite.id)


def _match_catalogue(task: ToolTask, suite: Suite, origin: SourceDataset) -> None:
    match = origin.dataset and match_source(origin.dataset, origin.config, origin.split)
    if not match:
        return
    identities = zip(suite.test_cases, map(match.identity, origin.rows), strict=False)
    pairs = [(case, identity) for case, identity in identities if identity]
    is_other = origin.rows and not pairs and not origin.is_copy
    if is_other or any(_has_other_options(*pair) for pair in pairs):
        return
    if origin.is_copy and origin.config in (None, match.split.config):
        task.partial |= len(suite.test_cases) < match.split.rows
    graders_are_custom = all(grader.type == "custom" for grader in suite.graders or ())
    if graders_are_custom and match.benchmark.answer_kind == "number":
        for case, identity in pairs:
            _keep_bare_answer(case, identity.reference)
    renamed = {
        case.id: (found.id, GroupFacts(subset=found.subset or None, cluster=found.cluster or None))
        for case, found in pairs
    }
    _rename(task, suite, renamed)
    facts = BenchmarkFacts(benchmark=match.task.id, averaging=match.benchmark.averaging)
    facts.harmonic_mean = match.benchmark.harmonic_mean
    suite.metadata = facts.added_to(suite.metadata)


def _has_other_options(case: TestCase, identity: Identity) -> bool:
    """TruthfulQA's rows hold two tasks, and only one of them is ours."""
    order = identity.order or ()
    return bool(order) and len(CaseFacts.of(case.metadata).choices or order) != len(order)


def _keep_bare_answer(case: TestCase, reference: str | None) -> None:
    """A harness's target for a word problem is the whole worked solution."""
    if reference and case.expected_output not in (None, reference):
        case.metadata = CaseFacts(target=case.expected_output).added_to(case.metadata)
        case.expected_output = reference


def _match_references(
    task: ToolTask, suite: Suite, own: Entry, paths: list[Path]
) -> tuple[Entry, int]:
    cases, renamed = suite.test_cases, _Renamed()
    matches = [(s, list(index.match(task.name, cases))) for s, index in map(_indexed, paths)]
    # The suite with the most of its cases comes last, and has the last word.
    matches.sort(key=lambda match: (len(match[1]), match[0].id))
    for reference, pairs in matches:
        weights = case_weights(reference)
        for case, found in pairs:
            renamed[case.id] = (found.id, GroupFacts.of(found.metadata))
            case.weight = weights.get(found.id, 1.0) if weights else case.weight
    _rename(task, suite, renamed)
    best, pairs = matches[-1]
    # Benchmarks borrow questions from each other, and a few do not make this task the suite's.
    if 2 * len(pairs) > min(len(cases), len(best.test_cases)):
        its = BenchmarkFacts.of(best.metadata)
        facts = BenchmarkFacts(
            benchmark=its.benchmark or best.id, averaging=its.averaging or "cases"
        )
        facts.harmonic_mean = its.harmonic_mean
        suite.metadata = facts.added_to(suite.metadata)
    # A suite's licence covers only its own cases. Its authors' requests go with any of them.
    licenses = [_stated_license(reference) for reference, found in reversed(matches) if found]
    is_covered = len(pairs) == len(cases) and licenses[0].spdx != NO_LICENSE
    entry = licenses[0] if is_covered and own.basis == "user" else own
    for other in (own, *licenses) if licenses else ():
        entry = with_requests(entry, other.canary, other.no_repost)
    return entry, len(renamed)


def reference_hash(path: Path) -> str:
    return suite_hash(_indexed(path)[0])


@once_per_file(32)  # every task is held to every suite given
def _indexed(path: Path) -> tuple[Suite, QuestionIndex]:
    suite = read_suite(path)
    return suite, QuestionIndex(suite.test_cases)


def _rename(task: ToolTask, suite: Suite, renamed: _Renamed) -> None:
    cases = suite.test_cases
    wanted = (renamed[case.id][0] if case.id in renamed else case.id for case in cases)
    ids = dict(zip((case.id for case in cases), number_repeats(wanted), strict=True))
    for case in cases:
        if case.id in renamed:
            case.metadata = renamed[case.id][1].added_to(case.metadata)
        case.id = ids[case.id]
    for result in task.results:
        result.test_case_id = ids[result.test_case_id]
