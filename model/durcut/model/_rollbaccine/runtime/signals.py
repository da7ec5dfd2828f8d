"""The signals that ask for an orderly stop."""

import asyncio
import signal
from collections.abc import Callable

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def on_stop_signal(callback: Callable[[], None]) -> None:
    """Calls it for the first, and ignores the rest until the process ends.

    The loop's own handlers end with the loop, so a repeated signal could spoil the exit.
    """
    loop = asyncio.get_running_loop()

    def handle(*_: object) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        if not loop.is_closed():
            loop.call_soon_threadsafe(callback)

    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, handle)
