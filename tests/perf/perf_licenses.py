"""`licenses` and `publish --dry-run`, against `reuse` and against merely parsing the suite."""

import shutil

import msgspec

from evalpack.files.parquetfile import write_parquet
from evalpack.importer import import_files
from evalpack.licenses.ledger import entry_for
from evalpack.licenses.notices import write_notices
from evalpack.output.folder import draft_folder
from evalpack.output.manifest import Manifest
from evalpack.spec.documents import read_suite, write_document
from evalpack.stages.build import build_suites
from evalpack.tables import cases_table
from tests.perf.measure import EVALPACK, Comparison, python
from tests.support.needs import SHARED

REUSE = EVALPACK.with_name("reuse")
PARSE = "import json, sys; json.load(open(sys.argv[1], encoding='utf-8'))"
AUDIT = """
import sys
from evalpack.stages.licenses import audit_licenses
assert audit_licenses(sys.argv[1]).allowed
"""
READ_MANIFESTS = """
import json, pathlib, sys
from evalpack.stages.licenses import audit_licenses
audit_licenses("gsm8k")  # start-up
for _ in range(2):
    for path in pathlib.Path(sys.argv[1]).glob("*/manifest.json"):
        json.loads(path.read_bytes())
"""
SBOM = "import sys; from evalpack.stages.licenses import license_sbom; license_sbom(sys.argv[1])"
TABLE = "from evalpack.stages.licenses import license_table; license_table().text()"
PUBLISH = """
import sys
from evalpack.stages.publish import publish
assert publish(sys.argv[1], "org/name", dry_run=True).status == "planned"
"""


def _built(name, folder):
    return build_suites(name, folder, mirror=SHARED / "mirror").suites[0].path


def _ten_times(path, folder):
    suite = read_suite(path)
    suite.test_cases = [
        msgspec.structs.replace(case, id=f"{case.id}-{copy}", input=f"{copy}. {case.input}")
        for copy in range(10)
        for case in suite.test_cases
    ]
    with draft_folder(folder) as draft:
        write_document(suite, draft.path / path.name)
        write_parquet(cases_table(suite), draft.path / f"{suite.id}.parquet")
        write_notices(draft.path, entry_for(suite.id))
        draft.commit(Manifest(kind="suite", id=suite.id))
    return folder / path.name


def _many_runs(folder):
    [run] = import_files(SHARED / "runs/lm-eval/v0.4.2-gsm8k-arc", out=folder).imported
    for number in range(999):
        shutil.copytree(run.folder, run.folder.with_name(f"step-{number}"))
    return run.folder.parent


def comparisons(folder):
    runs = _many_runs(folder / "many")
    yield Comparison(
        "licenses audit, 1,000 runs",
        [EVALPACK, "licenses", "audit", runs],
        "start-up, and their manifests read twice",
        python(READ_MANIFESTS, runs),
        goal=1,
        exit_codes=(0, 1),
    )
    suites = {
        "GSM8K": _built("gsm8k", folder),
        "10x MMLU": _ten_times(_built("mmlu", folder), folder / "large"),
    }
    table = [EVALPACK, "licenses", "table"]
    yield Comparison("licenses table", table, "Python's start-up", python(""), api=python(TABLE))
    for size, file in suites.items():
        where, parse = file.parent, python(PARSE, file)
        for job, peer, api in (("audit", "lint", AUDIT), ("sbom", "spdx", SBOM)):
            yield Comparison(
                f"licenses {job}, {size}",
                [EVALPACK, "licenses", job, where],
                f"reuse {peer}",
                [REUSE, "--root", where, peer],
                api=python(api, where),
            )
        yield Comparison(
            f"publish --dry-run, {size}",
            [EVALPACK, "publish", where, "--repo", "org/name", "--dry-run"],
            "json.load",
            parse,
            api=python(PUBLISH, where),
        )
