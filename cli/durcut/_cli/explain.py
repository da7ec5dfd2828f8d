"""`durcut explain`."""

import json
from collections.abc import Iterable

import click

from durcut._cli import completion, options
from durcut._cli.status import BadInput
from durcut.harness._review import catalogue
from durcut.harness._review.catalogue import Finding, ReviewError


def _ids(ctx: click.Context) -> Iterable[str]:
    return (finding.id for finding in catalogue.findings())


@click.command("explain", epilog=options.example("durcut explain R3"))
@click.argument("id", metavar="[FINDING]", required=False, shell_complete=completion.among(_ids))
@click.option("--full", is_flag=True, help="Tell all of it, with every counterexample.")
@options.json_option("finding")
def command(id: str | None, full: bool, as_json: bool) -> None:
    """Tell one finding about a paper, in two minutes.

    It gives the section, the counterexample, the repair, and the command that runs it again. With
    no FINDING, it lists them. It needs no outside tool.
    """
    from durcut._cli import explain_view as view  # late, so that the help need not wait for it

    try:
        findings = catalogue.findings()
        if id is None and as_json:
            for finding in findings:
                click.echo(json.dumps(view.summary(finding)))
        elif id is None:
            view.print_list(findings)
        elif as_json:
            click.echo(json.dumps(view.account(_named(id, findings), full=True)))
        else:
            view.print_account(view.account(_named(id, findings), full))
    except ReviewError as error:
        raise BadInput(str(error)) from None


def _named(id: str, findings: list[Finding]) -> Finding:
    series: dict[str, list[str]] = {}
    for finding in findings:
        if finding.id == id.strip().upper():
            return finding
        series.setdefault(finding.id[0], []).append(finding.id)
    known = ", ".join(f"{ids[0]} to {ids[-1]}" for ids in series.values())
    raise BadInput(f"there is no finding {id!r}. There are {known}; `durcut explain` lists them.")
