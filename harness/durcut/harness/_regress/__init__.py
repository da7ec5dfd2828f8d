"""Finds the claims that a change can affect, and what it did to them."""
