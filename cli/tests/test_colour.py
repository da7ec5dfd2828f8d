"""On a terminal there is colour, unless NO_COLOR is set."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Bold and dim are not colours.
COLOUR = re.compile(rb"\x1b\[(?:\d+;)*(?:[349]|10)[0-8][;m]")
BAR = """
from durcut._cli.progress import bar
with bar() as show:
    show("checking", 1, 2)
"""


def on_a_terminal(words, no_color, folder):
    # Without PATH, no outside tool is started.
    environment = {"TERM": "xterm-256color", "PATH": "", "DURCUT_CACHE": str(folder)}
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [sys.executable, *words],
        env=environment | ({"NO_COLOR": "1"} if no_color else {}),
        stdin=subprocess.DEVNULL,
        stdout=theirs,
        stderr=theirs,
    ) as process:
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # EIO ends it
            while piece := terminal.read(1 << 16):
                shown += piece
    assert process.returncode == 0, shown
    return shown


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["-m", "durcut", "doctor"], b"missing"),
        (["-m", "durcut", "verify", ROOT / "traces/litmus", "-k", "write-lost"], b"passed"),
        (["-c", BAR], b"checking"),
    ],
    ids=["doctor", "verify", "progress"],
)
def test_no_color_leaves_only_the_text(words, text, tmp_path):
    coloured, plain = (on_a_terminal(words, no_color, tmp_path) for no_color in (False, True))
    assert text in coloured and COLOUR.search(coloured)
    assert text in plain and not COLOUR.search(plain)
