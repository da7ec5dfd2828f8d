"""Faults that must strike where they matter, and servers that do not come back from them."""

import json

import pytest

PLAIN = ("--target", "plain")
NBDKIT = 'exec nbdkit -f -U "$SOCKET" file "$IMAGE"'
WRITE = 'echo "block $n" | dd of=$DISK bs=4096 seek=$n conv=sync,fsync status=none; echo $n'


def once_restarted(command):
    """A server that does this at its second start only."""
    second = f'echo >> starts; if [ "$(wc -l < starts)" = 2 ]; then {command}; fi'
    return "--serve", f"{second}; {NBDKIT}"


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("echo bad journal; exit 7", "| bad journal"),
        (f"{NBDKIT} --filter=error error-pread-rate=1", "fails to read what was written"),
    ],
)
def test_a_server_that_does_not_come_back_is_refused(user, command, reason):
    status, told = user.vm(user.scenario(check="true"), *once_restarted(command))
    assert (status, told["verdict"], told["history"]["verdict"]) == (1, "refused", "consistent")
    assert reason in told["refusal"]


@pytest.mark.parametrize("script", ["run", "check"])
def test_a_server_that_dies_by_itself_is_no_pass_and_no_long_wait(user, script):
    waits = f"n=1; {WRITE}; echo waiting > /dev/ttyS0; sleep 9999"
    process = user.start("vm", user.scenario(**{script: waits}), *PLAIN, "-o", ".", "--json")
    console = user.folder / "console.log"
    user.wait_until(lambda: console.exists() and "waiting" in console.read_text())
    (server,) = (each for each in user.processes() if each.name() == "nbdkit")
    server.kill()
    (doubt,) = json.loads(process.communicate()[0])["undecided"]
    assert (process.returncode, "went away by itself" in doubt) == (3, True)


def test_a_workload_that_trips_over_a_live_attack_is_not_bad_input(user):
    notices = f"""
        n=1; {WRITE}
        while dd if=$DISK bs=4096 skip=1 count=1 iflag=direct | grep -q block; do :; done
        exit 1
    """
    scenario = user.scenario(run=notices, faults="live-rollback at ack 1")
    status, told = user.vm(scenario, "--serve", NBDKIT)
    assert (status, told["broken"]) == (1, ["history"])


def test_a_live_attack_at_the_end_is_followed_by_a_power_cut_there(user):
    scenario = user.scenario(run=f"n=1; {WRITE}", faults="live-corrupt at end")
    _, told = user.vm(scenario, "--serve", NBDKIT)
    assert (told["broken"], told["undecided"]) == (["history", "application"], [])


def test_a_fork_waits_for_a_slow_guest(user):
    slow = f"n=1; {WRITE}; sleep 4; for n in $(seq 2 99); do {WRITE}; done"
    _, told = user.vm(user.scenario(run=slow, faults="second-primary at ack 1"), *PLAIN)
    assert told["broken"] == ["history", "application"]


def test_a_fork_of_an_idle_disk_is_no_pass(user):
    scenario = user.scenario(run=f"n=1; {WRITE}", faults="second-primary at end")
    status, told = user.vm(scenario, *PLAIN)
    assert (status, "asked nothing more" in told["undecided"][0]) == (3, True)


def test_a_servers_recovery_is_cut_short_once_it_has_begun(user):
    # It empties the disk before it writes it anew, which only a kill in between can show.
    unsafe = """
        sleep 1; cp "$IMAGE" copy
        dd if=/dev/zero of="$IMAGE" bs=1M count=1 conv=notrunc; sleep 99; cp copy "$IMAGE"
    """.strip()
    scenario = user.scenario(faults="crash-in-recovery at ack 2")
    _, told = user.vm(scenario, *once_restarted(unsafe))
    assert told["broken"] == ["history", "application"]


def test_a_users_server_replaces_a_scenarios_control(user):
    scenario = user.scenario("[disk]\ntarget = 'ignores-flush'")
    assert user.vm(scenario, "--serve", NBDKIT)[1]["verdict"] == "holds"


def test_fio_acknowledges_nothing_that_a_failing_disk_refused(user):
    status, told = user.vm("fio", *PLAIN, "--fault", "crash at write 150")
    assert (status, told["application"]["checked"]) == (0, 2), told
