"""Jepsen histories of a simulated store, in which many operations time out."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

CLIENTS = 10
TIMEOUTS = 0.05
# An operation that timed out takes effect half of the time, some 50 steps later.
LANDS, LATENESS = 0.5, 50
REGISTER_VALUES = 5

Value = str | tuple[str, str]


@dataclass(frozen=True)
class Shape:
    """With `stale`, a last read returns the first write's value, which has long been replaced."""

    name: str
    model: str
    unique: bool
    stale: bool


SHAPES = [
    Shape(f"{name}{'-stale' if stale else ''}", model, unique, stale)
    for name, model, unique in [
        ("register-5-values", "cas-register", False),
        ("register-unique", "cas-register", True),
        ("kv-appends", "kv", True),
    ]
    for stale in (False, True)
]


@dataclass
class Request:
    process: int
    f: str
    value: Value
    outcome: str | None = None


class Store:
    """One register or key. Its values are in EDN, less the quotes of a string."""

    def __init__(self, shape: Shape, rng: random.Random) -> None:
        self.shape, self.rng, self.held = shape, rng, ""
        self.read, self.write = ("get", "put") if shape.model == "kv" else ("read", "write")

    def request(self, process: int, number: int) -> Request:
        rng, roll = self.rng, self.rng.random()
        if roll < 0.4:
            return Request(process, self.read, "")
        if self.shape.model == "kv":
            return Request(process, "put" if roll < 0.45 else "append", f"x{number}y")
        if self.shape.unique:
            old, new = self.held, str(number)
        else:
            old, new = str(rng.randrange(REGISTER_VALUES)), str(rng.randrange(REGISTER_VALUES))
        return Request(process, "write", new) if roll < 0.7 else Request(process, "cas", (old, new))

    def apply(self, request: Request) -> None:
        request.outcome = "ok"
        if isinstance(request.value, tuple):
            if request.value[0] == self.held:
                self.held = request.value[1]
            else:
                request.outcome = "fail"
        elif request.f == self.read:
            request.value = self.held
        else:
            self.held = self.held * (request.f == "append") + request.value

    def entry(self, request: Request, kind: str) -> str:
        value = request.value
        if isinstance(value, tuple):
            value = f"[{value[0]} {value[1]}]"
        elif kind != "ok" and request.f == self.read:
            value = "nil"
        elif self.shape.model == "kv":
            value = f'"{value}"'
        return f"{{:process {request.process}, :type :{kind}, :f :{request.f}, :value {value}}}\n"

    def alone(self, request: Request) -> Iterator[str]:
        yield self.entry(request, "invoke")
        yield self.entry(request, "ok")


def history(shape: Shape, operations: int) -> Iterator[str]:
    rng = random.Random(operations)
    store = Store(shape, rng)
    for store.held in ("-2", "-1"):
        yield from store.alone(Request(0, store.write, store.held))
    processes, running, begun = list(range(CLIENTS)), dict[int, Request](), 0
    late: list[Request] = []
    while begun < operations or running:
        if late and rng.random() < len(late) / LATENESS:
            store.apply(late.pop(rng.randrange(len(late))))
        client = rng.randrange(CLIENTS)
        request = running.get(client)
        if request is None:
            if begun < operations:
                running[client] = store.request(processes[client], begun)
                begun += 1
                yield store.entry(running[client], "invoke")
        elif request.outcome:
            yield store.entry(running.pop(client), request.outcome)
        elif rng.random() < TIMEOUTS:
            yield store.entry(running.pop(client), "info")
            processes[client] += CLIENTS
            late += [request] * (rng.random() < LANDS)
        else:
            store.apply(request)
    if shape.stale:
        yield from store.alone(Request(processes[0], store.read, "-2"))
