"""Builds suites: read the source, make cases, set them in prompts, write the folder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from evalpack.benchmarks.catalogue import all_benchmarks, find_benchmark
from evalpack.errors import EvalpackError, InputError
from evalpack.harnesses import refuse_task_file, split_target
from evalpack.stages.build.folder import BuiltSuite, write_folder
from evalpack.stages.build.origins import Hub, Mirror, Origin, Samples, sample_file
from evalpack.stages.build.suites import make_suite
from evalpack.stages.build.variants import Variant
from evalpack.wording import Report, progress
from evalpack.workers import core_count, open_workers


class Failure(Struct):
    benchmark: str
    error: str


class BuildReport(Report):
    suites: list[BuiltSuite] = []
    failures: list[Failure] = []
    gated: list[str] = []  # the suites that the whole catalogue leaves out


def build_suites(
    benchmarks: str | Path | Sequence[str | Path] | None = None,
    out: str | Path = "output",
    *,
    mirror: str | Path | None = None,
    demo: bool = False,
    subsets: str | Sequence[str] = (),
    shots: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    python: str | Path | None = None,
) -> BuildReport:
    """Build benchmarks, by name or TOML file, under `out/suites`. None is all that are not gated.

    `lm-eval:TASK`, `inspect:TASK` and `lighteval:TASK` run that harness, under `python`.
    A lone benchmark that fails raises. Among several, it is reported and the rest go on.
    """
    if mirror is not None and demo:
        raise InputError("--demo uses sample rows and reads no mirror", "Leave one of them out.")
    if mirror is not None and not Path(mirror).is_dir():
        raise InputError("is not a folder", "Check the path given to --mirror.", mirror)
    variant = Variant(
        (subsets,) if isinstance(subsets, str) else tuple(subsets), shots or 0, sample, seed
    )
    names = _names(benchmarks, demo)
    build = partial(_build, Path(out), None if mirror is None else Path(mirror), demo, variant)
    tasks = {name: found for name in names if (found := split_target(name))}
    if tasks and demo:
        raise InputError("a harness's task has no sample rows", "Leave out --demo.")
    own = [name for name in names if name not in tasks]
    queue = sorted(own, key=_size, reverse=True)  # so that no core ends alone on a large one
    with open_workers(min(jobs or core_count(), len(own) or 1)) as run:
        done = progress(run(partial(build, name) for name in queue), "Building", "set", len(queue))
        outcomes = dict(zip(queue, done, strict=True))
    if tasks:
        from evalpack.stages.build.harness import build_tasks

        outcomes |= build_tasks(tasks, Path(out), python, mirror, variant, shots)
    gated = [] if benchmarks else [each for each in all_benchmarks() if each.source.gated]
    report = BuildReport(gated=[task.id for each in gated for task in each.tasks])
    for name in names:
        outcome = outcomes[name]
        if not isinstance(outcome, EvalpackError):
            report.suites += outcome
        elif len(names) == 1:
            raise outcome
        else:
            report.failures.append(Failure(name, str(outcome)))
    return report


def _size(name: str) -> int:
    return 0 if _is_file_name(name) else sum(task.rows for task in find_benchmark(name).tasks)


def _names(asked: str | Path | Sequence[str | Path] | None, demo: bool) -> list[str]:
    """Catalogue names and TOML paths, each once. A misspelt name stops all before any work."""
    if asked is None:
        public = (each for each in all_benchmarks() if not each.source.gated)
        return [each.name for each in public if not demo or sample_file(each).is_file()]
    words = [str(asked)] if isinstance(asked, str | Path) else [str(word) for word in asked]
    if not words:
        raise InputError("no benchmark was named", "`evalpack list` shows them.")
    names = list(dict.fromkeys(map(_name, words)))
    if definitions := [Path(name) for name in names if _is_file_name(name)]:
        from evalpack.stages.build.definitions import check_names_differ

        check_names_differ(definitions)
    return names


def _name(word: str) -> str:
    try:
        return word if _is_file_name(word) or split_target(word) else find_benchmark(word).name
    except InputError as error:
        near = [Path(f"{word}.toml"), *Path(word).glob("*.toml")]
        if definition := next(filter(Path.is_file, near), None):
            raise InputError(error.cause, f"Did you mean {definition}?") from error
        if Path(word).is_file():
            refuse_task_file(Path(word))
            fix = "Name it in a definition's `source.file`; `evalpack init` writes an example."
            raise InputError("is not a benchmark's definition (.toml)", fix, word) from error
        raise


def _is_file_name(word: str) -> bool:
    return word.lower().endswith(".toml")


def _build(
    out: Path, mirror: Path | None, demo: bool, variant: Variant, name: str
) -> list[BuiltSuite]:
    origin: Origin
    if not _is_file_name(name):
        benchmark = find_benchmark(name)
        lock = out / f"{benchmark.name}.lock"
        origin = Samples(benchmark) if demo else Mirror(mirror) if mirror else Hub(lock)
    elif demo:
        raise InputError("has no sample rows", "Leave out --demo.", name)
    else:
        from evalpack.stages.build.definitions import defined_benchmark

        benchmark, origin = defined_benchmark(Path(name), mirror)
    prepared = [make_suite(benchmark, origin, task, variant) for task in benchmark.tasks]
    return write_folder(benchmark.name, origin.license(benchmark), origin.own_files, prepared, out)
