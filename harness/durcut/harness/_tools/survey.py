"""What `durcut doctor` reports."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from durcut.harness._tools import tlc_jar
from durcut.harness._tools.programs import PROGRAMS, Program, ToolMissing


@dataclass(frozen=True)
class Finding:
    tool: str
    purpose: str
    remedy: str
    version: str | None = None
    path: str | None = None
    problem: str | None = None  # other than being absent


def survey() -> list[Finding]:
    with ThreadPoolExecutor() as pool:
        return [_find_tlc(), *pool.map(_find, PROGRAMS)]


def _find(program: Program) -> Finding:
    about = program.name, program.purpose, program.remedy
    path = program.find()
    try:
        return Finding(*about, program.version() if path else None, path)
    except ToolMissing as broken:
        return Finding(*about, path=path, problem=str(broken))


def _find_tlc() -> Finding:
    about = "tlc", "tlc claims", f"fetched on first use; or {tlc_jar.REMEDY}"
    try:
        jar = tlc_jar.find()
    except ToolMissing as missing:
        return Finding(*about, problem=str(missing))
    if jar is None:
        return Finding(*about)
    digest = tlc_jar.digest(jar)
    version = tlc_jar.VERSION if digest == tlc_jar.SHA256 else f"own jar, SHA-256 {digest[:12]}"
    return Finding(*about, version, str(jar))
