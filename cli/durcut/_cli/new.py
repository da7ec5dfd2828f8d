"""`durcut new`."""

import os
import shlex
from pathlib import Path

import click

from durcut._cli import options
from durcut._cli.result_text import printable
from durcut._cli.status import BadInput
from durcut._new import layout
from durcut._new.names import Names


@click.command("new", epilog=options.example("durcut new my-proto", "durcut verify my-proto"))
@click.argument("name", type=options.FILE)
def command(name: str) -> None:
    """Lay out a protocol of your own, whose claims pass at once.

    NAME is a folder that is new or empty, and its last part names the modules. It gets a small
    spec, a model with broken variants, a trace spec, a program that writes logs, and claims about
    them all, for you to edit. Nothing is overwritten.
    """
    if not name.strip():
        raise click.BadParameter("it is empty", param_hint="NAME")
    folder = Path(name)
    files = layout.files(Names.of(os.path.basename(os.path.realpath(folder))))
    try:
        layout.write(folder, files)
    except layout.InTheWay as error:
        raise BadInput(printable(str(error))) from None
    except OSError as error:
        place = error.filename or folder
        raise BadInput(printable(f"cannot write {place}: {error.strerror}")) from None
    width = max(len(file.path) for file in files)
    argument = shlex.quote(f"./{folder}" if str(folder).startswith("-") else str(folder))
    lines = [f"Made in {folder}:"]
    lines += [f"  {file.path:{width}}  {file.purpose}" for file in files]
    lines += [f"Next: durcut verify {argument} --stories"]
    click.echo("\n".join(map(printable, lines)))
