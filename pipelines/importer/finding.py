"""Finds the runs in whatever the user points at."""

import os
import re
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from msgspec import Struct

from evalpack.adapters.registry import all_adapters
from evalpack.conversion.candidate import Candidate
from evalpack.conversion.importing.harness_files import STAMP, mirrored
from evalpack.conversion.interface import Adapter, Match, ReadOptions, Run, translating
from evalpack.errors import EvalpackError, InputError
from evalpack.files.locations import fetched
from evalpack.files.names import path_inside, real_path
from evalpack.files.rows import JSON_SUFFIXES, TABLE_SUFFIXES, read_rows
from evalpack.files.text import YAML_SUFFIXES, Allowance, reading, refuse_lfs_pointer
from evalpack.harnesses import refuse_task_file
from evalpack.importer.records import OwnManifest, manifest_in
from evalpack.output.manifest import MANIFEST
from evalpack.wording import warn_left_out

MAX_ARCHIVE_DEPTH = 3
_ARCHIVES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.zst", ".tar.bz2", ".tar.xz")
_GZIPPED = (".json.gz", ".jsonl.gz")
# The files of these runs are found by their places, so all are read from one gunzipped copy.
# By a gzipped file that shows such a run in a folder: how deep the run's files lie.
_GZIPPED_RUNS = {
    "predictions/*/*.json*.gz": 3,
    "reviews/*/*.jsonl.gz": 3,
    "*/scenario_state.json.gz": 2,
    "scenario_state.json.gz": 1,
    "*_samples_*.jsonl.gz": 1,
}
_RUN_FILE = re.compile(r"[^.].*\.(jsonl?|csv|yaml|py)(\.gz)?")
# Tools that we can name but not read, by keys that only their files have.
_UNREAD_TOOLS = {
    ("resolved_ids", "total_instances"): "SWE-bench",
    ("resolved", "no_generation"): "SWE-bench",
    ("instance_id", "model_patch"): "SWE-bench",
    ("patch_exists", "resolved"): "SWE-bench",
    ("BigCodeBench/0", "status"): "BigCodeBench",
    ("gt_pass_rate", "pass@1"): "BigCodeBench",
    ("score:std", "chars"): "simple-evals",
    ("score", "htmls"): "simple-evals",
}
_DATA_SUFFIXES = (*TABLE_SUFFIXES, *YAML_SUFFIXES, ".eval")
_NEVER_RUNS = ("node_modules", "__pycache__", "__MACOSX")
_HIDDEN_RUNS = ".deepeval"  # DeepEval keeps its runs only here, in files that are hidden too


class FoundRun(Struct):
    format: str
    source: str
    lead: Path
    run: Run


class Finder:
    def __init__(self, adapters: list[Adapter], options: ReadOptions, scratch: Path) -> None:
        self.errors: list[str] = []
        self.passed_over: list[str] = []
        self._adapters = adapters
        self._options = options
        self._scratch = scratch
        self._labels: dict[Path, str] = {}  # what the user calls each place that we read from
        self._matches: dict[Path, tuple[Match, Adapter]] = {}
        self._unrecognised: list[Path] = []
        self._copied: set[Path] = set()
        self._own_output: list[str] = []
        self._broken: dict[Path, str] = {}
        self._allowance: Allowance | None = None  # of the outermost archive being visited

    def add(self, path: Path, label: str) -> None:
        path = Path(os.path.abspath(path))  # noqa: PTH100 - links must stay: a cache links to blobs
        self._labels[path] = label
        before = len(self._matches) + len(self._broken)
        self._visit(path, is_named=True, depth=0)
        if len(self._matches) + len(self._broken) == before and not self._seen_under(path):
            inside = (file for file in self._unrecognised if file.is_relative_to(path))
            why = next(filter(None, (_unread(Candidate(file)) for file in inside)), None)
            self.errors.append(str(InputError(*(why or _why_nothing(path)), label)))

    def runs(self) -> list[FoundRun]:
        found = []
        claimed: set[Path] = set()
        by_format: dict[str, list[Path]] = {}
        for path, (_, adapter) in self._matches.items():
            by_format.setdefault(adapter.name, []).append(path)
        for path, (match, adapter) in sorted(self._matches.items(), key=lambda item: -item[1][0]):
            if path in claimed and match < Match.LEAD:
                continue
            assert adapter.read is not None
            candidate = Candidate(path, by_format[adapter.name])
            try:
                with translating(adapter.name, path):
                    runs = list(adapter.read(candidate, self._options))
            except EvalpackError as error:
                self._broken[path] = self.spelled_for_user(error)
                continue
            for run in runs:
                claimed.update(run.inputs)
                source = path if match is Match.LEAD else self._folder_of(run, path)
                found.append(FoundRun(adapter.name, self._label(source), path, run))
        # Once an archive's allowance is spent, each archive inside it fails alike.
        self.errors += dict.fromkeys(e for path, e in self._broken.items() if path not in claimed)
        self.passed_over += [self._label(p) for p in self._unrecognised if p not in claimed]
        if found:
            warn_left_out("evalpack's own output", self._own_output)
        return found

    def spelled_for_user(self, error: EvalpackError) -> str:
        file = self._label(error.file) if isinstance(error.file, Path) else error.file
        return str(EvalpackError(error.cause, error.fix, file, error.place))

    def _labelled_root(self, path: Path) -> Path | None:
        return next((root for root in (path, *path.parents) if root in self._labels), None)

    def _label(self, path: Path) -> str:
        if root := self._labelled_root(path):
            return "/".join((self._labels[root].rstrip("/"), *path.relative_to(root).parts))
        return str(path)

    def _folder_of(self, run: Run, part: Path) -> Path:
        """No one file stands for a run in equal parts, unless it is all that the user named."""
        shared = Path(os.path.commonpath([part, *run.inputs]))
        return shared if self._labelled_root(shared) else part

    def _seen_under(self, path: Path) -> bool:
        return any(seen.is_relative_to(path) for seen in (*self._matches, *self._broken))

    def _visit(self, path: Path, is_named: bool, depth: int) -> None:
        try:
            if path.is_dir():
                for entry in (*self._gunzipped_run(path, depth), *self._entries(path)):
                    if entry not in self._copied:
                        self._visit(entry, is_named=False, depth=depth)
            elif _is_packed(path.name, is_named):
                self._visit(self._unpacked(path, depth), is_named=False, depth=depth + 1)
            elif is_named or (path.suffix.lower() in _DATA_SUFFIXES and path.is_file()):
                self._recognise(path, is_named)
            elif path.name.lower().endswith(".gz"):
                self._unrecognised.append(path)
        except EvalpackError as error:
            self._broken[path] = self.spelled_for_user(error)

    def _entries(self, folder: Path) -> list[Path]:
        with reading(folder):
            entries = sorted(folder.iterdir())
        own = manifest_in(folder, OwnManifest)
        if own and own.kind != "export":
            self._own_output.append(self._label(folder))
            return []
        skipped = (*_NEVER_RUNS, MANIFEST) if own else _NEVER_RUNS
        return [
            entry
            for entry in entries
            if (not entry.name.startswith(".") or _HIDDEN_RUNS in (entry.name, folder.name))
            and entry.name not in skipped
            and not (entry.is_symlink() and folder.resolve().is_relative_to(real_path(entry)))
        ]

    def _unpacked(self, archive: Path, depth: int) -> Path:
        from evalpack.files.archives import unpack

        if depth >= MAX_ARCHIVE_DEPTH:
            cause = f"lies inside {MAX_ARCHIVE_DEPTH} other archives, the limit"
            raise InputError(cause, "Unpack it yourself.", archive)
        folder = self._scratch / str(len(self._labels)) / archive.name.partition(".")[0]
        folder.mkdir(parents=True)
        self._labels[folder] = self._label(archive)
        self._allowance = unpack(archive, folder, self._allowance if depth else None)
        return folder

    def _gunzipped_run(self, folder: Path, depth: int) -> list[Path]:
        """The copy, if `folder` holds one of `_GZIPPED_RUNS`."""
        signs = (n for sign, n in _GZIPPED_RUNS.items() if set(folder.glob(sign)) - self._copied)
        if not (levels := next(signs, 0)):
            return []
        from evalpack.files.archives import unpack

        copy = self._scratch / str(len(self._labels)) / folder.name
        self._labels[copy] = self._label(folder)
        for file in (file for level in range(levels) for file in folder.glob("*/" * level + "*")):
            if _RUN_FILE.fullmatch(file.name) and file.is_file():
                self._copied.add(file)
                (target := copy / file.parent.relative_to(folder)).mkdir(
                    parents=True, exist_ok=True
                )
                if file.suffix == ".gz":
                    unpack(file, target, self._allowance if depth else None)
                else:
                    with reading(file):
                        shutil.copyfile(file, target / file.name)
        return [copy]

    def _recognise(self, path: Path, is_named: bool) -> None:
        if is_named:
            refuse_lfs_pointer(path)
        candidate = Candidate(path)
        matches = []
        for adapter in self._adapters:
            assert adapter.recognise is not None
            with translating(adapter.name, path):
                matches.append((adapter.recognise(candidate), adapter))
        match, adapter = max(matches, key=lambda pair: pair[0])
        is_chosen = len(self._adapters) == 1
        if is_named and match <= Match.GUESS and not is_chosen and (why := _unread(candidate)):
            raise InputError(*why, path)
        if match > Match.GUESS or (match and (is_named or is_chosen)) or (is_named and is_chosen):
            self._matches[path] = (match, adapter)
        elif is_named:
            refuse_task_file(path)
            _raise_syntax_error(candidate)
        else:
            self._unrecognised.append(path)


def _is_packed(name: str, is_named: bool) -> bool:
    """Gzipped JSON may be a whole corpus, so a search opens only what a harness named."""
    if name.lower().endswith(_GZIPPED):
        return is_named or "_results.json" in name or STAMP.search(name) is not None
    return name.lower().endswith(_ARCHIVES)


def _unread(candidate: Candidate) -> tuple[str, str] | None:
    """The cause and the fix, for the output of a tool that we know and do not read."""
    for keys, tool in _UNREAD_TOOLS.items() if candidate.suffix in JSON_SUFFIXES else ():
        if candidate.has_keys(*keys):
            fix = (
                "Save a CSV with a row for each problem and the columns user_input, response "
                "and passed (1 or 0), and import that with --from ragas."
            )
            return f"holds output of {tool}, which evalpack does not read", fix
    return None


def _why_nothing(path: Path) -> tuple[str, str]:
    """The cause and the fix."""
    own = manifest_in(path, OwnManifest)
    if own and own.kind != "export":
        return "is evalpack's own output", "Give it to the other commands as it is."
    written = next((each for each in all_adapters() if own and each.name == own.format), None)
    if written and not written.read:
        return f"is an export to {written.name}, which evalpack only writes", "Use its source."
    if written and (path / "README.md").is_file():
        fix = "Run the command in its README.md, then import the results."
        return "is an exported task that has not been run", fix
    cause = f"{'holds' if path.is_dir() else 'is'} nothing that evalpack can import"
    return cause, "See `evalpack list` for the formats, and name one with --from."


def _raise_syntax_error(candidate: Candidate) -> None:
    """A file that no adapter knows may just be damaged, and then that is what to say."""
    if candidate.suffix in (".json", *YAML_SUFFIXES) and not candidate.first_record:
        _ = candidate.document
    elif candidate.suffix in TABLE_SUFFIXES and candidate.suffix != ".json":
        next(read_rows(candidate.path), None)


def fetch_companions(url: str, copy: Path) -> None:
    """Fetch the rest of a harness's run, known by its time stamp; for samples, the results."""
    import fsspec

    stamp = STAMP.search(copy.name)
    if not stamp or not copy.is_file():
        return
    system, root = fsspec.url_to_fs(url)
    is_part = copy.name.startswith(("samples_", "details_"))
    homes = mirrored(root.rpartition("/")[0].removesuffix(f"/{stamp[0]}"))

    def names_in(folder: str) -> list[str]:
        # Most are not there, which each file system says in its own way.
        with suppress(FileNotFoundError if url.startswith("hf://") else Exception):
            return list(system.ls(folder, detail=False))
        return []

    for folder in (place for home in homes for place in (home, f"{home}/{stamp[0]}")):
        for name in fetched(url, partial(names_in, folder)):
            base = PurePosixPath(name).name
            is_wanted = base.endswith(".json" if is_part else (".json", ".jsonl", ".parquet"))
            is_wanted &= stamp[0] in base and not (is_part and base.startswith("samples_"))
            if is_wanted and not (target := path_inside(copy.parent, base)).exists():
                fetched(url, partial(system.get_file, name, str(target)))
