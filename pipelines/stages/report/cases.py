"""The JSON behind the case browser: one benchmark's questions, attempts and changes.

`ids` and `subsets` have an entry per case, in the order of the runs' rows, and a case goes by its
place in them. For each run, `results` lists each result's case and place in `attempts`. A run has:

- `questions`: for each case, a place in the list of that name, or null;
- `changes`: by the baseline's number, the status and the case, the cause.
"""

import json
import re
import shutil
from collections import defaultdict
from functools import partial
from itertools import count, filterfalse
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import msgspec

from evalpack.redaction import holds_key, mask_keys
from evalpack.scoring.benchmark import LoadedBenchmark
from evalpack.scoring.changes import CaseChange
from evalpack.scoring.leaderboard import LeaderboardLine
from evalpack.scoring.rows import ScoreRows
from evalpack.scoring.runs import StoredTask
from evalpack.spec.batches import BATCH_BYTES, read_in_batches
from evalpack.spec.model import Result
from evalpack.spec.suite_index import hash_named_by
from evalpack.stages.report.case_text import attempts_of, questions_of

_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_encode = msgspec.json.Encoder().encode


class _Pool:
    """A JSON list that holds once what recurs. It waits in a temporary file, a value to a line."""

    def __init__(self) -> None:
        self.places: dict[int, int] = {}  # by the value's hash
        self._size = 0
        self._file = TemporaryFile()  # noqa: SIM115 - `move_to` closes it

    def place(self, value: Any) -> int:
        data = _encode(value)
        place = self.places.setdefault(hash(data), self._size)
        if place == self._size:
            self._size += 1
            self._file.write(data + b"\n")
        return place

    def move_to(self, file: IO[bytes], name: str) -> None:
        """As a further member of an object."""
        file.write(f',"{name}":['.encode())
        with self._file as lines:
            lines.seek(0)
            blocks = iter(lambda: lines.read(BATCH_BYTES) + lines.readline(), b"")
            for at, block in enumerate(blocks):
                members = _safe_json(b"[%b]" % block[:-1].replace(b"\n", b","))[1:-1]
                file.write(b"," * bool(at) + members)
        file.write(b"]")


def _safe_json(data: bytes) -> bytes:
    """With keys masked, and with no `<`, so that no text can end the page's script element."""
    if holds_key(data):
        data = _JSON_STRING.sub(lambda text: _encode(mask_keys(json.loads(text[0]))), data)
    if not data.isascii():  # browsers read ASCII a third faster
        data = json.dumps(msgspec.json.decode(data), separators=(",", ":")).encode()
    return data.replace(b"<", rb"\u003c")


class AnsweredBenchmark(NamedTuple):
    """One run's tasks, and the native metric that leads, if one does."""

    tasks: list[StoredTask]
    measure: str | None


def write_attempts(runs: list[AnsweredBenchmark], file: IO[bytes]) -> None:
    """The `results` and `attempts`. They need nothing else, so another core may write them."""
    places: defaultdict[str, int] = defaultdict(count().__next__)
    attempts, results = _Pool(), _Pool()

    def placed(measure: str | None, batch: list[Result]) -> list[tuple[int, int]]:
        rows = ScoreRows(batch)
        found = map(attempts.place, attempts_of(rows, measure))
        return list(zip(map(places.__getitem__, rows["case_id"]), found, strict=True))

    for tasks, measure in runs:
        paths = filter(None, (task.path for task in tasks))
        batches = (read_in_batches(path, partial(placed, measure))[1] for path in paths)
        results.place([pair for task in batches for batch in task for pair in batch])
        attempts.places.clear()  # or memory would grow with the runs
        results.places.clear()  # each run has its own
    results.move_to(file, "results")
    attempts.move_to(file, "attempts")
    file.flush()


class CaseData:
    """All but the attempts. It is made a run at a time, and holds none of its text in memory."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {}  # by case id
        self.unseen_suites: list[str] = []
        self._subsets: dict[str, str] = {}
        self._pools = {name: _Pool() for name in ("openings", "questions", "runs")}
        self._latest: dict[str, tuple[str | None, dict[str, int]]] = {}

    def add_run(
        self,
        line: LeaderboardLine,
        benchmark: LoadedBenchmark,
        changes: dict[int, list[CaseChange]],
    ) -> None:
        """`changes` are by the baseline's number."""
        ids, subsets = benchmark.case_ids.to_pylist(), benchmark.subsets.to_pylist()
        self.places |= zip(filterfalse(self.places.__contains__, ids), count(len(self.places)))
        self._subsets = {c: s for c, s in zip(ids, subsets, strict=True) if s} | self._subsets
        asked: dict[str, int] = {}
        for task in benchmark.tasks:
            asked |= self._asked(task)
        run = {
            "number": line.number,
            "label": line.label,
            "questions": list(map(asked.get, self.places)),
            "changes": {baseline: self._causes(cases) for baseline, cases in changes.items()},
        }
        self._pools["runs"].place(run)

    def _causes(self, changes: list[CaseChange]) -> dict[str, dict[int, str | None]]:
        causes: dict[str, dict[int, str | None]] = {}
        for case in changes:
            if case.status in ("regressed", "newly_unscored", "fixed"):
                causes.setdefault(case.status, {})[self.places[case.case_id]] = case.cause
        return causes

    def _asked(self, task: StoredTask) -> dict[str, int]:
        """Each case's place among the questions. Most runs have the suite of the run before."""
        suite_id, content = task.head.suite_id, hash_named_by(task.head)
        if content and (latest := self._latest.get(suite_id)) and latest[0] == content:
            return latest[1]
        if (suite := task.suite()) is None:
            self.unseen_suites.append(suite_id)
            return {}
        questions = questions_of(suite, bool(task.facts.shots), self._pools["openings"].place)
        places = {case: self._pools["questions"].place(question) for case, question in questions}
        self._latest[suite_id] = content, places
        return places

    def move_to(
        self, file: IO[bytes], number: int, baselines: list[int], attempts: IO[bytes]
    ) -> None:
        """As an element of the page. `attempts` holds what `write_attempts` wrote."""
        subsets = list(map(self._subsets.get, self.places))
        lists = {"ids": list(self.places), "subsets": subsets, "baselines": baselines}
        file.write(b'<script type="application/json" id="data-%d">' % number)
        file.write(_safe_json(_encode(lists))[:-1])
        for name, pool in self._pools.items():
            pool.move_to(file, name)
        attempts.seek(0)
        shutil.copyfileobj(attempts, file)
        file.write(b"}</script>\n")
