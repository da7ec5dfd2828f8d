"""Has the core take the steps of one of TLC's counterexamples."""

from typing import Any

from ..._sim import CannotFollow, SpecStep
from ..._trusted import LINE_SIZE, LOSE_ALL
from ..core import Step
from ..core.heap import FILE
from .machine import Machine
from .names import GARBAGE, JUNK, LAYOUT, Record

# A step is also one of these, which only choose among the spec's actions, or are parts of them.
_NOT_ACTIONS = {"Next", "Recover", "Accepts", "Halts", "Notes", "Store"}


def _action_of(step: SpecStep) -> str:
    names = (name.removeprefix("MC") for name in (step.action, *step.within))
    return next((name for name in names if name not in _NOT_ACTIONS), step.action)


def follow(machine: Machine, step: SpecStep) -> None:
    action = _action_of(step)
    if action == "Crash":
        _crash(machine, step.after["memory"])
    elif action in ("BecomeStable", "AllBecomeStable"):
        for name, log in step.after["logs"].items():
            machine.stabilise(name, log["counter"]["stable"])
    else:
        # The spec has nothing to flush after a store that changes nothing, but the core flushes.
        if action == "Flush" or (
            not machine.flushed and step.before["memory"] == step.before["media"]
        ):
            machine.take(machine.core.flush())
        _act(machine, action, step)
    _agree("the phase", machine.core.phase, step.after["phase"])
    for oid, value in step.after["memory"]["heap"].items():
        _agree(f"block {oid}", machine.pool["heap"][oid], value)
    if machine.core.serving:
        for oid, value in step.after["index"].items():
            _agree(f"the hash of object {oid}", machine.names.index(machine.core)[oid], value)


def _act(machine: Machine, action: str, step: SpecStep) -> None:
    core = machine.core
    match action:
        case "Flush":
            pass
        case "Read":
            machine.read(step["o"])
        case "Write":
            machine.write(step["o"], step["v"])
        case "Allocate":
            _agree("the new object", machine.allocate(step["v"]), step["o"])
        case "Deallocate":
            machine.free(step["o"])
        case "Abort":
            machine.abort()
        case "PersistRedo":
            machine.commit()
        case "Tamper":
            contents = step.after["memory"]
            machine.attack(
                f"The attacker makes the heap hold {', '.join(contents['heap'].values())}.",
                lambda: _forge_pool(machine, contents),
            )
        case "Begin":
            _take(machine, action, core.begin())
        case "StartCompaction" | "Copy" | "Switch":
            _take(machine, action, core.compaction_step())
        case _:
            if log := machine.log_to_verify(action):
                _forge_log(machine, log, step)
            _take(machine, action, core.next_step())


def _take(machine: Machine, action: str, step: Step | None) -> None:
    if step is None or step.action != action:
        raise CannotFollow(f"its next step is {step.action if step else 'none'}, not {action}")
    for counter in step.awaits:
        if counter.stable < counter.value:
            raise CannotFollow(f"{action} waits for the counter of {counter.name}")
    machine.take(step)


def _agree(what: str, core: object, spec: object) -> None:
    if core != spec:
        raise CannotFollow(f"{what} is {core}, not {spec}")


def _crash(machine: Machine, contents: Record) -> None:
    """Each line is left as it was stored or as it was flushed, whichever gives these contents."""
    stored = machine.storage.read(FILE)

    def arrange() -> None:
        file = bytearray(machine.storage.read(FILE).ljust(len(stored), b"\0"))
        for oid, value in contents["heap"].items():
            block = LAYOUT.block(oid)
            for line in range(block.start, min(block.stop, len(stored)), LINE_SIZE):
                if machine.names.image(oid, bytes(file[block])) != value:
                    file[line : line + LINE_SIZE] = stored[line : line + LINE_SIZE]
        for word, wanted in _words(contents):
            if any(file[word]) != wanted:
                file[word] = stored[word]
        machine.attacker.put(FILE, bytes(file))

    machine.crash(LOSE_ALL, arrange)


def _forge_pool(machine: Machine, contents: Record) -> None:
    end = LAYOUT.block(max(contents["heap"])).stop
    file = bytearray(machine.storage.read(FILE).ljust(end, b"\0"))
    for oid, value in contents["heap"].items():
        size = len(file[LAYOUT.block(oid)])
        file[LAYOUT.block(oid)] = (
            bytes(size) if value == GARBAGE else machine.names.images[oid, value]
        )
    for word, wanted in _words(contents):
        file[word] = wanted.to_bytes(len(file[word]), "little")
    machine.attacker.put(FILE, bytes(file))


def _words(contents: Record) -> list[tuple[slice, bool]]:
    headers = [(LAYOUT.header(oid), used) for oid, used in contents["used"].items()]
    return [(LAYOUT.mark, contents["redoing"]), *headers]


def _forge_log(machine: Machine, log: str, step: SpecStep) -> None:
    """With only the bytes that the core once wrote."""
    file, honest = step["file"], step.before["logs"][log]["file"]
    if file != honest:
        machine.names.learn_entries(machine.core)
        entries = [_bytes_of(machine, entry) for entry in file]
        machine.attack(
            f"The attacker puts old entries in log {log}.",
            lambda: machine.attacker.rewrite(log, entries),
        )
    if log == "directory" and step.after["phase"] != "halted":
        newest = file[-1]["data"]["manifest"]
        if newest != step.after["current"]:
            machine.attack(
                f"The attacker withholds {newest}.", lambda: machine.attacker.put(newest, None)
            )


def _bytes_of(machine: Machine, wanted: Any) -> bytes:
    if wanted == JUNK:
        return b"junk"
    for entry, record in machine.names.entries.items():
        if record == wanted:
            return entry
    raise CannotFollow(f"it never wrote {wanted}")
