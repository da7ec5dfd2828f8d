"""Has a core take the steps of one of TLC's counterexamples."""

from typing import Any

from ..._sim import CannotFollow, SpecStep
from ..core import CLOCK, WAL
from .machine import Machine


def follow(machine: Machine, step: SpecStep) -> None:
    action = step.action.removeprefix("MC")  # the model's bounded form of an action
    match action:
        case "Lock" | "Touch":
            for key in sorted(step["K"]):
                _need(machine.touch(step["t"], key, key in step["W"]), f"{key} cannot be touched")
        case "Abort":
            _need(machine.abort(step["t"]), f"{step['t']} is not open")
        case "StabilizeWal" | "Advance" | "NewEpoch":
            _stabilize(machine, WAL, step.after["wal"]["counter"]["stable"])
            _stabilize(machine, CLOCK, step.after["clock"]["stable"])
        case "Clear" | "Delete":
            taken = machine.tidy()
            _need(taken == (action, None, step.arguments.get("e")), f"tidying gives {taken}")
        case "Crash":
            machine.crash()
        case "Tamper":
            _forge(machine, step["file"])
        case "Recover" | "Refuse" | "Resume":
            outcome = machine.restart()
            _need(outcome == action, f"recovery's step is {outcome}")
        case _:
            _proceed(machine, action, step)
    if machine.status in ("up", "recovering"):
        _need(step.after["table"].items() <= machine.table.items(), f"the table is {machine.table}")


def _need(condition: bool, why_not: str) -> None:
    if not condition:
        raise CannotFollow(why_not)


def _stabilize(machine: Machine, name: str, value: int) -> None:
    machine.stabilize(name, value)
    _need(machine.host.counters[name].stable == value, f"counter {name} has not issued {value}")


def _proceed(machine: Machine, action: str, step: SpecStep) -> None:
    name = step["t"]
    if not (client := machine.clients.get(name)):
        raise CannotFollow(f"{name} has ended")
    taken, expected = machine.proceed(name), step.after["txn"][name]
    did = f"takes the step {taken.action}" if taken else "must wait"
    _need(taken == (action, step.arguments.get("k"), None), f"{name} {did}")
    for field, value in (("ts", client.txn.timestamp), ("id", client.txn.id)):
        _need(expected[field] in (0, value), f"{name}'s {field} is {value}")


def _forge(machine: Machine, file: tuple[dict[str, Any], ...]) -> None:
    """Builds the file from the real entries that the attacker has kept."""
    entries = []
    for wanted in file:
        kept = [entry for entry, meaning in machine.host.meaning.items() if meaning == wanted]
        _need(bool(kept), f"the attacker has no entry {wanted}")
        entries.append(kept[0])
    _need(machine.host.attacker.rewrite(WAL, entries), "the file is unchanged")
    machine.tampered("to rewrite the WAL")
