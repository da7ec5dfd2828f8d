"""The shared simulator: what a system must describe, and the search and shrinking that it gets."""

from .run import Run
from .system import Core, HardState, System
from .world import CannotFollow, Choice, Settings, SpecStep, World

__all__ = [
    "CannotFollow",
    "Choice",
    "Core",
    "HardState",
    "Run",
    "Settings",
    "SpecStep",
    "System",
    "World",
]
