"""Everything the page shows of one benchmark, grouped so that only like stands beside like."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from tempfile import TemporaryFile
from typing import IO

from msgspec.structs import replace

from evalpack.scoring.benchmark import LoadedBenchmark
from evalpack.scoring.benchmark_scores import BenchmarkScore, scores_of
from evalpack.scoring.caveats import differences, flawed
from evalpack.scoring.changes import CaseChange, ScoreChange, metric_changes
from evalpack.scoring.leaderboard import Leaderboard, LeaderboardColumn, LeaderboardLine
from evalpack.scoring.pairing import pairs_of, partners_of
from evalpack.scoring.run_scores import RunScore
from evalpack.spec.tags import series_name
from evalpack.stages.report.axes import Axis, score_axis
from evalpack.stages.report.cases import AnsweredBenchmark, CaseData, write_attempts
from evalpack.workers import meanwhile

# Every baseline is compared with every run, and every run has a mark on each case's row.
MAX_BASELINES = 8
MAX_RUNS_IN_DETAIL = 50
_WORTH_A_CORE = 20_000  # cases, of all runs together
_NOT_WHOLE = {"partial", "sample", "incomplete", "provisional", "totals differ"}


@dataclass(eq=False)
class ShownRun:
    """A cell of the table, with what the table has no room for."""

    line: LeaderboardLine
    cell: RunScore
    subsets: list[BenchmarkScore] = field(default_factory=list)
    others: list[BenchmarkScore] = field(default_factory=list)
    flaws: str = ""
    shifts: list["Shift"] = field(default_factory=list)  # of the other runs, from this baseline

    @property
    def has_cases(self) -> bool:
        """A group's are under its tasks."""
        return len(self.cell.benchmarks) == 1 and self.cell.benchmarks[0].has_rows

    @property
    def answered(self) -> AnsweredBenchmark:
        score = self.cell.score
        measure = score.metric if score and score.scale == "native" else None
        return AnsweredBenchmark(self.cell.benchmarks[0].tasks, measure)


@dataclass
class Shift:
    """`change` is None where the two runs have no case or score in common."""

    run: ShownRun
    change: ScoreChange | None = None
    differences: list[str] = field(default_factory=list)


Point = tuple[ShownRun, BenchmarkScore]


@dataclass
class Chart:
    """Scores of one metric, on one axis."""

    points: list[Point]
    axis: Axis

    @property
    def first(self) -> BenchmarkScore:
        return self.points[0][1]

    def series(self) -> dict[str, list[tuple[int, ShownRun, BenchmarkScore]]]:
        """Each model's checkpoints, by step."""
        found: dict[str, list[tuple[int, ShownRun, BenchmarkScore]]] = {}
        for run, score in sorted(self.points, key=lambda point: int(point[0].line.tags["step"])):
            step = int(run.line.tags["step"])
            found.setdefault(series_name(run.line.label), []).append((step, run, score))
        return found


@dataclass(eq=False)
class BenchmarkSection:
    number: int
    name: str
    runs: list[ShownRun]
    detailed: list[ShownRun]
    baselines: list[ShownRun]
    cases: int  # of all its runs together
    unseen_suites: list[str]

    @property
    def curves(self) -> list[Chart]:
        stepped = (run for run in self.runs if run.line.tags.get("step", "").isdecimal())
        charts = _charts(_headlines(stepped), lambda _, __: None)
        return [chart for chart in charts if len(chart.series()) < len(chart.points)]

    @property
    def headline_charts(self) -> list[Chart]:
        """Scores with a caveat have a chart of their own, after the whole ones."""
        points = sorted(_headlines(self.detailed), key=lambda point: bool(point[0].cell.caveats))
        return _charts(points, lambda run, _: bool(run.cell.caveats))

    @property
    def subset_charts(self) -> list[Chart]:
        points = [(run, score) for run in self.detailed for score in run.subsets]
        points.sort(key=lambda point: point[1].subset or "")
        return _charts(points, lambda _, score: score.subset)

    @property
    def metric_charts(self) -> list[Chart]:
        points = [(run, score) for run in self.detailed for score in run.others]
        return _charts(points, lambda _, __: None)


def with_tasks(table: Leaderboard) -> Iterator[LeaderboardColumn]:
    """Its columns, and after a group those of its tasks whose cases no other column has."""
    cells = [cell for column in table.columns for cell in column.cells.values()]
    shown = {cell.benchmarks[0] for cell in cells if len(cell.benchmarks) == 1}
    for column in table.columns:
        yield column
        groups = {
            run: cell
            for run, cell in column.cells.items()
            if any(each.has_rows and each not in shown for each in cell.benchmarks)
        }
        yield from LeaderboardColumn(column.name, groups).opened()


def section_of(
    number: int, column: LeaderboardColumn, lines: list[LeaderboardLine], scripts: IO[bytes]
) -> BenchmarkSection:
    """Only the baselines' rows and those of one other run are loaded at a time.

    The data of its cases goes to `scripts`, as an element of the page.
    """
    runs = [ShownRun(line, cell) for line in lines if (cell := column.cell(line))]
    scored = [run for run in runs if run.cell.score and len(run.cell.benchmarks) == 1]
    # The first is the default, so whole runs come first, and those with only totals last.
    scored.sort(key=lambda run: (not run.has_cases, len(_NOT_WHOLE.intersection(run.cell.flags))))
    loaded = {run: run.cell.benchmarks[0].load() for run in scored[:MAX_BASELINES]}
    chosen = sorted(runs, key=lambda run: (run not in loaded, run.cell.rank))[:MAX_RUNS_IN_DETAIL]
    detailed = sorted(chosen, key=lambda run: run.line.number)
    answered = [run.answered for run in detailed if run.has_cases]
    is_large = sum(run.cell.cases for run in detailed) > _WORTH_A_CORE
    cases = CaseData()
    with (
        TemporaryFile() as attempts,
        meanwhile(partial(write_attempts, answered, attempts), is_large) as attempts_written,
    ):
        for run in detailed:
            _add_run(run, loaded, cases)
        baselines = [each for each in loaded if any(shift.change for shift in each.shifts)]
        attempts_written()
        cases.move_to(scripts, number, [each.line.number for each in baselines], attempts)
    return BenchmarkSection(
        number, column.name, runs, detailed, baselines, len(cases.places), cases.unseen_suites
    )


def _add_run(run: ShownRun, baselines: dict[ShownRun, LoadedBenchmark], cases: CaseData) -> None:
    parts = ((part.name, part.score) for part in run.cell.subsets)
    run.subsets = [replace(score, subset=name) for name, score in parts if score]
    if len(run.cell.benchmarks) > 1:
        return
    _add_details(run, benchmark := baselines.get(run) or run.cell.benchmarks[0].load())
    changes = {}
    for baseline in (each for each in baselines if each is not run):
        shift, changes[baseline.line.number] = _shift(baselines[baseline], benchmark, run)
        baseline.shifts.append(shift)
    if run.has_cases:
        cases.add_run(run.line, benchmark, changes)


def _add_details(run: ShownRun, benchmark: LoadedBenchmark) -> None:
    run.flaws, main = "".join(flawed(benchmark)), run.cell.score
    scores = scores_of(benchmark) if main else []
    in_table = main and ("passed" if main.scale == "rate" else main.metric)
    run.subsets = [score for score in scores if score.subset is not None] or run.subsets
    run.others = [score for score in scores if score.subset is None and score.metric != in_table]


def _shift(
    old: LoadedBenchmark, new: LoadedBenchmark, run: ShownRun
) -> tuple[Shift, list[CaseChange]]:
    for _, pair in pairs_of(partners_of([old], [new])[new], new):
        for row, changes in metric_changes(pair):
            cases = list(changes.cases()) if changes else []
            return Shift(run, row, list(differences(pair, [row]))), cases
    return Shift(run), []


def _headlines(runs: Iterable[ShownRun]) -> list[Point]:
    return [(run, run.cell.score) for run in runs if run.cell.score]


def _charts(
    points: Iterable[Point], part: Callable[[ShownRun, BenchmarkScore], Hashable]
) -> list[Chart]:
    """A chart for each part and metric. The charts of one metric share their axis."""
    charts: dict[tuple[Hashable, Hashable], list[Point]] = {}
    scales: dict[Hashable, list[BenchmarkScore]] = {}
    for run, score in points:
        scale = (score.metric, score.scale == "native", score.lower_is_better)
        charts.setdefault((part(run, score), scale), []).append((run, score))
        scales.setdefault(scale, []).append(score)
    axes = {scale: score_axis(scores) for scale, scores in scales.items()}
    return [Chart(members, axes[scale]) for (_, scale), members in charts.items()]
