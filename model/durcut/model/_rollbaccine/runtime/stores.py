"""Where the matchmaker's state lives: a file, or etcd. Either is a compare-and-swap register."""

import fcntl
import os
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from ..._cause import cause
from ..._etcd import Etcd, EtcdError
from ..core.matchmaker import State
from . import stored
from .errors import SetupError, Unreachable

_LOST = "without it no disk can be shown to be fresh"


@dataclass(frozen=True)
class Ledger:
    state: State = field(default_factory=State)
    last_step: dict[str, Any] | None = None  # for the log, if the process dies before writing it


class Store(Protocol):
    def create(self) -> None: ...

    def load(self) -> Ledger:
        """Raises `SetupError` if there is none: a blank one would start the device afresh."""

    def swap(self, old: Ledger, new: Ledger) -> bool:
        """Durably, and only if `old` is current. After `Unreachable` it may have happened."""


class FileStore:
    def __init__(self, path: Path) -> None:
        self._path = path

    def create(self) -> None:
        stored.write(self._path, Ledger())

    def load(self) -> Ledger:
        if not self._path.exists():
            raise SetupError(f"{self._path} is missing, and {_LOST}")
        return stored.read(self._path, Ledger)

    def swap(self, old: Ledger, new: Ledger) -> bool:
        try:
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                if current := self.load() == old:
                    stored.write(self._path, new)
                return current
            finally:
                os.close(folder)
        except OSError as error:
            raise Unreachable(f"cannot write {self._path}: {cause(error)}") from None


class EtcdStore:
    """One key."""

    def __init__(self, urls: str, key: str) -> None:
        try:
            self._etcd = Etcd(urls)
        except ValueError as error:
            raise SetupError(str(error)) from None
        self._key = b64encode(key.encode()).decode()
        self._place = f"the key {key} of etcd at {urls}"

    def create(self) -> None:
        if not self._put_if({"target": "CREATE", "create_revision": "0"}, Ledger()):
            raise SetupError(f"{self._place} already exists")

    def load(self) -> Ledger:
        return self._get()[0]

    def swap(self, old: Ledger, new: Ledger) -> bool:
        current, revision = self._get()
        return current == old and self._put_if({"target": "MOD", "mod_revision": revision}, new)

    def _get(self) -> tuple[Ledger, str]:
        found = self._post("range", {"key": self._key}).get("kvs")
        if not found:
            raise SetupError(f"{self._place} is missing, and {_LOST}")
        value = b64decode(found[0].get("value", ""))
        return stored.decode(value, Ledger, self._place), found[0]["mod_revision"]

    def _put_if(self, condition: dict[str, str], ledger: Ledger) -> bool:
        put = {"key": self._key, "value": b64encode(stored.encode(ledger)).decode()}
        transaction = {
            "compare": [{"key": self._key, "result": "EQUAL", **condition}],
            "success": [{"request_put": put}],
        }
        return bool(self._post("txn", transaction).get("succeeded"))

    def _post(self, method: str, request: object) -> dict[str, Any]:
        try:
            return self._etcd.post(method, request)
        except EtcdError as error:
            raise Unreachable(f"cannot reach {self._place}: {error}") from None
