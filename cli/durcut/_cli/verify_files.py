"""The files that `durcut verify` writes its reports to."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from durcut._cli.status import BadInput
from durcut._cli.verify_result import Result


@dataclass(frozen=True)
class ReportFile:
    option: str
    path: Path
    opening: str  # how every report of this kind starts
    render: Callable[[Result], str]

    @property
    def _is_step_summary(self) -> bool:
        summary = os.environ.get("GITHUB_STEP_SUMMARY")
        return bool(summary) and Path(summary or "").resolve() == self.path.resolve()

    def prepare(self) -> None:
        """Fails now rather than after the run. An old report must not pass for this run's."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            is_there = self.path.exists()
            if not os.access(self.path if is_there else self.path.parent, os.W_OK):
                raise BadInput(f"{self.option}: cannot write {self.path}")
            if not self.path.is_file() or self._is_step_summary or self._is_stream():
                return
            with self.path.open("rb") as file:
                start = file.read(len(self.opening))
            if start == self.opening.encode():
                self.path.resolve().unlink()
            elif start:
                raise BadInput(
                    f"{self.option}: {self.path} exists and is not a report of durcut verify: "
                    "remove it, or name another file"
                )
        except OSError as error:
            raise BadInput(f"{self.option}: cannot write {self.path}: {error.strerror}") from None

    def _is_stream(self) -> bool:
        """Such as /dev/stdout, which may lead to a file that holds the rest of the output."""
        return self.path.parent in (Path("/dev"), Path("/dev/fd"))

    def write(self, result: Result) -> None:
        try:
            with self.path.open("a", encoding="utf-8", errors="backslashreplace") as file:
                is_shared = self._is_step_summary and file.tell() > 0
                file.write("\n" * is_shared + self.render(result))
        except OSError as error:
            raise BadInput(f"{self.option}: cannot write {self.path}: {error.strerror}") from None
