"""The real core under a seeded scheduler that plays client, operator, network and attacker."""

from .run import PROPERTIES, Run, simulate

__all__ = ["PROPERTIES", "Run", "simulate"]
