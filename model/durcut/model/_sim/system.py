"""What a system tells the simulator about itself."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from .run import Run
from .world import Settings, World

REPAIRED = "repaired"


@dataclass(frozen=True)
class Core:
    """The real protocol, or one that is wrong on purpose."""

    name: str
    parts: Any = None  # what the world makes it from
    flaw: str = ""
    settings: Settings = field(default_factory=dict)  # without which the flaw means nothing


@dataclass(frozen=True)
class HardState:
    """A state in which bugs hide. A search that never reaches it has not tested it."""

    meaning: str
    possible: Callable[[Settings], bool] = lambda settings: True


@dataclass(frozen=True)
class System:
    name: str
    properties: Mapping[str, str]
    cores: Sequence[Core]
    hard_states: Mapping[str, HardState]
    world: Callable[[Any, Settings], World]  # from a core's parts
    settings: Mapping[str, Sequence[str | int]] = field(default_factory=dict)  # to draw from

    def __post_init__(self) -> None:
        names = [core.name for core in self.cores]
        if names[:1] != [REPAIRED] or len(set(names)) < len(names):
            raise ValueError(f"{self.name}'s cores need distinct names, and {REPAIRED} first")

    def core(self, name: str) -> Core:
        cores = {core.name: core for core in self.cores}
        return cores[one_of(cores, name, f"{self.name}'s core")]

    def trial(self, core: str = REPAIRED, fixed: Settings | None = None) -> "SystemTrial":
        """Raises `ValueError` on a core or a setting that there is not."""
        chosen = self.core(core)
        settings = {}
        for given, value in (fixed or {}).items():
            name = one_of(self.settings, given, f"a setting of {self.name}")
            settings[name] = one_of(self.settings[name], value, name)
            if (needed := chosen.settings.get(name, settings[name])) != settings[name]:
                raise ValueError(f"core {chosen.name} needs {name} = {needed}, not {value}")
        return SystemTrial(self, chosen, settings)


@dataclass(frozen=True)
class SystemTrial:
    system: System
    core: Core
    fixed: Settings

    @property
    def properties(self) -> Mapping[str, str]:
        return self.system.properties

    @property
    def hard_states(self) -> Mapping[str, str]:
        return {name: state.meaning for name, state in self.system.hard_states.items()}

    def settings(self, choose: Callable[[Sequence[Any]], Any]) -> Settings:
        """Even a fixed one is drawn, so that fixing it at its drawn value changes no run."""
        drawn = {name: choose(values) for name, values in self.system.settings.items()}
        return {**drawn, **self.fixed, **self.core.settings}

    def simulate(self, seed: int) -> Run:
        random = Random(seed)
        run = Run(self.system, self.core.name, self.settings(random.choice))
        return run.play(run.drawn(random))

    def options(self) -> list[str]:
        core = [f"--core {self.core.name}"] * (self.core.name != REPAIRED)
        fixed = [f"--set {name}={value}" for name, value in self.fixed.items()]
        return [f"--system {self.system.name}", *core, *fixed]


def one_of(known: Iterable[Any], given: object, what: str) -> Any:
    """The one that is written like `given`, in either case. Raises `ValueError`."""
    spellings = {str(each): each for each in known}
    for spelling, each in spellings.items():
        if spelling.casefold() == str(given).casefold():
            return each
    raise ValueError(f"{what} must be one of {', '.join(spellings) or 'none'}, not {given!r}")
