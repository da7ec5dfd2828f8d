"""Spec to code: a behaviour of module `Replication`, replayed on the core state by state."""
