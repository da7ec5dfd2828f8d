"""What `import`, `stats` and `compare` share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import click

from durcut._cli.outputs import would_overwrite
from durcut._cli.status import BadInput
from durcut.checker import HistoryError
from durcut.checker._words import printable

device_option = click.option(
    "--device",
    metavar="NAME",
    help="One of the trace's devices: MAJOR,MINOR, an export's name, or a file of fio's.",
)


@contextmanager
def bad_input_as_error() -> Iterator[None]:
    try:
        yield
    except HistoryError as error:
        raise BadInput(printable(str(error))) from None


def refuse_to_overwrite(output: str, inputs: Iterable[str]) -> None:
    if would_overwrite(output, inputs):
        raise BadInput(f"{printable(output)} is part of the trace, and would be overwritten")


def place(form: str, number: int) -> str:
    """Where something is in a trace of that format."""
    logs = ("dm-log-writes", "blklogwrites", "log-writes")
    return f"{'event' if form == 'blktrace' else 'entry' if form in logs else 'line'} {number}"


def size(amount: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB", "TiB"):
        if amount < 1024 or unit == "TiB":
            break
        amount /= 1024
    return f"{amount:,.{0 if unit == 'bytes' else 1}f}".removesuffix(".0") + f" {unit}"


def duration(seconds: float) -> str:
    return f"{seconds * 1000:,.3g} ms" if seconds < 0.9995 else f"{seconds:,.1f} s"
