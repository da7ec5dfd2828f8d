"""A progress bar on a terminal."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from durcut._cli.result_text import printable

QUIET_SECONDS = 0.5

Update = Callable[[str, int, int], None]


@contextmanager
def progress(file: str) -> Iterator[Update | None]:
    """For the checker's phases. The bar appears only when the work takes a while."""
    if not sys.stderr.isatty():
        yield None
        return
    size = os.path.getsize(file) if os.path.isfile(file) else 0
    start = time.monotonic()
    show: Update | None = None

    def update(phase: str, done: int, total: int) -> None:
        nonlocal show
        if time.monotonic() - start >= QUIET_SECONDS:
            show = show or stack.enter_context(bar())
            show(f"{phase} {file}", done, size if phase == "reading" else total)

    with ExitStack() as stack:
        yield update


@contextmanager
def bar() -> Iterator[Update]:
    """Takes a label, and how much is done of a total. Without a terminal it shows nothing."""
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return
    # Importing Rich takes longer than most checks.
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    from durcut._cli.console import PlainConsole

    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=PlainConsole(stderr=True), transient=True) as shown:
        task = shown.add_task("", total=None)

        def show(label: str, done: int, total: int) -> None:
            # At 100% Rich would stop the clock, and the hardest part may be still to come.
            completed = min(done / total, 0.99) if total else 0
            shown.update(task, description=printable(label), completed=completed, total=1)

        yield show
