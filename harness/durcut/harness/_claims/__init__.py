"""Reads claims.toml files and runs their claims, whatever the engine."""
