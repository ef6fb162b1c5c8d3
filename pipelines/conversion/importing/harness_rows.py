"""For a harness that logs no task's config, so that only names tell what a task and a total are."""

import math
import re
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any

from evalpack.conversion.importing.harness import HarnessMetric, Sample, harness_task
from evalpack.conversion.interface import SourceDataset, ToolTask
from evalpack.conversion.totals import Claim
from evalpack.conversion.totals.aggregates import chance_of, mean, mean_of_items, percentage
from evalpack.conversion.totals.rules import over_cases
from evalpack.ids import case_id
from evalpack.spec.model import JsonObject

# pass@2, acc_pass^2, G-Pass@4_0.75 and mG-Pass@4
OF_ATTEMPTS = re.compile(
    r"(?:(?P<of>.+)_|\w+/)?(?P<kind>(?:m?G-)?pass[@^])(?P<k>\d+)(?:_(?P<share>[\d.]+))?",
    re.IGNORECASE,
)
# By the names in EvalScope, OpenCompass, HELM and evalchemy, in lower case and joined by "_".
# The first that fits holds. A group named `subset` marks a part of its data set.
_SOURCES = {
    r"(demo_)?gsm(8k)?": ("openai/gsm8k", "main"),
    r"mmlu_pro(_(subject_|subset_)?(?!all)(?P<subset>[a-z_]+))?": ("TIGER-Lab/MMLU-Pro", None),
    r"(lukaemon_mmlu|mmlu(_subject)?)_(?!redux|cf|pro_)(?P<subset>[a-z_]+)": ("cais/mmlu", None),
    r"(openai_)?human_?eval": ("openai/openai_humaneval", None),
    r"human_?eval_?plus": ("evalplus/humanevalplus", None),
    r"mbpp_?plus": ("evalplus/mbppplus", None),
    r"aime_?(20)?24": ("HuggingFaceH4/aime_2024", None),
    r"aime_?(20)?25(_aime2025_(?P<subset>i+))?": ("math-ai/aime25", None),
    r"mbpp(_base)?": ("google-research-datasets/mbpp", "full"),
    r"(arc_)?arc_e(asy)?": ("allenai/ai2_arc", "ARC-Easy"),
    r"(arc_)?arc_c(hallenge)?": ("allenai/ai2_arc", "ARC-Challenge"),
    r"bbh_(?P<subset>[a-z_]+)": ("lukaemon/bbh", None),
    r"math_?500(_(?P<subset>level_\d))?|math_prm800k_500": ("HuggingFaceH4/MATH-500", None),
    r"gpqa_?diamond|gpqa_subset_gpqa_diamond.*": ("Idavidrein/gpqa", "gpqa_diamond"),
    r"ifeval": ("google/IFEval", None),
    r"(commonsense_dataset_)?hellaswag": ("Rowan/hellaswag", None),
    r"(commonsense_dataset_)?openbookqa": ("allenai/openbookqa", "main"),
    r"winogrande": ("allenai/winogrande", "winogrande_xl"),
    r"commonsense_qa": ("tau/commonsense_qa", None),
    r"boolq": ("google/boolq", None),
    r"piqa": ("baber/piqa", None),
    r"drop": ("EleutherAI/drop", None),
    r"simple_?qa": ("basicv8vc/SimpleQA", None),
    r"hle(_.+)?": ("cais/hle", None),
    r"trivia_?qa": ("mandarjoshi/trivia_qa", None),
    r"ceval_.+": ("ceval/ceval-exam", None),
    r"cmmlu_.+": ("haonan-li/cmmlu", None),
    r"mmmu_(?!pro).+": ("MMMU/MMMU", None),
}
_GROUPS = {"cais/mmlu": "mmlu", "TIGER-Lab/MMLU-Pro": "mmlu-pro", "lukaemon/bbh": "bbh"}


def asked(prompt: str | list[JsonObject], gold: Any) -> Sample:
    sample = Sample(id=case_id(None, (prompt, gold)), prompt=prompt)
    sample.expect_logged(gold)
    return sample


def as_prompt(turns: Sequence[tuple[str, str]]) -> str | list[JsonObject]:
    """Each turn is a role and its text. One turn is a plain prompt."""
    if len(turns) > 1:
        return [{"role": role, "content": text} for role, text in turns]
    return turns[0][1] if turns else ""


def plain_metric(name: str, reported: Any = None, **fields: Any) -> HarnessMetric:
    """One whose total is the mean, unless `fields` give another rule."""
    return HarnessMetric(name, reported, **{"rule": mean_of_items, "name": name, **fields})


def named_task(
    name: str,
    tool: str,
    rows: Iterable[tuple[Hashable, Sample]],
    metrics: list[HarnessMetric],
    primary: str | None,
    raw_rows: Iterable[Any] = (),
    split: str | None = None,
) -> ToolTask:
    """Rows with one key are attempts at one question. `raw_rows` has one for each question.

    A metric that no row logs stays a total, and is no grader. If all are so, the first leaves each
    reply unscored. The values of one that is not `certain` are our own comparison of answers, and
    are kept only if they give its total.
    """
    questions: dict[Hashable, list[Sample]] = {}
    for key, sample in rows:
        questions.setdefault(key, []).append(sample)
    values = [sample.values for attempts in questions.values() for sample in attempts]
    logged = set(chain.from_iterable(values))
    for guess in (metric for metric in metrics if not metric.certain):
        if not guess.is_given_by([row[guess.metric] for row in values if guess.metric in row]):
            logged.discard(guess.metric)
            for row in values:
                row.pop(guess.metric, None)
    samples = [_with_repeats(*attempts) for attempts in questions.values()]
    most_attempts = max(map(len, questions.values()), default=0)
    graded = [metric for metric in metrics if metric.metric in logged]
    graders = graded or metrics[:1] or [plain_metric("score")]
    task = harness_task(name, tool, samples, graders, primary)
    scored = [metric.metric for metric in graded]
    task.claims = [
        total if total.metric in logged else _unlogged(total, scored, most_attempts)
        for total in metrics
    ]
    task.origin = known_source(name, list(raw_rows), split)
    return task


def _with_repeats(first: Sample, *others: Sample) -> Sample:
    first.repeats = others
    for other in others:
        other.answer.prompt = None if other.prompt == first.prompt else other.prompt
    return first


def _unlogged(total: HarnessMetric, scored: list[str], most_attempts: int) -> Claim:
    found = OF_ATTEMPTS.fullmatch(total.metric) if scored else None
    if found and (of := found["of"] or scored[0]) in scored and int(found["k"]) <= most_attempts:
        return over_attempts(total, of)
    if most_attempts:
        total.rule = "the rows hold no value for it"
    return total


def over_attempts(total: Claim, metric: str) -> Claim:
    """`total` is named as `OF_ATTEMPTS`, and made of each case's scores by `metric`."""
    if not (found := OF_ATTEMPTS.fullmatch(total.metric)):
        raise ValueError(f"{total.metric} is no pass@k")
    chance = partial(_chance, found["kind"].lower(), int(found["k"]), float(found["share"] or 0))
    rule = over_cases(metric, chance, percentage if total.in_percent else mean)
    return Claim(
        total.metric, total.reported, rule, tolerance=total.tolerance, in_percent=total.in_percent
    )


def _chance(kind: str, k: int, share: float, attempts: Sequence[float]) -> float:
    """That one of `k` attempts passes, or all, or a `share`. mG-Pass averages those over a half."""
    if kind == "mg-pass@":
        return 2 / k * sum(chance_of(n, k, attempts) for n in range(math.ceil(k / 2) + 1, k + 1))
    return chance_of(k if kind == "pass^" else max(math.ceil(k * share), 1), k, attempts)


def known_source(task: str, rows: list[Any], split: str | None = None) -> SourceDataset | None:
    """`rows` are the cases' raw rows, as far as the harness keeps them."""
    name = re.sub(r"[\W_]+", "_", task.lower())
    for pattern, (dataset, config) in _SOURCES.items():
        if found := re.fullmatch(pattern, name):
            subset = found.groupdict().get("subset", config)
            return SourceDataset(dataset, subset, split, rows, is_copy=True)
    return None


def known_groups(tasks: Iterable[str]) -> dict[str, list[str]]:
    """The tasks that are subsets of one data set, as MMLU's subjects are, by that set's name."""
    groups: dict[str, list[str]] = {}
    for task in tasks:
        source = known_source(task, [])
        if source and (name := _GROUPS.get(source.dataset)):
            groups.setdefault(name, []).append(task)
    return groups
