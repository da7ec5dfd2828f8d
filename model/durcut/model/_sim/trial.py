"""All that the search, the shrinker and their callers know of a simulator."""

import json
import traceback
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, Self

# Not properties, so that no claim can count on them, but failures all the same.
EXCEPTION, UNDECIDED = "Exception", "Undecided"


class Played(Protocol):
    """A finished run."""

    @property
    def schedule(self) -> Sequence[Any]:
        """The choices that were made. Each has `simpler`."""

    @property
    def failures(self) -> Mapping[str, str]:
        """How each property broke, in the order in which they did."""

    @property
    def hard_states(self) -> Mapping[str, bool]:
        """For each that this run could have reached, whether it did."""

    @property
    def counts(self) -> Mapping[str, int]:
        """How much was done, by plural noun."""

    @property
    def protocol_log(self) -> str: ...

    def again(self, schedule: Iterable[Any], conclude: bool) -> Self:
        """Another schedule, on the same core with the same settings."""

    def tell(self, broken: str) -> list[str]: ...

    def write(self, folder: Path) -> None: ...


class Trial(Protocol):
    """One core of one system, with some settings fixed."""

    @property
    def properties(self) -> Mapping[str, str]: ...

    @property
    def hard_states(self) -> Mapping[str, str]: ...

    def simulate(self, seed: int) -> Played: ...

    def options(self) -> list[str]:
        """Those of `durcut sim` that choose this trial."""


def command_line(trial: Trial, seed: int, broken: str) -> str:
    """The command that repeats a run."""
    only = [f"--property {broken}"] * (broken in trial.properties)
    return " ".join(["durcut sim", f"--seed {seed}", *trial.options(), *only])


def story(setup: object, events: Sequence[str], broken: str, how: str) -> list[str]:
    width = len(str(len(events)))
    return [
        f"With {setup}:",
        *(f"{number:>{width}}. {event}" for number, event in enumerate(events, 1)),
        f"{broken} breaks: {how.rstrip('.')}.",
    ]


def located(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error!r} at {Path(frame.filename).name}:{frame.lineno}"


def json_lines(lines: Iterable[Mapping[str, object]]) -> str:
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def write_run(folder: Path, history: Iterable[Mapping[str, object]], protocol_log: str) -> None:
    """Always both files, so that no file of an earlier run can pass for part of this."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "history.jsonl").write_text(json_lines(history))
    (folder / "protocol.jsonl").write_text(protocol_log)
