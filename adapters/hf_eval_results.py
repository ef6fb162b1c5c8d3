"""Writes a score as the Hub's `.eval_results` YAML, which goes in a model's repo."""

import math
import re
from pathlib import Path

from evalpack.conversion.interface import Adapter, NamedScore
from evalpack.conversion.losses import Losses
from evalpack.errors import InputError
from evalpack.files.names import safe_name
from evalpack.files.writing import write_file
from evalpack.redaction import Redactor
from evalpack.spec.metadata import as_number
from evalpack.spec.model import JsonObject, Runner
from evalpack.wording import counted

UNKNOWN_DATASET = "ORG/NAME"


def write_score(named: NamedScore, folder: Path, losses: Losses) -> None:
    from evalpack.files.yamlfile import yaml_text  # every import loads this module
    from evalpack.scoring.caveats import flawed

    cell, score = named.cell, named.cell.score
    value = score.value if score else None
    # A total on its own scale, such as a perplexity, need not be the mean of its rows.
    if score and score.scale == "native" and len(cell.benchmarks) == 1:
        own = (each for each in cell.benchmarks[0].totals if each.metric == score.metric)
        value = next((as_number(each.reported) for each in own), value)
    if score is None or value is None or not math.isfinite(value):
        raise _no_score(named, "nothing was scored, or its total is not a finite number")
    if "totals differ" in cell.flags:
        raise _no_score(named, "its rows do not add up to the reported totals")
    facts, runner = cell.benchmarks[0].facts, cell.run.head.runner or Runner()
    is_partial, is_share = "partial" in cell.flags, score.scale != "native"
    # Shots go in the notes. A part of a benchmark stays off its board.
    task = re.sub(r"-\d+shot\b", "", named.name).replace("-", "_") + "_partial" * is_partial
    metric = "pass rate" if score.metric == "passed" else score.metric
    notes = [
        "PARTIAL RUN, not comparable with scores on the whole benchmark" * is_partial,
        f"{metric} {'in percent' if is_share else 'as reported'}",
        "lower is better" * bool(score.lower_is_better),
        counted(score.cases, "case") * bool(score.cases),
        *(f"{each.tag}: {each.reason}" for each in cell.caveats),
        *(text for text in flawed(cell.benchmarks[0].load()) if len(cell.benchmarks) == 1),
        f"{facts.shots}-shot" if facts.shots is not None else "",
        " ".join(filter(None, [runner.name, runner.version])),
    ]
    dataset = {"id": named.repo or UNKNOWN_DATASET, "task_id": task}
    if facts.source and facts.source.get("pin_verified") and facts.source["repo"] == named.repo:
        dataset["revision"] = facts.source["revision"]
    entry: JsonObject = {
        "dataset": dataset,
        "value": round(100 * value, 4) if is_share else value,
        "date": cell.run.started_at,
        "notes": "; ".join(filter(None, dict.fromkeys(notes))),
    }
    entry = Redactor().settings({k: v for k, v in entry.items() if v not in ("", None)})
    entry |= {"source": {"url": named.url, "name": "The run"}} if named.url else {}
    name = safe_name(Redactor().text(task))
    write_file(folder / ".eval_results" / f"{name}.yaml", yaml_text([entry]))
    losses.note("exact", "the headline score")
    losses.note("dropped", "answers and scores of single cases", score.cases)
    losses.note("approximated", "a partial run: its task_id ends in _partial", is_partial)
    unknown = f"the data set is not known: replace {UNKNOWN_DATASET}"
    losses.note("approximated", unknown, not named.repo)


def _no_score(named: NamedScore, why: str) -> InputError:
    return InputError(f"{named.name} has no score to post: {why}", "Leave its file out.")


ADAPTER = Adapter(
    name="hf-eval-results",
    title="Hugging Face eval results",
    writes="each benchmark's score, as .eval_results YAML",
    write_score=write_score,
)
