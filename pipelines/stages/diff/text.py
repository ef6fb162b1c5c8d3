"""A diff as sections of lines and tables, for a terminal or a pull request."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from evalpack.files import markdown
from evalpack.redaction import mask_keys
from evalpack.scoring.changes import ROUNDING, STATUSES, CaseChange, ScoreChange
from evalpack.scoring.metrics import HOW_TO_STATE
from evalpack.scoring.statistics import ALPHA
from evalpack.scoring.text import (
    MISSING,
    change_text,
    interval_text,
    metric_text,
    p_text,
    value_text,
)
from evalpack.stages.diff import DiffReport
from evalpack.wording import and_more, counted

# These keep a diff to a screen or two, and well inside the size of a pull request comment.
MAX_SCORES = 60
MAX_SUBSETS = 15
MAX_CASES = 10
MAX_NOTES = 20
_MOST_NAMED = 3

_CAUSES = {"answer": "answered differently", "grading": "same answer, graded differently"}
_COUNTS = [status.replace("_", " ") for status in STATUSES]


class Section(Struct):
    title: str
    header: list[str]
    rows: list[list[str]]
    left_out: int = 0

    @property
    def footnote(self) -> str:
        return _left_out(self.left_out) if self.left_out else ""


def verdict(report: DiffReport) -> str:
    counts = [f"{n:,} {name}" for name, n in zip(_COUNTS, report.counts.values(), strict=True) if n]
    has_rows = any(row.cases for row in report.score_changes)
    has_verdicts = any(row.scale == "rate" for row in report.score_changes)
    none = (
        "no verdict changed" if has_verdicts else "none changed" if has_rows else "none to compare"
    )
    tally = ", ".join(counts) or none
    tally = f"Cases: {tally}.{''.join(_on_scored_cases(report))}"
    if not report.passed:
        return f"FAILED: {' Also, '.join(_failures(report))} {tally}"
    what = "no drop beyond noise" if report.significant_only else "no regression"
    what += " on the cases that remain" if report.counts["removed"] else ""
    doubt = "" if report.comparable else ", but the runs are not comparable"
    return f"Passed: {what}{doubt}. {tally}"


def _on_scored_cases(report: DiffReport) -> Iterator[str]:
    """A case with no score counts as failed, which can hide a drop or look like a rise."""
    rows = (row for row in report.score_changes if row.subset is None and row.newly_scored)
    main = {row.benchmark: row for row in reversed(list(rows)) if row.old_of_scored is not None}
    for row in islice(reversed(main.values()), _MOST_NAMED):
        moved = _movement(row, row.old_of_scored, row.new_of_scored)
        yield f" On the cases that both runs scored, {_name(row)} {moved}."


def _movement(row: ScoreChange, old: float | None, new: float | None) -> str:
    before, after = value_text(old, row.scale), value_text(new, row.scale)
    if old is None or new is None:
        return "has no score in one run"
    if math.isclose(old, new, rel_tol=ROUNDING):
        return f"stayed at {after}"
    way = "rose" if new > old else "fell"
    return f"{way} slightly, to {after}" if before == after else f"{way} from {before} to {after}"


def _failures(report: DiffReport) -> Iterator[str]:
    failed = [row for row in report.score_changes if row.failed]
    unknown = [row for row in failed if row.lower_is_better is None and not row.lost]
    worse = [row for row in failed if row not in unknown and row.drop > 0]
    if worse:
        is_tested = all(row.p_value is not None for row in worse)
        drop = "dropped beyond noise" if is_tested else "dropped, and cannot be shown to be noise"
        doubt = "" if report.comparable else ", but the runs are not comparable"
        if not report.significant_only:
            drop = "regressed" if report.comparable else "scored worse"
            drop += f" ({_movement(worse[0], worse[0].old, worse[0].new)})" * (len(worse) == 1)
        yield f"{_names(worse)} {drop}{doubt}."
    if held := [row for row in failed if row not in unknown and row not in worse]:
        moved = _movement(held[0], held[0].old, held[0].new) if len(held) == 1 else "did not drop"
        fell = counted(sum(row.regressed + row.lost for row in held), "case")
        hint = "" if report.significant_only else "; --significant fails only on a real drop"
        yield f"{_names(held)} {moved}, but {fell} fell{hint}."
    if unknown:
        yield f"{_names(unknown)} changed, and it is not stated which way is better. {HOW_TO_STATE}"
    if report.missing:
        yield "the new run lacks part of the old one; if that is meant, pass --allow-partial."


def _names(rows: list[ScoreChange]) -> str:
    return ", ".join(map(_name, rows)) if len(rows) <= _MOST_NAMED else counted(len(rows), "score")


def notes(report: DiffReport) -> list[str]:
    lines = [f"Missing: {text}" for text in report.missing]
    lines += (f"Not comparable: {text}" for text in report.differences)
    lines += (f"Warning: {text}" for text in report.warnings)
    if len(lines) > MAX_NOTES:
        lines[MAX_NOTES:] = [_left_out(len(lines) - MAX_NOTES)]
    if report.old_name != report.new_name:
        lines.insert(
            0, f"Runs: {report.old_name or report.old}, then {report.new_name or report.new}"
        )
    for row in report.score_changes:
        if row.drop > 0 and (row.p_value or 0) < ALPHA <= (corrected := row.corrected_p_value or 0):
            lines.append(f"{_name(row)}: p is {corrected:.3f} once corrected for several tests.")
    flips = [case for case in report.case_changes if case.status in ("regressed", "fixed")]
    causes = Counter(case.cause for case in flips)
    if parts := [f"{causes[cause]:,} {_CAUSES[cause]}" for cause in causes if cause]:
        lines.append(f"Of the regressed and fixed cases: {'; '.join(parts)}.")
    return lines


def sections(report: DiffReport) -> Iterator[Section]:
    overall = [row for row in report.score_changes if row.subset is None]
    if len(overall) > MAX_SCORES:
        overall.sort(key=lambda row: not row.failed)
    yield _scores("Scores on shared cases", overall, MAX_SCORES, "metric")
    subsets = [row for row in report.score_changes if row.subset is not None and _moved(row)]
    if subsets:
        subsets.sort(key=lambda row: -row.drop)
        yield _scores("Subsets that changed, worst first", subsets, MAX_SUBSETS, "subset")
    scales = {row.benchmark: row.scale for row in reversed(report.score_changes) if row.cases}
    for status, name in zip(STATUSES, _COUNTS, strict=True):
        cases = list(islice((c for c in report.case_changes if c.status == status), MAX_CASES))
        if cases:
            rows = [_case(case, scales.get(case.benchmark) == "native") for case in cases]
            header = ["benchmark", "case", "subset", "old", "new", "cause"]
            yield _section(name.capitalize(), header, rows, report.counts[status] - len(rows))


def as_markdown(report: DiffReport) -> str:
    escape = markdown.escape
    blocks = [f"**{escape(verdict(report))}**", escape(f"Old: {report.old}; new: {report.new}")]
    blocks.append("\n".join(f"- {escape(note)}" for note in notes(report)))
    for section in sections(report):
        rows = ([escape(cell) for cell in row] for row in section.rows)
        blocks += (f"#### {section.title}", markdown.table(section.header, rows), section.footnote)
    return mask_keys("\n\n".join(filter(None, blocks)))


def _left_out(count: int) -> str:
    return f"{and_more(count)}; --format json has all"


def _name(row: ScoreChange) -> str:
    return row.benchmark if row.scale == "rate" else f"{row.benchmark} ({row.metric})"


def _moved(row: ScoreChange) -> bool:
    return bool(row.regressed or row.newly_unscored or row.newly_scored or row.fixed or row.changed)


def _scores(title: str, rows: list[ScoreChange], most: int, label: str) -> Section:
    header = ["benchmark", label, "cases", "old", "new", "change", "95% interval", "p", *_COUNTS]
    cells = [
        [
            row.benchmark,
            row.subset or metric_text(row),
            f"{row.cases:,}" if row.cases else "total only",
            value_text(row.old, row.scale),
            value_text(row.new, row.scale),
            change_text(row.change, row.scale),
            interval_text(row),
            p_text(row),
            *(f"{n:,}" if (n := getattr(row, status)) else MISSING for status in STATUSES),
            f"{row.old_unscored:,}, then {row.new_unscored:,}"
            if row.old_unscored or row.new_unscored
            else MISSING,
        ]
        for row in rows[:most]
    ]
    return _section(title, [*header, "unscored"], cells, len(rows) - len(cells))


def _case(case: CaseChange, native: bool) -> list[str]:
    def outcome(value: float | None) -> str:
        if value is None:
            return MISSING if case.status in ("added", "removed") else "unscored"
        words = {} if native else {0.0: "fail", 1.0: "pass"}
        return words.get(value) or value_text(value, "native" if native else "score")

    old, new = outcome(case.old), outcome(case.new)
    cause = _CAUSES[case.cause] if case.cause else MISSING
    return [case.benchmark, case.case_id, case.subset or MISSING, old, new, cause]


def _section(title: str, header: list[str], rows: list[list[str]], left_out: int) -> Section:
    """Columns with nothing in them are dropped."""
    kept = [at for at in range(len(header)) if any(row[at] != MISSING for row in rows)]
    cells = [[row[at] for at in kept] for row in rows]
    return Section(title, [header[at] for at in kept], cells, left_out)
