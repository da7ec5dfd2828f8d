"""The systems that the shared simulator runs."""

import importlib

from .system import System

ROLLBACCINE = "rollbaccine"  # which has a simulator of its own

# Each module has a `SYSTEM`, and is imported only when it is asked for.
MODULES = {
    "trusted-counters": "durcut.model._counters.sim",
    "anchor": "durcut.model._anchor.sim",
    "dog": "durcut.model._dog.sim",
    "bfs": "durcut.model._bfs.sim",
}


def names() -> list[str]:
    return [ROLLBACCINE, *MODULES]


def load(name: str) -> System:
    system: System = importlib.import_module(MODULES[name]).SYSTEM
    return system
