"""Framework files, folders and archives to suites and results."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from evalpack.adapters.registry import adapter_named, all_adapters
from evalpack.conversion.interface import Adapter, ReadOptions
from evalpack.errors import EvalpackError, InputError
from evalpack.files.locations import Location, is_remote, listed, local_path
from evalpack.files.writing import writing
from evalpack.importer.finding import Finder, FoundRun, fetch_companions
from evalpack.importer.folder import ImportOptions, import_run
from evalpack.importer.records import Imported, ImportReport
from evalpack.spec.tags import given_tags
from evalpack.wording import progress
from evalpack.workers import collector_paused, core_count, open_workers

# Less input than this is done before worker processes would have started.
_PARALLEL_BYTES = 8 * 1024**2
_PARALLEL_RUNS = 16


def import_files(
    *paths: Location,
    out: str | Path = "output",
    from_format: str | None = None,
    primary: str | None = None,
    suite: Location | Iterable[Location] | None = None,
    tags: Mapping[str, object] | None = None,
    allow_outside_files: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> ImportReport:
    """Import every run and data set at `paths`. One that fails is reported, and the rest go on."""
    out, given = Path(out), given_tags(tags)
    with ExitStack() as stack:
        # Workers on other machines see `out`, but not this machine's temporary folder.
        with writing(out):
            if scheduler:
                out.mkdir(parents=True, exist_ok=True)
            temporary = TemporaryDirectory(prefix=".evalpack-", dir=out if scheduler else None)
            scratch = Path(stack.enter_context(temporary)).absolute()
        reading = ReadOptions(primary, allow_outside_files)
        finder = Finder(_readers(from_format), reading, scratch)
        with collector_paused():
            for location in paths:
                path = stack.enter_context(local_path(location, scratch))
                if is_remote(location):
                    fetch_companions(str(location), path)
                finder.add(path, str(location))
            firsts, likely_copies = _split_off_copies(finder.runs())
        suites = [stack.enter_context(local_path(one, scratch)).absolute() for one in listed(suite)]
        options = ImportOptions(out.absolute(), from_format, reading, suites, given)
        report = ImportReport(errors=finder.errors, passed_over=finder.passed_over)
        folders: set[Path] = set()
        outcomes = chain(
            _import_all(firsts, options, jobs, scheduler),
            _import_all(likely_copies, options, 1, None) if likely_copies else (),
        )
        for item, outcome in zip((*firsts, *likely_copies), outcomes, strict=True):
            if isinstance(outcome, EvalpackError):
                report.errors.append(finder.spelled_for_user(outcome))
            elif outcome.folder not in folders:  # the same run may be given twice
                folders.add(outcome.folder)
                outcome.source = item.source
                outcome.folder = out / outcome.folder.relative_to(options.out)
                report.imported.append(outcome)
    return report


def _readers(from_format: str | None) -> list[Adapter]:
    if from_format is None:
        return [adapter for adapter in all_adapters() if adapter.read]
    adapter = adapter_named(from_format)
    if adapter.read is None:
        raise InputError(f"evalpack only writes '{adapter.name}'", "See `evalpack list`.")
    return [adapter]


def _split_off_copies(found: list[FoundRun]) -> tuple[list[FoundRun], list[FoundRun]]:
    """Copies of a run share a folder, so they must not race: the first found always writes it."""
    seen = set()
    firsts: list[FoundRun] = []
    likely_copies: list[FoundRun] = []
    for item in found:
        sizes = sorted(path.stat().st_size for path in item.run.inputs)
        outline = (item.run.name, item.run.started_at, *item.run.tasks, *sizes)
        (likely_copies if outline in seen else firsts).append(item)
        seen.add(outline)
    return firsts, likely_copies


def _import_all(
    found: list[FoundRun], options: ImportOptions, jobs: int | None, scheduler: str | None
) -> Iterator[Imported | EvalpackError]:
    """Many runs are shared out whole; the tasks of a few large ones are shared out singly."""
    many = len(found) >= min(_PARALLEL_RUNS, 4 * (jobs or core_count()))
    large = sum(path.stat().st_size for item in found for path in item.run.inputs) > _PARALLEL_BYTES
    task_processes = jobs if large and not (many or scheduler) else 1
    whole_runs = [partial(import_run, item, options, task_processes) for item in found]
    with open_workers(jobs if many else 1, scheduler) as workers:
        yield from progress(workers(whole_runs), "Importing", "run", len(found))
