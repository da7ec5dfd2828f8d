"""Plain files among a claim's inputs and clauses."""

import hashlib
from pathlib import Path
from typing import Literal

from durcut.harness._claims.claim import ClaimError, Clause
from durcut.harness._claims.text import read_text

_MOST_SHOWN = 1 << 16


def content_digest(file: Path) -> str:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except OSError as error:
        raise ClaimError(f"{file}: {error.strerror}") from None


def file_clause(kind: Literal["property", "bounds", "spec"], file: Path) -> Clause:
    essence = content_digest(file)
    text = read_text(file) if file.stat().st_size <= _MOST_SHOWN else ""
    return Clause(kind, "" if "\0" in text else text, essence)
