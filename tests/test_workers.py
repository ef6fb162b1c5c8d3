import os
import signal
import subprocess
import sys
import time

import pytest

from evalpack import workers
from evalpack.errors import InputError

SCRIPT = """
import multiprocessing, os
from evalpack.workers import open_workers

context = multiprocessing.get_context({method!r})
multiprocessing.get_context = lambda method=None: context
print("ran", flush=True)
with open_workers(2) as workers:
    pids = list(workers([os.getpid] * 8))
print(len(pids), os.getpid() in pids, os.path.basename(__file__))
"""


@pytest.mark.parametrize(
    ("method", "words"), [("spawn", ["mine.py"]), ("forkserver", ["-m", "mine"])]
)
def test_a_script_with_no_main_guard_runs_once(tmp_path, method, words):
    (tmp_path / "mine.py").write_text(SCRIPT.format(method=method))
    done = subprocess.run(
        [sys.executable, *words], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (done.stdout, done.stderr) == ("ran\n8 False mine.py\n", "")


@pytest.fixture
def spare_core(monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux forks")
    monkeypatch.setattr(workers, "_has_spare_core", lambda: True)


@pytest.mark.parametrize("is_large", [False, True])
def test_only_a_large_job_is_done_meanwhile(spare_core, is_large):
    with workers.meanwhile(lambda: os.getpid(), is_large) as result:
        assert (result() != os.getpid()) == is_large


def test_the_error_or_death_of_a_job_done_meanwhile_reaches_the_caller(spare_core):
    with workers.meanwhile(lambda: {}["name"], True) as result, pytest.raises(KeyError):
        result()
    with (
        workers.meanwhile(lambda: signal.raise_signal(signal.SIGKILL), True) as result,
        pytest.raises(InputError, match="killed"),
    ):
        result()


def test_a_job_done_meanwhile_ends_with_its_block(spare_core, tmp_path):
    def job():
        (tmp_path / "draft").write_text(str(os.getpid()))
        (tmp_path / "draft").rename(tmp_path / "pid")
        time.sleep(60)

    with workers.meanwhile(job, True):
        while not (tmp_path / "pid").exists():
            time.sleep(0.01)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
