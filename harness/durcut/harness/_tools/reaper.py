"""Runs a command, and kills all that it started when it ends or standard input closes.

Standard input is a pipe from the runner, so it closes however the runner dies. A process group
would not do: servers put themselves in sessions of their own.
"""

import contextlib
import ctypes
import os
import signal
import sys
import threading

_PR_SET_CHILD_SUBREAPER = 36
_FINDING_PACKAGES = threading.Lock()


def _kill_descendants() -> None:
    # Most commands leave nothing behind, so only now is Python's slow start finished.
    import site

    with _FINDING_PACKAGES:
        site.main()
    import psutil

    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            process.kill()


def _kill_when_abandoned() -> None:
    os.read(0, 1)
    _kill_descendants()


def main(command: list[str]) -> int:
    if sys.platform == "linux":  # orphans become our children, not init's
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        child = os.posix_spawnp(
            command[0],
            command,
            os.environ,
            file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
            setpgroup=0,  # a script's `kill 0` must not reach us
            setsigdef=[signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ],
        )
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    threading.Thread(target=_kill_when_abandoned, daemon=True).start()
    pid = status = 0
    while pid != child:
        pid, status = os.wait()
    with contextlib.suppress(ChildProcessError):  # raised once no descendant is left
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                _kill_descendants()
                os.wait()
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
