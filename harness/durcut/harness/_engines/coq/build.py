"""Compiles Coq files into the cache, each once for its text and that of all that it needs.

An entry of the cache is a folder that appears whole and never changes, so any number of builds can
share it, even of different versions of one file.
"""

import contextlib
import fcntl
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from durcut.harness._claims.cache import digest
from durcut.harness._engines.coq.project import Project, Source, closure
from durcut.harness._tools import folders, process
from durcut.harness._tools.process import Deadline, Finished, OutOfTime
from durcut.harness._tools.programs import COQ

MEMORY = 3072  # MiB of address space

_ERROR_LINES = 25


class CompileError(Exception):
    """Coq rejected a file. The message is Coq's, with the file's own path."""


class OutOfMemory(Exception):
    pass


def build_file(file: Path, deadline: Deadline, memory: int = MEMORY) -> Path:
    """The folder with all that compiling `file` wrote, such as extracted code. Do not write to it.

    Raises `CompileError`, `OutOfMemory`, `OutOfTime`, `ToolMissing` or `ClaimError`.
    """
    [source] = Project(file.parent).sources([file], deadline)
    return Build([source], deadline, memory).entry(source)


@cache
def installation(coqc: str) -> str:
    """Changes whenever Coq, or a library installed for it, does."""
    where = Path(process.run([coqc, "-where"], Deadline(60)).last_lines(1))
    extra = filter(None, os.environ.get("COQPATH", "").split(os.pathsep))
    libraries = [where / "theories" / "Init", where / "user-contrib", *map(Path, extra)]
    files = [Path(coqc), *(file for folder in libraries for file in folder.rglob("*.vo"))]
    return digest({str(file): str(file.stat().st_mtime_ns) for file in files})


class Build:
    """The given sources, and all that they need, compiled."""

    def __init__(self, sources: Sequence[Source], deadline: Deadline, memory: int) -> None:
        self._deadline = deadline
        self._memory = memory
        self._store = folders.cache() / "coq"
        self._keys: dict[Source, str] = {}
        for source in closure(sources):
            self._keys[source] = digest(
                {needed.module: self._keys[needed] for needed in source.needs}
                | {" coq": installation(COQ.path()), " text": source.text}
                | {" name": f"{source.root.flag} {source.root.name} {source.module}"}
            )
        self._store.mkdir(parents=True, exist_ok=True)
        while waiting := [source for source in self._keys if not self.entry(source).is_dir()]:
            if not deadline.remaining():
                raise OutOfTime
            # Passing over a file that another build is compiling lets the two share the work.
            ready = (source for source in waiting if not set(source.needs) & set(waiting))
            if not any(map(self._compile_unless_taken, ready)):
                time.sleep(0.05)

    def entry(self, source: Source) -> Path:
        return self._store / self._keys[source]

    def stage(self, sources: Sequence[Source], folder: Path) -> list[str]:
        """Puts the compiled sources in `folder`. Returns the options with which Coq finds them."""
        needed = closure(sources)
        for source in needed:
            compiled = source.staged.with_suffix(".vo")
            (folder / compiled).parent.mkdir(parents=True, exist_ok=True)
            (folder / compiled).symlink_to(self.entry(source) / compiled.name)
        return _load_path(needed)

    def run(self, command: Sequence[str], folder: Path) -> Finished:
        """Runs one of Coq's programs within the limits."""
        limited = ["sh", "-c", f'ulimit -v {self._memory << 10}; exec "$@"', "sh", *command]
        finished = process.run(limited, self._deadline, folder)
        starved = r"out.of.memory|not enough memory|cannot allocate|failed to map segment"
        if finished.status and re.search(starved, finished.last_lines(3), re.IGNORECASE):
            raise OutOfMemory(f"Coq needs more than {self._memory} MiB")
        return finished

    def coqc(self, options: Sequence[str], file: str, folder: Path) -> Finished:
        return self.run([COQ.path(), "-q", "-noglob", "-w", "none", *options, file], folder)

    def _compile_unless_taken(self, source: Source) -> bool:
        entry = self.entry(source)
        with _try_lock(entry.with_suffix(".lock")) as ours:
            if ours and not entry.is_dir():
                with tempfile.TemporaryDirectory(dir=self._store, prefix=".partial-") as folder:
                    self._compile(source, Path(folder, "work")).rename(entry)
            return ours

    def _compile(self, source: Source, folder: Path) -> Path:
        """Nothing but what `source` needs is in sight, so nothing else can affect the result."""
        (folder / source.staged).parent.mkdir(parents=True)
        (folder / source.staged).write_text(source.text, encoding="utf-8")
        self.stage(source.needs, folder)
        options = _load_path(closure([source]))
        finished = self.coqc(options, str(source.staged), folder)
        if finished.status:
            message = _error(finished).replace(f'"./{source.staged}"', f'"{source.path}"')
            raise CompileError(f"{source.path.name} does not compile:\n{message}")
        compiled = folder / source.staged.with_suffix(".vo")
        compiled.rename(folder / compiled.name)
        for name in options[1::3]:
            shutil.rmtree(folder / name)
        return folder


def _error(finished: Finished) -> str:
    """The place and the start of Coq's message, which can run to pages."""
    _, found, error = finished.output.rpartition('File "')
    if not found:
        return f"coqc ended with status {finished.status}\n{finished.last_lines()}".strip()
    return "\n".join((found + error).strip().splitlines()[:_ERROR_LINES])


def _load_path(sources: Sequence[Source]) -> list[str]:
    roots = dict.fromkeys(source.root for source in sources)
    return [word for root in roots for word in (root.flag, root.name, root.name)]


@contextlib.contextmanager
def _try_lock(path: Path) -> Iterator[bool]:
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            ours = False
        else:
            ours = True
        yield ours
