"""Rich's console, as every command uses it. It is slow to import."""

from rich.console import Console


class PlainConsole(Console):
    """Takes no text for markup, and wraps lines only for a terminal. It honours `NO_COLOR`."""

    def __init__(self, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)
        if not self.is_terminal:
            self.width = 10_000

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which means a violation
