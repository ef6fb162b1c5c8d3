from typing import Any

import click

from evalpack.cli.options import PATH, direction_options, format_option
from evalpack.cli.printing import show, show_json, show_table, show_warning


@click.command()
@click.argument("results")
@click.option("--rules", type=PATH, help="TOML file of rules, to which the flags add one.")
@click.option("--min-score", type=float, help="Lowest score allowed, such as 0.8.")
@click.option("--max-score", type=float, help="Highest allowed, where lower is better.")
@click.option("--baseline", metavar="RESULTS", help="An earlier run to compare with.")
@click.option("--max-drop", type=float, help="Largest drop from the baseline.  [default: 0]")
@click.option("--benchmark", metavar="NAME", help="Apply the limits to this benchmark.")
@click.option("--grader", metavar="ID", help="Apply the limits to this grader's mean score.")
@click.option("--subset", metavar="NAME", help="Apply the limits to this subset; '*' is each.")
@click.option(
    "--max-errors",
    type=click.IntRange(min=0),
    help="Errors and unscored results allowed in a benchmark.  [default: 0]",
)
@click.option("--allow-partial", is_flag=True, help="Accept a run of only part of its suite.")
@click.option(
    "--suite", metavar="SUITE", multiple=True, help="A suite to cover; it gives the case weights."
)
@direction_options
@click.option("--junit", type=PATH, help="Also write the checks to this JUnit XML file.")
@format_option()
def command(results: str, output_format: str, **options: Any) -> None:
    """Exit 1 unless a run meets your rules.

    RESULTS is a results file or a run folder. By default any error fails, and so does a
    partial run.
    """
    from evalpack.scoring.text import json_value
    from evalpack.stages.gate import gate

    report = gate(results, **options)
    if output_format == "json":
        show_json(json_value(report))
    else:
        show_warning(*report.warnings)
        rows = [
            ("ok" if check.passed else "FAIL", check.benchmark, check.name, check.message)
            for check in sorted(report.checks, key=lambda check: not check.passed)
        ]
        show_table(("", "benchmark", "check", "found"), rows)
        show(report.verdict)
    raise SystemExit(0 if report.passed else 1)
