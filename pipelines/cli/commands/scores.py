import shutil
import sys
from collections.abc import Iterator
from typing import Any

import click

from evalpack.cli.options import direction_options, format_option
from evalpack.cli.printing import show, show_file, show_json, show_table


@click.command()
@click.argument("paths", nargs=-1, required=True)
@click.option("--benchmark", "benchmarks", metavar="NAME", multiple=True, help="Show only these.")
@click.option("--metric", "metrics", metavar="ID", multiple=True, help="In place of the main one.")
@click.option("--subsets", metavar="NAME", multiple=True, help="Open this benchmark or group.")
@click.option("--sort", metavar="NAME", help="Put the best on this benchmark first.")
@click.option("--by", metavar="TAG", help="Order the runs by a tag, such as step.")
@direction_options
@format_option("markdown", "csv", "latex")
def command(paths: tuple[str, ...], output_format: str, **options: Any) -> None:
    """Show runs down and benchmarks across, in one table.

    PATHS are results files, run folders or folders of them.
    """
    from evalpack.scoring import leaderboard_text as text
    from evalpack.scoring.text import json_value
    from evalpack.stages.scores import score_table

    table = score_table(*paths, **options)
    if output_format == "json":
        show_json(list(map(json_value, text.records(table))))
    elif output_format == "csv":
        show_file(text.as_csv(table).encode())
    elif output_format == "text":
        grid, notes = text.as_lines(table)
        for header, *rows in _fitted(grid) if sys.stdout.isatty() else [grid]:
            show_table(header, rows)
            show()
        show(*notes)
    else:
        show(*(text.as_latex if output_format == "latex" else text.as_markdown)(table).split("\n"))


def _fitted(grid: list[list[str]]) -> Iterator[list[list[str]]]:
    """Cuts a table into parts as wide as the terminal, each with the runs that it has scores of."""
    first, *widths = (max(map(len, column)) + 2 for column in zip(*grid, strict=True))
    room, start = shutil.get_terminal_size().columns - first, 0
    for end in range(1, len(widths) + 1):
        if end == len(widths) or sum(widths[start : end + 1]) > room:
            part = ([row[0], *row[start + 1 : end + 1]] for row in grid)
            yield [row for row in part if set(row[1:]) != {"-"}]
            start = end
