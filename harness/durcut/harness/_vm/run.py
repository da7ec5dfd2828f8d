"""One run of a scenario, from a folder for its files to its verdicts."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from durcut import checker

from .._nbd.errors import CONNECTION_LOST, ProtocolError, cause
from .._record.logfile import LogFile
from .errors import DiskRefuses, Inconclusive
from .guest import Saved
from .machine import CONSOLE
from .outcome import Outcome
from .play import Play
from .probing import probe
from .rig import assembled
from .scenario import Scenario

HISTORY, GUEST_HISTORY, ACKS = "history.jsonl", "guest-history.jsonl", "acks.txt"
FILES = (HISTORY, GUEST_HISTORY, ACKS, CONSOLE)


async def run(
    scenario: Scenario,
    saved: Saved,
    seed: int,
    folder: Path,
    on_step: Callable[[str], None] = lambda _: None,
) -> Outcome:
    """Leaves some of `FILES` in the folder. Raises `SetupError`."""
    outcome = Outcome(seed, folder)

    def say(step: str) -> None:
        outcome.story.append(step)
        on_step(step)

    try:
        async with asyncio.timeout(scenario.timeout):
            await _drive(scenario, saved, outcome, folder, say)
    except TimeoutError:
        outcome.doubts.append(f"no end within {scenario.timeout:g} s; see {CONSOLE}")
    except Inconclusive as reason:
        outcome.doubts.append(str(reason))
    except (ProtocolError, *CONNECTION_LOST) as error:
        outcome.doubts.append(f"the run broke off: {cause(error)}")
    except DiskRefuses as refusal:
        outcome.refusal = str(refusal)
    _judge(outcome, folder)
    return outcome


async def _drive(
    scenario: Scenario, saved: Saved, outcome: Outcome, folder: Path, say: Callable[[str], None]
) -> None:
    header = {"scenario": scenario.name, "seed": outcome.seed}
    with ExitStack() as files:
        history = files.enter_context(LogFile(folder / HISTORY, overwrite=False))
        async with assembled(scenario, saved, history, header, folder / CONSOLE, say) as rig:
            if not scenario.scripts:
                log = files.enter_context(LogFile(folder / GUEST_HISTORY, overwrite=False))
                await probe(rig, log, scenario.probe_rounds, outcome.seed, say)
                return
            play = Play(rig, scenario, scenario.scripts, outcome, say)
            files.callback(_write_lines, folder / ACKS, play.acks)
            await play.run()
            if rig.port.errors:
                counts = ", ".join(f"{n} {op}" for op, n in sorted(rig.port.errors.items()))
                outcome.warnings.append(f"the server failed requests: {counts}")


def _write_lines(file: Path, lines: list[str]) -> None:
    file.write_text("".join(f"{line}\n" for line in lines), "utf-8", "surrogateescape")


def _judge(outcome: Outcome, folder: Path) -> None:
    if (folder / HISTORY).exists():
        outcome.history = checker.check(folder / HISTORY)
    if (folder / GUEST_HISTORY).exists():
        inside = outcome.guest_history = checker.check(folder / GUEST_HISTORY)
        outcome.acknowledged = outcome.checked = inside.tested.durable_writes_read_back
        if inside.violations:
            first = inside.violations[0]
            outcome.broken_promise = f"{first.kind}, block {first.block}: {first.summary}"
    for result in (outcome.history, outcome.guest_history):
        if result is not None and result.undecided:
            outcome.doubts.append(f"{Path(result.file).name}: {result.undecided.reason}")
    if outcome.broken or outcome.doubts:
        return
    if not outcome.checked:
        outcome.doubts.append("nothing was acknowledged before the last crash: place it later")
    elif outcome.history is None or not outcome.history.tested.durable_writes_read_back:
        outcome.doubts.append("no durable write to $DISK was read back after a crash")
