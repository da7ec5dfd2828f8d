"""Other tools' traces: converted, counted and compared. Reports keep the shape of their JSON."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import IO, Any

from durcut.checker import _native
from durcut.checker._api import History, Progress, naming, source_of
from durcut.checker._snapshot import Snapshot

Report = dict[str, Any]

# More than a page can draw apart, and few enough to keep it small.
_PLOT_POINTS = 100_000


@dataclass(frozen=True)
class Converted:
    """A history whose first line is ready, and whose others wait in a file."""

    header: str
    body: IO[bytes]
    requests: int
    summary: Report

    def write(self, stream: IO[bytes]) -> None:
        stream.write(f"{self.header}\n".encode())
        self.body.seek(0)
        shutil.copyfileobj(self.body, stream, 1 << 20)


@dataclass(frozen=True)
class Layer:
    """What the user knows of the layer between two traces."""

    above_device: str | None = None
    below_devices: Sequence[str] = ()
    shift: int | None = None
    same_file: bool = False
    same_machine: bool = False


@contextmanager
def converted(
    trace: History,
    device: str | None = None,
    *,
    folder: str | None = None,
    progress: Progress | None = None,
) -> Iterator[Converted]:
    """The header lists what the trace lacks, so the rest waits in `folder` until that is known."""
    file, source = source_of(trace)
    with tempfile.NamedTemporaryFile(prefix=".durcut-", dir=folder) as body:
        with naming(file):
            done = json.loads(_native.export_trace(source, device, body.name, progress))
        yield Converted(done["header"], body, done["requests"], done["summary"])


def as_history(source: str | Snapshot, device: str | None = None) -> str | Snapshot:
    """A trace, converted in memory; or any other file as it is. A path must not be a pipe's."""
    file, native = source_of(source)
    with naming(file):
        if not _native.needs_import(native):
            return source
    with converted(source, device) as history:
        history.write(data := BytesIO())
    return Snapshot(file, data.getvalue())


def stats(
    trace: History, device: str | None = None, *, points: int = 0, progress: Progress | None = None
) -> list[Report]:
    """One report for each device. With `points`, its exposure has a `plot`."""
    file, source = source_of(trace)
    with naming(file):
        found = json.loads(_native.trace_stats(source, device, points, progress))
    trace_itself = _describe(file, found["summary"])
    for counts in found["devices"]:
        counts["warnings"] = trace_itself["warnings"] + counts["warnings"]
        if not points:
            del counts["exposure"]["plot"]
    return [trace_itself | counts for counts in found["devices"]]


def exposure_by_line(history: Snapshot) -> tuple[list[int], list[int]]:
    """Lines of a history, and the bytes at risk from each on."""
    [report] = stats(history, points=_PLOT_POINTS)
    plot = [(1, 0), *report["exposure"]["plot"]]
    return [line for line, _ in plot], [at_risk for _, at_risk in plot]


def compare(above: History, below: History, layer: Layer) -> Report:
    (upper, upper_source), (lower, lower_source) = source_of(above), source_of(below)
    found: Report = json.loads(_native.compare_traces(upper_source, lower_source, layer))
    if "error" in found:
        is_below, line, cause = found["error"]
        with naming(lower if is_below else upper):
            raise _native.Invalid(line, cause)
    sides = {"above": _describe(upper, found["above"]), "below": _describe(lower, found["below"])}
    return found | sides


def _describe(file: str, summary: Report) -> Report:
    told = ("format", "other_files", "events", "lossy", "truncated", "warnings")
    return {"file": file} | {key: summary[key] for key in told}
