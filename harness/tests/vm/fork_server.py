"""Runs in a guest. Imports durcut once, and forks to stand in for each process that calls.

A caller writes its id and a user's to /run/calls, holds its standard streams as 7, 8 and 9, and
reads the exit status from /run/status-ID.
"""

import gc
import os
import sys
from pathlib import Path

from durcut._cli import main


def stand_in(caller, user):
    """Ends as the command would."""
    for number, flags in enumerate((os.O_RDONLY, os.O_WRONLY, os.O_WRONLY | os.O_APPEND)):
        os.dup2(os.open(caller / "fd" / str(7 + number), flags), number)
    os.chdir(caller / "cwd")
    os.environ.update(pair.split("=", 1) for pair in words(caller / "environ"))
    arguments = words(caller / "cmdline")[2:]
    os.setgid(user)
    os.setuid(user)
    try:
        main(arguments, "durcut")
    except SystemExit as end:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(end.code or 0)


def words(file):
    return file.read_text().split("\0")[:-1]


main.get_command(None, "probe")
gc.freeze()
os.mkfifo("/run/calls")
with open(os.open("/run/calls", os.O_RDWR)) as calls:
    if os.fork():
        os._exit(0)
    for caller, user in map(str.split, calls):
        if not (child := os.fork()):
            stand_in(Path("/proc", caller), int(user))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        Path(f"/run/status-{caller}").write_text(f"{status % 256}\n")
