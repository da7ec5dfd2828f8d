"""The keys `command` and `needs`: a shell command that makes what a claim is about."""

import os
import sys
import sysconfig
from pathlib import Path

from durcut.harness._claims.claim import Claim
from durcut.harness._claims.fields import Fields
from durcut.harness._tools import process, programs


class Command:
    def __init__(self, claim: Claim, fields: Fields) -> None:
        self._folder = claim.folder
        self._text = fields.text("command")
        self._needs = fields.texts("needs")

    def require_tools(self) -> None:
        for name in self._needs:
            if name != "durcut":
                programs.require(name)

    def run(self, scratch: Path, deadline: process.Deadline, **variables: str) -> process.Finished:
        (scratch / "work").mkdir()
        environment = variables | {
            "SCRATCH": str(scratch / "work"),
            "PYTHON": sys.executable,
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
        }
        # With -e, a step that fails is not hidden by a later one that succeeds.
        return process.run(["/bin/sh", "-ec", self._text], deadline, self._folder, environment)
