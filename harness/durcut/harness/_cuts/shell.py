"""The user's shell command as the judge of crash images."""

import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .._tools import process
from .explore import Judge, Outcome
from .windows import Cut

# As dash and bash say it. A pipe, a `!` or a later command hides their status of 127.
_NOT_FOUND = re.compile(r"\b(?:ba|da)?sh: (?:line )?\d+: .+: (?:command )?not found$")


class CannotRun(Exception):
    """The shell could not start the command, which says nothing about the image."""


def shell_judge(command: str, seconds: float) -> Judge:
    """Both this and the judge raise `CannotRun`."""
    parsed = subprocess.run(
        ["/bin/sh", "-n", "-c", command.replace("{}", "image")],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if parsed.returncode:
        raise CannotRun(parsed.stderr.decode(errors="replace").strip())

    def judge(image: Path, cut: Cut) -> Outcome:
        with _plainly_named(image) as name:
            # A mark is anybody's text, so it never becomes part of the command.
            told = {"IMAGE": name, "MARK": cut.window.mark or "", "ENTRY": str(cut.end)}
            try:
                done = process.run(
                    ["/bin/sh", "-c", command.replace("{}", shlex.quote(name))],
                    process.Deadline(seconds),
                    environment={f"DURCUT_{key}": value for key, value in told.items()},
                )
            except process.OutOfTime:
                return Outcome(None)
        if done.status in (126, 127):
            raise CannotRun(done.last_lines(3) or f"status {done.status}")
        for line in done.output.splitlines():
            if line.endswith("not found") and _NOT_FOUND.search(line):
                raise CannotRun(line)
        return Outcome(done.status, done.last_lines(10) if done.status else "")

    return judge


@contextmanager
def _plainly_named(image: Path) -> Iterator[str]:
    """A name that needs no quotes, since {} may stand inside the user's own."""
    name = str(image)
    with ExitStack() as stack:
        if shlex.quote(name) != name:
            with suppress(OSError):
                links = tempfile.TemporaryDirectory(prefix="durcut-", dir="/tmp")
                folder = Path(stack.enter_context(links), "image")
                folder.symlink_to(image.parent.absolute())
                name = str(folder / image.name)
        yield name
