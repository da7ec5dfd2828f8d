"""Options that mean the same in every command, and the example that ends each one's help."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from durcut._cli import quantities

Decorated = TypeVar("Decorated", bound=Callable[..., Any])

# Only for the shell's completion: whatever opens the file says better what is wrong with it.
FILE = click.Path(readable=False)
FOLDER = click.Path(file_okay=False, path_type=Path)

force_option = click.option("--force", is_flag=True, help="Overwrite the output if it exists.")
# For a command that always replaces its output, which it can make again from its input.
needless_force_option = click.option("--force", is_flag=True, hidden=True, expose_value=False)


def json_option(each: str = "") -> Callable[[Decorated], Decorated]:
    what = f"one line of JSON for each {each}" if each else "the result as one line of JSON"
    return click.option("--json", "as_json", is_flag=True, help=f"Print {what}.")


def time_option(
    *names: str,
    help: str,
    default: str | None = None,
    zero: bool = False,
    most: float = sys.float_info.max,
) -> Callable[[Decorated], Decorated]:
    """The command gets seconds."""
    read = quantities.time(zero, most)
    return click.option(
        *names, metavar="TIME", default=default, show_default=True, callback=read, help=help
    )


def together(*options: Callable[[Any], Any]) -> Callable[[Decorated], Decorated]:
    def decorate(command: Decorated) -> Decorated:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def replication_options(help: str) -> Callable[[Decorated], Decorated]:
    """`--synchronous` is short for `--replication synchronous`."""
    return together(
        click.option(
            "--replication", type=click.Choice(["asynchronous", "synchronous"]), help=help
        ),
        click.option("--synchronous", is_flag=True, hidden=True),
    )


def chosen_replication(replication: str | None, synchronous: bool) -> str | None:
    if synchronous and replication == "asynchronous":
        raise click.UsageError("--synchronous does not go with --replication asynchronous")
    return "synchronous" if synchronous else replication


def example(*lines: str) -> str:
    """An epilog. The \\b keeps Click from wrapping it."""
    return "\n  ".join(["\b\nExample:", *lines])
