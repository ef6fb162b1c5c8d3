"""The table of many runs: a line for each run, and a column for each benchmark."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from evalpack.ids import number_repeats
from evalpack.redaction import Redactor, mask_keys
from evalpack.scoring.caveats import Caveat
from evalpack.scoring.run_scores import RunScore, Wanted, run_scores_of
from evalpack.scoring.runs import StoredRun
from evalpack.scoring.statistics import ALPHA, paired_test
from evalpack.spec.tags import Tags, leaves, tags_text
from evalpack.wording import counted, first_few

# lighteval spells a task as `suite|task|shots`, and a group as `task:_average|shots`.
_AROUND_A_NAME = re.compile(r"^inspect_evals/|^\w+\|(?=.*\|)|(:_average)?\|\d+$")
_LONGEST_SETTING = 24
_MOST_TRAITS = 3
_LAST_RESORTS = ("time", "id", "number")


@dataclass(eq=False)
class LeaderboardLine:
    """One model of one run. But `run` and `grade` write a file per suite, so a model's files
    share a line where they are set up alike and no two of them have the same benchmark."""

    number: int
    name: str
    tags: Tags
    runs: list[StoredRun] = field(default_factory=list)
    traits: list[str] = field(default_factory=list)  # what else tells it from its namesakes

    @property
    def detail(self) -> str:
        return ", ".join(filter(None, [tags_text(self.tags), *self.traits]))

    @property
    def label(self) -> str:
        return f"{self.name} ({self.detail})" if self.detail else self.name


@dataclass(eq=False)
class LeaderboardColumn:
    name: str
    cells: dict[StoredRun, RunScore] = field(default_factory=dict)

    def cell(self, line: LeaderboardLine) -> RunScore | None:
        return next((self.cells[run] for run in line.runs if run in self.cells), None)

    def opened(self) -> list["LeaderboardColumn"]:
        """A column for each of its subsets. `Wanted.subsets` must have asked for them."""
        parts = _columns([part for cell in self.cells.values() for part in cell.subsets])
        return [LeaderboardColumn(f"{self.name}/{each.name}", each.cells) for each in parts]


@dataclass
class Leaderboard:
    lines: list[LeaderboardLine]
    columns: list[LeaderboardColumn]


def leaderboard(runs: Iterable[StoredRun], wanted: Wanted) -> Leaderboard:
    """The lines keep the order of `runs`. Only one benchmark's rows are loaded at a time."""
    runs = [each for run in runs if run.tasks or run.totals for each in run.by_model()]
    columns = _columns([cell for run in runs for cell in run_scores_of(run, wanted)])
    return Leaderboard(_lines(runs, columns), columns)


@cache
def column_key(name: str) -> str:
    """What the spellings of one name share: `arc_easy`, `arc:easy` and `ARC-Easy`."""
    return re.sub(r"[\s_:-]+", "", name.casefold())


def _columns(cells: list[RunScore]) -> list[LeaderboardColumn]:
    """Each cell goes by its most general name, unless some run has two cells of that name."""
    known = {cell.name: cell.benchmark for cell in cells if cell.benchmark and not cell.subset}
    names = {cell: _names(cell, known) for cell in cells}
    for _ in range(2):
        counts = Counter((cell.run, column_key(own[0])) for cell, own in names.items())
        shared = {key for (_, key), count in counts.items() if count > 1}
        names = {c: n[1:] or n if column_key(n[0]) in shared else n for c, n in names.items()}
    columns: dict[str, LeaderboardColumn] = {}
    for cell, (name, *_) in names.items():
        for each in number_repeats([name] * max(counts[cell.run, column_key(name)], 1)):
            column = columns.setdefault(column_key(each), LeaderboardColumn(each))
            if column.cells.setdefault(cell.run, cell) is cell:
                break
    spellings = {column_key(name): name for name in known.values()}
    for key, column in columns.items():
        column.name = mask_keys(spellings.get(key, column.name))
        scored = [cell for cell in column.cells.values() if cell.score]
        _mark_smaller(scored)
        _mark_unlike(scored)
        _mark_best(scored)
    return list(columns.values())


def _names(cell: RunScore, known: dict[str, str]) -> list[str]:
    """`known` has the catalogue's name of each task, from whichever run recorded it."""
    plain = _AROUND_A_NAME.sub("", cell.name.removesuffix(f" ({cell.run.model})"))
    return [known.get(cell.name, plain), plain, cell.name]


def _mark_smaller(cells: list[RunScore]) -> None:
    most = max((each.cases for each in cells), default=0)
    for each in cells:
        if 0 < each.cases < most and _is_whole(each):
            reason = f"it covers {counted(each.cases, 'case')}, where another run covers {most:,}"
            each.caveats = [Caveat("partial", reason), *each.caveats]


def _is_whole(cell: RunScore) -> bool:
    return "partial" not in cell.flags and "sample" not in cell.flags


def _mark_unlike(cells: list[RunScore]) -> None:
    """Marks those that are not like most in the column, or all where none is the usual."""

    def mark(tag: str, what: str, value_of: Callable[[RunScore], Hashable]) -> None:
        known = {cell: value for cell in cells if (value := value_of(cell)) is not None}
        if len(common := Counter(known.values()).most_common(2)) > 1:
            (usual, count), (_, next_count) = common
            for cell, value in known.items():
                if value != usual or count == next_count:
                    cell.caveats = [*cell.caveats, Caveat(tag, f"the runs differ in {what}")]

    prompts = "different prompts"
    mark("different metric", "their metric", lambda cell: cell.score and cell.score.metric)
    mark(prompts, "their shots", lambda cell: _shots(cell.benchmarks[0].facts.shots))
    mark(prompts, "using a chat template", lambda cell: cell.benchmarks[0].facts.chat_template)
    mark(prompts, "their prompts or cases", _prompt_kinds(cells).get)


def _shots(shots: Any) -> str | None:
    return None if shots is None else f"{shots}-shot"


def _prompt_kinds(cells: list[RunScore]) -> dict[RunScore, int]:
    """Numbers the ways of prompting, where the suites are here. Each version is read once."""
    by_version = defaultdict(list)
    for cell in cells:
        versions = [task.head.suite_version or task for task in cell.benchmarks[0].tasks]
        by_version[frozenset(versions)].append(cell)
    kinds: list[dict[str, tuple[int, int, int]]] = []
    found: dict[RunScore, int] = {}
    for alike in by_version.values() if len(by_version) > 1 else ():
        if own := alike[0].benchmarks[0].fingerprints():
            for kind, known in enumerate([*kinds, own]):  # noqa: B007
                shared = own.keys() & known.keys()
                if shared and all(own[case][0] == known[case][0] for case in shared):
                    break
            kinds += [own] * (known is own)
            found |= dict.fromkeys(alike, kind)
    return found


def _mark_best(cells: list[RunScore]) -> None:
    """Where there are whole runs, a part of a benchmark cannot be the best on it."""
    cells = list(filter(_is_whole, cells)) or cells
    kinds = {(c.score.scale == "native", c.score.lower_is_better) for c in cells if c.score}
    if len(cells) < 2 or len(kinds) > 1 or kinds.pop()[1] is None:
        return
    best = min(cells, key=lambda cell: cell.rank)
    for cell in cells:
        if math.isclose(cell.rank, best.rank):
            cell.standing = "best"
        elif _is_within_noise(cell, best):
            cell.standing = "within noise"


def _is_within_noise(cell: RunScore, best: RunScore) -> bool:
    """By the test of `diff` on the same cases, and otherwise by Newcombe's rule for intervals."""
    if cell.shares and best.shares and cell.shares.cases == best.shares.cases:
        old, new = best.shares, cell.shares
        return paired_test(old.shares, new.shares, new.design).p_value >= ALPHA
    assert cell.score and best.score
    low, high = sorted((cell.score, best.score), key=lambda score: score.value or 0)
    if low.value is None or low.high is None or high.value is None or high.low is None:
        return False
    return high.value - low.value <= math.hypot(low.high - low.value, high.value - high.low)


def _lines(runs: list[StoredRun], columns: list[LeaderboardColumn]) -> list[LeaderboardLine]:
    redacted = Redactor().text  # another tool's results have not been cleaned by an import
    setups = {run: (run.model, *run.tags.items(), _temperature(run)) for run in runs}
    counts = (Counter(map(setups.get, column.cells)) for column in columns)
    repeated = {setup for each in counts for setup, count in each.items() if count > 1}
    lines: dict[Hashable, LeaderboardLine] = {}
    for run, setup in setups.items():
        key = run if run.manifest or not run.model or setup in repeated else setup
        tags = {redacted(name): redacted(value) for name, value in run.tags.items()}
        line = LeaderboardLine(len(lines) + 1, redacted(run.model or run.id), tags)
        lines.setdefault(key, line).runs.append(run)
    for alike in _split(lines.values(), lambda line: line.label):
        _tell_apart(alike, columns)
    return list(lines.values())


def _split(
    lines: Iterable[LeaderboardLine], key: Callable[[LeaderboardLine], Hashable]
) -> list[list[LeaderboardLine]]:
    """The groups of lines that `key` does not tell apart."""
    groups = defaultdict(list)
    for line in lines:
        groups[key(line)].append(line)
    return [group for group in groups.values() if len(group) > 1]


def _tell_apart(lines: list[LeaderboardLine], columns: list[LeaderboardColumn]) -> None:
    """By the first few settings that differ, and only then by the time or the id."""
    traits = {line: dict(_traits(line, columns)) for line in lines}
    names = dict.fromkeys(name for own in traits.values() for name in own)
    for name in [*(name for name in names if name not in _LAST_RESORTS), *_LAST_RESORTS]:
        for alike in _split(lines, lambda line: tuple(line.traits)):
            has_room = len(alike[0].traits) < _MOST_TRAITS or name in _LAST_RESORTS
            if has_room and len({traits[line].get(name) for line in alike}) > 1:
                for line in alike:
                    line.traits += filter(None, [traits[line].get(name)])


def _traits(
    line: LeaderboardLine, columns: list[LeaderboardColumn]
) -> Iterator[tuple[str, str | None]]:
    run = line.runs[0]
    yield "tool", run.head.runner.name if run.head.runner else None
    yield "shots", "/".join(sorted(set(filter(None, (_shots(f.shots) for f in run.facts)))))
    yield "chat", "chat template" if run.facts[0].chat_template else None
    yield "temperature", None if _temperature(run) is None else f"temperature={_temperature(run):g}"
    yield "benchmarks", first_few([each.name for each in columns if each.cell(line)], 2)
    for name, value in leaves(Redactor().settings(run.facts[0].run_settings or {})):
        yield f"setting {name}", f"{name}={value}" if len(value) <= _LONGEST_SETTING else None
    yield "time", run.started_at[:19].replace("T", " ")
    yield "id", Redactor().text(run.id)
    yield "number", f"run {line.number}"


def _temperature(run: StoredRun) -> float | None:
    return run.head.provider.temperature if run.head.provider else None
