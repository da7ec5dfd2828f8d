"""A core on its files and counters. Each method is an action of the spec, which it logs and judges.

Power can fail inside a step. Such a step is logged all the same: what it stored is unflushed and
what it appended is unstable, so the spec's crash can lose either. Only a flush, and the checks that
begin a recovery, are not logged until they are done.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ..._sim import World
from ..._trusted import Attacker, Choose, Counters, Crash, Snapshot, Storage, Tampered
from ..core import ROOT, Enclave, Phase, Step
from ..core.heap import FILE
from .history import FIRST, History, State
from .names import (
    ALARM,
    FREE,
    GARBAGE,
    GEOMETRY,
    INITIAL,
    LAYOUT,
    OBJECTS,
    Names,
    Record,
    data_of,
    value_of,
)

KEY = bytes(16)

_SENTENCES = {
    "Begin": "A transaction begins.",
    "LogCommit": "The manifest gets TX_COMMIT.",
    "StoreObjects": "At the stabilisation point, the new objects are stored in the heap.",
    "MarkRedo": "The redo log is marked as in progress.",
    "LogFinish": "The manifest gets TX_FINISH.",
    "Acknowledge": "The client is told that its commit is stable.",
    "StartCompaction": "A compaction starts.",
    "Switch": "The compaction ends.",
    "Undo": "Recovery undoes the unfinished transaction.",
    "Redo": "Recovery redoes the unfinished transaction.",
}


@dataclass
class Promises:
    """The spec's history variables."""

    whole: set[State]
    allowed: set[State]
    committing: State = FIRST
    attacked: bool = False


class Machine:
    def __init__(self, world: World, core_type: type[Enclave], storage: Storage) -> None:
        self.world, self.storage, self._core_type = world, storage, core_type
        self.counters, self.attacker = Counters(), Attacker(storage)
        self.names = Names(storage, self.counters)
        self.history, self.promises = History(world.history), Promises({FIRST}, {FIRST})
        self.alarms = 0
        self.core = core_type(storage, self.counters, KEY)
        self.core.create(GEOMETRY, data_of(INITIAL))
        self.names.learn_image(ROOT, INITIAL, self._pool_file()[LAYOUT.block(ROOT)])
        self.names.learn_entries(self.core)
        self.snapshots: list[Snapshot] = [self.attacker.snapshot()]

    @property
    def flushed(self) -> bool:
        return self.core.phase in (Phase.DOWN, Phase.HALTED) or self.core.heap.flushed

    @property
    def pool(self) -> Record:
        return self.names.pool(self._pool_file())

    def log_to_verify(self, action: str) -> str | None:
        logs = {"FindManifest": "directory", "ScanManifest": self.core.current}
        return {**logs, "Undo": "undo", "Redo": "redo"}.get(action)

    # The client.

    def read(self, oid: int) -> str:
        try:
            result = value_of(self.core.read(oid))
        except KeyError:
            result = FREE
        except Tampered as alarm:
            result = ALARM
            self._alarm(alarm)
        self.world.log("Read", o=oid, result=result)
        if result != ALARM:
            self.world.say(f"A read of object {oid} returns {result}.")
            self.history.access("read", oid, result)
            if self.core.phase == Phase.IDLE:
                self.history.abort()
        return result

    def write(self, oid: int, value: str) -> None:
        if self.read(oid) != ALARM:  # as in Algorithm 2
            self.world.log("Write", o=oid, v=value)
            self.core.write(oid, data_of(value))
            self._changed("write", oid, value)

    def allocate(self, value: str) -> int:
        oid = self.core.allocate(data_of(value))
        self.world.log("Allocate", o=oid, v=value)
        self._changed("allocate", oid, value)
        return oid

    def free(self, oid: int) -> None:
        self.core.free(oid)
        self.world.log("Deallocate", o=oid)
        self._changed("free", oid, FREE)

    def abort(self) -> None:
        self.core.abort()
        self.world.log("Abort")
        self.world.say("It aborts.")
        self.history.abort()

    def commit(self) -> None:
        state = list(self.names.index(self.core))
        for oid, new in self.core.buffer.items():
            state[oid] = value_of(new.data) if new else FREE
        promises = self.promises
        promises.committing = tuple(state)
        promises.whole.add(promises.committing)
        promises.allowed.add(promises.committing)
        self.history.ask("commit")
        self.world.log("PersistRedo")
        self.world.say("It starts to commit.")
        self.core.commit()

    def _changed(self, verb: str, oid: int, value: str) -> None:
        if new := self.core.buffer.get(oid):
            self.names.learn_image(oid, value, new.image)
        self.history.access(verb, oid, value)
        self.world.say(f"It {verb}s object {oid}" + (f": {value}." if new else "."))

    # The machine.

    def stabilise(self, log: str, upto: int) -> None:
        counter = self.counters[log]
        if upto > counter.stable:
            counter.stabilize(upto)
            self.world.log("BecomeStable", l=log, n=upto)
            self.world.say(f"The counter of {log} becomes stable at {upto}.")

    def take(self, step: Step) -> None:
        """What it awaits becomes stable first, and nothing else does."""
        for counter in step.awaits:
            self.stabilise(counter.name, counter.value)
        if step.action in _SENTENCES:
            self.world.say(_SENTENCES[step.action])
        points = self.storage.points
        if log := self.log_to_verify(step.action):
            self._verify(step, log)
        elif step.action == "Open":
            self._open(step)
        elif step.action == "Flush":
            step.run()
            self.world.log("Flush")
        else:
            self.world.log(step.action, o=step.object)
            step.run()
            self._note(step.action)
        if self.storage.points > points:
            self.snapshots.append(self.attacker.snapshot())
        self.judge()

    def crash(self, choose: Choose, arrange: Callable[[], None] | None = None) -> None:
        """`arrange` may pick among what a crash can leave, more finely than `choose` can."""
        self._note_crash()
        whole = self.pool["heap"][ROOT] != GARBAGE
        self.storage.crash(choose)
        self.counters.crash()
        if arrange:
            arrange()
        if whole and self.pool["heap"][ROOT] == GARBAGE:
            self.world.reach("torn-object")
        self.names.learn_entries(self.core)
        self.history.restart()
        self.core = self._core_type(self.storage, self.counters, KEY)
        self.world.log("Crash", contents=self.pool)
        self.world.say(f"Power fails, and the heap holds {', '.join(self.pool['heap'].values())}.")
        self.world.counts["crashes"] += 1

    def attack(self, sentence: str, move: Callable[[], object]) -> None:
        files, pool = self.attacker.snapshot(), self.pool
        move()
        if self.attacker.snapshot() != files:
            self.promises.attacked = True
            self.world.say(sentence)
            self.world.counts["attacks"] += 1
        if self.pool != pool:
            self.world.log("Tamper", contents=self.pool)
        self.judge()

    def _verify(self, step: Step, log: str) -> None:
        self.names.learn_entries(self.core)
        file, heap = self.names.file(self.storage.read(log)), self.pool["heap"]
        try:
            step.run()
        except Tampered as alarm:
            self._alarm(alarm)
        except Crash:
            if log in ("undo", "redo"):
                self.world.log(step.action, file=file)
            raise
        index = dict(enumerate(self.names.index(self.core)))
        halted = self.core.phase == Phase.HALTED
        self.world.log(
            step.action, file=file, phase=self.core.phase.value, index=None if halted else index
        )
        if halted:
            return
        verified = self.core.logs[log]
        ids = range(verified.base.value + 1, verified.counter.stable + 1)
        if file[: len(ids)] != [self.names.last[log, id] for id in ids]:
            self.world.fail("DetectsForgedLogs", f"recovery accepted a forgery of log {log}")
        if step.action == "Redo" or (step.action == "Undo" and self.pool["heap"] != heap):
            self.world.reach(self.core.phase.value)

    def _open(self, step: Step) -> None:
        try:
            step.run()
        except Tampered as alarm:
            self._alarm(alarm)
        else:
            self.world.say("Recovery opens the pool.")
            # Never empty, or Fresh would break even where each read reports tampering.
            if (index := self.names.index(self.core)) in self.promises.allowed:
                self.promises.allowed = {index}
            if self.promises.attacked:
                self.world.reach("serves-after-attack")
        self.world.log("Open", phase=self.core.phase.value)

    def _note(self, action: str) -> None:
        if action == "Acknowledge":
            self.promises.allowed = {self.promises.committing}
            self.history.answer()
            self.world.counts["commits"] += 1
        elif action == "StoreObjects" and self.core.compacting:
            self.world.reach("commit-in-compaction")
        elif action == "Switch" and self.core.logs[self.core.current].base.value:
            self.world.reach("second-compaction")

    def _note_crash(self) -> None:
        core, unstable = self.core, {counter.name for counter in self.counters.unstable()}
        if core.phase == Phase.COMMITTED and "undo" in unstable and core.current not in unstable:
            self.world.reach("counters-apart")
        if core.phase in (Phase.UNDONE, Phase.REDONE):
            self.world.reach("crash-in-repair")
        if core.compacting:
            self.world.reach("crash-in-compaction")

    # The verdicts.

    def judge(self) -> None:
        """Looks at what each read would return, without the client's knowing."""
        if not self.core.serving:
            return
        shown, index = [self._stored(oid) for oid in range(OBJECTS)], self.names.index(self.core)

        def shows(state: State) -> bool:
            return all(result in (value, ALARM) for result, value in zip(shown, state, strict=True))

        how = f"reads would return {', '.join(shown)}"
        if not any(map(shows, self.promises.whole)):
            self.world.fail("Atomic", f"{how}, which no transaction left")
        if not any(map(shows, self.promises.allowed)):
            self.world.fail("Fresh", f"{how}, which takes back what was final")
        if index not in self.promises.allowed:
            self.world.fail("FreshIndex", f"the index has {', '.join(index)}, which is stale")
        if not shows(index):
            self.world.fail("DetectsForgedObjects", f"{how}, against the index")
        if ALARM in shown and not self.promises.attacked:
            self.world.fail("NoFalseAlarm", f"{how}, and nobody has attacked")

    def _stored(self, oid: int) -> str:
        try:
            return value_of(self.core.load(oid)) if oid in self.core.index else FREE
        except Tampered:
            return ALARM

    def _alarm(self, alarm: Tampered) -> None:
        self.alarms += 1
        self.world.say(f"The pool halts: {alarm}.")
        if self.promises.attacked:
            self.world.reach("attack-detected")
        else:
            self.world.fail("NoFalseAlarm", f"nobody has attacked, yet {alarm}")

    def _pool_file(self) -> bytes:
        return self.storage.medium.read(FILE)
