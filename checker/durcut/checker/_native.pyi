from collections.abc import Callable

class Invalid(Exception): ...

def check(
    source: str | bytes | None,
    model: str | None,
    timeout: float | None,
    memory: int | None,
    progress: Callable[[str, int, int], object] | None,
) -> str: ...
