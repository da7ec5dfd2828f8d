"""The keys `command`, `needs` and `inputs`: a shell command that makes what a claim is about."""

import glob
import os
import sys
import sysconfig
from pathlib import Path

from durcut.harness._claims import code
from durcut.harness._claims.claim import Claim, Clause
from durcut.harness._claims.fields import Fields
from durcut.harness._engines.files import content_digest, file_clause
from durcut.harness._tools import process, programs


class Command:
    def __init__(self, claim: Claim, fields: Fields) -> None:
        self._folder = claim.folder
        self._text = fields.text("command")
        self._needs = [name for name in fields.texts("needs") if name != "durcut"]
        self._patterns = fields.texts("inputs") if fields.has("inputs") else None
        for pattern in self._patterns or ():
            if not self._matching(pattern):  # a misspelt input would never void a pass
                raise fields.error(f"`inputs`: no file matches {self._folder / pattern}")

    def _matching(self, pattern: str) -> list[str]:
        """A folder stands for all the files under it."""
        is_literal = os.path.exists(self._folder / pattern)
        names = (
            [pattern] if is_literal else glob.glob(pattern, root_dir=self._folder, recursive=True)
        )
        for name in list(names):
            for folder, _, files in os.walk(self._folder / name, followlinks=True):
                names += [os.path.relpath(Path(folder, file), self._folder) for file in files]
        # Python writes its caches as the command runs.
        names = [name for name in names if "__pycache__" not in Path(name).parts]
        return sorted(name for name in names if os.path.isfile(self._folder / name))

    def _files(self) -> dict[str, Path]:
        names = [name for pattern in self._patterns or () for name in self._matching(pattern)]
        return {name: self._folder / name for name in names}

    def inputs(self) -> dict[str, str] | None:
        """None unless the claim declares them: a command can read anything."""
        if self._patterns is None:
            return None
        files = {
            f"file {name}": content_digest(file) + " executable" * os.access(file, os.X_OK)
            for name, file in self._files().items()
        }
        return code.everything() | files | {"command": self._text}

    def clauses(self) -> dict[str, Clause]:
        return {name: file_clause("spec", file) for name, file in self._files().items()}

    def require_tools(self) -> None:
        for name in self._needs:
            programs.require(name)

    def tools(self) -> list[str]:
        """Each program that it needs, with its version. Raises `ToolMissing`."""
        self.require_tools()
        return [_identify(name) for name in self._needs] if self._patterns is not None else []

    def run(self, scratch: Path, deadline: process.Deadline, **variables: str) -> process.Finished:
        (scratch / "work").mkdir()
        environment = variables | {
            "SCRATCH": str(scratch / "work"),
            "PYTHON": sys.executable,
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
        }
        # With -e, a step that fails is not hidden by a later one that succeeds.
        return process.run(["/bin/sh", "-ec", self._text], deadline, self._folder, environment)


def _identify(name: str) -> str:
    """Not every program has a `--version`, and a patched one keeps its number."""
    known = next((program for program in programs.PROGRAMS if program.name == name), None)
    program = known or programs.Program(name, "", "install it")
    build = f"({code.digest(Path(program.path()))[:12]})"
    return f"{name} {known.version()} {build}" if known else f"{name} {build}"
