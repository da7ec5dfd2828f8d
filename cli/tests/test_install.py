"""A wheel's files work far from the checkout. `make check-install` does the real installs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from durcut.checker import _native

ROOT = Path(__file__).parents[2]

# Takes from each process what macOS's Python lacks.
NOT_LINUX = """
import os, socket
socket.TCP_KEEPALIVE = vars(socket).pop("TCP_KEEPIDLE")
for name in (
    "O_DIRECT", "O_PATH", "O_TMPFILE", "RWF_DSYNC", "eventfd", "fdatasync", "memfd_create",
    "pidfd_open", "pipe2", "posix_fadvise", "posix_fallocate", "sched_getaffinity",
):
    vars(os).pop(name, None)
"""


def build(source, work, *steps):
    command = [sys.executable, "setup.py", "--quiet", "egg_info", "--egg-base", work, *steps]
    subprocess.run(command, cwd=source, check=True, capture_output=True)


def files(folder):
    found = (file for file in folder.rglob("*") if "__pycache__" not in file.parts)
    return {file.relative_to(folder) for file in found if file.is_file()}


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    """Made of links to the checkout, so that nothing is written there."""
    work, source = tmp_path_factory.mktemp("sdist"), tmp_path_factory.mktemp("source")
    for each in ROOT.glob("[!.]*"):
        if each.name not in ("build", "dist", "target") and each.suffix != ".egg-info":
            (source / each.name).symlink_to(each)
    build(source, source, "sdist", "--formats=tar", "--dist-dir", work)
    [archive] = work.glob("*.tar")
    subprocess.run(["tar", "-xf", archive], cwd=work, check=True)
    return work / archive.stem


@pytest.fixture(scope="module")
def site(sdist, tmp_path_factory):
    """The sdist's wheel. The extension is copied, since compiling it again takes minutes."""
    work = tmp_path_factory.mktemp("wheel")
    build(sdist, work, "build_py", "--build-lib", work / "site")
    shutil.copy(_native.__file__, work / "site/durcut/checker")
    (work / "site/sitecustomize.py").write_text(NOT_LINUX)
    return work / "site"


def test_the_sdist_can_build_the_extension(sdist):
    for folder in ("checker/src", "checker/binding"):
        assert files(sdist / folder) == files(ROOT / folder)
    command = ["cargo", "metadata", "--locked", "--offline", "--no-deps", "--format-version=1"]
    assert b"durcut-python" in subprocess.check_output(command, cwd=sdist)


@pytest.mark.parametrize("part", ["cli", "checker", "model", "harness"])
def test_every_file_of_a_package_is_in_the_wheel(part, site):
    assert files(ROOT / part / "durcut") - files(site / "durcut") == set()


@pytest.mark.parametrize("folder", ["specs", "proofs", "traces", "docs", "review"])
def test_the_suite_is_in_the_wheel(folder, site):
    wanted = {file for file in files(ROOT / folder) if not file.name.startswith(".")}
    assert wanted and wanted - files(site / "durcut/harness/_suite" / folder) == set()


def test_the_wheel_works_without_java_or_linuxs_own_calls(site):
    """The report loads every claim, so the step that does only that is left out."""
    command = [sys.executable, ROOT / "scripts/smoke_test.py", "-k", "recorded-fio"]
    unset = dict.fromkeys(("PATH", "JAVA_HOME", "PYTHONDONTWRITEBYTECODE"), "")
    done = subprocess.run(
        [*command, "--skip", "claims", "new", "mutate", "scripts"],
        env=os.environ | unset | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
