"""Writes a protocol log as the entries of proofs/coq/Protocol/Acceptor.v. It judges nothing."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import Any

from durcut.harness._conform.encode import UNWRITTEN, Slots, ballots_of
from durcut.harness._conform.log import Step


class _Numbers(dict[Hashable, int]):
    def __missing__(self, name: Hashable) -> int:
        return self.setdefault(name, len(self))


class Entries:
    """Each line, with the step that it comes from. Only numbers that are made here are in it."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._nodes, self._blocks, self._values = _Numbers(), _Numbers(), _Numbers({UNWRITTEN: 0})
        ballots = sorted({0, *(ballot for step in steps for ballot in ballots_of(step))})
        self._ballots = {ballot: rank for rank, ballot in enumerate(ballots)}
        self._too_high = len(steps) + 1  # indices are unary, and a step raises one by 1 at most
        self._slots: dict[str, Slots] = {}
        self._read_blocks: dict[tuple[int, int], int | None] = {}
        self.lines = [(step, _words(entry)) for step in steps for entry in self._entries(step)]

    def _entries(self, step: Step) -> Iterator[tuple[Any, ...]]:
        action, node = step.action, self._nodes[step.node]
        ballot = self._ballots[step.fields.get("ballot", 0)]
        if action in ("P1a", "Reconfig", "Serve", "Invoke", "Probe", "Stop"):
            yield "HasRole", node, action not in ("P1a", "Reconfig"), ballot
        match action:
            case "MatchA":
                members = [self._nodes[member] for member in sorted(step["members"])]
                yield "Do", action, ballot, members, self._nodes[step["primary"]], node
            case "MatchB":
                yield "Do", action, ballot
                yield "HasPrior", ballot, [self._ballots[each] for each in step["prior"]]
            case "P1a" | "Collect" | "Record" | "Probe":
                yield "Do", action, ballot
            case "P1b":
                yield "Do", action, node, ballot
                yield "HasAnswered", node, ballot, self._copy(step["copy"])
            case "Reconfig":
                yield from self._reconfig(step, ballot)
            case "Join" | "Halt":
                yield "Do", action, node, ballot
            case "Replicate":
                yield "Do", action, node, ballot
                payload = [(self._blocks[step["block"]], self._values[step["value"]])]
                yield "HasTaken", node, [] if step["block"] is step["value"] is None else payload
            case "Serve" | "Stop":
                yield from self._on_acks(step, (action, ballot))
            case "Crash":
                yield "Do", action, node
            case _:
                yield from self._request(step, node, ballot)
        if "index" in step.fields:
            yield "HasCopy", node, self._copy((step["ballot"], step["index"]))

    def _reconfig(self, step: Step, ballot: int) -> Iterator[tuple[Any, ...]]:
        """A leader may pass over a fresher answer, if the others are a quorum without it."""
        answers, chosen = step["answers"], step["copy"]
        for name, copy in answers.items():
            yield "HasAnswered", self._nodes[name], ballot, self._copy(copy)
        quorum = [self._nodes[name] for name, copy in answers.items() if copy <= chosen]
        designated = [self._nodes[name] for name, copy in answers.items() if copy == chosen]
        yield "Do", "Reconfig", ballot, quorum, designated[:1]
        yield "HasSource", ballot, self._copy(chosen)

    def _request(self, step: Step, node: int, ballot: int) -> Iterator[tuple[Any, ...]]:
        job = node, self._slots.setdefault(step.node, Slots()).of(step)
        if step.action == "Invoke":
            block = None if step["op"] == "flush" else self._blocks[step["block"]]
            self._read_blocks[job] = block if step["op"] == "read" else None
            request: tuple[Any, ...] = (step["op"],) if block is None else (step["op"], block)
            if step["op"] == "write":
                flags = step["flags"]
                request += (self._values[step["value"]], "fua" in flags, "preflush" in flags)
            yield "Do", "Invoke", ballot, job[1], request
            return
        value = [] if step["value"] is None else [self._values[step["value"]]]
        if step.action == "Execute" and value and self._read_blocks.get(job) is not None:
            # A log shows no disk. So the disk holds what was read, and the hash decides.
            yield "Do", "Tamper", node, self._read_blocks[job], value[0]
        if step.action == "Respond":
            yield "HasResult", job, value
        yield from self._on_acks(step, (step.action, job))
        if step.action == "Execute":
            yield "HasResult", job, value

    def _on_acks(self, step: Step, action: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
        acks = [(self._nodes[name], min(i, self._too_high)) for name, i in step["acks"].items()]
        yield "Heard", self._nodes[step.node], acks, action
        yield "Do", action

    def _copy(self, copy: tuple[int, int]) -> tuple[int, int]:
        return self._ballots[copy[0]], min(copy[1], self._too_high)


def _words(value: object) -> str:
    """A tuple is its items, and a list has its length before them."""
    if isinstance(value, str):
        return value
    if isinstance(value, Collection):
        return " ".join(map(_words, [len(value), *value] if isinstance(value, list) else value))
    return f"{value:d}"
