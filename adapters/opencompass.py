"""OpenCompass: `predictions/` and `results/`, with a folder for each model, and a summary.

Its config is Python. Models' settings and groups are read from it as data, and it is never run.
"""

import math
import re
from collections.abc import Iterator
from functools import partial
from os.path import commonprefix
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from evalpack.conversion.candidate import NUMBERED_ROWS, Candidate, columns_with
from evalpack.conversion.importing.cells import number_in
from evalpack.conversion.importing.harness import HarnessMetric, Sample, first_of
from evalpack.conversion.importing.harness_files import (
    SHORT_STAMP,
    TaskFiles,
    files_in,
    python_settings,
    run_in_folder,
)
from evalpack.conversion.importing.harness_rows import (
    as_prompt,
    asked,
    known_groups,
    named_task,
    plain_metric,
)
from evalpack.conversion.interface import Adapter, Match, ReadOptions, Run, ToolTask
from evalpack.conversion.totals import TOLERANCE, GroupClaim
from evalpack.conversion.totals.aggregates import mean, percentage
from evalpack.errors import InputError
from evalpack.files.jsonfile import as_text, convert, read_json
from evalpack.files.rows import read_rows
from evalpack.files.text import read_text
from evalpack.spec.model import JsonObject

_FOLDERS = ("predictions", "results")
_COLUMNS = ("dataset", "version", "metric", "mode")
_ROUNDING = 0.005 + 1e-9  # the summary has two places, and so have some evaluators' figures
_SHARD = re.compile(r"(.+)_(\d+)")
_REPEATS = re.compile(r" \((\d+) runs average\)$")
_VERDICTS = ("correct", "is_correct", "cascade_correct")
_OF_VERDICTS = re.compile(r"acc|score|pass@1|exact|\bem\b", re.IGNORECASE)
_DEVELOPMENT = re.compile(r"-dev(\.jsonl)?$", re.IGNORECASE)
_AVERAGES = ("naive_average", "weighted_average")
_ROLES = {"HUMAN": "user", "BOT": "assistant", "SYSTEM": "system"}


class _Turn(Struct):
    role: str
    prompt: str | None = None
    content: str | None = None


class _Row(Struct):
    prediction: str | float | list[str | float] | None
    origin_prompt: str | list[_Turn | str] | None = None
    gold: Any = None


class _Option(Struct):
    prompt: str
    PPL: float


class _Group(Struct):
    name: str
    subsets: list[Any]  # a name, or a name and a metric
    weights: dict[str, float] = {}


class _Summarizer(Struct):
    summary_groups: list[_Group] = []


class _Config(Struct):
    models: list[JsonObject] = []
    datasets: list[JsonObject] = []
    summarizer: _Summarizer = field(default_factory=_Summarizer)


class _Task(TaskFiles):
    """Its files are its results, if it has any, and then its shards of predictions in order."""

    results: Path | None = None
    summary: dict[str, float] = {}
    config: JsonObject = {}


def recognise(candidate: Candidate) -> Match:
    if candidate.suffix == ".csv":
        is_ours = set(_COLUMNS) <= columns_with(candidate, "version")
    elif candidate.suffix != ".json":
        return Match.NONE
    elif root := _root_of(candidate.path):  # a results file may hold one number, and no more
        is_ours = SHORT_STAMP.fullmatch(root.name) is not None or _holds_rows(candidate)
    else:
        is_ours = _holds_rows(candidate)
    return Match.LOOKALIKE if is_ours else Match.NONE


def _holds_rows(candidate: Candidate) -> bool:
    if NUMBERED_ROWS.match(candidate.head):
        return candidate.has_keys("origin_prompt") or candidate.has_keys("prediction", "PPL")
    marks = ("origin_prediction", "example_abbr")
    return any(candidate.has_keys("details", mark) for mark in marks)


def _root_of(path: Path) -> Path | None:
    if path.suffix == ".csv":
        return path.parent.parent if path.parent.name == "summary" else None
    return path.parent.parent.parent if path.parent.parent.name in _FOLDERS else None


def read(candidate: Candidate, options: ReadOptions) -> Iterator[Run]:
    path, root = candidate.path, _root_of(candidate.path)
    models: dict[str, dict[str, _Task]] = {}
    summaries, configs = [path] if candidate.suffix == ".csv" else [], []
    if root:
        names = {each.name for kind in _FOLDERS for each in root.glob(f"{kind}/*") if each.is_dir()}
        models = {name: _tasks_in(root, name) for name in sorted(names)}
        summaries = list(files_in(root / "summary", ".csv").values())
        configs = list(files_in(root / "configs", ".py").values())[-1:]
    elif not summaries:  # the file stands alone
        results = None if NUMBERED_ROWS.match(candidate.head) else path
        models["unknown"] = {path.stem: _Task(path.stem, [path], results)}
    config = _Config()
    for file in configs:
        config = convert(python_settings(read_text(file)), _Config, file)
    # A run that is resumed writes a summary each time.
    groups = _add_summary(summaries[-1], models) if summaries else {}
    for model, tasks in models.items():
        for task in tasks.values():
            task.config = _entry(config.datasets, task.name)
        yield run_in_folder(
            "opencompass",
            root or path.parent,
            model,
            tasks.values(),
            partial(_task, options.primary),
            [*summaries, *configs],
            groups=list(_group_claims(groups.get(model, {}), config, tasks)),
            members=known_groups(tasks),
            settings=_entry(config.models, model),
        )


def _entry(entries: list[JsonObject], name: str) -> JsonObject:
    return next((entry for entry in entries if entry.get("abbr") == name), {})


def _tasks_in(root: Path, model: str) -> dict[str, _Task]:
    results = files_in(root / "results" / model, ".json")
    tasks = {name: _Task(name, [file], file) for name, file in results.items()}
    found = files_in(root / "predictions" / model, ".json")
    # While it is being written, a file's name starts with "tmp_".
    found = {name.removeprefix("tmp_"): file for name, file in found.items()} | found
    for name in sorted(found, key=lambda name: (len(name), name)):
        shard = _SHARD.fullmatch(name)
        whole = name
        if shard and name not in results and (shard[1] in results or f"{shard[1]}_0" in found):
            whole = shard[1]
        if not name.startswith("tmp_") and (whole == name or whole not in found):
            tasks.setdefault(whole, _Task(whole, [])).files.append(found[name])
    return tasks


def _add_summary(
    path: Path, models: dict[str, dict[str, _Task]]
) -> dict[str, dict[str, dict[str, float]]]:
    """Gives the tasks their totals, and returns those of groups: by model, group and metric."""
    groups: dict[str, dict[str, dict[str, float]]] = {}
    for _, row in read_rows(path, _COLUMNS):
        name, version, metric, _ = (row.pop(column) for column in _COLUMNS)
        for model, cell in row.items():
            if metric and (total := number_in(cell)) is not None:
                tasks = models.setdefault(model, {})
                if version == "-":
                    groups.setdefault(model, {}).setdefault(name, {})[metric] = total
                else:
                    tasks.setdefault(name, _Task(name, [])).summary[metric] = total
    if not models:
        raise InputError("holds no results", "The run failed: see its logs.", path)
    return groups


def _group_claims(
    groups: dict[str, dict[str, float]], config: _Config, tasks: dict[str, _Task]
) -> Iterator[GroupClaim]:
    defined = {group.name: group for group in config.summarizer.summary_groups}
    for name, totals in groups.items():
        group = defined.get(name, _Group(name, []))
        members = group.subsets if all(as_text(each) in tasks for each in group.subsets) else []
        firsts = {next(iter(tasks[member].summary), "") for member in members}
        # An average is of each member's first metric, and is mostly listed under that name too.
        first = firsts.pop() if len(firsts) == 1 else ""
        named = {first if first and m in _AVERAGES else m: total for m, total in totals.items()}
        for metric, total in named.items():
            ways: Any = ("size-weighted mean" if group.weights else "plain mean",)
            yield GroupClaim(
                name, metric, total, members, ways, weights=group.weights, tolerance=_ROUNDING
            )


def _task(primary: str | None, logged: _Task) -> ToolTask:
    saved = read_json(logged.results, JsonObject) if logged.results else logged.summary
    totals = {k: v for k, v in saved.items() if type(v) in (int, float)}
    stated = (int(found[1]) for found in map(_REPEATS.search, totals) if found)
    repeats = next(stated, 1) if totals else int(logged.config.get("n", 1))
    details = _details(saved.get("details"), repeats)
    shards = [file for file in logged.files if file != logged.results]
    samples = [sample for file in shards for sample in _predictions(file)]
    declared = len(details) if samples and details else None
    if not samples and any("origin_prediction" in detail for detail in details):
        samples = [_sample_in(detail, logged.results or Path()) for detail in details]
    if len(samples) == len(details):
        verdicts = list(map(_add_details, samples, details))
    else:  # an option chosen by perplexity needs no reading
        verdicts = [s.output == s.expected if s.question.choices else None for s in samples]
    are_logged = len(samples) == len(details) and any(
        first_of(each, _VERDICTS) is not None for each in details
    )
    metrics = _metrics(totals, [verdict for verdict in verdicts if verdict is not None], are_logged)
    for sample, verdict in zip(samples, verdicts, strict=True):
        sample.values = {} if verdict is None else {metrics[0].metric: verdict}
    lacking = _unfinished(logged.name, shards)
    # The data set is asked once for each repeat.
    size = len(samples) if lacking or len(samples) % repeats else len(samples) // repeats
    keyed = [(place % size, sample) for place, sample in enumerate(samples)]
    # Its usual ARC is the development split, and not the one that others report.
    split = "validation" if _DEVELOPMENT.search(str(logged.config.get("path"))) else None
    task = named_task(logged.name, "opencompass", keyed, metrics, primary, split=split)
    task.rows_declared = declared
    task.warnings += (f"{name} is missing or unfinished" for name in lacking)
    task.partial = bool(lacking or logged.config.get("reader_cfg", {}).get("test_range"))
    others = saved.keys() - {*totals, "details", "type"}
    task.losses.note("dropped", "results that are no numbers", len(others))
    return task


def _unfinished(task: str, shards: list[Path]) -> list[str]:
    """Shards count up from 0. Nothing says which is the last."""
    names = {file.stem for file in shards}
    is_whole = names & {task, f"tmp_{task}"}
    wanted = [task] if is_whole else [f"{task}_{number}" for number in range(len(names))]
    return [f"{name}.json" for name in wanted if name not in names]


def _in_order(rows: JsonObject) -> list[Any]:
    return [rows[key] for key in sorted(filter(str.isdecimal, rows), key=int)]


def _predictions(path: Path) -> Iterator[Sample]:
    for number, row in enumerate(_in_order(read_json(path, JsonObject))):
        yield _sample(row, path, f"row {number}")


def _sample_in(detail: JsonObject, path: Path) -> Sample:
    """Most details repeat the prompt and the reply."""
    reply = detail["origin_prediction"]
    if isinstance(reply, dict):  # each option with its perplexity
        options = {f"label: {k}": v for k, v in reply.items() if isinstance(v, dict)}
        return _sample(options | {"prediction": detail["predictions"]}, path, "details")
    return _sample({"origin_prompt": detail.get("prompt"), "prediction": reply}, path, "details")


def _sample(logged: JsonObject, path: Path, place: str) -> Sample:
    row = convert(logged, _Row, path, place)
    labelled = {k[7:]: logged[k] for k in sorted(logged) if k.startswith("label: ")}
    options = convert(labelled, dict[str, _Option], path, place) if labelled else {}
    texts = [option.prompt for option in options.values()]
    # The prompt logged for such a row ends with its first option.
    prompt = re.sub(r"\s*\S*\Z", "", commonprefix(texts), count=1) if texts else _prompt(row)
    sample = asked(prompt, row.gold)
    sample.reply(row.prediction or [""] if isinstance(row.prediction, list) else [row.prediction])
    if texts:
        sample.question.choices = [text[len(prompt) :].strip() for text in texts]
        sample.answer.other = {"PPL": {label: each.PPL for label, each in options.items()}}
    return sample


def _prompt(row: _Row) -> str | list[JsonObject]:
    if not isinstance(row.origin_prompt, list):
        return row.origin_prompt or ""
    turns = [_Turn("user", each) if isinstance(each, str) else each for each in row.origin_prompt]
    return as_prompt([(_ROLES.get(t.role, t.role), t.prompt or t.content or "") for t in turns])


def _details(saved: Any, repeats: int) -> list[JsonObject]:
    """One for each row of the predictions."""
    rows = _in_order(saved) if isinstance(saved, dict) else saved if isinstance(saved, list) else []
    if not all(isinstance(row, dict) for row in rows):
        return []
    if not rows or "example_abbr" not in rows[0]:
        return rows
    return [_of_repeat(row, turn, repeats) for turn in range(repeats) for row in rows]


def _of_repeat(row: JsonObject, turn: int, repeats: int) -> JsonObject:
    """From 0.4.1 a row is a question, and holds a list of details, or a list for each field."""
    lists = {k: v for k, v in row.items() if isinstance(v, list) and len(v) == repeats}
    own = row | {key: values[turn] for key, values in lists.items()}
    return own["predictions"] if isinstance(own.get("predictions"), dict) else own


def _add_details(sample: Sample, detail: JsonObject) -> bool | None:
    """Returns the row's verdict, or else whether its two answers are the same."""
    verdict = first_of(detail, _VERDICTS)
    extracted = first_of(detail, ("predictions", "pred"))
    reference = first_of(detail, ("references", "refr", "answer", "answers"))
    if reference is not None:  # the gold, as the evaluator prepared it
        sample.expect_logged(reference)
    sample.answer.extracted = None if extracted == sample.output else extracted
    if verdict is None:
        return None if None in (extracted, reference) else bool(extracted == reference)
    if verdict not in (0, 1):
        raise TypeError(f"a row's verdict is {verdict!r}, not true or false")
    return bool(verdict)


def _metrics(totals: JsonObject, verdicts: list[bool], are_logged: bool) -> list[HarnessMetric]:
    """The first metric is that of the verdicts. A run does not say which of its totals that is."""
    metrics = [
        plain_metric(
            name,
            total,
            rule=percentage,
            other_rules={"as a share of 1": mean},
            tolerance=_ROUNDING if total > 1 and round(total, 2) == total else TOLERANCE,
        )
        for name, total in sorted(totals.items())
    ]
    metrics.sort(
        key=lambda m: (
            "G-Pass" in m.name,
            not _OF_VERDICTS.search(m.name),
            not m.is_given_by(verdicts),
        )
    )
    # Some people's own evaluators give shares, which only the rows can show.
    in_shares = any(verdicts) and any(math.isclose(t, mean(verdicts)) for t in totals.values())
    for metric in metrics:
        metric.in_percent = not in_shares
    is_theirs = metrics and (
        metrics[0].is_given_by(verdicts) or metrics[0].name.startswith("accuracy")
    )
    if verdicts and not is_theirs and (are_logged or not metrics):
        metrics.insert(0, plain_metric("correct"))
    if verdicts:
        metrics[0].certain = are_logged
    return metrics


ADAPTER = Adapter(
    name="opencompass",
    title="OpenCompass",
    reads="predictions, results and summaries",
    recognise=recognise,
    read=read,
)
