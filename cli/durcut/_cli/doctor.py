"""`durcut doctor`."""

import dataclasses
import json

import click
from rich.table import Column, Table
from rich.text import Text

from durcut._cli.console import PlainConsole
from durcut._cli.options import example, json_option
from durcut.harness._tools.survey import survey


@click.command("doctor", epilog=example("durcut doctor"))
@json_option("tool")
def command(as_json: bool) -> None:
    """List the outside tools, their versions, and how to get them.

    The commands check, record, probe, demo and serve need none of them.
    """
    findings = survey()
    if as_json:
        for finding in findings:
            click.echo(json.dumps(dataclasses.asdict(finding)))
        return
    names = (Column(name, no_wrap=True) for name in ("tool", "version", "used for"))
    table = Table(*names, Column("how to get it", overflow="fold"), box=None, pad_edge=False)
    for finding in findings:
        version = Text(finding.version, "green") if finding.version else Text("missing", "yellow")
        table.add_row(finding.tool, version, finding.purpose, finding.remedy)
    console = PlainConsole()
    console.print(table)
    if problems := [f"{each.tool}: {each.problem}" for each in findings if each.problem]:
        console.print("", *problems, sep="\n")
