"""Writes merged logs as the module `Logs`. Only numbers that are made here reach the TLA+."""

import heapq
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from durcut.harness._conform.log import MATCHMAKER, Step

_ABSENT = -1
UNWRITTEN = "0"
_TOO_HIGH = 2**31 - 2  # TLC's integers end here, and no log that it can hold gets so far
_CHUNK = 500  # TLC's parser is slow on a long list


class Slots:
    """Gives each id in flight the lowest free slot, so that ids need not be small."""

    def __init__(self) -> None:
        self._taken: dict[str, int] = {}
        self._free: list[int] = []
        self.count = 0

    def of(self, step: Step) -> int:
        if step["id"] not in self._taken:
            self.count += not self._free
            self._taken[step["id"]] = heapq.heappop(self._free) if self._free else self.count
        slot = self._taken[step["id"]]
        if step.action == "Respond":
            heapq.heappush(self._free, self._taken.pop(step["id"]))
        return slot


class Encoded:
    """One log in the spec's terms, and the way back."""

    def __init__(self, steps: Sequence[Step], readings: Collection[str]) -> None:
        self.readings = readings
        self.nodes: dict[str, int] = {}
        self.blocks: dict[int, int] = {}
        self.values = {UNWRITTEN: 0}
        self.slots: dict[str, Slots] = {}
        ballots = sorted({0, *(ballot for step in steps for ballot in ballots_of(step))})
        self.ballots = {ballot: rank for rank, ballot in enumerate(ballots)}
        self._written_at: dict[int, set[int]] = {}
        self.records = [self._record(step) for step in steps]

    def _record(self, step: Step) -> str:
        fields = {"action": f'"{step.action}"', "node": self._node(step.node)}
        for name, value in step.fields.items():
            if name == "id":
                fields["slot"] = str(self.slots.setdefault(step.node, Slots()).of(step))
            elif name == "op":
                fields["request"] = self._request(step)
            elif step.action != "Invoke" or name in ("ballot", "index"):
                fields[name] = self._field(name, value)
        if fields.get("acks") == "<<>>":
            del fields["acks"]
        return f"[{', '.join(f'{name}|->{text}' for name, text in fields.items())}]"

    def _request(self, step: Step) -> str:
        if step["op"] == "flush":
            return "Flush"
        block = self._field("block", step["block"])
        if step["op"] == "read":
            return f"LoggedRead({block})"
        self._written_at.setdefault(int(block), set()).add(min(step["index"], _TOO_HIGH))
        flags = _set(f'"{flag}"' for flag in step["flags"])
        return f"LoggedWrite({block}, {self._field('value', step['value'])}, {flags})"

    def _field(self, name: str, value: Any) -> str:
        match name:
            case _ if value is None:
                return str(_ABSENT)
            case "ballot":
                return str(self.ballots[value])
            case "index":
                return str(min(value, _TOO_HIGH))
            case "block":
                return str(self.blocks.setdefault(value, len(self.blocks) + 1))
            case "value":
                return str(self.values.setdefault(value, len(self.values)))
            case "copy":
                return f"<<{self._field('ballot', value[0])}, {self._field('index', value[1])}>>"
            case "primary":
                return self._node(value)
            case "members":
                return _set(map(self._node, sorted(value)))
            case "prior":
                return _set(self._field("ballot", ballot) for ballot in value)
        item = {"acks": "index", "answers": "copy"}[name]
        pairs = [f"{self._node(node)}:>{self._field(item, each)}" for node, each in value.items()]
        return f"({' @@ '.join(pairs)})" if pairs else "<<>>"

    def _node(self, name: str) -> str:
        if name == MATCHMAKER:
            return f'"{MATCHMAKER}"'
        return f'"n{self.nodes.setdefault(name, len(self.nodes) + 1)}"'

    def written_at(self) -> list[str]:
        indices = (sorted(self._written_at.get(block, ())) for block in self.blocks.values())
        return [_tuple(map(str, each)) for each in indices]

    def decode(self, name: str, value: Any) -> Any:
        """What the spec has for a field, as a log would have it."""
        if name == "copy":
            return [self.decode("ballot", value[0]), value[1]]
        if name == "prior":
            return sorted(self.decode("ballot", ballot) for ballot in value)
        if name == "index":
            return value
        table: dict[Any, int] = getattr(self, f"{name}s")
        return next((original for original, code in table.items() if code == value), None)


def logs_module(f: int, logs: Sequence[Encoded]) -> str:
    def most(sizes: Iterable[int]) -> int:
        return max([1, *sizes])

    nodes = _set(f'"n{n + 1}"' for n in range(most(len(log.nodes) for log in logs)))
    lines = [
        "---- MODULE Logs ----",
        "EXTENDS Log, TLC",
        f"LoggedF == {f}",
        f"LoggedNodes == {nodes}",
        f"LoggedBallots == {most(len(log.ballots) - 1 for log in logs)}",
        f"LoggedBlocks == 1..{most(len(log.blocks) for log in logs)}",
        f"LoggedValues == 0..{most(len(log.values) for log in logs)}",
        f"LoggedSlots == 1..{most(slots.count for log in logs for slots in log.slots.values())}",
        'LoggedRead(k) == [op |-> "read", block |-> k, flags |-> {}]',
        'LoggedWrite(k, v, flags) == [op |-> "write", block |-> k, value |-> v, flags |-> flags]',
    ]

    records = []
    for log in logs:
        steps, written_at = sequence(log.records, lines), sequence(log.written_at(), lines)
        readings = _set(f'"{reading}"' for reading in log.readings)
        records.append(f"[steps |-> {steps}, writtenAt |-> {written_at}, readings |-> {readings}]")
    whole = sequence(records, lines)
    return "\n".join([*lines, f"Logs == {whole}", "====", ""])


def sequence(items: Sequence[str], lines: list[str]) -> str:
    """An expression for a sequence. Adds the definitions that it needs to a module's `lines`."""
    names = []
    for at in range(0, len(items), _CHUNK):
        names.append(f"DurcutPart{len(lines)}")
        lines.append(f"{names[-1]} == {_tuple(items[at : at + _CHUNK])}")
    return " \\o ".join(names) or "<<>>"


def ballots_of(step: Step) -> list[int]:
    fields = step.fields
    copies = [fields.get("copy", (0, 0)), *fields.get("answers", {}).values()]
    return [fields.get("ballot", 0), *fields.get("prior", ()), *(copy[0] for copy in copies)]


def _set(items: Iterable[str]) -> str:
    return "{" + ", ".join(sorted(items)) + "}"


def _tuple(items: Iterable[str]) -> str:
    return "<<" + ",\n".join(items) + ">>"
