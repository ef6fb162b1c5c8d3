"""A publication's part of the card: what a reader needs to trust its data."""

from collections.abc import Iterator, Mapping
from itertools import product
from urllib.parse import quote

from msgspec import Struct

from evalpack.auditing import audit_suite
from evalpack.benchmarks.catalogue import whole_sizes
from evalpack.files.markdown import code_block, escape, table
from evalpack.grading.patterns import ALSO, READER
from evalpack.licenses.ledger import Entry
from evalpack.licenses.notices import ATTRIBUTION, TEXTS, credit
from evalpack.licenses.policy import Finding
from evalpack.output.manifest import MANIFEST
from evalpack.scoring.caveats import flawed
from evalpack.scoring.leaderboard import leaderboard
from evalpack.scoring.leaderboard_text import figures, heading
from evalpack.scoring.run_scores import Wanted
from evalpack.scoring.runs import find_runs
from evalpack.sources.hashes import hashes_of
from evalpack.spec.documents import SUFFIX, read_suite
from evalpack.spec.facts import CaseFacts, SuiteFacts
from evalpack.spec.model import JsonObject, Suite, case_weights, joined_input
from evalpack.stages.publish.card import FOLDER, SCORERS
from evalpack.stages.publish.checks import CheckResults
from evalpack.stages.publish.record import Publication, configs_of, origin_of
from evalpack.stages.publish.staging import DocumentHead, StagedFolder
from evalpack.wording import counted

_LONGEST_EXAMPLE = 2000


class SuiteNotes(Struct):
    """What the card needs of a suite's cases."""

    audit: str
    example: str
    scorer: str | None  # the kind of answer, where Inspect's own scorers can give our score


def _notes(suite: Suite) -> SuiteNotes:
    facts, cases = SuiteFacts.of(suite.metadata), suite.test_cases
    case_facts = CaseFacts.of_each([case.metadata for case in cases])
    is_plain = (
        not (facts.requires or case_weights(suite))
        and (facts.averaging != "subsets" or len({each.subset for each in case_facts}) == 1)
        and all(
            isinstance(c.input, str) and len((c.expected_output or "").split()) == 1 for c in cases
        )
        and not any(each.references for each in case_facts)
        and not any(ALSO in (grader.params or {}).get(READER, ()) for grader in suite.graders or ())
    )
    case = cases[0]
    row = {"id": case.id, "input": joined_input(case), "expected_output": case.expected_output}
    example = "\n".join(f"{key}: {_shortened(text)}" for key, text in row.items() if text)
    audit = "\n".join(audit_suite(suite, processes=None).lines())
    return SuiteNotes(audit, example, facts.answer_kind if is_plain else None)


def describe(staged: StagedFolder, checked: CheckResults) -> Publication:
    """All that the record keeps of a staged folder, wherever in a repo it goes."""
    manifest, names = staged.manifest, staged.names()
    suites = staged.documents() if manifest.kind == "suite" else []
    notes = {file.path.name: _notes(read_suite(file.path)) for file in suites}
    if manifest.kind == "run":
        scores, notes_of_scores = _scores(staged)
        titles, parts = list(scores), _run_parts(staged, checked.heads, notes_of_scores)
    else:
        # Even a gated repo shows its card to everyone.
        is_open = not any(finding.exception for finding in checked.findings)
        scores, parts = {}, _suite_parts(checked.heads, notes, is_open)
        titles = [suite.name for suite in checked.heads.values()]
    title = " ".join(((len(titles) == 1 and titles[0]) or manifest.id).split())
    hashes, attribution, texts = (_link(name, name) for name in (MANIFEST, ATTRIBUTION, TEXTS))
    notices = f"{hashes} has the SHA-256 of each data file."
    if checked.entries:
        notices += f" {attribution} and {texts} must go wherever this data goes."
    header = f"## Run {escape(title)}" * (manifest.kind == "run")
    return Publication(
        kind=manifest.kind,
        id=manifest.id,
        origin=origin_of(manifest, checked.heads.__getitem__, names),
        title=title,
        scores=scores,
        configs=configs_of(names),
        licenses=sorted({entry.spdx for entry in checked.entries}),
        text="\n\n".join(filter(None, [header, *parts, notices])),
        credits=[_credit(entry, checked.findings) for entry in checked.entries],
        files={name: hashes_of(staged.folder / name) for name in names},
        scorers={
            name.removesuffix(SUFFIX) + ".parquet": each.scorer
            for name, each in notes.items()
            if each.scorer in SCORERS
        },
    )


def _link(text: str, name: str) -> str:
    return f"[{escape(text)}]({FOLDER}{quote(name)})"


def _suite_parts(
    suites: Mapping[str, DocumentHead], notes: Mapping[str, SuiteNotes], with_example: bool
) -> Iterator[str]:
    for name, suite in suites.items():
        facts = SuiteFacts.of(suite.metadata)
        protocol = facts.protocol or {}
        shown = {
            "Cases": f"{len(suite.test_cases):,}",
            "Content hash": facts.content_hash,
            "Source": _source_line(facts.source),
            "Prompt": protocol.get("prompt"),
            "Shots": protocol.get("shots"),
            "Metric": protocol.get("metric"),
            "Averaged over": facts.averaging,
            "Differences from the paper": " ".join(map(str, protocol.get("differences") or ())),
        }
        yield f"## Suite {escape(suite.id)}"
        if facts.variant and facts.variant.get("sample"):
            yield (
                f"**This is a sample** of {counted(len(suite.test_cases), 'case')}, drawn with "
                f"the seed {escape(facts.variant.get('seed', 0))}, and not the whole benchmark."
            )
        yield escape(suite.description)
        yield f"- **File:** {_link(name, name)}\n{_fact_list(shown)}"
        if with_example:
            yield "An example row:\n\n" + code_block(notes[name].example, "text")
        yield "`evalpack audit` tried its graders on right and wrong replies, and ran no code:"
        yield code_block(notes[name].audit)


def _shortened(text: str) -> str:
    """Its end is kept, as that is where a prompt with shots has its question."""
    return text if len(text) <= _LONGEST_EXAMPLE else f"… {text[-_LONGEST_EXAMPLE:]}"


def _fact_list(facts: Mapping[str, object]) -> str:
    known = ((name, value) for name, value in facts.items() if value not in (None, ""))
    return "\n".join(f"- **{name}:** {escape(value)}" for name, value in known)


def _source_line(source: JsonObject | None) -> str | None:
    if not source or not source.get("repo"):
        return None
    pinned = f"{source['repo']} at commit {source.get('revision') or 'unknown'}"
    if source.get("pin_verified"):
        return f"{pinned}, checked against the Hub's hashes."
    return f"{pinned}. The pin is unverified: the rows were not checked against the Hub."


def _scores(staged: StagedFolder) -> tuple[dict[str, dict[str, str]], list[str]]:
    """The run's cells in the card's table, and what its flags stand for."""
    with find_runs(staged.folder) as found:
        board = leaderboard(found.runs, Wanted(whole_sizes()))
    scores: dict[str, dict[str, str]] = {line.label: {} for line in board.lines}
    notes: list[str] = []
    for line, column in product(board.lines, board.columns):
        if cell := column.cell(line):
            # Runs share a column only if they have the same metric and shots.
            shots = cell.benchmarks[0].facts.shots
            name = heading(column) + f", {shots}-shot" * bool(shots)
            flags = f" ({', '.join(cell.flags)})" * bool(cell.flags)
            scores[line.label][name] = "".join([*figures(cell), flags])
            notes += (f"{column.name}, {each.tag}: {each.reason}." for each in cell.caveats)
            for part in cell.benchmarks if "cut off" not in cell.flags else ():
                notes += (f"{part.name}: {text}." for text in flawed(part.load()))
    return scores, list(dict.fromkeys(notes))


def _run_parts(
    staged: StagedFolder, heads: Mapping[str, DocumentHead], notes: list[str]
) -> Iterator[str]:
    runners = {" ".join(map(str, each.runner.values())) for each in heads.values() if each.runner}
    yield _fact_list({"Id": staged.manifest.id, "Run by": ", ".join(sorted(runners))})
    if staged.scores_only:
        yield "It has totals, verdicts and case ids, and no question, answer or reply."
    yield "\n".join(f"- {escape(note)}" for note in notes)
    if totals := staged.manifest.totals:
        keys = ("task", "metric", "reported", "recomputed", "status")
        cells = ([_cell(total.get(key)) for key in keys] for total in totals)
        yield "<details><summary>The framework's totals, and those of these rows</summary>"
        yield table([key.capitalize() for key in keys], cells)
        yield "</details>"


def _cell(value: object) -> str:
    return escape(f"{value:.5g}" if isinstance(value, float) else "" if value is None else value)


def _credit(entry: Entry, findings: list[Finding]) -> str:
    lines = dict.fromkeys(
        f"- **{each.code}:** {escape(each.reason)}"
        + (f" The publisher waived this: {escape(each.exception)}" if each.exception else "")
        for each in findings
        if each.source == entry.source
    )
    return "\n\n".join(filter(None, [f"### {escape(entry.name)}", "\n".join(lines), credit(entry)]))
