from collections.abc import Callable

class Invalid(Exception): ...
class NoCertificate(Exception): ...

def check(
    source: str | bytes | None,
    model: str | None,
    timeout: float | None,
    memory: int | None,
    progress: Callable[[str, int, int], object] | None,
) -> str | None: ...
def check_builtin(
    source: str | bytes | None,
    general: bool,
    model: str | None,
    initial: str | None,
    listing: bool,
    timeout: float | None,
    memory: int | None,
    progress: Callable[[str, int, int], object] | None,
) -> tuple[bool, str, str | None]: ...
def check_custom(
    source: str | bytes | None,
    adaptor: object,
    initial: str | None,
    listing: bool,
    timeout: float | None,
    memory: int | None,
    progress: Callable[[str, int, int], object] | None,
) -> tuple[bool, str, str | None]: ...
def require_value(text: str) -> None: ...
def certificate(
    source: bytes, model: str | None, timeout: float | None, memory: int | None
) -> str: ...
def read_write_log(
    path: str,
) -> tuple[int, list[tuple[int, int, int, int, int, bytes | None]], str | None, bool]: ...
def decompress(path: str, write: Callable[[bytes], object]) -> None: ...
def plain_text(source: bytes) -> bytes: ...
def table(source: bytes, model: str | None, memory: int | None) -> dict[str, bytes]: ...
def needs_import(source: str | bytes | None) -> bool: ...
def trace_stats(
    source: str | bytes | None,
    device: str | None,
    points: int,
    progress: Callable[[str, int, int], object] | None,
) -> str: ...
def export_trace(
    source: str | bytes | None,
    device: str | None,
    body: str,
    progress: Callable[[str, int, int], object] | None,
) -> str: ...
def compare_traces(above: str | bytes | None, below: str | bytes | None, known: object) -> str: ...
