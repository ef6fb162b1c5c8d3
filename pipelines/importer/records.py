"""What the steps of an import hand to each other, record in the manifest and report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from evalpack.conversion.interface import ToolTask
from evalpack.conversion.losses import Loss
from evalpack.errors import InputError
from evalpack.licenses.ledger import Entry
from evalpack.matching import EnclosingExport
from evalpack.output.manifest import ListedTask, Manifest, read_manifest
from evalpack.spec.facts import Total
from evalpack.spec.model import JsonObject, ResultSet, Runner, RunProvider, Summary
from evalpack.wording import Report

M = TypeVar("M", bound=Manifest)


class TaskRecord(ListedTask, kw_only=True):
    benchmark: str | None = None
    cases: int = 0
    matched_cases: int | None = None  # how many were found in the suite given by `--suite`
    primary: str | None = None
    summary: Summary | None = None
    flaws: dict[str, int] = {}  # how many replies were `truncated`, `empty` or `unreadable`


class ImportManifest(Manifest, kw_only=True):
    format: str
    model: str | None = None
    tags: dict[str, str] = {}
    started_at: str | None = None
    options: JsonObject = {}
    provider: RunProvider | None = None
    runner: Runner | None = None
    tasks: list[TaskRecord] = []
    groups: dict[str, list[str]] = {}  # the tasks of each
    totals: list[Total] = []
    unreadable: list[str] = []
    warnings: list[str] = []
    losses: list[Loss] = []
    redactions: dict[str, int] = {}


class Imported(Report, kw_only=True):
    source: str = ""
    folder: Path
    unchanged: bool
    manifest: ImportManifest

    @property
    def adds_up(self) -> bool:
        differs = any(total.status == "differs" for total in self.manifest.totals)
        return not differs and not self.manifest.unreadable


class ImportReport(Report, kw_only=True):
    imported: list[Imported] = []
    errors: list[str] = []  # inputs that could not be imported at all
    passed_over: list[str] = []  # data files that belong to no run


class RunContext(Struct, kw_only=True):
    """What every task of a run shares, already cleaned."""

    format: str
    lead: Path
    export: EnclosingExport | None
    head: ResultSet | None  # of each task's results; None for a data set
    secrets: list[str]
    suites: list[Path]
    folder: Path
    scratch: Path
    processes: int | None  # None is every core


class TaskOutcome(Struct, kw_only=True):
    record: TaskRecord
    totals: list[Total] = []
    unreadable: list[str]
    warnings: list[str]
    losses: list[Loss]
    redactions: dict[str, int]
    license: Entry | None = None
    files: list[str] = []
    scores: Path | None = None  # an Arrow file of this task's rows


class ReadTask(Struct):
    """A task, or a part of one, that is cleaned and identified."""

    task: ToolTask
    outcome: TaskOutcome
    rule_inputs: list[Sequence[Any] | None]  # of each claim
    secrets: list[str]
    result_set: ResultSet | None = None


class OwnManifest(Manifest, kw_only=True):
    """Of a folder of ours that lies among the inputs."""

    format: str = ""
    suite: JsonObject = {}  # of an export


def manifest_in(folder: Path, shape: type[M]) -> M | None:
    """None also for one that cannot be read, which is most likely another program's."""
    try:
        manifest: M | None = read_manifest(folder, shape)
    except InputError:
        return None
    return manifest
