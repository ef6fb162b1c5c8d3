"""Scores and changes as people read them."""

import re
from typing import Any

import msgspec

from evalpack.scoring.benchmark import ScoreScale
from evalpack.scoring.changes import ScoreChange
from evalpack.spec.metadata import spell_not_finite

MISSING = "-"


def value_text(value: float | None, scale: ScoreScale) -> str:
    if value is None:
        return MISSING
    return f"{value:.6g}" if scale == "native" else f"{value:.2%}"


def change_text(change: float | None, scale: ScoreScale) -> str:
    """A change in a 0..1 score is in percentage points."""
    if change is None:
        return MISSING
    return f"{change:+.4g}" if scale == "native" else f"{change * 100:+.2f}"


def metric_text(row: ScoreChange) -> str:
    notes = [{True: "lower is better", None: "direction not stated"}.get(row.lower_is_better)]
    notes.append("by case weight" if row.weighted else None)
    return f"{row.metric} ({', '.join(filter(None, notes))})" if any(notes) else row.metric


def interval_text(row: ScoreChange) -> str:
    if row.low is None:
        return MISSING
    return f"{change_text(row.low, row.scale)} to {change_text(row.high, row.scale)}"


def p_text(row: ScoreChange) -> str:
    if row.p_value is None:
        return MISSING
    text = "<0.001" if row.p_value < 0.001 else f"{row.p_value:.3f}"
    return text if row.exact else f"{text} (approx.)"


def json_value(report: msgspec.Struct) -> Any:
    """An infinite loss must not read as a missing one, which is what the encoder makes of it."""
    return spell_not_finite(msgspec.to_builtins(report))


def natural_order(text: str) -> list[Any]:
    """So that step900 comes before step1000, and 5e-5 before 0.001."""
    parts = re.split(r"((?:^-)?\d+(?:\.\d+)?(?:e-?\d+\b)?)", text)
    return [float(part) if at % 2 else part for at, part in enumerate(parts)]
