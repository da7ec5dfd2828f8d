"""The log of `probe --manual`: a history whose header says how to read the disk back.

Any beginning of a history is a true history. So a damaged log is used up to its first flaw.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from durcut.checker import HistoryError, _native
from durcut.checker._snapshot import Snapshot

from .._nbd.errors import SetupError
from .._record.logfile import Line
from .target import SCRATCH_NAME
from .workload import FIRST_WINDOW, Shape

STOPPED = "the probe stopped writing"
_HEADER = b'{"durcut"'


def boot_id() -> str | None:
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None


@dataclass(frozen=True)
class Manifest:
    seed: int
    salt: bytes
    shape: Shape
    windows: tuple[range, ...]
    buffered: bool
    scratch: str | None
    serial: str | None
    boot: str | None

    def header(self) -> Line:
        windows = [(window.start, window.stop) for window in self.windows]
        probe = asdict(self) | {"salt": self.salt.hex(), "windows": windows}
        return {"seed": probe.pop("seed"), "probe": probe}

    @staticmethod
    def of(header: dict[str, Any]) -> "Manifest":
        """Raises `LookupError`, `TypeError` or `ValueError`."""
        probe = header["probe"]
        shape, scratch = Shape(**probe["shape"]), probe["scratch"]
        windows = tuple(range(start, stop) for start, stop in probe["windows"])
        if not (
            0 < shape.unit <= shape.max_request
            and all(
                0 <= w.start < w.stop <= min(shape.size, w.start + FIRST_WINDOW) for w in windows
            )
            and (scratch is None or SCRATCH_NAME.fullmatch(scratch))
        ):
            raise ValueError("out of range")
        salt, buffered = bytes.fromhex(probe["salt"]), bool(probe["buffered"])
        return Manifest(
            header["seed"], salt, shape, windows, buffered, scratch, probe["serial"], probe["boot"]
        )


@dataclass
class ManualLog:
    """`ending` is why the writes ended, if the log gets that far.

    `found` is what the disk held before the first write.
    """

    name: str
    manifest: Manifest
    writes: int = 0
    found: set[str] = field(default_factory=set)
    ending: str | None = None
    flaw: str | None = None
    _lines: list[bytes] = field(default_factory=list)

    @staticmethod
    def read(file: str) -> "ManualLog":
        """From a path, or "-". Raises `SetupError`."""
        try:
            lines = Snapshot.of(file).text().splitlines()
        except HistoryError as error:
            raise SetupError(f"cannot read the log {error}") from None
        except _native.Invalid as error:
            raise SetupError(f"cannot read the log {file}: {error.args[-1]}") from None
        # A console or a login may have had its say first.
        starts = [at for at, line in enumerate(lines) if _HEADER in line]
        if len(starts) > 1:
            raise SetupError(
                f"{file} holds {len(starts)} logs; keep only the last, from line {starts[-1] + 1}"
            )
        try:
            first = lines[starts[0]] = _HEADER + lines[starts[0]].partition(_HEADER)[2]
            log = ManualLog(file, Manifest.of(json.loads(first)))
        except (LookupError, TypeError, ValueError, RecursionError):
            raise SetupError(
                f"{file} does not begin with the whole header of a log of `durcut probe --manual`"
            ) from None
        log._lines.append(first)
        log._take(lines, starts[0] + 1)
        return log

    def events(self) -> Iterator[Line]:
        """The header, and all that can be trusted up to the crash."""
        return map(json.loads, self._lines)

    def _take(self, lines: list[bytes], start: int) -> None:
        invoked = 0
        in_flight: set[int] = set()
        for number, line in enumerate(lines[start:], start + 1):
            if not line.strip():
                continue
            try:
                event = json.loads(line)
                if event["type"] == "crash":
                    self.ending = str(event.get("why"))
                    return
                if event["type"] != "invoke":
                    in_flight.remove(event["id"])
                    self.found.update(event.get("values", ()), [event.get("value")])
                elif event["id"] == (invoked := invoked + 1):
                    in_flight.add(invoked)
                    self.writes += event["op"] == "write"
                else:
                    raise ValueError("a request is missing")
            except (LookupError, TypeError, ValueError, RecursionError):
                if any(rest.strip(b" \0\x1a") for rest in lines[number:]):
                    self.flaw = f"{self.name} is damaged at line {number}, and was used up to there"
                return
            self._lines.append(line)
