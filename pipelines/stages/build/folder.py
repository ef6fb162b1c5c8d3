"""Writes a benchmark's folder, and says which cases that adds, removes or changes."""

import filecmp
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from msgspec import Struct

from evalpack.errors import InputError
from evalpack.files.names import safe_name
from evalpack.licenses.ledger import Entry
from evalpack.licenses.notices import write_notices
from evalpack.output.folder import Draft, draft_folder
from evalpack.output.manifest import Manifest, read_manifest
from evalpack.spec.documents import SUFFIX, case_contents, read_suite, suite_hash, write_document
from evalpack.spec.facts import SuiteFacts
from evalpack.spec.model import JsonObject, Suite, case_graders
from evalpack.stages.build.cases import RowNote
from evalpack.stages.build.suites import PreparedSuite
from evalpack.tables import write_cases_table


class Changes(Struct):
    added: list[str] = []
    removed: list[str] = []
    changed: list[str] = []  # in prompt, answer or grader


class SuiteManifest(Manifest, kw_only=True):
    benchmark: str
    source: JsonObject
    suites: dict[str, str]  # id to content hash
    dropped: list[RowNote]
    mended: list[RowNote]


class BuiltSuite(Struct, kw_only=True):
    id: str
    path: Path
    cases: int
    subsets: int
    dropped: int
    mended: int
    content_hash: str
    changes: Changes | None  # None on a first build
    warnings: list[str]


def write_folder(
    name: str, entry: Entry, own_files: Sequence[Path], prepared: list[PreparedSuite], out: Path
) -> list[BuiltSuite]:
    folder = out / "suites" / "-".join([name, *max((each.labels for each in prepared), key=len)])
    with draft_folder(folder, own_files) as draft:
        earlier = read_manifest(folder, dict)
        if earlier and earlier.get("benchmark") != name:
            fix = "Rename your benchmark, or choose another place with --out."
            raise InputError(f"holds {earlier.get('benchmark')}, not {name}", fix, folder)
        built = [_write_suite(each, draft, folder) for each in prepared]
        write_notices(draft.path, entry)
        counted = ("cases", "dropped", "mended")
        manifest = SuiteManifest(
            kind="suite",
            id=folder.name,
            counts={count: sum(getattr(suite, count) for suite in built) for count in counted},
            inputs=list(dict.fromkeys(record for each in prepared for record in each.inputs)),
            benchmark=name,
            source={key: value for key, value in prepared[0].source.items() if key != "splits"},
            suites={suite.id: suite.content_hash for suite in built},
            dropped=[note for each in prepared for note in each.dropped],
            mended=[note for each in prepared for note in each.mended],
        )
        draft.commit(manifest)
    return built


def _write_suite(prepared: PreparedSuite, draft: Draft, folder: Path) -> BuiltSuite:
    suite, stem = prepared.suite, safe_name(prepared.suite.id)
    new, final = draft.path / f"{stem}{SUFFIX}", folder / f"{stem}{SUFFIX}"
    with ThreadPoolExecutor(1) as thread:  # Arrow compresses while we hash and write the JSON
        table = thread.submit(write_cases_table, suite, draft.path / f"{stem}.parquet")
        content_hash = suite_hash(suite)
        suite.metadata = SuiteFacts(content_hash=content_hash).added_to(suite.metadata)
        write_document(suite, new)
        table.result()
    is_same = final.is_file() and filecmp.cmp(new, final, shallow=False)
    return BuiltSuite(
        id=suite.id,
        path=final,
        cases=len(suite.test_cases),
        subsets=prepared.subsets,
        dropped=len(prepared.dropped),
        mended=len(prepared.mended),
        content_hash=content_hash,
        changes=Changes() if is_same else _changes(final, suite),
        warnings=prepared.warnings,
    )


def _changes(earlier: Path, suite: Suite) -> Changes | None:
    """None where there is no earlier suite that can be read."""
    try:
        old, new = _contents(read_suite(earlier)), _contents(suite)
    except InputError:
        return None
    return Changes(
        added=[name for name in new if name not in old],
        removed=[name for name in old if name not in new],
        changed=[name for name in new if name in old and old[name] != new[name]],
    )


def _contents(suite: Suite) -> dict[str, Any]:
    graders = case_graders(suite)
    contents = zip(suite.test_cases, case_contents(suite.test_cases), strict=True)
    return {case.id: (content, graders[case.id]) for case, content in contents}
