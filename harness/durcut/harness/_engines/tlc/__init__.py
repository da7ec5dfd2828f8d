"""The `tlc` engine."""
