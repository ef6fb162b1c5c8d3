"""What an adapter gives and gets. It only translates: the import and export stages do the rest."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field

from evalpack.conversion.candidate import Candidate
from evalpack.conversion.losses import Losses
from evalpack.conversion.totals import Claim, GroupClaim
from evalpack.errors import InputError
from evalpack.files.text import too_deep, too_large
from evalpack.spec.facts import RunFacts
from evalpack.spec.model import JsonObject, Result, ResultSet, Runner, RunProvider, Suite

if TYPE_CHECKING:
    from evalpack.scoring.run_scores import RunScore


class Match(IntEnum):
    """How surely a file is an adapter's. Surer files are read first, and claim their inputs."""

    NONE = 0
    GUESS = 1  # a plain table: read only when the user names the file or the format
    LOOKALIKE = 2  # as `PART`, but another format may have the same shape, and then comes first
    PART = 3  # usually belongs to a lead file: read alone if none claims it
    LEAD = 4  # a results file, a log or a config


class ReadOptions(Struct, frozen=True):
    primary: str | None = None  # the grader that decides, where the tool has no pass rule
    allow_outside_files: bool = False  # follow references out of the input's folder


class SourceDataset(Struct):
    """The data set behind a task, by which it is known in the catalogue."""

    dataset: str
    config: str | None = None
    split: str | None = None
    rows: list[Any] = []  # each case's raw row, where the tool logs them
    is_copy: bool = False  # the tool has its own copy of the data set, whose rows may not fit

    def __post_init__(self) -> None:
        if not isinstance(self.dataset, str):
            raise TypeError("the name of a task's data set is not text")


class ToolTask(Struct, kw_only=True):
    """A suite, the results of one model on it, or only the totals that a tool reported.

    Prompts, answers, `metadata.conversation` and `metadata.evalpack` stay verbatim. The stage
    cleans all else of keys and private paths, and `metadata.evalpack.settings` too.
    """

    name: str
    suite: Suite | None = None
    results: list[Result] = []
    claims: list[Claim] = []
    provider: RunProvider | None = None  # where it differs from the run's
    facts: RunFacts = field(default_factory=RunFacts)  # for the result set
    origin: SourceDataset | None = None
    partial: bool = False  # run with a limit, or stopped early
    rows_read: int = 0
    rows_declared: int | None = None  # any other count of rows read is a difference
    unreadable: list[str] = []  # what could not be read, with file and line; each fails the import
    warnings: list[str] = []
    losses: Losses = field(default_factory=Losses)


class Run(Struct, kw_only=True):
    """What becomes one output folder: a run, or a data set or config that has no results."""

    name: str
    inputs: list[Path]  # every file read; their content makes the run's id
    # Each is called once, maybe in another process: use `functools.partial`, not a lambda.
    tasks: dict[str, Callable[[], ToolTask]]
    task_bytes: dict[str, int] = {}  # each task's share of the inputs: the largest start first
    # For a task too large to hold. Given a size in bytes, each returns readers of about that much
    # of its cases, in order. A part says all else as the whole task would.
    splitters: dict[str, Callable[[int], list[Callable[[], ToolTask]]]] = {}
    has_results: bool = True
    groups: list[GroupClaim] = []
    members: dict[str, list[str]] = {}  # the tasks of each group that has no total
    provider: RunProvider | None = None
    runner: Runner | None = None
    started_at: datetime | None = None
    started_at_source: str = "the run's own record"
    duration_ms: int | None = None
    settings: JsonObject = {}
    chat_template: bool | None = None  # whether the prompts went through one
    warnings: list[str] = []


class NamedScore(Struct):
    """One run's score on a benchmark, or on a group of tasks."""

    cell: "RunScore"
    name: str  # the catalogue's, where it is known
    repo: str | None  # the benchmark's Hub id
    url: str | None  # of the run, if it was read from the Hub


class Adapter(Struct, frozen=True, kw_only=True):
    """A module in `evalpack.adapters`, or an entry point in that group, holds one as `ADAPTER`."""

    name: str
    title: str
    reads: str = ""  # for `evalpack list`
    writes: str = ""
    recognise: Callable[[Candidate], Match] | None = None
    read: Callable[[Candidate, ReadOptions], Iterable[Run]] | None = None
    # Writers fill an empty folder, and note in the losses what became of each feature.
    write_suite: Callable[[Suite, Path, Losses], None] | None = None
    write_results: Callable[[ResultSet, Suite | None, Path, Losses], None] | None = None
    results_need_suite: bool = True  # False where `write_results` ignores it, so it is not read
    write_score: Callable[[NamedScore, Path, Losses], None] | None = None  # in place of the others

    @property
    def can_write(self) -> bool:
        return bool(self.write_suite or self.write_results or self.write_score)


@contextmanager
def translating(format_name: str, path: Path) -> Iterator[None]:
    """Adapters index into other tools' data freely; this reports data of an unforeseen shape."""
    try:
        yield
    except RecursionError as error:
        raise too_deep(path) from error
    except OverflowError as error:
        raise too_large(path) from error
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(
            f"does not have the shape of {format_name} data: {cause}",
            "If the tool itself wrote this file, report it as an evalpack bug.",
            path,
        ) from error


def one_task(
    name: str, inputs: list[Path], read: Callable[..., ToolTask], *arguments: Any, **fields: Any
) -> list[Run]:
    """A run whose only task is `read(*arguments)`. `fields` are those of a `Run`."""
    return [
        Run(name=str(name), inputs=inputs, tasks={str(name): partial(read, *arguments)}, **fields)
    ]
