"""What `replay`, `cuts` and `check --image` share."""

import itertools
import re
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from durcut._cli import quantities
from durcut._cli.status import BadInput
from durcut.checker import HistoryError
from durcut.checker._words import printable
from durcut.harness._cuts.log import Log, Loss, read_log


def byte_count(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    """Unlike a memory limit, a disk's size is often given in bare bytes."""
    size = int(text) if text and re.fullmatch("[0-9]{1,19}", text) else None
    size = size or quantities.size(ctx, param, text)
    if size is not None and size >= 1 << 62:
        raise click.BadParameter(f"no disk has {text} bytes")
    return size


size_option = click.option(
    "--size",
    metavar="BYTES",
    callback=byte_count,
    help="The disk's size, such as 16777216 or 16M. [default: the base's]",
)
base_option = click.option(
    "--base", metavar="IMAGE", help="The disk as it was when the log began. [default: zeros]"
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
    # Leaving by an exception removes the scratch files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def size_warnings(log: Log, given: int | None) -> list[str]:
    if given or log.base:
        return []
    return [f"without --size, the disk ends with its furthest write, at {log.reach:,} bytes"]


def span(noun: str, start: int, end: int, unit: int) -> str:
    first, last = start // unit, (end - 1) // unit
    return f"{noun} {first}" if first == last else f"{noun}s {first} to {last}"


def quoted(mark: str) -> str:
    return f'"{printable(mark)}"'


def merged(lost: Iterable[Loss]) -> list[Loss]:
    joined: list[Loss] = []
    for loss in sorted(lost):
        if joined and (joined[-1].entry, joined[-1].end) == (loss.entry, loss.start):
            joined[-1] = joined[-1]._replace(end=loss.end)
        else:
            joined.append(loss)
    return joined


def losses_text(log: Log, lost: Iterable[Loss]) -> str:
    """As `--lose` takes them."""
    return ",".join(
        str(loss.entry)
        if loss == Loss.of(log.entries[loss.entry - 1])
        else f"{loss.entry}:{loss.start // log.sector}-{loss.end // log.sector - 1}"
        for loss in merged(lost)
    )


def parse_losses(log: Log, end: int, texts: Iterable[str]) -> Iterator[Loss]:
    for text in itertools.chain.from_iterable(text.split(",") for text in texts):
        match = re.fullmatch(r"(\d{1,19})(?::(\d{1,19})(?:-(\d{1,19}))?)?", text.strip())
        if not match:
            raise BadInput(f"--lose: {text!r} is neither ENTRY nor ENTRY:BLOCK-BLOCK")
        number = int(match[1])
        if not 1 <= number <= end or not log.entries[number - 1].writes:
            raise BadInput(f"--lose: entry {number} is not a write among the first {end}")
        whole = loss = Loss.of(log.entries[number - 1])
        if match[2]:
            first, last = int(match[2]), int(match[3] or match[2])
            loss = Loss(number, first * log.sector, (last + 1) * log.sector)
        if not whole.start <= loss.start < loss.end <= whole.end:
            blocks = span("block", whole.start, whole.end, log.sector)
            raise BadInput(f"--lose: {text!r} is not within that entry, which writes {blocks}")
        yield loss
