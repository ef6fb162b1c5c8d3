"""Writes runs and suites as one HTML page, which needs no server and no network."""

import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import Any

from evalpack.benchmarks.catalogue import whole_sizes
from evalpack.errors import InputError
from evalpack.files.locations import Location
from evalpack.files.writing import replacing, writing
from evalpack.interrupts import raise_if_pressed
from evalpack.output.folder import refuse_data
from evalpack.redaction import mask_keys
from evalpack.scoring.benchmark import benchmarks_of
from evalpack.scoring.leaderboard import leaderboard
from evalpack.scoring.metrics import check_stated, stated_directions
from evalpack.scoring.run_scores import Wanted
from evalpack.scoring.runs import StoredRun, find_runs
from evalpack.scoring.text import natural_order
from evalpack.stages.report.page import render
from evalpack.stages.report.provenance import SPENDING, suite_card
from evalpack.stages.report.sections import (
    MAX_RUNS_IN_DETAIL,
    BenchmarkSection,
    section_of,
    with_tasks,
)
from evalpack.wording import Report, counted, first_few, progress
from evalpack.workers import collector_paused, core_count, open_workers, raising

# Suites smaller than this are audited sooner than a process is started.
_WORTH_A_PROCESS = 1024**2
_TABLE_FORMATS = {".md": "markdown", ".tex": "latex", ".txt": "text", ".json": "json"}
_TABLE_FORMATS |= dict.fromkeys((".csv", ".tsv", ".xlsx", ".parquet"), "csv")


class WrittenReport(Report, kw_only=True):
    path: Path
    runs: int
    benchmarks: int
    cases: int  # in the case browser
    suites: int  # in the catalogue
    warnings: list[str]

    def line(self) -> str:
        counts = {"run": self.runs, "benchmark": self.benchmarks, "case": self.cases}
        counts["suite"] = self.suites
        parts = (counted(count, noun) for noun, count in counts.items() if count)
        return f"Wrote {self.path}: {', '.join(parts)}"


@collector_paused()
def report(
    paths: Location | Iterable[Location],
    out: str | Path = "report.html",
    *,
    lower_is_better: Iterable[str] = (),
    higher_is_better: Iterable[str] = (),
) -> WrittenReport:
    """Each path is a results file, a suite or a folder. The first whole run is the baseline."""
    if form := _TABLE_FORMATS.get(Path(out).suffix.lower()):
        fix = f"Name it .html, or for a table use `evalpack scores PATH --format {form}`."
        raise InputError("is not the name of a web page, which a report is", fix, out)
    directions = stated_directions(lower_is_better, higher_is_better)
    with find_runs(paths, SPENDING) as found, TemporaryFile() as scripts:
        order = {at: place for place, at in enumerate(found.locations)}
        runs = sorted(found.runs, key=lambda run: (order[run.location], _age(run)))
        table = leaderboard(runs, Wanted(whole_sizes(), directions))
        table.columns.sort(key=lambda column: -len(column.cells))  # the fullest are in view
        lines, columns = table.lines, list(with_tasks(table))
        suites = found.lone_suites
        if not lines and not suites:
            fix = "Give a results file, a suite or a folder of them."
            raise InputError("there are no results, totals or suites to show", fix)
        check_stated(directions, (each for run in runs for each in benchmarks_of(run)))
        with open_workers(_processes_for(suites)) as workers, writing(Path(gettempdir())):
            audited = raising(workers(partial(suite_card, path) for path in suites))
            sections = []
            for number, column in enumerate(columns, 1):
                raise_if_pressed()  # Ctrl-C is held back while there are workers
                sections.append(section_of(number, column, lines, scripts))
            cards = list(progress(audited, "auditing", "suite", len(suites)))
            scripts.seek(0)
        top, bottom = render(table, sections, cards)
        with replacing(refuse_data(Path(out)), found.files) as file:
            file.write(top)
            shutil.copyfileobj(scripts, file)
            file.write(bottom)
    return WrittenReport(
        path=Path(out),
        runs=sum(len(line.runs) for line in lines),
        benchmarks=len(table.columns),
        cases=sum(section.cases for section in sections),
        suites=len(suites),
        warnings=_warnings(sections),
    )


def _age(run: StoredRun) -> tuple[list[Any], str]:
    """Checkpoints go by model and step, and other runs come oldest first."""
    step = run.tags.get("step")
    return natural_order(f"{run.model} {step}") if step else [], run.started_at


def _processes_for(suites: list[Path]) -> int:
    """Large suites are audited on other cores while the runs are worked through."""
    is_large = sum(path.stat().st_size for path in suites) > _WORTH_A_PROCESS
    return min(core_count(), len(suites) + 1) if is_large else 1


def _warnings(sections: list[BenchmarkSection]) -> list[str]:
    missing = dict.fromkeys(name for section in sections for name in section.unseen_suites)
    fix = "also give the suite file that was answered"
    warnings = [mask_keys(f"the prompts of {name} are not shown: {fix}") for name in missing]
    if crowded := [each.name for each in sections if each.detailed != each.runs]:
        what = f"the cases and changes of {first_few(crowded)} are shown for"
        warnings.append(f"{what} {MAX_RUNS_IN_DETAIL} runs: report fewer runs to see the others'")
    return warnings
