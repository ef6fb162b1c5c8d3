"""The arithmetic of the harmonic means that SimpleQA and BBEH report."""

from collections.abc import Iterable
from statistics import harmonic_mean
from typing import Any

HARMONIC_MEAN = "harmonic_mean"


def attempt_weights(attempted: Any) -> dict[str, Any]:
    """What the share correct is divided by, given the share attempted: a number, or one per case.

    The harmonic mean of c and c / a is 2c / (1 + a).
    """
    return {"correct_of_attempted": attempted, "f_score": (1 + attempted) / 2}


def smoothed_harmonic_mean(rates: Iterable[float]) -> float:
    """BBEH's paper adds a point to each rate, so that one task at 0 does not make it 0."""
    return min(harmonic_mean([rate + 0.01 for rate in rates]), 1.0)
