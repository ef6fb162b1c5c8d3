"""Copies of our sample lm-eval run for tests to damage, and readers for what an import wrote."""

import json
import shutil

from evalpack.importer import import_files
from tests.support.needs import REPOSITORY

SAMPLE_RUNS = REPOSITORY / "adapters/samples/lm-eval"
SAMPLE_RUN = SAMPLE_RUNS / "HuggingFaceTB__SmolLM2-135M-Instruct"


class RunCopy:
    def __init__(self, folder, source=SAMPLE_RUN):
        self.folder = shutil.copytree(source, folder, copy_function=shutil.copyfile)
        folder.chmod(0o755)
        self.results_file = next(folder.glob("results*.json"))

    def samples_file(self, task):
        return next(self.folder.glob(f"samples_{task}_2*"))

    def rows(self, task):
        return [json.loads(line) for line in self.samples_file(task).read_bytes().splitlines()]

    def write_rows(self, task, rows):
        self.samples_file(task).write_text("".join(json.dumps(row) + "\n" for row in rows))

    def results(self):
        return json.loads(self.results_file.read_bytes())

    def edit_results(self, change):
        results = self.results()
        change(results)
        self.results_file.write_text(json.dumps(results, indent=2))


class Written:
    """One imported folder, read back with nothing of ours."""

    def __init__(self, imported):
        self.folder, self.adds_up = imported.folder, imported.adds_up
        self.manifest = json.loads((self.folder / "manifest.json").read_bytes())
        self.totals = {(total["task"], total["metric"]): total for total in self.manifest["totals"]}
        self.statuses = {total["status"] for total in self.manifest["totals"]}

    def _file(self, task, key):
        name = next(found[key] for found in self.manifest["tasks"] if found["name"] == task)
        return json.loads((self.folder / name).read_bytes())

    def suite(self, task):
        return self._file(task, "suite_file")

    def results(self, task):
        return self._file(task, "results_file")

    def graded(self, task, grader_id):
        rows = self.results(task)["results"]
        return [g for row in rows for g in row["grader_results"] if g["grader_id"] == grader_id]


def import_one(path, out, **options):
    report = import_files(path, out=out, jobs=1, **options)
    assert report.errors == []
    (imported,) = report.imported
    return Written(imported)


def files_under(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
