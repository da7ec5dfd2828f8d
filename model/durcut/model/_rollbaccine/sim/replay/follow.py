"""Holds a core to a behaviour: it takes each step, reaches each state, and does nothing else."""

from collections import Counter
from dataclasses import dataclass, field

from ...broken import Core
from ..history import Line
from .behaviour import Behaviour, Moment, SpecStep, spell, spell_step
from .stage import Stage


@dataclass
class Replay:
    history: list[Line]
    taken: list[SpecStep] = field(default_factory=list)
    refused: Counter[str] = field(default_factory=Counter)  # forbidden steps, by action
    divergence: str = ""  # what went wrong after the steps taken, if anything did


def follow(behaviour: Behaviour, core: Core, fenced_reads: bool = True) -> Replay:
    stage = Stage(behaviour, core, fenced_reads)
    replay = Replay(stage.history.lines)
    for moment in behaviour.moments:
        replay.divergence = _difference(stage, moment) or _trespass(stage, moment, replay)
        if replay.divergence or not moment.step:
            break
        if moment.step[0] not in stage.attempt(moment.step):
            replay.divergence = f"the core refuses {spell_step(moment.step)}"
            break
        replay.taken.append(moment.step)
    return replay


def _difference(stage: Stage, moment: Moment) -> str:
    state = stage.project()
    for name, wanted in moment.state.items():
        if state[name] != wanted:
            return f"`{name}` is {spell(state[name])} in the core, but {spell(wanted)} in the spec"
    return ""


def _trespass(stage: Stage, moment: Moment, replay: Replay) -> str:
    """A guard that is too weak allows all that the spec does, so only this can find it."""
    for step in stage.conceivable():
        if step not in moment.allowed:
            if taken := stage.attempt(step):
                if step[0] not in taken:
                    return f"offered {spell_step(step)}, the core takes {taken[0]}"
                return f"the core takes {spell_step(step)}, which the spec forbids"
            replay.refused[step[0]] += 1
    return ""
