"""Requests and responses, and the wire between the clients and the observer."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..._trusted import Counters, Sealer, Tampered

GARBAGE = b"garbage"
_BODY = -17  # in a sealed message: its last byte before the tag


def entry(kind: str, call: int, body: str = "a") -> bytes:
    return f"{kind} {call} {body}".encode()


def to_spec(line: bytes) -> dict[str, Any]:
    if line == GARBAGE:
        return {"kind": "garbage"}
    kind, call, body = line.decode().split()
    return {"kind": kind, "call": int(call), "body": body}


def from_spec(line: Mapping[str, Any]) -> bytes:
    return GARBAGE if line["kind"] == "garbage" else entry(line["kind"], line["call"], line["body"])


def altered(data: bytes, at: int = -1) -> bytes:
    """Turns the body "a" into "b" and back, under a stream cipher too."""
    changed = bytearray(data)
    changed[at] ^= ord("a") ^ ord("b")
    return bytes(changed)


def told(lines: Iterable[bytes]) -> str:
    return "[" + ", ".join(line.decode() for line in lines) + "]"


class Wire:
    """One direction of TLS. The host carries each sealed message, and may alter it."""

    def __init__(self, key: bytes) -> None:
        self._sealer = Sealer(key, Counters().nonce)
        self.carried: dict[int, bytes] = {}  # by call

    def send(self, call: int, message: bytes) -> None:
        self.carried[call] = self._seal(call, message)

    def deliver(self, call: int, forged: bool) -> bytes | None:
        """None if the recipient rejects it. The true message can then still come."""
        sealed = self.carried[call]
        try:
            message = self._open(call, altered(sealed, _BODY) if forged else sealed)
        except Tampered:
            return None
        del self.carried[call]
        return message

    def _seal(self, call: int, message: bytes) -> bytes:
        return self._sealer.seal(message, b"%d" % call)

    def _open(self, call: int, sealed: bytes) -> bytes:
        return self._sealer.open(sealed, b"%d" % call, f"call {call}")
