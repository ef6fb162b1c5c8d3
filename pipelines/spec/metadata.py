"""The metadata keys that carry meaning: the spec's `openeval.*` and ours under `evalpack`."""

import math
from datetime import UTC, datetime
from typing import Any

from evalpack.spec.model import GraderResult, JsonObject, Result

OURS = "evalpack"
AGGREGATION = "openeval.aggregation"
AGGREGATION_STATUS = "openeval.aggregation_status"
COST = "openeval.cost"
PARTIAL = "openeval.partial"
RAW_SCORE = "openeval.raw_score"

# What our handlers may read from a case's metadata, and a suite's content hash therefore covers.
GRADING_FACTS = ("instructions", "references")

UNSCORED = "unscored"
UNKNOWN_TIME = "1970-01-01T00:00:00Z"

_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


def stored_facts(metadata: JsonObject | None) -> JsonObject:
    """What `facts.py` has types for. Only for code that treats every key alike, or is hot."""
    found = metadata.get(OURS) if metadata else None
    return found if isinstance(found, dict) else {}


def reserved(metadata: JsonObject | None, key: str) -> Any:
    """Read an `openeval.*` key, which tools write both flat and nested."""
    if not metadata:
        return None
    if key in metadata:
        return metadata[key]
    nested = metadata.get("openeval")
    return nested.get(key.removeprefix("openeval.")) if isinstance(nested, dict) else None


def spell_not_finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become strings, at any depth."""
    if isinstance(value, dict):
        return {k: v if type(v) is str else spell_not_finite(v) for k, v in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return list(map(spell_not_finite, value)) if isinstance(value, (list, tuple)) else value


def as_number(value: Any) -> float | None:
    """A stored native value as a float; None for a list, a label or nothing."""
    if isinstance(value, str):
        return _NOT_FINITE.get(value)
    try:
        return float(value) if isinstance(value, (int, float)) else None
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def native_value(graded: GraderResult) -> Any:
    """The value on the framework's own scale."""
    raw = reserved(graded.metadata, RAW_SCORE) if graded.metadata else None
    return graded.score if raw is None else raw


def native_number(graded: GraderResult) -> float | None:
    """The metric for this row alone, in the metric's own direction.

    Mostly that is the native value. But a perplexity is logged as a log-probability, which runs
    the other way, so the import stores the row's own perplexity beside it.
    """
    value = native_value(graded)
    return as_number(stored_facts(graded.metadata).get("value", value))


def is_unscored(result: Result) -> bool:
    """Neither a pass nor a failure: an error, or nothing that could decide gave a score."""
    if result.error is not None:  # the spec lets such a result pass, but here an error never does
        return True
    if result.passed:
        return False
    for graded in result.grader_results:
        if graded.score is not None:
            return bool(reserved(result.metadata, AGGREGATION_STATUS) == UNSCORED)
    return True


def timestamp(moment: datetime) -> str:
    """RFC 3339 in UTC. A time with no zone is read as UTC."""
    moment = moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)
    return moment.isoformat().replace("+00:00", "Z")
