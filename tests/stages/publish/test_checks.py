import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from markdown_it import MarkdownIt

from evalpack.benchmarks.catalogue import all_benchmarks
from evalpack.errors import InputError
from evalpack.importer import import_files
from evalpack.spec.documents import write_document
from evalpack.stages.build import build_suites
from evalpack.stages.publish import publish
from evalpack.tables import CASES
from tests.support.built import sums, write_mirror
from tests.support.licensed import (
    answered,
    codes,
    edit_json,
    own_benchmark,
    quiz,
    rehash,
    run_folder,
    stated,
    suite_folder,
)

KEY = "sk-" + "Ab1" * 12
MIT = stated("MIT")


def dry_run(path, **options):
    return publish(path, "org/name", dry_run=True, **options)


def front_matter(card):
    return yaml.safe_load(re.match(r"---\n(.*?)\n---\n", card, re.DOTALL)[1])


@pytest.fixture
def folder(tmp_path):
    return suite_folder(tmp_path / "quiz", MIT)


def test_a_dry_run_shows_the_plan_with_no_token_and_no_hub(cli, folder):
    (folder / ".env").write_text(f"KEY={KEY}")
    done = cli("publish", folder, "--repo", "org/name", "--dry-run")
    assert re.findall(r"^add +(.+)", done.stdout, re.MULTILINE) == [
        *(".evalpack-published.json", "ATTRIBUTION.md", "LICENSES/MIT.txt", "README.md"),
        *("REUSE.toml", "manifest.json", "quiz.evalport.json", "quiz.parquet"),
    ]
    assert "would be private" in done.stdout and ".env is not in the manifest" in done.stderr
    assert not (folder / "README.md").exists()


def test_changed_missing_and_invalid_files_are_refused(folder):
    (folder / "quiz.parquet").unlink()
    assert codes(dry_run(folder)) == ["FILE_CHANGED"]
    (folder / "quiz.parquet").write_text("not a table")
    assert codes(dry_run(folder)) == ["FILE_CHANGED", "FILE_UNREADABLE"]
    (folder / "quiz.parquet").unlink()
    suite_folder(folder, MIT)
    edit_json(folder / "quiz.evalport.json", lambda s: s["test_cases"][0].update(graders=["no"]))
    assert codes(dry_run(folder)) == ["DOCUMENT_INVALID", "FILE_CHANGED"]
    assert codes(dry_run(rehash(folder))) == ["DOCUMENT_INVALID"]
    (folder / "quiz.evalport.json").write_text(f'{{"cut off {KEY}')
    report = dry_run(folder)
    assert "DOCUMENT_INVALID" in codes(report) and KEY not in repr(report)


def test_a_manifest_cannot_send_files_from_elsewhere(folder):
    (folder.parent / "private.txt").write_text("private")
    (folder / "quiz.parquet").unlink()
    (folder / "quiz.parquet").symlink_to(folder.parent / "private.txt")
    with pytest.raises(InputError, match="leads out of its folder"):
        dry_run(folder)


def test_partial_and_demo_suites_are_refused(tmp_path):
    mirror = write_mirror(tmp_path / "mirror", "gsm8k", sums(3))
    [partial] = build_suites("gsm8k", tmp_path, mirror=mirror).suites
    assert codes(dry_run(partial.path.parent)) == ["PARTIAL_SUITE"]
    [demo] = build_suites("gsm8k", tmp_path, demo=True).suites
    assert codes(dry_run(demo.path.parent)) == ["SAMPLE_SUITE"]


def test_a_sample_goes_under_its_own_id_and_its_card_says_so(tmp_path):
    report = dry_run(own_benchmark(tmp_path, sample=1, license="MIT"))
    assert report.configs == ["sums-sample1-seed0"] and "is a sample** of 1 case" in report.card


def test_a_run_with_a_limit_is_fine_and_its_card_says_so(tmp_path):
    assert "(partial" in dry_run(run_folder(tmp_path / "short", MIT, "4")).card
    whole = dry_run(run_folder(tmp_path / "whole", MIT, "4", "3")).card
    assert "partial" not in whole and "| 50.0 " in whole


def test_a_lone_results_file_becomes_a_run_folder(tmp_path):
    write_document(answered(quiz(MIT), "4", "2"), tmp_path / "results.json")
    added = dry_run(tmp_path / "results.json").plan.add
    assert {"quiz.results.evalport.json", "scores.parquet", "LICENSES/MIT.txt"} < set(added)


def test_a_licence_that_forbids_reposting_needs_an_exception_which_the_card_shows(cli, tmp_path):
    folder = suite_folder(tmp_path / "piqa", "piqa")
    done = cli("publish", folder, "--repo", "org/name", "--dry-run", exit_code=1)
    assert "ASSENT_REQUIRED" in done.stdout and "Nothing was sent" in done.stdout
    policy = tmp_path / "policy.toml"
    policy.write_text('[[exceptions]]\nsource = "piqa"\nreason = "The repo is gated."')
    assert "waived this: The repo is gated." in dry_run(folder, policy=policy).card
    policy.write_text(f'[[exceptions]]\nsource = "piqa"\nreason = "See {KEY}"')
    report = dry_run(folder, policy=policy)
    assert codes(report) == ["KEY_FOUND"] and KEY not in repr(report)


@pytest.mark.parametrize(
    ("secret", "code"),
    [
        (KEY, "KEY_FOUND"),
        ("hf_" + "aB3" * 11, "KEY_FOUND"),
        ("AKIA" + "A1" * 8, "KEY_FOUND"),
        ("0123456789abcdef0123456789abcdef", "KEY_FOUND"),  # known only from the environment
        (f"密钥{KEY}", "KEY_FOUND"),
        (f"\x1b[1m{KEY}", "KEY_FOUND"),
        ("Authorization: Bearer " + "x7Kq2" * 6, "KEY_FOUND"),
        ('OTHER_API_KEY="' + "9f3ab" * 6, "KEY_FOUND"),
        (f"key_{KEY}", "KEY_FOUND"),
        ("postgres://ada:hunter2@db/app", "KEY_FOUND"),
        ("%22api_key%22%3A%22" + "9f3ab" * 6, "KEY_FOUND"),
        ("路径/home/alice/models", "PRIVATE_PATH_FOUND"),
        ("\x1b[1;31m/home/alice/models", "PRIVATE_PATH_FOUND"),
        ("/home/alice/models/big", "PRIVATE_PATH_FOUND"),
        ("/Users/alice", "PRIVATE_PATH_FOUND"),
        ("file:///mnt/nfs/home/alice/x", "PRIVATE_PATH_FOUND"),
        (r"C:\Users\Alice Smith\runs", "PRIVATE_PATH_FOUND"),
        ("/srv/people/us/runs", "PRIVATE_PATH_FOUND"),  # known only as this user's home
    ],
)
def test_a_secret_in_a_prompt_is_placed_and_never_printed(secret, code, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "0123456789abcdef0123456789abcdef")
    monkeypatch.setenv("HOME", "/srv/people/us")
    folder = suite_folder(tmp_path / "quiz", MIT, question=f"Look:\n{secret} is it")
    done = cli(
        "publish", folder, "--repo", "org/name", "--dry-run", "--format", "json", exit_code=1
    )
    found = [f for f in json.loads(done.stdout)["findings"] if f["severity"] == "refusal"]
    assert [(f["code"], f["path"], f["reason"].partition(", there")[0]) for f in found] == [
        (code, "quiz.evalport.json", "At $.test_cases[1].input"),
        (code, "quiz.parquet", "At column input, row 1"),
    ]
    assert secret[-9:] not in done.output


@pytest.mark.parametrize(
    "question",
    [
        "Why is password=hunter2 weak? Set api_key = os.environ['KEY'] and token: abc123456.",
        "Edit /etc/passwd, /usr/bin/env, /tmp/a/b and /root/.bashrc, or C:\\Windows\\System32.",
        "Copy /home/user/a.txt to /Users/username/b, /home/$USER or /home/<name>/c.",
        "Send Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE_12345 to https://me:pw@example.org",
        "cd /home/ubuntu/app, or /home/runner/work, or C:\\Users\\Administrator\\Desktop",
        "GET /users/42 from https://example.org/home/index.html",
        "A risk-adjusted-return-on-capital-2024-report and a task-based-assessment-framework-v2.",
    ],
)
def test_text_that_only_looks_private_is_let_through(question, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert dry_run(suite_folder(tmp_path / "quiz", MIT, question=question)).status == "planned"


def test_an_example_can_be_called_harmless_and_the_users_own_secret_cannot(tmp_path, monkeypatch):
    examples = [f'api_key = "{KEY}"', r"C:\Users\John\notes.txt"]
    folder = suite_folder(tmp_path / "quiz", MIT, question="\n".join(examples))
    assert codes(dry_run(folder, harmless=[KEY[:-1], "John"])) == [
        "KEY_FOUND",
        "PRIVATE_PATH_FOUND",
    ]
    assert codes(dry_run(folder, harmless=KEY)) == ["PRIVATE_PATH_FOUND"]
    assert dry_run(folder, harmless=examples).status == "planned"
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert codes(dry_run(folder, harmless=examples)) == ["KEY_FOUND"]


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"api_key": "no-known-shape"}, "KEY_FOUND"),
        ({"args": "model=big,password=hunter2"}, "KEY_FOUND"),
        ({"server": "https://alice:hunter2@example.org"}, "KEY_FOUND"),
        ({"weights": "/gpfs/team/alice/big"}, "PRIVATE_PATH_FOUND"),
        ({KEY: {"password": "hunter2"}}, "KEY_FOUND"),
    ],
)
def test_settings_are_held_to_stricter_rules(settings, code, tmp_path):
    report = dry_run(suite_folder(tmp_path / "quiz", MIT, settings=settings))
    assert codes(report) == [code]
    assert not re.search(f"hunter2|alice|no-known|{KEY}", repr(report))


@pytest.mark.parametrize(
    "table",
    [
        lambda: pa.table({"metadata": ["x" * 9, json.dumps({"note": f"first\n{KEY}"})]}),
        lambda: pa.table({"deep": [[{"note": f"first\n{KEY}"}]]}),
        lambda: pa.table({"coded": pa.array([KEY]).dictionary_encode()}),
        lambda: pa.table({"plain": [1]}, metadata={"note": KEY}),
    ],
)
def test_a_key_that_is_only_in_the_parquet(table, folder):
    pq.write_table(table(), folder / "quiz.parquet", compression="zstd")
    report = dry_run(rehash(folder))
    assert {(f.code, f.path) for f in report.findings if f.severity == "refusal"} == {
        ("KEY_FOUND", "quiz.parquet")
    }


@pytest.mark.parametrize(
    ("call", "place"),
    [({"api_key": "9f3ab" * 6}, "call.api_key"), (["--api-key", "9f3ab" * 6], "call")],
)
def test_a_secret_whose_name_is_in_another_json_string(call, place, folder):
    edit_json(
        folder / "quiz.evalport.json", lambda s: s["test_cases"][0].update(metadata={"call": call})
    )
    [found] = [f for f in dry_run(rehash(folder)).findings if f.code == "KEY_FOUND"]
    assert found.reason.startswith(f"At $.test_cases[0].metadata.{place},")


def test_the_card_of_a_suite_with_two_parts(tmp_path):
    source = {"repo": "truthfulqa/truthful_qa", "revision": "abc123", "pin_verified": False}
    report = dry_run(suite_folder(tmp_path / "one", "truthfulqa", source=source))
    for expected in ("at commit abc123. The pin is unverified", "canary GUID", "2109.07958"):
        assert expected in report.card
    assert re.search(r"the reference answer +passes 2/2", report.card)

    report = dry_run(suite_folder(tmp_path / "two", "arc", "gsm8k"))
    front = front_matter(report.card)
    assert front["license"] == ["cc-by-sa-4.0", "mit"]
    paths = [config["data_files"][0]["path"] for config in front["configs"]]
    assert paths == ["arc.parquet", "gsm8k.parquet"]
    assert "evalpack grade hf://datasets/org/name/arc.evalport.json" in report.card
    for target in re.findall(r"\]\((.+?)\)", report.card):
        assert any(name.startswith(target) for name in report.plan.add)


def test_a_users_text_stays_text_in_the_card(tmp_path):
    text = "x\n---\nlicense: mit\n# <img src=x> ![a](http://example.org/a.png) ``` <script>"
    settings = dict.fromkeys(("title", "description", "holder", "citation", "url"), text)
    card = dry_run(own_benchmark(tmp_path, license="CC-BY-4.0", **settings)).card
    front = front_matter(card)
    assert (front["license"], front["pretty_name"]) == ("cc-by-4.0", " ".join(text.split()))
    page = MarkdownIt().render(card.split("\n---\n", 1)[1])
    assert "<img" not in page and "<script" not in page and page.count("<h1>") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--repo", "name"], "ORG/NAME"),
        (["--repo", "org/../x"], "ORG/NAME"),
        (["--repo", "org/name", "--tag", "a b"], "cannot be a tag"),
    ],
)
def test_bad_usage(arguments, message, cli, folder):
    assert message in cli("publish", folder, "--dry-run", *arguments, exit_code=2).stderr


def test_the_wrong_path_is_answered_with_the_right_one(folder):
    with pytest.raises(InputError, match=f"such as {folder}"):
        dry_run(folder / "quiz.evalport.json")


def test_a_real_run_that_held_a_key_is_clean_once_imported(shared, tmp_path):
    [run] = import_files(shared / "runs/lm-eval/api-key-in-model-args", out=tmp_path).imported
    assert codes(dry_run(run.folder)) == ["LICENSE_UNKNOWN"]


@pytest.mark.slow
@pytest.mark.parametrize("name", [b.name for b in all_benchmarks() if not b.source.gated])
def test_no_catalogue_suite_is_taken_for_a_leak(name, shared, tmp_path):
    built = build_suites(name, tmp_path, mirror=shared / "mirror")
    refused = set(codes(dry_run(built.suites[0].path.parent)))
    partial = ("bbeh", "drop", "hellaswag", "math-vision", "musr")
    unclear = ("aime-2024", "aime-2025", "math-500", "medqa", "openbookqa", "piqa", "winogrande")
    assert bool(refused) == (name in partial + unclear)
    assert not refused & {"KEY_FOUND", "PRIVATE_PATH_FOUND", "DOCUMENT_INVALID"}


def test_a_suites_card_shows_a_row_and_the_columns_unless_it_needed_an_exception(tmp_path):
    card = dry_run(own_benchmark(tmp_path, license="MIT")).card
    assert "input: What is 1 + 1?" in card and "expected_output: 2\n" in card
    assert all(column in card.partition("| Column of a suite")[2] for column in CASES.names)
    (tmp_path / "policy.toml").write_text('[[exceptions]]\nsource = "gpqa"\nreason = "Gated."')
    card = dry_run(suite_folder(tmp_path / "gpqa", "gpqa"), policy=tmp_path / "policy.toml").card
    assert "What is" not in card
