"""`durcut import`."""

import gzip
import json
import lzma
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import click

from durcut._cli.options import FILE, example, json_option, needless_force_option
from durcut._cli.progress import progress
from durcut._cli.status import BadInput
from durcut._cli.trace_common import bad_input_as_error, device_option, refuse_to_overwrite
from durcut.checker._traces import Converted, converted
from durcut.checker._words import count, printable


@click.command("import", epilog=example("durcut import sda.blktrace.0 -o sda.jsonl.gz"))
@click.argument("file", type=FILE)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=FILE,
    default="-",
    help="The history, compressed if it ends in .gz or .xz.  [default: the standard output]",
)
@needless_force_option
@device_option
@json_option()
def command(file: str, output: str, device: str | None, as_json: bool) -> None:
    """Convert another tool's trace to a history.

    FILE is a blktrace (any one of its files), blkparse's output, a dm-log-writes or blklogwrites
    log, the log of nbdkit's log filter, or a fio iolog; plain or compressed. - is the standard
    input. The other commands read these as they are.
    """
    if not output or output.endswith((".zst", ".zstd")):
        raise click.BadParameter("name a plain file, a .gz or an .xz", param_hint="--output")
    if as_json and output == "-":
        raise click.UsageError("--json needs -o, or the history would mix with it")
    is_file = output != "-" and (os.path.isfile(output) or not os.path.exists(output))
    folder = os.path.dirname(os.path.realpath(output)) if is_file else None
    try:
        with bad_input_as_error(), _converting(file, device, folder) as history:
            if output == "-":
                history.write(sys.stdout.buffer)
                sys.stdout.flush()
            else:
                refuse_to_overwrite(output, [*_named(file), *history.summary["other_files"]])
                with _replacing(output) if is_file else open(output, "wb") as stream:
                    _write(history, stream, Path(output).suffix)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BadInput(f"cannot write {printable(output)}: {error.strerror or error}") from None
    if as_json:
        told = {key: history.summary[key] for key in ("format", "warnings")}
        click.echo(
            json.dumps({"file": file, "output": output, "requests": history.requests} | told)
        )
        return
    requests, form = count(history.requests, "request"), history.summary["format"]
    click.echo(f"{printable(file)}: {form}, {requests} imported", err=True)
    for warning in history.summary["warnings"]:
        click.echo(f"  warning: {printable(warning)}", err=True)


def _named(file: str) -> list[str]:
    """`sda` may stand for `sda.blktrace.0`."""
    return [file, *(f"{file}.blktrace.0{suffix}" for suffix in ("", ".gz", ".xz", ".zst"))]


@contextmanager
def _converting(file: str, device: str | None, folder: str | None) -> Iterator[Converted]:
    with progress(file) as update, converted(file, device, folder=folder, progress=update) as done:
        yield done


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    """An earlier file gives way only to a complete one."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".durcut-{secrets.token_hex(6)}")
    try:
        with open(partial, "xb") as stream:
            yield stream
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _write(history: Converted, stream: IO[bytes], suffix: str) -> None:
    if suffix == ".gz":
        with gzip.GzipFile("", "wb", 1, stream) as packed:
            history.write(cast(IO[bytes], packed))
    elif suffix == ".xz":
        with lzma.open(stream, "wb", preset=1) as packed:
            history.write(packed)
    else:
        history.write(stream)
