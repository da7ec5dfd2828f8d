"""Checks the proofs, extracts the proved code and compiles it, once for each version of them."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from threading import Timer

from durcut.harness._claims.cache import digest
from durcut.harness._claims.claim import ClaimError
from durcut.harness._engines.coq.build import CompileError, OutOfMemory, build_file
from durcut.harness._tools import folders, process
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.harness._tools.programs import OCAML, ToolMissing

SECONDS = 900
QUIET_SECONDS = 5

EXTRACTED = ("proved.mli", "proved.ml")
DRIVER = ("words.ml", "read_history.ml", "read_certificate.ml", "main.ml")

_built: dict[Path, Path] = {}  # by cache folder


class CannotCertify(Exception):
    """Coq or OCaml is missing, or the proved code does not build."""


def prepare(if_slow: Callable[[], object] = lambda: None) -> Path:
    """The program. `if_slow` is called, on another thread, if it takes a while to build."""
    cache = folders.cache()
    if cache not in _built or not _built[cache].exists():
        notice = Timer(QUIET_SECONDS, if_slow)
        notice.start()
        try:
            _built[cache] = _build(cache / "certify", Deadline(SECONDS))
        except (ToolMissing, CompileError, OutOfMemory, ClaimError, OSError) as error:
            raise CannotCertify(str(error)) from None
        except OutOfTime:
            raise CannotCertify(f"the proved code took over {SECONDS} s to build") from None
        finally:
            notice.cancel()
    return _built[cache]


def _build(store: Path, deadline: Deadline) -> Path:
    compiler = OCAML.version()
    proofs = folders.suite_root() / "proofs" / "coq" / "Certify"
    extracted = build_file(proofs / "Extract.v", deadline)
    files = [extracted / name for name in EXTRACTED] + [proofs / "driver" / name for name in DRIVER]
    sources = {file.name: file.read_text(encoding="utf-8") for file in files}
    program = store / digest(sources | {"ocaml": compiler})
    if program.exists():
        return program
    store.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=store, prefix=".partial-") as folder:
        for file in files:
            shutil.copyfile(file, Path(folder, file.name))
        command = [OCAML.path(), "-w", "-a", "-inline", "100", *sources, "-o", "program"]
        finished = process.run(command, deadline, Path(folder))
        if finished.status:
            raise CompileError(f"the extracted code does not compile:\n{finished.last_lines()}")
        Path(folder, "program").replace(program)
    return program
