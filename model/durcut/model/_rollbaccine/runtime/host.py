"""Runs one node: gives the core its inputs, and carries out its effects.

Each turn takes all the inputs that have come, and then does these in order: log the steps, save
the hashes, send the messages, answer the clients, start the disk work.
"""

import asyncio
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..._cause import cause
from ..core.effects import Effects
from ..core.messages import MATCHMAKER, Message
from ..core.node import Node
from ..core.settings import Settings
from ..core.table import HashTable
from . import wire
from .addresses import address_of, listen_tcp
from .device import BLOCK_SIZE, Device, Trusted
from .disk import Disk, Operation
from .errors import SetupError, Unreachable
from .link import Identity, Link
from .nbd_server import NbdServer
from .network import Network
from .outbox import Letters, Outbox
from .protocol_log import ProtocolLog
from .splitter import Request, Splitter
from .tee import IMAGE

TICK_SECONDS = 0.25
MAX_LAYERS = 2
_SAVED_CHUNK = 1 << 20
_KEY_SECONDS = 10


@dataclass(frozen=True)
class Tuning:
    """What may differ from one run of a device to the next."""

    layers: int = 0
    synchronous: bool = False
    fenced_reads: bool = True
    log: str = ""  # the folder for protocol logs

    @property
    def log_folder(self) -> Path | None:
        return Path(self.log) if self.log else None


async def start_host(
    trusted: Trusted,
    name: str,
    disk_folder: Path,
    address: str,
    matchmaker: str,
    tuning: Tuning,
    nbd_listener: socket.socket | None,
    on_wait: Callable[[str], None] = lambda reason: None,
    image: str = IMAGE,
) -> "Host":
    """A new node that holds nothing. It waits for the matchmaker, which has the key."""
    disk = Disk(disk_folder, trusted.device, tuning.layers)
    listener = listen_tcp(address)
    network = Network(Identity(trusted.tee(image), name, address_of(listener)), matchmaker)
    while True:
        try:
            key = await network.call(MATCHMAKER, wire.GetKey(), wire.DiskKey, _KEY_SECONDS)
            break
        except Unreachable as error:
            on_wait(str(error))
            await asyncio.sleep(TICK_SECONDS)
    host = Host(trusted.device, tuning, key.secret, disk, network, nbd_listener)
    await network.listen(listener)
    return host


class Host:
    def __init__(
        self,
        device: Device,
        tuning: Tuning,
        key: bytes,
        disk: Disk,
        network: Network,
        nbd_listener: socket.socket | None,
    ) -> None:
        name = network.identity.name
        settings = Settings(
            device.blocks, BLOCK_SIZE, device.f, tuning.synchronous, tuning.fenced_reads
        )
        table = HashTable(tuning.layers, disk.tree_pages, BLOCK_SIZE)
        self.node = Node(name, settings, key, table, disk.saved(), logging=bool(tuning.log))
        self._log = ProtocolLog(tuning.log_folder, name, device.f)
        self._disk = disk
        self._disk_thread = ThreadPoolExecutor(1)
        self._network = network
        self.address = network.identity.address
        self._outbox = Outbox(network.send)
        self._splitter = Splitter(self.node)
        self._nbd = NbdServer(nbd_listener, device.size, self._submit) if nbd_listener else None
        self._loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[None] = self._loop.create_future()
        self._turn_is_due = False
        self._partitioned = False
        # What the disk would not take. It is tried again at each tick, and holds the clients back.
        self._unwritten: list[Operation] = []
        self._unsaved: Effects | None = None
        self._disk_trouble = ""
        network.handle = self._handle

    @property
    def trouble(self) -> str:
        return self._disk_trouble or self.node.trouble

    async def run(self) -> str:
        """Until the node stops. Returns why, or nothing after an orderly stop."""
        self._loop.set_exception_handler(self._fail)
        self._tick()
        try:
            await self._ended
        finally:
            if self._nbd:
                self._nbd.close()
        await self._network.close()
        return self._disk_trouble if self.node.halting else self.node.trouble

    def leave(self) -> None:
        """Ends the node at once. If a ballot still counts on it, that is a failure."""
        self.node.crash("")
        self._wake()

    def _fail(self, loop: asyncio.AbstractEventLoop, context: dict[str, object]) -> None:
        """A node that has met a bug must not go on with what state it has left."""
        error = context.get("exception")
        if isinstance(error, Exception) and not isinstance(error, OSError):
            self.node.crash(f"internal error: {error!r}")
            self._end()

    def _end(self) -> None:
        if not self._ended.done():
            self._ended.set_result(None)

    # ---- Inputs ----------------------------------------------------------------------------------

    def _submit(self, request: Request) -> None:
        self._splitter.add(request)
        self._wake()

    def _handle(self, link: Link, value: object) -> object:
        assert link.peer
        self._wake()
        if not isinstance(value, Message):
            return self._obey(value)
        if self._disk.prepared and not self._partitioned and not self._unsaved:
            self.node.receive(link.peer.name, value)
        return None

    def _obey(self, call: object) -> object:
        node = self.node
        match call:
            case wire.GetReport():
                return self._report()
            case wire.GetSaved(offset):
                return wire.Saved(node.saved[offset : offset + _SAVED_CHUNK])
            case wire.Audit(hashes):
                pages = ((block, hash, self._disk.read(block)) for block, hash in hashes.items())
                return wire.Lacking([page[0] for page in pages if node.cipher.open(*page) is None])
            case wire.Prepare():
                self._disk.prepare()
            case wire.Propose(ballot, config):
                try:
                    node.propose(ballot, config)
                except ValueError as error:
                    raise SetupError(str(error)) from None
            case wire.Partition(cut_off):
                self._partitioned = cut_off
            case wire.Unmount() if node.term:
                node.unmount()
        return None

    def _report(self) -> wire.Report:
        node = self.node
        transfer, term = node.transfer(), node.term
        backups = node.config.backups if node.config else []
        return wire.Report(
            ballot=node.ballot,
            seen_ballot=node.seen_ballot,
            write_index=node.write_index,
            serving=node.serving(),
            has_socket=self._nbd is not None,
            clients=len(self._nbd.clients) if self._nbd else 0,
            partitioned=self._partitioned,
            scanned=transfer.scanned if transfer else None,
            repaired=transfer.repaired if transfer else node.repaired,
            left_behind=tuple(b for b in backups if term and term.backlog.is_left_behind(b)),
            trouble=self.trouble,
        )

    def _tick(self) -> None:
        # Never a burst of ticks after a pause: that would be taken for the others' silence.
        self._loop.call_later(TICK_SECONDS, self._tick)
        self._network.reach(MATCHMAKER)
        if effects := self._unsaved:
            self._carry_out(effects)
        elif self.node.up:
            self.node.tick()
            unwritten, self._unwritten = self._unwritten, []
            self._start_disk_work(unwritten)
        self._wake()

    # ---- Effects ---------------------------------------------------------------------------------

    def _wake(self) -> None:
        if not self._turn_is_due:
            self._turn_is_due = True
            self._loop.call_soon(self._turn)

    def _turn(self) -> None:
        self._turn_is_due = False
        # The second pass answers what the first gave to the disk, before more input is taken.
        for _ in range(2):
            if self._unsaved or self._ended.done():
                return
            self._splitter.feed()
            effects = self.node.advance()
            if effects.steps:
                self._log.write(effects.steps)
            self._carry_out(effects)
            if not effects.disk:
                return
        self._wake()

    def _carry_out(self, effects: Effects) -> None:
        node = self.node
        if effects.save is not None and not self._save(effects.save) and node.up:
            self._unsaved = effects
            return
        self._unsaved = None
        self._send(effects.messages)
        for job in effects.answers:
            self._splitter.finish(job)
        if self._nbd:
            self._nbd.send_replies()
            if node.deposed:
                self._nbd.close()
            elif node.serving():
                self._nbd.open()
        if not node.up:
            self._end()
            return
        self._start_disk_work(effects.disk)
        if effects.answers and self._splitter.has_work:
            self._wake()

    def _save(self, hashes: bytes) -> bool:
        try:
            self._disk.save(hashes)
        except OSError as error:
            self._disk_trouble = f"cannot save the hashes in {self._disk.folder}: {cause(error)}"
            return False
        self._disk_trouble = ""
        return True

    def _send(self, messages: Letters) -> None:
        name = self.node.name
        if not self._partitioned:
            awaited = bool(self.node.done) or not self.node.room()
            self._outbox.post([sent for sent in messages if sent[0] != name], urgent=awaited)
        for receiver, message in messages:
            if receiver == name:
                self.node.receive(name, message)
                self._wake()

    def _start_disk_work(self, operations: list[Operation]) -> None:
        if not operations:
            return
        if self.node.term:  # its clients wait for the disk anyway, and a thread would cost more
            self._finish_disk_work(operations, self._disk.perform(operations))
        else:
            work = self._loop.run_in_executor(self._disk_thread, self._disk.perform, operations)
            work.add_done_callback(lambda _: self._finish_disk_work(operations, work.result()))
            work.add_done_callback(lambda _: self._wake())

    def _finish_disk_work(
        self, operations: list[Operation], results: list[bytes | OSError]
    ) -> None:
        for operation, result in zip(operations, results, strict=True):
            if isinstance(result, OSError):
                self._unwritten.append(operation)
                self._disk_trouble = f"cannot write to {self._disk.folder}: {cause(result)}"
            else:
                self.node.disk_done(operation, result)
        if not self._unwritten:
            self._disk_trouble = ""
