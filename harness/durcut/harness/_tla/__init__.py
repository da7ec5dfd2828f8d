"""Reads TLA+ modules, configurations and values. It runs nothing."""
