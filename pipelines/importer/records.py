"""What an import records in its manifest, and reports to its caller."""

from pathlib import Path
from typing import TypeVar

from evalpack.conversion.losses import Loss
from evalpack.errors import InputError
from evalpack.output.manifest import ListedTask, Manifest, read_manifest
from evalpack.spec.facts import Total
from evalpack.spec.model import JsonObject, Runner, RunProvider, Summary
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
