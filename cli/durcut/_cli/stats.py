"""`durcut stats`."""

import json
import os

import click

from durcut._cli import html
from durcut._cli.options import FILE, example, json_option
from durcut._cli.progress import progress
from durcut._cli.trace_common import (
    bad_input_as_error,
    device_option,
    duration,
    place,
    refuse_to_overwrite,
    size,
)
from durcut.checker._snapshot import Snapshot
from durcut.checker._traces import Report, as_history, stats
from durcut.checker._words import count, printable


@click.command(epilog=example("durcut stats sda.blktrace.0 --html sda.html"))
@click.argument("file", type=FILE)
@device_option
@json_option("device")
@html.option
def command(file: str, device: str | None, as_json: bool, html: str | None) -> None:
    """Count a trace's requests, and the data that a power cut would have put at risk.

    FILE is a history, or any trace that `durcut import` takes.
    """
    with bad_input_as_error():
        is_pipe = file == "-" or (os.path.exists(file) and not os.path.isfile(file))
        source = Snapshot.of(file) if is_pipe and html else file
        with progress(file) as update:
            reports = stats(source, device, progress=update)
        print_one = json.dumps if as_json else lambda report: "\n".join(_lines(report))
        click.echo(("\n" if as_json else "\n\n").join(map(print_one, reports)))
        if html:
            refuse_to_overwrite(html, [file, *reports[0]["other_files"]])
            _write_page(Snapshot.of(as_history(source, device)), html)


def _write_page(history: Snapshot, path: str) -> None:
    from durcut._timeline import block_page

    # Its places must be lines of the history that the page shows.
    [report] = stats(history)
    notes = [line.strip() for line in _lines(report)[1:]]
    html.write(block_page(history, series=html.exposure(history), notes=notes), path)


def _lines(report: Report) -> list[str]:
    facts = [report["format"]]
    if report["format"] == "blktrace":
        facts.append(count(1 + len(report["other_files"]), "file"))
    if report["device"]:
        facts.append(f"device {report['device']}")
    if report["seconds"] is not None:
        facts.append(duration(report["seconds"]))
    fua = f", {report['fua_writes']:,} with FUA" if report["writes"] else ""
    rows = {
        "reads": size(report["bytes_read"]),
        "writes": size(report["bytes_written"]) + fua,
        "flushes": "",
        "discards": size(report["bytes_discarded"]),
    } | {rare: "" for rare in ("zeroes", "marks", "crashes") if report[rare]}
    width = max(len(f"{report[name]:,}") for name in rows)
    lines = [
        f"{report['file']}: {', '.join(facts)}",
        *(
            f"  {name:<9}{report[name]:>{width},}  {more if report[name] else ''}".rstrip()
            for name, more in rows.items()
        ),
        *_exposure(report["exposure"], report["format"]),
        *(f"  warning: {warning}" for warning in report["warnings"]),
    ]
    return [printable(line) for line in lines]


def _exposure(exposure: Report, form: str) -> list[str]:
    if not exposure["peak_bytes"]:
        return ["  at risk: nothing, at any time"]
    amounts = [f"{size(exposure['peak_bytes'])} at most ({place(form, exposure['peak_at'])})"]
    if exposure["mean_bytes"] is not None:
        amounts.append(f"{size(exposure['mean_bytes'])} on average")
    amounts.append(f"{size(exposure['bytes_at_end'])} at the end")
    lines = [f"  at risk: {', '.join(amounts)}"]
    if exposure["longest_seconds"] is not None:
        lines.append(
            f"  at risk for: {duration(exposure['seconds_at_risk'])} in all; "
            f"the longest wait for a flush was {duration(exposure['longest_seconds'])}"
        )
    if not exposure["exact"]:
        lines.append("  note: so much was unflushed that overwritten bytes may count twice")
    return lines
