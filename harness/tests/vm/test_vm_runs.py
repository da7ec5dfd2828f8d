"""`durcut vm` on real guests. The claims of `guest-runs` cover the bundled workloads."""

import json
import shlex
import shutil
import signal
import subprocess

import pytest

from durcut.harness._vm.image import kernel, store

PLAIN = ("--target", "plain")
QEMU_NBD = 'exec qemu-nbd --persistent --format raw --socket "$SOCKET" "$IMAGE"'


def events(user):
    return [json.loads(line) for line in (user.folder / "out/history.jsonl").open()]


def test_a_fault_falls_just_after_its_flush_and_the_last_acknowledgement_is_heard(user):
    status, told = user.vm(user.scenario(faults="power-cut at flush 7"), *PLAIN)
    assert (status, told["verdict"], told["application"]["verdict"]) == (0, "holds", "kept")
    era = events(user)[: [event.get("type") for event in events(user)].index("crash")]
    requests = [event["op"] for event in era if "op" in event and "by" not in event]
    assert (requests.count("flush"), requests[-1]) == (7, "flush")
    assert (user.folder / "out/acks.txt").read_text().split()[:6] == [*map(str, range(100, 106))]


def test_the_application_alone_can_be_at_fault(user):
    forgets_to_flush = """
        echo "block 1" | dd of=$DISK bs=4096 seek=1 conv=sync oflag=direct status=none
        echo 1
    """
    status, told = user.vm(user.scenario(run=forgets_to_flush, faults="crash at end"), *PLAIN)
    assert (status, told["broken"], told["history"]["verdict"]) == (
        1,
        ["application"],
        "consistent",
    )


@pytest.mark.parametrize("fault", ["corrupt", "partial-rollback", "live-rollback"])
def test_the_history_convicts_though_the_application_looks_away(user, fault):
    status, told = user.vm(user.scenario(check="true", faults=f"{fault} at ack 4"), *PLAIN)
    assert (status, told["broken"]) == (1, ["history"])


def test_the_printed_command_repeats_a_failure_on_a_users_own_server(user):
    _, first = user.vm(user.scenario(), "--serve", QEMU_NBD, "--fault", "rollback at ack 2..9")
    again = user.durcut(*shlex.split(first["command"])[1:], "-o", "again")
    assert first["broken"] == ["history", "application"]
    assert again.returncode == 1
    assert first["story"][0] in again.stdout


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"run": "true"}, "the workload ended at ack 0, before `power-cut at ack 3`"),
        ({"run": "true", "faults": "power-cut at end"}, "nothing was acknowledged"),
        ({"run": "seq 5; sleep 99", "check": "true"}, "no durable write to $DISK was read back"),
        ({"run": "seq 5; sleep 99", "check": "true", "faults": "rollback"}, "changed nothing"),
        ({"run": "echo c > /proc/sysrq-trigger"}, "the guest has died"),
    ],
)
def test_a_run_that_tested_nothing_is_no_pass(user, changes, reason):
    status, told = user.vm(user.scenario(**changes), *PLAIN)
    assert (status, told["verdict"]) == (3, "undecided")
    assert reason in told["undecided"][0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"check": "echo always; false"},
            "before any fault, `check` exited with status 1\n  | always",
        ),
        ({"check": "[ $BOOT = 1 ] || no-such-program"}, "no-such-program: not found"),
        ({"tables": "[guest]\nmodules = ['no-such']"}, "cannot load the module no-such"),
    ],
)
def test_a_faulty_scenario_is_bad_input_and_no_violation(user, changes, message):
    status, told = user.vm(user.scenario(**changes), *PLAIN)
    assert (status, told["verdict"]) == (2, "error")
    assert message in told["error"]


def test_a_hung_guest_times_out_and_keeps_its_console(user):
    hangs = "echo last words > /dev/ttyS0; sleep 9999"
    console = user.folder / "out/console.log"
    for seconds in (8, 32, 128):  # on a busy host, the time may be up before the guest has spoken
        status, told = user.vm(user.scenario(run=hangs), *PLAIN, "--timeout", seconds)
        assert (status, told["undecided"]) == (3, [f"no end within {seconds} s; see console.log"])
        assert user.processes() == []
        if console.exists() and "last words" in console.read_text():
            return
    pytest.fail("the console was not kept")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_command(user, number):
    hangs = "echo running > /dev/ttyS0; sleep 9999"
    process, console = user.start("vm", user.scenario(run=hangs), "-o", "."), "console.log"
    user.wait_until(lambda: any("running" in log.read_text() for log in user.folder.glob(console)))
    assert {"qemu-system-x86_64"} <= {each.name() for each in user.processes()}
    process.send_signal(number)
    assert process.wait() in (128 + number, -number)
    user.wait_until(lambda: not user.processes())


def test_an_export_that_holds_data_is_left_alone(user):
    disk = user.folder / "precious.img"
    disk.write_bytes(content := bytes(1 << 20) + b"data".ljust(7 << 20, b"\0"))
    serve = ("--serve", 'nbdkit -f -U "$SOCKET" file precious.img')
    status, told = user.vm(user.scenario(), *serve)
    assert (status, disk.read_bytes()) == (2, content)
    assert "--destroy-data" in told["error"]
    assert user.vm("mine.toml", *serve, "--destroy-data")[0] == 0


def test_a_users_own_kernel_module_and_extra_disk(user, monkeypatch):
    default = kernel.kernel(kernel.DEFAULT, None, print)
    shutil.copy(default / "vmlinuz", user.folder / "bzImage")
    dump = ["/usr/sbin/debugfs", "-R", "rdump / .", default / "modules.img"]
    subprocess.run(dump, cwd=user.folder, check=True, capture_output=True)
    (module,) = user.folder.glob("*/kernel/drivers/md/dm-zero.ko")
    release = module.relative_to(user.folder).parts[0]
    module.rename(user.folder / "mine.ko")
    # The root file system is shared, and the rest is not worth keeping.
    (guest := user.folder / "cache/guest").mkdir(parents=True)
    for system in store.home().glob("system-*"):
        (guest / system.name).symlink_to(system)
    monkeypatch.setenv("DURCUT_CACHE", str(guest.parent))

    tables = f"""
        [guest]
        kernel = "bzImage"
        kernel_modules = "{release}"
        modules = ["mine.ko"]
        [disk]
        sector = 512
        [extra_disks]
        NOTES = "1M"
    """
    notes = """
        dmsetup targets | grep zero
        [ $BOOT = 1 ] && echo kept | dd of=$NOTES conv=fsync
        head -c4 $NOTES | grep kept
    """
    status, told = user.vm(user.scenario(tables, recover=notes), *PLAIN)
    assert (status, told["story"][-1][:6]) == (0, "boot 2"), told
    shutil.rmtree(guest)
