"""Finds the runs under some paths, and reads each task's rows of the `scores` table.

The JSON is canonical. `scores.parquet` stands in for it only where the manifest vouches for both.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property, partial
from pathlib import Path

import pyarrow as pa
from msgspec.structs import replace

from evalpack.errors import InputError
from evalpack.files.locations import Location, listed
from evalpack.files.names import real_path
from evalpack.files.parquetfile import open_parquet
from evalpack.output.manifest import (
    MANIFEST,
    FileRecord,
    Listing,
    Manifest,
    file_record,
    read_manifest,
)
from evalpack.output.search import OwnFolder, find_output, folder_if_manifest
from evalpack.scoring.rows import COLUMNS
from evalpack.scoring.table import (
    SCORES_FILE,
    SCORING,
    has_our_columns,
    joined,
    read_group,
    scoring_table,
)
from evalpack.spec.batches import read_head, read_in_batches
from evalpack.spec.discovery import DocumentFile, no_documents
from evalpack.spec.documents import read_suite, under_any_head, with_cases_files
from evalpack.spec.facts import RunFacts, Total
from evalpack.spec.metadata import UNKNOWN_TIME, timestamp
from evalpack.spec.model import JsonObject, ResultSet, Runner, RunProvider, Suite, case_weights
from evalpack.spec.suite_index import RESULTS_SUFFIX, SUITE_SUFFIX, SuiteIndex, twin_of
from evalpack.spec.tags import Tags
from evalpack.tables import groups_of, numbers_of
from evalpack.wording import warn_left_out

# Rows that were read are kept up to this size, and past it are read again when they are wanted.
CACHE_BYTES = 64 * 1024**2
_FEW_ROWS = 20_000


class RunManifest(Listing, kw_only=True):
    format: str | None = None
    model: str | None = None
    started_at: str | None = None
    provider: RunProvider | None = None
    runner: Runner | None = None
    groups: dict[str, list[str]] = {}
    options: JsonObject = {}
    totals: list[Total] = []
    unreadable: list[str] = []
    warnings: list[str] = []


@dataclass(eq=False)
class StoredTask:
    """One result set, or a task of which a run kept only the totals."""

    head: ResultSet  # with its results only where they are in memory
    facts: RunFacts
    path: Path | None = None
    reader: "_Reader | None" = None
    subset: str | None = None  # of its benchmark, where it has no rows to say so

    @property
    def has_rows(self) -> bool:
        return bool(self.path or self.head.results)

    @cached_property
    def weights(self) -> dict[str, float]:
        """Our own results record their cases' weights; other tools leave them in the suite."""
        is_recorded = self.facts.case_weights or self.facts.suite_cases is not None
        suite = None if is_recorded else self.suite()
        return case_weights(suite) if suite else self.facts.case_weights

    def suite(self) -> Suite | None:
        """The suite that these results answer, if it is at hand. It is read anew each time."""
        return self.reader.suite_of(self, self.path) if self.reader and self.path else None

    def table(self) -> pa.Table:
        """The columns that scores are computed from."""
        if self.reader and self.path:
            return self.reader.table_of(self, self.path)
        columns = SCORING if self.has_rows else COLUMNS  # whichever were asked for
        return scoring_table(self.head.results, columns, self.weights)


@dataclass(eq=False)
class StoredRun:
    id: str
    folder: Path
    manifest: RunManifest | None = None
    tasks: list[StoredTask] = field(default_factory=list)  # those that have rows
    location: Location = ""  # the path or glob that led to it
    name: str = ""  # of its folder or its first file, as the user knows it

    @cached_property
    def head(self) -> ResultSet:
        """Its first task's or, where it has only totals, one made from its manifest."""
        if self.tasks or not self.manifest:
            return self.tasks[0].head
        known = self.manifest
        provider = known.provider or RunProvider(model=known.model)
        head = replace(under_any_head([]), run_id=self.id, provider=provider, runner=known.runner)
        return replace(head, started_at=known.started_at or UNKNOWN_TIME)

    @cached_property
    def facts(self) -> list[RunFacts]:
        """Of each task, with rows or without."""
        bare = (task.facts for task in self.manifest.tasks if task.facts) if self.manifest else ()
        return [*(task.facts for task in self.tasks), *bare] or [RunFacts()]

    @cached_property
    def model(self) -> str | None:
        """None also where it has several."""
        models = set(filter(None, map(_model_of, self.tasks)))
        listed = self.manifest.model if self.manifest else None
        return models.pop() if len(models) == 1 else listed

    @property
    def tags(self) -> Tags:
        return self.facts[0].tags

    @cached_property
    def started_at(self) -> str:
        """In UTC, or blank where it is unknown."""
        times = {self.head.started_at, *(task.head.started_at for task in self.tasks)}
        return min(set(map(_in_utc, times)) - {UNKNOWN_TIME}, default="")

    def by_model(self) -> list["StoredRun"]:
        """A part for each of its models, as promptfoo asks several in one run."""
        parts = defaultdict(list)
        for task in self.tasks:
            parts[_model_of(task)].append(task)
        if len(parts) < 2:
            return [self]
        runs = []
        for tasks in parts.values():
            own = self.manifest and replace(self.manifest, totals=_totals_of(tasks), groups={})
            runs.append(StoredRun(self.id, self.folder, own, tasks, self.location, self.name))
        return runs

    @property
    def totals(self) -> list[Total]:
        """What the framework reported, beside what its rows add up to."""
        return self.manifest.totals if self.manifest else _totals_of(self.tasks)


def _totals_of(tasks: list[StoredTask]) -> list[Total]:
    return [total for task in tasks for total in task.facts.totals]


def _model_of(task: StoredTask) -> str | None:
    return task.head.provider.model if task.head.provider else None


def _in_utc(time: str) -> str:
    with suppress(ValueError, OverflowError):  # such as a leap second
        return timestamp(datetime.fromisoformat(time.upper()).replace(microsecond=0))
    return time


@dataclass
class FoundRuns:
    locations: list[Location]
    runs: list[StoredRun]
    suites: list[DocumentFile]

    @property
    def lone_suites(self) -> list[Path]:
        """Without those that an import wrote for its results."""
        twins = {twin_of(task.path) for run in self.runs for task in run.tasks if task.path}
        return [suite.path for suite in self.suites if suite.path not in twins]

    @property
    def files(self) -> Iterator[Path]:
        """All that may be read, and so must not be written over."""
        yield from with_cases_files(suite.path for suite in self.suites)
        for run in self.runs:
            yield from (run.folder / name for name in (MANIFEST, SCORES_FILE))
            for path in filter(None, (task.path for task in run.tasks)):
                yield from (path, twin_of(path))


@contextmanager
def find_runs(
    locations: Location | Iterable[Location], more_columns: Iterable[str] = ()
) -> Iterator[FoundRuns]:
    """Reads only manifests and heads. Rows and suites can be read while the block lasts."""
    locations = list(dict.fromkeys(map(folder_if_manifest, listed(locations))))
    with find_output(locations, RunManifest) as output:
        folders = [folder for folder in output.folders if folder.manifest.kind == "run"]
        if locations and not folders and not output.documents:
            raise no_documents(locations[0], None, [])
        output.warn_of_exports()
        suites = [file for file in output.documents if _is_suite(file)]
        results = [file for file in output.documents if not _is_suite(file)]
        reader = _Reader([*SCORING, *more_columns], folders, suites, results)
        yield FoundRuns(locations, _runs(folders, results, reader), suites)


def _is_suite(file: DocumentFile) -> bool:
    """Telling a file's kind can take a pass over it, so an import's names are believed."""
    if file.name.endswith((SUITE_SUFFIX, RESULTS_SUFFIX)):
        return file.name.endswith(SUITE_SUFFIX)
    return file.kind == "suite"


def _runs(
    folders: list[OwnFolder], files: list[DocumentFile], reader: "_Reader"
) -> list[StoredRun]:
    """A run is one folder's results under one id. A second set for one suite is another run."""
    real_folder = cache(real_path)
    runs: defaultdict[Path, list[StoredRun]] = defaultdict(list)
    for folder in folders:
        known = folder.manifest
        run = StoredRun(known.id, folder.path, known, [], folder.location, folder.name)
        runs[real_folder(folder.path)].append(run)
    for file in files:
        head, path = read_head(file.path), file.path
        task = StoredTask(head, RunFacts.of(head.metadata, path), path, reader)
        for run in (beside := runs[real_folder(path.parent)]):
            outputs = run.manifest.outputs if run.manifest else ()
            is_its = run.id == head.run_id or any(each.path == path.name for each in outputs)
            if is_its and all(other.head.suite_id != head.suite_id for other in run.tasks):
                run.tasks.append(task)
                break
        else:
            beside.append(
                StoredRun(head.run_id, path.parent, None, [task], file.location, file.name)
            )
    return [_none_missing(run) for beside in runs.values() for run in beside]


def _none_missing(run: StoredRun) -> StoredRun:
    """A task that went missing would raise the run's score unseen."""
    listed = {record.path for record in run.manifest.outputs} if run.manifest else set()
    for name in sorted(listed - {task.path.name for task in run.tasks if task.path}):
        if name.endswith(RESULTS_SUFFIX) and not (run.folder / name).is_file():
            fix = "Import the run again, or name one results file."
            raise InputError("is in the run's manifest, but missing", fix, run.folder / name)
    return run


class _Reader:
    """Reads the rows and the suites of tasks, when they are wanted."""

    def __init__(
        self,
        columns: list[str],
        folders: list[OwnFolder],
        suites: list[DocumentFile],
        results: list[DocumentFile],
    ) -> None:
        self._columns, self._suites, self._results = columns, suites, results
        self._manifests = {folder.path: folder.manifest for folder in folders}
        self._parquet: dict[str, _ScoresFile] = {}
        self._cache = _TableCache()

    @cached_property
    def _index(self) -> SuiteIndex:
        twins = filter(Path.is_file, (twin_of(file.path) for file in self._results))
        return SuiteIndex([*(DocumentFile(twin, str(twin)) for twin in twins), *self._suites])

    def suite_of(self, task: StoredTask, path: Path) -> Suite | None:
        # Hashing a file is ten times as fast as hashing its cases.
        if all(map(self._parquet_beside(path).is_vouched, (path, twin_of(path)))):
            return read_suite(twin_of(path))
        if found := self._index.find(task.head, path):
            return found[1]
        if task.facts.suite_cases is None:  # only the suite has its weights and its size
            others = next(self._index.namesakes(task.head.suite_id, path), [])
            why = f"it cannot be shown to be the suite of {path.name}"
            warn_left_out(why, [file.name for file in others])
        return None

    def table_of(self, task: StoredTask, path: Path) -> pa.Table:
        if (table := self._parquet_beside(path).rows_of(task.head, path)) is None:
            table = self._cache.get(path, partial(self._from_json, path, task.weights))
        return table

    def _parquet_beside(self, path: Path) -> "_ScoresFile":
        if (key := os.path.split(path)[0]) not in self._parquet:  # far quicker than `path.parent`
            self._parquet[key] = parquet = _ScoresFile(path.parent, self._columns, self._cache)
            with suppress(InputError):  # whatever is wrong here, the JSON still serves
                parquet.open(self._manifests.get(path.parent) or read_manifest(path.parent))
        return self._parquet[key]

    def _from_json(self, path: Path, weights: dict[str, float]) -> pa.Table:
        to_table = partial(scoring_table, columns=self._columns, weights=weights)
        return joined(read_in_batches(path, to_table)[1])


class _ScoresFile:
    """A folder's `scores.parquet`, in which each task's rows stand together."""

    def __init__(self, folder: Path, columns: list[str], cache: "_TableCache") -> None:
        self._path, self._cache = folder / SCORES_FILE, cache
        self._columns = [*columns, "case_weight"]
        self._records: dict[str, FileRecord] = {}
        self._vouched: dict[str, bool] = {}
        # By suite id: how many results it has, and its rows in each row group.
        self._counts: Counter[str] = Counter()
        self._places: defaultdict[str, list[tuple[int, slice]]] = defaultdict(list)

    def open(self, manifest: Manifest | None) -> None:
        self._records = {record.path: record for record in manifest.outputs} if manifest else {}
        if not self.is_vouched(self._path):
            return
        with open_parquet(self._path) as file:
            if not has_our_columns(file):
                return
            wanted = ["suite_id", "grader_index"]
            is_small = file.metadata.num_rows < _FEW_ROWS  # and so is read at once, and kept
            for group in range(file.num_row_groups):
                keys = read_group(file, group, ["suite_id", *self._columns] if is_small else wanted)
                if is_small:
                    self._cache.get((self._path, group), partial(keys.select, self._columns))
                starts_result = numbers_of(keys["grader_index"]) == 0
                for suite_id, rows in groups_of(keys["suite_id"]).items():
                    self._counts[suite_id] += int(starts_result[rows].sum())
                    self._places[suite_id].append((group, slice(rows[0], rows[-1] + 1)))

    def rows_of(self, head: ResultSet, path: Path) -> pa.Table | None:
        """None where they must be read from the JSON at `path`."""
        # The counts differ where two tasks share a suite id, and so cannot be told apart here.
        count = self._counts.get(head.suite_id)
        if not (count and head.summary and head.summary.total == count and self.is_vouched(path)):
            return None
        return joined([self._group(group)[rows] for group, rows in self._places[head.suite_id]])

    def _group(self, group: int) -> pa.Table:
        def read() -> pa.Table:
            with open_parquet(self._path) as file:
                return read_group(file, group, self._columns)

        return self._cache.get((self._path, group), read)

    def is_vouched(self, path: Path) -> bool:
        if (name := path.name) not in self._vouched:
            record = self._records.get(name)
            is_listed = record is not None and path.is_file()
            self._vouched[name] = is_listed and file_record(path, name) == record
        return self._vouched[name]


class _TableCache:
    """Keeps small tables, and lets the oldest go first."""

    def __init__(self) -> None:
        self._tables: dict[object, pa.Table] = {}
        self._bytes = 0

    def get(self, key: object, read: Callable[[], pa.Table]) -> pa.Table:
        if key in self._tables:
            return self._tables[key]
        table = read()
        if (size := table.get_total_buffer_size()) <= CACHE_BYTES // 8:
            self._tables[key] = table
            self._bytes += size
        while self._bytes > CACHE_BYTES:
            self._bytes -= self._tables.pop(next(iter(self._tables))).get_total_buffer_size()
        return table
