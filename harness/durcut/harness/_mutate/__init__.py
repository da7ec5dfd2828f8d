"""Drops each guard of a spec in turn, and finds the claim that misses it."""
