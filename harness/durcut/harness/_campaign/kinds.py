"""The three campaigns: simulator seeds, a scenario's seeds, and file-system workloads."""

import asyncio
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from durcut import checker
from durcut.model._rollbaccine.broken import CORES
from durcut.model._rollbaccine.sim.hard_states import HARD_STATES
from durcut.model._rollbaccine.sim.trial import ReplicatorTrial
from durcut.model._sim.search import search

from .._ace.trial import Bench, Trial
from .._ace.workloads import workload
from .._nbd.errors import CONNECTION_LOST, ProtocolError, cause
from .._record.logfile import LogFile
from .._vm import run as vm
from .._vm.errors import DiskRefuses, Inconclusive
from .._vm.guest import Saved, prepare
from .._vm.machine import CONSOLE
from .._vm.rig import assembled
from .._vm.scenario import Scenario
from .campaign import Campaign, Finding


def _contents(folder: Path) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@dataclass(frozen=True)
class Simulations(Campaign):
    core: str
    batch = 100

    def run(self, jobs: Sequence[int]) -> list[Finding]:
        return [self._simulate(seed) for seed in jobs]

    def _simulate(self, seed: int) -> Finding:
        found = search(ReplicatorTrial(CORES[self.core]), range(seed, seed + 1))
        counts = {"requests": found.counts["requests"], **+found.reached}
        if not found.broken and not found.unjudged:
            return Finding(seed, "passed", counts=counts)
        assert found.run
        with tempfile.TemporaryDirectory(prefix="durcut-") as folder:
            found.run.write(Path(folder))
            files = _contents(Path(folder))
        if not found.broken:
            return Finding(seed, "undecided", [], found.unjudged, counts, files)
        summary = f"{found.broken}: {found.run.failures[found.broken]}"
        return Finding(seed, "failed", [found.broken], summary, counts, files)

    def doubt(self, counts: Mapping[str, int]) -> str:
        unreached = [name for name in HARD_STATES if not counts.get(name)]
        return f"no run reached {', '.join(unreached)}; try more --runs" if unreached else ""


@dataclass(frozen=True)
class _InGuests(Campaign):
    scenario: Scenario

    @property
    def can_overlap(self) -> bool:
        return self.scenario.disk.is_private

    def prepare(self, say: Callable[[str], None]) -> None:
        prepare(self.scenario.machine, say)

    @property
    def saved(self) -> Saved:
        return prepare(self.scenario.machine, lambda _: None)


@dataclass(frozen=True)
class Scenarios(_InGuests):
    def run(self, jobs: Sequence[int]) -> list[Finding]:
        return [self._play(seed) for seed in jobs]

    def _play(self, seed: int) -> Finding:
        with tempfile.TemporaryDirectory(prefix="durcut-") as folder:
            outcome = asyncio.run(vm.run(self.scenario, self.saved, seed, Path(folder)))
            counts = {"acknowledgements checked": outcome.checked}
            if outcome.verdict == "holds":
                return Finding(seed, "passed", counts=counts)
            summary = "\n".join(outcome.reasons)
            files = _contents(Path(folder))
        return Finding(
            seed,
            "failed" if outcome.broken else "undecided",
            outcome.broken,
            summary,
            counts,
            files,
        )


@dataclass(frozen=True)
class Workloads(_InGuests):
    """The scenario gives the machine, the disk, and the time for one workload."""

    filesystem: str
    length: int
    roll_back: bool
    batch = 20

    def run(self, jobs: Sequence[int]) -> list[Finding]:
        return asyncio.run(self.try_all(self.saved, jobs))

    async def try_all(self, saved: Saved, jobs: Sequence[int]) -> list[Finding]:
        findings: list[Finding] = []
        while left := jobs[len(findings) :]:
            with tempfile.TemporaryDirectory(prefix="durcut-") as folder:
                await self._in_one_guest(saved, left, Path(folder), findings)
        return findings

    async def _in_one_guest(
        self, saved: Saved, jobs: Sequence[int], folder: Path, findings: list[Finding]
    ) -> None:
        """Returns early if a job leaves the guest or the disk unfit for the next."""
        at_fault, history, patience = jobs[0], folder / vm.HISTORY, self.scenario.timeout
        try:
            with ExitStack() as files:
                log = files.enter_context(LogFile(history, overwrite=False))
                async with (
                    asyncio.timeout(patience) as clock,
                    assembled(
                        self.scenario, saved, log, {}, folder / CONSOLE, lambda _: None
                    ) as rig,
                ):
                    bench = Bench(rig)
                    await bench.start(self.filesystem)
                    for at_fault in jobs:
                        clock.reschedule(asyncio.get_running_loop().time() + patience)
                        steps = workload(self.length, at_fault)
                        await rig.port.drain()
                        files.close()
                        log = files.enter_context(LogFile(history, overwrite=True))
                        rig.restart_history(log, {"workload": str(steps)})
                        trial = await bench.run(steps, roll_back=self.roll_back)
                        findings.append(self._judge(at_fault, trial, folder))
                    clock.reschedule(None)
        except DiskRefuses as refusal:
            violations = checker.check(history).violations[:1]
            broken = [*["history"] * len(violations), "availability"]
            reasons = [*(found.summary for found in violations), str(refusal)]
            findings.append(self._unpassed(at_fault, broken, reasons, folder))
        except (Inconclusive, ProtocolError, *CONNECTION_LOST) as error:
            if not findings or findings[-1].job != at_fault:
                reason = f"no end within {patience:g} s" * (type(error) is TimeoutError)
                findings.append(self._unpassed(at_fault, [], [reason or cause(error)], folder))

    def _judge(self, job: int, trial: Trial, folder: Path) -> Finding:
        history = checker.check(folder / vm.HISTORY)
        broken = ["history"] * bool(history.violations) + ["application"] * bool(trial.breaches)
        reasons = [*trial.breaches, *(found.summary for found in history.violations[:1])]
        if history.undecided:
            reasons.append(history.undecided.reason)
        if reasons:
            return self._unpassed(job, broken, reasons, folder)
        counts = {
            "workloads that could have failed": int(trial.can_fail),
            "pages rolled back": trial.pages_rolled_back,
            "durable writes read back": history.tested.durable_writes_read_back,
        }
        return Finding(job, "passed", counts=counts)

    def _unpassed(self, job: int, broken: list[str], reasons: list[str], folder: Path) -> Finding:
        summary = "\n".join([str(workload(self.length, job)), *reasons])
        files = _contents(folder)
        return Finding(job, "failed" if broken else "undecided", broken, summary, files=files)

    def doubt(self, counts: Mapping[str, int]) -> str:
        if not counts.get("workloads that could have failed"):
            return "no workload had anything to lose"
        if self.roll_back and not counts.get("pages rolled back"):
            return "no rollback changed anything"
        return ""
