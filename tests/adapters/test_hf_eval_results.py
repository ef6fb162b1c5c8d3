import pytest
import yaml
from huggingface_hub import parse_eval_result_entries

from evalpack.errors import InputError
from evalpack.importer import import_files
from evalpack.licenses import ledger
from evalpack.stages.export import export_files
from evalpack.stages.publish import publish
from tests.support.hub_writes import WritableHub
from tests.support.result_sets import graded, repeats, row, rows, total, write_run

MMLU_PRO = {"benchmark": "mmlu-pro", "license": ledger.entry_for("mmlu-pro").metadata()}


def exported(path, out):
    [export] = export_files(path, to="hf-eval-results", out=out).exported
    [file] = (export.folder / ".eval_results").glob("*.yaml")
    [entry] = parse_eval_result_entries(yaml.safe_load(file.read_text()))
    return entry


def test_the_hubs_parser_reads_the_score(tmp_path):
    path = write_run(
        tmp_path / "r.json", "PPPF" * 3008, suite="mmlu-pro-5shot", shots=5, **MMLU_PRO
    )
    entry = exported(path, tmp_path)
    assert (entry.dataset_id, entry.task_id, entry.value) == ("TIGER-Lab/MMLU-Pro", "mmlu_pro", 75)
    assert entry.date == "2026-01-01T00:00:00Z" and "5-shot" in entry.notes


@pytest.mark.parametrize(
    ("results", "facts", "value"),
    [
        (rows("PEEE"), {}, 25),
        (repeats("PPPP", "F"), {}, 50),
        (rows("PPP", "a", subset="a") + rows("F", "b", subset="b"), {"averaging": "subsets"}, 50),
        (rows("PPP", "a", subset="a") + rows("F", "b", subset="b"), {"averaging": "cases"}, 75),
        ([row("c", "F", graded("f1", 0.4))], {"primary": "f1", "totals": [total("f1", 0.4)]}, 40),
        ([row("c", "U", graded("ppl", None, -3))], {"totals": [total("ppl", 20.5)]}, 20.5),
    ],
)
def test_the_value_follows_the_benchmarks_rule(results, facts, value, tmp_path):
    assert exported(write_run(tmp_path / "r.json", results, **facts), tmp_path).value == value


def test_what_is_not_known_is_not_made_up(tmp_path):
    epoch = {"started_at": "1970-01-01T00:00:00Z"}
    entry = exported(write_run(tmp_path / "r.json", "PF", fields=epoch), tmp_path)
    assert (entry.dataset_id, entry.date, entry.dataset_revision) == ("ORG/NAME", None, None)


@pytest.mark.parametrize(
    ("results", "facts"),
    [
        (rows("EE"), {}),
        ([row("c", "U", graded("ppl", None, -3))], {"totals": [total("ppl", "NaN")]}),
        ([row("c", "F", graded("f1", 0.4))], {"totals": [total("f1", 0.9, status="differs")]}),
    ],
)
def test_no_score_is_never_zero(results, facts, tmp_path):
    with pytest.raises(InputError, match="no score to post"):
        exported(write_run(tmp_path / "r.json", results, **facts), tmp_path)


def test_a_real_run_with_a_limit_stays_off_the_leaderboard(shared, tmp_path):
    [run] = import_files(shared / "runs/lm-eval/arc-easy", out=tmp_path).imported
    entry = exported(run.folder, tmp_path)
    assert (entry.dataset_id, entry.task_id) == ("allenai/ai2_arc", "arc_easy_partial")
    assert entry.value == 60 and entry.notes.startswith("PARTIAL RUN")


@pytest.mark.slow
def test_a_group_gets_one_score_which_is_the_harnesss_total(shared, tmp_path):
    [run] = import_files(shared / "runs/lm-eval/large-mmlu-5shot.tar.zst", out=tmp_path).imported
    [whole] = (t for t in run.manifest.totals if t.task == "mmlu" and t.metric == "acc")
    entry = exported(run.folder, tmp_path)
    assert len(run.manifest.tasks) == 57 and entry.source_url is None
    assert (entry.dataset_id, entry.task_id) == ("cais/mmlu", "mmlu")
    assert entry.value == round(100 * whole.reported, 4)


def test_a_score_links_to_the_run_that_was_published(tmp_path, monkeypatch):
    path = write_run(tmp_path / "r.json", "PPPF", suite="mmlu-pro", **MMLU_PRO)
    with WritableHub() as hub:
        hub.use(monkeypatch, tmp_path / "cache")
        [address] = publish(path, "org/name", scores_only=True).addresses
        for place in (address, "hf://datasets/org/name"):
            entry = exported(place, tmp_path)
            page, _, folder = entry.source_url.partition("/tree/main/")
            assert (page, entry.value) == ("https://huggingface.co/datasets/org/name", 75)
            assert f"{folder}/scores.parquet" in hub.files("org/name")
