"""The tutorial's test has TLC check the claims of a new protocol, and mutates it."""

import errno
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from durcut._cli import main
from durcut._new import layout
from durcut.harness._claims.load import load, select
from durcut.harness._claims.siblings import unrefuted


def new(*arguments):
    return CliRunner().invoke(main, ["new", *arguments])


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "module", "prefix"),
    [
        ("my-proto", "MyProto", "my-proto"),
        ("2pc", "Protocol2pc", "2pc"),
        ("Naturals", "NaturalsProtocol", "naturals"),
        ("TLC", "TlcProtocol", "tlc"),
        ("log", "LogProtocol", "log"),
        ("ENABLED", "Enabled", "enabled"),
        ("specs/deep/multiPaxos/", "MultiPaxos", "multipaxos"),
        ('Café "{{ v2 }}".1', "CafeV21", "cafe-v2-1"),
        ("協定", "Protocol", "protocol"),
        (".", "MyWork", "my-work"),
    ],
)
def test_any_name_gives_claims_that_can_run_and_can_fail(elsewhere, name, module, prefix):
    assert new(name).exit_code == 0
    checks = select(load([Path(name)]), None, deep=False)
    assert checks[0].claim.id == f"{prefix}-durable"
    assert set(checks[0].modules) == {module, f"MC{module}"} and checks[0].parses
    assert [unrefuted(check, checks) for check in checks] == [[]] * 5


def test_the_next_command_can_be_pasted(elsewhere):
    assert "Next: durcut verify 'a b' --stories" in new("a b").output
    assert "Next: durcut verify ./-x --stories" in new("--", "-x").output


def test_a_new_repository_will_do(elsewhere):
    Path("p/.git").mkdir(parents=True)
    assert new("p").exit_code == 0
    assert Path("p/P.tla").is_file()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("used", "used is not empty: it holds notes.txt"),
        ("absent/../used", "used is not empty: it holds notes.txt"),
        ("used/notes.txt", "notes.txt exists, and is not a folder"),
        ("used/notes.txt/p", "notes.txt exists, and is not a folder"),
        ("dangling", "dangling exists, and is not a folder"),
        ("", "it is empty"),
        ("a/b/" + "x" * 250, "File name too long"),
    ],
)
def test_a_bad_place_is_named_and_left_alone(elsewhere, name, cause):
    Path("used").mkdir()
    Path("used/notes.txt").write_text("mine")
    Path("dangling").symlink_to("nowhere")
    before = contents(elsewhere)
    result = new(name)
    assert result.exit_code == 2 and cause in result.output
    assert contents(elsewhere) == before


def test_a_full_disk_leaves_nothing_behind(elsewhere, monkeypatch):
    real = Path.open

    def open_until_full(path, mode="r", *arguments, **options):
        if mode == "x" and path.name == "claims.toml":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        return real(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_until_full)
    result = new("p")
    assert result.exit_code == 2 and "cannot write p/claims.toml: No space" in result.output
    assert contents(elsewhere) == {}


def test_no_template_is_taken_for_a_claim_or_a_spec_of_ours():
    names = [file.name for file in Path(layout.__file__).with_name("templates").iterdir()]
    assert "claims.toml.jinja" in names
    assert not [name for name in names if name.endswith((".toml", ".tla"))]
