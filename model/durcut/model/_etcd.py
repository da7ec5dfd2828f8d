"""A client of etcd's JSON gateway. Its reads are linearizable by default."""

import json
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ._cause import cause

if TYPE_CHECKING:
    from http.client import HTTPConnection

_SECONDS = 10


class EtcdError(Exception):
    """No member gave an answer. The request may still take effect."""


class Etcd:
    """Tries each member in turn, so every request must be safe to repeat."""

    def __init__(self, urls: str, *, keep_alive: bool = False) -> None:
        """Raises `ValueError`. With `keep_alive` it is for one thread, and must be closed."""
        self._endpoints = [_endpoint(url.strip()) for url in urls.split(",")]
        self._keep_alive = keep_alive
        self._kept: HTTPConnection | None = None

    def post(self, method: str, request: object) -> dict[str, Any]:
        import http.client  # slow to import, and most of the replicator's processes need no etcd

        failure = ""
        # A kept connection may have died of age, which says nothing about its member.
        for _ in range(len(self._endpoints) + bool(self._kept)):
            kept, self._kept = self._kept, None
            connection = kept or http.client.HTTPConnection(*self._endpoints[0], _SECONDS)
            try:
                connection.request("POST", f"/v3/kv/{method}", json.dumps(request).encode())
                response = connection.getresponse()
                body = response.read()
                if response.status == 200 and isinstance(answer := json.loads(body), dict):
                    self._kept = connection if self._keep_alive else None
                    return answer
                failure = f"status {response.status}, {body[:200].decode(errors='replace')}"
            except (OSError, http.client.HTTPException, ValueError) as error:
                failure = cause(error)
            finally:
                if connection is not self._kept:
                    connection.close()
            self._endpoints.append(self._endpoints.pop(0))
        raise EtcdError(failure)

    def close(self) -> None:
        if self._kept:
            self._kept.close()
            self._kept = None


def _endpoint(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit(url)
        if parts.scheme == "http" and parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ValueError(f"bad etcd URL {url!r}; write http://HOST:PORT")
