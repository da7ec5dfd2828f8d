"""Draws each move from those that make sense in the world's present state."""

from collections.abc import Iterator
from random import Random
from typing import TYPE_CHECKING

from ..._sim import Choice
from . import choices

if TYPE_CHECKING:
    from .world import DogWorld

# An attack excuses every later alarm, so some hosts only crash.
HOSTS = ("crashes", "attacks", "forks", "all")
MOVES = 150


def schedule(world: "DogWorld", random: Random) -> Iterator[Choice]:
    for _ in range(MOVES):
        menu = [*_progress(world), *_trouble(world)]
        yield _filled_in(
            random.choice([move for weight, move in menu for _ in range(weight)]), random
        )


def _progress(world: "DogWorld") -> Iterator[tuple[int, Choice]]:
    yield 12 if world.verifier.begun else 5, choices.Audit()
    if not world.requests.carried:
        yield 10, choices.Ask()
    if world.responses.carried:
        yield 20, choices.Receive()
    if not world.up:
        yield 40, choices.Start()
    for name, life in world.lives.items():
        if life.in_flight:
            yield 40 if life.up else 15, choices.Land(name)
        if life.next_step:
            yield 60, choices.Step(name)
        if not life.up:
            continue
        if life.core.phase == "stopped":
            yield 20, choices.Crash(name)
            continue
        if world.requests.carried:
            yield 20, choices.Take(name)
        if world.unanswered:
            yield 15, choices.Answer(name)
        if life.idle:
            yield 1, choices.Stop(name)


def _trouble(world: "DogWorld") -> Iterator[tuple[int, Choice]]:
    host = world.settings["host"]
    if host in ("crashes", "all"):
        yield from ((2, choices.Crash(name)) for name in world.up)
        if world.disk.lines != world.disk.synced:
            yield 4, choices.LosePower()
    if host in ("attacks", "all") and world.disk.lines:
        yield 2, choices.Tamper("any")
        if world.verifier.alarm:
            yield 4, choices.Tamper("restore")
    if host in ("forks", "all") and 0 < len(world.up) < 3:
        yield 2, choices.Start()


def _filled_in(move: Choice, random: Random) -> Choice:
    def seldom() -> bool:
        return random.randrange(4) == 3

    match move:
        case choices.Take(name):
            return choices.Take(name, forged=seldom())
        case choices.Answer(name):
            return choices.Answer(name, random.randrange(3))
        case choices.Receive():
            return choices.Receive(random.randrange(3), seldom())
        case choices.LosePower():
            return choices.LosePower(random.choice([None, None, 0, 1]), not seldom())
        case choices.Tamper("any"):
            how = random.choice(choices.ATTACKS)
            return choices.Tamper(how, random.randrange(24), random.randrange(24))
        case choices.Audit():
            return choices.Audit(seldom())
    return move
