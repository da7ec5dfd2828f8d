"""Logs that are one sequence of steps, of any system that has a trace spec."""
