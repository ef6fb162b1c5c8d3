"""One table of many runs: models or checkpoints down, benchmarks across."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from evalpack.benchmarks.catalogue import whole_sizes
from evalpack.errors import InputError
from evalpack.files.locations import Location, listed
from evalpack.scoring.benchmark import benchmarks_of
from evalpack.scoring.leaderboard import (
    Leaderboard,
    LeaderboardColumn,
    column_key,
    leaderboard,
)
from evalpack.scoring.leaderboard_text import ScoreRecord, records
from evalpack.scoring.metrics import check_stated, listed_graders, stated_directions
from evalpack.scoring.run_scores import Wanted
from evalpack.scoring.runs import StoredRun, find_runs
from evalpack.scoring.text import natural_order
from evalpack.tables import records_frame
from evalpack.wording import first_few, warn_left_out
from evalpack.workers import collector_paused

if TYPE_CHECKING:
    import pandas as pd

Names = Iterable[str] | str


@collector_paused()
def scores(*paths: Location | Iterable[Location], **options: Any) -> "pd.DataFrame":
    """A row per run and benchmark. The options are those of `score_table`."""
    return records_frame(list(records(score_table(*paths, **options))), ScoreRecord)


@collector_paused()
def score_table(
    *paths: Location | Iterable[Location],
    benchmarks: Names = (),
    metrics: Names = (),
    subsets: Names = (),
    sort: str | None = None,
    by: str | None = None,
    lower_is_better: Names = (),
    higher_is_better: Names = (),
) -> Leaderboard:
    """`subsets` names the benchmarks to open. `sort` puts the best on one benchmark first, and
    `by` orders the runs by a tag."""
    benchmarks, metrics, subsets = listed(benchmarks), listed(metrics), listed(subsets)
    directions = stated_directions(lower_is_better, higher_is_better)
    with find_runs([at for path in paths for at in listed(path)]) as found:
        runs = [each for run in found.runs for each in run.by_model()]
        runs.sort(key=lambda run: (found.locations.index(run.location), _identity(run)))
        wanted = Wanted(whole_sizes(), directions, subsets=bool(subsets))
        tables = [leaderboard(runs, replace(wanted, metric=each)) for each in metrics or [""]]
        if not tables[0].lines:
            raise InputError("there are no results or totals", "Give results files or run folders.")
        for metric, table in zip(metrics, tables, strict=False):
            if not table.columns:
                known = {m: 0 for b in benchmarks_of(runs[0]) for m in listed_graders(b.load())}
                fix = f"The first has: {first_few(known, 12)}."
                raise InputError(f"no run has the metric '{metric}'", fix)
        columns = [column for table in tables for column in table.columns]
        check_stated(directions, (each for run in runs for each in benchmarks_of(run)))
        order = list(dict.fromkeys(column.name for column in columns))
        columns.sort(key=lambda column: order.index(column.name))
        columns = [each for name in benchmarks for each in _named(name, columns)] or columns
        opened = [each for name in subsets for each in _named(name, columns)]
        columns = [each for c in columns for each in ([c, *c.opened()] if c in opened else [c])]
    has_score = {line: any(column.cell(line) for column in columns) for line in tables[0].lines}
    lines = list(filter(has_score.get, has_score))
    warn_left_out("no such score", [line.label for line in has_score if not has_score[line]])
    if by:
        if by not in (tags := {tag: 0 for line in lines for tag in line.tags}):
            fix = f"They have: {first_few(tags) or 'none'}. `import --tag KEY=VALUE` gives one."
            raise InputError(f"no run has the tag '{by}'", fix)
        lines.sort(key=lambda line: (by not in line.tags, natural_order(line.tags.get(by, ""))))
    if sort:
        column = _named(sort, columns)[0]
        lines.sort(key=lambda line: cell.rank if (cell := column.cell(line)) else math.inf)
    return Leaderboard(lines, columns)


def _identity(run: StoredRun) -> list[Any]:
    return [*map(natural_order, (run.model or "", *run.tags.values())), [run.started_at]]


def _named(name: str, columns: list[LeaderboardColumn]) -> list[LeaderboardColumn]:
    """By the column's name, or by the one that a harness gave it."""
    key = column_key(name)
    found = [each for each in columns if column_key(each.name) == key]
    found = found or [c for c in columns if any(name == cell.name for cell in c.cells.values())]
    if not found:
        known = first_few(dict.fromkeys(column.name for column in columns), 12)
        raise InputError(f"the table has no benchmark '{name}'", f"It has: {known}.")
    return found
