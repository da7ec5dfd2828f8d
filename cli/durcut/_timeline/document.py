"""Writes a page as one HTML file."""

import hashlib
import json
import os
import secrets
import zlib
from base64 import b64encode
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from string import Template

from durcut._timeline.page import Page
from durcut._timeline.parts import Part, split

SCRIPTS = (
    "text",
    "store",
    "scale",
    "layout",
    "surface",
    "tracks",
    "plot",
    "overview",
    "tooltip",
    "panel",
    "input",
    "main",
)


def write_page(page: Page, path: str | os.PathLike[str]) -> None:
    """An earlier file is replaced only by a complete page. Raises `OSError`."""
    if os.path.exists(path) and not os.path.isfile(path):  # such as a pipe
        with open(path, "wb") as stream:
            stream.writelines(_document(page))
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".durcut-{secrets.token_hex(6)}.html")
    try:
        with open(partial, "xb") as stream:
            stream.writelines(_document(page))
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _document(page: Page) -> Iterator[bytes]:
    """The script precedes the bulk, so that it draws while the browser is still reading."""
    manifest, parts = split(page)
    style = theme() + _asset("page.css")
    script = "".join(_asset(f"{name}.js") for name in SCRIPTS)
    yield (
        Template(_asset("page.html"))
        .substitute(
            policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}",
            style=style,
            script=script,
            # Without "<", nothing in the history can end the element that holds it.
            manifest=json.dumps(manifest, separators=(",", ":")).replace("<", "\\u003c"),
        )
        .encode()
    )
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        yield from pool.map(_element, parts)
    finally:
        pool.shutdown(cancel_futures=True)
    yield b"</body>\n</html>\n"


def _element(part: Part) -> bytes:
    packed = b64encode(zlib.compress(part.data(), zlib.Z_BEST_SPEED))
    return b'<script type="text/plain" id="part-%s">%s</script>\n' % (part.name.encode(), packed)


def theme() -> str:
    """The colours, as CSS, that the review site has too."""
    return _asset("theme.css")


def _asset(name: str) -> str:
    return files(__package__).joinpath("web", name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
