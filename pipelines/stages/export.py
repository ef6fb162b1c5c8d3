"""Writes suites and results in another framework's format, each in a folder of its own."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evalpack.adapters.registry import adapter_named, all_adapters
from evalpack.conversion.exporting.fields import IN_MANIFEST
from evalpack.conversion.interface import Adapter, NamedScore, translating
from evalpack.conversion.losses import Loss, Losses
from evalpack.errors import InputError
from evalpack.files.locations import Location, hub_link
from evalpack.files.names import distinct_names
from evalpack.files.text import read_text
from evalpack.licenses.ledger import Entry
from evalpack.licenses.notices import TEXTS, write_notices
from evalpack.licenses.sources import sources_of
from evalpack.licenses.spdx import NO_LICENSE, ids_in, shipped_text
from evalpack.output.folder import draft_folder
from evalpack.output.manifest import Manifest, file_record
from evalpack.output.search import find_output
from evalpack.redaction import Redactor
from evalpack.spec.discovery import DocumentFile, find_documents
from evalpack.spec.documents import read_document
from evalpack.spec.facts import RunFacts, SuiteFacts
from evalpack.spec.model import JsonObject, Suite
from evalpack.spec.suite_index import SuiteIndex
from evalpack.wording import Report, warn_left_out
from evalpack.workers import collector_paused

_MOST_TABLES = 20


class ExportManifest(Manifest, kw_only=True):
    format: str
    suite: dict[str, Any] = {}  # what describes the suite, for which few formats have a place
    losses: list[Loss] = []


class Exported(Struct):
    source: str
    folder: Path
    manifest: ExportManifest


class ExportReport(Report):
    exported: list[Exported]
    only_totals: list[str] = []  # runs, with their tasks that could not be exported

    @property
    def changes_meaning(self) -> bool:
        """Whether anything was approximated or dropped."""
        losses = (loss for one in self.exported for loss in one.manifest.losses)
        return bool(self.only_totals) or any(loss.changes_meaning for loss in losses)


class _Folders:
    def __init__(self, format_name: str, out: Path) -> None:
        self.exported: list[Exported] = []
        self._format, self._out = format_name, out

    @contextmanager
    def new(
        self, source: str, name: str, files: list[DocumentFile], suite: JsonObject
    ) -> Iterator[tuple[Path, dict[str, int], Losses]]:
        """A folder to fill, with the counts and losses for its manifest."""
        taken = [earlier.folder.name for earlier in self.exported]
        target = self._out / distinct_names([*taken, f"{name}-{self._format}"])[-1]
        manifest = ExportManifest(kind="export", id=target.name, format=self._format)
        manifest.inputs = [file_record(file.path, file.path.name) for file in files]
        manifest.suite, losses = Redactor().settings(suite), Losses()
        with draft_folder(target, [file.path for file in files]) as draft:
            yield draft.path, manifest.counts, losses
            if files:
                write_notices(draft.path, _license(files))
            manifest.losses = losses.entries()
            draft.commit(manifest)
        self.exported.append(Exported(source, target, manifest))


def export_files(*paths: Location, to: str, out: str | Path = "output") -> ExportReport:
    """Export each suite and result set at `paths` to a folder under `out`/exports.

    The suite of a result set is looked for among `paths`, and then beside it.
    """
    adapter = adapter_named(to)
    if not adapter.can_write:
        known = ", ".join(each.name for each in all_adapters() if each.can_write)
        raise InputError(f"{adapter.title} can only be imported", f"Export to one of: {known}.")
    folders = _Folders(adapter.name, Path(out) / "exports")
    if adapter.write_score:
        _export_scores(paths, adapter.write_score, folders)
        if not folders.exported:
            raise InputError(f"{adapter.title} takes only results", "Give a run or a results file.")
        return ExportReport(folders.exported)
    with find_output(paths) as output, collector_paused():
        if not (files := output.only_documents()):
            fix = "Have the framework log its samples."
            raise InputError("there are only totals, and no cases or results to export", fix)
        if adapter.name == "csv":
            _refuse_many_runs(files)
        unused = {file.path: file.name for file in files}
        # The documents of a kind that the format holds; failing those, the suites of the results.
        writers = {"suite": adapter.write_suite, "resultset": adapter.write_results}
        for file in [file for file in files if writers.get(file.kind or "", True)] or files:
            for used in _export_document(file, files, adapter, folders):
                unused.pop(used.path, None)
    warn_left_out(f"{adapter.title} has no place for them", unused.values())
    return ExportReport(folders.exported, output.only_totals())


def _export_scores(
    paths: Iterable[Location], write: Callable[[NamedScore, Path, Losses], None], folders: _Folders
) -> None:
    for named in _named_scores(paths):
        run, benchmarks = named.cell.run.id, named.cell.benchmarks
        stored = (task.path for each in benchmarks for task in each.tasks)
        files = [DocumentFile(path, path.name) for path in stored if path]
        facts = SuiteFacts(license=benchmarks[0].facts.license, source={"repo": named.repo})
        suite = {"id": named.name, "metadata": facts.added_to()}
        with folders.new(run, f"{run}-{named.name}", files, suite) as (folder, counts, losses):
            write(named, folder, losses)
            counts["cases"] = named.cell.cases


def _named_scores(paths: Iterable[Location]) -> Iterator[NamedScore]:
    """The cells that `evalpack scores` shows for each run."""
    from evalpack.benchmarks.catalogue import find_benchmark, whole_sizes
    from evalpack.scoring.leaderboard import leaderboard
    from evalpack.scoring.run_scores import Wanted
    from evalpack.scoring.runs import find_runs

    sizes = whole_sizes()
    with find_runs(paths) as found:
        warn_left_out("suites, which have no score", list(map(str, found.lone_suites)))
        for run in found.runs:
            for column in leaderboard([run], Wanted(sizes)).columns:
                for cell in column.cells.values():
                    facts = cell.benchmarks[0].facts
                    repo = (facts.source or {}).get("repo") or (facts.source or {}).get("dataset")
                    if cell.benchmark in sizes:  # a harness may have loaded a copy
                        repo = find_benchmark(cell.benchmark).source.repo
                    yield NamedScore(
                        cell, column.name, None if facts.demo else repo, hub_link(run.name)
                    )


def _refuse_many_runs(files: list[DocumentFile]) -> None:
    """Whoever asks for these as CSV wants one table, and not a folder for each task."""
    results = [file for file in files if file.kind == "resultset"]
    if len(results) > _MOST_TABLES and len({file.path.parent for file in results}) > 1:
        raise InputError(
            f"the {len(results):,} tasks of these runs would each become a folder",
            "For one table of their scores, use `evalpack scores PATH --format csv`; for all of "
            "their rows, `evalpack.load(PATH).to_pandas()`. Or export one run at a time.",
        )


def _export_document(
    file: DocumentFile, given: list[DocumentFile], adapter: Adapter, folders: _Folders
) -> list[DocumentFile]:
    """Returns the files that went into it: results may bring their suite."""
    document, files = read_document(file.path), [file]
    suite, results = (document, None) if isinstance(document, Suite) else (None, document)
    stated = RunFacts.of(results.metadata).license if results else None
    # Results that state no licence have that of their suite.
    if results and (adapter.results_need_suite or not stated):
        with find_documents(file.path.parent) as beside:
            suites = SuiteIndex(other for other in (*beside, *given) if other.kind == "suite")
            if found := suites.find(results, file.path):
                files, suite = [file, found[0]], found[1]
    if not results and not adapter.write_suite:
        cause = f"holds a suite, and {adapter.title} takes only results"
        raise InputError(cause, "Give a results file.", file.name)
    if not suite and not adapter.write_results:
        cause = f"its suite is not beside it, and {adapter.title} takes only suites"
        raise InputError(cause, "Give the suite's file.", file.name)
    described = {key: getattr(suite, key) for key in IN_MANIFEST if getattr(suite, key, None)}
    if results and stated and not suite:
        described = {"id": results.suite_id, "metadata": SuiteFacts(license=stated).added_to()}
    name = f"{results.run_id}-{results.suite_id}" if results else described["id"]
    with (
        folders.new(file.name, name, files, described) as (folder, counts, losses),
        translating("EvalPort", file.path),
    ):
        if suite:
            counts["cases"] = len(suite.test_cases)
        if results and adapter.write_results:
            adapter.write_results(results, suite, folder, losses)
            counts["results"] = len(results.results)
        elif suite and adapter.write_suite:
            adapter.write_suite(suite, folder, losses)
            lost = len(results.results) if results else 0
            losses.note("dropped", "results: only their suite is written", lost)
    return files


def _license(files: list[DocumentFile]) -> Entry:
    """The text of a licence that we do not ship is not in a document, but in its folder."""
    held = min(sources_of(files), key=lambda source: source.entry.spdx == NO_LICENSE)
    own = [name for name in ids_in(held.entry.spdx) if shipped_text(name) is None]
    texts = [held.files[0].path.parent / TEXTS / f"{name}.txt" for name in own]
    text = next((read_text(path) for path in texts if path.is_file()), "")
    return replace(held.entry, text=held.entry.text or text)
