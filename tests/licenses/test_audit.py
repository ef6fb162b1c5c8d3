import json

import pytest
from msgspec.structs import replace

from evalpack.benchmarks.catalogue import all_benchmarks
from evalpack.errors import InputError
from evalpack.importer import import_files
from evalpack.licenses import ledger
from evalpack.spec.documents import write_document
from evalpack.stages.licenses import audit_licenses
from tests.support.licensed import (
    answered,
    codes,
    own_benchmark,
    quiz,
    reuse_lint,
    stated,
    suite_folder,
)
from tests.support.result_sets import write_run, write_suite

USES = ("research", "commercial", "redistribute")
DISPUTED, UNKNOWN, NOT_ALLOWED = ["LICENSE_DISPUTED"], ["LICENSE_UNKNOWN"], ["LICENSE_NOT_ALLOWED"]
UNCLEAR = ["LICENSE_UNCLEAR"]
REFUSALS = {
    "hellaswag": ([], DISPUTED, DISPUTED),
    "math-500": ([], DISPUTED, DISPUTED),
    "openbookqa": (UNKNOWN, UNKNOWN, UNKNOWN),
    "winogrande": ([], [], ["LICENSE_UNCLEAR"]),
    "piqa": ([], [], ["ASSENT_REQUIRED"]),
    "gpqa": ([], [], ["REPOST_NOT_WANTED"]),
    "hle": ([], [], ["REPOST_NOT_WANTED"]),
    "triviaqa": ([], UNCLEAR, UNCLEAR),
    "medqa": (UNKNOWN, UNKNOWN, UNKNOWN),
    "aime-2024": (UNKNOWN, UNKNOWN, UNKNOWN),
    "aime-2025": (UNKNOWN, UNKNOWN, UNKNOWN),
    "toxigen": ([], UNCLEAR, UNCLEAR),
    "masakhapos": ([], NOT_ALLOWED, NOT_ALLOWED),
    "race": ([], NOT_ALLOWED, NOT_ALLOWED),
    "paws": ([], [], []),
    "mlqa": ([], [], []),
    "sib-200": ([], [], []),
    "codexglue": ([], UNCLEAR, ["ASSENT_REQUIRED", *UNCLEAR]),
    "afrixnli": ([], NOT_ALLOWED + UNCLEAR, NOT_ALLOWED + UNCLEAR),
}


def refusals(path):
    return tuple(codes(audit_licenses(path, use=use)) for use in USES)


def policy(folder, text):
    (folder / "policy.toml").write_text(text)
    return folder / "policy.toml"


@pytest.mark.parametrize("name", sorted({*REFUSALS, *(each.name for each in all_benchmarks())}))
def test_the_verdicts_on_the_real_sources(name, tmp_path):
    expected = REFUSALS.get(name, ([], [], []))
    assert refusals(suite_folder(tmp_path / name, name)) == expected
    assert refusals(name) == expected


def test_cards_that_disagree_with_their_authors_and_share_alike_are_pointed_out():
    found = audit_licenses(["arc", "boolq", "drop", "gsm8k", "ifeval", "mgsm", "squad-v2"]).findings
    assert [f.source for f in found if f.code == "DECLARED_DIFFERS"] == ["ifeval", "mgsm"]
    share_alike = [f.source for f in found if f.code == "SHARE_ALIKE"]
    assert share_alike == ["arc", "boolq", "drop", "squad-v2"]


@pytest.mark.parametrize(
    ("license", "expected"),
    [
        ("CC0-1.0", ([], [], [])),
        ("CC-BY-NC-4.0", ([], NOT_ALLOWED, NOT_ALLOWED)),
        ("CC-BY-ND-4.0", ([], [], NOT_ALLOWED)),
        ("MIT OR CC-BY-NC-4.0", ([], [], [])),
        ("MIT AND (CC-BY-NC-4.0 OR CC-BY-NC-SA-4.0)", ([], NOT_ALLOWED, NOT_ALLOWED)),
        ("AFL-3.0 OR MIT", ([], [], [])),
        ("ODbL-1.0", ([], [], ["TEXT_MISSING"])),
        (
            "Apache-2.0 WITH LLVM-exception",
            (NOT_ALLOWED, NOT_ALLOWED, [*NOT_ALLOWED, "TEXT_MISSING"]),
        ),
        ("CC-BY", (UNKNOWN, UNKNOWN, UNKNOWN)),
        (None, (UNKNOWN, UNKNOWN, UNKNOWN)),
    ],
)
def test_a_users_own_licence(license, expected, tmp_path):
    assert refusals(suite_folder(tmp_path / "quiz", stated(license))) == expected


def test_a_text_that_the_user_supplies_meets_the_duty(tmp_path):
    (tmp_path / "odc.txt").write_text("The whole of ODbL.")
    folder = own_benchmark(tmp_path, license="odbl", license_file="odc.txt", holder="Quiz Ltd")
    assert audit_licenses(folder).allowed
    assert (folder / "LICENSES/ODbL-1.0.txt").read_text() == "The whole of ODbL."


@pytest.mark.parametrize(
    ("file", "spoil", "code"),
    [
        ("LICENSES/MIT.txt", None, "TEXT_MISSING"),
        ("LICENSES/MIT.txt", lambda text: text[:600], "TEXT_MISSING"),
        ("LICENSES/MIT.txt", lambda text: text.replace("suzgunmirac", "me"), "TEXT_MISSING"),
        ("ATTRIBUTION.md", None, "ATTRIBUTION_MISSING"),
        ("ATTRIBUTION.md", lambda text: text.replace("Mirac Suzgun", "me"), "ATTRIBUTION_MISSING"),
        ("ATTRIBUTION.md", lambda text: text.replace("26b5c67b", ""), "ATTRIBUTION_MISSING"),
    ],
)
def test_unmet_duties_stop_only_reposting(file, spoil, code, tmp_path):
    path = suite_folder(tmp_path / "bbh", "bbh") / file
    path.write_text(spoil(path.read_text())) if spoil else path.unlink()
    assert refusals(tmp_path) == ([], [], [code])
    assert codes(audit_licenses(tmp_path, use="research"), "warning") == [code]


def test_a_text_saved_with_windows_line_ends_is_still_the_text(tmp_path):
    path = suite_folder(tmp_path / "gsm8k", "gsm8k") / "LICENSES/MIT.txt"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert audit_licenses(tmp_path).allowed


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("cc-by-sa-3.0", []),
        ("mit", ["CARD_DISAGREES"]),
        ("[cc-by-sa-3.0, mit]", ["CARD_DISAGREES"]),
    ],
)
def test_a_card_beside_the_data_must_agree(tags, expected, tmp_path):
    (suite_folder(tmp_path / "b", "boolq") / "README.md").write_text(f"---\nlicense: {tags}\n---\n")
    assert codes(audit_licenses(tmp_path)) == expected


@pytest.mark.parametrize(
    ("tags", "expected"),
    [(["MIT"], []), (["cc-by-nc-4.0"], ["DECLARED_CHANGED"]), ([], ["DECLARED_CHANGED"])],
)
def test_a_source_whose_card_has_changed(tags, expected, tmp_path):
    source = {"repo": "openai/gsm8k", "declared_license": tags}
    assert codes(audit_licenses(suite_folder(tmp_path / "g", "gsm8k", source=source))) == expected


def test_a_document_cannot_talk_its_way_past_the_ledger(tmp_path):
    relabelled = replace(ledger.entry_for("openbookqa"), spdx="MIT")
    folder = suite_folder(tmp_path / "a", relabelled)
    assert codes(audit_licenses(folder)) == ["LEDGER_DIFFERS", "LICENSE_UNKNOWN"]
    folder = suite_folder(tmp_path / "b", stated("MIT"), source={"repo": "Rowan/hellaswag"})
    assert "LICENSE_DISPUTED" in codes(audit_licenses(folder))
    source = {"repo": "someone/data", "declared_license": ["cc-by-nc-4.0"]}
    folder = suite_folder(tmp_path / "c", stated("MIT"), source=source)
    assert codes(audit_licenses(folder)) == ["DECLARED_DIFFERS"]


@pytest.mark.parametrize(
    ("first", "second", "clash"),
    [
        ("CC-BY-SA-4.0", "CC-BY-NC-4.0", True),
        ("CC-BY-SA-4.0", "CC-BY-NC-SA-4.0", True),
        ("CC-BY-SA-4.0 AND CC-BY-NC-4.0", "MIT", True),
        ("CC-BY-SA-4.0 OR MIT", "CC-BY-NC-4.0", False),
        ("CC-BY-SA-4.0", "CC-BY-SA-3.0", False),
        ("CC-BY-NC-SA-4.0", "CC-BY-NC-4.0", False),
        ("CC-BY-SA-3.0", "CC-BY-4.0", False),
    ],
)
def test_mixes(first, second, clash, tmp_path):
    folder = suite_folder(tmp_path / "mix", stated(first, "one"), stated(second, "two"))
    assert ("MIX_INCOMPATIBLE" in codes(audit_licenses(folder))) == clash


def test_separate_folders_are_no_mix(tmp_path):
    suite_folder(tmp_path / "a", "arc")
    suite_folder(tmp_path / "b", stated("CC-BY-NC-4.0"))
    assert codes(audit_licenses(tmp_path)) == NOT_ALLOWED


def test_results_carry_the_duties_of_what_they_quote(tmp_path):
    write_document(answered(quiz(ledger.entry_for("hellaswag")), "4"), tmp_path / "a/results.json")
    assert codes(audit_licenses(tmp_path / "a")) == [
        "ATTRIBUTION_MISSING",
        *DISPUTED,
        "TEXT_MISSING",
    ]
    write_run(suite_folder(tmp_path / "b", "hellaswag") / "theirs.json", "P", suite="hellaswag")
    [source] = audit_licenses(tmp_path / "b").sources
    assert (source.source, source.allowed) == ("hellaswag", False)


def test_an_imported_run_is_audited_task_by_task(shared, tmp_path):
    [run] = import_files(shared / "runs/lm-eval/v0.4.2-gsm8k-arc", out=tmp_path).imported
    verdicts = {s.source: (s.license, s.allowed) for s in audit_licenses(run.folder).sources}
    assert verdicts == {
        "arc": ("CC-BY-SA-4.0", True),
        "gsm8k": ("MIT", True),
        "sums_vote": ("unknown", False),
    }
    reuse_lint(run.folder)


def test_another_tools_suite_is_unknown_and_not_fine(cli, tmp_path):
    path = write_suite(tmp_path / "theirs.json", ["Is it?"])
    done = cli("licenses", "audit", path, "--use", "research", "--format", "json", exit_code=1)
    report = json.loads(done.stdout)
    assert report["sources"][0]["license"] == "unknown"
    assert [finding["code"] for finding in report["findings"]] == UNKNOWN


def test_the_command_looks_in_output_by_default(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "does not exist" in cli("licenses", "audit", exit_code=2).stderr
    suite_folder(tmp_path / "output/suites/piqa", "piqa")
    assert "refusal ASSENT_REQUIRED" in cli("licenses", "audit", exit_code=1).stdout
    assert "1 of 1" in cli("licenses", "audit", "--use", "commercial").stdout


def test_a_policy_refuses_what_it_does_not_list(tmp_path):
    report = audit_licenses(["gsm8k", "arc"], policy=policy(tmp_path, 'allow = ["mit"]'))
    assert [source.allowed for source in report.sources] == [True, False]
    assert not audit_licenses("gsm8k", policy=policy(tmp_path, "allow = []")).allowed


def test_no_policy_allows_what_the_licence_forbids(tmp_path):
    folder = suite_folder(tmp_path / "quiz", stated("CC-BY-NC-4.0"))
    generous = policy(tmp_path, 'allow = ["CC-BY-NC-4.0"]')
    assert audit_licenses(folder, policy=generous).allowed
    assert not audit_licenses(folder, use="commercial", policy=generous).allowed


def test_an_exception_waives_only_what_it_names(tmp_path):
    text = '[[exceptions]]\nsource = "hellaswag"\nreason = "Counsel agreed."\nuses = ["commercial"]'
    file = policy(tmp_path, text)
    report = audit_licenses(["hellaswag", "gsm8k"], use="commercial", policy=file)
    assert report.allowed and report.findings[0].exception == "Counsel agreed."
    assert not audit_licenses("hellaswag", policy=file).allowed
    other = audit_licenses("math-500", use="commercial", policy=file)
    assert (codes(other), codes(other, "warning")) == (DISPUTED, ["EXCEPTION_UNUSED"])


def test_an_exception_does_not_stand_in_for_a_duty(tmp_path):
    (suite_folder(tmp_path / "piqa", "piqa") / "ATTRIBUTION.md").unlink()
    file = policy(tmp_path, '[[exceptions]]\nsource = "piqa"\nreason = "The repo is gated."')
    assert codes(audit_licenses(tmp_path, policy=file)) == ["ATTRIBUTION_MISSING"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[exceptions]]\nsource = "piqa"', "missing required field `reason`"),
        ('[[exceptions]]\nsource = "piqa"\nreason = " "', "`reason` is empty"),
        (
            '[[exceptions]]\nsource = "a"\nreason = "b"\ncodes = ["TEXT_MISSING"]',
            "cannot be waived",
        ),
        ('allow = ["CC-BY"]', "not one SPDX licence id"),
        ('allow = ["NOASSERTION"]', "not one SPDX licence id"),
        ('alow = ["MIT"]', "unknown field `alow`"),
        ('[also_allow]\nselling = ["MIT"]', "selling"),
    ],
)
def test_a_faulty_policy_is_an_error(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        audit_licenses("gsm8k", policy=policy(tmp_path, text))


@pytest.mark.parametrize(("source", "refusals"), [("gsm8k", []), ("hellaswag", DISPUTED)])
def test_an_export_carries_its_suites_licence(source, refusals, cli, tmp_path):
    cli("export", suite_folder(tmp_path / "quiz", source), "--to", "csv", "--out", tmp_path / "out")
    [folder] = (tmp_path / "out/exports").iterdir()
    (folder.parent / "notes.txt").write_text("Sent to the team.")
    for place in (
        folder,
        folder / "cases.csv",
        folder.parent,
        f"{folder.parent}/*",
        tmp_path / "out",
    ):
        report = audit_licenses(place)
        assert (codes(report), len(report.sources)) == (refusals, 1)
    assert len(audit_licenses(tmp_path).sources[0].paths) == 2


def test_an_audit_that_checks_nothing_is_no_pass(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("No data here.")
    assert "has no EvalPort" in cli("licenses", "audit", tmp_path, exit_code=2).stderr
    with pytest.raises(InputError, match="nothing to audit"):
        audit_licenses([])


def test_rows_whose_document_is_gone_are_not_passed_over(tmp_path):
    suite_folder(tmp_path / "fine", "gsm8k")
    (suite_folder(tmp_path / "rows", "piqa") / "piqa.evalport.json").unlink()
    assert codes(audit_licenses(tmp_path)) == ["LICENSE_UNKNOWN"]


def test_a_name_may_be_in_any_case_and_a_wrong_one_gets_the_nearest(cli):
    assert audit_licenses("GSM8K").allowed
    assert "Did you mean arc?" in cli("licenses", "audit", "arcs", exit_code=2).stderr


def test_findings_that_say_the_same_are_shown_once(cli):
    said = cli("licenses", "audit", "arc", "drop").stdout
    assert said.count("SHARE_ALIKE") == 1 and "and (drop)" in said
