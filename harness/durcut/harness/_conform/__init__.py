"""Holds an implementation to module `Replication`: its logs, and its replies to TLC's steps."""
