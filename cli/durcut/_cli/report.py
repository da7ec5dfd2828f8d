"""`durcut report`."""

import json
from pathlib import Path

import click

from durcut._cli import options, signals
from durcut._cli.status import BadInput


@click.command(
    "report",
    epilog=options.example("durcut report -o site"),
)
@click.option(
    "-o",
    "--output",
    metavar="FOLDER",
    type=options.FOLDER,
    required=True,
    help="Where the site goes. Your own files in it are left alone.",
)
@click.option("--force", is_flag=True, help="Overwrite files that durcut did not write.")
@options.json_option()
def command(output: Path, force: bool, as_json: bool) -> None:
    """Write the review site: papers, evidence, findings and the manual.

    It is static, and works offline. It shows each claim's latest result on this machine, or else
    the one recorded at release, and says which. It runs no claim: `durcut verify` does that.

    Exit status: 0 the site is written, whatever it shows; 2 it could not be.
    """
    # Imported late, so that the help and the shell's completion need not wait for them.
    from durcut._report import output as folder
    from durcut._report.site import Site
    from durcut._report.words import LABELS
    from durcut.harness._review.catalogue import ReviewError
    from durcut.harness._review.results import entries

    signals.exit_on_signals()
    try:
        site = Site(entries(), lambda notice: click.echo(notice, err=True))
        folder.write(site.build(), output, force)
    except (ReviewError, folder.InTheWay) as error:
        raise BadInput(str(error)) from None
    except OSError as error:
        raise BadInput(f"cannot write the site in {output}: {error.strerror}") from None
    for link in dict.fromkeys(site.links.dead):
        click.echo(f"warning: the site links to {link}, which is gone", err=True)
    index, counts = output / "index.html", site.tally(site.suite)
    if as_json:
        every = {label: counts.get(label, 0) for label in LABELS}
        click.echo(json.dumps({"index": str(index), "files": len(site.files), **every}))
        return
    tally = ", ".join(f"{count} {LABELS[label]}" for label, count in counts.items())
    click.echo(f"{len(site.suite)} claims: {tally}\nOpen {index.absolute().as_uri()}")
