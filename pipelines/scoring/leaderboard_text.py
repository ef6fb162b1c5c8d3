"""The table of many runs as records, CSV, Markdown, LaTeX and lines for a terminal."""

import re
from collections.abc import Callable, Iterator
from string import ascii_lowercase

from msgspec import Struct
from msgspec.structs import replace

from evalpack.files import markdown
from evalpack.files.csvfile import csv_text
from evalpack.redaction import mask_keys
from evalpack.scoring.leaderboard import Leaderboard, LeaderboardColumn
from evalpack.scoring.run_scores import RunScore
from evalpack.scoring.text import MISSING
from evalpack.spec.tags import Tags
from evalpack.wording import one_line

FLAGS = {
    "partial": "only a part of the benchmark was run",
    "sample": "the cases are evalpack's own samples",
    "incomplete": "some cases have no score, and count as failed",
    "unscored": "no case has a score",
    "cut off": "some replies were cut off",
    "provisional": "a grader crashed or was not run",
    "totals differ": "the rows do not add up to the harness's total",
    "total only": "as the harness reported it, with no scored rows to check",
    "ours": "the harness gave the group no total, so this is ours",
    "different metric": "the runs in this column were scored by different metrics",
    "different prompts": "the runs in this column differ in shots, chat template or prompts",
}
_FIGURES = ("value", "low", "high")
_LATEX_WORDS = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde"}
_LATEX_WORDS |= {"<": "less", ">": "greater", "|": "bar"}


class ScoreRecord(Struct):
    """One run on one benchmark."""

    run_id: str
    model: str | None
    tags: Tags
    benchmark: str
    metric: str | None = None
    value: float | None = None  # a share from 0 to 1, or the native number
    low: float | None = None
    high: float | None = None
    cases: int | None = None
    flags: list[str] = []
    standing: str | None = None


def records(table: Leaderboard) -> Iterator[ScoreRecord]:
    for line in table.lines:
        for column in table.columns:
            if cell := column.cell(line):
                model = line.name if cell.run.model else None
                record = ScoreRecord(mask_keys(cell.run.id), model, line.tags, column.name)
                for key in ("metric", *_FIGURES) if cell.score else ():
                    setattr(record, key, getattr(cell.score, key))
                yield replace(
                    record, cases=cell.cases or None, flags=cell.flags, standing=cell.standing
                )


def as_csv(table: Leaderboard) -> str:
    tags = list(dict.fromkeys(tag for line in table.lines for tag in line.tags))
    parts = ("", " low", " high", " metric", " flags")
    header = ["run", "run_id", "model", *tags]
    header += (name + part for name in _headings(table, plain=True) for part in parts)
    rows = []
    for line in table.lines:
        row = [line.label, mask_keys(" ".join(run.id for run in line.runs)), line.name]
        rows.append([*row, *map(line.tags.get, tags)])
        for cell in (column.cell(line) for column in table.columns):
            score = cell and cell.score
            rows[-1] += (getattr(score, key, None) for key in (*_FIGURES, "metric"))
            rows[-1].append("; ".join(filter(None, [*cell.flags, cell.standing])) if cell else "")
    shown = ([one_line(each) if isinstance(each, str) else each for each in row] for row in rows)
    return csv_text(list(map(one_line, header)), shown)


def as_lines(table: Leaderboard) -> tuple[list[list[str]], list[str]]:
    """The rows of cells, with the header first, and the notes below them."""
    return _grid(table, one_line, "{}*", "{}~", " ({})")


def as_markdown(table: Leaderboard) -> str:
    (header, *rows), notes = _grid(table, markdown.escape, "**{}**", "*{}*", "<sup>{}</sup>")
    return "\n\n".join([markdown.table(header, rows), "\n".join(f"- {note}" for note in notes)])


def as_latex(table: Leaderboard) -> str:
    """It needs the package booktabs."""
    grid, notes = _grid(table, _latex, r"\textbf{{{}}}", r"\underline{{{}}}", r"$^{{{}}}$")
    header, *rows = (" & ".join(row) + r" \\" for row in grid)
    lines = [rf"\begin{{tabular}}{{{'l' * len(grid[0])}}}", r"\toprule", header, r"\midrule", *rows]
    lines += (r"\bottomrule", r"\end{tabular}", *(rf"\par {note}" for note in notes))
    return "\n".join(lines)


def _latex(text: str) -> str:
    """A row that starts with a bracket or a star would be read as an option of the one above."""
    text = re.sub(r"[&%$#_{}]|([\\^~<>|])", _latex_sign, one_line(text))
    return f"{{}}{text}" if text.startswith(("[", "*")) else text


def _latex_sign(sign: re.Match[str]) -> str:
    return rf"\text{_LATEX_WORDS[sign[0]]}{{}}" if sign[1] else f"\\{sign[0]}"


def _grid(
    table: Leaderboard, escape: Callable[[str], str], best: str, near: str, note: str
) -> tuple[list[list[str]], list[str]]:
    """`best`, `near` and `note` are how the format marks each."""
    cells = [[column.cell(line) for column in table.columns] for line in table.lines]
    shown = [cell for row in cells for cell in row if cell]
    flags = dict.fromkeys(flag for cell in shown for flag in cell.flags)
    letters = dict(zip(flags, ascii_lowercase, strict=False))
    styles = {"best": best, "within noise": near, None: "{}"}

    def text(cell: RunScore) -> str:
        value, interval = figures(cell)
        marks = note.format(",".join(map(letters.__getitem__, cell.flags))) if cell.flags else ""
        return f"{styles[cell.standing].format(value)}{interval}{marks}"

    grid = [["run", *map(escape, _headings(table))]]
    for line, row in zip(table.lines, cells, strict=True):
        grid.append([escape(line.label), *(text(cell) if cell else MISSING for cell in row)])
    notes = [escape("Rates are in percent, and intervals are 95%.")]
    if any(cell.standing for cell in shown):
        notes.append(f"{best.format('Best')} in its column; {near.format('within noise')} of it.")
    notes += (f"{note.format(letters[flag]).strip()} {flag}: {FLAGS[flag]}." for flag in flags)
    return grid, notes


def figures(cell: RunScore) -> tuple[str, str]:
    if (score := cell.score) is None:
        return "none", ""
    spelled = "{:.4g}" if score.scale == "native" else "{:.1%}"
    value, *ends = (
        spelled.format(each).rstrip("%")
        for each in (score.value, score.low, score.high)
        if each is not None
    )
    return value, f" [{', '.join(ends)}]" if ends else ""


def _headings(table: Leaderboard, plain: bool = False) -> list[str]:
    """With `plain`, a metric is named only where two columns are of one benchmark."""
    names = [column.name for column in table.columns]
    return [
        column.name if plain and names.count(column.name) == 1 else heading(column)
        for column in table.columns
    ]


def heading(column: LeaderboardColumn) -> str:
    scores = [cell.score for cell in column.cells.values() if cell.score]
    notes = [" or ".join(dict.fromkeys(score.metric for score in scores))]
    notes += ["lower is better"] * any(score.lower_is_better for score in scores)
    return f"{column.name} ({', '.join(notes)})" if notes[0] not in ("", "passed") else column.name
