"""Anchor's secure object pool. `specs/anchor` says the same in TLA+."""
