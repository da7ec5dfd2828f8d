"""`durcut conform` on a pool's log in which recovery reads a corrupted entry."""

import json

import pytest
from click.testing import CliRunner

from durcut._cli import main

HEADER = {
    "durcut_protocol": 1,
    "system": "anchor",
    "constants": {"Initial": "0", "Object": {"#set": [0]}, "Value": {"#set": ["0"]}},
}
POOL = {"heap": {"#map": [[0, "0"]]}, "redoing": False, "used": {"#map": [[0, True]]}}


@pytest.mark.parametrize(("phase", "status"), [("halted", 0), ("scanning", 1)])
def test_a_corrupted_directory_must_halt_the_pool(tmp_path, phase, status):
    steps = [
        {"action": "Crash", "contents": POOL},
        {"action": "FindManifest", "file": [{"id": 0}], "phase": phase},
    ]
    log = tmp_path / "protocol.jsonl"
    log.write_text("".join(json.dumps(line) + "\n" for line in (HEADER, *steps)))
    result = CliRunner().invoke(main, ["conform", str(log)], catch_exceptions=False)
    assert result.exit_code == status, result.output
