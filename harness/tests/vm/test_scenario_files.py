import os
import re
from random import Random

import pytest
from click.testing import CliRunner

from durcut._cli import main
from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.load import load as load_claims
from durcut.harness._nbd.errors import SetupError
from durcut.harness._vm.attack import Snapshot
from durcut.harness._vm.faults import KINDS, parse_fault
from durcut.harness._vm.scenario_file import bundled, find, load

SCRIPTS = "[scripts]\nrun = 'a'\ncheck = 'b'\n"


@pytest.mark.parametrize("name", bundled())
def test_a_bundled_scenario_is_valid(name):
    scenario = load(bundled()[name])
    scenario.validate()
    assert scenario.description


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_scenario_saved_on_windows_has_the_same_scripts(tmp_path, encoding):
    file = tmp_path / "password.toml"
    file.write_text(bundled()["password"].read_text(), encoding, newline="\r\n")
    assert load(file) == load(bundled()["password"])


def test_a_scenario_may_come_from_a_pipe():
    reading, writing = os.pipe()
    with open(reading), open(writing, "w") as pipe:
        pipe.write(SCRIPTS)
        pipe.close()
        assert load(find(f"/dev/fd/{reading}")).scripts.run == "a"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "either [scripts] or [probe]"),
        ("[scripts", "not valid TOML"),
        ("[scripts]\nrun = 'a'", "scripts: `check` is missing"),
        (f"{SCRIPTS}recovr = 'c'", "unknown key `recovr` (did you mean recover?)"),
        (f"{SCRIPTS}faults = ['crash']", "scripts: unknown key `faults`"),
        (f"faults = ['rolback']\n{SCRIPTS}", "did you mean rollback?"),
        (f"faults = ['crash at flush 0']\n{SCRIPTS}", "counts start at 1"),
        (f"faults = ['crash after 3']\n{SCRIPTS}", "is not of the form"),
        (f"faults = ['power-cut of backup']\n{SCRIPTS}", "cannot be of a backup"),
        (f"{SCRIPTS}[disk]\nsize = '64'", 'a size such as "64M"'),
        (f"{SCRIPTS}[disk]\nsector = 1024", "512 or 4096"),
        (f"{SCRIPTS}[guest]\nfiles = ['absent']", "cannot read"),
        (f"{SCRIPTS}[guest]\nkernel = 'absent'", "there is no file"),
        (f"{SCRIPTS}[guest]\npackages = ['-o x']", "not the name of a Debian package"),
        (f"{SCRIPTS}[extra_disks]\nDISK = '1M'", "none of DISK"),
    ],
)
def test_a_bad_scenario_names_the_file_and_the_cause(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(SetupError, match=f"bad.toml: .*{re.escape(cause)}"):
        load(tmp_path / "bad.toml")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sqlit"], "did you mean sqlite?"),
        (["sqlite", "--target", "plain", "-f", "0"], "are the replicator's"),
        (["sqlite", "-f", "0", "--fault", "crash of backup"], "needs a backup"),
        (["sqlite", "--serve", "my-server"], "works on $IMAGE"),
        (["sqlite", "--serve", "x", "--target", "plain"], "not both"),
        (["sqlite", "--uri", "nbd://127.0.0.1"], "needs the command"),
        (["probe", "--fault", "crash"], "chooses its own faults"),
    ],
)
def test_choices_that_cannot_work_are_refused_before_any_guest(arguments, cause):
    result = CliRunner().invoke(main, ["vm", *arguments])
    assert (result.exit_code, cause in result.output) == (2, True), result.output


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_is_printed_as_it_can_be_typed(kind):
    fault = parse_fault(f" {kind.upper()}  at write 5 .. 9")
    placed = {str(fault.placed(Random(seed))) for seed in range(50)}
    assert parse_fault(str(fault)) == fault
    assert placed == {f"{kind} at write {count}" for count in range(5, 10)}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("expect = 'holds'", "either `scenario` or `ace`"),
        ("expect = 'holds'\nscenario = 'absent'", "no scenario file"),
        ("expect = 'holds'\nscenario = 'probe'\nqemu = '7.2'", "needs expect = 'refuted'"),
        ("expect = 'refuted'\nscenario = 'probe'\nproperty = 'Safe'", "not 'Safe'"),
        ("expect = 'holds'\nace = { length = 3 }", "needs a `sample`"),
    ],
)
def test_a_bad_claim_is_refused(tmp_path, keys, cause):
    common = "".join(f"{key} = 'x'\n" for key in ("id", "statement", "source", "bounds"))
    (tmp_path / "claims.toml").write_text(f"[[claim]]\nengine = 'vm'\n{common}{keys}")
    with pytest.raises(ClaimError, match=re.escape(cause)):
        load_claims([tmp_path])


def test_attacks_change_what_they_count_and_no_more(tmp_path):
    def pages():
        content = disk.read_bytes()
        return [content[at : at + 4096] for at in range(0, len(content), 4096)]

    disk = tmp_path / "disk"
    disk.write_bytes(old := b"o" * 4096 * 600)
    snapshot = Snapshot([disk], tmp_path / "copy")
    assert snapshot.roll_back() == snapshot.corrupt(Random(1)) == 0
    disk.write_bytes(b"o" * 4096 * 250 + b"n" * 4096 * 10 + b"o" * 4096 * 340)
    assert snapshot.roll_back_half(Random(1)) == pages().count(b"n" * 4096) == 5
    assert (snapshot.corrupt(Random(1)), pages().count(b"n" * 4096)) == (1, 4)
    with disk.open("ab") as grown:
        grown.write(b"tail")
    assert (snapshot.roll_back(), disk.read_bytes()) == (6, old)
