"""A progress bar for the checker, which appears only when the work takes a while."""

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
    if not sys.stderr.isatty():
        yield None
        return
    start = time.monotonic()
    show: Update | None = None

    def update(phase: str, done: int, total: int) -> None:
        nonlocal show
        if time.monotonic() - start >= QUIET_SECONDS:
            show = show or stack.enter_context(_bar(file))
            show(phase, done, total)

    with ExitStack() as stack:
        yield update


@contextmanager
def _bar(file: str) -> Iterator[Update]:
    # Importing Rich takes longer than most checks.
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    size = os.path.getsize(file) if os.path.isfile(file) else 0
    label = TextColumn("{task.description}", markup=False)
    columns = (label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)

        def show(phase: str, done: int, total: int) -> None:
            total = size if phase == "reading" else total
            # At 100% Rich would stop the clock, and hard blocks are still to be searched.
            completed = min(done / total, 0.99) if total else 0
            bar.update(task, description=f"{phase} {printable(file)}", completed=completed, total=1)

        yield show
