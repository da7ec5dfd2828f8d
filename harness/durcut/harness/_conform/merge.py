"""Puts the steps of all nodes in one order, in which each message is sent before it is used.

A guard reads only its own node's state and the messages sent, and no message is ever taken back.
So if any order that keeps each node's own is a behaviour, this one is. Nothing is judged here: a
step whose message cannot come goes in all the same, for TLC to refuse.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from durcut.harness._conform.lines import Gap
from durcut.harness._conform.log import MATCHMAKER, Log, Step


@dataclass(frozen=True)
class Merged:
    f: int
    steps: list[Step]  # all that does not come after a gap
    gaps: list[Gap]
    silent: list[str]  # members that took no step, and that no step relies on


class _Message(NamedTuple):
    kind: str
    ballot: int
    sender: str = ""  # for the kinds that several nodes send
    copy: tuple[int, int] | None = None


class _Need(NamedTuple):
    message: _Message
    sender: str | None  # None if no log says who that is
    up_to: int = 0  # an index: a write or an acknowledgement stands for all before it


_INDEX = "index"


def merge(log: Log) -> Merged:
    return _Merge(log).run()


def _sends(step: Step) -> Iterator[tuple[_Message, int]]:
    match step.action:
        case "Invoke" | "Probe" | "Replicate" | "Join":
            yield _Message(_INDEX, step["ballot"], step.node), step["index"]
        case "Reconfig":
            yield _Message(_INDEX, step["ballot"], step.node), step["copy"][1]
            yield _Message("Reconfig", step["ballot"]), 0
        case "P1b":
            yield _Message("P1b", step["ballot"], step.node, step["copy"]), 0
        case "MatchA" | "MatchB" | "P1a" | "Serve" | "Stop" | "Record":
            yield _Message(step.action, step["ballot"]), 0


class _Merge:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._gaps = list(log.cut_off)
        self._broken: set[str] = set()  # the nodes with a missing seq
        self._queues = {node: self._unbroken(steps) for node, steps in log.steps.items()}

        everything = [step for steps in log.steps.values() for step in steps]
        self._proposals = {s["ballot"]: s for s in reversed(everything) if s.action == "MatchA"}
        self._reconfigs = {s["ballot"]: s for s in everything if s.action == "Reconfig"}
        self._answered = {(s.node, s["ballot"]) for s in everything if s.action == "P1b"}
        self._last_ballot = {
            s.node: s["ballot"] for s in everything if s.action in ("Join", "Reconfig", "MatchB")
        }

        self._promised: dict[_Message, tuple[int, str]] = {}  # the highest index, and who sends it
        for queue in self._queues.values():
            for step in queue:
                for message, index in _sends(step):
                    best = self._promised.get(message, (-1, ""))
                    self._promised[message] = max(best, (index, step.node))

        self._sent: dict[_Message, int] = {}
        self._holds: dict[str, int] = {}  # the ballot of each node's copy
        self._order: list[Step] = []

    def _unbroken(self, steps: list[Step]) -> deque[Step]:
        """After a missing step the node's state is unknown."""
        whole = sum(step.seq == number for number, step in enumerate(steps, 1))
        for before, step in zip([0, *(step.seq for step in steps)], steps, strict=False):
            if step.seq != before + 1:
                one = step.seq == before + 2
                lost = f"step {before + 1}" if one else f"steps {before + 1} to {step.seq - 1}"
                summary = f"the log of {step.node} lacks {lost}, before this line"
                self._gaps.append(Gap("missing-seq", summary, step.file, step.line))
                self._broken.add(step.node)
        return deque(steps[:whole])

    def run(self) -> Merged:
        while waiting := self._take_ready_steps():
            if not (cycle := self._cycle(waiting)):
                break
            # No order exists. A step that lists what it had received is the likelier culprit.
            self._take(max(cycle, key=lambda node: "acks" in self._queues[node][0].fields))
        lacking = [(self._queues[node][0], need) for node, need in waiting.items()]
        self._gaps += [
            self._gap(step, need)
            for step, need in lacking
            if not self._is_promised(need) and need.sender not in self._broken
        ]
        if not self._log.steps:
            self._gaps.append(Gap("empty", "the log has no step"))
        members = {node for proposal in self._proposals.values() for node in proposal["members"]}
        silent = members - self._log.steps.keys() - {need.sender for _, need in lacking}
        return Merged(self._log.f, self._order, self._gaps, sorted(silent))

    def _take_ready_steps(self) -> dict[str, _Need]:
        """Returns what each node that has steps left is waiting for."""
        while True:
            taken, waiting = len(self._order), {}
            for node, queue in self._queues.items():
                while queue and node not in waiting:
                    if need := next(filter(self._is_awaited, self._needs(queue[0])), None):
                        waiting[node] = need
                    else:
                        self._take(node)
            if len(self._order) == taken:
                return waiting

    def _take(self, node: str) -> None:
        step = self._queues[node].popleft()
        self._order.append(step)
        for message, index in _sends(step):
            self._sent[message] = max(index, self._sent.get(message, -1))
        if step.action in ("Join", "Reconfig"):
            self._holds[node] = step["ballot"]

    def _cycle(self, waiting: dict[str, _Need]) -> list[str]:
        for node in waiting:
            path: list[str] = []
            while node not in path and self._is_promised(waiting[node]):
                path.append(node)
                node = self._promised[waiting[node].message][1]
            if node in path:
                return path[path.index(node) :]
        return []

    # ---- What a step waits for -------------------------------------------------------------------

    def _needs(self, step: Step) -> Iterator[_Need]:
        """The messages from other nodes that it has received, where it is a node to get them."""
        held = self._holds.get(step.node, 0)
        ballot = step.fields.get("ballot", held)
        proposal = self._proposals.get(ballot)
        leader, primary = (proposal.node, proposal["primary"]) if proposal else (None, None)
        match step.action:
            case "MatchB":
                yield _Need(_Message("MatchA", ballot), leader)
            case "P1a" if step.node == leader:
                yield _Need(_Message("MatchB", ballot), MATCHMAKER)
            case "P1b":
                yield _Need(_Message("P1a", ballot), leader)
                if self._replaces_cited_answer(step):
                    yield _Need(_Message("Reconfig", ballot), leader)
            case "Reconfig" if step.node == leader:
                for node, copy in step["answers"].items():
                    yield _Need(_Message("P1b", ballot, node, copy), node)
            case "Join":
                yield _Need(_Message("Reconfig", ballot), leader)
            case "Replicate" if primary and ballot == held:
                yield _Need(_Message(_INDEX, ballot, primary), primary, step["index"])
            case "Collect":
                yield _Need(_Message("Serve", ballot), primary)
            case "Record":
                yield _Need(_Message("Stop", ballot), primary)
            case "Halt" if ballot == held:
                yield _Need(_Message("Record", ballot), MATCHMAKER)
            case "Serve" | "Execute" | "Respond" | "Stop" if proposal and ballot == held:
                for node, index in step["acks"].items():
                    if node in proposal["members"]:
                        yield _Need(_Message(_INDEX, ballot, node), node, index)

    def _replaces_cited_answer(self, step: Step) -> bool:
        """Under R1 a copy can change between two answers, and the spec keeps only the last."""
        reconfig = self._reconfigs.get(step["ballot"])
        cited = reconfig["answers"].get(step.node, step["copy"]) if reconfig else step["copy"]
        earlier = _Message("P1b", step["ballot"], step.node, cited)
        return cited != step["copy"] and earlier in self._sent

    def _is_promised(self, need: _Need) -> bool:
        return self._promised.get(need.message, (-1, ""))[0] >= need.up_to

    def _is_awaited(self, need: _Need) -> bool:
        if self._sent.get(need.message, -1) >= need.up_to:
            return False
        return self._is_promised(need) or self._may_be_unlogged(need)

    def _may_be_unlogged(self, need: _Need) -> bool:
        """Whether steps that the logs lack could have sent it."""
        sender, ballot = need.sender, need.message.ballot
        if sender is None or sender not in self._log.steps or sender in self._broken:
            return True
        return not (
            self._log.steps[sender][-1].action in ("Crash", "Halt")
            or self._last_ballot.get(sender, 0) > ballot
            or (need.message.kind == "P1b" and (sender, ballot) in self._answered)
        )

    def _gap(self, step: Step, need: _Need) -> Gap:
        kind, ballot = need.message[:2]
        message = f"{f'index {need.up_to}' if kind == _INDEX else f'the {kind}'} of ballot {ballot}"
        relies = f"{step.node}'s {step.action} relies on {message}"
        if need.sender in self._log.steps:
            summary = f"{relies}, but the log of {need.sender} ends without it"
            return Gap("ends-early", summary, step.file, step.line)
        lack = f"there is no log of {need.sender}" if need.sender else "no log proposes that ballot"
        return Gap("missing-log", f"{relies}, but {lack}", step.file, step.line)
