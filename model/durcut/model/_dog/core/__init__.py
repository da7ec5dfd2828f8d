"""The observer and the audit, with no I/O, clock or randomness."""
