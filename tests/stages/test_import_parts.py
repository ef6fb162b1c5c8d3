"""A task that is imported in parts gives the files of the whole task."""

import random

import pyarrow.parquet as pq
import pytest

from evalpack import workers
from evalpack.importer import folder, import_files, parts
from tests.support.runs import RunCopy, files_under


@pytest.fixture
def both_ways(tmp_path, monkeypatch):
    """Holds the two imports to each other, and returns the tasks that fell back to the whole."""

    def compare(run, part_bytes=4000, jobs=1):
        import_files(run, out=tmp_path / "whole", jobs=1)
        read_whole, whole = [], parts.import_task
        monkeypatch.setattr(folder, "PART_BYTES", part_bytes)
        monkeypatch.setattr(folder, "is_worth_parts", lambda size, _: size > 0)
        monkeypatch.setattr(workers, "SMALL_JOB_SECONDS", 0)
        monkeypatch.setattr("evalpack.importer._PARALLEL_BYTES", 0)
        monkeypatch.setattr(parts, "import_task", lambda *a: read_whole.append(a[1]) or whole(*a))
        assert import_files(run, out=tmp_path / "parts", jobs=jobs).imported
        assert contents(tmp_path / "parts") == contents(tmp_path / "whole")
        return read_whole

    return compare


def contents(out):
    """Parquet's bytes, and so the manifest's hash of them, depend on where its chunks end."""
    files = files_under(out)
    for name in files:
        if name.endswith(".parquet"):
            files[name] = repr(pq.read_table(out / name).to_pylist())
        elif name.endswith("manifest.json"):
            before, _, after = files[name].partition(b'"scores.parquet"')
            files[name] = before + after.partition(b"}")[2]
    return files


@pytest.fixture
def run(tmp_path):
    return RunCopy(tmp_path / "run")


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_sample_run(run, both_ways, jobs):
    assert both_ways(run.folder, jobs=jobs) == []


@pytest.mark.parametrize("seed", range(5))
def test_repeated_questions_are_numbered_across_parts_in_any_order_of_rows(run, both_ways, seed):
    chance = random.Random(seed)
    usual = run.rows("quiz_science")
    rows = [chance.choice(usual) | {"doc_id": number} for number in range(40)]
    chance.shuffle(rows)
    run.write_rows("quiz_science", rows)
    assert both_ways(run.folder) == []


def test_a_file_that_was_cut_off_or_saved_on_windows(run, both_ways):
    file = run.samples_file("word_problems")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes()[:-50].replace(b"\n", b"\r\n\r\n"))
    assert both_ways(run.folder) == []


def test_samples_without_their_results(run, both_ways):
    assert both_ways(run.samples_file("word_problems")) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows[-1].update(acc=7.0),  # off the metric's scale
        lambda rows: rows.append(rows[-1]),  # the task's only second attempt
        lambda rows: rows[-1].update(resps=5),
        lambda rows: rows[-1].update(doc_id="last"),
        lambda rows: rows[-1]["doc"].update(evalpack_id="0123456789abcdef-2"),
        lambda rows: (rows[0].update(note="h7Qm2xVp9"), rows[-1].update(password="h7Qm2xVp9")),
    ],
)
def test_a_row_that_changes_what_holds_for_all(run, both_ways, change):
    rows = run.rows("quiz_science")
    change(rows)
    run.write_rows("quiz_science", rows)
    assert both_ways(run.folder, part_bytes=1) == ["quiz_science"]


@pytest.mark.parametrize("name", ["gsm8k-two-filters", "v0.4.3-gsm8k-arc", "chat-multiturn"])
def test_real_runs(shared, both_ways, name):
    assert both_ways(shared / "runs/lm-eval" / name, part_bytes=10_000) == []
