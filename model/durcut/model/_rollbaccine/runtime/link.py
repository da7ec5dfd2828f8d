"""One connection: mutual TLS 1.3, and then a quote from each side before anything else.

A quote covers the other side's fresh challenge, both certificates, and the sender's name. So it is
good on no other connection, and only from the holder of that TLS key.
"""

import asyncio
import itertools
import os
import secrets
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import cast

import msgspec
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from . import wire
from .errors import SetupError, Unreachable
from .tee import AttestationError, Tee

SEND_LIMIT = 16 << 20  # bytes queued for one peer; twice the core's window of writes
_FRAME_LIMIT = 8 << 20
_STRANGER_FRAME_LIMIT = 4096
_ATTEST_SECONDS = 120
# A host that loses power says nothing. A paused process still has a kernel that answers.
_IDLE = getattr(socket, "TCP_KEEPIDLE", None) or vars(socket)["TCP_KEEPALIVE"]  # macOS's name
_KEEPALIVE = {_IDLE: 5, socket.TCP_KEEPINTVL: 5, socket.TCP_KEEPCNT: 6}

# Is given a message or a call, and returns the answer, if any.
Handler = Callable[["Link", object], object]


class Identity:
    """A process's name and TLS key. Neither outlives it, and the key is never in a file."""

    def __init__(self, tee: Tee, name: str, address: str = "") -> None:
        self.tee = tee
        self.name = name
        self.address = address
        key = Ed25519PrivateKey.generate()
        certificate = tee.certify(key.public_key())
        self.certificate = ssl.PEM_cert_to_DER_cert(certificate.decode())
        secret = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        self.as_server = self._context(ssl.PROTOCOL_TLS_SERVER, secret + certificate)
        self.as_server.num_tickets = 0
        self.as_client = self._context(ssl.PROTOCOL_TLS_CLIENT, secret + certificate)

    def _context(self, side: "ssl._SSLMethod", pem: bytes) -> ssl.SSLContext:
        context = ssl.SSLContext(side)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname = False  # the quote says who it is
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(cadata=self.tee.authority().decode())
        with _piped(pem) as certificate, _piped(pem) as key:
            context.load_cert_chain(certificate, key)
        return context


@contextmanager
def _piped(content: bytes) -> Iterator[str]:
    """A path from which a few hundred bytes can be read once. No file system holds them."""
    reader, writer = os.pipe()
    with open(reader, "rb"):
        with open(writer, "wb") as stream:
            stream.write(content)
        yield f"/dev/fd/{reader}"


class Link(asyncio.Protocol):
    def __init__(
        self, identity: Identity, handle: Handler, on_change: Callable[["Link"], None]
    ) -> None:
        """`on_change` is called when the peer has been attested, and when the link closes."""
        self._identity = identity
        self._handle = handle
        self._on_change = on_change
        self._nonce = secrets.token_bytes(32)
        self._received = bytearray()
        self._calls: dict[int, asyncio.Future[object]] = {}
        self._call_numbers = itertools.count(1)
        self._transport: asyncio.Transport

        self.peer: wire.Hello | None = None
        self.report = b""  # what the peer's quote had to cover
        self.rejection = ""
        self.settled = asyncio.Event()  # attested or closed
        self.closed = asyncio.Event()

    def send(self, value: object, call: int = 0) -> None:
        frames = bytearray()
        wire.append_frame(frames, value, call)
        self.send_frames(frames)

    def send_frames(self, frames: bytearray) -> None:
        """Drops them if the peer is far behind. The core sends again what matters."""
        transport = self._transport
        if not self.closed.is_set() and transport.get_write_buffer_size() < SEND_LIMIT:
            transport.write(frames)

    async def call(self, request: object) -> object:
        if self.closed.is_set():
            return wire.Failure("the connection was closed", passing=True)
        number = next(self._call_numbers)
        answer = self._calls[number] = asyncio.get_running_loop().create_future()
        try:
            self.send(request, number)
            return await answer
        finally:
            del self._calls[number]

    def close(self) -> None:
        if not self._transport.is_closing():
            self._transport.close()

    # ---- What asyncio calls ----------------------------------------------------------------------

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._peer_certificate = transport.get_extra_info("ssl_object").getpeercert(True)
        sock = transport.get_extra_info("socket")
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in {**_KEEPALIVE, socket.TCP_NODELAY: 1}.items():
            sock.setsockopt(socket.IPPROTO_TCP, option, value)
        self._deadline = asyncio.get_running_loop().call_later(_ATTEST_SECONDS, self.close)
        self.send(wire.Challenge(self._nonce))

    def connection_lost(self, error: Exception | None) -> None:
        self._deadline.cancel()
        self.closed.set()
        self.settled.set()
        for answer in self._calls.values():
            if not answer.done():
                answer.set_result(wire.Failure("the connection was closed", passing=True))
        self._on_change(self)

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= wire.HEADER.size and not self.rejection:
            length, kind, call = wire.HEADER.unpack_from(received)
            if length > (_FRAME_LIMIT if self.peer else _STRANGER_FRAME_LIMIT):
                return self._reject("a message is too long")
            end = wire.HEADER.size + length
            if len(received) < end:
                break
            try:
                value = wire.decode(kind, received[wire.HEADER.size : end])
            except ValueError as error:
                return self._reject(str(error))
            del received[:end]
            if self.peer:
                self._deliver(value, call)
            else:
                self._attest(value)
        return None

    # ---- Before and after attestation ------------------------------------------------------------

    def _attest(self, value: object) -> None:
        me, theirs = self._identity, self._peer_certificate
        match value:
            case wire.Challenge(nonce):
                report = _report(nonce, me.certificate, theirs, me.name, me.address)
                self.send(wire.Hello(me.name, me.address, me.tee.quote(report)))
            case wire.Hello(name, address, quote):
                self.report = _report(self._nonce, theirs, me.certificate, name, address)
                try:
                    me.tee.verify(quote, self.report)
                except AttestationError as error:
                    return self._reject(f"{me.name} does not accept {name}: {error}")
                self.peer = value
                self._deadline.cancel()
                self._on_change(self)
                self.settled.set()
            case _:
                self._reject("a quote must come first")
        return None

    def _reject(self, reason: str) -> None:
        self.send(wire.Failure(reason))
        self.rejection = reason
        self.close()

    def _deliver(self, value: object, call: int) -> None:
        if call < 0:
            if (awaited := self._calls.get(-call)) and not awaited.done():
                awaited.set_result(value)
        elif isinstance(value, wire.Failure):
            self.rejection = value.reason
            self.close()
        else:
            try:
                answer = self._handle(self, value)
            except (SetupError, Unreachable) as error:
                passing = isinstance(error, Unreachable)
                answer = wire.Failure(str(error), passing) if call else None
            if answer is not None or call:
                self.send(wire.Done() if answer is None else answer, -call)


def _report(nonce: bytes, sender: bytes, receiver: bytes, name: str, address: str) -> bytes:
    return sha256(msgspec.msgpack.encode((nonce, sender, receiver, name, address))).digest()
