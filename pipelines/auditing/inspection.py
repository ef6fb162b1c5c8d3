"""What can be told about a suite by reading it: its graders, its evidence and its repeats."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence

from evalpack.auditing.probes import CaseGroup
from evalpack.auditing.report import Evidence, Finding
from evalpack.conversion.media import images_in
from evalpack.conversion.regex_syntax import dialect_syntax
from evalpack.grading.lookup import defect_of, grader_module
from evalpack.grading.matching import PatternError, matcher
from evalpack.grading.patterns import with_twin_answers
from evalpack.spec.metadata import stored_facts
from evalpack.spec.model import Grader, JsonObject, TestCase
from evalpack.spec.params import MODEL_GRADERS, Custom, params_shape, runs_as
from evalpack.wording import and_more

_BROKEN = "UNRUNNABLE_GRADER"
_STRONGEST_FIRST: tuple[Evidence, ...] = ("deterministic", "judged", "external", "human")


def cases_by_evidence(groups: list[CaseGroup]) -> dict[Evidence, list[str]]:
    """Each case goes under the strongest kind of grader that it has."""
    found: dict[Evidence, list[str]] = {kind: [] for kind in _STRONGEST_FIRST}
    for group in groups:
        strongest = min(map(_evidence, group.graders), key=_STRONGEST_FIRST.index)
        found[strongest] += (case.id for case in group.cases)
    return {kind: ids for kind, ids in found.items() if ids}


def _evidence(grader: Grader) -> Evidence:
    if grader.type == "human":
        return "human"
    if runs_as(grader) in MODEL_GRADERS:
        return "judged"
    return "external" if _is_foreign(grader) else "deterministic"


def _is_foreign(grader: Grader) -> bool:
    return params_shape(grader.type) is Custom and grader_module(grader) is None


def grader_findings(groups: list[CaseGroup], untried: Container[str]) -> Iterator[Finding]:
    """`untried` are the cases with a grader that gave no score; only they can hold a broken one."""
    suspects = {id(g) for group in groups if group.cases[0].id in untried for g in group.graders}
    troubles: dict[int, tuple[str, str] | None] = {}
    affected: defaultdict[tuple[str, str], dict[str, Grader]] = defaultdict(dict)
    for group in groups:
        for grader in group.graders:
            if id(grader) not in troubles:
                troubles[id(grader)] = _trouble(grader, id(grader) in suspects)
            if trouble := troubles[id(grader)]:
                affected[trouble] |= {case.id: grader for case in group.cases}
    for (code, cause), graders in affected.items():
        names = list(dict.fromkeys(grader.id for grader in graders.values()))
        who = repr(names[0]) + (f" ({and_more(len(names) - 1)})" if len(names) > 1 else "")
        message = f"the grader {who} {cause}"
        yield Finding(code, "error" if code == _BROKEN else "warning", message, list(graders))


def _trouble(grader: Grader, is_suspect: bool) -> tuple[str, str] | None:
    params = grader.params or {}
    if grader.type == "regex":
        return _pattern_trouble(params["pattern"], params.get("flags", ""), is_suspect)
    if grader.type == "code" and (cause := _code_trouble(params)):
        return _BROKEN, f"can run nowhere: {cause}"
    if is_suspect and (cause := defect_of(grader)):
        return _BROKEN, f"can run nowhere: {cause}"
    if _is_foreign(grader):
        return "FOREIGN_HANDLER", f"runs only where the handler {params['handler']!r} is known"
    return None


def _pattern_trouble(pattern: str, flags: str, is_suspect: bool) -> tuple[str, str] | None:
    only_re2, only_javascript = dialect_syntax(pattern, flags)
    if only_re2 and only_javascript:
        mixed = f"{only_re2[0]} needs RE2, and {only_javascript[0]} JavaScript"
        return _BROKEN, f"can run nowhere: {mixed}"
    if only_javascript:
        return "REGEX_DIALECT", f"uses {', '.join(only_javascript)}, which RE2 lacks"
    try:
        if is_suspect:
            matcher(pattern, flags)
    except PatternError as error:
        return _BROKEN, f"can run nowhere: {error}"
    if only_re2:
        return "REGEX_DIALECT", f"uses {', '.join(only_re2)}, which JavaScript lacks or misreads"
    return None


def _code_trouble(params: JsonObject) -> str | None:
    source = params["source"]
    if "{{completion}}" in source:
        return "nothing in the spec fills its {{completion}} placeholder"
    if params["language"] != "python":
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return "its source is not valid Python"
    defines = (
        isinstance(node, ast.FunctionDef | ast.Lambda | ast.ImportFrom) for node in ast.walk(tree)
    )
    return None if any(defines) else "its source defines no function to call"


def matchless_findings(groups: list[CaseGroup]) -> Iterator[Finding]:
    """Other runners take the missing text for "", and pass an empty reply alone."""
    matchless = [
        case.id
        for group in groups
        if group.cases[0].expected_output is None
        and any(grader.type == "exact_match" for grader in group.graders)
        for case in group.cases
    ]
    if matchless:
        message = f"cases with an exact_match grader and no expected_output: {len(matchless):,}"
        yield Finding(_BROKEN, "error", message, matchless)


def repeat_findings(cases: Sequence[TestCase]) -> Iterator[Finding]:
    # Images are slow to look for, so only cases with the same words are searched.
    alike = (same for group in _sharing(cases, _text_of) for same in _sharing(group, _media_of))
    repeats: list[str] = []
    conflicts: list[str] = []
    for group in alike:
        if len({case.expected_output for case in group}) > 1:
            conflicts += (case.id for case in group)
        else:
            repeats += (case.id for case in group[1:])
    if repeats:
        message = f"cases that repeat an earlier prompt and its answer: {len(repeats):,}"
        yield Finding("DUPLICATE_CASES", "warning", message, repeats)
    if conflicts:
        message = f"{len(conflicts):,} cases share a prompt with one that expects another answer"
        yield Finding("CONFLICTING_CASES", "warning", message, conflicts)
    if twins := with_twin_answers(cases):
        message = f"cases whose right option stands twice, and passes once: {len(twins):,}"
        yield Finding("TWIN_OPTIONS", "warning", message, twins)


def _sharing(cases: Iterable[TestCase], key: Callable[..., Hashable]) -> list[list[TestCase]]:
    groups = defaultdict(list)
    for case in cases:
        groups[key(case)].append(case)
    return [group for group in groups.values() if len(group) > 1]


def _text_of(case: TestCase) -> Hashable:
    prompt = case.input if isinstance(case.input, str) else tuple(case.input)
    return prompt, *(case.context or ()), *(case.retrieval_context or ())


def _media_of(case: TestCase) -> Hashable:
    return str(stored_facts(case.metadata).get("tools")), *images_in(case)
