"""Makes a program of code that Coq extracts and an OCaml driver, once for each version of them."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from durcut.harness._claims.cache import digest
from durcut.harness._engines.coq.audit import unclosed
from durcut.harness._engines.coq.build import CompileError, build_file
from durcut.harness._tools import folders, process
from durcut.harness._tools.process import Deadline
from durcut.harness._tools.programs import OCAML

_FLAGS = ("-w", "-a", "-inline", "100")


def build_program(extraction: Path, driver: Sequence[Path], deadline: Deadline) -> Path:
    """Raises what `build_file` does.

    `extraction` is a Coq file that writes one OCaml module, and lists the assumptions of the
    theorem about it. A proof that is admitted compiles, so that is not enough.
    """
    compiler = OCAML.version()
    extracted = build_file(extraction, deadline)
    if objection := unclosed(f"the theorem of {extraction.name}", extracted):
        raise CompileError(objection)
    files = [*extracted.glob("*.mli"), *extracted.glob("*.ml"), *driver]
    sources = {file.name: file.read_text(encoding="utf-8") for file in files}
    store = folders.cache() / "extracted"
    program = store / digest(sources | {" ocaml": " ".join([compiler, *_FLAGS])})
    if program.exists():
        return program
    store.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=store, prefix=".partial-") as folder:
        for name, text in sources.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        command = [OCAML.path(), *_FLAGS, *sources, "-o", "program"]
        finished = process.run(command, deadline, Path(folder))
        if finished.status:
            raise CompileError(f"the extracted code does not compile:\n{finished.last_lines()}")
        Path(folder, "program").replace(program)
    return program
