"""A crash at each persistence point of a workload, and then at each of the recovery."""

import ast
from itertools import count
from pathlib import Path

import pytest

from durcut.model._anchor import core
from durcut.model._anchor.core import LOGS, Enclave, Geometry, Phase
from durcut.model._anchor.sim import SYSTEM
from durcut.model._anchor.sim.choices import Advance, Client, Compact, PowerFails, Stabilise
from durcut.model._sim import Run
from durcut.model._sim.hypothesis import explore
from durcut.model._trusted import KEEP_ALL, LOSE_ALL, Counters, Crash, Storage

KEY = bytes(16)
COMMIT = [Client("commit"), *[Advance()] * 12]
WORKLOAD = [
    *[Client("begin"), Client("write", 0), Client("allocate"), *COMMIT],
    *[Client("begin"), Client("write", 1), Client("abort")],
    *[Compact()] * 3,
    *[Client("begin"), Client("write", 0), Client("allocate"), Client("free", 1), *COMMIT],
    *[Compact()] * 4,
    *[Client("begin"), Client("write", 2), *COMMIT],
]


def until_crash(run, choices, eager):
    """Eager counters are stable after each step, and the others only when they are awaited."""
    crashes = run.world.counts["crashes"]
    for choice in choices:
        yield choice
        if run.world.counts["crashes"] > crashes:
            return
        yield from map(Stabilise, LOGS if eager else ())


def crash_twice(name, first, second, eager):
    run = Run(SYSTEM, name)

    def schedule():
        yield PowerFails(first, luck=first + second)
        yield from until_crash(run, WORKLOAD, eager)
        if run.world.counts["crashes"]:
            yield PowerFails(second, luck=first + second + 1)
            yield from until_crash(run, [Advance()] * 8, eager)
        run.crashes = run.world.counts["crashes"]

    return run.play(schedule())


def sweep(name, eager):
    for first in count():
        for second in count():
            yield (run := crash_twice(name, first, second, eager))
            if run.crashes < 2:
                break
        if not run.crashes:
            return


@pytest.mark.parametrize("eager", [False, True])
def test_no_two_crashes_break_a_promise(eager):
    runs = list(sweep("repaired", eager))
    assert [run.tell(name) for run in runs for name in run.failures] == []
    calm = Run(SYSTEM)
    storage = calm.world.machine.storage
    before = storage.points
    calm.play(WORKLOAD, conclude=False)
    assert sum(run.crashes == 1 for run in runs) == storage.points - before > 90
    reached = {state for run in runs for state in run.world.reached}
    assert reached >= {"torn-object", "undone", "redone", "crash-in-repair", "crash-in-compaction"}
    assert "Switch" in [step["action"] for step in runs[-1].world.steps]


@pytest.mark.parametrize("name", ["c6-latest-hashes", "c7-copy-once", "no-flush-in-recovery"])
def test_the_sweep_convicts_a_broken_core(name):
    assert any("NoFalseAlarm" in run.failures for run in sweep(name, eager=True))


def test_hypothesis_finds_no_fault_on_real_files():
    reached = explore(SYSTEM, fixed={"medium": "folder", "attacks": 6}, examples=8)
    assert reached["attack-detected"]


def test_hypothesis_finds_no_fault_in_memory():
    reached = explore(SYSTEM, fixed={"medium": "memory"}, examples=40)
    assert reached["undone"] and reached["crash-in-compaction"]


def test_hypothesis_convicts_a_broken_core():
    with pytest.raises(AssertionError, match="NoFalseAlarm breaks"):
        explore(SYSTEM, "c6-latest-hashes", {"medium": "memory"}, only="NoFalseAlarm", examples=300)


def drive(enclave):
    while step := enclave.next_step():
        step.wait_and_run()
    return enclave


def test_a_crash_leaves_a_new_pool_whole_or_unmade():
    for point in count():
        storage, counters = Storage(), Counters()
        storage.crash_after(point)
        try:
            Enclave(storage, counters, KEY).create(Geometry(2, 8), b"root")
            break
        except Crash:
            storage.crash(KEEP_ALL)
            counters.crash()
            assert not Enclave(storage, counters, KEY).created
    storage.crash(LOSE_ALL)
    counters.crash()
    assert point > 5
    assert drive(Enclave(storage, counters, KEY)).read(0) == b"root"


def test_a_mark_that_outlived_only_the_process_is_flushed_before_the_redo():
    storage, counters = Storage(), Counters()
    enclave = Enclave(storage, counters, KEY)
    enclave.create(Geometry(2, 8), b"root")
    enclave.begin().wait_and_run()
    oid = drive(enclave).allocate(b"new")
    enclave.commit()
    while enclave.phase != Phase.MARKED:
        enclave.next_step().wait_and_run()

    counters.crash()  # the process dies, and the next one can read the unflushed mark
    enclave = Enclave(storage, counters, KEY)
    while enclave.phase != Phase.REDONE:
        enclave.next_step().wait_and_run()

    lines = []

    def keep_each_line(versions):
        lines.append(versions)
        return versions - 1

    storage.crash(keep_each_line)
    assert len(lines) == 1  # so the mark was not at stake
    counters.crash()
    assert drive(Enclave(storage, counters, KEY)).read(oid) == b"new"


def test_the_core_imports_no_io_clock_or_randomness():
    pure = {"collections", "collections.abc", "enum", "msgspec", "typing"}
    sources = [file.read_text() for file in Path(core.__file__).parent.glob("*.py")]
    imported = set()
    for node in ast.walk(ast.parse("\n".join(sources))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level != 1:
            imported.add(node.module)
    assert imported == pure | {"_trusted"}
