"""Holds a run to a gate's rules. What cannot be checked never passes."""

import re
from collections.abc import Iterator
from typing import Literal
from xml.etree import ElementTree

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from evalpack.errors import InputError
from evalpack.redaction import mask_keys
from evalpack.scoring.benchmark import LoadedBenchmark, StoredBenchmark
from evalpack.scoring.benchmark_scores import BenchmarkScore, score_of, subset_scores
from evalpack.scoring.caveats import broken, flawed, flaws_of
from evalpack.scoring.changes import ROUNDING, MeasureChanges, Pair, ScoreChange, total_change
from evalpack.scoring.metrics import (
    HOW_TO_STATE,
    headline_grader,
    listed_graders,
    measure_of,
    partial_credit_grader,
)
from evalpack.scoring.statistics import Indices
from evalpack.scoring.text import change_text, interval_text, value_text
from evalpack.stages.gate.rules import EVERY_SUBSET, GateRule
from evalpack.tables import groups_of
from evalpack.wording import counted, first_few, one_line

Kind = Literal["min_score", "max_score", "max_drop", "max_errors", "complete"]

_NAMES_SHOWN = 12
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Check(Struct, kw_only=True):
    benchmark: str
    rule: Kind
    metric: str | None = None
    subset: str | None = None
    passed: bool
    value: float | None = None
    limit: float | None = None
    message: str

    @property
    def name(self) -> str:
        scope = ", ".join(part for part in (self.metric, self.subset) if part)
        return f"{self.rule} ({scope})" if scope else self.rule


def rule_checks(
    rule: GateRule, benchmark: LoadedBenchmark, pairs: list[Pair]
) -> list[Check] | None:
    """A rule passes over a benchmark without its score (None), unless the baseline had it."""
    if not (scores := _scores(rule, benchmark)):
        if not any(_scores(rule, pair.old) for pair in pairs):
            return None
        message = f"the baseline has a score for {rule.scope or 'it'}, and the results do not"
        return [Check(benchmark=benchmark.name, rule="complete", passed=False, message=message)]
    _check_limits_fit(rule, scores[0])
    checks: list[Check] = []
    if rule.min_score is not None:
        checks += (_bound(score, "min_score", rule.min_score) for score in scores)
    if rule.max_score is not None:
        checks += (_bound(score, "max_score", rule.max_score) for score in scores)
    if rule.max_drop is not None:
        for pair in pairs:
            checks += _drops(pair, _grader(rule, benchmark), scores, rule.max_drop)
            hidden = partial_credit_grader(pair.old) or partial_credit_grader(benchmark)
            if hidden and rule.grader is None:
                means = _scores(replace(rule, grader=hidden), benchmark)
                checks += _drops(pair, hidden, means, rule.max_drop)
    return checks


def _grader(rule: GateRule, benchmark: LoadedBenchmark) -> str | None:
    return headline_grader(benchmark) if rule.grader is None else rule.grader


def _scores(rule: GateRule, benchmark: LoadedBenchmark) -> list[BenchmarkScore]:
    if rule.benchmark not in (None, benchmark.name, benchmark.facts.benchmark):
        return []
    if rule.subset is None:
        return [score] if (score := score_of(benchmark, _grader(rule, benchmark))) else []
    scores = subset_scores(benchmark, _grader(rule, benchmark))
    return [score for score in scores if rule.subset in (EVERY_SUBSET, score.subset)]


def not_there(rule: GateRule, benchmarks: list[StoredBenchmark]) -> InputError:
    known: dict[str, list[str]] = {"benchmarks": [], "graders": [], "subsets": []}
    for each in map(StoredBenchmark.load, benchmarks):
        known["benchmarks"] += [each.name] if rule.benchmark else []
        known["graders"] += listed_graders(each) if rule.grader else []
        known["subsets"] += groups_of(each.subsets) if rule.subset else []
    fix = " ".join(
        f"Its {kind} are: {first_few(dict.fromkeys(names), _NAMES_SHOWN)}."
        for kind, names in known.items()
        if names
    )
    return InputError(
        f"the run has no score for {rule.scope or 'a rule'}", fix or "Correct the rule."
    )


def _check_limits_fit(rule: GateRule, score: BenchmarkScore) -> None:
    where = f"{score.metric} of {score.benchmark}"
    is_share = score.scale != "native" and score.lower_is_better is not None
    if is_share and not all(0 <= limit <= 1 for limit in rule.limits):
        raise InputError(f"a limit on '{score.metric}' must be from 0 to 1", "Write 80% as 0.8.")
    if rule.min_score is None or rule.max_score is not None:
        return
    if score.lower_is_better is None and rule.grader is None:
        cause = f"it is not stated which way is better for {where}, so a minimum may guard nothing"
        raise InputError(cause, HOW_TO_STATE)
    if score.lower_is_better:
        fix = "Use max_score for it, and name a benchmark or grader in the rule with min_score."
        raise InputError(f"lower is better for {where}, so a minimum guards nothing", fix)


def _check(
    score: BenchmarkScore, kind: Kind, limit: float, value: float | None, text: str
) -> Check:
    room = None if value is None else value - limit if kind == "min_score" else limit - value
    return Check(
        benchmark=score.benchmark,
        rule=kind,
        metric=score.metric,
        subset=score.subset,
        passed=room is not None and room >= -ROUNDING * abs(limit),
        value=value,
        limit=limit,
        message=text,
    )


def _bound(score: BenchmarkScore, kind: Kind, limit: float) -> Check:
    value, low, high, bound = (
        value_text(number, score.scale) for number in (score.value, score.low, score.high, limit)
    )
    details = [counted(score.cases, "case") if score.cases else "the reported total"]
    if score.unweighted is not None:
        details[0] += f" by weight, {value_text(score.unweighted, score.scale)} unweighted"
    details += [f"{score.unscored:,} unscored"] if score.unscored else []
    if score.of_scored is not None:
        details.append(f"{value_text(score.of_scored, score.scale)} of those scored")
    details += [f"95% interval {low} to {high}"] if score.low is not None else []
    needs = "at least" if kind == "min_score" else "at most"
    return _check(
        score, kind, limit, score.value, f"{value} ({', '.join(details)}); needs {needs} {bound}"
    )


def _drops(
    pair: Pair, grader: str | None, scores: list[BenchmarkScore], limit: float
) -> Iterator[Check]:
    has_cases = grader is not None or (pair.has_rows and pair.old.has_verdicts)
    measure = measure_of(grader, pair.old, pair.new) if has_cases else None
    changes = MeasureChanges(pair, measure) if measure else None
    for score in scores:
        row = changes.score(score.subset) if changes else None
        if changes is None and score.subset is None:
            row = total_change(pair, grader or pair.new.facts.primary or "")
        yield _drop(row, score, limit)


def _drop(row: ScoreChange | None, score: BenchmarkScore, limit: float) -> Check:
    if row is None or row.old is None:
        return _check(score, "max_drop", limit, None, "no case has this score in both runs")
    old, new = value_text(row.old, row.scale), value_text(row.new, row.scale)
    details = [counted(row.cases, "shared case") if row.cases else "the reported totals"]
    details[0] += " by weight" * row.weighted
    details += [f"95% interval {interval_text(row)}"] if row.low is not None else []
    worst = change_text(limit if row.lower_is_better else -limit, row.scale) if limit else "0"
    if row.lower_is_better is None:
        worst = f"{value_text(limit, row.scale)} either way, as no direction is stated"
    text = f"{old} to {new}, {change_text(row.change, row.scale)} ({', '.join(details)})"
    return _check(score, "max_drop", limit, row.drop, f"{text}; the limit is {worst}")


def error_check(benchmark: LoadedBenchmark, graders: set[str], limit: int) -> Check:
    """These count too: a crashed grader, no value for the gate, and a reply that was cut off."""
    errors = broken(benchmark)
    if lead := headline_grader(benchmark):
        graders = graders | {lead}
        errors |= benchmark.results_with(benchmark.ungraded)
    else:
        errors |= benchmark.unscored
    for grader in graders & benchmark.graders.keys():
        errors |= benchmark.results_with(_valueless(benchmark, grader))
    kinds = "unscored or in error"
    if (errors & ~benchmark.unscored).any():
        kinds += ", or lacking a grader's score"
    if (cut_off := flaws_of(benchmark).get("truncated")) is not None:
        errors |= cut_off
        kinds = f"cut off, {kinds}"
    count = int(errors.sum())
    text = f"{count:,} of {counted(len(errors), 'result')} {kinds}"
    if count:
        case = benchmark.case_of_row[benchmark.results[errors.argmax()]]
        text += f", such as {benchmark.case_ids[case]}"
    return Check(
        benchmark=benchmark.name,
        rule="max_errors",
        passed=count <= limit,
        value=count,
        limit=limit,
        message="; ".join([text, f"the limit is {limit:,}", *flawed(benchmark)]),
    )


def _valueless(benchmark: LoadedBenchmark, grader: str) -> Indices:
    rows, measure = benchmark.graders[grader], measure_of(grader, benchmark)
    if measure is None or measure.scale == "native":
        return rows[~benchmark.flags("has_value", rows)]
    return rows[np.isnan(benchmark.numbers("score", rows))]


def junit_xml(checks: list[Check]) -> bytes:
    """CI systems show each check as a test."""
    failures = sum(not check.passed for check in checks)
    counts = {"tests": str(len(checks)), "failures": str(failures), "errors": "0", "skipped": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="evalpack gate")
    for check in checks:
        names = {"classname": _xml_text(check.benchmark), "name": _xml_text(check.name)}
        case = ElementTree.SubElement(suite, "testcase", names)
        message = _xml_text(check.message)
        if check.passed:
            ElementTree.SubElement(case, "system-out").text = message
        else:
            ElementTree.SubElement(case, "failure", message=message).text = message
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _xml_text(text: str) -> str:
    return one_line(_NOT_IN_XML.sub("\ufffd", mask_keys(text)))
