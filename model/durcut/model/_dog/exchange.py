"""One client of the HTTP proxy: its requests and their responses, logged piece by piece."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple, SupportsIndex

import h11

from .._cause import cause
from .gate import Gate

PIECE = 1 << 16  # the most bytes that are read, and so logged, at once
_LINGER_SECONDS = 2
_HOP_BY_HOP = {b"connection", b"keep-alive", b"proxy-connection", b"te", b"upgrade"}
_FRAMING = {b"content-length", b"transfer-encoding", b"host"}

Headers = Sequence[tuple[bytes, bytes]]
Head = h11.Request | h11.Response | h11.InformationalResponse


class Upstream(NamedTuple):
    host: str
    port: int
    authority: str


class _Broken(Exception):
    """The exchange cannot go on. `status` is what the client is told, if it still can be."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _CountingReader(asyncio.StreamReader):
    fed = 0

    def feed_data(self, data: Iterable[SupportsIndex]) -> None:
        super().feed_data(data := bytes(data))
        self.fed += len(data)


class _Side:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        role: type[h11.CLIENT | h11.SERVER],
    ) -> None:
        self.reader = reader
        self.writer = writer
        self.taken = 0  # bytes from `reader`
        self.http = h11.Connection(role, max_incomplete_event_size=PIECE)


class Session:
    _inflow: _CountingReader  # from the server

    def __init__(
        self,
        streams: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        upstream: Upstream,
        gate: Gate,
        ids: Iterator[int],
        patience: float,
    ) -> None:
        self._client = _Side(*streams, h11.SERVER)
        self._server: _Side | None = None
        self._upstream = upstream
        self._gate = gate
        self._ids = ids
        self._patience = patience
        self._id = 0  # of the exchange under way
        self._clock: Callable[[], float] = asyncio.get_running_loop().time
        self._progress = self._clock()
        self._verdict: _Broken | None = None  # why the server's connection was cut

    async def run(self) -> None:
        self._watchdog = asyncio.get_running_loop().call_later(self._patience, self._check_progress)
        try:
            with suppress(OSError):
                await self._serve()
                await self._leave()
        finally:
            self._watchdog.cancel()
            self._client.writer.transport.abort()
            self._drop_server()

    async def _serve(self) -> None:
        client = self._client
        try:
            while isinstance(request := await self._from_client(), h11.Request):
                self._id = next(self._ids)
                await self._exchange(request)
                self._id = 0
                if (client.http.our_state, client.http.their_state) != (h11.DONE, h11.DONE):
                    return
                client.http.start_next_cycle()
        except _Broken as error:
            await self._give_up(self._verdict or error)

    async def _exchange(self, request: h11.Request) -> None:
        headers = _end_to_end(request)
        if request.http_version < b"1.1" and all(name != b"host" for name, _ in request.headers):
            headers.append((b"Host", self._upstream.authority.encode("idna")))
        self._log(
            "request",
            method=request.method.decode(),
            target=request.target.decode("latin-1"),
            headers=_text(headers),
        )
        if request.method == b"CONNECT":
            raise _Broken(501, "a tunnel cannot be observed")
        try:
            forwarded = h11.Request(method=request.method, target=request.target, headers=headers)
        except h11.LocalProtocolError as error:
            raise _Broken(400, str(error)) from None
        server = await self._connect()
        self._send(server, forwarded)
        if not any(name in _FRAMING and name != b"host" for name, _ in request.headers):
            await self._pass_request_body(server)
            await self._pass_response(server)
            return
        # Both at once: a server may answer, or ask for the body, before it has read it.
        upload = asyncio.create_task(self._pass_request_body(server))
        try:
            await self._pass_response(server)
        finally:
            upload.cancel()
            await asyncio.wait([upload])

    async def _connect(self) -> _Side:
        server = self._server
        if server and (server.http.our_state, server.http.their_state) == (h11.DONE, h11.DONE):
            is_open = not (server.reader.at_eof() or server.writer.is_closing())
            # What it said unasked, such as a 408, would pass for the next response.
            is_silent = self._inflow.fed == server.taken and not server.http.trailing_data[0]
            if is_open and is_silent:
                server.http.start_next_cycle()
                return server
        self._drop_server()
        loop = asyncio.get_running_loop()
        self._inflow = reader = _CountingReader(PIECE)
        protocol = asyncio.StreamReaderProtocol(reader)
        try:
            async with asyncio.timeout(self._patience / 2):
                transport, _ = await loop.create_connection(lambda: protocol, *self._upstream[:2])
        except OSError as error:
            raise _Broken(502, f"cannot connect to the server: {cause(error)}") from None
        self._server = _Side(
            reader, asyncio.StreamWriter(transport, protocol, reader, loop), h11.CLIENT
        )
        return self._server

    async def _pass_request_body(self, server: _Side) -> None:
        try:
            while isinstance(event := await self._from_client(), h11.Data):
                self._log("request-data", data=event.data)
                self._send(server, event)
            assert isinstance(event, h11.EndOfMessage)
            self._end("request-end", server, event.headers.raw_items())
        except _Broken as error:
            self._cut_server(error)

    async def _pass_response(self, server: _Side) -> None:
        client = self._client
        is_old = (client.http.their_http_version or b"") < b"1.1"
        while True:
            match event := await self._from_server(server):
                case h11.InformationalResponse() if not is_old:
                    self._respond(type(event), event.status_code, event.reason, _end_to_end(event))
                case h11.Response():
                    self._respond(type(event), event.status_code, event.reason, _end_to_end(event))
                case h11.Data():
                    self._log("response-data", data=event.data)
                    self._send(client, event)
                case h11.EndOfMessage():
                    self._end("response-end", client, [] if is_old else event.headers.raw_items())
                    return
                case h11.ConnectionClosed():
                    raise _Broken(502, "the server closed the connection")

    def _respond(
        self,
        kind: type[h11.Response | h11.InformationalResponse],
        status: int,
        reason: bytes,
        headers: list[tuple[bytes, bytes]],
        **labels: object,
    ) -> None:
        text = reason.decode("latin-1")
        self._log("response", status=status, reason=text, headers=_text(headers), **labels)
        if status >= 200 and (labels or self._client.http.their_state is h11.SEND_BODY):
            headers = [*headers, (b"Connection", b"close")]
        self._send(self._client, kind(status_code=status, reason=reason, headers=headers))

    def _end(self, kind: str, receiver: _Side, trailers: Headers) -> None:
        self._log(kind, **({"trailers": _text(trailers)} if trailers else {}))
        self._send(receiver, h11.EndOfMessage(headers=list(trailers)))

    async def _give_up(self, error: _Broken) -> None:
        self._id = self._id or next(self._ids)
        self._log("abort", why=str(error)[:200])
        client = self._client
        if (
            client.http.our_state in (h11.IDLE, h11.SEND_RESPONSE)
            and not client.writer.is_closing()
        ):
            phrase, empty = HTTPStatus(error.status).phrase.encode(), [(b"Content-Length", b"0")]
            self._respond(h11.Response, error.status, phrase, empty, by="observer")
            self._end("response-end", client, [])
        else:  # an orderly close could pass for the end of the body
            await self._gate.settled()
            client.writer.transport.abort()

    async def _leave(self) -> None:
        client = self._client
        await self._gate.settled()
        self._drop_server()
        if client.http.their_state in (h11.SEND_BODY, h11.ERROR):
            # Closing on unread bytes resets the connection, and the response may be lost.
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while await client.reader.read(PIECE):
                        pass
        client.writer.close()
        await client.writer.wait_closed()

    async def _from_client(self) -> object:
        try:
            return await self._next(self._client, self._server)
        except h11.RemoteProtocolError as error:
            raise _Broken(error.error_status_hint, f"bad request: {error}") from None
        except OSError as error:
            if not self._id:
                raise
            raise _Broken(400, f"the client went away: {cause(error)}") from None

    async def _from_server(self, server: _Side) -> object:
        try:
            return await self._next(server, self._client)
        except (h11.RemoteProtocolError, OSError) as error:
            raise _Broken(502, f"bad response: {cause(error)}") from None

    async def _next(self, source: _Side, sink: _Side | None) -> object:
        while (event := source.http.next_event()) is h11.NEED_DATA:
            # Read no more until the last piece has left, which is what bounds the memory.
            await self._gate.settled()
            if sink and sink.writer.transport.get_write_buffer_size():
                with suppress(OSError):
                    await sink.writer.drain()
            if sink is self._client and sink.writer.is_closing():
                raise _Broken(400, "the client went away")
            data = await source.reader.read(PIECE)
            if self._verdict:  # our own cut must not pass for the end of a body
                raise self._verdict
            source.http.receive_data(data)
            source.taken += len(data)
            self._progress = self._clock()
        return event

    def _log(self, kind: str, **fields: object) -> None:
        self._gate.append([{"type": kind, "id": self._id, **fields}])

    def _send(self, side: _Side, event: h11.Event) -> None:
        try:
            data = side.http.send(event)
        except h11.LocalProtocolError as error:
            raise _Broken(502, f"cannot pass the message on: {error}") from None
        if data:
            self._gate.send(side.writer, data)

    def _drop_server(self) -> None:
        if self._server:
            self._server.writer.transport.abort()

    def _cut_server(self, why: _Broken) -> None:
        self._verdict = self._verdict or why
        self._drop_server()

    def _check_progress(self) -> None:
        """One timer for the connection, since one for each read would cost more than the read."""
        if self._clock() >= self._progress + self._patience:
            if self._verdict or not self._id or self._client.http.our_state is h11.SEND_BODY:
                self._client.writer.transport.abort()
            if self._id:
                status = 408 if self._client.http.their_state is h11.SEND_BODY else 504
                self._cut_server(_Broken(status, f"nothing came for {self._patience:g} s"))
            self._progress = self._clock()
        self._watchdog = asyncio.get_running_loop().call_at(
            self._progress + self._patience, self._check_progress
        )


def _end_to_end(head: Head) -> list[tuple[bytes, bytes]]:
    """The headers without those that are for one connection (RFC 9110, section 7.6.1)."""
    dropped = set(_HOP_BY_HOP)
    for name, value in head.headers:
        if name == b"connection":
            dropped |= {token.strip() for token in value.lower().split(b",")} - _FRAMING
        elif name == b"transfer-encoding":  # with both, the two ends might frame it differently
            dropped.add(b"content-length")
    return [
        (name, value) for name, value in head.headers.raw_items() if name.lower() not in dropped
    ]


def _text(headers: Headers) -> list[tuple[str, str]]:
    return [(name.decode(), value.decode("latin-1")) for name, value in headers]
