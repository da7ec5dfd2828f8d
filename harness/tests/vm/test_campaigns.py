import json
import shlex
import shutil
import signal
import subprocess

import pytest

RUNS = 201  # three batches, of which an interruption keeps the first
SIM = ("campaign", "sim", "--runs", RUNS, "-o", "out", "--json")
FAILING_WORKLOADS = ("campaign", "ace", "--target", "plain", "--sample", 2, "-j", 1)


def results(user):
    return [json.loads(line) for line in (user.folder / "out/results.jsonl").open()][1:]


def totals(stdout):
    return json.loads(stdout.splitlines()[-1])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_campaign_resumes_and_runs_each_job_once(user, number):
    process = user.start(*SIM, "-j", 1)
    process.stdout.readline()
    process.send_signal(number)
    process.communicate()
    done = len(results(user))
    with (user.folder / "out/results.jsonl").open("a") as torn:
        torn.write('{"job":19')

    other = user.durcut(*SIM, "--seed", 1)
    assert (other.returncode, "of another campaign" in other.stderr) == (2, True)
    resumed = user.durcut(*SIM)
    assert 0 < done == totals(resumed.stdout)["resumed"] < RUNS
    assert (resumed.returncode, totals(resumed.stdout)["passed"]) == (0, RUNS)
    assert sorted(result["job"] for result in results(user)) == list(range(RUNS))
    finished = user.durcut(*SIM)
    assert (finished.returncode, "has finished" in finished.stderr) == (2, True)


def test_too_few_seeds_are_no_pass(user):
    done = user.durcut("campaign", "sim", "--runs", 1, "-o", "out")
    assert (done.returncode, "no run reached" in done.stdout) == (3, True)


@pytest.mark.parametrize(
    "campaign",
    [
        FAILING_WORKLOADS,
        ("campaign", "vm", "mine.toml", "--target", "ignores-flush", "--runs", 1),
        ("campaign", "sim", "--core", "r1-fence-on-ballot", "--runs", 100),
    ],
)
def test_a_failure_leaves_its_history_and_a_command_that_repeats_it(user, campaign):
    user.scenario()
    assert user.durcut(*campaign, "-o", "out").returncode == 1
    folder = next(
        folder
        for folder in sorted((user.folder / "out/failures").iterdir())
        if user.durcut("check", folder / "history.jsonl", "--model", "strict").returncode == 1
    )
    program, *arguments = shlex.split((folder / "repeat.sh").read_text())
    assert (program, user.durcut(*arguments, "-o", "again").returncode) == ("durcut", 1)


def test_jobs_on_one_export_take_turns(user):
    (user.folder / "one.img").write_bytes(bytes(8 << 20))
    serve = ("--serve", 'flock -n one.img nbdkit -f -U "$SOCKET" file one.img', "--destroy-data")
    done = user.durcut("campaign", "vm", user.scenario(), *serve, "--runs", 2, "-o", "out")
    assert (done.returncode, "2 passed" in done.stdout) == (0, True), done


def test_a_job_that_ran_out_of_time_is_resumed_with_more(user):
    campaign = ("campaign", "vm", user.scenario(), "--target", "plain", "--runs", 1, "-o", "out")
    assert user.durcut(*campaign, "--timeout", "10ms").returncode == 3
    assert user.durcut(*campaign).returncode == 0
    assert not list(user.folder.glob("out/failures/*"))


def test_a_killed_worker_takes_even_a_stuck_replicator_along(user):
    process = user.start("campaign", "vm", user.scenario(run="sleep 9999"), "-j", 1, "-o", "out")

    user.wait_until(lambda: user.running("-incoming"))
    (supervisor,) = (each for each in user.running("serve") if each.cmdline()[2] == "-m")
    (worker,) = user.running("--multiprocessing-fork")
    supervisor.suspend()
    worker.kill()
    assert process.wait() == 2
    user.wait_until(lambda: not user.processes())


@pytest.fixture
def cluster(user):
    """A real scheduler and two workers, each a process."""
    quiet = {"program": "dask", "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    found = user.folder / "scheduler.json"
    processes = [user.start("scheduler", *local, "--port", 0, "--scheduler-file", found, **quiet)]
    user.wait_until(lambda: found.exists() and found.read_text().strip().endswith("}"))
    address = json.loads(found.read_text())["address"]
    for _ in range(2):
        alone = ("--nthreads", 1, "--no-nanny", "--local-directory", user.folder)
        processes.append(user.start("worker", address, *local, *alone, **quiet))
    yield address, processes
    for process in processes:
        process.kill()
        process.wait()


def test_a_campaign_on_dask_outlives_a_worker_and_not_its_scheduler(user, cluster):
    """One test, since a cluster takes longer to start than either half."""
    address, (scheduler, *workers) = cluster

    def hosts():
        parents = {each.pid for guest in user.running("-incoming") for each in guest.parents()}
        return [worker for worker in workers if worker.pid in parents]

    arguments = ("ace", "--sample", 2, "--target", "plain", "-o", "out", "--json")
    process = user.start("campaign", *arguments, "--scheduler", address)
    user.wait_until(hosts)[0].kill()
    stdout, stderr = process.communicate()
    assert (process.returncode, totals(stdout)["failed"]) == (1, 2), stderr
    assert len(results(user)) == len(list(user.folder.glob("out/failures/*/history.jsonl"))) == 2

    shutil.rmtree(user.folder / "out")
    process = user.start(*SIM, "--runs", 100_000, "--scheduler", address)
    process.stdout.readline()
    scheduler.kill()
    _, stderr = process.communicate()
    assert (process.returncode, "the scheduler has gone" in stderr) == (2, True), stderr
    assert results(user)
