"""A copy of a run with its totals, verdicts and case ids, and no question, answer or reply.

Only what is named here is copied, so that a new field stays behind until it is known to be safe.
"""

from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from evalpack.files.parquetfile import write_parquet
from evalpack.ids import content_hash, number_repeats
from evalpack.metric_names import LIKELIHOOD
from evalpack.output.folder import draft_folder
from evalpack.redaction import REDACTED
from evalpack.scoring.rows import gave_up
from evalpack.scoring.runs import StoredTask, find_runs
from evalpack.scoring.table import SCORES_FILE, joined, scores_table
from evalpack.spec.documents import read_results, write_document
from evalpack.spec.facts import ResultFacts, RunFacts, ScoreFacts, Total
from evalpack.spec.metadata import (
    AGGREGATION_STATUS,
    PARTIAL,
    RAW_SCORE,
    UNSCORED,
    as_number,
    reserved,
)
from evalpack.spec.model import GraderResult, JsonObject, Result, ResultSet
from evalpack.stages.publish.quoting import CaseTexts

T = TypeVar("T")

# Their ids often name the right answer, as `letter-B` does.
_MATCHERS = ("regex", "contains", "exact_match")


def write_scores_only(source: Path, target: Path) -> None:
    with find_runs(source) as found, draft_folder(target) as draft:
        [run], tables = found.runs, []
        for task in run.tasks:
            assert task.path
            results = _results(read_results(task.path), task)
            write_document(results, draft.path / task.path.name)
            tables.append(scores_table(results))
        if tables:
            write_parquet(joined(tables), draft.path / SCORES_FILE)
        known = run.manifest
        assert known
        manifest = _only(known, "kind id counts inputs format model started_at runner groups")
        manifest.provider = _only(known.provider, "model temperature max_tokens")
        manifest.options = {"primary": known.options.get("primary")}
        manifest.totals = list(map(_total, known.totals))
        manifest.unreadable = ["A row cannot be read."] * len(known.unreadable)
        for listed in known.tasks:
            task_copy = _only(listed, "name results_file dataset config partial subset")
            manifest.tasks.append(replace(task_copy, facts=listed.facts and _facts(listed.facts)))
        draft.commit(manifest)


def _only(record: T, fields: str) -> T:
    return record and type(record)(**{name: getattr(record, name) for name in fields.split()})


def _some(found: JsonObject | None, *keys: str) -> JsonObject | None:
    return {key: value for key in keys if (value := reserved(found, key)) is not None} or None


def _number(value: Any) -> Any:
    return None if as_number(value) is None else value


def _total(total: Total) -> Total:
    stated, error = _number(total.reported), _number(total.reported_stderr)
    return replace(total, reported=stated, reported_stderr=error)


def _facts(facts: RunFacts) -> RunFacts:
    kept = _only(
        facts,
        "benchmark averaging harmonic_mean demo tags chat_template primary lower_is_better "
        "higher_is_better suite_cases provisional started_at_source",
    )
    kept.license = _some(facts.license, "source", "spdx", "basis")
    kept.source = _some(facts.source, "repo", "dataset", "config", "revision", "pin_verified")
    return replace(kept, shots=_number(facts.shots), totals=list(map(_total, facts.totals)))


def _results(whole: ResultSet, task: StoredTask) -> ResultSet:
    facts, texts = _facts(task.facts), CaseTexts(whole.results, task.suite())
    graded = (result.grader_results for result in whole.results if result.grader_results)
    of_each = [{one.grader_id for one in each if one.type not in _MATCHERS} for each in graded]
    metrics = {facts.primary, *(total.metric for total in facts.totals)}
    metrics |= set.intersection(*of_each) if of_each else set()
    texts.check_names(whole.suite_id, [*facts.tags.values(), *filter(None, metrics)])
    facts.case_weights = {texts.case_id(case): weight for case, weight in task.weights.items()}
    return replace(
        _only(
            whole, "version suite_id suite_version run_id started_at completed_at runner results"
        ),
        provider=_only(whole.provider, "model temperature max_tokens"),
        summary=whole.summary and replace(whole.summary, by_grader=None),
        metadata=facts.added_to({PARTIAL: True} if reserved(whole.metadata, PARTIAL) else None),
        results=[_result(result, metrics, texts) for result in whole.results],
    )


def _result(result: Result, metrics: Collection[str | None], texts: CaseTexts) -> Result:
    """A grader that is no metric of the whole task goes by its type."""
    facts = _only(
        ResultFacts.of(result.metadata), "subset cluster truncated unreadable provisional"
    )
    facts.subset = facts.subset and texts.subset(facts.subset)
    facts.cluster = facts.cluster and content_hash(facts.cluster)[:16]
    graded = result.grader_results
    names = number_repeats(
        one.grader_id if one.grader_id in metrics else one.type for one in graded
    )
    is_unscored = reserved(result.metadata, AGGREGATION_STATUS) == UNSCORED
    return Result(
        texts.case_id(result.test_case_id),
        result.passed,
        list(map(_graded, graded, names)),
        attempt=result.attempt,
        error=_only(result.error, "type"),
        metadata=facts.added_to({AGGREGATION_STATUS: UNSCORED} if is_unscored else None),
    )


def _graded(graded: GraderResult, name: str) -> GraderResult:
    known = ScoreFacts.of(graded.metadata)
    facts = ScoreFacts(value=_number(known.value), out_of=known.out_of)
    facts.error = graded.score is None and gave_up(graded)
    kept = facts.added_to(_some({RAW_SCORE: _raw_score(graded)}, RAW_SCORE))
    return GraderResult(name, graded.type, graded.score, graded.passed, metadata=kept)


def _raw_score(graded: GraderResult) -> Any:
    """Numbers can be answers too: a row's part of F1 is the right label and the model's."""
    raw = reserved(graded.metadata, RAW_SCORE)
    if isinstance(raw, list):
        are_verdicts = graded.score is not None and set(map(type, raw)) == {bool}
        is_loss = LIKELIHOOD.match(graded.grader_id) and None not in map(as_number, raw)
        return raw if are_verdicts or is_loss else REDACTED
    return raw if raw is None or as_number(raw) is not None else REDACTED
