"""A transactional key-value store that trusted counters protect from rollback.

`specs/trusted-counters` says the same in TLA+, and `durcut.model.counters` is the public part.
"""
