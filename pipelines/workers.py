"""Runs independent jobs in this process, on the local cores or on a Dask cluster."""

import gc
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice
from typing import Any, Protocol, TypeVar, cast

from evalpack.errors import EvalpackError, InputError, needs_extra
from evalpack.interrupts import interruptible, only_note_ctrl_c, raise_if_pressed, uninterrupted

T = TypeVar("T")
U = TypeVar("U")

# Jobs handed out ahead of the oldest unfinished one: keeps cores busy, and memory bounded.
JOBS_AHEAD = 256
# Starting workers takes up to this long, so a job that is done by then never starts any.
SMALL_JOB_SECONDS = 0.3
_MOST_BATCH_WORKERS = 8  # one process reads and writes for all, and cannot feed more
_HIDING_SCRIPT = threading.Lock()

_batch_function: Any = None  # in a worker of `map_batches`


class Workers(Protocol):
    def __call__(self, jobs: Iterable[Callable[[], T]], /) -> Iterator[T | EvalpackError]:
        """Yield each job's result in order, or the error it met. Jobs must pickle."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def collector_paused() -> Iterator[None]:
    """Records hold no cycles, and scanning them while they pile up doubles the time of a job."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def open_workers(processes: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """`processes` defaults to every core; 1 works in this process."""
    processes = processes or core_count()
    if scheduler:
        with _dask_client(scheduler) as client:
            yield partial(_in_order, partial(client.submit, _attempt, pure=False))
    elif processes == 1:
        yield lambda jobs: map(_attempt, jobs)
    else:
        # An interrupt inside the pool's own code can leave it hanging, so it waits for a result.
        with uninterrupted(), _process_pool(processes) as pool:
            yield partial(_in_order, partial(_submit, pool))


def map_batches(
    function: Callable[[U], T], batches: Iterable[U], keep: Callable[[T], None], jobs: int | None
) -> None:
    """`keep(function(batch))` for each in order, with `function` on `jobs` cores (None is all).

    `function` must pickle, and is sent to each core once. Few batches are held at a time.
    """
    unread, deadline = iter(batches), time.process_time() + SMALL_JOB_SECONDS
    processes = jobs or min(core_count(), _MOST_BATCH_WORKERS)
    for batch in unread:
        keep(function(batch))
        if processes > 1 and time.process_time() >= deadline and _may_have_children():
            break
    if not (following := list(islice(unread, 1))):
        return
    with uninterrupted(), _process_pool(processes, function) as pool:
        calls = (partial(_call_batch_function, batch) for batch in chain(following, unread))
        for outcome in raising(_in_order(partial(_submit, pool), calls, 2 * processes)):
            keep(outcome)


@contextmanager
def meanwhile(job: Callable[[], T], is_worth_a_core: bool) -> Iterator[Callable[[], T]]:
    """Does `job` on another core while the block runs, and gives what waits for its result.

    A forked process shares our records, so only the result must pickle, and what the job changes
    in them is lost. With no core to spare, the job is done here and first.
    """
    if not (is_worth_a_core and sys.platform == "linux" and _has_spare_core()):
        result = job()
        yield lambda: result
        return
    import multiprocessing

    receiver, sender = multiprocessing.Pipe(duplex=False)

    def send() -> None:
        _start_worker(None)
        try:
            sender.send((job(), None))
        except Exception as error:
            sender.send((None, error))

    def wait() -> T:
        try:
            result, error = receiver.recv()
        except EOFError as ended:
            raise _killed() from ended
        if error:
            raise error
        return cast(T, result)

    with ExitStack() as stack:
        with uninterrupted(), sender:
            (child := multiprocessing.get_context("fork").Process(target=send)).start()
            for step in (receiver.close, child.join, child.kill):
                stack.callback(step)
        yield wait


def _has_spare_core() -> bool:
    """In a worker, the other cores are taken."""
    import multiprocessing

    return core_count() > 1 and multiprocessing.parent_process() is None


def _killed() -> InputError:
    return InputError(
        "a worker process was killed, most likely for lack of memory", "Try --jobs 1."
    )


def _call_batch_function(batch: Any) -> Any:
    return _batch_function(batch)


def _may_have_children() -> bool:
    """The worker of another program's pool may not."""
    import multiprocessing

    return not multiprocessing.current_process().daemon


def raising(outcomes: Iterable[T | EvalpackError]) -> Iterator[T]:
    """For a caller that stops at the first job that fails."""
    for outcome in outcomes:
        if isinstance(outcome, EvalpackError):
            raise outcome
        yield outcome


def _attempt(job: Callable[[], T]) -> T | EvalpackError:
    try:
        with collector_paused():
            return job()
    except EvalpackError as error:
        return error


def _attempt_until_ctrl_c(job: Callable[[], T]) -> T | EvalpackError:
    """After Ctrl-C a worker clears away its draft, and fails each queued job at once."""
    with interruptible():
        return _attempt(job)


def _submit(pool: Any, job: Callable[[], T]) -> Any:
    """This may spawn a worker, which would run the user's script again if it could find it."""
    script = vars(sys.modules["__main__"])
    with _HIDING_SCRIPT:
        hidden = {name: value for name, value in script.items() if name in ("__file__", "__spec__")}
        script.update(dict.fromkeys(hidden))
        try:
            return pool.submit(_attempt_until_ctrl_c, job)
        finally:
            script.update(hidden)


def _in_order(
    submit: Callable[[Any], Any], jobs: Iterable[Callable[[], T]], ahead: int = JOBS_AHEAD
) -> Iterator[T]:
    """The first jobs start at once, so the caller can do other work before it asks for results."""
    futures = map(submit, jobs)
    pending = deque(islice(futures, ahead))

    def results() -> Iterator[T]:
        while pending:
            raise_if_pressed()
            yield pending.popleft().result()
            pending.extend(islice(futures, 1))

    return results()


@contextmanager
def _process_pool(processes: int, batch_function: Any = None) -> Iterator[Any]:
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    # Forked workers start at once, with our modules loaded; only Linux forks safely.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pool = ProcessPoolExecutor(processes, context, _start_worker, (batch_function,))
    try:
        yield pool
    except BrokenExecutor as error:
        raise _killed() from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(batch_function: Any) -> None:
    import multiprocessing

    global _batch_function
    _batch_function = batch_function
    parent = multiprocessing.parent_process()
    assert parent is not None

    def exit_with_parent() -> None:
        """A worker that outlived a killed parent would hold its folder lock for ever."""
        parent.join()
        os._exit(1)

    only_note_ctrl_c()
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _dask_client(address: str) -> Any:
    with needs_extra("dask"):
        from distributed import Client
    try:
        return Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}", "Check the address given to --scheduler."
        ) from error
