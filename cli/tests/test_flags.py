"""Flags agree across commands, and the older spellings mean what they did."""

import json
import math
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from durcut._cli import main, serve

LOG = str(Path(__file__).parents[2] / "checker/tests/traces/samples/xfs/dm-log-writes.img.xz")
RECORD = "record --listen a --upstream b -o c"
OBSERVE = "observe --listen a --upstream b -o c --cert /dev/null --trusted-store d"


def parsed(line):
    name, *words = line.split()
    return main.get_command(click.Context(main), name).make_context(name, words).params


def objects(*words):
    done = CliRunner().invoke(main, [*words, "--json"])
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("command", "old", "new", "name", "value"),
    [
        ("probe d", "--seconds 120", "--duration 2m", "seconds", 120),
        ("probe d", "--seconds 0", "--duration 0s", "seconds", 0),
        ("probe d", "--seconds inf", "--duration inf", "seconds", math.inf),
        ("probe d", "--crashes 3", "--cycles 3", "cycles", 3),
        ("probe d", "--timeout 0.5", "--timeout 500ms", "timeout", 0.5),
        ("probe d", "--command-timeout 3.6e+3", "--command-timeout 1h", "command_timeout", 3600),
        ("cuts log --run true", "--limit 20", "--sample 20", "limit", 20),
        (RECORD, "--wait 60", "--wait 1m", "wait", 60),
        (RECORD, "--block-size 4096", "--block-size 4K", "block_size", 4096),
        (OBSERVE, "--timeout 90", "--timeout 1.5m", "timeout", 90),
        ("compare a b", "--shift -2097152", "--shift -2M", "shift", -2 << 20),
        ("compare a b", "--shift 0", "--shift +0", "shift", 0),
        ("import a", "-o b", "-o b --force", "output", "b"),
        ("sim", "-o b", "-o b --force", "output", Path("b")),
    ],
)
def test_both_spellings_mean_the_same(command, old, new, name, value):
    assert parsed(f"{command} {old}") == parsed(f"{command} {new}")
    assert parsed(f"{command} {new}")[name] == value


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("check a --timeout 0", "above zero"),
        ("check a --timeout inf", "too long"),
        ("check a --timeout nan", "not a number"),
        ("probe d --timeout 0ms", "above zero"),
        ("probe d --duration -1", "not a time"),
        (f"{RECORD} --wait soon", "not a time"),
        (f"{OBSERVE} --timeout 999h", "too long"),
        ("compare a b --shift 1X", "not a size"),
        (f"compare a b --shift {1 << 63}", "no disk has"),
    ],
)
def test_a_bad_quantity_is_refused(line, cause):
    with pytest.raises(click.BadParameter, match=cause):
        parsed(line)


@pytest.mark.parametrize(
    ("flags", "synchronous"),
    [
        ("", [False]),
        ("--replication asynchronous", [False]),
        ("--replication synchronous", [True]),
        ("--synchronous", [True]),
        ("--synchronous --replication asynchronous", []),
    ],
)
def test_serve_takes_the_simulators_word_for_replication(flags, synchronous, monkeypatch):
    served = []

    async def note(folder, options, say):
        served.append(options.tuning.synchronous)

    monkeypatch.setattr(serve, "serve", note)
    done = CliRunner().invoke(main, f"serve device --socket disk.sock {flags}")
    assert (served, done.exit_code) == (synchronous, 0 if synchronous else 2)


def test_the_simulator_takes_serves():
    short, long, other = (
        objects("sim", "--seed=1", flag)
        for flag in ("--synchronous", "--replication=synchronous", "--replication=asynchronous")
    )
    assert short == long != other


def test_import_tells_its_result_as_json(tmp_path):
    [told] = objects("import", LOG, "-o", str(tmp_path / "out"))
    assert (told["format"], told["requests"]) == ("dm-log-writes", 56)
    done = CliRunner().invoke(main, ["import", LOG, "--json"])
    assert (done.exit_code, done.stdout) == (2, "")


def test_replay_tells_its_entries_and_its_image_as_json(tmp_path):
    entries = objects("replay", LOG, "--list")
    [mark] = [entry for entry in entries if entry["mark"] == "files-written"]
    assert any("flush" in entry["flags"] for entry in entries)
    [told] = objects("replay", LOG, "--mark=files-written", "-o", str(tmp_path / "out"))
    assert (told["entries"], told["of_entries"]) == (mark["entry"], len(entries))
    furthest = max(entry["block"] + entry["count"] for entry in entries if entry["count"])
    assert told["bytes"] == (tmp_path / "out").stat().st_size == furthest * mark["block_size"]


def test_the_scenarios_are_listed_as_json():
    files = {told["scenario"]: Path(told["file"]) for told in objects("vm", "--list")}
    assert files["sqlite"].is_file()
