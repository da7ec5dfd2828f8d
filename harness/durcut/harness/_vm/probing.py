"""The probe, run in the guest against its own block device.

Its history leaves by the serial port. Between rounds only the server is killed: the probe bypasses
the guest's cache, and QEMU has none, so that is as good as a power cut.
"""

import asyncio
import json
import shlex
from pathlib import Path

import durcut.model

from .._record.logfile import LogFile
from .errors import Inconclusive
from .rig import Rig, Say

_HARNESS = Path(__file__).parents[1]
_MODULES = {
    "durcut/model/_nbd.py": Path(durcut.model.__file__).with_name("_nbd.py"),
    **{
        f"durcut/harness/{name}.py": _HARNESS / f"{name}.py"
        for name in (
            *("_nbd/errors", "_nbd/replies", "_nbd/wire"),
            *("_probe/device", "_probe/driver", "_probe/local", "_probe/payload"),
            *("_probe/settings", "_probe/sysfs", "_probe/workload"),
            *("_record/journal", "_record/logfile", "_vm/inside/probe"),
        )
    },
}


async def probe(rig: Rig, history: LogFile, rounds: int, seed: int, say: Say) -> None:
    await rig.boot()
    await rig.settle(honestly=False)
    for name, file in _MODULES.items():
        await rig.guest.put(f"/work/{name}", file.read_bytes())
    waiting: asyncio.Queue[str] = asyncio.Queue()

    def hear(line: str) -> None:
        if line.startswith("{"):
            history.append([json.loads(line)])
        else:
            waiting.put_nowait(line)

    command = ["python3", "-m", "durcut.harness._vm.inside.probe", str(seed), str(rounds)]
    script = rig.start(f'exec {shlex.join(command)} "$DISK"', hear)
    script.answer.add_done_callback(lambda _: waiting.put_nowait("ended"))
    while (wish := await waiting.get()) != "ended":
        if wish == "cut":
            await rig.kill_disk()
            rig.port.set_mode("failing")
        elif wish == "restore":
            await rig.restore_disk()
            rig.port.set_mode("open")
        else:
            say(wish)
            continue
        await rig.guest.ask("tell", script=script.number, line="done")
    if (ended := await script.wait()).status:
        raise Inconclusive(f"the probe failed in the guest: {ended.errors.strip()}")
