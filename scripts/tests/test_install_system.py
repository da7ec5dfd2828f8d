"""The set-up script, on a PATH that holds only mocks."""

import importlib.util
import os
from pathlib import Path

import pytest

_spec = importlib.util.spec_from_file_location(
    "install_system", Path(__file__).parents[1] / "install_system.py"
)
install_system = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(install_system)


@pytest.fixture
def mocks(tmp_path, monkeypatch):
    """A machine with all but fio. Calls of apt-get are logged to `apt.log`."""

    def mock(name, script=":"):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    for name in ("true", "python", "sh", "cc", "cargo", "nbdkit"):
        mock(name)
    mock("rustc", "echo rustc 1.999.0")
    mock("apt-get", f'echo "$*" >> {tmp_path}/apt.log')
    (tmp_path / "env").symlink_to("/usr/bin/env")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(install_system.GROUPS["build"], "python3-venv", ["python"])
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.chdir(tmp_path)
    return mock


def test_nothing_is_installed_when_all_is_there(mocks, tmp_path):
    mocks("fio")
    install_system.main(["build", "claims", "nbd"])
    assert not (tmp_path / "apt.log").exists()


def test_only_what_is_missing_is_installed(mocks, tmp_path):
    mocks("sudo", 'shift; exec "$@"')
    install_system.main(["build", "claims", "nbd"])
    calls = (tmp_path / "apt.log").read_text().splitlines()
    assert calls == ["update -qq", "install -y --no-install-recommends fio"]


def test_a_user_who_may_not_install_is_given_one_command(mocks, tmp_path):
    mocks("sudo", "exit 1")
    mocks("rustc", "echo rustc 1.63.0")
    mocks("apt-cache", '[ "$2" = rustc-web ] && echo Candidate: 1.999 || echo Candidate: 1.63')
    with pytest.raises(SystemExit) as stop:
        install_system.main(["build", "claims", "nbd"])
    assert stop.value.code.strip().endswith(
        "sudo sh -c 'apt-get update && apt-get install -y --no-install-recommends "
        "fio rustc-web cargo-web rust-web-clippy rustfmt-web'"
    )
    assert not (tmp_path / "apt.log").exists()
