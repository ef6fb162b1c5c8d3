"""Is the reply's final answer mathematically equal to `expected_output`? Needs the math extra."""

import json
import re
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from queue import LifoQueue

from evalpack.errors import InputError, needs_extra
from evalpack.grading import maths_worker
from evalpack.grading.contract import (
    CUT_OFF,
    UNREADABLE,
    GradeOptions,
    Item,
    Verdict,
    after_reasoning,
    reading,
    unscored,
)
from evalpack.grading.patterns import ALSO
from evalpack.grading.reader import Question
from evalpack.grading.reader.afterthoughts import (
    affirmed_part,
    after_correction,
    first_turn,
    without_offer,
)
from evalpack.grading.reader.statements import REACH, as_typed, inside_braces, statements
from evalpack.spec.model import Grader
from evalpack.workers import core_count

USES_EVERY_CORE = True
# A worker takes about as long to start as to compare this many answers.
_ANSWERS_PER_WORKER = 100
_OUT_OF_TIME = 1 if sys.platform == "win32" else -signal.SIGPROF
_BOX = re.compile(r"\\(?:boxed|fbox) ?(?=\{)")
# Between boxes that are one answer, such as two roots.
_JOINED = re.compile(
    r"(?:[\s$]|\\[()\[\]]|\\q?quad|\\text\{){0,20}(?:,|and\b|or\b)"
    r"(?:[^a-zA-Z]|\b[a-zA-Z]\b|and|q?quad){0,20}"
)


class _Worker:
    """Starts on first use, and again after an answer has ended it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None

    def compare(self, reference: str, reply: str) -> Verdict:
        starting = self._process is None
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", maths_worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert process.stdin and process.stdout
        if starting and process.stdout.readline().strip() != maths_worker.READY:
            self.close()
            return unscored("math-verify did not start; install the math extra again")
        with suppress(BrokenPipeError):
            print(json.dumps([reference, reply]), file=process.stdin, flush=True)
        if line := process.stdout.readline():
            outcome, answer = json.loads(line)
            if outcome == "bad reference":
                return unscored("the case's expected_output cannot be read as mathematics")
            return reading(answer, reference, outcome == "equal") if answer else UNREADABLE
        status = process.wait()
        self.close()
        if status == _OUT_OF_TIME:  # `math-verify` also counts this as a wrong answer
            return Verdict(0.0, False, f"not shown equal in {maths_worker.CPU_SECONDS} s")
        return unscored(f"math-verify stopped with status {status}")

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process as process:
                process.kill()
        self._process = None

    __del__ = close


def _final_part(said: str) -> str:
    """The last box or "Answer:", or what corrects it. `math-verify` would join two boxes."""
    said = without_offer(first_turn(as_typed(said)))
    boxes: list[str] = []
    end = 0
    for box in _BOX.finditer(said):
        if (inside := inside_braces(said[box.end() : box.end() + REACH])).strip():
            if not _JOINED.fullmatch(said, end, box.start()):
                boxes.clear()
            boxes.append(inside)
            end = box.end() + len(inside) + 2
    rest = said[end:]
    corrected = after_correction(rest)
    for statement in statements(corrected or rest):
        line = statement.content.lstrip(" \n:*").partition("\n")[0].rstrip(" .*")
        is_maths = line.isalpha() or re.search(r"[\d$\\]", line)
        if is_maths and (statement.is_label or corrected or not boxes):
            return re.sub(r"√(\d+)", r"\\sqrt{\1}", line)
    if boxes and corrected is None:
        return rf"\boxed{{{', '.join(dict.fromkeys(boxes))}}}"
    return affirmed_part(corrected if boxes and corrected is not None else rest, Question("text"))


def obstacle(grader: Grader, options: GradeOptions) -> str | None:
    try:
        with needs_extra("math"):
            if find_spec("math_verify") is None:
                raise ModuleNotFoundError(name="math_verify")
    except InputError as error:
        if options.for_audit:
            return str(error)
        raise
    return None


@after_reasoning
def math(items: Sequence[Item], options: GradeOptions) -> Iterable[Verdict]:
    # The workers outlast a batch, which may hold only a few long replies.
    idle: LifoQueue[_Worker] = options.cache.setdefault("maths workers", LifoQueue())
    seen = options.cache["maths answers"] = options.cache.get("maths answers", 0) + len(items)
    count = min(options.jobs or core_count(), 1 + seen // _ANSWERS_PER_WORKER)
    while idle.qsize() < count:
        idle.put(_Worker())

    def judge(item: Item) -> Verdict:
        if not item.case.expected_output:
            return unscored("the case has no expected_output")
        if item.cut_off and not any(statements(item.output)):
            return CUT_OFF
        worker = idle.get()
        try:
            said = _final_part(item.output)
            right = (item.case.expected_output, *item.params.get(ALSO, ()))
            verdicts = [worker.compare(str(one), said) for one in right]
            return max(verdicts, key=lambda verdict: verdict.passed)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(judge, items))
