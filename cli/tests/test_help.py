"""What a newcomer reads first: the help, its examples, and the answer to a slip."""

import itertools
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from durcut._cli import COMMANDS, main

ROOT = Path(__file__).parents[2]


def walk(command=main, path=()):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from walk(command.get_command(context, name), (*path, name))


EVERY = {" ".join(["durcut", *path]): command for path, command in walk()}


def durcut(*words):
    return CliRunner().invoke(main, words)


def commands_in(example):
    """The words of each `durcut` that a shell would run."""
    for line in example.replace("\\\n", " ").replace('"$(', "(").replace(')"', ")").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        is_operator = set(lexer.punctuation_chars).issuperset
        for _, [program, *words] in itertools.groupby(lexer, is_operator):
            if program == "durcut":
                yield words


def parse(words):
    """Reads every option and argument as a run would, and runs nothing."""
    command = main
    while isinstance(command, click.Group):
        _, command, words = command.resolve_command(click.Context(command), words)
    return command.make_context("durcut", words)


@pytest.mark.parametrize("name", EVERY)
def test_the_help_ends_with_an_example_that_parses(name, monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda self, value, *_: value)  # none exists
    done = durcut(*name.split()[1:], "--help")
    _, found, example = done.stdout.rpartition("\n  Example:\n")
    assert done.exit_code == 0 and found
    assert all(line.startswith("    ") and len(line) <= 100 for line in example.splitlines())
    commands = list(commands_in(example))
    assert any(shlex.join(["durcut", *words]).startswith(name) for words in commands)
    for words in commands:
        parse(words)


@pytest.mark.parametrize(
    "example",
    ["durcut check", "ls | durcut check - --jsn", "durcut ctl crsh d", "durcut vm a --timeout x"],
)
def test_a_wrong_example_is_noticed(example):
    [words] = commands_in(example)
    with pytest.raises(click.UsageError):
        parse(words)


def options():
    for name, command in EVERY.items():
        for option in command.params:
            if isinstance(option, click.Option) and not option.hidden:
                yield f"{name} {option.opts[0]}", option, click.Context(command)


def test_every_option_is_explained():
    assert [name for name, option, _ in options() if not option.help] == []


@pytest.mark.parametrize(
    ("spellings", "metavars"),
    [
        ("-o --output", "FILE FOLDER IMAGE"),
        ("-j --jobs", "N"),
        ("-f --f", "N"),
        ("--seed", "N"),
        ("--runs", "N"),
        ("--timeout", "TIME"),
        ("--memory", "SIZE"),
        ("--size", "SIZE"),
    ],
)
def test_a_flag_is_spelled_alike_everywhere(spellings, metavars):
    alike = [each for each in options() if set(spellings.split()) & set(each[1].opts)]
    assert len(alike) > 1
    for name, option, context in alike:
        assert option.opts == spellings.split(), name
        assert option.make_metavar(context) in metavars.split(), name


def test_whatever_takes_a_path_completes_one():
    paths = {"FILE", "FOLDER", "IMAGE", "LOG", "PATH", "SPEC", "HISTORY", "STORE", "DIR"}
    lacking = []
    for name, command in EVERY.items():
        context = click.Context(command)
        for parameter in command.params:
            if parameter.make_metavar(context).strip("[].") in paths:
                kinds = {item.type for item in parameter.shell_complete(context, "./")}
                lacking += [] if kinds & {"file", "dir"} else [f"{name} {parameter.name}"]
    assert lacking == []


def test_the_overview_names_every_command_and_imports_none():
    script = (
        "import sys; from durcut._cli import main; main(['--help'], standalone_mode=False); "
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert all(f"\n  {name} " in done.stdout for name in COMMANDS)
    assert "durcut._cli.commands" in done.stderr.split()
    assert not {f"durcut._cli.{name}" for name in COMMANDS} & set(done.stderr.split())


def test_a_plain_check_imports_nothing_slow():
    script = "import sys, durcut._cli.check; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "durcut.checker._native" in loaded
    assert not {"rich", "asyncio", "jinja2", "durcut.harness", "durcut.model"} & set(loaded)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["chek"], "`durcut check`"),
        (["VERFY", "-k", "x"], "`durcut verify`"),
        (["rep"], "`durcut report` or `durcut replay`"),
        (["help", "probe"], "`durcut probe --help`"),
        (["version"], "`durcut --version`"),
        (["my run.jsonl"], "`durcut check 'my run.jsonl'`"),
    ],
)
def test_a_slip_gets_a_suggestion(typed, meant, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my run.jsonl").touch()
    done = durcut(*typed)
    assert done.exit_code == 2 and f"Did you mean {meant}?" in done.stderr


@pytest.mark.parametrize("typed", ["xyzzy", ""])
def test_nonsense_gets_none(typed):
    done = durcut(typed)
    assert done.exit_code == 2 and done.stderr.endswith(f"No such command {typed!r}.\n")


def test_the_version_is_the_packages_and_the_crates():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    workspace = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]
    assert workspace["package"]["version"] == version
    printed = subprocess.check_output([sys.executable, "-m", "durcut", "--version"], text=True)
    assert printed == f"durcut, version {version}\n"
