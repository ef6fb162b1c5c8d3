"""What a run asked, spent and scored."""

from collections.abc import Container, Iterator
from math import fsum

from msgspec import Struct

from evalpack.grading.report import GradeReport
from evalpack.providers.journal import Journal
from evalpack.spec.model import ResultSet
from evalpack.wording import Report


class Spend(Struct, omit_defaults=True):
    """A total is None unless it is known for every reply."""

    replies: int
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None

    def text(self) -> str:
        tokens = "tokens unknown"
        if self.input_tokens is not None:
            tokens = f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out"
        replies = "1 reply" if self.replies == 1 else f"{self.replies:,} replies"
        return f"{replies}, {tokens}, {dollars(self.cost)}"


class RunReport(Report, kw_only=True):
    """`is_complete` is false where the same command would make more calls."""

    graded: GradeReport
    is_complete: bool
    stopped: str | None
    calls_made: int
    answers_reused: int
    truncated: int
    model: Spend
    judges: Spend
    repeats: dict[str, float]  # pass@k and pass^k
    warnings: list[str] = []

    def lines(self) -> Iterator[str]:
        *scores, written = self.graded.lines()
        yield from scores
        yield from (f"  {name}: {rate:.2%}" for name, rate in self.repeats.items())
        yield f"model: {self.model.text()}"
        if self.answers_reused:
            yield f"  {self.answers_reused:,} were kept from before (--restart asks again)"
        if self.judges.replies:
            yield f"judges: {self.judges.text()}"
        if self.stopped:
            yield f"stopped: {self.stopped}"
        yield written


def dollars(cost: float | None) -> str:
    return "cost unknown" if cost is None else f"${cost:,.{2 if cost >= 1 else 6}f}"


def spend_of(journal: Journal, keys: Container[str]) -> Spend:
    """With the replies that were paid for and then asked again."""
    replies = [(e.reply.usage, e.cost) for e in journal.history if e.reply and e.key in keys]
    spend = Spend(len(replies))
    usages = [usage for usage, _ in replies if usage]
    if replies and len(usages) == len(replies):
        spend.input_tokens = sum(usage.input_tokens for usage in usages)
        spend.output_tokens = sum(usage.output_tokens for usage in usages)
    costs = [cost for _, cost in replies if cost is not None]
    if replies and len(costs) == len(replies):
        spend.cost = fsum(costs)
    return spend


def repeat_rates(graded: ResultSet, attempts: int) -> dict[str, float]:
    """Given only where every case has all its attempts."""
    cases = {result.test_case_id for result in graded.results}
    if attempts == 1 or len(graded.results) != attempts * len(cases):
        return {}
    from evalpack.scoring.benchmark_scores import in_memory, repeat_scores

    return {score.metric: score.value or 0.0 for score in [*repeat_scores(in_memory(graded))][-2:]}
