"""Has TLC print behaviours through module `Steps`, and reads them for a replay."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from durcut.harness._claims.claim import ClaimError
from durcut.harness._conform import spec
from durcut.harness._engines.tlc.launch import Model
from durcut.harness._tla.config import Config
from durcut.harness._tla.values import Function, Set, Value
from durcut.model._rollbaccine.sim.replay.behaviour import Behaviour, Moment, spell

_PRINTED = "behaviours.txt"
_FOLLOW = "DurcutFollow"
_UNREADABLE = (
    "a replay starts from ReplicationInit, with strings for nodes and values, numbers for blocks "
    "and slots, and no model value"
)


def printing(model: Model) -> Model:
    return dataclasses.replace(model, options=("-userFile", _PRINTED))


def following(model: Model, states: Sequence[Mapping[str, str]]) -> Model:
    """A model that steps through a counterexample of `model`, and shows each state."""
    variables = list(states[0])
    records = [", ".join(f"{name} |->\n{state[name]}" for name in variables) for state in states]

    def become(prime: str) -> str:
        state = f"DurcutStates[durcutPosition{prime}]"
        return " /\\ ".join(f"{name}{prime} = {state}.{name}" for name in variables)

    trace, step = "],\n[".join(records), become("'")
    root = f"""---- MODULE {_FOLLOW} ----
EXTENDS {model.root}, Steps
VARIABLE durcutPosition
DurcutStates == <<[{trace}]>>
DurcutInit == durcutPosition = 1 /\\ {become("")}
DurcutNext == IF durcutPosition = {len(states)} THEN Show(Allowed, {{}}) /\\ FALSE
              ELSE durcutPosition' = durcutPosition + 1 /\\ {step} /\\ Show(Allowed, Taken)
====
"""
    sections = {"INIT": ("DurcutInit",), "NEXT": ("DurcutNext",), "CHECK_DEADLOCK": ("FALSE",)}
    files = {**spec.texts(spec.modules("Steps")), **model.files, f"{_FOLLOW}.tla": root}
    return printing(Model(files, _FOLLOW, Config(model.config.constants, sections), model.memory))


def read_behaviours(folder: Path) -> list[Behaviour]:
    found: list[tuple[Mapping[str, Any], list[Moment]]] = []
    file = folder / _PRINTED
    for report in spec.printed_values(file.read_text(encoding="utf-8") if file.exists() else ""):
        try:
            _, shapes, state, allowed, taken = _frozen(report)
            found += [(shape, []) for shape in shapes]
            found[-1][1].append(Moment(state, allowed, min(taken, key=spell, default=None)))
        except (ValueError, IndexError):
            raise ClaimError(_UNREADABLE) from None
    return [_behaviour(shape, moments) for shape, moments in found]


def _behaviour(shape: Mapping[str, Any], moments: list[Moment]) -> Behaviour:
    if not all(moment.step for moment in moments[:-1]):
        raise ClaimError("the behaviour has a step that is not one of module Replication")
    # A walk ends with a step whose result is not printed.
    moments[-1] = dataclasses.replace(moments[-1], step=None)
    return Behaviour(**shape, moments=moments)


class _Record(dict[str, Any]):
    """Can be a member of a set."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def _frozen(value: Value) -> Any:
    if isinstance(value, Set):
        return frozenset(map(_frozen, value.members))
    if not isinstance(value, Function):
        return spec.plain(value)
    if value.is_sequence():
        return tuple(_frozen(item) for _, item in value.entries)
    return _Record((spec.plain(key), _frozen(item)) for key, item in value.entries)
