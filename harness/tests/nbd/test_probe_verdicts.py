"""The probe convicts each faulty server, and no honest one."""

import csv
import os
import re
from pathlib import Path

import pytest

import durcut
from durcut.harness._probe import CRASHES, probe

with open(Path(__file__).with_name("servers.tsv")) as table:
    _, *SERVERS = csv.reader(table, delimiter="\t")


def options_for(verdict):
    return [pytest.param(options, id=name) for v, name, options in SERVERS if v == verdict]


def run(lab, command, *, uri=None, crashes=4, seed=1, **options):
    """Bounded by crashes, so that a slow machine gives the same verdict."""
    return probe(uri or lab.uri, command, crashes=crashes, seconds=250, seed=seed, **options).result


@pytest.mark.parametrize("options", options_for("violation"))
def test_faulty_server_is_convicted(lab, options):
    # The default must be enough, unless the fault depends on chance or on a race.
    crashes = 1000 if re.search("random|stalled|answers-early|joins|rewrite", options) else CRASHES
    assert run(lab, lab.mock(options), crashes=crashes).verdict == "violation"


@pytest.mark.parametrize("options", options_for("consistent"))
def test_honest_server_passes(lab, options):
    # 15 crashes reach every kind of round. A read that fails would stop the scan for data.
    result = run(lab, lab.mock(options), crashes=15, destroy_data="errors=" in options)
    assert (result.verdict, result.tested.crashes) == ("consistent", 15)
    assert result.tested.durable_writes_read_back > 100


@pytest.mark.parametrize("size", [512, 5000, 600 << 10, 1 << 40])
def test_exports_of_any_size(lab, size):
    os.truncate(lab.image, size)
    assert run(lab, f"nbdkit -f -U {lab.socket} file {lab.image}", crashes=15)
    lab.image.write_bytes(b"")
    os.truncate(lab.image, min(size - size % 512, 1 << 20))
    assert run(lab, lab.mock("disk=nth-flush-ignored")).verdict == "violation"


def test_slow_start_over_tcp(lab):
    port = lab.free_port()
    assert run(lab, f"sleep 0.3; {lab.mock(address=port)}", uri=f"nbd://127.0.0.1:{port}")


def test_qcow2_loses_only_what_it_may(lab):
    lab.run("qemu-img create -f qcow2 disk.qcow2 64M")
    result = run(
        lab,
        f"qemu-nbd -k {lab.socket} -x a {lab.folder}/disk.qcow2",
        uri=f"nbd+unix:///a?socket={lab.socket}",
        crashes=15,
    )
    assert result
    assert result.tested.unflushed_writes_lost


def test_a_cache_that_lost_something_needs_no_warning(lab):
    result = run(lab, lab.nbdkit(), crashes=15)
    assert result
    assert result.tested.unflushed_writes_lost
    assert result.warnings == ()


def test_a_server_without_a_cache_passes_with_flush_untested(lab):
    result = run(lab, f"nbdkit -f -U {lab.socket} file {lab.image}", crashes=45)
    assert result
    assert [w for w in result.warnings if w.startswith("flush went untested")]


@pytest.mark.parametrize(
    ("options", "crashes", "reason"),
    [
        ("", 0, "no crash"),
        ("without=flush,fua", 3, "neither flush nor FUA"),
        ("without=fua fail=3", 3, "no durable write"),
        ("hang=3", 3, "unanswered"),
    ],
)
def test_a_run_that_proves_nothing_is_undecided(lab, options, crashes, reason):
    result = run(lab, lab.mock(options), crashes=crashes, patience=4 if "hang" in options else 60)
    assert result.verdict == "undecided"
    assert reason in result.undecided.reason
    assert "probe again" in result.undecided.advice


def test_a_disk_that_cannot_be_read_after_a_crash_does_not_pass(lab):
    broken_later = f"cmp -sn 16M {lab.image} /dev/zero || exec {lab.mock('fail=0')}; {lab.mock()}"
    result = run(lab, broken_later)
    assert result.verdict == "undecided"
    assert "fails" in result.undecided.reason


def test_a_server_that_dies_by_itself_has_crashed(lab):
    result = run(lab, lab.mock("die=6"), crashes=9)
    assert result
    assert [w for w in result.warnings if "hung up by itself" in w]


def test_data_from_an_earlier_run_with_the_same_seed_hides_no_loss(lab):
    assert run(lab, lab.mock(), output=lab.history)
    before = lab.image.read_bytes()
    assert run(lab, lab.mock(), destroy_data=True)
    after = lab.image.read_bytes()
    stamped = [at for at in range(0, len(after), 512) if after.startswith(b"durcut", at)]
    assert sum(before[at : at + 512] != after[at : at + 512] for at in stamped) > len(stamped) / 2


def test_same_seed_same_workload(lab):
    def workload(seed, options):
        lab.image.write_bytes(bytes(1 << 20))
        run(lab, lab.mock(options), seed=seed, output=lab.history, overwrite=True, crashes=15)
        assert durcut.check(lab.history)
        return [line | {"time": 0} for line in lab.lines() if line.get("type") != "ok"]

    first = workload(5, "")
    assert workload(5, "jitter=1") == first
    assert workload(6, "")[1:] != first[1:]
