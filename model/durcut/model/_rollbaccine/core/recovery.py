"""Recovery (section 6.2, appendix A) and the orderly stop: module `Recovery` of the spec.

- A leader registers its ballot with the matchmaker, and learns the earlier configurations.
- It fences them. Once at most f of each have not answered, it designates the freshest copy.
- It fetches that copy, and has the other members fetch it in turn.
- The primary serves once f backups hold the copy too. Then earlier configurations are collected.
- To stop, the primary leaves the root of its hashes with the matchmaker, and the nodes halt.
"""

from .backlog import Backlog
from .cipher import HASH_SIZE
from .effects import DiskRead, DiskScan, DiskWrite
from .messages import (
    BLANK,
    MATCHMAKER,
    Ack,
    Collect,
    Config,
    Copy,
    GetHashes,
    GetPage,
    Halt,
    Hashes,
    MatchA,
    Origin,
    P1a,
    P1b,
    Page,
    Reconfig,
    Stop,
)
from .replication import Replication
from .state import Proposal, Term
from .table import root_of
from .transfer import Transfer


class Recovery(Replication):
    # ---- The spec's guards, under the spec's names -----------------------------------------------

    def covers(self, quorum: set[str], earlier: Config) -> bool:
        """With at most f members left unfenced, no f + 1 can go on (R2)."""
        return len(set(earlier.members) - quorum) <= self.settings.f

    def has_primary(self, quorum: set[str], proposal: Proposal) -> bool:
        """A primary that stays has not crashed, and may lose no write at all (R12)."""
        primary = proposal.config.primary
        return primary in quorum or primary not in proposal.old_members

    def as_fresh(self, copy: Copy, other: Copy) -> bool:
        return copy >= other

    def designated(self, copy: Copy, proposal: Proposal) -> bool:
        """Whether it is the freshest that some quorum has to offer."""
        assert proposal.match_b
        quorum = {node for node, held in proposal.answers.items() if self.as_fresh(copy, held)}
        return (
            self.as_fresh(copy, proposal.match_b.origin.copy)
            and self.has_primary(quorum, proposal)
            and all(self.covers(quorum, earlier) for _, earlier in proposal.match_b.prior)
        )

    def established(self, term: Term) -> bool:
        """What the application may now see must not vanish in the next crash (R3)."""
        return self.acknowledged(term.start)

    # ---- The handshake ---------------------------------------------------------------------------

    def match_a(self, ballot: int, config: Config) -> bool:
        if not self.up or config.leader != self.name or ballot <= self.seen_ballot:
            return False
        self._hear_of(ballot, config)
        self.send(MATCHMAKER, MatchA(ballot, config))
        self.log("MatchA", ballot=ballot, members=list(config.members), primary=config.primary)
        return True

    def p1a(self) -> bool:
        proposal = self.awaited()
        if not proposal or not proposal.match_b or proposal.sent_p1a:
            return False
        proposal.sent_p1a = True
        self.send_p1a(proposal)
        self.log("P1a", ballot=proposal.ballot)
        return True

    def send_p1a(self, proposal: Proposal) -> None:
        newcomers = set(proposal.config.members) - {self.name}
        for node in sorted({*proposal.old_members, *newcomers} - proposal.answers.keys()):
            self.send(node, P1a(proposal.ballot, proposal.config))

    def p1b(self, ballot: int, config: Config) -> bool:
        """Answers with the copy that it will now keep as it is."""
        if not self.up or ballot < self.seen_ballot or ballot <= self.ballot:
            return False
        proposal = self._hear_of(ballot, config)
        self.send(config.leader, P1b(ballot, self.copy))
        if proposal.sent_p1b != self.copy:
            proposal.sent_p1b = self.copy
            self.log("P1b", ballot=ballot, copy=list(self.copy))
        return True

    def take_p1b(self, sender: str, message: P1b) -> None:
        proposal = self.awaited()
        if proposal and proposal.ballot == message.ballot and sender in proposal.old_members:
            proposal.answers.setdefault(sender, message.copy)

    def _hear_of(self, ballot: int, config: Config) -> Proposal:
        if not self.proposal or self.proposal.ballot < ballot:
            self.proposal, self.trouble = Proposal(ballot, config), ""
        return self.proposal

    # ---- Fetching a copy -------------------------------------------------------------------------

    def designate(self) -> bool:
        """The spec's `FetchHashes` from the freshest node not under suspicion, or `FetchOrigin`."""
        proposal = self.awaited()
        if not proposal or not proposal.match_b or not proposal.sent_p1a or proposal.transfer:
            return False
        for node in sorted(proposal.answers, key=lambda node: (node != self.name, node)):
            copy = proposal.answers[node]
            if copy != BLANK and node not in proposal.suspects and self._is_best(copy, proposal):
                return self.fetch_hashes(node)
        return self.fetch_origin()

    def _is_best(self, copy: Copy, proposal: Proposal) -> bool:
        rivals = (held for node, held in proposal.answers.items() if node not in proposal.suspects)
        return all(self.as_fresh(copy, held) for held in rivals) and self.designated(copy, proposal)

    def fetch_hashes(self, source: str) -> bool:
        proposal = self.awaited()
        if not proposal or not self.designated(proposal.answers[source], proposal):
            return False
        self._begin(proposal, proposal.answers[source], source, proposal.old_members)
        return True

    def fetch_origin(self) -> bool:
        proposal = self.awaited()
        if not proposal or not proposal.match_b:
            return False
        origin = proposal.match_b.origin
        if not self.designated(origin.copy, proposal):
            return False
        self._begin(proposal, origin.copy, None, proposal.old_members, origin.root)
        return True

    def receive_reconfig(self, message: Reconfig) -> None:
        """A Reconfig stands for the P1a before it, in case that was lost."""
        if message.ballot == self.ballot:
            self._acknowledge_start(message.config)
        elif self.p1b(message.ballot, message.config):
            assert self.proposal
            if not self.proposal.transfer:
                copy = Copy(message.ballot, message.write_index)
                self._begin(self.proposal, copy, message.config.leader, list(message.others))

    def _begin(
        self,
        proposal: Proposal,
        copy: Copy,
        source: str | None,
        others: list[str],
        root: bytes = b"",
    ) -> None:
        # Its own disk is the first place for saved hashes, and no place for a page that it lacks.
        first = self.name if root else source
        nodes = {*proposal.config.members, *others} - {self.name}
        suppliers = sorted(nodes | {first} if first else nodes, key=lambda n: (n != first, n))
        if source == self.name:
            suppliers.append(suppliers.pop(0))
        proposal.transfer = Transfer(
            self.settings, self.cipher, self.send, copy, source, suppliers, root
        )

    def time_out(self, proposal: Proposal) -> None:
        """The leader gives up on its source. Once it has on all of them, it tries each again."""
        assert proposal.transfer
        if proposal.transfer.source:
            proposal.suspects.add(proposal.transfer.source)
        else:
            proposal.suspects.clear()
        proposal.transfer = None
        if not self.designate():
            proposal.suspects.clear()

    def transfer(self) -> Transfer | None:
        proposal = self.awaited()
        return proposal.transfer if proposal else None

    def scan(self) -> bool:
        transfer = self.transfer()
        if not transfer or not (blocks := transfer.next_scan()):
            return False
        if self.in_place() and len(self.queue) >= self.settings.window:
            return False
        scan = DiskScan(blocks.start, len(blocks), self.queue.last_pages(blocks))
        transfer.begin_scan(scan)
        self.effects.disk.append(scan)
        return True

    def complete_scan(self, scan: DiskScan, pages: bytes) -> None:
        if transfer := self.transfer():
            for block in transfer.take_scan(scan, pages):
                self.fetch_page(None, Page(block, self.cipher.zeroes))

    def in_place(self) -> bool:
        """A node that holds a copy keeps it whole until the new one is: it may be the last (R7)."""
        return self.ballot == BLANK.ballot

    def fetch_page(self, sender: str | None, message: Page) -> None:
        transfer = self.transfer()
        if not transfer or not transfer.take_page(sender, message.block, message.page):
            return
        if self.in_place():
            self.queue.enqueue(DiskWrite(message.block, message.page))
        elif len(transfer.aside) < self.settings.aside:
            transfer.aside[message.block] = message.page
        else:
            self.crash(f"more than {self.settings.aside} of its pages are stale; replace the node")

    # ---- Supplying one ---------------------------------------------------------------------------

    def supply_hashes(self, asker: str, request: GetHashes) -> None:
        count = min(self.settings.hash_batch, self.settings.blocks - request.first)
        span = slice(request.first * HASH_SIZE, (request.first + count) * HASH_SIZE)
        if self.proposal and self.proposal.start == request.copy and self.proposal.start_hashes:
            hashes = self.proposal.start_hashes[span]
        elif request.copy == self.copy:
            hashes = self.table.look_up_many(request.first, count)
        elif request.saved and len(self.saved) == self.settings.blocks * HASH_SIZE:
            hashes = self.saved[span]
        else:
            hashes = b""
        self.send(asker, Hashes(request.copy, request.first, hashes))

    def supply_page(self, asker: str, request: GetPage) -> None:
        """Cannot wait for the queue: a held preflush write may be waiting for this recovery."""
        block = request.block
        if page := self.queue.last_page(block):
            self.send(asker, Page(block, page))
        elif len(self.queue) < self.settings.window + self.settings.batch:
            vouches = request.vouch and self.copy != BLANK
            hash = self.table.look_up(block) if vouches else None
            self.queue.enqueue(DiskRead(block, hash, asker=asker))

    # ---- Starting the ballot ---------------------------------------------------------------------

    def reconfig(self) -> bool:
        proposal, transfer = self.awaited(), self.transfer()
        if not proposal or not transfer or not transfer.synchronized:
            return False
        if proposal.config.leader != self.name:
            return False
        self._install(proposal, transfer)
        proposal.start, proposal.start_hashes = self.copy, bytes(transfer.hashes)
        self.send_reconfig(proposal)
        answers = {node: list(copy) for node, copy in proposal.answers.items()}
        self.log("Reconfig", ballot=self.ballot, copy=list(transfer.copy), answers=answers)
        return True

    def send_reconfig(self, proposal: Proposal) -> None:
        assert proposal.start
        others = tuple(proposal.old_members)
        message = Reconfig(proposal.ballot, proposal.config, proposal.start.write_index, others)
        for member in self.absent(proposal):
            self.send(member, message)

    def absent(self, proposal: Proposal) -> list[str]:
        """The other members that this node has not seen join."""
        members = proposal.config.members
        return [node for node in members if node != self.name and node not in proposal.acks]

    def join(self) -> bool:
        proposal, transfer = self.awaited(), self.transfer()
        if not proposal or not transfer or not transfer.synchronized:
            return False
        if proposal.config.leader == self.name:
            return False
        self._install(proposal, transfer)
        self.log("Join", ballot=self.ballot, index=self.write_index)
        return True

    def _install(self, proposal: Proposal, transfer: Transfer) -> None:
        self.table.replace(transfer.hashes)
        for block, page in transfer.aside.items():
            self.queue.enqueue(DiskWrite(block, page))
        self.ballot, self.write_index = proposal.ballot, transfer.copy.write_index
        self.config, self.term = proposal.config, None
        if proposal.config.primary == self.name:
            backlog = Backlog(self.settings, self.ballot, self.write_index, proposal.acks)
            self.term = Term(backlog, start=self.write_index)
        self.count_acks()
        self._acknowledge_start(proposal.config)
        self.repaired, self.saved, self.trouble = transfer.repaired, b"", ""
        self.owes_ack = self.halting = False
        proposal.transfer = None

    def _acknowledge_start(self, config: Config) -> None:
        for node in sorted({config.primary, config.leader} - {self.name}):
            self.send(node, Ack(self.ballot, self.write_index))

    def serve(self) -> bool:
        term = self.term
        if not term or term.served or not self.active(self.ballot) or not self.established(term):
            return False
        term.served, term.waited = True, 0
        self.send(MATCHMAKER, Collect(self.ballot))
        self.log("Serve", ballot=self.ballot, acks=self.acks_heard())
        return True

    # ---- The orderly stop ------------------------------------------------------------------------

    def stop(self) -> bool:
        if not self.term or not self.serving() or self.jobs or len(self.queue):
            return False
        if not self.acknowledged(self.write_index):
            return False
        self.effects.save = self.table.look_up_many(0, self.settings.blocks)
        self.term.stop = Stop(Origin(self.copy, root_of(self.effects.save)))
        self.send(MATCHMAKER, self.term.stop)
        self.log("Stop", ballot=self.ballot, index=self.write_index, acks=self.acks_heard())
        return True

    def take_halt(self, message: Halt) -> None:
        if self.config and self.active(message.ballot):
            self.halting = True
            for backup in self.config.backups if self.term else ():
                self.send(backup, message)

    def halt(self) -> bool:
        """It first empties its queue, so that the restart finds the pages on the disk."""
        if not self.halting or not self.active(self.ballot) or len(self.queue):
            return False
        if not self.term:
            self.effects.save = self.table.look_up_many(0, self.settings.blocks)
        self.up = False
        self.log("Halt", ballot=self.ballot)
        return True
