"""Writing a command's output without losing its input."""

import os
from collections.abc import Iterable
from contextlib import suppress


def would_overwrite(output: str, inputs: Iterable[str | None]) -> bool:
    """By whatever name, link or redirection. An input of `-` is the standard input."""
    for file in filter(None, inputs):
        with suppress(OSError):  # reading or writing will say what is wrong
            read = os.fstat(0) if file == "-" else os.stat(file)
            if os.path.isfile(output) and os.path.samestat(os.stat(output), read):
                return True
    return False
