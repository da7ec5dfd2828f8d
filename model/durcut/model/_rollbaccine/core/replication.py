"""The critical path (section 6.1): modules `Replication` and `Rollbaccine` of the spec.

- The primary gives each write the next index, and sends it to the backups.
- A backup takes writes in index order, and acknowledges them without waiting for its disk.
- An asynchronous write is answered when the primary's disk has it.
- A synchronous write also waits until f backups have all writes up to it.
- A read also waits until f backups have a write sent after it, so no newer ballot served first.
- A page that does not match its hash stops the node.
"""

from .cipher import IntegrityError
from .effects import DiskRead, DiskWrite, Job
from .messages import FLUSH, Ack, Entry, Page, Writes
from .queue import Operation
from .state import NodeState


def _waits_for_release(job: Job) -> bool:
    """Its Execute is logged on release: before the disk is done, the backups may have changed."""
    return job.op == "write" and job.preflush


class Replication(NodeState):
    # ---- The spec's guards, under the spec's names -----------------------------------------------

    def fence(self, ballot: int) -> bool:
        """A node works in a ballot only until it hears of a higher one (R1)."""
        return self.active(ballot)

    def serving(self) -> bool:
        term = self.term
        return term is not None and term.served and not term.stop and self.active(self.ballot)

    def acknowledged(self, write_index: int) -> bool:
        return write_index <= self.replicated

    def released(self, job: Job) -> bool:
        """A read of a preflush write's payload would suggest that the flush was done (R11)."""
        return not job.preflush or self.acknowledged(job.write_index)

    def persisted(self, job: Job) -> bool:
        return self.acknowledged(job.write_index)

    def confirmed(self, write_index: int) -> bool:
        """Whether a read with this index may be answered (R4)."""
        return not self.settings.fenced_reads or self.acknowledged(write_index + 1)

    def answerable(self, job: Job) -> bool:
        if job.op == "read":
            return self.confirmed(job.write_index)
        return not (job.fua or job.preflush) or self.persisted(job)

    def intact(self, read: DiskRead, page: bytes) -> bytes | None:
        """The data in the page, if it is the right page."""
        return page if read.hash is None else self.cipher.open(read.block, read.hash, page)

    # ---- The primary -----------------------------------------------------------------------------

    def room(self) -> int:
        """How many more jobs to give it now. A slow backup or disk holds the client back."""
        if not self.serving() or self.unmounting:
            return 0
        waiting = max(self.write_index - self.replicated, len(self.queue), len(self.jobs))
        return max(self.settings.window - waiting, 0)

    def invoke(self, job: Job) -> bool:
        if not self.serving():
            return False
        if job.op == "read":
            self.queue.enqueue(DiskRead(job.block, self.table.look_up(job.block), job))
            self.last_read = self.write_index
        elif job.op == "write":
            job.fua |= self.settings.synchronous
            self._write(self.seal(job), job)
        else:
            job.preflush, job.fua = True, False
            self._write(FLUSH, job)
            self.done[job.id] = job
        job.write_index = self.write_index
        self.jobs[job.id] = job
        if self.logging:
            self._log_invoke(job)
        return True

    def seal(self, job: Job) -> Entry:
        return self.cipher.seal(job.block, self.ballot, self.write_index + 1, job.data)

    def probe(self) -> bool:
        """Sends an empty write, if a read has no later one to be confirmed by."""
        if not self.serving() or self.last_read != self.write_index:
            return False
        if self.confirmed(self.last_read):
            return False
        self._write(FLUSH, None)
        self.log("Probe", ballot=self.ballot, index=self.write_index)
        return True

    def respond(self, job: Job) -> bool:
        if not self.up or job.id not in self.done or not self.answerable(job):
            return False
        del self.jobs[job.id], self.done[job.id]
        self.effects.answers.append(job)
        if self.logging:
            self.log("Respond", id=job.id, **self._value_read(job), acks=self.acks_heard())
        return True

    def send_writes(self) -> None:
        if self.term and self.config:
            self.effects.messages += self.term.backlog.unsent()
            self.term.backlog.trim(self.config.backups)

    def take_ack(self, sender: str, ack: Ack) -> None:
        if self.term and ack.ballot == self.ballot:
            acks = self.term.backlog.acks
        elif self.proposal and ack.ballot == self.proposal.ballot:
            acks = self.proposal.acks
        else:
            return
        acks[sender] = max(acks.get(sender, -1), ack.write_index)
        self.count_acks()

    def count_acks(self) -> None:
        self.replicated = self.term.backlog.replicated() if self.term else -1

    def _write(self, entry: Entry, job: Job | None) -> None:
        assert self.term
        self._hold(entry, job)
        self.term.backlog.append(entry)
        if self.settings.f == 0:
            self.count_acks()

    # ---- A backup --------------------------------------------------------------------------------

    def take_writes(self, message: Writes) -> None:
        """Nothing is buffered, so nothing outlives the fence (R5, R6). The primary sends again."""
        for write_index, entry in enumerate(message.entries, message.first_index):
            if len(self.queue) < self.settings.window:
                self.replicate(message.ballot, write_index, entry)
        self.owes_ack |= self.fence(message.ballot)

    def replicate(self, ballot: int, write_index: int, entry: Entry) -> bool:
        if not self.fence(ballot) or not self.is_next(write_index):
            return False
        self._hold(entry, None)
        self.write_index = write_index
        self.owes_ack = True
        if self.logging:
            self.log("Replicate", ballot=ballot, index=write_index, **self._contents(entry))
        return True

    def is_next(self, write_index: int) -> bool:
        return write_index == self.write_index + 1

    def send_ack(self) -> None:
        if self.owes_ack and self.config:
            self.send(self.config.primary, Ack(self.ballot, self.write_index))
        self.owes_ack = False

    # ---- The disk, on either ---------------------------------------------------------------------

    def _hold(self, entry: Entry, job: Job | None) -> None:
        if entry.block != FLUSH.block:
            self.table.store(entry.block, entry.hash)
            self.queue.enqueue(DiskWrite(entry.block, entry.page, job))
        self.write_index += 1

    def submit(self, operation: Operation) -> bool:
        if not self.up or operation not in self.queue.ready:
            return False
        if operation.job and not self.released(operation.job):
            return False
        del self.queue.ready[operation]
        self.effects.disk.append(operation)
        if self.logging and operation.job and _waits_for_release(operation.job):
            self.log("Execute", id=operation.job.id, acks=self.acks_heard())
        return True

    def complete_write(self, write: DiskWrite) -> None:
        if self.up:
            self.queue.retire(write)
            if write.job:
                self._execute(write.job)

    def complete_read(self, read: DiskRead, page: bytes) -> None:
        if not self.up:
            return
        data = self.intact(read, page)
        if data is None:
            raise IntegrityError(f"block {read.block} fails its integrity check")
        self.queue.retire(read)
        if read.job:
            read.job.data = data
            self._execute(read.job)
        else:
            self.send(read.asker, Page(read.block, page))

    def _execute(self, job: Job) -> None:
        self.done[job.id] = job
        if self.logging and not _waits_for_release(job):
            self.log("Execute", id=job.id, **self._value_read(job))

    # ---- For the protocol log --------------------------------------------------------------------

    def acks_heard(self) -> dict[str, int]:
        """Logs have no clock, so only this can show that a step waited for the backups."""
        return dict(self.term.backlog.acks) if self.term else {}

    def _log_invoke(self, job: Job) -> None:
        request: dict[str, object] = {"op": job.op}
        if job.op != "flush":
            request["block"] = job.block
        if job.op == "write":
            request["value"] = self.cipher.label(job.data)
            request["flags"] = ["fua"] * job.fua + ["preflush"] * job.preflush
        self.log("Invoke", ballot=self.ballot, id=job.id, index=job.write_index, **request)

    def _value_read(self, job: Job) -> dict[str, str]:
        return {"value": self.cipher.label(job.data)} if job.op == "read" else {}

    def _contents(self, entry: Entry) -> dict[str, object]:
        if entry.block == FLUSH.block:
            return {}
        data = self.cipher.open(*entry)
        return {"block": entry.block, "value": "?" if data is None else self.cipher.label(data)}
