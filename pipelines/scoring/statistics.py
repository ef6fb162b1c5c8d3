"""Means over cases, and changes in them. Every interval is 95%, and every test two-sided."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from statistics import fmean
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

N = TypeVar("N", bound=np.generic)
Floats = NDArray[np.float64]
Indices = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]

ALPHA = 0.05
Z = 1.959963984540054

# The exact test is given up once one step would hold more outcomes than this.
MAX_OUTCOMES = 2**17
_MAX_SIZES = 64
_DIGITS = 9
_SERIES_UP_TO = 200


class Estimate(Struct, frozen=True):
    """The interval and error are None where the data cannot give them."""

    value: float
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None


class Design(Struct, frozen=True):
    """How cases count. Without weights they count alike; without clusters, independently."""

    weights: Floats | None = None
    clusters: Indices | None = None

    def mean(self, values: Floats) -> float:
        with np.errstate(invalid="ignore"):  # infinities of both signs
            if self.weights is None:
                return float(values.sum() / len(values))  # `np.average` takes five times as long
            return float((values * self.weights).sum() / self.weights.sum())

    def counted(self, values: NDArray[N]) -> NDArray[N]:
        """A case of weight 0 is no observation."""
        return values if self.weights is None else values[self.weights > 0]

    def contributions(self, values: Floats) -> Floats:
        """What each independent unit adds to the mean."""
        if self.weights is None:
            parts, clusters = values / len(values), self.clusters
        else:
            parts = self.counted(values * self.weights / self.weights.sum())
            clusters = None if self.clusters is None else self.counted(self.clusters)
        if clusters is None:
            return parts
        return np.bincount(clusters, parts)[np.bincount(clusters) > 0].astype(float)

    def effective_size(self, cases: int) -> float:
        """Kish's: as many equal cases as would carry the information of these."""
        if self.weights is None:
            return cases
        return 1 / float(np.square(self.weights / self.weights.sum()).sum())

    def is_binomial(self, values: Floats) -> bool:
        return self.weights is None and self.clusters is None and is_binary(values)


INDEPENDENT = Design()


class CaseLayout(Struct):
    """What makes a benchmark's cases count unequally, or together. Each has an entry per case."""

    weights: Floats | None = None
    subsets: Indices | None = None  # only where every subset counts the same, whatever its size
    clusters: Indices | None = None

    def is_weighted(self, cases: Indices) -> bool:
        return self.weights is not None and len(cases) > 0 and bool(np.ptp(self.weights[cases]))

    def design(self, cases: Indices, sizes: Floats | None = None) -> Design:
        """`sizes` are a metric's own weights, such as the length of each text."""
        weights = self.weights[cases] if self.weights is not None else None
        if weights is not None and not weights.any():
            weights = None
        if sizes is not None:
            weights = sizes[cases] * (1 if weights is None else weights)
        elif self.subsets is not None:
            weights = equal_subsets(self.subsets[cases], weights)
        if weights is not None and np.ptp(weights) == 0:
            weights = None
        return Design(weights, None if self.clusters is None else self.clusters[cases])


def mean_over_cases(
    values: Mapping[str, float], weights: Mapping[str, float], subsets: Mapping[str, str]
) -> float:
    """All three are by case id. Subsets count alike, so give none for a mean over all cases."""
    codes = np.unique([subsets.get(case, "") for case in values], return_inverse=True)[1]
    layout = CaseLayout(np.array([weights.get(case, 1.0) for case in values]), codes)
    shares = layout.design(np.arange(len(values))).weights
    return fmean(values.values(), None if shares is None else shares.tolist())


def is_binary(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def joined_designs(parts: Sequence[tuple[Design, int]]) -> Design:
    """For samples laid end to end, each given with its size, by which it counts."""
    weights = clusters = None
    if any(design.weights is not None for design, _ in parts):
        scaled = [
            np.ones(n) if d.weights is None else d.weights / d.weights.mean() for d, n in parts
        ]
        weights = np.concatenate(scaled)
    if any(design.clusters is not None for design, _ in parts):
        own = [np.arange(n) if d.clusters is None else d.clusters for d, n in parts]
        starts = np.cumsum([0, *(codes.max() + 1 for codes in own[:-1])])
        clusters = np.concatenate([codes + start for codes, start in zip(own, starts, strict=True)])
    return Design(weights, clusters)


def equal_subsets(subsets: Indices, weights: Floats | None = None) -> Floats:
    """Case weights under which every subset counts the same, whatever its size."""
    sizes = np.bincount(subsets, weights)[subsets]
    return (1.0 if weights is None else weights) / np.where(sizes > 0, sizes, 1.0)


def wilson(passed: float, total: float) -> tuple[float, float]:
    rate, pull = passed / total, Z * Z / total
    centre = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull)
    return (centre - reach if rate > 0 else 0.0), (centre + reach if rate < 1 else 1.0)


def mean_estimate(values: Floats, design: Design = INDEPENDENT) -> Estimate:
    """Student's interval, on a cluster-robust standard error."""
    return _student(values, design)[0]


def rate_estimate(values: Floats, design: Design = INDEPENDENT) -> Estimate:
    """For each case's share of passes: Wilson's interval, on the effective number of cases."""
    student, units = _student(values, design)
    rate, error = min(student.value, 1.0), student.standard_error
    most = design.effective_size(len(values))
    size = min(units, most)
    if error and not design.is_binomial(values) and np.ptp(design.counted(values)) > 0:
        size = rate * (1 - rate) / error**2
        if is_binary(values):  # clusters and weights never add information
            size = min(size, most)
    return Estimate(rate, *wilson(rate * size, size), error)


def interval_of_total(value: float, error: float | None, cases: int, is_share: bool) -> Estimate:
    """For a mean of which only the standard error, the number of cases or both are known."""
    error = error if error is not None and math.isfinite(error) else None
    if not is_share:
        return Estimate(value, *((value - Z * error, value + Z * error, error) if error else ()))
    is_count = cases and math.isclose(value * cases, round(value * cases), abs_tol=1e-6)
    size = value * (1 - value) / error**2 if error and not is_count else cases
    return Estimate(value, *wilson(value * size, size), error) if size else Estimate(value)


def _student(values: Floats, design: Design) -> tuple[Estimate, int]:
    mean = design.mean(values)
    if not math.isfinite(mean):
        return Estimate(mean), 0
    residuals = design.contributions(values - mean)
    units = len(residuals)
    if units < 2:
        return Estimate(mean), units
    error = math.sqrt(float(np.square(residuals).sum()) * units / (units - 1))
    reach = t_critical(units - 1) * error
    return Estimate(mean, mean - reach, mean + reach, error), units


@cache
def t_critical(freedom: int) -> float:
    """The 97.5% point of Student's t: exact for few cases, a series in 1/freedom for many."""
    if freedom > _SERIES_UP_TO:
        terms = (
            (Z**3 + Z) / 4,
            (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96,
            (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384,
        )
        return Z + sum(term / freedom**power for power, term in enumerate(terms, 1))
    low, high = 0.0, math.pi / 2
    while high - low > 1e-13:
        angle = (low + high) / 2
        low, high = (angle, high) if _t_coverage(angle, freedom) < 1 - ALPHA else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _t_coverage(angle: float, freedom: int) -> float:
    """P(|T| < t), where t = sqrt(freedom) * tan(angle)."""
    odd, cosine = freedom % 2, math.cos(angle)
    term, series = cosine**odd, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    series *= math.sin(angle)
    return (angle + series) * 2 / math.pi if odd else series


class Significance(Struct, frozen=True):
    p_value: float
    exact: bool


def paired_change(old: Floats, new: Floats, design: Design = INDEPENDENT) -> Estimate:
    """The mean of `new - old`."""
    change = mean_estimate(new - old, design)
    if not (design.is_binomial(old) and design.is_binomial(new)):
        return change
    # Agresti and Min add half a case to each cell, so few changes never mean certainty.
    size = len(old) + 2
    gained, lost = int((new > old).sum()) + 0.5, int((new < old).sum()) + 0.5
    centre = (gained - lost) / size
    reach = Z * math.sqrt(gained + lost - (gained - lost) ** 2 / size) / size
    low, high = max(centre - reach, -1.0), min(centre + reach, 1.0)
    return Estimate(change.value, low, high, change.standard_error)


def paired_test(old: Floats, new: Floats, design: Design = INDEPENDENT) -> Significance:
    """Swap old and new in each independent unit, every possible way.

    For one pass or fail per case, this is McNemar's exact test.
    """
    changes = design.contributions(new - old)
    scale = np.abs(changes).max()
    if scale <= np.abs(new - old).max() * 1e-14:  # nothing, or changes that cancel in a cluster
        return Significance(1.0, exact=True)
    changes = changes / scale
    observed = abs(float(changes.sum()))
    sizes, counts = np.unique(np.abs(changes).round(_DIGITS + 4), return_counts=True)
    null = _signed_sums(*(tuple(each[sizes > 0].tolist()) for each in (sizes, counts)))
    if null is None:
        spread = math.sqrt(2 * float(np.square(changes).sum()))
        return Significance(math.erfc(observed / spread), exact=False)
    sums, chances = null
    as_extreme = np.abs(sums) >= observed - 10.0 ** (2 - _DIGITS)
    return Significance(min(float(chances[as_extreme].sum()), 1.0), exact=True)


@lru_cache(maxsize=16)
def _signed_sums(sizes: tuple[float, ...], counts: tuple[int, ...]) -> tuple[Floats, Floats] | None:
    """Each value that a sum of the sizes under random signs can take, and its chance."""
    if len(sizes) > _MAX_SIZES:
        return None
    sums, chances = np.zeros(1), np.ones(1)
    for size, count in zip(sizes, counts, strict=True):
        if len(sums) > 1 and len(sums) * (count + 1) > MAX_OUTCOMES:
            return None
        outcomes = np.add.outer(sums, size * np.arange(-count, count + 1, 2)).ravel()
        sums, places = np.unique(outcomes.round(_DIGITS), return_inverse=True)
        chances = np.bincount(places, np.outer(chances, _coin_tosses(count)).ravel()).astype(float)
    return sums, chances


def _coin_tosses(count: int) -> Floats:
    """The chance of 0 to `count` heads."""
    heads = np.arange(1, count + 1)
    ways = np.concatenate([[0.0], np.cumsum(np.log((count - heads + 1) / heads))])
    chances: Floats = np.exp(ways - ways.max())
    return chances / float(chances.sum())


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that testing many benchmarks gives no more false alarms than one."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, p_values[index] * (len(p_values) - rank))
        adjusted[index] = min(highest, 1.0)
    return adjusted


def pass_at_k(attempts: Floats, passes: Floats, k: int) -> Floats:
    """Per case, an unbiased estimate of the chance that at least one of k attempts passes."""
    return 1 - pass_all_k(attempts, attempts - passes, k)


def pass_all_k(attempts: Floats, passes: Floats, k: int) -> Floats:
    """pass^k: per case, the chance that all of k attempts pass."""
    if not 1 <= k <= attempts.min():
        raise ValueError(f"k must be from 1 to {attempts.min():.0f}, the fewest attempts at a case")
    chance = np.ones(len(attempts))
    for drawn in range(k):
        chance *= np.maximum(passes - drawn, 0) / (attempts - drawn)
    return chance


def cohens_kappa(both_pass: int, only_first: int, only_second: int, both_fail: int) -> float | None:
    """Agreement beyond chance. None where both always give one and the same verdict."""
    possible = (both_pass + only_first) * (only_first + both_fail)
    possible += (both_pass + only_second) * (only_second + both_fail)
    return 2 * (both_pass * both_fail - only_first * only_second) / possible if possible else None
