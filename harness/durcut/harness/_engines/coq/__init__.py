"""The `coq` engine."""
