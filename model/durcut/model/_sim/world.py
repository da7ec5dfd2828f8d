"""The part of a simulator that each system writes for itself."""

import tempfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

from durcut import checker
from durcut.checker._general import GeneralModel

from .logged import to_json
from .trial import UNDECIDED

Settings = Mapping[str, Any]  # each a string or a whole number


class Choice:
    """One move of a client, the machine or the attacker. A subclass is a frozen dataclass."""

    def simpler(self) -> Iterable["Choice"]:
        """What the shrinker may try in its place. No chain of these may lead back here."""
        return ()


@dataclass(frozen=True)
class SpecStep:
    """A step of a counterexample of TLC's."""

    action: str  # as the spec names it, whatever overrides it
    arguments: Mapping[str, Any]  # its parameters, and the names that `\E` binds around it
    before: Mapping[str, Any]  # the spec's variables
    after: Mapping[str, Any]
    within: tuple[str, ...] = ()  # each action that the step is a step of, outermost first

    def __getitem__(self, name: str) -> Any:
        return self.arguments[name]


class CannotFollow(Exception):
    """The core will not take a step of the spec, or gives another result. Says why."""


class World(ABC):
    """A core and all around it, for one run."""

    def __init__(self) -> None:
        # For the header of the protocol log. A core that is broken declares no reading.
        self.constants: Mapping[str, object] = {}
        self.readings: list[str] = []

        self.steps: list[dict[str, object]] = []
        self.story: list[str] = []
        self.history: list[dict[str, Any]] = []  # as the clients saw it
        self.failures: dict[str, str] = {}
        self.reached: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()  # by plural noun
        self.cleanup = ExitStack()

    @abstractmethod
    def schedule(self, random: Random) -> Iterator[Choice]:
        """Draws choices, and changes nothing. Each is applied before the next is drawn."""

    @abstractmethod
    def apply(self, choice: Any) -> None:
        """Takes any choice in any state, since any part of a schedule is a schedule too."""

    def conclude(self) -> None:  # noqa: B027
        """Faults cease, and all that should have survived is looked at."""

    def judge(self) -> None:  # noqa: B027
        """Checks what only a whole run can show. It runs even if `conclude` does not."""

    def follow(self, step: SpecStep) -> None:
        """Has the core take a step of the spec. Raises `CannotFollow`."""
        raise NotImplementedError(f"{type(self).__name__} follows no counterexample")

    @cached_property
    def folder(self) -> Path:
        """Empty at first, and removed after the run."""
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="durcut-")))

    def log(self, action: str, /, **fields: object) -> None:
        """One line of the protocol log, without the fields that are None."""
        given = {name: to_json(value) for name, value in fields.items() if value is not None}
        self.steps.append({"action": action, **given})

    def say(self, sentence: str) -> None:
        self.story.append(sentence)

    def fail(self, broken: str, how: str) -> None:
        self.failures.setdefault(broken, how)

    def reach(self, hard_state: str) -> None:
        self.reached[hard_state] += 1

    def check_linearizable(self, name: str, model: GeneralModel, initial: object = None) -> None:
        """Breaks the property `name` if the checker rejects the history."""
        if not self.history:
            return
        result = checker.check_linearizable(self.history, model, initial=initial)
        if result.violations:
            self.fail(name, result.violations[0].summary)
        elif result.undecided:
            self.fail(UNDECIDED, result.undecided.reason)
