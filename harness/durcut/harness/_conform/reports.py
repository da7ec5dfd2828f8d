"""Runs TLC on a module that reports to a file how far it has followed its logs."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from durcut.harness._engines.tlc.judge import find_trouble
from durcut.harness._engines.tlc.launch import Model, launch
from durcut.harness._tla.config import Config
from durcut.harness._tools.process import Deadline, OutOfTime

_FILE = "reports.txt"
_LONG = 10_000  # steps that repay the JVM's optimizing compiler

Progress = Callable[[int, int], None]


class TlcFailed(Exception):
    """TLC met an error, which is no fault of the log's."""


def model(files: Mapping[str, str], root: str, config: Config, memory: int, steps: int) -> Model:
    return Model(files, root, config, memory, long=steps > _LONG, options=("-userFile", _FILE))


def run(
    model: Model, folder: Path, deadline: Deadline, total: int, progress: Progress | None
) -> str:
    """The limit that stopped TLC, if one did."""
    try:
        with _watching(folder, total, progress):
            trouble = find_trouble(launch(model, folder, deadline), model)
    except OutOfTime:
        return "TLC ran out of time"
    if trouble and trouble[0] == "failed":
        raise TlcFailed(trouble[1])
    return trouble[1].partition(":")[0] if trouble else ""


def printed(folder: Path) -> str:
    file = folder / _FILE
    return file.read_text(encoding="utf-8") if file.exists() else ""


@contextmanager
def _watching(folder: Path, total: int, progress: Progress | None) -> Iterator[None]:
    if progress is None:
        yield
        return
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(0.25):
            positions = re.findall(r'(?m)^"<<\\"durcut\\", \d+, (\d+),', printed(folder))
            progress(max(map(int, positions), default=0), total)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
