"""The EvalPort documents as types. Rules that a type cannot state are in `rules`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, TypeVar

from msgspec import Meta, Struct, field

SPEC_VERSION = "1.0.0-rc.5"

T = TypeVar("T")

# A field may be left out, but never null. So it reads as None in Python while the decoder,
# which sees the bare type, refuses a null.
if TYPE_CHECKING:
    Omittable: TypeAlias = T | None
else:
    Omittable = Annotated[T, "omittable"]

Text = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Weight = Annotated[float, Meta(ge=0)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
JsonObject = dict[str, Any]


class Record(
    Struct, omit_defaults=True, forbid_unknown_fields=True, repr_omit_defaults=True, gc=False
):
    """Base of the spec's objects, which refuse unknown keys and hold no cycles."""


class Grader(Record):
    id: Text
    type: Text
    params: Omittable[JsonObject] = None
    weight: Omittable[Weight] = None
    description: Omittable[str] = None


class Provider(Record, kw_only=True):
    model: Omittable[str] = None
    api_base: Omittable[str] = None
    api_key_env: Omittable[str] = None
    temperature: Omittable[float] = None
    max_tokens: Omittable[Positive] = None
    extra: Omittable[JsonObject] = None


class TestCase(Record, kw_only=True):
    __test__ = False  # pytest would collect the name

    id: Text
    input: Text | Annotated[list[str], Meta(min_length=1)]
    expected_output: Omittable[str] = None
    graders: Annotated[list[Text | Grader], Meta(min_length=1)]
    context: Omittable[list[str]] = None
    retrieval_context: Omittable[list[str]] = None
    tools_called: Omittable[list[str]] = None
    expected_tools: Omittable[list[str]] = None
    tags: Omittable[list[str]] = None
    provider: Omittable[Provider] = None
    params: Omittable[JsonObject] = None
    timeout_ms: Omittable[Positive] = None
    weight: Omittable[Weight] = None
    metadata: Omittable[JsonObject] = None


def joined_input(case: TestCase) -> str:
    """The one message that EvalPort's runner sends."""
    return case.input if isinstance(case.input, str) else "\n".join(case.input)


class Defaults(Record, kw_only=True):
    timeout_ms: Omittable[Positive] = None
    weight: Omittable[Weight] = None


class Retry(Record, kw_only=True):
    max_attempts: Omittable[Positive] = None
    backoff_ms: Omittable[Annotated[int, Meta(ge=100)]] = None


class Config(Record, kw_only=True):
    provider: Omittable[Provider] = None
    defaults: Omittable[Defaults] = None
    parallel: Omittable[Positive] = None
    retry: Omittable[Retry] = None


class Suite(Record, kw_only=True):
    schema: Omittable[str] = field(default=None, name="$schema")
    version: str
    id: Text
    name: Omittable[str] = None
    description: Omittable[str] = None
    tags: Omittable[list[str]] = None
    config: Omittable[Config] = None
    metadata: Omittable[JsonObject] = None
    graders: Omittable[list[Grader]] = None
    test_cases_file: Omittable[str] = None
    # Empty only until `test_cases_file` has been read.
    test_cases: Annotated[list[TestCase], Meta(min_length=1)] = []


class GraderResult(Record):
    grader_id: Text
    type: str
    score: Fraction | None
    passed: bool
    reason: Omittable[str] = None
    metadata: Omittable[JsonObject] = None


class ResultError(Record, kw_only=True):
    type: Omittable[Literal["timeout", "provider_error", "runner_error"]] = None
    message: Omittable[str] = None
    code: Omittable[str | int] = None
    retryable: Omittable[bool] = None


class Result(Record):
    test_case_id: Text
    passed: bool
    grader_results: list[GraderResult]
    actual_output: Omittable[str] = None
    attempt: Omittable[Positive] = None
    completed_at: Omittable[str] = None
    duration_ms: Omittable[Count] = None
    error: Omittable[ResultError] = None
    metadata: Omittable[JsonObject] = None


class RunProvider(Record, kw_only=True):
    model: Omittable[str] = None
    api_base: Omittable[str] = None
    temperature: Omittable[float] = None
    max_tokens: Omittable[int] = None
    extra: Omittable[JsonObject] = None


class Runner(Record):
    name: Omittable[str] = None
    version: Omittable[str] = None


class Group(Record, kw_only=True):
    group_id: Text
    parent_group_id: Omittable[Text] = None
    role: Omittable[str] = None
    label: Omittable[str] = None
    sequence: Omittable[Count] = None


class GraderSummary(Record, kw_only=True, forbid_unknown_fields=False):
    passed: Omittable[int] = None
    failed: Omittable[int] = None
    avg_score: Omittable[float] = None


class Summary(Record, kw_only=True):
    total: Omittable[Count] = None
    passed: Omittable[Count] = None
    failed: Omittable[Count] = None
    skipped: Omittable[Count] = None
    pass_rate: Omittable[Fraction] = None
    avg_score: Omittable[Fraction] = None
    duration_ms: Omittable[Count] = None
    by_grader: Omittable[dict[str, GraderSummary]] = None


class ResultSet(Record, kw_only=True):
    schema: Omittable[str] = field(default=None, name="$schema")
    version: str
    suite_id: Text
    suite_version: Omittable[str] = None
    run_id: Text
    started_at: str
    completed_at: Omittable[str] = None
    provider: Omittable[RunProvider] = None
    runner: Omittable[Runner] = None
    isolation: Omittable[str] = None
    group: Omittable[Group] = None
    summary: Omittable[Summary] = None
    metadata: Omittable[JsonObject] = None
    results: Annotated[list[Result], Meta(min_length=1)]


CaseGraders = dict[str, dict[str, Grader]]


def case_graders(suite: Suite) -> CaseGraders:
    """Each case's graders by id, with references resolved."""
    shared = {grader.id: grader for grader in suite.graders or ()}
    return {
        case.id: {
            grader.id: grader
            for entry in case.graders
            for grader in [shared[entry] if isinstance(entry, str) else entry]
        }
        for case in suite.test_cases
    }


def case_weights(*suites: Suite) -> dict[str, float]:
    """How much each case counts in a score, where not 1. Empty where all count alike."""
    weights: dict[str, float] = {}
    for suite in suites:
        defaults = suite.config.defaults if suite.config else None
        usual = 1.0 if defaults is None or defaults.weight is None else defaults.weight
        weights |= {c.id: usual if c.weight is None else c.weight for c in suite.test_cases}
    if len(set(weights.values())) < 2:
        return {}
    return {name: weight for name, weight in weights.items() if weight != 1}
