import os
import sysconfig

import pytest

from durcut.harness._tools import tlc_jar


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """An empty working folder, with an empty cache, and with `durcut` on the path."""
    monkeypatch.setenv("DURCUT_TLC_JAR", str(tlc_jar.ensure()))
    monkeypatch.setenv("DURCUT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    for name in [name for name in os.environ if name.startswith("GIT_")]:  # as in a hook
        monkeypatch.delenv(name)
    folder = tmp_path / "my wörk"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder
