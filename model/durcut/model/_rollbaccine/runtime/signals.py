"""The signals that ask for an orderly stop."""

import asyncio
import signal
from collections.abc import Callable


def on_stop_signal(callback: Callable[[], None]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            asyncio.get_running_loop().add_signal_handler(number, callback)
