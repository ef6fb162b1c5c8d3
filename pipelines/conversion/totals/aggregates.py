"""The ways in which harnesses turn per-row values into a total, and its standard error."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from evalpack.conversion.totals import Member, NotRecomputableError

Aggregate = Callable[[Sequence[Any]], float]

BOOTSTRAPPED = "it is bootstrapped, so it depends on the harness's random draws"


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def mean_of_numbers(values: Sequence[float]) -> float:
    numbers = [value for value in values if not math.isnan(value)]
    return mean(numbers) if numbers else math.nan


def mean_of_items(values: Sequence[Any]) -> float:
    """Each item of a list counts once, as each instruction does in IFEval."""
    return mean(_items(values))


def _items(values: Sequence[Any]) -> Sequence[Any]:
    if list not in set(map(type, values)):  # spares a copy of millions
        return values
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def stderr_of_mean(values: Sequence[Any]) -> float:
    items = _items(values)
    centre, count = mean(items), len(items)
    return math.sqrt(sum((item - centre) ** 2 for item in items) / (count - 1) / count)


def chance_of(passes: int, k: int, attempts: Sequence[float]) -> float:
    """That `k` of one case's `attempts` hold at least so many `passes`. With 1, it is pass@k."""
    right, wrong = attempts.count(1), len(attempts) - attempts.count(1)
    draws = sum(math.comb(right, n) * math.comb(wrong, k - n) for n in range(passes, k + 1))
    return draws / math.comb(len(attempts), k)


def upper_median(values: Sequence[float]) -> float:
    return sorted(values)[len(values) // 2]


def perplexity(log_probabilities: Sequence[float]) -> float:
    try:
        return math.exp(-mean(log_probabilities))
    except OverflowError:
        return math.inf


def weighted_perplexity(pairs: Sequence[Sequence[float]]) -> float:
    return perplexity([_per_unit(pairs)])


def bits_per_byte(pairs: Sequence[Sequence[float]]) -> float:
    return -_per_unit(pairs) / math.log(2)


def _per_unit(pairs: Sequence[Sequence[float]]) -> float:
    """Pairs are (log-probability, number of words or bytes)."""
    return sum(float(pair[0]) for pair in pairs) / sum(pair[1] for pair in pairs)


def _f1_by_label(pairs: Sequence[Sequence[Any]]) -> dict[Any, float]:
    """Pairs are (gold, predicted)."""
    hits = Counter(gold for gold, predicted in pairs if gold == predicted)
    mentions = Counter(label for pair in pairs for label in pair)
    return {label: 2 * hits[label] / count for label, count in mentions.items()}


def binary_f1(pairs: Sequence[Sequence[Any]]) -> float:
    return _f1_by_label(pairs).get(1, 0.0)


def macro_f1(pairs: Sequence[Sequence[Any]]) -> float:
    return mean(list(_f1_by_label(pairs).values()))


def weighted_f1(pairs: Sequence[Sequence[Any]]) -> float:
    by_label = _f1_by_label(pairs)
    return mean([by_label[gold] for gold, _ in pairs])


def micro_f1(pairs: Sequence[Sequence[Any]]) -> float:
    return mean([gold == predicted for gold, predicted in pairs])


def highest_f1(pairs: Sequence[Sequence[Any]]) -> float:
    return max(_f1_by_label(pairs).values())


def one_against_rest(f1: Aggregate, pairs: Sequence[Sequence[Any]]) -> float:
    """The mean of `f1` over the labels, each as a task of yes or no."""
    labels = {label for pair in pairs for label in pair}
    return mean([f1([(gold == n, predicted == n) for gold, predicted in pairs]) for n in labels])


def percentage(values: Sequence[float]) -> float:
    return 100 * mean(values)


# A metric called "f1" may be any of these, whatever the harness's own default.
F1_KINDS: dict[str, Aggregate] = {
    "binary F1": binary_f1,
    "macro F1": macro_f1,
    "weighted F1": weighted_f1,
    "micro F1": micro_f1,
}
# What a task's own aggregation mostly turns out to be, when it is not the mean.
USUAL_KINDS: dict[str, Aggregate] = {"mean, as a percentage": percentage, "sum": sum, **F1_KINDS}


def matthews(pairs: Sequence[Sequence[Any]]) -> float:
    golds, predictions = Counter(pair[0] for pair in pairs), Counter(pair[1] for pair in pairs)
    total, hits = len(pairs), sum(gold == predicted for gold, predicted in pairs)
    covariance = hits * total - sum(count * predictions[label] for label, count in golds.items())
    spreads = (total**2 - sum(n**2 for n in counts.values()) for counts in (golds, predictions))
    scale = math.sqrt(math.prod(spreads))
    return covariance / scale if scale else 0.0


def brier(pairs: Sequence[Sequence[Any]]) -> float:
    """Pairs are (gold index, probabilities), the latter maybe as NumPy prints them."""
    errors = []
    for gold, spelled in pairs:
        shares = (
            spelled.strip("[]").replace(",", " ").split() if isinstance(spelled, str) else spelled
        )
        errors.append(sum((float(p) - (index == gold)) ** 2 for index, p in enumerate(shares)))
    return mean(errors)


def translation_score(
    name: str, outputs: Sequence[str], references: Sequence[Sequence[str]]
) -> float:
    """`references` are streams: each has one reference for every output."""
    from sacrebleu.metrics.bleu import BLEU
    from sacrebleu.metrics.chrf import CHRF
    from sacrebleu.metrics.ter import TER

    metrics: dict[str, Callable[[], Any]] = {
        "bleu": lambda: BLEU(force=True),
        "chrf": CHRF,
        "chrf++": lambda: CHRF(word_order=2),
        "ter": TER,
    }
    if name not in metrics:
        raise NotRecomputableError(f"evalpack does not know the metric {name}")
    return float(metrics[name]().corpus_score(outputs, references).score)


def translation(name: str, pairs: Sequence[Sequence[Any]]) -> float:
    """Pairs are (references, output), where either may be one text or a list."""
    references = [[pair[0]] if isinstance(pair[0], str) else pair[0] for pair in pairs]
    outputs = [pair[1] if isinstance(pair[1], str) else pair[1][0] for pair in pairs]
    return translation_score(name, outputs, list(zip(*references, strict=False)))


def stderr_of_plain_mean(stderrs: Mapping[str, Member]) -> float:
    """From lm-eval 0.4.13, for a group whose tasks weigh alike."""
    return math.hypot(*(stderr.value for stderr in stderrs.values())) / len(stderrs)


def pooled_stderr(stderrs: Mapping[str, Member]) -> float:
    """From lm-eval 0.4.2. Before, it depended on an order of tasks that no run records."""
    total = sum(size for _, size in stderrs.values())
    squares = sum((size - 1) * size * stderr**2 for stderr, size in stderrs.values())
    return math.sqrt(squares / (total - len(stderrs)) / total)


def pooled_by_level(
    group: str, members: Mapping[str, Sequence[str]], stderrs: Mapping[str, Member]
) -> float:
    """lm-eval 0.4.2 and 0.4.3 pool a group's subgroups, not the tasks within them."""

    def level(name: str, above: tuple[str, ...]) -> Member | None:
        if name not in members or name in above:
            return stderrs.get(name)
        below = {each: found for each in members[name] if (found := level(each, (*above, name)))}
        size = sum(found.size for found in below.values())
        return Member(pooled_stderr(below), size) if below else None

    top = level(group, ())
    return top.value if top else math.nan
