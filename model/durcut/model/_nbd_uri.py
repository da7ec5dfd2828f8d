"""NBD URIs: `nbd://host:port/export` and `nbd+unix:///export?socket=path`."""

import os
from dataclasses import dataclass, field
from urllib.parse import unquote, unquote_to_bytes, urlsplit

DEFAULT_PORT = 10809
MAX_EXPORT_NAME = 4096
FORMS = "nbd://HOST[:PORT][/EXPORT] or nbd+unix:///[EXPORT]?socket=PATH"


@dataclass(frozen=True)
class Uri:
    """`address` is the path of a Unix socket, or a host and a port."""

    address: str | tuple[str, int]
    export: bytes
    text: str = field(compare=False)

    def __str__(self) -> str:
        return self.text

    def same_address(self, other: "Uri") -> bool:
        if isinstance(self.address, str) and isinstance(other.address, str):
            return os.path.realpath(self.address) == os.path.realpath(other.address)
        return self.address == other.address


def parse_uri(text: str) -> Uri:
    """Raises `ValueError`, with a message for the user."""
    try:
        return _parse(text)
    except ValueError as error:
        raise ValueError(f"bad NBD URI {text!r}: {error}; write {FORMS}") from None


def _parse(text: str) -> Uri:
    parts = urlsplit(text)
    export = unquote_to_bytes(parts.path.removeprefix("/"))
    if len(export) > MAX_EXPORT_NAME:
        raise ValueError(f"the export name is longer than {MAX_EXPORT_NAME} bytes")
    # Not `parse_qs`, which would turn a plus sign in a path into a space.
    query = dict(pair.partition("=")[::2] for pair in parts.query.split("&"))
    match parts.scheme:
        case "nbd":
            if "socket" in query:
                raise ValueError("socket= needs the scheme nbd+unix")
            if parts.port == 0:
                raise ValueError("the port is 0")
            host = parts.hostname or "localhost"
            host.encode("idna")  # raises what the resolver otherwise would, later
            return Uri((host, parts.port or DEFAULT_PORT), export, text)
        case "nbd+unix":
            path = unquote(query.get("socket", ""), errors="surrogateescape")
            if not path or "\0" in path:
                raise ValueError("it names no socket")
            return Uri(path, export, text)
        case "nbds" | "nbds+unix":
            raise ValueError("TLS is not supported")
        case "":
            raise ValueError("it has no scheme")
        case scheme:
            raise ValueError(f"the scheme {scheme} is not supported")
