"""The dataset card: front matter for the Hub, then each suite and run that the repo holds."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from urllib.parse import quote

from evalpack.files.locations import EVAL
from evalpack.files.markdown import code_block, escape, table
from evalpack.files.yamlfile import yaml_text
from evalpack.licenses.notices import TEXTS
from evalpack.licenses.spdx import NO_LICENSE, all_of, hub_tags
from evalpack.output.manifest import MANIFEST
from evalpack.scoring.text import MISSING, natural_order
from evalpack.spec.documents import SUFFIX
from evalpack.stages.publish.record import Publication

# Starts each link in a publication's text. `escape` keeps it out of users' words.
FOLDER = "{folder}"

_SPLIT = "test"
_MOST_COLUMNS = 6  # of benchmarks, past which they go down the page
_AUDITED = (
    "This data passed evalpack's licence audit for redistribution, which is not legal advice."
)
# By the kind of answer: Inspect's own scorer for a reply that ends as our prompts ask.
SCORERS: dict[str, tuple[str, dict[str, object]]] = {
    "letter": ("answer", {"pattern": "letter"}),
    "word": ("answer", {"pattern": "word"}),
    "number": ("match", {"numeric": True}),
}
_CASE_COLUMNS = {
    "suite_id, id": "the suite, and the case within it",
    "subset, row": "the case's subset, and its place in the source, from 0",
    "input": "the whole prompt",
    "expected_output": "the bare answer",
    "graders, metadata, other": "the rest of the EvalPort case, as JSON",
}


def dataset_card(publications: list[Publication], repo: str) -> str:
    is_alone = len(publications) == 1
    title = _title(publications, repo)
    kinds = {"suite": "test cases", "run": "evaluation results"}
    holds = " and ".join(dict.fromkeys(kinds[each.kind] for each in publications))
    parts = [
        f"---\n{_front_matter(title, publications, repo)}---",
        f"# {escape(title)}",
        *_score_parts(publications),
        f"{holds.capitalize()} in the EvalPort format, packaged by evalpack.",
        "" if is_alone else _contents(publications, repo),
        *(each.text.replace(FOLDER, quote(each.folder)) for each in publications),
        *_usage_parts(publications, repo),
        f"## Licence\n\n{_AUDITED}" if any(each.licenses for each in publications) else "",
        *dict.fromkeys(credit for each in publications for credit in each.credits),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _score_parts(publications: list[Publication]) -> Iterator[str]:
    """A row for each model or checkpoint. Runs that share one's benchmark go by their folders."""
    lines = [(name, cells, each) for each in publications for name, cells in each.scores.items()]
    counts = Counter((name, column) for name, cells, _ in lines for column in cells)
    scores = defaultdict[str, dict[str, str]](dict)
    for name, cells, each in lines:
        is_repeat = any(counts[name, column] > 1 for column in cells)
        scores[name + f" in {each.folder or 'the top folder'}" * is_repeat] |= cells
    columns = list(dict.fromkeys(column for _, column in counts))
    rows = [["Run", *columns]]
    for name in sorted(scores, key=natural_order):
        rows.append([name, *(scores[name].get(column, MISSING) for column in columns)])
    if len(columns) > max(len(scores), _MOST_COLUMNS):
        rows[0][0] = "Benchmark"
        rows = list(map(list, zip(*rows, strict=True)))
    if columns:
        header, *body = (list(map(escape, row)) for row in rows)
        yield table(header, body)
        yield "Rates are in percent, with 95% intervals. Each run's section explains its flags."


def eval_yaml(publications: list[Publication], repo: str) -> str:
    """The Hub takes only frameworks on its list, of which Inspect alone runs from this file."""
    tasks = [
        {
            "id": config.replace("-", "_"),
            "config": config,
            "split": _SPLIT,
            "field_spec": {"input": "input", "target": "expected_output"},
            "solvers": [{"name": "generate"}],
            "scorers": [{"name": SCORERS[kind][0], "args": dict(SCORERS[kind][1])}],
        }
        for each in publications
        for config, table in each.configs.items()
        if (kind := each.scorers.get(table, "")) in SCORERS
    ]
    name = _title(publications, repo)
    about = {"name": name, "description": f"{name}, in the EvalPort format."}
    return (
        yaml_text(about | {"evaluation_framework": "inspect-ai", "tasks": tasks}) if tasks else ""
    )


def _title(publications: list[Publication], repo: str) -> str:
    return publications[0].title if len(publications) == 1 else repo.partition("/")[2]


def addresses(publication: Publication, repo: str, is_alone: bool) -> list[str]:
    """What to give evalpack for each of its suites, or for the run."""
    place = f"hf://datasets/{repo}/{publication.folder}"
    suites = [name for name in publication.files if name.endswith(SUFFIX)]
    if publication.kind == "suite" and len(suites) > 1:
        return [place + name for name in suites]
    if publication.kind == "run" and not (is_alone or publication.folder):
        return [f"{place}*.*"]  # the files at the top, without the folders of the others
    return [place.rstrip("/")]


def _front_matter(title: str, publications: list[Publication], repo: str) -> str:
    licenses = [spdx for each in publications for spdx in each.licenses]
    tags = hub_tags(licenses)
    front: dict[str, object] = {"pretty_name": title}
    if tags:
        front["license"] = tags[0] if len(tags) == 1 else tags
    if "other" in tags:
        expression = all_of(spdx for spdx in licenses if spdx != NO_LICENSE)
        front["license_name"] = re.sub(r"[^a-z0-9.]+", "-", expression.lower()).strip("-")
        front["license_link"] = f"https://huggingface.co/datasets/{repo}/tree/main/{TEXTS}"
    front["tags"] = ["evalport", "evalpack", "evaluation"]
    # Without `configs`, the Hub would take the JSON documents for rows too.
    tables = {c: each.folder + name for each in publications for c, name in each.configs.items()}
    front["configs"] = [
        {"config_name": config, "data_files": [{"split": _SPLIT, "path": path}]}
        | ({"default": True} if not number else {})
        for number, (config, path) in enumerate(tables.items())
    ]
    return yaml_text(front)


def _contents(publications: list[Publication], repo: str) -> str:
    rows = (
        [
            f"[{escape(each.title)}]({quote(each.folder + MANIFEST)})",
            escape(", ".join(each.configs)),
            escape(all_of(each.licenses)),
            escape(", ".join(addresses(each, repo, is_alone=False))),
        ]
        for each in publications
    )
    return table(["Suite or run", "Config", "Licence", "Address"], rows)


def _usage_parts(publications: list[Publication], repo: str) -> Iterator[str]:
    commands = [f"evalpack validate hf://datasets/{repo}"]
    if first := next((each for each in publications if each.kind == "suite"), None):
        suite = shlex.quote(addresses(first, repo, len(publications) == 1)[0])
        commands += [
            f"evalpack run {suite} --provider PROVIDER --model MODEL --out results.json",
            f"evalpack grade {suite} answers.jsonl --out results.json",
        ]
    yield "## How to use it"
    yield code_block("\n".join(commands), "sh")
    if config := next((config for each in publications for config in each.configs), None):
        load = f"rows = load_dataset({repo!r}, {config!r}, split={_SPLIT!r})"
        yield code_block(f"from datasets import load_dataset\n\n{load}", "python")
    if first:
        yield table(["Column of a suite", "Holds"], _CASE_COLUMNS.items())
    if any(each.scorers for each in publications):
        yield (
            f"`{EVAL}` lets Inspect run the suites whose answers are letters, words or numbers. "
            "It reads replies by its own rules, so its scores can differ from evalpack's."
        )
