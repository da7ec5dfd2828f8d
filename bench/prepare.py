"""Builds the generator and the Porcupine driver, and generates the histories."""

import hashlib
import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from cases import Case
from measure import BenchError

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / ".cache" / "bench"


@dataclass(frozen=True)
class Planted:
    """Where the generator put a violation."""

    block: int
    lines: list[int]


def build_generator() -> Path:
    return build_example("generate")


def build_example(name: str) -> Path:
    arguments = [
        "build",
        "--quiet",
        "--release",
        "--locked",
        "-p",
        "durcut",
        "--example",
        name,
    ]
    messages = _run_tool("cargo", [*arguments, "--message-format=json-render-diagnostics"], ROOT)
    executables = (json.loads(line).get("executable") for line in messages.splitlines())
    return Path(next(filter(None, executables)))


def build_porcupine(package: str = "") -> Path:
    driver = CACHE / f"porcupine{package and '-'}{package}"
    _run_tool("go", ["build", "-o", str(driver), "."], ROOT / "bench" / "porcupine" / package)
    return driver


def go_version() -> str:
    return _run_tool("go", ["env", "GOVERSION"], ROOT).strip()


def generate(case: Case, generator: Path) -> tuple[Path, Planted | None]:
    """Writes the history, unless the same generator has already written it."""
    CACHE.mkdir(parents=True, exist_ok=True)
    history = CACHE / f"{case.name}.jsonl"
    stamp = history.with_suffix(".stamp")
    arguments = case.generator_arguments()
    key = hashlib.sha256(generator.read_bytes() + " ".join(arguments).encode()).hexdigest()
    if not (history.exists() and stamp.exists() and stamp.read_text().startswith(key)):
        stamp.unlink(missing_ok=True)
        with history.open("wb") as output:
            run = subprocess.run(
                [generator, *arguments], stdout=output, stderr=subprocess.PIPE, text=True
            )
        if run.returncode != 0:
            raise BenchError(f"could not generate {history}:\n{run.stderr}")
        stamp.write_text(key + run.stderr)
    _load_into_page_cache(history)
    fault = stamp.read_text().removeprefix(key)
    return history, Planted(**json.loads(fault)) if case.fault else None


def _load_into_page_cache(history: Path) -> None:
    """Otherwise the checker that runs first would wait for the disk."""
    with history.open("rb") as file:
        while file.read(1 << 20):
            pass


def _run_tool(name: str, arguments: list[str], folder: Path) -> str:
    tool = shutil.which(name) or shutil.which(name, path=Path.home() / ".cargo" / "bin")
    if tool is None:
        remedy = "sudo apt-get install golang-go" if name == "go" else "make setup"
        raise BenchError(f"{name} is missing; run `{remedy}`")
    run = subprocess.run([tool, *arguments], cwd=folder, stdout=subprocess.PIPE, text=True)
    if run.returncode != 0:
        raise BenchError(f"`{name} {' '.join(arguments)}` failed")
    return run.stdout
