"""One node, as its drivers see it: inputs in, `Effects` out.

`replication` and `recovery` hold the rules, as one handler for each action of the spec. A handler
does nothing unless its guard holds, so they may be called in any order. This file only decides
when to call them, and what to send again.

A driver gives a batch of inputs, calls `advance`, and carries out what that returns:

    node.propose(ballot, config)        the operator starts a recovery that this node leads
    node.request(job)                   a client's request, while there is `room`
    node.receive(sender, message)       from a node, itself too, or from the matchmaker
    node.disk_done(operation, data)     the disk has finished
    node.tick()                         some time has passed, and not less than a round trip
    node.unmount()                      the operator asks the primary for an orderly stop
"""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec

from . import messages as m
from .cipher import IntegrityError
from .effects import DiskRead, DiskScan, DiskWrite, Effects, Job
from .recovery import Recovery
from .state import Proposal, Term

_P = ParamSpec("_P")


def _input(
    handler: Callable[Concatenate["Node", _P], None],
) -> Callable[Concatenate["Node", _P], None]:
    """A node that has stopped ignores the input, and a failed integrity check stops it."""

    @wraps(handler)
    def guarded(node: "Node", /, *args: _P.args, **kwargs: _P.kwargs) -> None:
        if node.up:
            try:
                handler(node, *args, **kwargs)
            except IntegrityError as error:
                node.crash(str(error))

    return guarded


class Node(Recovery):
    @property
    def deposed(self) -> bool:
        """Whether this primary has heard of another. Its jobs may then never be answered."""
        return bool(self.term and self.proposal and self.proposal.config.primary != self.name)

    @_input
    def propose(self, ballot: int, config: m.Config) -> None:
        """The ballot must come from `Matchmaker.issue_ballot`."""
        if not self.match_a(ballot, config):
            raise ValueError(f"{self.name} cannot lead ballot {ballot} of {config}")

    @_input
    def request(self, job: Job) -> None:
        if job.id in self.jobs:
            raise ValueError(f"job {job.id} is already in flight")
        if job.op != "flush" and not 0 <= job.block < self.settings.blocks:
            raise ValueError(f"block {job.block} is outside the device")
        if job.data is not None and len(job.data) != self.settings.block_size:
            raise ValueError(f"a block has {self.settings.block_size} bytes, not {len(job.data)}")
        if not self.invoke(job):
            raise ValueError(f"{self.name} is not serving")

    @_input
    def unmount(self) -> None:
        self.unmounting = True

    @_input
    def disk_done(self, operation: DiskWrite | DiskRead | DiskScan, data: bytes = b"") -> None:
        if isinstance(operation, DiskWrite):
            self.complete_write(operation)
        elif isinstance(operation, DiskRead):
            self.complete_read(operation, data)
        else:
            self.complete_scan(operation, data)

    @_input
    def receive(self, sender: str, message: m.Message) -> None:
        match message:
            case m.Writes():
                self.take_writes(message)
            case m.Ack():
                self.take_ack(sender, message)
            case m.GetPage():
                self.supply_page(sender, message)
            case m.Page():
                self.fetch_page(sender, message)
            case m.GetHashes():
                self.supply_hashes(sender, message)
            case m.Hashes() if transfer := self.transfer():
                transfer.take_hashes(sender, message)
            case m.MatchB() if self.proposal and message.ballot == self.seen_ballot:
                self.proposal.match_b = message
            case m.P1a():
                self.p1b(message.ballot, message.config)
            case m.P1b():
                self.take_p1b(sender, message)
            case m.Reconfig():
                self.receive_reconfig(message)
            case m.Fetching() if self.term and message.ballot == self.ballot:
                self.term.waited = 0
            case m.Collected() if self.term and message.ballot == self.ballot:
                self.term.collected = True
            case m.Halt():
                self.take_halt(message)
            case m.Refusal() if message.ballot == self.seen_ballot:
                self.trouble = f"the matchmaker refuses ballot {message.ballot}: {message.reason}"

    # ---- Taking every step that is due -----------------------------------------------------------

    def advance(self) -> Effects:
        self._take_steps()
        return self.take_effects()

    @_input
    def _take_steps(self) -> None:
        if self.awaited():
            self.p1a()
            self.designate()
            self.scan()
            self.reconfig()
            self.join()
        if term := self.term:
            if not term.served and self._waited_for_backups(term, term.start):
                self.serve()
            self.probe()
            for job in list(self.done.values()):
                self.respond(job)
            self.send_writes()
            if self.unmounting and self._waited_for_backups(term, self.write_index):
                self.stop()
        self.send_ack()
        for operation in list(self.queue.ready):
            self.submit(operation)
        self.halt()

    def _waited_for_backups(self, term: Term, write_index: int) -> bool:
        """f backups are enough, but one that is left behind stays behind until the next ballot."""
        assert self.config
        return term.waited >= self.settings.patience or all(
            term.backlog.acks.get(backup, -1) >= write_index for backup in self.config.backups
        )

    # ---- Sending again ---------------------------------------------------------------------------

    @_input
    def tick(self) -> None:
        if proposal := self.awaited():
            self._retry_recovery(proposal)
        elif self.proposal and self.proposal.start:
            self.send_reconfig(self.proposal)
            if not self.absent(self.proposal):
                self.proposal.start_hashes = b""
        if term := self.term:
            term.backlog.tick()
            term.waited += not term.served or self.unmounting
            if term.served and not term.collected:
                self.send(m.MATCHMAKER, m.Collect(self.ballot))
            if term.stop:
                self.send(m.MATCHMAKER, term.stop)
        elif self.active(self.ballot):
            self.owes_ack = True

    def _retry_recovery(self, proposal: Proposal) -> None:
        leads = proposal.config.leader == self.name
        if leads and not proposal.match_b:
            self.send(m.MATCHMAKER, m.MatchA(proposal.ballot, proposal.config))
        if proposal.sent_p1a:
            self.send_p1a(proposal)
        if not (transfer := proposal.transfer):
            return
        transfer.tick()
        if transfer.hopeless:
            self.trouble = (
                f"no node has a good copy of block {transfer.lacking[0]}"
                if transfer.lacking
                else f"no node has the hashes of ballot {transfer.copy.ballot}"
            )
            if leads:
                self.time_out(proposal)
        elif not leads and not transfer.silent_ticks:
            self.send(proposal.config.primary, m.Fetching(proposal.ballot))
