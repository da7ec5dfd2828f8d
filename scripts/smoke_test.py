"""Uses the durcut that this Python has installed, as a stranger would.

It works in a scratch folder with a scratch home, and fails if durcut writes into its own package.
The steps `verify`, `new` and `mutate` need Java. `scripts` needs nbdkit, fio and a C compiler too.
"""

import argparse
import importlib.util
import json
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DURCUT = str(Path(sysconfig.get_path("scripts"), "durcut"))
SECONDS = 1800

LOST_WRITE = """\
{"durcut":1,"initial":"0"}
{"type":"invoke","id":1,"op":"write","block":8,"value":"a","flags":["fua"]}
{"type":"ok","id":1}
{"type":"crash"}
{"type":"invoke","id":2,"op":"read","block":8}
{"type":"ok","id":2,"value":"0"}
"""
LOAD_COMMANDS = """\
from durcut._cli import COMMANDS, main
print(*(name for name in COMMANDS if main.get_command(None, name)))
"""
LOAD_CLAIMS = """\
from durcut.harness._claims.load import load, select
print(len(select(load([]), None, True)))
"""
# One claim for each script and C program of the suite.
SCRIPTED = (
    "record-fio-unsafe",
    "conform-c-example-hasty",
    "conform-serve-local-reads",
    "plain-disk-is-rolled-back",
)


class Failed(Exception):
    pass


def expect(holds: object, what: str) -> None:
    if not holds:
        raise Failed(f"expected {what}")


@dataclass(frozen=True)
class Stranger:
    folder: Path
    pattern: str

    def run(self, *command: str, statuses: tuple[int, ...] = (0,)) -> str:
        environment = os.environ | {"HOME": str(self.folder / "home")}
        for name in ("DURCUT_CACHE", "XDG_CACHE_HOME"):
            environment.pop(name, None)
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=SECONDS,
        )
        if done.returncode not in statuses:
            ending = f"{shlex.join(command)} exited with {done.returncode}"
            raise Failed(f"{ending}\n{done.stdout}{done.stderr}")
        return done.stdout

    def objects(self, *arguments: str, statuses: tuple[int, ...] = (0,)) -> list[Any]:
        printed = self.run(DURCUT, *arguments, "--json", statuses=statuses)
        return [json.loads(line) for line in printed.splitlines()]

    def passes(self, *arguments: str) -> int:
        claims = self.objects("verify", *arguments)
        expect({claim["status"] for claim in claims} == {"passed"}, f"passes, not {claims}")
        return len(claims)


def commands(user: Stranger) -> str:
    """Each one's imports are among the declared dependencies."""
    names = user.run(sys.executable, "-c", LOAD_COMMANDS).split()
    expect("check" in names, f"the commands, not {names}")
    return f"{user.run(DURCUT, '--version').strip()}, {len(names)} commands"


def check(user: Stranger) -> str:
    (user.folder / "lost.jsonl").write_text(LOST_WRITE)
    [result] = user.objects("check", "lost.jsonl", "--html", "lost.html", statuses=(1,))
    kinds = [violation["kind"] for violation in result["violations"]]
    expect(kinds == ["lost-fua-write"], f"a lost FUA write, not {kinds}")
    expect("<script" in (user.folder / "lost.html").read_text("utf-8"), "a timeline")
    return "a violation is found and drawn"


def claims(user: Stranger) -> str:
    """Loading a claim finds each file that it names."""
    count = int(user.run(sys.executable, "-c", LOAD_CLAIMS))
    expect(count, "bundled claims")
    return f"{count} load"


def report(user: Stranger) -> str:
    [site] = user.objects("report", "-o", "site")
    expect(site["release"] and not site["here"], f"only the release's results, not {site}")
    index = (user.folder / "site/index.html").read_text("utf-8")
    expect("recorded at release" in index.lower(), "the results to be labelled")
    labels = ", ".join(f"{site[label]} {label}" for label in ("release", "stale", "never"))
    return f"{site['files']} files; results: {labels}"


def explain(user: Stranger) -> str:
    expect("durcut verify" in user.run(DURCUT, "explain", "R3"), "a command that runs R3 again")
    return "R3 is told"


def demo(user: Stranger) -> str:
    events = user.objects("demo")
    expect(events, "the demo's events")
    return f"{len(events)} events"


def verify(user: Stranger) -> str:
    return f"{user.passes('-k', user.pattern)} claims of {user.pattern} pass"


def new(user: Stranger) -> str:
    user.run(DURCUT, "new", "mine")
    return f"its {user.passes('mine')} claims pass"


def mutate(user: Stranger) -> str:
    user.run(DURCUT, "new", "mutated")
    lines = user.objects("mutate", "mutated/Mutated.tla")
    expect(lines, "mutants")
    return f"{len(lines)} results"


def scripts(user: Stranger) -> str:
    return f"{sum(user.passes('-k', claim) for claim in SCRIPTED)} claims pass"


# The site comes before any claim is run, while it has only the release's results to show.
STEPS: dict[str, Callable[[Stranger], str]] = {
    step.__name__: step
    for step in (commands, check, claims, report, explain, demo, verify, new, mutate, scripts)
}


def installed_files() -> set[tuple[Path, int]]:
    spec = importlib.util.find_spec("durcut")
    package = Path(spec.origin).parent if spec and spec.origin else None
    if not package or not (package / "harness/_suite").is_dir():
        raise Failed(f"{sys.executable} has no durcut that was installed from a wheel")
    files = (file for file in package.rglob("*") if "__pycache__" not in file.parts)
    return {(file, file.stat().st_mtime_ns if file.is_file() else 0) for file in files}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip", nargs="+", default=[], choices=STEPS, help="steps to leave out")
    parser.add_argument("-k", dest="pattern", default="block-device", help="the claims to verify")
    given = parser.parse_args()
    before = installed_files()
    with tempfile.TemporaryDirectory(prefix="durcut-") as folder:
        Path(folder, "home").mkdir()
        for name, step in STEPS.items():
            start = time.monotonic()
            told = "skipped" if name in given.skip else step(Stranger(Path(folder), given.pattern))
            print(f"{name:9}{time.monotonic() - start:6.1f} s  {told}", flush=True)
    written = sorted({str(file) for file, _ in installed_files() ^ before})
    expect(not written, f"no write into the package, but these changed: {written}")


if __name__ == "__main__":
    try:
        main()
    except Failed as failure:
        sys.exit(f"failed: {failure}")
