"""An `hf://` address given as an input gets the retries and the messages of a build."""

import pytest

from evalpack.errors import InputError
from evalpack.files.locations import local_path
from evalpack.importer import import_files
from tests.support.built import files_of
from tests.support.hub import RefusalError
from tests.support.runs import RunCopy

ADDRESS = "hf://datasets/org/name"
FILES = {"a/one.json": b"1", "a/two.json": b"2"}


def copied(address):
    with local_path(address) as path:
        return files_of(path) if path.is_dir() else path.read_bytes()


@pytest.mark.parametrize("tail", ["", "/a", "/a/*.json", "/a/one.json"])
def test_one_fault_at_any_request_changes_nothing(tail, hub):
    hub.add_commit("org/name", FILES)
    calm = copied(ADDRESS + tail)
    asked = [f"{each.method} {each.path}$" for each in hub.requests]
    assert calm
    for request in dict.fromkeys(asked):
        hub.faults = [(request, 501)]  # a status that the client itself never tries again
        assert copied(ADDRESS + tail) == calm and not hub.faults


def test_an_outage_does_not_cost_a_run_its_samples(hub, tmp_path):
    run = RunCopy(tmp_path / "run")
    hub.add_commit("org/name", {f"a/{f.name}": f.read_bytes() for f in run.folder.iterdir()})
    hub.faults = [("GET .*/tree/", 501)] * 3
    report = import_files(f"{ADDRESS}/a/{run.results_file.name}", out=tmp_path / "out")
    assert report.imported[0].manifest.counts["results"] == 18 and not hub.faults


@pytest.mark.parametrize("request_", ["GET /api/datasets/org/name$", "/tree/", "/resolve/"])
@pytest.mark.parametrize(
    ("refusal", "meaning"),
    [
        (RefusalError(403, "EgressLimitReached", "You have used 10 TB"), "download allowance"),
        (RefusalError(403, "", "Egress limit reached"), "download allowance"),
        (RefusalError(403, "", "Monthly quota exceeded"), "has reached a limit"),
        (RefusalError(403, "", "You lack the rights"), "refused the token"),
        (RefusalError(403, "GatedRepo", "Awaiting review"), "is gated"),
        (RefusalError(501, "", "Down for repairs"), "the Hub failed"),
    ],
)
def test_a_refusal_is_told_in_the_servers_words(request_, refusal, meaning, hub):
    hub.add_commit("org/name", FILES)
    hub.faults = [(request_, refusal)] * 30
    with pytest.raises(InputError, match=meaning) as caught:
        copied(ADDRESS)
    message = str(caught.value)
    assert refusal.reply.body["error"] in message and ADDRESS in message
    assert ("token" in message) == (meaning in ("refused the token", "is gated"))


def test_a_repo_that_is_not_there(hub):
    with pytest.raises(InputError, match="is not on the Hub, or is private"):
        copied(ADDRESS)
