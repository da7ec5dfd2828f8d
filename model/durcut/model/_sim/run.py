"""One run of a system: a schedule applied to its world, and the verdict on it."""

from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, Self

from .logged import to_json
from .trial import EXCEPTION, UNDECIDED, json_lines, located, story, write_run
from .world import CannotFollow, Choice, Settings, SpecStep

if TYPE_CHECKING:
    from .system import System


class Run:
    """Each setting that is not given has its first value."""

    # Exceptions that belong to whoever draws the choices, and are no failure of the system's.
    passed_on: tuple[type[Exception], ...] = ()

    def __init__(
        self, system: "System", core: str = "repaired", settings: Settings | None = None
    ) -> None:
        trial = system.trial(core, settings)
        self.system, self.core = system, trial.core
        self.settings = trial.settings(itemgetter(0))
        self.world = system.world(self.core.parts, self.settings)
        self.failures = self.world.failures
        self.schedule: list[Any] = []
        self.refusal = ""  # why the core did not follow the last step of the schedule

    def drawn(self, random: Random) -> Iterator[Choice]:
        yield from self.world.schedule(random)  # lazily, so that `play` sees its exceptions

    def play(self, schedule: Iterable[Choice | SpecStep], conclude: bool = True) -> Self:
        with self.world.cleanup:
            try:
                self._apply(schedule)
                if conclude:
                    self.world.conclude()
                self.world.judge()
                self._refuse_undeclared_names()
            except self.passed_on:
                raise
            except Exception as error:  # a bug like any other: it too must replay and shrink
                self.world.fail(EXCEPTION, located(error))
        return self

    def _apply(self, schedule: Iterable[Choice | SpecStep]) -> None:
        for choice in schedule:
            self.schedule.append(choice)
            if not isinstance(choice, SpecStep):
                self.world.apply(choice)
                continue
            try:
                self.world.follow(choice)
            except CannotFollow as refusal:
                self.refusal = str(refusal) or "no reason is given"
                return

    def _refuse_undeclared_names(self) -> None:
        """A misspelt name would be a check that no claim can see."""
        for name in self.failures.keys() - {*self.system.properties, EXCEPTION, UNDECIDED}:
            raise ValueError(f"{self.system.name} has no property {name}")
        for name in self.world.reached.keys() - self.system.hard_states.keys():
            raise ValueError(f"{self.system.name} has no hard state {name}")

    def again(self, schedule: Iterable[Choice], conclude: bool) -> Self:
        return type(self)(self.system, self.core.name, self.settings).play(schedule, conclude)

    @property
    def hard_states(self) -> Mapping[str, bool]:
        return {
            name: bool(self.world.reached[name])
            for name, state in self.system.hard_states.items()
            if self.world.reached[name] or state.possible(self.settings)
        }

    @property
    def counts(self) -> Mapping[str, int]:
        return {"steps": len(self.world.steps), **self.world.counts}

    @property
    def protocol_log(self) -> str:
        header = {
            "durcut_protocol": 1,
            "system": self.system.name,
            "readings": self.world.readings,
            "constants": to_json(self.world.constants),
            "steps": len(self.world.steps),
        }
        return json_lines([header, *self.world.steps])

    def tell(self, broken: str) -> list[str]:
        setup = [f"the {self.core.name} core", *(f"{k} = {v}" for k, v in self.settings.items())]
        return story(", ".join(setup), self.world.story, broken, self.failures[broken])

    def write(self, folder: Path) -> None:
        write_run(folder, self.world.history, self.protocol_log)
