"""`durcut probe` itself, run in a guest on that guest's disks. One guest serves many tests.

`power off`, `power on` and `power blink` work the disk's switch, on the host. A blink empties the
disk's cache while its requests wait, so the guest cannot tell.
"""

import asyncio
import compileall
import json
import shutil
import tempfile
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
import psutil
import pytest

import durcut._cli
import durcut.checker
import durcut.harness
import durcut.model
from durcut.harness._record.logfile import LogFile
from durcut.harness._tools.programs import QEMU
from durcut.harness._vm.guest import Saved, prepare, resumed, save
from durcut.harness._vm.image import store
from durcut.harness._vm.machine import Machine
from durcut.harness._vm.rig import assembled
from durcut.harness._vm.scenario import Disk, Scenario

pytestmark = pytest.mark.timeout(1200)

PROGRAMS = {
    "durcut": """#!/bin/sh
exec 7<&0 8>&1 9>&2
mkfifo /run/status-$$
echo "$$ ${AS_USER:-0}" > /run/calls
read status < /run/status-$$
rm /run/status-$$
exit $status
""",
    "power": '#!/bin/sh\necho "power $1" > /proc/$SCRIPT/fd/1\nread done < /proc/$SCRIPT/fd/0\n',
}
SWITCH = "--crash-command 'power off' --recover-command 'power on'"
COMMON = "--seed 1 --timeout 200"


def make_tools(folder):
    """A file system with this checkout's durcut."""
    tree, ignored = folder / "tree", shutil.ignore_patterns("__pycache__", "tests")
    for package in (durcut._cli, durcut.checker, durcut.harness, durcut.model, click, psutil):
        place = tree / package.__name__.replace(".", "/")
        shutil.copytree(Path(package.__file__).parent, place, ignore=ignored)
    shutil.copy(durcut.__file__, tree / "durcut")
    shutil.copy(Path(__file__).with_name("fork_server.py"), tree)
    compileall.compile_dir(tree, quiet=1)
    (tree / "bin").mkdir()
    for name, text in PROGRAMS.items():
        (tree / "bin" / name).write_text(text)
        (tree / "bin" / name).chmod(0o755)
    store.make_file_system(tree, folder / "tools.img")
    return folder / "tools.img"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A machine in which durcut has been imported, which takes the emulator seconds."""
    folder, plain = tmp_path_factory.mktemp("tools"), prepare(Machine(), print)
    image = {"driver": "file", "filename": str(make_tools(folder)), "read-only": True}
    start = "mkdir /run/tools; mount -t ext4 -o ro $TOOLS /run/tools; python3 -S $SERVER"

    async def load():
        async with resumed(plain, folder) as running:
            disk = await running.plug("tools", image, "virtio-blk", 512)
            variables = {"TOOLS": disk, "SERVER": "/run/tools/fork_server.py"}
            ended = await running.start(start, variables, print).wait()
            assert ended.status == 0, ended.errors
            (folder / "state").unlink()
            await save(running.qemu)

    asyncio.run(load())
    plugged = ["-blockdev", json.dumps(image | {"node-name": "tools"})]
    plugged += ["-device", "virtio-blk-pci,drive=tools,serial=tools"]
    yield Saved([*plain.command, *plugged], folder)
    shutil.rmtree(folder)


@dataclass
class Ran:
    status: int
    lines: list
    errors: str

    @property
    def report(self):
        assert self.lines, self.errors
        return json.loads(self.lines[-1])


class Bench:
    def __init__(self, runner, rig):
        self.rig = rig
        self.wait = runner.run

    def boot(self):
        self.wait(self.rig.boot())

    def reboot(self):
        self.wait(self.rig.restore_disk())
        self.boot()

    def put(self, path, text):
        self.wait(self.rig.guest.put(path, text.encode()))

    def sh(self, text):
        ran = self.run(text)
        assert ran.status == 0, ran.errors
        return ran

    def run(self, text):
        return self.wait(self._run(text))

    async def _run(self, text):
        rig, heard, lines = self.rig, asyncio.Queue(), []
        script = rig.start(f"export SCRIPT=$$ PATH=$PATH:/run/tools/bin\n{text}", heard.put_nowait)
        script.answer.add_done_callback(lambda _: heard.put_nowait(None))
        while (line := await heard.get()) is not None:
            if not line.startswith("power "):
                lines.append(line)
                continue
            if line == "power blink":  # a request that died in flight would hang the guest
                rig.port.set_mode("held")
                await rig.port.drain()
            if line != "power on":
                await rig.kill_disk()
            if line == "power plug":  # of the whole machine
                await rig.guest.ask("drain")  # or else a busy host would cut the log far short
                await rig.halt()
                lines += filter(None, (heard.get_nowait() for _ in range(heard.qsize())))
                return Ran(-1, lines, "")
            if line != "power off":
                await rig.restore_disk()
            rig.port.set_mode("failing" if line == "power off" else "open")
            await rig.guest.ask("tell", script=script.number, line="done")
        ended = await script.wait()
        return Ran(ended.status, lines, ended.errors)

    def probe(self, arguments):
        return self.run(f"durcut probe {arguments} {COMMON} --json")

    def lie(self):
        """From now on, if the disk is one that does."""
        self.wait(self.rig.settle(honestly=False))

    def pull_the_plug_on(self, target, user=""):
        """Returns the log, as far as it had left the machine."""
        ran = self.run(f"""
            mkfifo /tmp/said
            {user} durcut probe {target} --manual {COMMON} 2> /tmp/said &
            exec 3< /tmp/said
            grep -q 'cut the power now' <&3
            sleep 1
            echo power plug
            wait
        """)
        assert ran.status == -1, ran.errors
        self.reboot()
        return ran.lines

    def read_back(self, target, log, user=""):
        self.sh("rm -f /tmp/log")
        self.put("/tmp/log", "\n".join(log))
        return self.run(f"{user} durcut probe {target} --read-back /tmp/log --timeout 200 --json")


@contextmanager
def guest(saved, spare_disks=(), **disk):
    scenario = Scenario(
        "probe",
        disk=Disk(size=16 << 20, **disk),
        extra_disks=dict.fromkeys(spare_disks, 16 << 20),
    )
    stack = AsyncExitStack()
    with (
        tempfile.TemporaryDirectory() as folder,
        LogFile(Path(folder, "host.jsonl"), overwrite=False) as history,
        asyncio.Runner() as runner,
    ):
        rig = assembled(scenario, saved, history, {}, Path(folder, "console.log"), print)
        try:
            bench = Bench(runner, runner.run(stack.enter_async_context(rig)))
            bench.boot()
            yield bench
        finally:
            runner.run(stack.aclose())


@pytest.fixture(scope="module")
def honest(saved):
    with guest(saved, ["SPARE"], target="plain", device="virtio-scsi") as bench:
        yield bench


def assert_tested_pass(ran, crashes):
    report = ran.report
    assert (ran.status, report["verdict"]) == (0, "consistent"), report
    assert report["tested"]["crashes"] == crashes
    assert report["tested"]["durable_writes_read_back"] > 100
    return report


def kinds(ran):
    assert (ran.status, ran.report["verdict"]) == (1, "violation"), ran.report
    return {violation["kind"] for violation in ran.report["violations"]}


# ---- Guards --------------------------------------------------------------------------------------

# Each case sets the guest up from where the one before left it. `d` is a link to the spare disk.
FORCED = "--destroy-data --crash-command 'touch /tmp/crashed'"
GUARDS = {
    "one byte of data": (
        "ln -s $SPARE d; printf x | dd of=d bs=1 seek=16777215 conv=fsync status=none",
        "d --crash-command 'touch /tmp/crashed'",
        "d holds data, at byte 16777215; pass --destroy-data",
    ),
    "a file system that is not mounted": (
        "mke2fs -qF -t ext4 $SPARE",
        "d --manual -o /tmp/never",
        "d holds data, at byte 102",
    ),
    "mounted": (
        "mount $SPARE /mnt; echo precious > /mnt/file",
        f"d {FORCED}",
        "is mounted on /mnt",
    ),
    "mounted, buffered": ("", f"d --buffered {FORCED}", "is mounted on /mnt"),
    "mounted, manual": ("", "d --manual --destroy-data -o /tmp/never", "is mounted on /mnt"),
    "a loop device over a mounted one": (
        "modprobe loop; losetup /dev/loop0 $SPARE",
        f"/dev/loop0 {FORCED}",
        "is mounted on /mnt",
    ),
    "mounted out of sight": (
        "losetup -d /dev/loop0; exec 3< /mnt/file; sleep 600 > /dev/null 2>&1 & echo $! > pid;"
        "umount -l /mnt",
        f"d {FORCED}",
        "it is mounted elsewhere, or a program holds it",
    ),
    "beneath a mounted mapping": (
        'kill $(cat pid); until dmsetup create m --table "0 32768 linear $SPARE 0"; do :; done;'
        "dmsetup mknodes; mount /dev/mapper/m /mnt",
        f"d {FORCED}",
        "/dev/dm-0 is mounted on /mnt",
    ),
    "beneath a mounted loop device": (
        "umount /mnt; dmsetup remove m; losetup /dev/loop1 $SPARE; mount /dev/loop1 /mnt",
        f"d {FORCED}",
        "/dev/loop1 is mounted on /mnt",
    ),
    "a mounted image": (
        "grep -q precious /mnt/file; umount /mnt; losetup -d /dev/loop1 || true;"
        "mke2fs -qF image 2M; losetup /dev/loop2 image; mount -t ext4 /dev/loop2 /mnt",
        f"image --buffered {FORCED}",
        "/dev/loop2 is mounted on /mnt",
    ),
    "a mounted partition": (
        "umount /mnt; printf 'o\\nn\\np\\n1\\n\\n\\nw\\n' | fdisk $SPARE;"
        "mke2fs -qF -t ext4 ${SPARE}1; mount ${SPARE}1 /mnt",
        f"d {FORCED}",
        "1 is mounted on /mnt",
    ),
    "swap": (
        "umount /mnt; mkswap ${SPARE}1; swapon ${SPARE}1",
        f"d {FORCED}",
        "is swap space",
    ),
    "read-only": ("swapoff ${SPARE}1; blockdev --setro $SPARE", f"d {FORCED}", "d is read-only"),
    "a character device": (
        "blockdev --setrw $SPARE",
        f"/dev/zero {FORCED}",
        "neither a block device nor a regular file",
    ),
}


@pytest.fixture(scope="module")
def refusals(honest):
    found = {}
    for case, (before, arguments, _) in GUARDS.items():
        honest.sh(before)
        found[case] = honest.run(f"durcut probe {arguments}")
    honest.sh("test ! -e /tmp/crashed; test ! -e /tmp/never")
    return found


@pytest.mark.parametrize("case", GUARDS)
def test_it_refuses(refusals, case):
    assert refusals[case].status == 2
    assert GUARDS[case][2] in refusals[case].errors


def test_it_refuses_a_successor_that_is_mounted(honest):
    honest.sh("mke2fs -qF -t ext4 $SPARE; mount $SPARE /mnt; truncate -s 1M /mnt/disk")
    successor = "--crash-command true --recover-command 'echo $SPARE'"
    ran = honest.run(f"durcut probe /mnt/disk {successor} --timeout 10")
    honest.sh("umount /mnt")
    assert ran.status == 2
    assert "after crash 1" in ran.errors
    assert "is mounted on /mnt" in ran.errors


# ---- An honest disk ------------------------------------------------------------------------------


def test_an_honest_device_passes_power_cuts_and_tells_its_settings(honest):
    report = assert_tested_pass(honest.probe(f"$DISK {SWITCH} --cycles 3 --destroy-data"), 3)
    assert report["tested"]["unflushed_writes_lost"]
    assert not report["warnings"]
    (disk,) = report["disks"]
    assert (disk["io"], disk["logical_sector"], disk["fua"]) == ("direct", 4096, False)
    assert disk["write_cache"] == disk["scsi_cache_type"] == "write back"


def test_a_crash_that_the_guest_cannot_notice_does_not_convict(honest):
    blinks = "--crash-command 'power blink; power blink; power blink'"
    report = assert_tested_pass(honest.probe(f"$DISK {blinks} --cycles 3 --destroy-data"), 3)
    assert any("the disk worked after --crash-command" in text for text in report["warnings"])


def test_a_failover_goes_on_with_the_device_that_is_named(honest):
    failover = "power on; dd if=$DISK of=$SPARE bs=1M status=none; echo $SPARE"
    commands = f"--crash-command 'power off' --recover-command '{failover}'"
    report = assert_tested_pass(honest.probe(f"$DISK {commands} --cycles 1 --destroy-data"), 1)
    variables = honest.rig.variables
    assert [disk["device"] for disk in report["disks"]] == [variables["DISK"], variables["SPARE"]]


def test_a_file_on_an_honest_file_system_passes_without_root(honest):
    honest.sh("mke2fs -qF -t ext4 $DISK; mount $DISK /mnt; chmod 777 /mnt")
    log = honest.pull_the_plug_on("/mnt --size 2M", "AS_USER=70")
    honest.sh("mount $DISK /mnt")
    report = assert_tested_pass(honest.read_back("/mnt", log, "AS_USER=70"), 1)
    honest.sh("umount /mnt")
    assert (report["disks"][0]["io"], report["disks"][0]["file_system"]) == ("buffered", "ext4")


def test_an_honest_device_passes_a_pulled_plug_wherever_the_log_ends(honest):
    log = honest.pull_the_plug_on("$DISK --destroy-data")
    assert_tested_pass(honest.read_back("$DISK", log[:-20]), 1)
    early = honest.read_back("$DISK", log[:200])
    assert early.status == 3
    assert "the log ends early" in early.report["undecided"]["reason"]


@pytest.mark.parametrize(
    ("options", "io", "verdict"),
    [
        ("barrier", "--buffered", "consistent"),
        ("barrier", "--direct", "consistent"),
        ("nobarrier", "--buffered", "violation"),
    ],
)
def test_a_file_system_is_only_as_good_as_its_barriers(honest, options, io, verdict):
    mount = f"mount -o {options} $DISK /mnt"
    # The file is made with barriers, or else the crash would lose all of it.
    honest.sh(f"""
        mke2fs -qF -t ext4 $DISK; mount $DISK /mnt
        dd if=/dev/zero of=/mnt/f bs=1M count=2; umount /mnt; {mount}
    """)
    recover = f"--recover-command 'umount /mnt; power on; {mount}'"
    ran = honest.probe(f"/mnt/f {io} --crash-command 'power off' {recover} --cycles 2")
    honest.sh("umount /mnt")
    assert ran.report["verdict"] == verdict, ran.report
    assert ("nobarrier" in ran.report["disks"][0]["mount_options"]) == (options == "nobarrier")


# ---- Disks that lie ------------------------------------------------------------------------------


def test_a_device_that_ignores_flush_is_convicted_both_ways(saved):
    with guest(saved, target="ignores-flush", sector=512) as liar:
        liar.lie()
        assert "lost-flushed-write" in kinds(liar.probe(f"$DISK {SWITCH}"))
        log = liar.pull_the_plug_on("$DISK --destroy-data")
        assert "lost-flushed-write" in kinds(liar.read_back("$DISK", log))


def test_fua_is_real_so_a_device_that_drops_it_is_convicted(saved):
    if not QEMU.version().startswith("7.2"):
        pytest.skip("it is QEMU 7.2 whose NVMe drops FUA")
    with guest(saved, target="plain", device="nvme") as liar:
        ran = liar.probe(f"$DISK {SWITCH}")
    assert kinds(ran) == {"lost-fua-write"}
    assert ran.report["disks"][0]["fua"]
