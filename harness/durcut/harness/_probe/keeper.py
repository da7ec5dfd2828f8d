"""A small process that is the parent of the server, and cleans up however the probe ends.

Run as a script, with the server's shell command as its argument. It answers each line on its
standard input with one line:

    start   the id of the new process group
    poll    `running`, or the shell's exit status once every process of the group is gone

At the end of its input, which comes even if the probe is killed, it kills all that it started.
"""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress

PR_SET_CHILD_SUBREAPER = 36


def start(command: str) -> int:
    return os.posix_spawn(
        "/bin/sh",
        ["sh", "-c", command],
        os.environ,
        # Standard input and output are the probe's line to us. Standard error is the log.
        file_actions=[
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, 2, 1),
        ],
        setpgroup=0,
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
    )


def reap(statuses: dict[int, int]) -> bool:
    """Whether any child is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def group_exists(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def children() -> list[int]:
    found = []
    with suppress(FileNotFoundError):
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
                after_name = file.read().rpartition(b")")[2].split()
                if after_name[1:2] == [b"%d" % os.getpid()]:
                    found.append(int(pid))
    return found


def kill_everything(group: int | None) -> None:
    if group:
        with suppress(OSError):
            os.killpg(group, signal.SIGKILL)
    deadline = time.monotonic() + 10  # for one that is stuck in the kernel, or not ours to kill
    while reap({}) and time.monotonic() < deadline:
        for child in children():
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
        time.sleep(0.002)


def main(command: str) -> None:
    if sys.platform == "linux":
        # Orphans, daemons among them, become our children, so we see every one of them end.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    group: int | None = None
    statuses: dict[int, int] = {}
    answer = ""
    try:
        for line in sys.stdin:
            if line == "start\n":
                statuses.clear()
                group = start(command)
                answer = str(group)
            elif group:
                reap(statuses)
                if group in statuses and not group_exists(group):
                    answer, group = str(statuses[group]), None
                else:
                    answer = "running"
            print(answer, flush=True)
    finally:
        kill_everything(group)


if __name__ == "__main__":
    main(sys.argv[1])
