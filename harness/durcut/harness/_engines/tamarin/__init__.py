"""The `tamarin` engine."""
