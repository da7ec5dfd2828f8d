"""Checks the proofs, extracts the proved code and compiles it, once for each version of them."""

from collections.abc import Callable
from pathlib import Path
from threading import Timer

from durcut.harness._claims.claim import ClaimError
from durcut.harness._engines.coq.build import CompileError, OutOfMemory
from durcut.harness._engines.coq.extraction import build_program
from durcut.harness._tools import folders
from durcut.harness._tools.process import Deadline, OutOfTime
from durcut.harness._tools.programs import ToolMissing

SECONDS = 900
QUIET_SECONDS = 5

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
            _built[cache] = _build()
        except (ToolMissing, CompileError, OutOfMemory, ClaimError, OSError) as error:
            raise CannotCertify(str(error)) from None
        except OutOfTime:
            raise CannotCertify(f"the proved code took over {SECONDS} s to build") from None
        finally:
            notice.cancel()
    return _built[cache]


def _build() -> Path:
    proofs = folders.suite_root() / "proofs" / "coq" / "Certify"
    driver = [proofs / "driver" / name for name in DRIVER]
    return build_program(proofs / "Extract.v", driver, Deadline(SECONDS))
