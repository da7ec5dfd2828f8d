"""Where the suite and the cache are, in a checkout and when installed."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parents[1]
_BUNDLED = _PACKAGE / "_suite"  # setup.py fills it, in a wheel only
_CHECKOUT = None if _BUNDLED.is_dir() else _PACKAGE.parents[2]

# The top-level folders that may hold claims. setup.py bundles them, and the docs.
_SUITE = ("specs", "proofs", "traces", "model", "harness")

_elsewhere: Path | None = None


def suite_root() -> Path:
    return _elsewhere or _CHECKOUT or _BUNDLED


@contextmanager
def suite_at(root: Path) -> Iterator[None]:
    """Within this, another copy of the suite is the bundled one. The cache stays where it is."""
    global _elsewhere
    before, _elsewhere = _elsewhere, root
    try:
        yield
    finally:
        _elsewhere = before


def source(name: str) -> Path:
    """The file that a checkout has at `name`, such as `model/durcut/model/dog.py`."""
    _, *inside = Path(name).parts
    if suite_root() == _BUNDLED and inside[:1] == ["durcut"]:
        return _PACKAGE.parents[1].joinpath(*inside)
    return suite_root() / name


def suite() -> list[Path]:
    """The bundled folders that hold claims."""
    folders = [suite_root() / name for name in _SUITE]
    return [folder for folder in folders if any(folder.rglob("claims.toml"))]


def cache() -> Path:
    if chosen := os.environ.get("DURCUT_CACHE"):
        return Path(chosen).absolute()
    return _CHECKOUT / ".cache" if _CHECKOUT else platformdirs.user_cache_path("durcut")


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a later run after Ctrl-C, finds all of `content` or none of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        partial = Path(folder, path.name)
        partial.write_bytes(content)
        partial.replace(path)
