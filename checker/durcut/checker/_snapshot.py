"""A history's bytes, read once, so that its verdict and its certificate are about the same one."""

import sys

from durcut.checker import _native
from durcut.checker._api import History, HistoryError, InMemory, Progress, check_source, source_of
from durcut.checker._result import Model, Result

NoCertificate = _native.NoCertificate


class Snapshot(InMemory):
    @staticmethod
    def of(history: History) -> "Snapshot":
        file, source = source_of(history)
        if isinstance(source, bytes):
            return Snapshot(file, source)
        try:
            with open(0 if source is None else source, "rb", closefd=source is not None) as stream:
                return Snapshot(file, stream.read())
        except OSError as error:
            raise HistoryError(file, None, error.strerror or str(error)) from None

    def check(
        self,
        model: Model | None,
        timeout: float | None = None,
        memory: int | None = None,
        progress: Progress | None = None,
    ) -> Result:
        return check_source(self.file, self.data, model, timeout, memory, progress)

    def certificate(
        self, model: Model, timeout: float | None = None, memory: int | None = None
    ) -> str:
        """The orders and cuts of a consistent history. Raises `NoCertificate` with the reason."""
        return _native.certificate(self.data, model, timeout, memory and min(memory, sys.maxsize))

    def text(self) -> bytes:
        """Decompressed, and in UTF-8."""
        return _native.plain_text(self.data)

    def table(self, model: Model | None, memory: int | None = None) -> dict[str, bytes]:
        """The columns of the crate's `Table`. Raises `RuntimeError` if they outgrow `memory`."""
        try:
            return _native.table(self.data, model, memory and min(memory, sys.maxsize))
        except _native.Invalid as error:
            raise HistoryError(self.file, *error.args) from None
