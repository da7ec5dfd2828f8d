"""One run: a schedule applied to a cluster, and the verdict on it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from random import Random

from durcut import checker
from durcut.model._sim.trial import EXCEPTION, UNDECIDED, json_lines, located, write_run

from ..broken import REPAIRED, Core
from ..core.effects import Step
from . import liveness, parameters, safety, story
from .choices import Choice
from .cluster import Cluster
from .hard_states import HARD_STATES, Census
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
            self.cluster.fail(EXCEPTION, located(error))
        self.check_history()
        return self

    def again(self, schedule: Iterable[Choice], conclude: bool) -> "Run":
        return Run(self.setup, self.core).play(schedule, conclude)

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
        return json_lines([{"durcut_protocol": 1, "f": self.setup.settings.f}, *self.steps])

    @property
    def hard_states(self) -> Mapping[str, bool]:
        reached = self.cluster.reached
        return {
            name: bool(reached[name])
            for name, state in HARD_STATES.items()
            if reached[name] or state.possible(self.setup)
        }

    @property
    def counts(self) -> Mapping[str, int]:
        return {"requests": len(self.cluster.jobs), "ballots": len(self.cluster.served)}

    def tell(self, broken: str) -> list[str]:
        return story.tell(self.cluster, self.setup, broken)

    def write(self, folder: Path) -> None:
        write_run(folder, self.history, self.protocol_log)


def simulate(seed: int, core: Core = REPAIRED, fixed: Fixed | None = None) -> Run:
    random = Random(seed)
    run = Run(parameters.draw(random, fixed or Fixed()), core)
    return run.play(Scheduler(run.cluster, random).schedule())
