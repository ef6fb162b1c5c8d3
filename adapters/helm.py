"""HELM: a suite's folder, which holds a folder for each scenario and model.

One model's scenarios become one run. HELM never pools splits or perturbations, so each is a task.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from evalpack.conversion.candidate import Candidate, once_per_file
from evalpack.conversion.importing.harness import Sample
from evalpack.conversion.importing.harness_files import run_name
from evalpack.conversion.importing.harness_rows import (
    asked,
    known_groups,
    known_source,
    named_task,
    plain_metric,
)
from evalpack.conversion.interface import Adapter, Match, ReadOptions, Run, ToolTask
from evalpack.files.jsonfile import read_json
from evalpack.ids import case_id, number_repeats
from evalpack.spec.model import JsonObject, Runner, RunProvider

_SPEC, _STATE, _SCORES, _TOTALS = "run_spec", "scenario_state", "per_instance_stats", "stats"
# `helm-summarize` repeats the state in these, and a published run may have only them.
_DISPLAY = ("instances", "display_requests", "display_predictions")
_MARKS = {_SPEC: "adapter_spec", _STATE: "adapter_spec", _SCORES: "instance_id", _TOTALS: "sum"}
_MODEL = re.compile(r"(?<=[:,])(model|model_deployment|method)=[^,]*,?")
_BOOKKEEPING = re.compile(
    r"num_.*|finish_reason_.*|training_.*|inference_.*|batch_size|prompt_truncated"
    r"|logprob|max_prob|predicted_index"
)
# Only a suite's schema names a scenario's main metric. Without it, the first that fits is taken.
_USUAL_MAIN = (r"final_number_.*|math_equiv.*|.*_(accuracy|correctness|score)", "exact_match")


class _Perturbation(Struct, frozen=True, gc=False):
    name: str
    robustness: bool = False
    fairness: bool = False
    computed_on: str = "perturbed"
    seed: int | None = None


class _Context(Struct, frozen=True, gc=False, kw_only=True):
    """What keeps one total of a metric apart from another."""

    split: str | None = None
    sub_split: str | None = None
    perturbation: _Perturbation | None = None

    def key(self) -> "_Context":
        """A total that joins the perturbed rows with their originals is the originals'."""
        changed = self.perturbation
        changed = changed if changed and changed.computed_on == "perturbed" else None
        return _Context(split=self.split, sub_split=self.sub_split, perturbation=changed)


class _StatName(_Context, frozen=True):
    name: str

    def id(self) -> str:
        joined = self.perturbation
        if joined and joined.computed_on != "perturbed":
            return f"{self.name},{joined.name}-{joined.computed_on}"
        return self.name


class _Stat(Struct, gc=False):
    name: _StatName
    mean: float | None = None
    sum: float = 0


class _RowStatName(Struct, gc=False):
    name: str


class _RowStat(Struct, gc=False):
    name: _RowStatName
    mean: float | None = None


class _RowStats(Struct, gc=False):
    instance_id: str
    train_trial_index: int
    perturbation: _Perturbation | None = None
    stats: list[_RowStat] | dict[str, float] = {}  # as the scores' file has them, or as displayed


class _Text(Struct, gc=False):
    text: str
    multimedia_content: JsonObject | None = None


class _Reference(Struct, gc=False):
    output: _Text
    tags: list[str]


class _Instance(_Context, frozen=True):
    id: str
    input: _Text
    references: list[_Reference]


class _Request(Struct, gc=False):
    prompt: str = ""
    messages: list[dict[str, str]] | None = None


class _Response(Struct, gc=False):
    completions: list[_Text]
    success: bool = True
    error: str | None = None
    request_datetime: int | None = None


class _State(Struct, gc=False):
    instance: _Instance
    request: _Request
    train_trial_index: int
    result: _Response | None = None
    output_mapping: dict[str, str] | None = None
    reference_index: int | None = None  # where each option is a request of its own


class _States(Struct):
    request_states: list[_State]


class _Displayed(_RowStats):
    request: _Request = field(default_factory=_Request)
    predicted_text: str = ""
    reference_index: int | None = None


class _Spec(Struct):
    name: str
    adapter_spec: JsonObject
    groups: list[str] = []


class _Group(Struct):
    name: str
    environment: JsonObject = {}


class _Schema(Struct):
    run_groups: list[_Group] = []


def recognise(candidate: Candidate) -> Match:
    mark = _MARKS.get(candidate.path.stem) if candidate.suffix == ".json" else None
    is_ours = mark and candidate.has_keys(mark) and _file(candidate.path.parent, _SPEC).is_file()
    return Match.PART if is_ours else Match.NONE


def _file(folder: Path, stem: str) -> Path:
    return folder / f"{stem}.json"


@once_per_file(4096)
def _spec(path: Path) -> _Spec:
    return read_json(path, _Spec)


def read(candidate: Candidate, options: ReadOptions) -> Iterator[Run]:
    own = candidate.path.parent
    model = _spec(_file(own, _SPEC)).adapter_spec["model"]
    near = sorted({own, *(f.parent for f in candidate.found if f.parent.parent == own.parent)})
    folders = [each for each in near if _spec(_file(each, _SPEC)).adapter_spec["model"] == model]
    schema = _file(own.parent, "schema")
    groups = read_json(schema, _Schema).run_groups if schema.is_file() else []
    run = Run(name=run_name(model), inputs=[], tasks={}, runner=Runner("helm"))
    run.provider, names, readers, times = RunProvider(model=model), [], [], []
    for folder in folders:
        files = (_file(folder, stem) for stem in (*_MARKS, *_DISPLAY, "scenario"))
        run.inputs += filter(Path.is_file, files)
        spec, states = _spec(_file(folder, _SPEC)), _states(_own_or_displayed(folder, _STATE))
        main = [g.environment.get("main_name") for g in groups if g.name in spec.groups]
        times += [s.result.request_datetime for of in states.values() for s in of if s.result]
        if not (contexts := {*states, *(total.name.key() for total in _totals(folder))}):
            run.warnings.append(f"{spec.name} has neither rows nor totals")
        for context in sorted(contexts, key=lambda each: _task_name(spec, each)):
            names.append(_task_name(spec, context))
            readers.append(partial(_task, folder, context, main, options.primary))
    for name, reader in zip(number_repeats(names), readers, strict=True):
        run.tasks[name] = partial(reader, name)
    run.members = known_groups(name for name in run.tasks if "|" not in name)
    if started := min(filter(None, times), default=None):
        run.started_at = datetime.fromtimestamp(started, UTC)
    yield run


def _scenario(spec: _Spec) -> str:
    return _MODEL.sub("", spec.name).rstrip(":,")


def _task_name(spec: _Spec, context: _Context) -> str:
    changed = context.perturbation
    parts = (context.split != "test" and context.split, context.sub_split, changed and changed.name)
    return "|".join(filter(None, (_scenario(spec), *parts)))  # type: ignore[arg-type]


def _totals(folder: Path) -> list[_Stat]:
    path = _file(folder, _TOTALS)
    return [s for s in read_json(path, list[_Stat]) if s.mean is not None] if path.is_file() else []


def _own_or_displayed(folder: Path, stem: str) -> Path:
    """The run's spec where there is neither."""
    return next(filter(Path.is_file, (_file(folder, each) for each in (stem, _DISPLAY[-1], _SPEC))))


@once_per_file(1)
def _states(path: Path) -> dict[_Context, list[_State]]:
    found = defaultdict(list)
    if path.stem != _SPEC:
        states = read_json(path, _States).request_states if path.stem == _STATE else _shown(path)
        for state in states:
            found[state.instance.key()].append(state)
    return dict(found)


def _shown(path: Path) -> Iterator[_State]:
    instances, requests = (_file(path.parent, stem) for stem in _DISPLAY[:2])
    by_id = {(each.id, each.perturbation): each for each in read_json(instances, list[_Instance])}
    sent = read_json(requests, list[_Displayed]) if requests.is_file() else []
    asked_as = {(r.instance_id, r.perturbation, r.train_trial_index): r.request for r in sent}
    for row in read_json(path, list[_Displayed]):
        key, trial = (row.instance_id, row.perturbation), row.train_trial_index
        request, reply = asked_as.get((*key, trial), _Request()), [_Text(row.predicted_text)]
        yield _State(by_id[key], request, trial, _Response(reply), None, row.reference_index)


@once_per_file(1)
def _scores(path: Path) -> dict[tuple[str, int], dict[_Perturbation | None, JsonObject]]:
    """By instance and trial, then by perturbation. Each metric's class writes its own entry."""
    found: dict[Any, dict[Any, JsonObject]] = defaultdict(lambda: defaultdict(dict))
    for row in read_json(path, list[_RowStats]) if path.stem != _SPEC else ():
        values = row.stats
        if isinstance(values, list):
            values = {stat.name.name: stat.mean for stat in values if stat.mean is not None}
        found[row.instance_id, row.train_trial_index][row.perturbation] |= values
    return found


def _task(
    folder: Path, context: _Context, main: list[Any], primary: str | None, name: str
) -> ToolTask:
    spec, contexts = _spec(_file(folder, _SPEC)), _states(_own_or_displayed(folder, _STATE))
    scores = _scores(_own_or_displayed(folder, _SCORES))
    stats = [total for total in _totals(folder) if total.name.key() == context]
    size = next((total.sum for total in stats if total.name.id() == "num_instances"), None)
    # With no perturbation, HELM's worst cases only repeat each total.
    is_perturbed = any(each.perturbation for each in contexts)
    stats = [s for s in stats if is_perturbed or s.name.id() == s.name.name]
    stats = [total for total in stats if not _BOOKKEEPING.fullmatch(total.name.name)]
    requests = defaultdict(list)
    for state in contexts.get(context, ()):
        requests[state.instance.id, state.train_trial_index].append(state)
    keyed, raw_rows = [], {}
    for (instance, trial), states in sorted(requests.items(), key=lambda item: item[0][1]):
        variants = scores.get((instance, trial), {})
        sample = _sample(states, variants.get(context.perturbation, {}))
        values = ((total.name.id(), _value(total.name, variants)) for total in stats)
        sample.values = {metric: value for metric, value in values if value is not None}
        keyed.append((instance, sample))
        raw_rows[instance] = _raw_row(states[0].instance, spec)
    totals = {total.name.id(): total.mean for total in stats}
    metrics = [plain_metric(key, totals[key]) for key in sorted(totals, key=partial(_rank, main))]
    task = named_task(name, "helm", keyed, metrics, primary)
    split = "validation" if context.split == "valid" else context.split
    split = "perturbed" if context.perturbation else split
    task.origin = known_source(_scenario(spec), list(raw_rows.values()), split)
    task.facts.shots = spec.adapter_spec.get("max_train_instances")
    task.facts.settings = {key: value for key, value in spec.adapter_spec.items() if value != ""}
    limit = spec.adapter_spec.get("max_eval_instances") or 0
    instances = {state.instance.id for states in contexts.values() for state in states}
    task.partial = bool(limit) and (not instances or len(instances) >= limit)
    task.rows_declared = round(size) if contexts and size else None
    return task


def _rank(main: list[Any], metric: str) -> tuple[bool, list[bool], int, str]:
    usual = [not re.fullmatch(pattern, metric) for pattern in _USUAL_MAIN]
    return metric not in main, usual, len(metric), metric


def _value(total: _StatName, variants: dict[_Perturbation | None, JsonObject]) -> float | None:
    """One row's part of the total. `variants` are its scores with each perturbation and without."""
    joined, name = total.perturbation, total.name
    if not joined or joined.computed_on == "perturbed":
        return variants.get(joined, {}).get(name)
    is_kind = joined.name in ("robustness", "fairness")
    own = [
        p for p in variants if p and (getattr(p, joined.name) if is_kind else p.name == joined.name)
    ]
    if not (own or is_kind):
        return None
    counted = (None, *own) if joined.computed_on == "worst" else (None,)
    return min((variants[p][name] for p in counted if name in variants.get(p, ())), default=None)


def _sample(states: list[_State], values: JsonObject) -> Sample:
    first = states[0]
    instance, request, letters = first.instance, first.request, first.output_mapping or {}
    options = [reference.output.text for reference in instance.references]
    golds = [each.output.text for each in instance.references if "correct" in each.tags]
    results = [state.result for state in states if state.result]
    is_ranked = first.reference_index is not None
    prompt = instance.input.text if is_ranked else request.messages or request.prompt
    sample = asked(
        prompt, [letter for letter in sorted(letters) if letters[letter] in golds] or golds
    )
    sample.id, sample.question.source_id = case_id(None, instance.input.text, options), instance.id
    sample.question.media = "multimedia_content" if instance.input.multimedia_content else None
    sample.question.choices = options if letters or is_ranked else None
    sample.error = next((r.error or "the request failed" for r in results if not r.success), None)
    if is_ranked and "predicted_index" in values:
        sample.output = options[int(values["predicted_index"])]
    elif not is_ranked and (replies := [each.text for r in results for each in r.completions]):
        sample.reply(replies)
    return sample


def _raw_row(instance: _Instance, spec: _Spec) -> JsonObject:
    """As MMLU or GSM8K would have it, which HELM asks in their own words."""
    question, options = instance.input.text, [each.output.text for each in instance.references]
    if subject := re.search(r"^mmlu:.*subject=(\w+)", spec.name):
        right = next((n for n, each in enumerate(instance.references) if each.tags), None)
        return {"question": question, "subject": subject[1], "choices": options, "answer": right}
    solution = re.sub(r"The answer is (\S+)\.\Z", r"#### \1", "".join(options))
    return {"question": question, "answer": solution}


ADAPTER = Adapter(
    name="helm", title="HELM", reads="runs and suites", recognise=recognise, read=read
)
