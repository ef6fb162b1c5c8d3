"""Fills the templates, and inlines the styles, the script and the cases."""

import hashlib
from base64 import b64encode
from collections import defaultdict
from functools import cache, lru_cache
from importlib.resources import files
from itertools import chain
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from evalpack.auditing.report import PROBE_LABELS
from evalpack.output.manifest import GENERATOR
from evalpack.redaction import Redactor, mask_keys
from evalpack.scoring import text
from evalpack.scoring.leaderboard import Leaderboard
from evalpack.scoring.leaderboard_text import FLAGS
from evalpack.scoring.metrics import is_placeholder
from evalpack.scoring.run_scores import RunScore
from evalpack.scoring.runs import StoredRun
from evalpack.scoring.statistics import ALPHA
from evalpack.stages.report.axes import change_axis, step_axis
from evalpack.stages.report.provenance import (
    SuiteCard,
    licenses_of,
    provenance_of,
    setting_of,
    tasks_of,
)
from evalpack.stages.report.sections import BenchmarkSection
from evalpack.wording import counted

_STYLES = ("base.css", "scores.css", "cases.css", "records.css")
# They become one module, in which each may use the names of those before it.
_SCRIPTS = ("dom.js", "address.js", "cases.js", "case-view.js", "browser.js", "table.js", "main.js")


def render(
    table: Leaderboard, sections: list[BenchmarkSection], cards: list[SuiteCard]
) -> tuple[bytes, bytes]:
    """The page before the data of its cases, and after it."""
    style, script = _inlined(_STYLES), _inlined(_SCRIPTS)
    by_run: defaultdict[StoredRun, dict[str, RunScore]] = defaultdict(dict)
    for column in table.columns:
        for run, cell in column.cells.items():
            by_run[run][column.name] = cell
    licenses = {cell: licenses_of(cell) for cells in by_run.values() for cell in cells.values()}
    credits = chain(*licenses.values(), (card.license for card in cards))
    template = _environment().get_template("page.html")
    page = template.render(
        table=table,
        sections=sections,
        by_run=by_run,
        flags=dict.fromkeys(flag for cell in licenses for flag in cell.flags),
        cards=cards,
        licenses=licenses,
        credits=list(dict.fromkeys(credits)),
        style=style,
        script=script,
        policy=_policy(style, script),
    ).encode()
    end = page.rindex(b"</body>")
    return page[:end], page[end:]


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_without_keys,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.filters["masked"] = mask_keys
    environment.filters["redacted"] = cache(Redactor().text)
    environment.globals.update(
        ALPHA=ALPHA,
        GENERATOR=GENERATOR,
        PROBE_LABELS=PROBE_LABELS,
        FLAGS=FLAGS,
        change_axis=change_axis,
        is_placeholder=is_placeholder,
        counted=counted,
        provenance_of=provenance_of,
        score_text=text,
        setting_of=setting_of,
        step_axis=step_axis,
        tasks_of=tasks_of,
    )
    return environment


@lru_cache(maxsize=4096)  # many runs say the same things
def _masked(text: str) -> Markup:
    return escape(mask_keys(text))


def _without_keys(value: Any) -> Any:
    """Runs on everything that a template prints. Markup is ours, made of parts that were masked."""
    return value if isinstance(value, Markup) else _masked(str(value))


def _inlined(names: tuple[str, ...]) -> Markup:
    assets = files(__package__) / "assets"
    return Markup("\n".join((assets / name).read_text(encoding="utf-8") for name in names))


def _policy(style: str, script: str) -> Markup:
    """Nothing may load, and nothing but these two may run, even if text did become markup."""
    style, script = (
        b64encode(hashlib.sha256(source.encode()).digest()).decode() for source in (style, script)
    )
    return Markup(
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; "
        "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
