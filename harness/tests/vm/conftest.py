import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

# The least that keeps a promise: each acknowledged number is in the block of that number.
RAW = {
    "run": """
        for n in $(seq $((BOOT * 100)) $((BOOT * 100 + 99))); do
            echo "block $n" | dd of=$DISK bs=4096 seek=$n conv=sync,fsync status=none
            echo $n
        done
    """,
    "check": """
        for n in $(cat $ACKS); do
            dd if=$DISK bs=4096 skip=$n count=1 status=none | grep -q "block $n"
        done
    """,
}


class User:
    """Runs `durcut` in a folder of its own, and marks each process that comes of that."""

    def __init__(self, folder):
        self.folder = folder
        self.mark = uuid.uuid4().hex

    def scenario(self, tables="", faults="power-cut at ack 3", **scripts):
        lines = [f"faults = {json.dumps(faults)}", tables, "[scripts]"]
        lines += [f"{name} = {json.dumps(text)}" for name, text in (RAW | scripts).items()]
        (self.folder / "mine.toml").write_text("\n".join(lines))
        return "mine.toml"

    def start(self, *arguments, program="durcut", **options):
        return subprocess.Popen(
            [Path(sys.executable).with_name(program), *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"TEST_MARK": self.mark},
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options,
        )

    def durcut(self, *arguments):
        process = self.start(*arguments)
        stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def vm(self, *arguments):
        done = self.durcut("vm", *arguments, "--seed", 1, "-o", "out", "--force", "--json")
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TEST_MARK") == self.mark:
                    found.append(process)
        return found

    def wait_until(self, condition):
        deadline = time.monotonic() + 240
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return found

    def running(self, word):
        """The processes with this word among their arguments."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found += [process] * (word in process.cmdline())
        return found


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    yield user
    try:
        user.wait_until(lambda: not user.processes())
    finally:
        for process in user.processes():
            with suppress(psutil.Error):
                process.kill()
