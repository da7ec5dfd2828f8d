"""Reads text files as editors save them."""

import codecs
from pathlib import Path

from durcut.harness._claims.claim import ClaimError


def read_text(path: Path) -> str:
    """The file's text with no BOM, and with Unix line ends."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ClaimError(f"{path}: {error.strerror}") from None
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", errors="replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
