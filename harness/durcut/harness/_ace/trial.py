"""Runs workloads in one guest: each on a new file system, across a crash and a rollback."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._vm.errors import Inconclusive
from .._vm.rig import Rig
from .promises import Tree, breaches
from .workloads import SYNC, Workload

FILESYSTEMS = {"ext4": 16 << 20, "xfs": 300 << 20}  # and the size of the disk
_PROGRAM = Path(__file__).parents[1] / "_vm/inside/tree.py"


class _CallFailed(Inconclusive):
    pass


@dataclass(frozen=True)
class Trial:
    breaches: list[str]
    can_fail: bool  # it would have, had all of its steps been lost
    pages_rolled_back: int


def judge(workload: Workload, base: Tree, trees: Sequence[Tree], found: Tree) -> list[str]:
    """The base was synced, so what the steps left alone of it is promised too."""
    return breaches([SYNC, *workload.steps], [base, *trees], found)


class Bench:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._answers: asyncio.Queue[str] = asyncio.Queue()

    async def start(self, filesystem: str) -> None:
        await self._rig.boot()
        await self._rig.guest.put("/work/tree.py", _PROGRAM.read_bytes())
        command = f'exec python3 tree.py "$DISK" {filesystem}'
        self._script = self._rig.start(command, self._answers.put_nowait)
        self._script.answer.add_done_callback(lambda _: self._answers.put_nowait(""))

    async def run(self, workload: Workload, *, roll_back: bool) -> Trial:
        rig = self._rig
        base = await self._call("format", workload.base)
        await rig.settle(honestly=False)
        snapshot = rig.snapshot("primary") if roll_back else None
        trees = await self._call("perform", workload.steps)

        await rig.kill_disk()
        rig.port.set_mode("failing")  # so unmounting saves nothing
        await self._ask("unmount")
        pages = snapshot.roll_back() if snapshot else 0
        rig.target.behave(honestly=True)
        await rig.restore_disk()
        await rig.read_back()
        rig.port.set_mode("open")
        try:
            found = judge(workload, base, trees, await self._call("recover"))
        except _CallFailed as failure:
            found = [f"the file system does not recover: {failure}"]
        await rig.port.flush()
        return Trial(found, bool(judge(workload, base, trees, base)), pages)

    async def _call(self, *call: object) -> Any:
        return await self._rig.while_served(self._ask(*call))

    async def _ask(self, *call: object) -> Any:
        await self._rig.guest.ask("tell", script=self._script.number, line=json.dumps(call))
        if not (line := await self._answers.get()):
            raise Inconclusive(f"in the guest: {(await self._script.wait()).errors}")
        answer = json.loads(line)
        if "error" in answer:
            raise _CallFailed(answer["error"])
        return answer["result"]
