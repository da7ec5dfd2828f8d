"""The option `--html`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from durcut._cli import result_text
from durcut._cli.options import FILE
from durcut._cli.status import BadInput
from durcut.checker import GeneralResult, HistoryError, Result
from durcut.checker._snapshot import Snapshot
from durcut.checker._words import count, printable

if TYPE_CHECKING:
    from durcut._timeline import Page, Series

option = click.option(
    "--html",
    metavar="FILE",
    type=FILE,
    callback=lambda _context, _option, path: _refuse_odd_name(path),
    help="Write a timeline, as one self-contained web page.",
)


def _refuse_odd_name(path: str | None) -> str | None:
    if path in ("", "-"):
        raise click.BadParameter("give the name of a file")
    return path


def write(page: "Page", path: str) -> None:
    # A plain check must not wait for this import.
    from durcut._timeline import write_page

    try:
        write_page(page, path)
    except OSError as error:
        raise BadInput(f"cannot write the page to {printable(path)}: {error.strerror}") from None


def drawable(history: str | Snapshot) -> str | Snapshot:
    """A page shows a history, so another tool's trace is imported first."""
    from durcut.checker._traces import as_history

    return as_history(history)


def exposure(history: Snapshot) -> list["Series"]:
    from durcut._timeline import Series
    from durcut.checker._traces import exposure_by_line

    try:
        return [Series("at risk", "bytes", *exposure_by_line(history))]
    except HistoryError:
        return []  # Its blocks lie beyond any address in bytes.


def write_verdict(
    path: str, history: str | Snapshot, result: Result | GeneralResult, memory: int | None
) -> None:
    try:
        page = _page(history, result, memory)
    except (HistoryError, RuntimeError) as error:
        raise BadInput(f"cannot draw the timeline: {printable(str(error))}") from None
    write(page, path)


def _page(history: str | Snapshot, result: Result | GeneralResult, memory: int | None) -> "Page":
    from durcut._timeline import block_page, general_page

    if isinstance(result, GeneralResult):
        notes = _notes(replace(result, violations=(), violating_keys=0))
        return general_page(result, _untold(result, result.violating_keys, "key") + notes)
    notes = _notes(replace(result, violations=(), violating_blocks=0))
    notes = _untold(result, result.violating_blocks, "block") + notes
    snapshot = Snapshot.of(history)
    page = block_page(snapshot, result, exposure(snapshot), notes, memory)
    if len(page.requests.start) != result.tested.requests:
        raise RuntimeError("the history changed after it was checked")
    return page


def _notes(result: Result | GeneralResult) -> list[str]:
    """What the terminal says under the verdict."""
    return [line.strip() for line in result_text.text(result).split("\n")[1:]]


def _untold(result: Result | GeneralResult, violating: int, noun: str) -> list[str]:
    untold = violating - len(result.violations)
    return [f"note: violations on {count(untold, f'more {noun}')} are not listed"] if untold else []
