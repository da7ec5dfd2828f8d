"""Runs the real audit, and holds each finding against what truly happened."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..core.audit import Auditor, Finding
from ..core.records import ORIGIN, Record
from .messages import told

if TYPE_CHECKING:
    from .world import DogWorld


@dataclass(frozen=True)
class _Begun:
    since: Record
    length: int
    records: list[Record]
    # The truth at that moment, which the audit does not see.
    committed: list[bytes]
    traffic: list[bytes]
    greatest: int


class Verifier:
    def __init__(self, world: "DogWorld", auditor: Auditor) -> None:
        self._world, self._auditor = world, auditor
        self._checkpoint = ORIGIN
        self.begun: _Begun | None = None
        self.verified: list[bytes] = []
        self.alarm = 0

    def begin(self, from_the_start: bool) -> None:
        world = self._world
        since = ORIGIN if from_the_start else self._checkpoint
        committed = world.committed()
        self.begun = _Begun(
            since,
            len(world.disk.lines),
            list(world.store.records),
            committed,
            traffic=world.served + world.received,
            greatest=max([len(committed), *(index for index, _ in world.released)]),
        )
        world.log("BeginAudit", after=since.counter)
        world.say(f"An audit begins after index {since.counter}, and reads the store.")

    def end(self) -> None:
        world, begun = self._world, self.begun
        assert begun
        self.begun = None
        after, last = begun.since.counter, [ORIGIN, *begun.records][-1]
        lines = world.disk.lines[: max(last.counter, begun.length)]
        finding = self._auditor.audit(
            lines[after:], begun.records[begun.since.index :], begun.since
        )
        world.counts["audits"] += 1
        if len(world.store.records) > len(begun.records):
            world.reach("commit-during-audit")
        if finding.verdict == "tampered":
            self.alarm = finding.verified + 1
            world.say(f"The audit reads {told(lines)}: {finding.fault} at index {self.alarm}.")
            self._judge_alarm(begun, lines, finding)
        else:
            self.verified[after:] = lines[after : finding.verified]
            world.say(f"The audit reads {told(lines)}, and passes up to index {finding.verified}.")
            self._judge_pass(begun, lines, finding)
            self.alarm = 0
            if finding.verified == last.counter:
                self._checkpoint = last
        world.log("EndAudit", alarm=self.alarm, verified=len(self.verified))

    def _judge_alarm(self, begun: _Begun, lines: list[bytes], finding: Finding) -> None:
        world = self._world
        if not world.meddled:
            world.fail("NoFalseAlarm", f"nobody meddled, yet the audit finds it {finding.fault}")
        audited = range(begun.since.counter, len(begun.committed))
        wrong = (at for at in audited if lines[at : at + 1] != [begun.committed[at]])
        if (first := next(wrong, len(begun.committed)) + 1) != self.alarm:
            world.fail("NamesTheFirstBadEntry", f"it is {first}, and the audit names {self.alarm}")
        if finding.fault != "unrelated":
            world.reach(f"found-{finding.fault}")

    def _judge_pass(self, begun: _Begun, lines: list[bytes], finding: Finding) -> None:
        world, trace, after = self._world, self.verified, begun.since.counter
        if missing := [each for each in begun.traffic if each not in trace]:
            world.fail("AllTrafficIsSeen", f"{told(missing)} arrived, and the trace lacks it")
        if len(trace) < begun.greatest:
            world.fail("NoIndexIsMissing", f"the trace ends at {len(trace)}, not {begun.greatest}")
        for index, true in [*enumerate(begun.committed[after:], after + 1), *world.released]:
            if index <= len(trace) and trace[index - 1] != true:
                passed = trace[index - 1].decode()
                world.fail("NoEntryIsChanged", f"{passed} passes for {true.decode()} at {index}")
        is_stopped = not begun.records or begun.records[-1].kind == "stop"
        surplus = lines[len(begun.committed) :]
        if len(surplus) > (0 if is_stopped else world.settings["limit"]):
            why = "no observer was at work" if is_stopped else "that is more than a batch"
            world.fail("NoSurplusPasses", f"{told(surplus)} is beyond the counter, and {why}")
        if finding.extra:
            world.reach("unconfirmed-tail")
        if 0 < after < len(trace):
            world.reach("audit-goes-on")
        if self.alarm and trace[after:]:
            world.reach("pass-after-alarm")
