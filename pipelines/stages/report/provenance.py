"""Where a run or a suite came from, what a run cost, and whether its totals add up."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np
from msgspec.structs import replace

from evalpack.auditing import audit_suite
from evalpack.auditing.report import SuiteAudit
from evalpack.files.jsonfile import as_text
from evalpack.licenses.audit import audit
from evalpack.licenses.ledger import Entry, Use, entry_from_metadata
from evalpack.licenses.policy import read_policy
from evalpack.licenses.report import LicenseAudit
from evalpack.licenses.sources import sources_of
from evalpack.redaction import Redactor
from evalpack.scoring.run_scores import RunScore
from evalpack.scoring.runs import StoredRun, StoredTask
from evalpack.scoring.statistics import Floats
from evalpack.spec.discovery import DocumentFile
from evalpack.spec.documents import read_suite
from evalpack.spec.facts import CaseFacts, RunFacts, SuiteFacts, Total
from evalpack.spec.model import JsonObject, ResultSet, Suite, joined_input
from evalpack.stages.report.case_text import flattened
from evalpack.tables import numbers_of

# Columns of the scores table.
SPENDING = ("cost", "duration_ms", "input_tokens", "output_tokens")

_JUDGE = re.compile("judge|grade|scorer|roles")


Fact = tuple[str | None, str]  # None where it was not recorded, and a note


@dataclass
class Provenance:
    facts: dict[str, Fact]
    results: dict[RunScore, int]
    settings: dict[str, str]
    totals: list[Total]  # those that differ come first
    warnings: list[str]


@dataclass
class SuiteCard:
    suite: Suite  # with only its first case
    audit: SuiteAudit
    license: Entry
    uses: list[LicenseAudit]
    tags: list[str]
    subsets: int
    facts: dict[str, str]
    first_prompt: str


def tasks_of(cell: RunScore) -> list[StoredTask]:
    return [task for benchmark in cell.benchmarks for task in benchmark.tasks]


def provenance_of(run: StoredRun, cells: list[RunScore]) -> Provenance:
    tasks = list(dict.fromkeys(task for cell in cells for task in tasks_of(cell)))
    spent = {task: _spending(task) for task in tasks if task.has_rows}
    columns = np.hstack([np.empty((len(SPENDING), 0)), *spent.values()])
    manifest, runner, time = run.manifest, run.head.runner, run.started_at
    tool = runner and runner.name and f"{runner.name} {runner.version or ''}".strip()
    settings = _run_settings(run.head, run.facts[0])
    settings["task"] = {task.head.suite_id: task.facts.settings for task in tasks}
    return Provenance(
        facts={
            "Tool": (tool or (manifest.format if manifest else None), ""),
            "Started": (f"{time[:10]} {time[11:16]} UTC" if time.endswith("Z") else time, ""),
            "Duration": (_duration(tasks), ""),
            **_spent(columns),
        },
        results={c: sum(len(spent[t][0]) for t in tasks_of(c) if t in spent) for c in cells},
        settings=dict(flattened(Redactor().settings(settings))),
        totals=sorted(run.totals, key=lambda total: total.status != "differs"),
        warnings=[*manifest.unreadable, *manifest.warnings] if manifest else [],
    )


def _spending(task: StoredTask) -> Floats:
    """A line for each of `SPENDING`, with an entry per result."""
    table = task.table()
    is_first = numbers_of(table["grader_index"]) == 0
    return np.array([numbers_of(table[name])[is_first] for name in SPENDING], float)


def licenses_of(cell: RunScore) -> list[Entry]:
    """Results that state no licence have that of their suite."""
    entries = []
    for task in (task for task in tasks_of(cell) if task.has_rows):
        suite = None if task.facts.license else task.suite()
        stated = (SuiteFacts.of(suite.metadata) if suite else task.facts).license
        entries.append(entry_from_metadata(stated, task.head.suite_id))
    return list(dict.fromkeys(entries))


def suite_card(path: Path) -> SuiteCard:
    suite = read_suite(path)
    known = SuiteFacts.of(suite.metadata)
    cases = CaseFacts.of_each([case.metadata for case in suite.test_cases])
    protocol, source = known.protocol or {}, known.source or {}
    differences = protocol.get("differences")
    if isinstance(differences, list):
        differences = " ".join(map(as_text, differences)) or None
    revision = source.get("revision")
    if revision and not source.get("pin_verified"):
        revision = f"{revision} (not verified)"
    facts = {
        "Source": source.get("repo") or source.get("file"),
        "Revision": revision,
        "Prompt": protocol.get("prompt"),
        "Shots": protocol.get("shots"),
        "Metric": protocol.get("metric"),
        "Averaged over": known.averaging,
        "Unlike the paper": differences,
        "Content hash": known.content_hash,
    }
    [quoted] = sources_of([DocumentFile(path, path.name)])
    quoted.files = []  # so that only its rights are checked, and not the notices beside it
    return SuiteCard(
        suite=replace(suite, test_cases=suite.test_cases[:1]),
        audit=audit_suite(suite),
        license=quoted.entry,
        uses=[audit([quoted], read_policy(use)) for use in get_args(Use)],
        tags=["sample"] * known.demo + ["partial"] * known.partial,
        subsets=len({case.subset for case in cases if case.subset}),
        facts={name: as_text(value) for name, value in facts.items() if value is not None},
        first_prompt=joined_input(suite.test_cases[0]),
    )


def _duration(tasks: list[StoredTask]) -> str | None:
    for task in tasks:
        if task.facts.run_duration_ms is not None:
            return _span_text(task.facts.run_duration_ms)
    parts = [task.head.summary.duration_ms if task.head.summary else None for task in tasks]
    return _span_text(sum(filter(None, parts))) if parts and None not in parts else None


def _span_text(milliseconds: float) -> str:
    for unit, size in (("h", 3_600_000), ("min", 60_000), ("s", 1000)):
        if milliseconds >= size:
            return f"{milliseconds / size:,.1f} {unit}"
    return f"{milliseconds:.0f} ms"


def _spent(columns: Floats) -> dict[str, Fact]:
    """`columns` has a line for each of `SPENDING`."""
    costs, times, asked, given = (values[~np.isnan(values)] for values in columns)

    def coverage(known: Floats) -> str:
        rows = columns.shape[1]
        return f"known for {len(known):,} of {rows:,} results" if len(known) < rows else ""

    facts: dict[str, Fact] = dict.fromkeys(("Cost", "Latency", "Tokens"), (None, ""))
    if len(costs):
        total = costs.sum()
        small = np.format_float_positional(total, 3, fractional=False, trim="-")
        facts["Cost"] = f"${total:,.2f}" if total >= 1 else f"${small}", coverage(costs)
    if len(times):
        median, slow = map(_span_text, np.percentile(times, [50, 95]))
        note = "; ".join(filter(None, [f"95th percentile {slow}", coverage(times)]))
        facts["Latency"] = f"{median} median", note
    if sides := {side: counts for side, counts in (("in", asked), ("out", given)) if len(counts)}:
        text = ", ".join(f"{counts.sum():,.0f} {side}" for side, counts in sides.items())
        facts["Tokens"] = text, coverage(min(sides.values(), key=len))
    return facts


def setting_of(cell: RunScore, *names: str) -> str:
    """By its last name. A task's setting outranks its run's, and a judge's is not the model's."""
    found = []
    for task in tasks_of(cell):
        paths = flattened({"task": task.facts.settings, **_run_settings(task.head, task.facts)})
        own = (text for path, text in paths if path.endswith(names) and not _JUDGE.search(path))
        found.append(next(own, None))
    return ", ".join(dict.fromkeys(filter(None, found)))


def _run_settings(head: ResultSet, facts: RunFacts) -> JsonObject:
    return {"provider": msgspec.to_builtins(head.provider), "run": facts.run_settings}
