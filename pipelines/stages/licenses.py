"""Licence audits, attribution tables and bills of materials.

`paths` are files, folders, globs or addresses of our output or a harness's, Hub ids, or the names
of benchmarks and tasks.
"""

import warnings
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from evalpack.errors import InputError
from evalpack.files.locations import Location, is_hub_id, listed
from evalpack.licenses import ledger
from evalpack.licenses.audit import audit
from evalpack.licenses.cards import read_card
from evalpack.licenses.policy import Finding, Use, read_policy
from evalpack.licenses.report import LicenseAudit
from evalpack.licenses.sbom import sbom
from evalpack.licenses.sources import QuotedSource, entries_of, find_sources
from evalpack.licenses.table import LicenseTable, license_row
from evalpack.output.manifest import file_record
from evalpack.spec.discovery import DocumentFile
from evalpack.spec.model import JsonObject
from evalpack.wording import LeftOutWarning

Paths = Location | Iterable[Location]


def audit_licenses(
    paths: Paths, *, use: Use = "redistribute", policy: Location | None = None, online: bool = False
) -> LicenseAudit:
    """Each use that the data in `paths` may be put to. `allowed` and `findings` are for `use`.

    With `online`, each data set's Hub card is read, and held to the tag that its entry records.
    """
    if use not in get_args(Use):
        raise InputError(f"there is no use {use!r}", f"Choose from: {', '.join(get_args(Use))}.")
    rules = [read_policy(each, policy) for each in dict.fromkeys([use, *get_args(Use)])]
    if not (given := listed(paths)):
        raise InputError("there is nothing to audit", "Give a path or a benchmark's name.")
    with find_sources(given, _imported, rules[0]) as sources:
        return audit(_with_cards(sources) if online else sources, *rules)


def check_cards(*, policy: Location | None = None) -> list[Finding]:
    """Each entry, of the ledger or the policy, whose Hub card has changed or cannot be read.

    An entry that records no tag is held to its licence instead.
    """
    rules = read_policy("research", policy)
    entries = (*map(ledger.entry_for, ledger.names()), *rules.entries)
    untagged = {entry.source for entry in entries if entry.declared is None}
    return [
        each
        for each in audit(_with_cards([QuotedSource(e, e) for e in entries]), rules).findings
        if each.code in ("DECLARED_CHANGED", "CARD_UNREAD")
        or (each.code == "DECLARED_DIFFERS" and each.source in untagged)
    ]


def _with_cards(sources: list[QuotedSource]) -> list[QuotedSource]:
    read = cache(read_card)
    for source in sources:
        recorded = source.entry.hub_id if source.entry.declared is not None else ""
        repo = recorded or source.repo or source.entry.hub_id
        source.card = read(repo) if is_hub_id(repo) and source.entry.basis != "sample" else None
    return sources


def license_table(paths: Paths = (), *, policy: Location | None = None) -> LicenseTable:
    """Whom to credit for the data in `paths`; with none, for every source in the ledger."""
    rules = read_policy("commercial", policy), read_policy("redistribute", policy)
    with find_sources(listed(paths), _imported, rules[0]) as sources:
        return LicenseTable([license_row(entry, *rules) for entry in entries_of(sources)])


def license_sbom(paths: Paths = (), *, policy: Location | None = None) -> JsonObject:
    """CycloneDX 1.6 for the data in `paths`; with none, for every source in the ledger."""
    with find_sources(listed(paths), _imported, read_policy("research", policy)) as sources:
        return sbom(sources)


def _imported(files: list[DocumentFile], stack: ExitStack) -> dict[DocumentFile, list[Path]]:
    """A harness's output is imported to a scratch folder, so that it gets an import's answer."""
    if not files:
        return {}
    from evalpack.importer import import_files

    # Searching their folders finds the rest of each run, and takes no mere table for a suite.
    places = {f.path if f.name == str(f.location) else f.path.parent for f in files}
    tops = sorted(place for place in places if places.isdisjoint(place.parents))
    with warnings.catch_warnings(action="ignore", category=LeftOutWarning):
        report = import_files(*tops, out=stack.enter_context(TemporaryDirectory()))
    by_path = {file.path: file for file in files}
    found: dict[DocumentFile, list[Path]] = {}
    read: set[str] = set()
    for run in report.imported:
        lead = Path(run.source)  # which may lie in an archive
        if file := next(filter(None, map(by_path.get, (lead, *lead.parents))), None):
            found.setdefault(file, []).append(run.folder)
            read |= {record.sha256 for record in run.manifest.inputs}
    rest = (file for file in files if file not in found and file.path.is_file())
    return found | {file: [] for file in rest if file_record(file.path, "").sha256 in read}
