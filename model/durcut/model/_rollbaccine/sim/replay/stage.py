"""The core's processes in the spec's network, where anyone may take any message ever sent.

Each method tries one of the spec's actions: it delivers what the action reads, and calls the
handler of that name. Only the core decides whether the step is taken, and its log says so.
"""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from ...broken import Core
from ...core import matchmaker
from ...core import messages as m
from ...core.cipher import KEY_SIZE
from ...core.effects import Job
from ...core.node import Node
from ...core.settings import Settings
from ..history import History, value_of
from ..parameters import BLOCK_SIZE
from .behaviour import Behaviour, Projection, SpecStep
from .puppet import Puppet

_M = TypeVar("_M", bound=m.Message)


class Stage:
    def __init__(self, behaviour: Behaviour, core: Core, fenced_reads: bool) -> None:
        settings = Settings(
            max(behaviour.blocks) + 1, BLOCK_SIZE, behaviour.f, fenced_reads=fenced_reads
        )
        self._unwritten = behaviour.unwritten
        self._puppets = {
            name: Puppet(core.node(name, settings, bytes(KEY_SIZE), core.table(), logging=True))
            for name in sorted(behaviour.nodes)
        }
        self._matchmaker, self._registry = core.matchmaker(settings.f), matchmaker.State()
        self._configs: dict[int, m.Config] = {}
        self._sent: dict[type, dict[tuple[str, Any], None]] = {}  # with the sender, oldest first
        self._copies: dict[m.Copy, Puppet] = {}  # each that a message has offered
        self._logged: list[object] = []
        self._requests = 0
        self.history = History()

    def attempt(self, step: SpecStep) -> list[object]:
        """The actions that the core took when it was offered the step."""
        self._logged = []
        self._ACTIONS[step[0]](self, *step[1:])
        for puppet in self._puppets.values():
            self._collect(puppet)
        return self._logged

    def conceivable(self) -> Iterator[SpecStep]:
        """Every step that a process might take of itself, whatever the spec says."""
        for ballot, config in self._configs.items():
            for action in ("MatchB", "P1a", "Serve", "Collect", "Probe", "Stop", "Record"):
                yield action, ballot
            for action in ("Join", "Replicate", "Halt"):
                yield from ((action, name, ballot) for name in config.members)
            offers = {answer.copy for _, answer in self._find(m.P1b, ballot)}
            offers |= {answer.origin.copy for _, answer in self._find(m.MatchB, ballot)}
            yield from (("Reconfig", ballot, tuple(copy)) for copy in sorted(offers))
        for name, puppet in self._puppets.items():
            yield from (("P1b", name, ballot) for ballot in self._configs)
            for slot in list(puppet.jobs):
                yield from (("Execute", name, slot), ("Respond", name, slot))

    # ---- The network -----------------------------------------------------------------------------

    def _collect(self, puppet: Puppet) -> None:
        node = puppet.node
        if not (node.effects.steps or node.effects.messages):
            return
        puppet.drain()
        node.send_writes()
        node.send_ack()
        effects = node.take_effects()
        for receiver, message in effects.messages:
            # A P1a fences whoever gets it, so there it matters to whom it was sent.
            self._post(receiver if isinstance(message, m.P1a) else node.name, message)
        for job in effects.answers:
            self.history.answered(node, job)
        for step in effects.steps:
            self._logged.append(step["action"])
            if step["action"] in ("P1b", "Reconfig", "Stop") and node.copy not in self._copies:
                self._copies[node.copy] = puppet.frozen()

    def _post(self, sender: str, message: m.Message) -> None:
        self._sent.setdefault(type(message), {})[sender, message] = None

    def _all(self, kind: type[_M]) -> list[tuple[str, _M]]:
        return list(self._sent.get(kind, ()))

    def _find(self, kind: type[_M], ballot: int) -> list[tuple[str, _M]]:
        return [each for each in self._all(kind) if _ballot_of(each[1]) == ballot]

    def _deliver(self, node: Node, kind: type[m.Message], ballot: int) -> None:
        for sender, message in self._find(kind, ballot):
            node.receive(sender, message)

    def _petition(self, kind: type[m.MatchA | m.Collect | m.Stop], ballot: int) -> None:
        for _, petition in self._find(kind, ballot):
            assert isinstance(petition, m.Petition)
            decision = self._matchmaker.decide(self._registry, petition)
            self._registry = decision.state
            self._post(m.MATCHMAKER, decision.answer)
            if decision.step:
                self._logged.append(decision.step["action"])

    def _informed(self, name: str) -> Node:
        """The node, once it has every acknowledgement that was sent to it as a primary."""
        node = self._puppets[name].node
        if node.term:
            for sender, ack in dict(self._find(m.Ack, node.ballot)).items():
                if sender != name:
                    node.receive(sender, ack)
            node.send_writes()
        return node

    def _primary(self, ballot: int) -> Node | None:
        node = self._informed(self._configs[ballot].primary)
        return node if node.ballot == ballot else None

    def _leader(self, ballot: int) -> Node | None:
        node = self._puppets[self._configs[ballot].leader].node
        return node if node.seen_ballot == ballot else None

    # ---- Recovery --------------------------------------------------------------------------------

    def _match_a(self, ballot: int, c: Mapping[str, Any]) -> None:
        config = m.Config(tuple(sorted(c["members"])), c["primary"], c["leader"])
        self._configs[ballot] = config
        self._puppets[config.leader].node.match_a(ballot, config)

    def _p1a(self, ballot: int) -> None:
        if leader := self._leader(ballot):
            self._deliver(leader, m.MatchB, ballot)
            leader.p1a()

    def _p1b(self, name: str, ballot: int) -> None:
        for receiver, message in self._find(m.P1a, ballot):
            if receiver == name:
                self._puppets[name].node.receive(message.config.leader, message)

    def _reconfig(self, ballot: int, copy: tuple[int, int]) -> None:
        leader = self._leader(ballot)
        if not leader or not (proposal := leader.awaited()) or not proposal.sent_p1a:
            return
        self._deliver(leader, m.P1b, ballot)
        assert proposal.match_b
        if copy == proposal.match_b.origin.copy:
            began = leader.fetch_origin()
        else:
            sources = [name for name, held in proposal.answers.items() if held == copy]
            began = bool(sources) and leader.fetch_hashes(sources[0])
        if began:
            self._fetch(leader)
            leader.reconfig()

    def _join(self, name: str, ballot: int) -> None:
        node = self._puppets[name].node
        # To a node that has not heard of the ballot, a Reconfig would first be a P1a.
        if node.seen_ballot >= ballot != node.ballot and self._find(m.Reconfig, ballot):
            self._deliver(node, m.Reconfig, ballot)
            sent = node.effects.messages  # it answers that P1a again, and the answer is lost
            sent[:] = [each for each in sent if not isinstance(each[1], m.P1b)]
            if node.seen_ballot == ballot:
                self._fetch(node)
                node.join()

    def _fetch(self, node: Node) -> None:
        if transfer := node.transfer():
            puppet = self._puppets[node.name]
            puppet.fetch(self._copies.get(transfer.copy, puppet))

    def _serve(self, ballot: int) -> None:
        if primary := self._primary(ballot):
            primary.serve()

    def _stop(self, ballot: int) -> None:
        if primary := self._primary(ballot):
            primary.stop()

    def _halt(self, name: str, ballot: int) -> None:
        node = self._puppets[name].node
        self._deliver(node, m.Halt, ballot)
        if node.ballot == ballot:
            node.halt()

    # ---- The critical path -----------------------------------------------------------------------

    def _invoke(self, ballot: int, slot: int, request: Mapping[str, Any]) -> None:
        value, flags = request.get("value", self._unwritten), request["flags"]
        data = None if value == self._unwritten else f"v{value}".encode().ljust(BLOCK_SIZE)
        block = request.get("block", -1)
        job = Job(self._requests, request["op"], block, data, "fua" in flags, "preflush" in flags)
        self._requests += 1
        if (primary := self._primary(ballot)) and primary.invoke(job):
            self._puppets[primary.name].jobs[slot] = job
            self.history.invoked(primary, job)

    def _probe(self, ballot: int) -> None:
        if primary := self._primary(ballot):
            primary.probe()

    def _replicate(self, name: str, ballot: int) -> None:
        node = self._puppets[name].node
        if name != self._configs[ballot].primary:
            entries = {
                index: entry
                for _, writes in self._find(m.Writes, ballot)
                for index, entry in enumerate(writes.entries, writes.first_index)
            }
            # The newest first, so that a core that would skip a write gets the chance.
            for index in sorted(entries, reverse=True):
                if node.replicate(ballot, index, entries[index]):
                    return

    def _execute(self, name: str, slot: int) -> None:
        self._informed(name)
        self._puppets[name].execute(slot)

    def _respond(self, name: str, slot: int) -> None:
        jobs = self._puppets[name].jobs
        if self._informed(name).respond(jobs[slot]):
            del jobs[slot]

    _ACTIONS: Mapping[str, Any] = {
        "MatchA": _match_a,
        "MatchB": lambda self, ballot: self._petition(m.MatchA, ballot),
        "P1a": _p1a,
        "P1b": _p1b,
        "Reconfig": _reconfig,
        "Join": _join,
        "Serve": _serve,
        "Collect": lambda self, ballot: self._petition(m.Collect, ballot),
        "Invoke": _invoke,
        "Probe": _probe,
        "Replicate": _replicate,
        "Execute": _execute,
        "Respond": _respond,
        "Stop": _stop,
        "Record": lambda self, ballot: self._petition(m.Stop, ballot),
        "Halt": _halt,
        "Crash": lambda self, name: self._puppets[name].node.crash("killed"),
    }

    # ---- The spec's `Projection` -----------------------------------------------------------------

    def project(self) -> Projection:
        nodes = [puppet.node for puppet in self._puppets.values()]
        registry = self._registry
        answers = {(name, each.ballot): each.copy for name, each in self._all(m.P1b)}
        acks = {(name, each.ballot): each.write_index for name, each in self._all(m.Ack)}
        parts: dict[str, Any] = {
            "up": (node.name for node in nodes if node.up),
            "seenBallot": ((node.name, node.seen_ballot) for node in nodes if node.seen_ballot),
            "copy": ((node.name, node.copy) for node in nodes if node.copy != m.BLANK),
            "contents": self._contents(),
            "serving": (node.ballot for node in nodes if node.serving()),
            "job": self._jobs(),
            "newest": [registry.newest],
            "allConf": (ballot for ballot, _ in registry.all_conf),
            "deposed": registry.deposed,
            "record": [registry.record.copy] if registry.record else [],
            "origin": [registry.origin.copy],
            "prior": ((b.ballot, a) for _, b in self._all(m.MatchB) for a, _ in b.prior),
            "p1b": ((*key, copy) for key, copy in answers.items()),
            "acks": ((n, b, i) for (n, b), i in acks.items() if n != self._configs[b].primary),
        }
        return {name: frozenset(members) for name, members in parts.items()}

    def _contents(self) -> Iterator[tuple[str, int, str]]:
        for name, puppet in self._puppets.items():
            for block in range(puppet.node.settings.blocks):
                data = puppet.holds(block)
                value = "a page that fails its check" if data is None else self._value(data)
                if value != self._unwritten:
                    yield name, block, value

    def _jobs(self) -> Iterator[tuple[object, ...]]:
        for name, puppet in self._puppets.items():
            for slot, job in puppet.jobs.items():
                stage = "done" if job.id in puppet.node.done else "queued"
                value = self._value(job.data if job.op == "read" else None)
                yield name, slot, stage, job.write_index, value

    def _value(self, data: bytes | None) -> str:
        return value_of(data).removeprefix("v") if data and any(data) else self._unwritten


def _ballot_of(message: Any) -> int:
    ballot: int = message.origin.copy.ballot if isinstance(message, m.Stop) else message.ballot
    return ballot
