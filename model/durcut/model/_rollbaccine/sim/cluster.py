"""The real core on simulated machines: the driver, with every decision left to its caller."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ..broken import Core
from ..core import matchmaker
from ..core.cipher import KEY_SIZE
from ..core.effects import DiskRead, DiskScan, DiskWrite, Job, Step
from ..core.messages import MATCHMAKER, Config, Copy, Message, Petition
from ..core.node import Node
from .disk import SAVED, Disk
from .parameters import TREE_PAGE_SIZE, Setup

DISK = "_disk"
_KEY = bytes(range(KEY_SIZE))
_ROUNDS = 500


class Event(NamedTuple):
    """A message in the network, or an operation that a disk is working on."""

    sender: str
    receiver: str
    content: Message | DiskRead | DiskWrite | DiskScan


@dataclass
class Machine:
    """It is named by a letter, and its nodes by that letter and a number: a1, a2."""

    disk: Disk = field(default_factory=Disk)
    node: Node | None = None
    boots: int = 0
    stopped_at: Copy | None = None  # what an orderly stop left on the disk, if that is untouched


class Observer:
    """Is told what happens, and changes nothing."""

    def invoked(self, node: Node, job: Job) -> None: ...
    def answered(self, node: Node, job: Job) -> None: ...
    def stepped(self, node: Node, step: Step) -> None: ...
    def receiving(self, node: Node, event: Event) -> None: ...
    def advanced(self, node: Node) -> None: ...


class Cluster:
    def __init__(self, setup: Setup, core: Core) -> None:
        self.setup, self.settings, self.core = setup, setup.settings, core
        self.matchmaker = core.matchmaker(self.settings.f)
        self.registry = matchmaker.State()
        self.machines: dict[str, Machine] = {}
        self.nodes: dict[str, Node] = {}
        self.proposals: dict[int, Config] = {}
        self.served: dict[int, str] = {}  # the primary of each ballot that has served
        self.attacked: set[str] = set()  # the nodes whose disk was changed under them

        self.pending: list[Event] = []
        self.delivered: dict[str, list[Event]] = {}  # to each node, for the attacker to repeat
        # Pairs of machines. The matchmaker is m, and (DISK[0], x) is the way from x's disk.
        self.cut: set[tuple[str, str]] = set()
        self.paused: set[str] = set()
        self.delayed: set[type] = set()  # kinds of message

        self.observers: list[Observer] = []
        self.diary: list[str | Step] = []  # what the environment did, among the nodes' steps
        self.failures: dict[str, str] = {}  # for each property, how it first broke
        self.reached: Counter[str] = Counter()
        self.jobs: list[Job] = []  # by id
        self._due: dict[str, Node] = {}
        self._actions: set[object] = set()

    # ---- What the environment can see ------------------------------------------------------------

    def running(self, machine: str) -> Node | None:
        node = self.machines[machine].node if machine in self.machines else None
        return node if node and node.up else None

    def healthy(self, name: str) -> bool:
        return self.nodes[name].up and name not in self.attacked

    def deposed(self, node: Node) -> bool:
        return bool(self.served) and self.served[max(self.served)] != node.name

    def open_to_clients(self, node: Node) -> bool:
        """Local reads are sound only if clients leave a primary once a newer one serves."""
        left = not self.settings.fenced_reads and self.deposed(node)
        return node.serving() and node.name[0] not in self.paused and not left

    def blocked(self, event: Event) -> bool:
        receiver = event.receiver[0]
        return (
            receiver in self.paused
            or (event.sender[0], receiver) in self.cut
            or type(event.content) in self.delayed
        )

    def fail(self, name: str, how: str) -> None:
        self.failures.setdefault(name, how)

    # ---- What it can do --------------------------------------------------------------------------

    def boot(self, letter: str) -> Node:
        machine = self.machines.setdefault(letter, Machine())
        machine.boots += 1
        name = f"{letter}{machine.boots}"
        table = self.core.table(self.setup.layers, machine.disk, TREE_PAGE_SIZE)
        saved = machine.disk.read(SAVED)
        node = self.core.node(name, self.settings, _KEY, table, saved, logging=True)
        machine.node = self.nodes[name] = node
        self.paused.discard(letter)
        return node

    def propose(self, config: Config) -> None:
        self.registry, ballot = self.matchmaker.issue_ballot(self.registry)
        self.proposals[ballot] = config
        self.nodes[config.leader].propose(ballot, config)
        self.advance(self.nodes[config.leader])

    def request(self, node: Node, job: Job) -> None:
        self.jobs.append(job)
        node.request(job)
        if node.up:
            for observer in self.observers:
                observer.invoked(node, job)
        self._after_input(node)

    def tick(self) -> None:
        for letter, machine in self.machines.items():
            node = machine.node
            if node and node.up and letter not in self.paused:
                node.tick()
                self.advance(node)

    def handle(self, event: Event) -> None:
        """Delivers a message, or has a disk carry out an operation."""
        sender, receiver, content = event
        if receiver == MATCHMAKER:
            assert isinstance(content, Petition)
            self.delivered.setdefault(receiver, []).append(event)
            self._petition(sender, content)
            return
        node = self.nodes[receiver]
        if not node.up:
            return
        for observer in self.observers:
            observer.receiving(node, event)
        if isinstance(content, DiskWrite | DiskRead | DiskScan):
            node.disk_done(content, self.operate(receiver[0], content))
        else:
            self.delivered.setdefault(receiver, []).append(event)
            node.receive(sender, content)
        self._after_input(node)

    def operate(self, letter: str, operation: DiskWrite | DiskRead | DiskScan) -> bytes:
        disk = self.machines[letter].disk
        if isinstance(operation, DiskWrite):
            disk.write(("data", operation.block), operation.page)
            return b""
        count = operation.count if isinstance(operation, DiskScan) else 1
        return b"".join(disk.read(("data", operation.block + i)) for i in range(count))

    def run(self, until: str = "") -> None:
        """Handles events in order, till none is left or some process takes the action `until`."""
        self._actions.clear()
        for _ in range(_ROUNDS):
            events, held, self.pending = self.pending, [], []
            for event in events:
                if until in self._actions or self.blocked(event):
                    held.append(event)
                else:
                    self.handle(event)
            self.advance_all()
            self.pending[:0] = held
            if len(held) == len(events):
                return
        raise RuntimeError(f"messages still flow after {_ROUNDS} rounds with no new input")

    # ---- Carrying out a node's effects -----------------------------------------------------------

    def _after_input(self, node: Node) -> None:
        if self.setup.batched and node.up:
            self._due[node.name] = node
        else:
            self.advance(node)

    def advance_all(self) -> None:
        while self._due:
            self.advance(next(iter(self._due.values())))

    def advance(self, node: Node) -> None:
        name = node.name
        self._due.pop(name, None)
        effects = node.advance()
        if effects.save is not None:
            machine = self.machines[name[0]]
            machine.disk.write(SAVED, effects.save)
            machine.stopped_at = None if name in self.attacked else node.copy
        for receiver, message in effects.messages:
            self.pending.append(Event(name, receiver, message))
        for operation in effects.disk:
            self.pending.append(Event(DISK, name, operation))
        for step in effects.steps:
            self._note(step)
            if step["action"] == "Serve":
                self.served[node.ballot] = name
            for observer in self.observers:
                observer.stepped(node, step)
        for observer in self.observers:
            for job in effects.answers:
                observer.answered(node, job)
            observer.advanced(node)

    def _petition(self, sender: str, petition: Petition) -> None:
        decision = self.matchmaker.decide(self.registry, petition)
        self.registry = decision.state
        self.pending.append(Event(MATCHMAKER, sender, decision.answer))
        if decision.step:
            self._note(decision.step)

    def _note(self, step: Step) -> None:
        self.diary.append(step)
        self._actions.add(step["action"])
