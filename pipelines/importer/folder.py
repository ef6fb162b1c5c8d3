"""Makes one run's folder: its tasks, the table of all scores, attribution and the manifest."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path

import pyarrow as pa
from msgspec import Struct
from msgspec.structs import replace

from evalpack.adapters.registry import adapter_named
from evalpack.conversion.candidate import Candidate
from evalpack.conversion.interface import ReadOptions, Run, translating
from evalpack.conversion.losses import Losses
from evalpack.conversion.totals import check_group
from evalpack.errors import InputError
from evalpack.files.names import distinct_names, safe_name
from evalpack.files.parquetfile import append_table, parquet_writer
from evalpack.ids import content_hash
from evalpack.importer.finding import FoundRun
from evalpack.importer.parts import PART_BYTES, import_in_parts, is_worth_parts
from evalpack.importer.records import Imported, ImportManifest, OwnManifest, manifest_in
from evalpack.importer.task import RunContext, TaskOutcome, import_task
from evalpack.licenses.ledger import Entry
from evalpack.licenses.notices import write_notices
from evalpack.matching import EnclosingExport, reference_hash
from evalpack.metric_names import is_named
from evalpack.output.folder import Draft, draft_folder
from evalpack.output.manifest import changed_files, file_records
from evalpack.redaction import Redactor, files_with_keys
from evalpack.scoring.table import SCORES, SCORES_FILE
from evalpack.spec.documents import SUFFIX
from evalpack.spec.facts import RunFacts, Total
from evalpack.spec.metadata import UNKNOWN_TIME, spell_not_finite, timestamp
from evalpack.spec.model import SPEC_VERSION, ResultSet
from evalpack.spec.tags import Tags, tags_in
from evalpack.wording import progress
from evalpack.workers import open_workers, raising

_JOINED_BYTES = 16 * 1024**2


class ImportOptions(Struct, frozen=True):
    out: Path
    from_format: str | None
    reading: ReadOptions
    suites: list[Path]
    tags: Tags


def import_run(found: FoundRun, options: ImportOptions, processes: int | None) -> Imported:
    run, redactor = found.run, Redactor()
    with translating(found.format, found.lead):
        head = _results_head(run, redactor)
    paths = list(dict.fromkeys(run.inputs))
    inputs = file_records(paths, [redactor.file_name(path.name) for path in paths])
    digest = content_hash([sorted(record.sha256 for record in inputs), list(run.tasks)])
    head.run_id = f"{safe_name(redactor.text(run.name))}-{digest[:10]}"
    suites = " ".join(map(reference_hash, options.suites))
    chosen = {k: v for k, v in (("primary", options.reading.primary), ("suite", suites)) if v}
    chosen |= {f"tag {key}": value for key, value in options.tags.items()}
    manifest = ImportManifest(
        kind="run" if run.has_results else "suite",
        id=head.run_id,
        format=found.format,
        model=head.provider.model if head.provider else None,
        started_at=head.started_at if run.started_at else None,
        options=dict(sorted(chosen.items())),
        provider=head.provider,
        runner=head.runner,
        inputs=inputs,
        warnings=redactor.settings(run.warnings),
    )
    target = options.out / f"{manifest.kind}s" / manifest.id
    with draft_folder(target, run.inputs) as draft:
        if earlier := manifest_in(target, ImportManifest):
            # What the user chose before holds until they choose otherwise.
            manifest.options = dict(sorted((earlier.options | chosen).items()))
            manifest.format = found.format if options.from_format else earlier.format
            how = attrgetter("generator", "format", "options")
            if how(earlier) == how(manifest) and not changed_files(target, earlier):
                return Imported(folder=target, unchanged=True, manifest=earlier)
            if "suite" in manifest.options and not options.suites:
                cause = "must be made again, and was imported with --suite"
                raise InputError(cause, "Give that again, or delete the folder.", target)
            run = _read_as_chosen(found, manifest, options.reading)
        kept = manifest.options.items()
        given = {key.removeprefix("tag "): value for key, value in kept if key.startswith("tag ")}
        settings = RunFacts.of(head.metadata).run_settings or {}
        manifest.tags = tags_in(settings, manifest.model) | given
        head.metadata = RunFacts(tags=manifest.tags).added_to(head.metadata)
        stems = distinct_names([redactor.text(name) for name in run.tasks])
        context = RunContext(
            format=manifest.format,
            lead=found.lead,
            export=_export_around(found.lead),
            head=head if run.has_results else None,
            secrets=sorted(redactor.secrets),
            suites=options.suites,
            folder=draft.path,
            scratch=draft.scratch,
        )
        outcomes = _import_tasks(run, stems, context, processes)
        _describe(manifest, run, outcomes, redactor)
        _check_usable(manifest, found.lead)
        manifest.warnings += _finish_folder(draft, outcomes)
        draft.commit(manifest)
    return Imported(folder=target, unchanged=False, manifest=manifest)


def _export_around(lead: Path) -> EnclosingExport | None:
    lead = lead.resolve()
    for folder in lead.parents:
        if (own := manifest_in(folder, OwnManifest)) and own.kind == "export":
            name = lead.relative_to(folder).as_posix()
            return EnclosingExport(own.suite, any(record.path == name for record in own.outputs))
    return None


def _results_head(run: Run, redactor: Redactor) -> ResultSet:
    facts = RunFacts(
        started_at_source=run.started_at_source if run.started_at else "unknown",
        chat_template=run.chat_template,
        run_duration_ms=run.duration_ms,
        run_settings=spell_not_finite(redactor.setup(run.settings)) or None,
    )
    return ResultSet(
        version=SPEC_VERSION,
        suite_id="",
        run_id="",
        started_at=timestamp(run.started_at) if run.started_at else UNKNOWN_TIME,
        provider=run.provider and redactor.provider(run.provider),
        runner=run.runner,
        metadata=facts.added_to(),
        results=[],
    )


def _read_as_chosen(found: FoundRun, planned: ImportManifest, reading: ReadOptions) -> Run:
    """A run's folder, and so what was chosen for it, is known only once the run has been read."""
    chosen = replace(reading, primary=planned.options.get("primary"))
    read = adapter_named(planned.format).read
    if read is None or (planned.format, chosen) == (found.format, reading):
        return found.run
    with translating(planned.format, found.lead):
        runs = read(Candidate(found.lead, found.run.inputs), chosen)
        same = (found.run.name, *found.run.tasks)
        run, *_ = (each for each in runs if (each.name, *each.tasks) == same)
    return run


def _import_tasks(
    run: Run, stems: list[str], context: RunContext, processes: int | None
) -> list[TaskOutcome]:
    stem_of = dict(zip(run.tasks, stems, strict=True))
    queue = sorted(run.tasks, key=lambda name: -run.task_bytes.get(name, 0))
    outcomes, run_bytes = {}, sum(run.task_bytes.values())
    for name, split in run.splitters.items():
        # A case is matched to a user's suite in the light of all the others.
        if is_worth_parts(run.task_bytes[name], run_bytes) and not context.suites:
            read, parts = run.tasks[name], split(PART_BYTES)
            outcomes[name] = import_in_parts(read, parts, stem_of[name], context, processes)
            queue.remove(name)
    jobs = [partial(import_task, run.tasks[name], stem_of[name], context) for name in queue]
    with open_workers(processes if len(jobs) > 1 else 1) as workers:
        done = workers(jobs)
        shown = done if processes == 1 else progress(done, run.name, "task", len(jobs))
        outcomes |= zip(queue, raising(shown), strict=True)
    return [outcomes[name] for name in run.tasks]


def _describe(
    manifest: ImportManifest, run: Run, outcomes: list[TaskOutcome], redactor: Redactor
) -> None:
    for claim in run.groups:
        claim.reported = redactor.settings(claim.reported)
    losses, redactions = Losses(), Counter(redactor.counts)
    totals: dict[tuple[str, str], Total] = {}
    sizes = {}
    for name, outcome in zip(run.tasks, outcomes, strict=True):
        manifest.tasks.append(outcome.record)
        manifest.totals += [total for total in outcome.totals if total.reported is not None]
        manifest.unreadable += outcome.unreadable
        manifest.warnings += outcome.warnings
        losses.add(outcome.losses)
        redactions.update(outcome.redactions)
        totals |= {(name, total.metric): total for total in outcome.totals}
        sizes[name] = outcome.record.summary.total or 0 if outcome.record.summary else 0
    manifest.totals += [check_group(claim, totals, sizes) for claim in run.groups]
    groups = run.members | {claim.name: claim.members for claim in run.groups}
    for name, tasks in groups.items():
        if found := [redactor.text(task) for task in tasks if task in run.tasks]:
            manifest.groups[redactor.text(name)] = found
    manifest.losses = losses.entries()
    manifest.redactions = dict(sorted(redactions.items()))
    manifest.counts = {
        "tasks": len(outcomes),
        "cases": sum(task.cases for task in manifest.tasks),
        "results": sum(sizes.values()),
    }


def _check_usable(manifest: ImportManifest, lead: Path) -> None:
    if not manifest.counts["cases"] and not manifest.totals:
        cause = manifest.unreadable[0] if manifest.unreadable else "holds no cases and no totals"
        raise InputError(cause, "Check that it is the whole file.", lead)
    if not (primary := manifest.options.get("primary")):
        return
    with_rows = {task.name for task in manifest.tasks if task.results_file}
    deciding = [task.primary for task in manifest.tasks if task.primary]
    totals = (t for t in manifest.totals if not (with_rows and t.is_group))
    deciding += (total.metric for total in totals if total.task not in with_rows)
    if not deciding:
        manifest.warnings.append("--primary changes nothing, as no one metric decides here")
    elif not any(is_named(metric, primary) for metric in deciding):
        summaries = (task.summary for task in manifest.tasks if task.summary)
        graders = {name for summary in summaries for name in summary.by_grader or ()}
        fix = f"Give --primary one of: {', '.join(sorted(graders | set(deciding)))}."
        raise InputError(f"has no metric '{primary}'", fix, lead)


def _finish_folder(draft: Draft, outcomes: list[TaskOutcome]) -> list[str]:
    """Writes the files that the tasks share, and warns of each document that holds a key."""
    written = chain.from_iterable(outcome.files for outcome in outcomes)
    documents = [draft.path / name for name in written if name.endswith(SUFFIX)]
    with ThreadPoolExecutor(1) as thread:  # neither RE2 nor Arrow needs the interpreter's lock
        with_keys = thread.submit(files_with_keys, documents)
        if parts := [outcome.scores for outcome in outcomes if outcome.scores]:
            _join_scores(parts, draft.path / SCORES_FILE)
    files: defaultdict[Entry, list[str]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.license:
            files[outcome.license] += outcome.files
    if files:
        write_notices(draft.path, files)
    return [
        f"{path.name}: a prompt or an answer holds what looks like a key. It is kept as it was, "
        "and `publish` will refuse it."
        for path in with_keys.result()
    ]


def _join_scores(parts: list[Path], path: Path) -> None:
    """Small tasks share a row group, as each costs time and room of its own."""
    group, size = list[pa.RecordBatch](), 0
    with parquet_writer(path, SCORES) as writer:
        for batch in chain.from_iterable(map(_batches_in, parts)):
            if size > _JOINED_BYTES:
                append_table(writer, pa.Table.from_batches(group))
                group, size = [], 0
            group.append(batch)
            size += batch.get_total_buffer_size()
        append_table(writer, pa.Table.from_batches(group))


def _batches_in(part: Path) -> Iterator[pa.RecordBatch]:
    with pa.OSFile(str(part), "rb") as file:
        yield from pa.ipc.open_stream(file)
