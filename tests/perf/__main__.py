"""`python -m tests.perf [NAME...]` runs each `perf_NAME.comparisons` and prints a table."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

import pytest

from tests.perf.measure import best_times


def row(comparison):
    best = best_times(comparison)
    (ours, megabytes), (peer, _) = best["ours"], best["peer"]
    api = f"{best['api'][0]:.2f}" if "api" in best else ""
    goal = f"{comparison.goal:.2g}x" if comparison.goal else ""
    missed = " (missed)" if comparison.goal and peer / ours < comparison.goal else ""
    if limit := comparison.most_megabytes:
        goal, missed = f"{limit} MB", " (missed)" if megabytes > limit else ""
    return (
        f"| {comparison.job} | {ours:.2f} | {api} | {megabytes:.0f} | "
        f"{comparison.peer_name} | {peer:.2f} | {peer / ours:.2f}x | {goal}{missed} |"
    )


names = sys.argv[1:] or sorted(path.stem[5:] for path in Path(__file__).parent.glob("perf_*.py"))
print("| Job | CLI s | API s | Peak MB | Peer | Peer s | Speed-up | Goal |")
print("|---|--:|--:|--:|---|--:|--:|--:|")
for name in names:
    with tempfile.TemporaryDirectory(prefix="evalpack-perf-") as inputs:
        try:
            for comparison in import_module(f"tests.perf.perf_{name}").comparisons(Path(inputs)):
                print(row(comparison), flush=True)
        except pytest.skip.Exception as missing:
            print(f"| the rest of `{name}` is not timed: {missing} | | | | | | | |", flush=True)
