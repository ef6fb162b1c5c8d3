"""Makes one task's suite from its cases."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from evalpack.benchmarks.catalogue import name_key
from evalpack.benchmarks.interface import Benchmark, Split, Task
from evalpack.errors import CheckError, InputError
from evalpack.grading.lookup import READER_HANDLER
from evalpack.grading.patterns import READER, with_twin_answers
from evalpack.ids import same_content
from evalpack.licenses.notices import citation_of
from evalpack.output.manifest import FileRecord
from evalpack.spec.facts import SuiteFacts
from evalpack.spec.model import SPEC_VERSION, Grader, JsonObject, Suite, TestCase
from evalpack.spec.params import for_us_alone
from evalpack.stages.build.cases import Examples, RowNote, SourceCase, SourceReader
from evalpack.stages.build.origins import Origin, Samples
from evalpack.stages.build.variants import Variant, spelled_subsets, stratified_sample
from evalpack.wording import counted, first_few


class PreparedSuite(Struct):
    """A suite that is yet to be written, and what its manifest and the user are told of it."""

    suite: Suite
    labels: list[str]  # what follows the task's id in the suite's
    source: JsonObject
    subsets: int
    inputs: list[FileRecord]
    dropped: list[RowNote]
    mended: list[RowNote]
    warnings: list[str]


def make_suite(benchmark: Benchmark, origin: Origin, task: Task, variant: Variant) -> PreparedSuite:
    benchmark = replace(benchmark, record_to_case=task.record_to_case or benchmark.record_to_case)
    reader, shots = SourceReader(benchmark, origin), SourceReader(benchmark, origin)
    chosen, variant = _chosen(task, variant, reader)
    examples = _examples(task, variant, shots)
    cases, graders, subsets, mended = [], dict[str, Grader](), set(), []
    requires, shared, may_have_twins = set[str](), set[str](), []
    for each in chosen:
        case, split, grader = each.case, each.split, each.case.answer.grader()
        if not same_content(graders.setdefault(grader.id, grader), grader):
            fix = "In the benchmark's module, give each its own id."
            raise CheckError(f"the grader id '{grader.id}' has two definitions", fix)
        shown, note = examples.for_case(case) if examples else ((), None)
        entry: str | Grader = grader.id
        if case.images or case.tools:
            requires.update(name for name in ("images", "tools") if getattr(case, name))
            entry = entry if grader.type == "custom" else for_us_alone(grader)
        cases.append(each.test_case(entry, shown))
        if not case.choices or len(set(map(str.strip, case.choices))) < len(case.choices):
            may_have_twins.append(cases[-1])
        if isinstance(entry, str):
            shared.add(entry)
        if case.subset:
            subsets.add(case.subset)
        for why in filter(None, (case.mended, note)):
            mended.append(RowNote("", split.config, split.name, each.row, why, each.id))
    shortfalls = reader.shortfalls | shots.shortfalls
    if not cases:
        fix = "Check the source's files."
        if reader.dropped:
            fix = f"Every row was left out, the first as {reader.dropped[0].reason}."
        raise InputError(f"no rows were found for {task.id}", fix, next(iter(shortfalls), None))
    facts = _facts(benchmark, origin, task, variant)
    facts.partial, facts.requires = bool(shortfalls), sorted(requires)
    if any(READER in (grader.params or ()) for grader in graders.values()):
        facts.reader = READER_HANDLER
    labels = ["sample"] * facts.demo + variant.labels() + ["partial"] * facts.partial
    suite = Suite(
        version=SPEC_VERSION,
        id="-".join([task.id, *labels]),
        name=f"{task.title} ({', '.join(labels)})" if labels else task.title,
        description=benchmark.description or None,
        # With a tuple in it, the suite would not equal its own JSON, and be searched for a NaN.
        metadata=msgspec.json.decode(msgspec.json.encode(facts.added_to())),
        graders=[graders[name] for name in sorted(shared)] or None,
        test_cases=cases,
    )
    for row in (*reader.dropped, *mended):
        row.suite = suite.id
    source, inputs = facts.source or {}, reader.inputs + shots.inputs
    partial = f"{suite.id} cannot be published or compared with published scores: the mirror has"
    warnings = [f"{partial} {share}" for share in shortfalls.values()]
    warnings += _warnings(suite, variant, len(subsets), may_have_twins, reader, source)
    return PreparedSuite(
        suite, labels, source, len(subsets), inputs, reader.dropped, mended, warnings
    )


def _chosen(
    task: Task, variant: Variant, reader: SourceReader
) -> tuple[Iterable[SourceCase], Variant]:
    """And the variant, with its subsets spelled as the source does."""
    if known := sorted({split.subset for split in task.splits if split.subset}):
        spelled_subsets(variant.subsets, known, task.id)
    cases: Iterable[SourceCase] = reader.cases(_needed(task.splits, variant))
    if variant.subsets and (cases := list(cases)):
        subsets = spelled_subsets(variant.subsets, known or sorted(reader.subsets), task.id)
        cases = [each for each in cases if each.case.subset in subsets]
        variant = replace(variant, subsets=subsets)
    if variant.sample:
        cases = list(cases)
        offered = [(each.id, each.case.subset) for each in cases]
        drawn = stratified_sample(offered, variant.sample, variant.seed)
        cases = [each for each in cases if each.id in drawn]
    return cases, variant


def _needed(splits: Sequence[Split], variant: Variant) -> list[Split]:
    asked = {name_key(name) for name in variant.subsets}
    return [s for s in splits if not asked or s.subset is None or name_key(s.subset) in asked]


def _examples(task: Task, variant: Variant, reader: SourceReader) -> Examples | None:
    if not variant.shots:
        return None
    if task.shots is None:
        is_own = reader.origin.own_files
        fix = "Name a file or split in `source.shots`" if is_own else "Leave out --shots"
        cause = f"{task.id} has no split set aside for shots"
        raise InputError(cause, f"{fix}: examples are never drawn from the evaluated rows.")
    offered = list(reader.shots(task.shots, _needed(task.shots.splits, variant)))
    if not offered and reader.shortfalls:
        fix = "Add it, or leave out --shots."
        raise InputError("holds the shots, and is not there", fix, [*reader.shortfalls][-1])
    return Examples(offered, variant.shots, task.shots.per_subset)


def _facts(benchmark: Benchmark, origin: Origin, task: Task, variant: Variant) -> SuiteFacts:
    source, entry = origin.facts(benchmark.source), origin.license(benchmark)
    source["splits"] = [f"{split.config}/{split.name}" for split in _needed(task.splits, variant)]
    if variant.shots and task.shots and task.shots.source:
        source["shots"] = origin.facts(task.shots.source)
    notes = {key: getattr(benchmark.protocol, key) for key in ("prompt", "metric", "differences")}
    return SuiteFacts(
        benchmark=task.id,
        source=source,
        protocol=notes | {"shots": variant.shots},
        answer_kind=benchmark.answer_kind,
        averaging=benchmark.averaging,
        harmonic_mean=benchmark.harmonic_mean,
        license=entry.metadata(),
        citation=citation_of(entry) or None,
        metrics=list(benchmark.protocol.metrics),
        variant=msgspec.to_builtins(variant) or None,
        demo=isinstance(origin, Samples),
    )


def _warnings(
    suite: Suite,
    variant: Variant,
    kept: int,
    may_have_twins: list[TestCase],
    reader: SourceReader,
    source: JsonObject,
) -> Iterator[str]:
    """`kept` is the number of subsets in the suite."""
    cases, subsets = len(suite.test_cases), len(variant.subsets or reader.subsets)
    if variant.sample and variant.sample > cases:
        yield f"{suite.id} has only {counted(cases, 'case')}, and holds them all"
    elif variant.sample and kept < subsets:
        yield f"{suite.id} is too small for every subset to be in it: it has {kept} of {subsets}"
    if ids := with_twin_answers(may_have_twins):
        yield (
            f"{suite.id}: the right choice stands twice in {counted(len(ids), 'case')}, and only "
            f"the source's letter passes: {first_few(ids)}"
        )
    if reader.origin.own_files and (doubt := reader.origin.license(reader.benchmark).doubt):
        yield f"{suite.id}: {doubt}"
    if source.get("pin_verified") and "declared_license" not in source:
        yield f"{suite.id}: no Hub card could be read, so the licence it declares is not recorded"
    if flawed := len(reader.flawed):
        yield f"{suite.id} leaves out {counted(flawed, 'flawed row')}, which manifest.json lists"
