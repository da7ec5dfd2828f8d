"""The protocol of `specs/rollbaccine`, with no I/O, clock or randomness. Start at `node`."""
