"""Signals as an exception, so that scratch files and child processes are cleaned up."""

import signal
import sys


def exit_on_signals() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _frame: sys.exit(128 + number))
