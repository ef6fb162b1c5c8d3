"""Makes the replies that an audit tries, and groups the cases that would grade them alike."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from evalpack.auditing.report import ProbeName
from evalpack.files.jsonfile import json_text
from evalpack.grading.lookup import declares
from evalpack.grading.patterns import LETTERS
from evalpack.grading.reader import option_lines
from evalpack.spec.facts import CaseFacts, GroupFacts
from evalpack.spec.metadata import AGGREGATION, reserved
from evalpack.spec.model import Grader, Suite, TestCase, case_graders, joined_input

# Answers that repeat, and are this few and short, are the options of a case that lists none.
MAX_CLOSED_ANSWERS = 12
_MAX_CLOSED_LENGTH = 40
_CONSTANTS_TRIED = 3

_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,6})?")
_NONSENSE = "zqx vjk"
_UNLIKELY_NUMBER = "987654321"

# By subset.
ClosedSets = dict[str | None, list[str]]
# A probe's name, a reply, and the ids of the cases on which it is tried.
Probing = tuple[ProbeName, str, list[str]]


class CaseGroup(Struct):
    """Any reply gets one verdict on all these cases, which have one `expected_output`."""

    graders: list[Grader]
    cases: list[TestCase]


def case_groups(suite: Suite) -> list[CaseGroup]:
    shareable = {one.id for one in suite.graders or () if declares(one, "NEEDS_ONLY_EXPECTED")}
    alike: dict[Hashable, list[TestCase]] = {}
    for case in suite.test_cases:
        names = [entry for entry in case.graders if isinstance(entry, str) and entry in shareable]
        is_alike = len(names) == len(case.graders) and reserved(case.metadata, AGGREGATION) is None
        alike.setdefault((case.expected_output, *names) if is_alike else case.id, []).append(case)
    graders = case_graders(replace(suite, test_cases=[cases[0] for cases in alike.values()]))
    return [CaseGroup(list(graders[cases[0].id].values()), cases) for cases in alike.values()]


def probe_replies(cases: Sequence[TestCase], closed_sets: ClosedSets) -> Iterator[Probing]:
    """For cases with one `expected_output`. A probe may have several replies, or none."""
    alike: defaultdict[tuple[int, str | None, str, bool], list[str]] = defaultdict(list)
    for case in cases:
        prompt, facts, own = joined_input(case), CaseFacts.of(case.metadata), [case.id]
        yield "echo", "\n".join([*case.context, prompt]) if case.context else prompt, own
        if options := [line[0] for line in option_lines(prompt)]:
            yield "all_options", "\n".join(options), own
        if facts.tools:  # a reply in words is right where no tool fits
            yield "wrong", f"[{facts.tools[0].name}(zqx={_NONSENSE!r}), zqx()]", own
        references = json_text(facts.references) if facts.references else ""
        alike[len(options), facts.subset, references, bool(facts.tools)].append(case.id)
    expected = cases[0].expected_output
    for (count, subset, references, has_tools), ids in alike.items():
        letters, closed = list(LETTERS[:count]), closed_sets.get(subset, [])
        yield "empty", "", ids
        if expected is not None:
            yield "reference", expected, ids
            wrong = () if has_tools else _wrong(expected, letters, closed, references)
            yield from (("wrong", reply, ids) for reply in wrong)
        if listed := letters or _with_decoy(closed):
            yield "all_options", ", ".join(listed), ids


def constant_replies(cases: Sequence[TestCase]) -> list[str]:
    """The commonest reference answers. One that no two cases share is not worth trying."""
    counts = Counter(case.expected_output for case in cases if case.expected_output is not None)
    return [reply for reply, count in counts.most_common(_CONSTANTS_TRIED) if count > 1]


def closed_answers(cases: Sequence[TestCase]) -> ClosedSets:
    answers: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    given = Counter((GroupFacts.of(c.metadata).subset, c.expected_output) for c in cases)
    for (subset, expected), count in given.items():
        if answer := (expected or "").strip():
            answers[subset][answer] += count
    return {
        subset: sorted(counts)
        for subset, counts in answers.items()
        if 2 <= len(counts) <= min(MAX_CLOSED_ANSWERS, counts.total() // 2)
        and max(map(len, counts)) <= _MAX_CLOSED_LENGTH
    }


def _wrong(expected: str, letters: list[str], closed: list[str], references: str) -> Iterator[str]:
    """`references` is the JSON of all the answers that are right."""
    near_misses = _near_misses(expected.strip(), letters, closed)
    yield next((reply for reply in near_misses if json_text(reply) not in references), _NONSENSE)
    if expected.isdecimal() and json_text(f"{expected}7") not in references:
        yield f"{expected}7"  # `contains` finds 18 in 187


def _near_misses(expected: str, letters: list[str], closed: list[str]) -> Iterable[str]:
    if (letter := expected.strip("()")) in letters:
        return [expected.replace(letter, letters[letters.index(letter) - 1])]
    if _NUMBER.fullmatch(expected):
        return (str(Decimal(expected) + step) for step in itertools.count(1))
    return [answer for answer in closed if answer.casefold() != expected.casefold()]


def _with_decoy(closed: list[str]) -> list[str]:
    """To a grader that reads the last number, a list is a guess at it, and chance is no fault."""
    return [*closed, _UNLIKELY_NUMBER] if closed and all(map(_NUMBER.fullmatch, closed)) else closed
