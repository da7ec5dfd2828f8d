"""A process's links, by the name of the peer. They are made on demand, and may drop messages."""

import asyncio
import secrets
import socket
import ssl
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeVar

from ..._cause import cause
from ..core.messages import MATCHMAKER
from . import wire
from .addresses import split_address
from .errors import SetupError, Unreachable
from .link import SEND_LIMIT, Handler, Identity, Link

_T = TypeVar("_T")
_LOOK_UP_SECONDS = 10
_GOODBYE_SECONDS = 5


def new_name(label: str) -> str:
    """Every process is a new identity. A node's label is that of its disk."""
    return f"{label}-{secrets.token_hex(6)}"


def label_of(name: str) -> str:
    return name.rpartition("-")[0]


class Network:
    def __init__(
        self, identity: Identity, matchmaker: str = "", handle: Handler = lambda link, value: None
    ) -> None:
        self.identity = identity
        self.handle = handle
        self.links: dict[str, Link] = {}
        self._addresses = {MATCHMAKER: matchmaker}
        self._dials: dict[str, asyncio.Task[Link | Exception]] = {}
        self._unsent: dict[str, bytearray] = {}
        self._open: set[Link] = set()
        self._server: asyncio.Server | None = None

    async def listen(self, listener: socket.socket) -> None:
        self._server = await asyncio.get_running_loop().create_server(
            self._new_link, sock=listener, ssl=self.identity.as_server
        )

    def send(self, messages: Iterable[tuple[str, object]]) -> None:
        batches: dict[str, bytearray] = {}
        for name, message in messages:
            wire.append_frame(batches.setdefault(name, bytearray()), message)
        for name, frames in batches.items():
            if link := self.links.get(name):
                link.send_frames(frames)
            else:
                self.reach(name)
                if len(unsent := self._unsent.setdefault(name, bytearray())) < SEND_LIMIT:
                    unsent += frames

    def reach(self, name: str) -> None:
        """Starts to connect, unless that is done or under way."""
        if name not in self.links and name not in self._dials:
            self._dials[name] = asyncio.create_task(self._dial(name))

    async def call(self, name: str, request: object, answer_type: type[_T], seconds: float) -> _T:
        """Raises `Unreachable`, or `SetupError` if the peer says no."""
        try:
            async with asyncio.timeout(seconds):
                link = await self._link(name)
                answer = await link.call(request)
        except TimeoutError:
            raise Unreachable(f"{self._describe(name)} does not answer") from None
        if isinstance(answer, answer_type):
            return answer
        if link.rejection:
            raise SetupError(link.rejection)
        if not isinstance(answer, wire.Failure):
            raise SetupError(f"{name} answers {type(request).__name__} with something else")
        if answer.passing:
            raise Unreachable(f"{self._describe(name)}: {answer.reason}")
        raise SetupError(answer.reason)

    async def roster(self, seconds: float) -> dict[str, str]:
        roster = await self.call(MATCHMAKER, wire.GetRoster(), wire.Roster, seconds)
        self._addresses = {**roster.addresses, MATCHMAKER: self._addresses[MATCHMAKER]}
        return roster.addresses

    async def close(self) -> None:
        """Gives what was sent a moment to leave."""
        if self._server:
            self._server.close()
        for dial in self._dials.values():
            dial.cancel()
        links = list(self._open)
        for link in links:
            link.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(_GOODBYE_SECONDS):
                for link in links:
                    await link.closed.wait()

    def _describe(self, name: str) -> str:
        return f"the matchmaker at {self._addresses[name]}" if name == MATCHMAKER else name

    def _new_link(self) -> Link:
        return Link(self.identity, lambda link, value: self.handle(link, value), self._note)

    def _note(self, link: Link) -> None:
        if not link.peer:
            return
        name = link.peer.name
        if link.closed.is_set():
            self._open.discard(link)
            self.links.pop(name, None)
        else:
            self._open.add(link)
        # Two peers may dial each other at once. Each then sends on one link, and hears on both.
        for other in self._open:
            if other.peer and other.peer.name == name:
                self.links.setdefault(name, other)
        if name in self.links and (frames := self._unsent.pop(name, None)):
            self.links[name].send_frames(frames)

    async def _link(self, name: str) -> Link:
        if link := self.links.get(name):
            return link
        self.reach(name)
        outcome = await asyncio.shield(self._dials[name])
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _dial(self, name: str) -> Link | Exception:
        try:
            return await self._connect(name)
        except (SetupError, Unreachable) as error:
            return error
        finally:
            del self._dials[name]
            self._unsent.pop(name, None)

    async def _connect(self, name: str) -> Link:
        if name != MATCHMAKER:
            with suppress(Unreachable):  # the address of last time may still do
                await self.roster(_LOOK_UP_SECONDS)
        if not (address := self._addresses.get(name)):
            raise Unreachable(f"{name} is not connected to the matchmaker")
        try:
            _, link = await asyncio.get_running_loop().create_connection(
                self._new_link, *split_address(address), ssl=self.identity.as_client
            )
        except ssl.SSLCertVerificationError:
            raise SetupError(f"what listens at {address} belongs to another device") from None
        except OSError as error:
            reason = "connection refused" if isinstance(error, ConnectionRefusedError) else None
            raise Unreachable(f"{self._describe(name)}: {reason or cause(error)}") from None
        await link.settled.wait()
        if link.rejection:
            raise SetupError(link.rejection)
        if not link.peer or link.peer.name != name:
            link.close()
            raise Unreachable(f"{name} is not at {address}")
        return link
