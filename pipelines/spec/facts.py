"""What evalpack keeps under `metadata.evalpack`, as a typed record for each kind of owner.

A key that a record does not name stays in the document untouched. An adapter with keys of its own
adds them in a subclass.
"""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import msgspec
from msgspec import Struct

from evalpack.errors import InputError
from evalpack.spec.metadata import OURS, stored_facts
from evalpack.spec.model import Grader, JsonObject, Weight

TotalStatus = Literal["matches", "differs", "cannot be recomputed"]

# The metric that tells a wrong answer from none, and gives the scores over attempted cases.
ATTEMPTED = "attempted"


class Facts(Struct, omit_defaults=True, kw_only=True, gc=False):
    # A row's facts only describe it, so one of the wrong type is passed over. Those of a whole
    # suite or run change its score, so there it is an error.
    is_strict: ClassVar[bool] = False

    @classmethod
    def of(cls, metadata: JsonObject | None, file: Path | str | None = None) -> Self:
        """All defaults for another tool's document."""
        stored = stored_facts(metadata)
        try:
            return msgspec.convert(stored, cls) if stored else cls()
        except msgspec.ValidationError as error:
            if cls.is_strict:
                fix = "Correct it, or make the file again."
                raise InputError(f"`metadata.{OURS}` is unusable: {error}", fix, file) from error
        usable: JsonObject = {}
        for name, value in stored.items():
            usable |= cls._usable(name, value)
        return msgspec.convert(usable, cls)

    @classmethod
    def of_each(cls, metadata: list[JsonObject | None]) -> list[Self]:
        """As `of`, but several times as fast."""
        try:
            return msgspec.convert(list(map(stored_facts, metadata)), list[cls])  # type: ignore[valid-type]
        except msgspec.ValidationError:
            return list(map(cls.of, metadata))

    @classmethod
    def _usable(cls, name: str, value: Any) -> JsonObject:
        """A number may stand for a name, as in a subset called 2024."""
        for form in (value, str(value)) if isinstance(value, int | float) else (value,):
            try:
                msgspec.convert({name: form}, cls)
            except msgspec.ValidationError:
                continue
            return {name: form}
        return {}

    def added_to(self, metadata: JsonObject | None = None) -> JsonObject | None:
        """A copy, since records may share their metadata. Defaults are not written."""
        if not (own := msgspec.to_builtins(self)):
            return metadata
        return {**metadata, OURS: stored_facts(metadata) | own} if metadata else {OURS: own}


class BenchmarkFacts(Facts, kw_only=True):
    """What a suite passes on to its results."""

    is_strict: ClassVar[bool] = True

    benchmark: str | None = None
    averaging: str | None = None  # "cases" or "subsets"
    harmonic_mean: bool = False  # of the subsets is reported too
    license: JsonObject | None = None
    source: JsonObject | None = None
    demo: bool = False


class SuiteFacts(BenchmarkFacts, kw_only=True):
    content_hash: str | None = None
    reader: str | None = None  # the handler that decides in place of our patterns
    metrics: list[Grader] = []  # partial credit, which never decides `passed`
    protocol: JsonObject | None = None
    answer_kind: str | None = None
    citation: str | None = None
    variant: JsonObject | None = None
    partial: bool = False
    requires: list[str] = []  # "images" and "tools", where cases cannot be solved without them
    imported_from: str | None = None


class Total(Struct, kw_only=True, omit_defaults=True):
    """A figure that a framework reported, beside the one that its rows give."""

    task: str
    metric: str
    reported: Any
    recomputed: float | str | None  # "NaN" and "Infinity" are text
    status: TotalStatus
    reason: str | None = None
    reported_stderr: Any = None
    recomputed_stderr: float | str | None = None
    stderr_status: TotalStatus | None = None
    stderr_reason: str | None = None
    lower_is_better: bool = False
    higher_is_better: bool = False
    is_group: bool = False
    in_percent: bool = False  # where it is a share, the framework gives it from 0 to 100


class RunFacts(BenchmarkFacts, kw_only=True):
    """Of a result set."""

    tags: dict[str, str] = {}  # what tells it from other runs of its model
    shots: Any = None
    chat_template: bool | None = None  # whether the harness put the prompts through one
    primary: str | None = None  # the grader that decides `passed`
    lower_is_better: list[str] = []
    higher_is_better: list[str] = []
    suite_cases: int | float | None = None
    case_weights: dict[str, Weight] = {}
    provisional: int = 0
    totals: list[Total] = []
    started_at_source: str | None = None
    settings: JsonObject | None = None  # of the task
    run_settings: JsonObject | None = None
    run_duration_ms: int | None = None
    run: JsonObject | None = None  # of `evalpack run`, which resumes by it
    judges: Any = None
    regraded_from: JsonObject | None = None


class GroupFacts(Facts, kw_only=True):
    """What a result repeats of its case, so that it can be grouped without its suite."""

    subset: str | None = None
    cluster: str | None = None


class Tool(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A function that the model may call."""

    name: str
    description: str = ""
    parameters: JsonObject = {}  # a JSON Schema


class ToolCall(Struct, frozen=True):
    name: str
    arguments: JsonObject | str  # the model's own text, where that is no JSON object


class CaseFacts(GroupFacts, kw_only=True):
    row: int | None = None  # in the source's split, from 0
    source_id: str | None = None
    question_span: list[int] | None = None  # where the bare question stands in the prompt
    choices: list[str] | None = None
    order: list[int] | None = None  # where shuffled: the source's index of each choice shown
    references: Any = None  # every right answer
    instructions: Any = None  # IFEval's
    images: list[str] | None = None  # data URLs, shown before the text of the last user message
    tools: list[Tool] | None = None
    # Of an imported case.
    target: str | None = None  # the harness's own, where the catalogue's answer took its place
    original_id: str | None = None
    original_input: Any = None
    original_expected: Any = None
    prompt_missing: bool = False
    media: str | None = None  # the source's field of images or audio, which the case does not keep
    recorded_output: Any = None  # an answer that a data set holds, with no score
    turns: Any = None  # of a simulated conversation, which is not itself the prompt


class ResultFacts(GroupFacts, kw_only=True):
    answer: str | None = None  # what was read
    truncated: bool = False
    unreadable: bool = False
    refused: bool = False
    provisional: bool = False  # a grader that was not run could turn the verdict
    usage: JsonObject | None = None
    model: str | None = None
    tool_calls: list[ToolCall] | None = None  # made beside the reply's text, in order
    # Of an imported result.
    extracted: Any = None  # what the harness read, by filter
    chosen: int | None = None  # the likeliest option
    logprobs: Any = None
    replies: Any = None  # all of them, where the harness drew several


class ScoreFacts(Facts, kw_only=True):
    """Of one grader's result."""

    value: Any = None  # the metric for this row, where the native value runs the other way
    out_of: int | None = None  # how many checks the score is a share of
    followed: list[bool] | None = None
    judge: JsonObject | None = None
    reply: str | None = None  # the judge's
    error: bool = False
    skipped: bool = False
