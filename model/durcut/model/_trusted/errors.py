"""How trusted code on an untrusted host fails."""


class Tampered(Exception):
    """The host has handed back something other than what was stored. No crash can cause this."""

    def __init__(self, place: str, reason: str) -> None:
        super().__init__(place, reason)
        self.place = place
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.place} has been tampered with: {self.reason}"


class StorageError(Exception):
    """A file or a folder cannot be used. This is no sign of an attack."""


class Crash(BaseException):
    """Simulated power has failed. It is no `Exception`, so that no handler carries on."""
