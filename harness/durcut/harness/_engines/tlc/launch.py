"""Starts TLC."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from durcut.harness._engines.tla_check import stage
from durcut.harness._engines.tlc import class_archive
from durcut.harness._engines.tlc.output import Output
from durcut.harness._tla.config import Config
from durcut.harness._tools import process, tlc_jar
from durcut.harness._tools.programs import JAVA


@dataclass(frozen=True)
class Model:
    """All that one run of TLC is given."""

    files: Mapping[str, str]
    root: str
    config: Config
    memory: int
    workers: int = 1
    simulation: Sequence[str] = ()  # its options, or none for a full search
    long: bool = False  # enough to repay the JVM's optimizing compiler
    options: Sequence[str] = ()  # any others of TLC's


def tlc_version() -> str:
    """Raises `ToolMissing`."""
    JAVA.version()
    return f"TLC {tlc_jar.digest(tlc_jar.ensure())}"


def launch(model: Model, folder: Path, deadline: process.Deadline) -> Output:
    stage({**model.files, f"{model.root}.cfg": str(model.config)}, folder)
    jar = tlc_jar.ensure()
    java = [
        *class_archive.java_options(jar),
        f"-Xmx{model.memory}m",
        "-Xss64m",  # recursive operators nest deeply
        "-XX:+UseParallelGC" if model.workers > 1 else "-XX:+UseSerialGC",
        f"-XX:TieredStopAtLevel={4 if model.long else 1}",
        "-XX:+ExitOnOutOfMemoryError",  # TLC itself may hang, or blame the spec
        "-XX:-UsePerfData",
        "-Dfile.encoding=UTF-8",
        "-Duser.language=en",
        # TLC unpacks its standard modules under fixed names, so runs must not share a folder.
        f"-Djava.io.tmpdir={folder}",
        f"-Duser.home={folder}",  # no settings from ~/.tlaplus, and so no usage reports
    ]
    tlc = ["-tool", "-workers", str(model.workers), "-checkpoint", "0", "-fp", "0"]
    tlc += [*model.simulation, *model.options]
    command = [JAVA.path(), *java, "-cp", str(jar), "tlc2.TLC", *tlc, model.root]
    finished = process.run(command, deadline, folder)
    return Output(finished.status, finished.output.replace(f"{folder}/", ""))
