import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from evalpack.cli.options import (
    format_option,
    jobs_option,
    out_folder_option,
    strict_option,
    tag_option,
)
from evalpack.cli.printing import show, show_error, show_json, show_losses, show_table, show_warning
from evalpack.wording import counted, first_few

if TYPE_CHECKING:
    from evalpack.importer.records import Imported, TaskRecord
    from evalpack.spec.facts import Total

_MOST_RUNS_IN_FULL = 4  # of more, only those that do not add up are shown


@click.command("import")
@click.argument("paths", nargs=-1, required=True)
@out_folder_option
@click.option("--from", "from_format", metavar="FORMAT", help="Skip recognising the format.")
@click.option("--primary", metavar="METRIC", help="The metric or filter that decides a pass.")
@click.option(
    "--suite",
    metavar="FILE",
    multiple=True,
    help="A suite to take case ids from, by question text.",
)
@click.option(
    "--allow-outside-files", is_flag=True, help="Follow references out of the input's folder."
)
@tag_option
@strict_option
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask cluster.")
@format_option()
def command(
    paths: tuple[str, ...], out: Path, strict: bool, output_format: str, **options: Any
) -> None:
    """Turn eval-framework files into suites and results.

    PATHS are files, folders, archives or URLs such as hf://datasets/ORG/NAME. Every total that
    the framework reported is recomputed from the rows written; a difference exits 1.
    """
    from evalpack.importer import import_files

    report = import_files(*paths, out=out, **options)
    if output_format == "json":
        show_json(report)
    is_brief = len(report.imported) > _MOST_RUNS_IN_FULL
    for imported in report.imported:
        if output_format == "text" and not (is_brief and imported.adds_up):
            _show_run(imported)
        for warning in imported.manifest.warnings:
            show_warning(f"{imported.source}: {warning}")
        for problem in imported.manifest.unreadable:
            show_error(f"{imported.source}: {problem}")
    if output_format == "text" and is_brief:
        _show_sum(report.imported, out)
    if report.passed_over:
        names = first_few(report.passed_over)
        show_warning(f"not part of any run, so not imported: {names}")
    for error in report.errors:
        show_error(error)
    lossy = any(loss.changes_meaning for run in report.imported for loss in run.manifest.losses)
    if report.errors:
        raise SystemExit(2)
    if (strict and lossy) or not all(imported.adds_up for imported in report.imported):
        raise SystemExit(1)


def _show_run(imported: "Imported") -> None:
    from evalpack.spec.tags import tags_text

    manifest = imported.manifest
    chosen = (f"--{k} {v}" for k, v in manifest.options.items() if not k.startswith("tag "))
    about = ", ".join(filter(None, (manifest.format, manifest.model, tags_text(manifest.tags))))
    about = ", ".join((about, *chosen))
    show(f"{'Unchanged' if imported.unchanged else 'Wrote'} {imported.folder} ({about})")
    for task in manifest.tasks:
        if task.cases:
            show(f"  {task.name}: {_task_line(task)}")
    if manifest.totals:
        _show_totals(manifest.totals)
    if manifest.groups.keys() - {total.task for total in manifest.totals}:
        _show_our_totals(imported.folder)
    show_losses(manifest.losses)
    if manifest.redactions:
        removed = (
            f"{kind.replace('_', ' ')} {count}" for kind, count in manifest.redactions.items()
        )
        show(f"  Removed as private: {', '.join(removed)}")
    show()


def _show_our_totals(folder: Path) -> None:
    from evalpack.scoring.text import value_text
    from evalpack.stages.scores import score_table

    for cell in (cell for column in score_table(folder).columns for cell in column.cells.values()):
        for caveat in cell.caveats:
            if caveat.tag == "ours" and cell.score:
                value = value_text(cell.score.value, cell.score.scale)
                show(f"  {cell.name}: {value} (ours: {caveat.reason})")


def _show_sum(imported: list["Imported"], out: Path) -> None:
    from evalpack.conversion.losses import Losses

    manifests, losses = [each.manifest for each in imported], Losses()
    counts: Counter[str] = Counter()
    for manifest in manifests:
        counts.update(manifest.counts, private=sum(manifest.redactions.values()))
        losses.add(manifest.losses)
    kinds = Counter("run" if each.kind == "run" else "data set" for each in manifests)
    what = " and ".join(counted(count, kind) for kind, count in kinds.items())
    sizes = ", ".join(counted(counts[f"{noun}s"], noun) for noun in ("task", "case", "result"))
    unchanged = sum(each.unchanged for each in imported)
    show(f"Imported {what} to {out} ({unchanged:,} unchanged): {sizes}")
    if totals := Counter(total.status for each in manifests for total in each.totals):
        show(f"  Totals: {'; '.join(f'{status}, {n:,}' for status, n in totals.items())}")
    show_losses(losses.entries())
    if counts["private"]:
        show(f"  Removed as private: {counts['private']:,}")
    if kinds["run"]:
        show(f"  For their scores: evalpack scores {shlex.quote(str(out / 'runs'))}")


def _task_line(task: "TaskRecord") -> str:
    from evalpack.scoring.tally import headline

    parts = [headline(task.summary, flaws=task.flaws) if task.summary else f"{task.cases:,} cases"]
    if task.primary and task.summary:
        scored = task.summary.by_grader or {}
        parts.append(f"decided by {task.primary}")
        if scored and task.primary not in scored:
            parts.append(f"it has no 0 to 1 score, so try --primary {next(iter(scored))}")
    if task.partial:
        parts.append("partial run")
    if task.matched_cases is not None:
        parts.append(f"{task.matched_cases:,} of {task.cases:,} cases matched the suite")
    return "; ".join(parts)


def _show_totals(totals: list["Total"]) -> None:
    columns = {
        "task": [total.task for total in totals],
        "metric": [total.metric for total in totals],
        "reported": [_figure(total.reported) for total in totals],
        "recomputed": [_figure(total.recomputed) for total in totals],
    }
    if any(total.stderr_status for total in totals):
        columns["standard error"] = list(map(_stderr_cell, totals))
    columns["status"] = [": ".join(filter(None, (total.status, total.reason))) for total in totals]
    show_table(list(columns), zip(*columns.values(), strict=True), indent="  ")


def _stderr_cell(total: "Total") -> str:
    reported, status = total.reported_stderr, total.stderr_status
    if status == "differs":
        return f"{_figure(reported)} differs: {_figure(total.recomputed_stderr)}"
    figure = _figure(reported, digits=3)
    return figure if status is None or status == total.status != "matches" else f"{figure} {status}"


def _figure(value: Any, digits: int = 7) -> str:
    return (
        "-" if value is None else f"{value:.{digits}g}" if isinstance(value, float) else str(value)
    )
