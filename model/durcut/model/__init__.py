"""Executable models of the systems that the suite specifies."""
