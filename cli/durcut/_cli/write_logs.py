"""What `replay`, `cuts` and `check --image` share."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from durcut._cli import quantities
from durcut._cli.options import FILE
from durcut._cli.signals import exit_on_signals
from durcut._cli.status import BadInput
from durcut.checker import HistoryError
from durcut.checker._words import printable
from durcut.harness._cuts.log import Log, read_log

size_option = click.option(
    "--size",
    metavar="SIZE",
    callback=quantities.byte_count,
    help="The disk's size, such as 16777216 or 16M. [default: the base's]",
)
base_option = click.option(
    "--base",
    metavar="IMAGE",
    type=FILE,
    help="The disk as it was when the log began. [default: zeros]",
)


@contextmanager
def open_log(name: str, base: str | None) -> Iterator[Log]:
    prepare_to_open(name, base)
    try:
        with read_log(name, base) as log:
            yield log
    except HistoryError as error:
        raise BadInput(printable(str(error))) from None


def prepare_to_open(*names: str | None) -> None:
    if names.count("-") > 1:
        raise click.UsageError("only one file can be the standard input")
    exit_on_signals()


def size_warnings(log: Log, given: int | None) -> list[str]:
    if given or log.base:
        return []
    return [f"without --size, the disk ends with its furthest write, at {log.reach:,} bytes"]


def span(noun: str, start: int, end: int, unit: int) -> str:
    first, last = start // unit, (end - 1) // unit
    return f"{noun} {first}" if first == last else f"{noun}s {first} to {last}"


def quoted(mark: str) -> str:
    return f'"{printable(mark)}"'
