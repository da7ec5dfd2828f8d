"""The outside programs that the suite uses: where each is, its version, and how to get it."""

import os
import re
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from durcut.harness._tools import process


class ToolMissing(Exception):
    """A tool is absent or does not work. The message says how to get it."""


@dataclass(frozen=True)
class Program:
    name: str
    purpose: str
    remedy: str
    version_arguments: tuple[str, ...] = ("--version",)
    home_variable: str = ""
    before_version: str = ""  # the text that it follows, if other versions are printed first

    def find(self) -> str | None:
        home = os.environ.get(self.home_variable)
        found = (home and shutil.which(Path(home, "bin", self.name))) or shutil.which(self.name)
        return os.path.abspath(found) if found else None

    def path(self) -> str:
        if found := self.find():
            return found
        raise ToolMissing(f"{self.name} is not on PATH: {self.remedy}")

    def version(self) -> str:
        return _version(self, self.path())


@cache
def _version(program: Program, path: str) -> str:
    try:
        finished = process.run([path, *program.version_arguments], process.Deadline(60))
    except process.OutOfTime:
        raise ToolMissing(f"{path} does not answer when asked for its version") from None
    # The JVM echoes options from the environment first, and those can hold numbers too.
    lines = [line for line in finished.output.splitlines() if "Picked up" not in line]
    text = re.sub(f"(?s).*?{re.escape(program.before_version)}", "", "\n".join(lines), count=1)
    number = re.search(r'\d+(?:\.\d+)+[\w+-]*|(?<=version ")\d+(?=")', text)
    if finished.status or not number:
        raise ToolMissing(f"{path} does not work ({finished.last_lines(1)}): {program.remedy}")
    return number[0]


JAVA = Program(
    "java", "tlc claims", "apt-get install default-jre-headless", ("-version",), "JAVA_HOME"
)
APALACHE = Program(
    "apalache-mc",
    "apalache claims",
    "unpack a release of github.com/apalache-mc/apalache, and put its bin on PATH",
    ("version",),
)
COQ = Program("coqc", "coq claims, check --certify", "apt-get install coq libcoq-stdpp")
OCAML = Program("ocamlopt", "coq claims, check --certify", "apt-get install ocaml")
TAMARIN = Program(
    "tamarin-prover",
    "tamarin claims",
    "unpack a release of github.com/tamarin-prover/tamarin-prover onto PATH, "
    "and apt-get install maude graphviz",
    before_version="tamarin-prover ",
)
QEMU = Program("qemu-system-x86_64", "durcut vm, vm claims", "apt-get install qemu-system-x86")
NBDKIT = Program("nbdkit", "live claims", "apt-get install nbdkit nbdkit-plugin-python")
PROGRAMS = (
    JAVA,
    APALACHE,
    COQ,
    OCAML,
    TAMARIN,
    QEMU,
    NBDKIT,
    Program("fio", "live trace claims", "apt-get install fio"),
    Program("nbdcopy", "tests", "apt-get install libnbd-bin"),
    Program("qemu-img", "tests", "apt-get install qemu-utils"),
    Program("etcd", "durcut cluster, tests", "apt-get install etcd-server"),
    Program("cargo", "building", "make setup, or install Rust 1.88 or later"),
    Program("go", "make bench", "apt-get install golang-go", ("version",)),
)


def require(name: str) -> None:
    """Raises `ToolMissing` unless the program `name` is on PATH."""
    known = {program.name: program for program in PROGRAMS}
    known.get(name, Program(name, "", "install it")).path()
