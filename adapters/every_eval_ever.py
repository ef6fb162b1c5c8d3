"""Results for the Every Eval Ever datastore: an aggregate record, and its samples beside it."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from math import isfinite
from pathlib import Path, PurePosixPath

from evalpack.conversion.exporting import write_lines
from evalpack.conversion.exporting.fields import note_result_fields
from evalpack.conversion.graders import metric_name
from evalpack.conversion.interface import Adapter
from evalpack.conversion.losses import Losses
from evalpack.conversion.totals.aggregates import mean
from evalpack.files.jsonfile import as_text, json_text, pretty_json
from evalpack.files.names import safe_name
from evalpack.files.writing import write_file
from evalpack.ids import content_hash
from evalpack.output.manifest import file_record
from evalpack.scoring.tally import Tally
from evalpack.spec.facts import RunFacts
from evalpack.spec.metadata import PARTIAL, UNKNOWN_TIME, as_number, is_unscored, reserved
from evalpack.spec.model import JsonObject, Result, ResultSet, Suite, TestCase, joined_input

SCHEMA_VERSION = "0.3.0"
_UNKNOWN = "unknown"
# The APIs of these developers name a model without its owner.
_DEVELOPERS = {
    "gpt-3": "openai",
    "gpt-4": "openai",
    "gpt-5": "openai",
    "claude-": "anthropic",
    "gemini-": "google",
}
_PASS_RATE = "pass_rate"
_UNIT = {"score_type": "continuous", "min_score": 0, "max_score": 1}
_EXACT = (
    *("test_case_id", "passed", "actual_output", "duration_ms", "error"),
    *("run.suite_id", "run.run_id", "run.started_at", "run.runner"),
)
_AS_TEXT = (
    *("attempt", "completed_at", "metadata", "run.suite_version", "run.provider", "run.metadata"),
    *(f"score.{name}" for name in ("grader_id", "type", "score", "passed", "reason", "metadata")),
)


def write_results(results: ResultSet, suite: Suite | None, folder: Path, losses: Losses) -> None:
    model = _model(results, losses)
    benchmark = RunFacts.of(results.metadata).benchmark or results.suite_id
    # The datastore wants a version 4 UUID; ours comes from the run, so that exports repeat.
    digest = content_hash((results.run_id, results.suite_id, results.started_at, model["id"]))
    name = uuid.UUID(digest[:32], version=4)
    place = PurePosixPath("data", _component(benchmark), model["id"])
    shared = {
        "schema_version": SCHEMA_VERSION,
        "evaluation_id": f"{benchmark}/{model['id']}/{name}",
    }
    cases = {case.id: case for case in suite.test_cases} if suite else {}
    about = shared | {"model_id": model["id"], "evaluation_name": results.suite_id}
    samples = place / f"{name}_samples.jsonl"
    rows = (about | _sample(row, cases.get(row.test_case_id)) for row in results.results)
    write_lines(folder / samples, rows)
    record = shared | _provenance(results)
    record |= {
        "model_info": model,
        "evaluation_results": list(_metrics(results, losses)),
        "detailed_evaluation_results": {
            "format": "jsonl",
            "file_path": str(samples),
            "hash_algorithm": "sha256",
            "checksum": file_record(folder / samples, samples.name).sha256,
            "total_rows": len(results.results),
        },
    }
    write_file(folder / place / f"{name}.json", pretty_json(record))
    note_result_fields(results, losses, _EXACT, _AS_TEXT)
    unscored = sum(map(is_unscored, results.results))
    losses.note("approximated", "unscored results: a score of 0 with an error", unscored)
    losses.note("dropped", "prompts: the suite was not found", 0 if suite else len(results.results))


def _component(text: str) -> str:
    name = safe_name(text)
    return f"{name}_" if name == "data" else name  # the datastore reserves that


def _model(results: ResultSet, losses: Losses) -> JsonObject:
    name = (results.provider and results.provider.model) or _UNKNOWN
    known = (owner for start, owner in _DEVELOPERS.items() if name.lower().startswith(start))
    owner, rest = name.split("/") if name.count("/") == 1 else (next(known, _UNKNOWN), name)
    what = "the model's developer, as unknown: the datastore wants `provider.model` as owner/name"
    losses.note("approximated", what, owner == _UNKNOWN)
    details = {"deployment_type": _UNKNOWN, "model_availability": _UNKNOWN}
    return {
        "name": name,
        "id": f"{_component(owner)}/{_component(rest)}",
        "developer": _component(owner),
        "additional_details": details | _texts({"provider": results.provider}),
    }


def _texts(values: JsonObject) -> dict[str, str]:
    return {name: as_text(value) for name, value in values.items() if value not in (None, [])}


def _provenance(results: ResultSet) -> JsonObject:
    """Nothing reads the clock, so a record was "retrieved" when its run started."""
    seconds = str(int(datetime.fromisoformat(results.started_at.upper()).timestamp()))
    runner = results.runner
    details = {
        "run_id": results.run_id,
        "suite_version": results.suite_version,
        "metadata": results.metadata,
    }
    return {
        **({} if results.started_at == UNKNOWN_TIME else {"evaluation_timestamp": seconds}),
        "retrieved_timestamp": seconds,
        "source_metadata": {
            "source_type": "evaluation_run",
            "source_organization_name": _UNKNOWN,
            "evaluator_relationship": "other",
            "additional_details": _texts(details),
        },
        "eval_library": {
            "name": (runner and runner.name) or _UNKNOWN,
            "version": (runner and runner.version) or _UNKNOWN,
        },
    }


def _metrics(results: ResultSet, losses: Losses) -> Iterator[JsonObject]:
    """Our pass rate, the totals that a tool reported, and the mean score of each other grader."""
    rows, facts = results.results, RunFacts.of(results.metadata)
    summary = Tally(rows).summary()
    if summary.passed or summary.failed:
        details = {"unscored": summary.skipped, "partial": reserved(results.metadata, PARTIAL)}
        yield _metric(results, _PASS_RATE, summary.pass_rate or 0.0, _UNIT, len(rows), details)
    reported = {total.metric: total for total in facts.totals}
    for name, total in reported.items():
        value = as_number(total.reported)
        if value is None or not isfinite(value):
            losses.note("dropped", "totals that are no finite number")
            continue
        label = f"reported_{name}" if name == _PASS_RATE else name
        config: JsonObject = {"lower_is_better": total.lower_is_better}
        yield _metric(results, label, value, config, len(rows), {"check": total.status})
    scores = defaultdict(list)
    for row in rows:
        for graded in row.grader_results:
            if graded.score is not None:
                scores[metric_name(graded.grader_id)].append(graded.score)
    for name, values in scores.items():
        if name not in reported and name != _PASS_RATE:
            config = _UNIT | {"lower_is_better": name in facts.lower_is_better}
            yield _metric(results, name, mean(values), config, len(values), {})


def _metric(
    results: ResultSet, name: str, score: float, config: JsonObject, count: int, details: JsonObject
) -> JsonObject:
    return {
        "evaluation_result_id": name,
        "evaluation_name": results.suite_id,
        "source_data": {"dataset_name": results.suite_id, "source_type": "other"},
        "metric_config": {"metric_name": name, "lower_is_better": False} | config,
        "score_details": {
            "score": score,
            "details": _texts(details),
            "uncertainty": {"num_samples": count},
        },
    }


def _sample(result: Result, case: TestCase | None) -> JsonObject:
    prompt = joined_input(case) if case else ""
    reference = [case.expected_output] if case and case.expected_output is not None else []
    error = result.error and json_text(result.error)
    kept = ("attempt", "completed_at", "grader_results", "metadata")
    return {
        "evaluation_result_id": _PASS_RATE,
        "sample_id": result.test_case_id,
        "interaction_type": "single_turn",
        "input": {"raw": prompt, "reference": reference},
        "output": {"raw": [] if result.actual_output is None else [result.actual_output]},
        "answer_attribution": [],
        "evaluation": {"score": float(result.passed), "is_correct": result.passed},
        "performance": None if result.duration_ms is None else {"latency_ms": result.duration_ms},
        "error": error or ("no grader gave a score" if is_unscored(result) else None),
        "metadata": _texts({name: getattr(result, name) for name in kept}),
    }


ADAPTER = Adapter(
    name="every-eval-ever", title="Every Eval Ever", writes="results", write_results=write_results
)
