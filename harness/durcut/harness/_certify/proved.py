"""Puts a question to the proved code."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from durcut.checker import Model
from durcut.harness._certify import events
from durcut.harness._tools import process
from durcut.harness._tools.process import Deadline, OutOfTime

# Extracted code recurses as deep as its lists are long. A limit that cannot be set stays as it is.
_WITHIN_LIMITS = 'ulimit -s "$(ulimit -H -s)"; ulimit -v "$1" 2>/dev/null; shift; exec "$@"'


class NoAnswer(Exception):
    """The message says what stopped the proved code."""


@dataclass(frozen=True)
class Proved:
    program: Path
    seconds: float = 60
    memory: int = 4 << 30

    def accepts(self, model: Model, history: bytes, certificate: str) -> bool:
        """If so, the history is consistent. If not, nothing follows."""
        return self._ask("validate", model, history, certificate, ("accepted", "rejected"))

    def finds_consistent(self, model: Model, history: bytes) -> bool:
        """If not, the history is a violation."""
        return self._ask("decide", model, history, None, ("consistent", "violation"))

    def refutes(self, model: Model, history: bytes, witness: str) -> bool:
        """If so, the history is a violation. The witness only says which operations to look at."""
        instants = events.instants(history)
        kept = (event for event in map(json.loads, witness.split("\n")[:-1]) if "block" in event)
        places = "".join(f"{event['block']} {instants[event['line']]}\n" for event in kept)
        return self._ask("refute", model, history, places, ("refuted", "unrefuted"))

    def _ask(
        self,
        question: str,
        model: Model,
        history: bytes,
        certificate: str | None,
        yes_and_no: tuple[str, str],
    ) -> bool:
        with tempfile.TemporaryDirectory(prefix="durcut-certify-") as name:
            folder = Path(name)
            command = [str(self.program), question, model, "history"]
            try:
                with (folder / "history").open("w", encoding="ascii") as file:
                    file.writelines(events.words(history))
            except events.Unreadable as error:
                raise NoAnswer(f"the second parser cannot read {error}") from None
            if certificate is not None:
                (folder / "certificate").write_text(certificate, encoding="utf-8")
                command.append("certificate")
            answer = self._run(command, folder)
        if answer not in yes_and_no:
            raise NoAnswer(f"the proved code answered {answer!r}")
        return answer == yes_and_no[0]

    def _run(self, command: list[str], folder: Path) -> str:
        limited = ["sh", "-c", _WITHIN_LIMITS, "sh", str(self.memory >> 10), *command]
        try:
            finished = process.run(limited, Deadline(self.seconds), folder)
        except OutOfTime:
            raise NoAnswer(f"the proved code outran the time limit of {self.seconds:g}s") from None
        if finished.status:
            raise NoAnswer(
                f"the proved code stopped, with a memory limit of {self.memory >> 20} MiB: "
                + (finished.last_lines(1) or f"status {finished.status}")
            )
        return finished.output.strip()
