"""Lets writes that nobody waits for gather, so that one system call sends many of them."""

import asyncio
from collections.abc import Callable

from ..core.messages import Message, Writes

_LINGER_SECONDS = 0.005
_LINGER_WRITES = 96

Letters = list[tuple[str, Message]]


class Outbox:
    def __init__(self, send: Callable[[Letters], None]) -> None:
        self._send = send
        self._letters: Letters = []
        self._writes: dict[str, int] = {}  # how many are held for each backup
        self._timer: asyncio.TimerHandle | None = None

    def post(self, letters: Letters, urgent: bool) -> None:
        """Messages leave in order. With `urgent`, all that are held leave now."""
        self._letters += letters
        for receiver, message in letters:
            if isinstance(message, Writes):
                held = self._writes[receiver] = self._writes.get(receiver, 0) + len(message.entries)
                urgent |= held >= _LINGER_WRITES
            else:
                urgent = True
        if self._letters and urgent:
            self._flush()
        elif self._letters and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self._flush)

    def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        letters, self._letters, self._writes, self._timer = self._letters, [], {}, None
        self._send(letters)
