"""One run: a schedule applied to a cluster, and the verdict on it."""

import json
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from random import Random

from durcut import checker

from ..broken import REPAIRED, Core
from ..core.effects import Step
from . import liveness, parameters, safety
from .choices import Choice
from .cluster import Cluster
from .hard_states import Census
from .history import History
from .parameters import Fixed, Setup
from .scheduler import Scheduler

PROPERTIES = {
    "Strict": "The history is consistent under strict.",
    "Durability": "Every later ballot that serves holds each acknowledged synchronous write.",
    "OneCutPerEra": "Ballots that serve agree on which writes of each earlier one survived.",
    "PrimaryLosesNothing": "A primary that stays through a recovery loses no write.",
    "DeposedAreMute": "A replaced primary answers no new read or synchronous write.",
    "UniqueNonces": "No nonce is used twice.",
    "NoFalseAlarm": "An integrity check stops only a node whose disk was attacked.",
    "BoundedMemory": "A node holds no more than its settings allow.",
    "RecoveryFinishes": "Once faults cease, with at most f failures, the last ballot serves.",
    "RequestsFinish": "Then its requests finish, and so does an orderly stop.",
}
# Not properties, so that no claim can count on them, but failures all the same.
EXCEPTION, UNDECIDED = "Exception", "Undecided"


class Run:
    def __init__(self, setup: Setup, core: Core = REPAIRED) -> None:
        self.setup, self.core = setup, core
        self.cluster = cluster = Cluster(setup, core)
        self.schedule: list[Choice] = []
        self.failures = cluster.failures
        self.violation: checker.Violation | None = None
        history = History()
        self.history = history.lines
        cluster.observers += [
            history,
            safety.Succession(cluster),
            safety.DeposedAreMute(cluster),
            safety.UniqueNonces(cluster),
            safety.NoFalseAlarm(cluster),
            safety.BoundedMemory(cluster),
            Census(cluster),
        ]

    def apply(self, choice: Choice) -> None:
        self.schedule.append(choice)
        choice.apply(self.cluster)

    def play(self, schedule: Iterable[Choice], conclude: bool = True) -> "Run":
        try:
            for choice in schedule:
                self.apply(choice)
            self.cluster.advance_all()
            if conclude:
                liveness.conclude(self.cluster)
        except Exception as error:  # a bug like any other: it too must replay and shrink
            frame = traceback.extract_tb(error.__traceback__)[-1]
            self.cluster.fail(EXCEPTION, f"{error!r} at {Path(frame.filename).name}:{frame.lineno}")
        self.check_history()
        return self

    def check_history(self) -> None:
        if len(self.history) == 1:
            return
        result = checker.check(self.history, "strict")
        if result.violations:
            self.violation = result.violations[0]
            self.cluster.fail("Strict", f"{self.violation.kind}: {self.violation.summary}")
        elif result.undecided:
            self.cluster.fail(UNDECIDED, result.undecided.reason)
        self.cluster.reached["unflushed-write-lost"] = result.tested.unflushed_writes_lost
        self.cluster.reached["durable-write-read-back"] = result.tested.durable_writes_read_back

    @property
    def steps(self) -> list[Step]:
        """Those of the matchmaker and of every node, in the order in which they were taken."""
        return [entry for entry in self.cluster.diary if not isinstance(entry, str)]

    @property
    def protocol_log(self) -> str:
        return _json_lines([{"durcut_protocol": 1, "f": self.setup.settings.f}, *self.steps])

    def write(self, folder: Path) -> None:
        """One log for all nodes, so that no file of an earlier run can pass for part of this."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "history.jsonl").write_text(_json_lines(self.history))
        (folder / "protocol.jsonl").write_text(self.protocol_log)


def _json_lines(lines: Iterable[Mapping[str, object]]) -> str:
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def simulate(seed: int, core: Core = REPAIRED, fixed: Fixed | None = None) -> Run:
    random = Random(seed)
    run = Run(parameters.draw(random, fixed or Fixed()), core)
    return run.play(Scheduler(run.cluster, random).schedule())
