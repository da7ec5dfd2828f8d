"""What setup.py puts in a wheel is enough to certify and to check proofs, far from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from durcut.checker import _native
from durcut.harness._tools import folders

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A wheel's files. The extension is copied, since compiling it again takes minutes."""
    work = tmp_path_factory.mktemp("wheel")
    steps = ["egg_info", "--egg-base", work, "build_py", "--build-lib", work / "site"]
    subprocess.run([sys.executable, "setup.py", "--quiet", *steps], cwd=ROOT, check=True)
    shutil.copy(_native.__file__, work / "site/durcut/checker")
    return work / "site"


def python(site, *arguments):
    # The cache goes by content, so sharing it hides no missing file.
    environment = os.environ | {"PYTHONPATH": str(site), "DURCUT_CACHE": str(folders.cache())}
    command = [sys.executable, "-P", *arguments]
    done = subprocess.run(command, cwd=site.parent, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def durcut(site, *arguments):
    printed = python(site, "-c", "from durcut._cli import main; main()", *arguments, "--json")
    return list(map(json.loads, printed.splitlines()))


def test_the_copy_uses_its_own_suite(site):
    script = "from durcut.harness._tools import folders; print(folders.suite_root())"
    assert Path(python(site, "-c", script).strip()).is_relative_to(site)


def test_it_certifies(site):
    [result] = durcut(site, "check", "--certify", ROOT / "traces/litmus/read-sees-write.jsonl")
    assert (result["verdict"], result["certified"]) == ("consistent", True)


@pytest.mark.parametrize("claim", ["coq-validator-sound", "coq-system-refuses-r1-fence-on-ballot"])
def test_it_checks_a_bundled_claim(site, claim):
    [result] = durcut(site, "verify", "--no-cache", "-k", claim)
    assert (result["id"], result["status"]) == (claim, "passed")
