"""An NBD export that someone else serves, and that the user's command crashes."""

import asyncio
from contextlib import suppress
from typing import Self

from .._nbd import sockets
from .._nbd.client import Client
from .._nbd.errors import CONNECTION_LOST, ProtocolError, SetupError, cause
from .._nbd.replies import Reply
from .._nbd.uri import Uri
from .._nbd.wire import Request
from .campaign import shape_of


class Remote:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.shape = shape_of(client.export)
        self._in_flight = 0

    @classmethod
    async def connect(cls, uri: Uri, seconds: float) -> Self:
        try:
            async with asyncio.timeout(seconds):
                client = await Client.open(await sockets.connect(uri), uri)
        except (ProtocolError, *CONNECTION_LOST) as error:
            raise SetupError(f"cannot open {uri}: {cause(error)}") from None
        try:
            return cls(client)
        except SetupError:
            client.close()
            raise

    def send(self, request: Request, data: bytes = b"") -> int:
        self._in_flight += 1
        return self.client.send(request, data)

    async def receive(self) -> tuple[int, Reply]:
        answer = await self.client.receive()
        self._in_flight -= 1
        return answer

    async def release(self, seconds: float) -> bool:
        """A server that has hung up, or is silent for so long, counts as dead."""
        with suppress(ProtocolError, *CONNECTION_LOST):  # `TimeoutError` is among them
            async with asyncio.timeout(seconds):
                while self._in_flight:
                    await self.receive()
        self._in_flight = 0
        self.client.close()
        return True
