"""The matchmaker's process. It also releases the disk key, and tells nodes each other's address.

All that must last is in the store, so the process may be killed and started again at any time.
"""

import asyncio
import socket
from pathlib import Path

from ..core.matchmaker import Matchmaker
from ..core.messages import MATCHMAKER, Petition, Ruling
from . import wire
from .device import Trusted
from .link import Identity, Link
from .network import Network
from .protocol_log import ProtocolLog
from .stores import Ledger, Store


class Registrar:
    """The core's matchmaker over a store that others may be changing too."""

    def __init__(self, f: int, store: Store, log_folder: Path | None = None) -> None:
        self._rules = Matchmaker(f)
        self._store = store
        self._log = ProtocolLog(log_folder, MATCHMAKER, f)
        self._logged = self._log.last_seq()
        self._log.check_ends_by(self.load().state.steps)

    def load(self) -> Ledger:
        ledger = self._store.load()
        self._catch_up(ledger)
        return ledger

    def issue_ballot(self) -> int:
        while True:
            old = self.load()
            state, ballot = self._rules.issue_ballot(old.state)
            if self._store.swap(old, Ledger(state, old.last_step)):
                return ballot

    def decide(self, petition: Petition) -> Ruling:
        while True:
            old = self.load()
            decision = self._rules.decide(old.state, petition)
            new = Ledger(decision.state, decision.step or old.last_step)
            if new == old or self._store.swap(old, new):
                self._catch_up(new)
                return decision.answer

    def _catch_up(self, ledger: Ledger) -> None:
        if ledger.last_step and self._logged < ledger.state.steps:
            self._log.write([ledger.last_step])
            self._logged = ledger.state.steps


class MatchmakerServer:
    def __init__(self, trusted: Trusted, log_folder: Path | None) -> None:
        self._tee = trusted.tee()
        self._registrar = Registrar(trusted.device.f, trusted.store(), log_folder)
        self._network = Network(Identity(self._tee, MATCHMAKER), handle=self._handle)

    async def run(self, listener: socket.socket, until: asyncio.Event) -> None:
        await self._network.listen(listener)
        await until.wait()
        await self._network.close()

    def _handle(self, link: Link, value: object) -> object:
        assert link.peer
        match value:
            case wire.GetKey():
                return wire.DiskKey(self._tee.release_key(link.peer.quote, link.report))
            case wire.GetRoster():
                peers = (link.peer for link in self._network.links.values())
                return wire.Roster({p.name: p.address for p in peers if p and p.address})
            case wire.GetState():
                return self._registrar.load().state
            case wire.GetBallot():
                return wire.Ballot(self._registrar.issue_ballot())
            case _ if isinstance(value, Petition):
                return self._registrar.decide(value)
        return None
