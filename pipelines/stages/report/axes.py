"""Places values along a chart's axis, in per cent of its width."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from evalpack.scoring.benchmark_scores import BenchmarkScore
from evalpack.scoring.changes import ScoreChange

_MOST_STEPS = 4


@dataclass
class Axis:
    ticks: dict[float, str]  # rising, from one end to the other

    def at(self, value: float | None) -> str | None:
        """None for a value that cannot be drawn."""
        if value is None or not abs(value) < 1e308:
            return None
        low, high = min(self.ticks), max(self.ticks)
        return f"{min(max((value - low) / (high - low), 0), 1):.2%}"


RATES = Axis({quarter / 4: f"{quarter * 25}%" for quarter in range(5)})


def score_axis(scores: list[BenchmarkScore]) -> Axis:
    """For scores on one scale. It always takes in zero."""
    if scores[0].scale != "native":
        return RATES
    values = _drawable(end for score in scores for end in (score.value, score.low, score.high))
    high = max(values) if min(values) < 0 else max(*values, 1.0)  # 0.1 must not look like the top
    return Axis({tick: f"{tick:g}" for tick in _ticks(min(values), high)})


def change_axis(changes: list[ScoreChange]) -> Axis:
    """For changes on one scale, with no change in the middle."""
    ends = _drawable(end for row in changes for end in (row.change, row.low, row.high))
    reach, unit = max(map(abs, ends)) or 0.01, 1 if changes[0].scale == "native" else 100
    return Axis({tick: f"{tick * unit:+g}" if tick else "0" for tick in _ticks(-reach, reach)})


def step_axis(steps: Iterable[int]) -> Axis:
    return Axis({tick: f"{tick:,.10g}" for tick in _ticks(0, max(*_drawable(steps), 4))})


def _drawable(values: Iterable[float | None]) -> list[float]:
    """Near the ends of a float's range, the steps between ticks could not be worked out."""
    return [0.0, *(value for value in values if value and 1e-300 < abs(value) < 1e300)]


def _ticks(low: float, high: float) -> list[float]:
    least = (high - low) / _MOST_STEPS
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * size for size in (1, 2, 2.5, 5, 10, 20) if power * size >= least)
    return [count * step for count in range(math.floor(low / step), math.ceil(high / step) + 1)]
