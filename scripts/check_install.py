"""Installs durcut in each of the ways that a stranger might, and uses each install.

The wheel, the sdist and the crate are made of the work tree. The git install is of its last commit.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from durcut.harness._tools import tlc_jar

ROOT = Path(__file__).resolve().parents[1]
WAYS = ("wheel", "sdist", "git", "crate")
PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")
# All three hold the same files, so only the wheel is put to the slow steps.
BRIEFLY = ("-k", "disk-ignores-flush", "--skip", "scripts")


def run(*command: str | Path, folder: Path) -> None:
    if status := subprocess.run(command, cwd=folder, timeout=3600).returncode:
        sys.exit(f"failed with status {status}: {shlex.join(map(str, command))}")


def copy_work_tree(scratch: Path) -> Path:
    """Without what is ignored: an earlier build's list of files could hide a missing one."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    source = scratch / "source"
    for name in os.fsdecode(subprocess.check_output(listing, cwd=ROOT)).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, source / name)
    return source


def mirror_tlc(scratch: Path) -> str:
    """Each install fetches TLC on first use, from this copy of the checkout's."""
    jar = scratch / "mirror" / tlc_jar.ARTIFACT
    jar.parent.mkdir(parents=True)
    shutil.copy(tlc_jar.ensure(), jar)
    return (scratch / "mirror").as_uri()


def requirement(way: str, scratch: Path) -> str:
    """What `pip install` is given."""
    if way == "git":
        return f"git+{ROOT.as_uri()}"
    source = copy_work_tree(scratch)
    if way == "wheel":
        run(sys.executable, *PIP, "wheel", "--no-deps", "--wheel-dir", scratch, ".", folder=source)
        [built] = scratch.glob("*-abi3-*.whl")
    else:
        run(sys.executable, "setup.py", "--quiet", "sdist", "--dist-dir", scratch, folder=source)
        [built] = scratch.glob("*.tar.gz")
    shutil.rmtree(source)
    print(f"{built.name}: {built.stat().st_size / 1e6:.1f} MB", flush=True)
    return str(built)


def check_pip(way: str, python: str, smoke: list[str], scratch: Path) -> None:
    os.environ["DURCUT_MAVEN_URL"] = mirror_tlc(scratch)
    wanted, installed = requirement(way, scratch), scratch / "venv/bin/python"
    run(python, "-m", "venv", "venv", folder=scratch)
    run(installed, *PIP, "install", wanted, folder=scratch)
    brevity = () if way == "wheel" else BRIEFLY
    run(installed, ROOT / "scripts/smoke_test.py", *brevity, *smoke, folder=scratch)


def check_crate(scratch: Path) -> None:
    """A program of the README's first example, which depends on the packaged crate alone."""
    source = copy_work_tree(scratch)
    packaging = ("package", "--quiet", "--locked", "--no-verify", "--package", "durcut")
    run("cargo", *packaging, "--target-dir", scratch, folder=source)
    shutil.rmtree(source)
    [archive] = scratch.glob("package/*.crate")
    run("tar", "-xzf", archive, folder=scratch)
    crate, user = scratch / archive.stem, scratch / "user"
    [example, *_] = re.findall(r"(?s)```rust\n(.*?)```", (crate / "README.md").read_text("utf-8"))
    (user / "src").mkdir(parents=True)
    (user / "src/main.rs").write_text(example, "utf-8")
    (user / "Cargo.toml").write_text(
        '[package]\nname = "user"\nedition = "2024"\n\n[workspace]\n\n'
        f"[dependencies]\ndurcut = {{ path = {json.dumps(str(crate))} }}\n"
    )
    run("cargo", "run", "--quiet", folder=user)
    os.environ["RUSTDOCFLAGS"] = "-D warnings"
    run("cargo", "doc", "--quiet", "--no-deps", "--package", "durcut", folder=user)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other options go to smoke_test.py."
    )
    parser.add_argument("--only", nargs="+", default=WAYS, choices=WAYS)
    parser.add_argument("--python", default=sys.executable, help="for the new environments")
    given, smoke = parser.parse_known_args()
    # Not the checkout's own folder, where another Python's build would void the extension's.
    os.environ.setdefault("CARGO_TARGET_DIR", str(ROOT / "target/install"))
    for way in given.only:
        print(f"== {way}", flush=True)
        with tempfile.TemporaryDirectory(prefix="durcut-install-") as scratch:
            if way == "crate":
                check_crate(Path(scratch))
            else:
                check_pip(way, given.python, smoke, Path(scratch))


if __name__ == "__main__":
    main()
