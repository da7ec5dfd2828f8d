"""`durcut compare`."""

import json
import os
import sys
from contextlib import suppress

import click

from durcut._cli import quantities
from durcut._cli.options import FILE, example, json_option
from durcut._cli.status import OF_VERDICT
from durcut._cli.trace_common import bad_input_as_error, place, size
from durcut.checker._traces import Layer, Report, compare
from durcut.checker._words import count, printable

MOST_TOLD = 10

METHODS = {
    "address-and-time": "each write was followed down by its address, on one clock",
    "address-and-aligned-time": "each write was followed down by its address; the writes align "
    "the two clocks",
    "address-and-order": "each write was followed down by its address, but the times are missing "
    "or do not fit; a cover counts as in time if it came before the next write",
    "time": "the writes could not be followed down, so any write below that became durable in time "
    "counts as a cover",
}
BLIND_SPOTS = {
    "address-and-aligned-time": "a cover that ends just after the acknowledgement can pass; "
    "traces on one clock would show it",
    "address-and-order": "a layer that acknowledges first and flushes afterwards can pass; "
    "traces with times on both sides would show it",
    "time": "a layer that makes only some of the data durable, or other data, can pass; "
    "`durcut probe` reads the data back",
}
LIMIT = (
    "a layer that replicates instead of flushing, as Rollbaccine does, cannot be judged this way; "
    "nor can one that keeps data on another device, or on one without a volatile cache"
)


@click.command(
    epilog=example(
        "durcut compare vda.blktrace.0 nbdkit.log",
        "durcut compare blkparse.txt --above-device 253,0 --below-device 8,0",
    )
)
@click.argument("above", type=FILE)
@click.argument("below", required=False, type=FILE)
@click.option("--above-device", metavar="NAME", help="If ABOVE has several, such as 253,0.")
@click.option(
    "--below-device",
    "below_devices",
    metavar="NAME",
    multiple=True,
    help="If BELOW has several. Repeat it for a layer on more than one.",
)
@click.option(
    "--shift",
    metavar="SIZE",
    callback=quantities.byte_offset,
    help="What the layer adds to each address, such as 4096 or -2M.  [default: worked out]",
)
@click.option(
    "--same-machine", is_flag=True, help="One machine recorded both: trust their times of day."
)
@json_option()
def command(
    above: str,
    below: str | None,
    above_device: str | None,
    below_devices: tuple[str, ...],
    shift: int | None,
    same_machine: bool,
    as_json: bool,
) -> None:
    """Find flushes and FUA writes that a layer acknowledged with nothing to cover them below.

    ABOVE and BELOW are traces of one run, from the two sides of a layer, such as a device-mapper
    target or a hypervisor. Start BELOW first and stop it last. Leave it out if ABOVE has both.
    """
    below = above if below is None else below
    same_file = _is_same_file(above, below)
    if same_file:
        _require_two_devices(above, above_device, below_devices)
    with bad_input_as_error():
        result = compare(
            above, below, Layer(above_device, below_devices, shift, same_file, same_machine)
        )
    result |= {"blind_spot": BLIND_SPOTS.get(result["method"]), "limit": LIMIT}
    click.echo(json.dumps(result) if as_json else "\n".join(map(printable, _lines(result))))
    sys.exit(OF_VERDICT[result["verdict"]])


def _is_same_file(above: str, below: str) -> bool:
    with suppress(OSError):
        return above == below or os.path.samefile(above, below)
    return False


def _require_two_devices(file: str, above: str | None, below: tuple[str, ...]) -> None:
    """A trace always covers itself."""
    names = [name.replace(":", ",") for name in (above or "", *below)]
    if above is None or not below or names[0] in names[1:]:
        raise click.UsageError(
            "with one file, --above-device and --below-device must name different devices; "
            "`durcut stats` lists them"
        )
    if file == "-" or (os.path.exists(file) and not os.path.isfile(file)):
        raise click.UsageError("a trace of both sides is read twice, so it cannot be a pipe")


def _lines(result: Report) -> list[str]:
    above, below = result["above"], result["below"]
    lines = [f"{above['file']} above {below['file']}: {result['verdict']}"]
    if result["method"]:
        promises = f"{count(result['flushes'], 'flush', 'es')} and "
        promises += count(result["fua_writes"], "FUA write")
        counts = [f"{result['covered']:,} covered", f"{len(result['uncovered']):,} not covered"]
        if result["unjudged"]:
            counts.append(f"{len(result['unjudged']):,} not judged")
        lines.append(f"  of {promises} above: {', '.join(counts)}")
    if result["reason"]:
        lines.append(f"  {result['reason']}")
    title, findings = "not covered", result["uncovered"]
    if not findings:
        title, findings = "not judged", result["unjudged"]
    if findings:
        lines += ["", f"  {title}:"]
        lines += [f"    {_finding(each, above['format'])}" for each in findings[:MOST_TOLD]]
        if len(findings) > MOST_TOLD:
            lines.append(f"    ... {len(findings) - MOST_TOLD:,} more; --json lists them all")
        lines.append("")
    for side in ("above", "below"):
        lines += [f"  warning: {side}: {warning}" for warning in result[side]["warnings"]]
    if result["verdict"] == "consistent" and result["blind_spot"]:
        lines.append(f"  warning: with this method, {result['blind_spot']}")
    if result["method"]:
        shift = f"; the layer adds {result['shift']:,} bytes" if result["shift"] else ""
        lines.append(f"  note: {METHODS[result['method']]}{shift}")
    return [*lines, f"  note: {LIMIT}"]


def _finding(finding: Report, form: str) -> str:
    data = f"{size(finding['length'])} at byte {finding['offset']:,}"
    time = "" if finding["seconds"] is None else f" at {finding['seconds']:.6f} s"
    fate = "became durable only later" if finding["durable_later"] else "never became durable"
    if finding["kind"] == "fua":
        return f"{place(form, finding['at'])}: FUA write of {data}, acknowledged{time}, {fate}"
    write = f"the write of {data} ({place(form, finding['write_at'])})"
    return f"{place(form, finding['at'])}: flush, acknowledged{time}, but {write} {fate}"
