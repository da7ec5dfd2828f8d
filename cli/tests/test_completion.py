"""Shell completion."""

import os
import shlex
import subprocess
import sysconfig

import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner

from durcut._cli import main


def offered(line):
    *words, begun = line.split(" ")
    items = ShellComplete(main, {}, "durcut", "").get_completions(words, begun)
    return [item.value if item.type == "plain" else f"<{item.type}>" for item in items]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ch", ["check"]),
        ("--v", ["--version"]),
        ("nonsense --js", []),
        ("ctl ro", ["rollback"]),
        ("ctl crash device p", ["primary"]),
        ("check ", ["<file>"]),
        ("check a --ht", ["--html"]),
        ("check --model du", ["durable-cut"]),
        ("check --model ./", ["<file>"]),
        ("serve ", ["<dir>"]),
        ("vm --list sq", ["sqlite"]),
        ("vm sqlite --target pl", ["plain"]),
        ("sim --system an", ["anchor"]),
        ("sim --core r1-", ["r1-fence-on-ballot"]),
        ("sim --system anchor --core r1-", []),
        ("verify -k disk-ignores-fl", ["disk-ignores-flush"]),
        ("verify --allow-missing ta", ["tamarin"]),
    ],
)
def test_what_is_offered(line, expected, capsys):
    assert offered(line) == expected
    assert capsys.readouterr().out == ""


def test_the_claims_are_those_of_the_folder_that_was_typed(tmp_path):
    (tmp_path / "claims.toml").write_text('\ufeff[[claim]]\nid = "mine-holds"\n', "utf-8")
    for name, text in {"garbled": "[[claim", "odd": "claim = 3"}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "claims.toml").write_text(text)
    assert offered(f"verify {tmp_path} -k ") == ["mine-holds"]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_each_shell_gets_its_own_script(shell):
    done = CliRunner().invoke(main, ["completion", shell])
    assert done.exit_code == 0 and f"_DURCUT_COMPLETE={shell}_complete" in done.stdout


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("campaign ace --filesystem ''", ["ext4", "xfs"]),
        ("campaign ace --filesystem =", ["ext4", "xfs"]),
        ("campaign ace --filesystem = x", ["xfs"]),
        ("sim --system = rollbaccine --core = r1-", ["r1-fence-on-ballot"]),
    ],
)
def test_in_bash(words, expected):
    script = f"""
        eval "$(durcut completion bash)"
        COMP_WORDS=(durcut {words}) COMP_CWORD={len(words.split())}
        $(complete -p durcut | sed 's/.*-F //')
        echo "${{COMPREPLY[@]}}"
    """
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    printed = subprocess.check_output(["bash", "-ec", script], env=os.environ | {"PATH": path})
    assert shlex.split(printed.decode()) == expected
