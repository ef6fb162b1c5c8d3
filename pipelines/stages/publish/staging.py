"""A private copy of what is to be published, so that the bytes we check are the bytes we send."""

import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from evalpack.errors import InputError
from evalpack.files.jsonfile import pretty_json, read_json
from evalpack.files.locations import Location, is_remote
from evalpack.files.names import path_inside, real_path, safe_name
from evalpack.files.text import reading
from evalpack.files.writing import writing
from evalpack.licenses.ledger import Entry
from evalpack.licenses.notices import TEXTS, write_notices
from evalpack.licenses.sources import QuotedSource, sources_of
from evalpack.output.folder import draft_folder, files_in, written_by_us
from evalpack.output.manifest import MANIFEST, Manifest, changed_files, file_records, read_manifest
from evalpack.output.search import find_output
from evalpack.spec.discovery import DocumentFile
from evalpack.spec.documents import SUFFIX, read_results, write_document
from evalpack.spec.model import JsonObject, Summary
from evalpack.wording import warn_left_out


class _RowSettings(Struct, gc=False, omit_defaults=True):
    provider: Any = None
    error: Any = None


class DocumentHead(Struct):
    """A valid document without its prompts, answers and graders."""

    id: str = ""
    suite_id: str = ""
    run_id: str = ""
    name: str = ""
    description: str = ""
    started_at: str = ""
    config: Any = None
    provider: JsonObject = {}
    runner: JsonObject = {}
    summary: Summary | None = None
    metadata: JsonObject = {}
    test_cases: list[_RowSettings] = []
    results: list[_RowSettings] = []


class _Manifest(Manifest, kw_only=True):
    totals: list[JsonObject] = []


class StagedFolder(Struct):
    folder: Path
    manifest: _Manifest
    left_out: list[str]  # what lay in the folder and is not in its manifest
    scores_only: bool = False

    def names(self) -> list[str]:
        return files_in(self.folder)

    def documents(self) -> list[DocumentFile]:
        names = (name for name in self.names() if name.endswith(SUFFIX))
        return [DocumentFile(self.folder / name, name) for name in names]


def find_places(locations: list[Location], scores_only: bool) -> list[Path]:
    """The suite folders, the run folders, and the results files that are in neither."""
    places: dict[Path, Path] = {}
    unwanted = []
    for location in locations:
        path = Path(location)
        if is_remote(location):
            raise InputError("is not on this machine", "Download it first.", location)
        if path.is_file() and path.name in written_by_us(path.parent):
            fix = f"Give one folder that evalpack wrote, such as {path.parent}."
            raise InputError("is only a part of a suite or a run", fix, path)
        for place, kind in _under(location):
            if kind in (("run", "resultset") if scores_only else ("run", "resultset", "suite")):
                places.setdefault(real_path(place), place)
            else:
                unwanted.append(str(place))
    what = "run folder or results file" if scores_only else "suite folder, run folder or results"
    if not places:
        fix = "Give what `evalpack build`, `import`, `run` or `grade` wrote."
        raise InputError(f"holds no {what}", fix, locations[0] if locations else None)
    warn_left_out(f"no {what}", unwanted)
    return list(places.values())


def _under(location: Location) -> list[tuple[Path, str | None]]:
    if Path(location).is_dir() and (manifest := read_manifest(Path(location))):
        return [(Path(location), manifest.kind)]
    with find_output(location) as output:
        folders = {folder.path: folder.manifest.kind for folder in output.folders}
        loose = (file for file in output.documents if folders.keys().isdisjoint(file.path.parents))
        return [*folders.items(), *((f.path, f.kind if f.kind != "suite" else None) for f in loose)]


def stage(source: Path, folder: Path, scores_only: bool) -> StagedFolder:
    staged = (_packed_results if source.is_file() else _copied_folder)(source, folder / "whole")
    # A changed folder stays as it is, to be refused for that.
    if scores_only and not changed_files(staged.folder, staged.manifest):
        from evalpack.stages.publish.scores_only import write_scores_only

        write_scores_only(staged.folder, folder := folder / "scores")
        staged = StagedFolder(folder, read_manifest(folder, _Manifest), [])
    return replace(staged, scores_only=scores_only)


def renew_notices(staged: StagedFolder, sources: list[QuotedSource]) -> None:
    """For a licence that the ledger or the policy has learned since the folder was written."""
    folder, files = staged.folder, defaultdict[Entry, list[str]](list)
    for source in sources:
        files[source.entry] += [file.name for file in source.files]
    shutil.rmtree(folder / TEXTS, ignore_errors=True)
    write_notices(folder, files)
    names = [name for name in staged.names() if name != MANIFEST]
    staged.manifest.outputs = file_records((folder / name for name in names), names)
    manifest = read_json(folder / MANIFEST) | {"outputs": staged.manifest.outputs}
    (folder / MANIFEST).write_bytes(pretty_json(manifest))


def _packed_results(source: Path, folder: Path) -> StagedFolder:
    """`run` and `grade` write one file, so the rest of a run folder is made here."""
    from evalpack.files.parquetfile import write_parquet
    from evalpack.scoring.table import scores_table

    results = read_results(source)
    [quoted] = sources_of([DocumentFile(source, source.name)])
    manifest = _Manifest(kind="run", id=results.run_id, counts={"results": len(results.results)})
    with draft_folder(folder) as draft:
        write_document(results, draft.path / f"{safe_name(results.suite_id)}.results{SUFFIX}")
        write_parquet(scores_table(results), draft.path / "scores.parquet")
        write_notices(draft.path, quoted.entry)
        draft.commit(manifest)
    return StagedFolder(folder, manifest, [])


def _copied_folder(source: Path, folder: Path) -> StagedFolder:
    """The manifest and the files that it lists, and nothing else."""
    listed, manifest = written_by_us(source), read_manifest(source, _Manifest)
    for name in listed:
        original, copy = path_inside(source, name), path_inside(folder, name)
        if original.is_file():  # a missing one is reported with the changed ones
            with reading(original), original.open("rb") as content, writing(copy):
                copy.parent.mkdir(parents=True, exist_ok=True)
                with copy.open("wb") as target:
                    shutil.copyfileobj(content, target)
    return StagedFolder(folder, manifest, sorted(set(files_in(source)) - listed))
