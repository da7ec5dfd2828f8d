"""The steps of one process, in the format that `durcut conform` reads."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from ..._cause import cause
from ..._files import write_all
from ..core.effects import Step
from .errors import SetupError

_ENCODER = msgspec.json.Encoder()


def check_log_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(f"cannot keep logs in {folder}: {cause(error)}") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise SetupError(f"cannot keep logs in {folder}: it is not writable")


class ProtocolLog:
    """Unbuffered, so that SIGKILL leaves no gap. The file is made by the first step."""

    def __init__(self, folder: Path | None, name: str, f: int) -> None:
        self._path = folder / f"{name}.jsonl" if folder else None
        self._header = {"durcut_protocol": 1, "f": f}
        self._descriptor: int | None = None

    def last_seq(self) -> int:
        with suppress(OSError, IndexError, KeyError, TypeError, msgspec.DecodeError):
            if self._path:
                return int(msgspec.json.decode(self._path.read_bytes().splitlines()[-1])["seq"])
        return 0

    def check_ends_by(self, seq: int) -> None:
        if self._path and self.last_seq() > seq:
            raise SetupError(f"{self._path.parent} holds the logs of another device")

    def write(self, steps: list[Step]) -> None:
        if not self._path:
            return
        lines = _ENCODER.encode_lines(steps)
        try:
            if self._descriptor is None:
                flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
                self._descriptor = os.open(self._path, flags, 0o666)
                if not os.fstat(self._descriptor).st_size:
                    lines = _ENCODER.encode_lines([self._header]) + lines
            write_all(self._descriptor, lines)
        except OSError as error:
            # To stop instead would fail every node at once, and lose the device for a log.
            with suppress(OSError):
                print(f"{self._path} ends here: {cause(error)}", file=sys.stderr)
            self._path = None
