"""Ctrl-C and SIGTERM as an orderly cancellation."""

import asyncio
import signal
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Interrupted(Exception):
    """A signal ended the work, and every process that it started is gone."""

    def __init__(self, number: int) -> None:
        self.number = number


async def until_signal(work: Coroutine[Any, Any, T]) -> T:
    """For the main thread only."""
    task = asyncio.create_task(work)
    received: list[int] = []

    def stop(number: int) -> None:
        if not received:  # a second cancellation would cut the clean-up short
            task.cancel()
        received.append(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop, number)
    try:
        return await task
    except asyncio.CancelledError:
        raise Interrupted(received[0]) from None
