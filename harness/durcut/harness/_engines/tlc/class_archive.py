"""TLC's classes as the JVM lays them out, kept beside the jar. It saves a third of a short run.

The JVM checks an archive against the jar and itself, and ignores one that does not fit.
"""

import hashlib
import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from durcut.harness._tools import folders, process
from durcut.harness._tools.programs import JAVA
from durcut.model._files import sync

_SAMPLE = {
    "Sample.tla": """---- MODULE Sample ----
EXTENDS Integers, FiniteSets, Sequences, TLC
VARIABLE x
Next == \\E n \\in 1..2 : x' = [x EXCEPT !.seen = @ \\cup {n}, !.last = <<n>>]
Spec == x = [seen |-> {}, last |-> <<>>] /\\ [][Next]_x /\\ WF_x(Next)
Few == Cardinality(x.seen) < 3
Stops == <>[][FALSE]_x
====""",
    "Sample.cfg": "SPECIFICATION Spec INVARIANT Few PROPERTY Stops",
}
_LIVENESS_BROKEN = 13  # TLC's exit status on the sample
_SECONDS = 120
_making = threading.Lock()


def java_options(jar: Path) -> list[str]:
    """None are needed, so there are none if this JVM makes no archive."""
    java = JAVA.path()
    fit = repr((java, JAVA.version(), jar, jar.stat().st_mtime_ns))
    archive = jar.with_name(f"classes-{hashlib.sha256(fit.encode()).hexdigest()[:16]}.jsa")
    if jar.is_relative_to(folders.cache()):  # beside a user's own jar, nothing is written
        with _making:
            _make_once(archive, java, jar)
    if not archive.is_file():
        return []
    return [f"-XX:SharedArchiveFile={archive}", "-Xlog:cds*=off"]


@cache
def _make_once(archive: Path, java: str, jar: Path) -> None:
    if archive.exists():
        return
    with (
        suppress(OSError, process.OutOfTime),
        tempfile.TemporaryDirectory(dir=archive.parent, prefix=".partial-") as name,
    ):
        folder = Path(name)
        for file, text in _SAMPLE.items():
            (folder / file).write_text(text)
        options = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
        options += [f"-Djava.io.tmpdir={folder}", f"-Duser.home={folder}"]
        options += ["-XX:ArchiveClassesAtExit=draft", "-cp", str(jar)]
        command = [java, *options, "tlc2.TLC", "-tool", "Sample"]
        if process.run(command, process.Deadline(_SECONDS), folder).status == _LIVENESS_BROKEN:
            sync(folder / "draft")  # half an archive would crash the JVM
            (folder / "draft").replace(archive)
