from typing import Any

import click

from evalpack.cli.options import direction_options, format_option
from evalpack.cli.printing import show, show_json, show_table


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--significant", is_flag=True, help="Fail only on a drop beyond noise (p < 0.05).")
@click.option("--grader", metavar="ID", help="Compare by this grader, not by each case's verdict.")
@click.option("--allow-partial", is_flag=True, help="Accept a NEW that lacks cases of OLD.")
@click.option(
    "--suite", metavar="SUITE", multiple=True, help="A suite that was run, for its case weights."
)
@direction_options
@format_option("markdown")
def command(old: str, new: str, output_format: str, **options: Any) -> None:
    """Compare two runs, and exit 1 on any regression.

    OLD and NEW are results files or run folders, from any framework. A case that NEW lacks
    counts as a regression.
    """
    from evalpack.scoring.text import json_value
    from evalpack.stages.diff import diff, text

    report = diff(old, new, **options)
    if output_format == "json":
        show_json(json_value(report))
    elif output_format == "markdown":
        show(*text.as_markdown(report).split("\n"))
    else:
        for section in text.sections(report):
            show(section.title)
            show_table(section.header, section.rows, indent="  ")
            if section.footnote:
                show(f"  {section.footnote}")
            show()
        show(*text.notes(report), text.verdict(report))
    raise SystemExit(0 if report.passed else 1)
