"""An attack that missed its target would be survived or detected by anything. These must hit."""

import contextlib

import pytest

from durcut.model._anchor import broken as anchor_cores
from durcut.model._attacks.attacks import ATTACKS
from durcut.model._attacks.cell import attack
from durcut.model._attacks.client import Client
from durcut.model._attacks.judge import judge
from durcut.model._attacks.subject import Design
from durcut.model._attacks.subjects import DESIGNS, anchor, bfs, counters, rollbaccine
from durcut.model._bfs.broken import Parts
from durcut.model._bfs.volume import Volume
from durcut.model._counters import broken as counter_cores
from durcut.model._counters.pessimistic import Pessimistic
from durcut.model._dog.core.audit import Auditor, Finding
from durcut.model._rollbaccine.broken import Core, nodes
from durcut.model._rollbaccine.core.cipher import Cipher
from durcut.model._trusted import AuthenticatedLog, Sealer
from durcut.model._trusted.log import split_entries

WINDOW = "crash in the unstable window"
ON_DISK = [name for name in ATTACKS if name not in ("fork", WINDOW)]
LOG_HEADER = 13


class Credulous(nodes.Unchecked, nodes.AnyPage):
    pass


def design(build):
    return Design("weakened", "Weakened", "weakened", build)


@pytest.fixture
def defenceless(monkeypatch):
    """Nothing is encrypted or verified, and a system that falls over has only given an error."""
    seal = Cipher.seal

    def read_log(log):
        file = log._storage.read(log.name)
        entries = list(split_entries(file))[: log.counter.stable - log.base.value]
        payloads = [log._sealer.open(entry[LOG_HEADER:], b"", "") for entry in entries]
        return payloads, sum(map(len, entries))

    def seal_page(cipher, block, ballot, index, data):
        entry = seal(cipher, block, ballot, index, data)
        return type(entry)(block, entry.hash, data or entry.page)

    @contextlib.contextmanager
    def noting_errors(client, key_read=-1):
        try:
            yield
        except Exception as error:
            client.note("error", key_read, repr(error))

    monkeypatch.setattr(Sealer, "seal", lambda _, data, context: bytes(12) + data + b"t" * 16)
    monkeypatch.setattr(Sealer, "open", lambda _, sealed, context, place: sealed[12:-16])
    monkeypatch.setattr(AuthenticatedLog, "_read_stable", read_log)
    monkeypatch.setattr(Cipher, "seal", seal_page)
    monkeypatch.setattr(Cipher, "open", lambda _, block, hash, page: page)
    monkeypatch.setattr(Volume, "verified", lambda _, address, leaf, page: page)
    monkeypatch.setattr(Auditor, "audit", lambda _, trace, records: Finding("intact", len(trace)))
    monkeypatch.setattr(Client, "_noting_errors", noting_errors)


# These mislead nobody even then: recovery sorts the WAL by timestamp, Anchor's data is not in its
# logs, and what is cut off a pool or a volume does not parse.
HARMLESS = {("counters", "swap"), ("anchor", "truncate"), ("bfs-published", "truncate")}


@pytest.mark.parametrize(
    ("system", "name"),
    [
        (system, name)
        for system in ("rollbaccine", "counters", "anchor", "dog", "bfs-published")
        for name in ON_DISK
        if (system, name) not in HARMLESS
    ],
)
def test_without_its_checks_each_system_misleads_its_client(defenceless, system, name):
    assert any(judge(run).breach == "PromisesKept" for run in ATTACKS[name].runs(DESIGNS[system]))


@pytest.mark.parametrize("name", ON_DISK)
def test_bfs_owes_its_survival_to_the_replicator_s_repair(name):
    weakened = design(lambda: bfs.Files(Parts(), bfs.Replicated(Core("", node=Credulous))))
    assert any(judge(run).outcome != "survived" for run in ATTACKS[name].runs(weakened))


def table(flaw):
    return counters.Table(type("Flawed", (flaw, Pessimistic), {}), logs_reads=True)


def blocks(node):
    return rollbaccine.Blocks(rollbaccine.ReplicatedDisk(Core("", node=node), 2, 16))


@pytest.mark.parametrize(
    ("build", "name", "breach"),
    [
        (lambda: blocks(nodes.LocalRead), "fork", "PromisesKept"),
        (lambda: table(counter_cores.NoDigest), "replay", "PromisesKept"),
        (lambda: table(counter_cores.NoMark), WINDOW, "PromisesKept"),
        (lambda: table(counter_cores.NoFutureTimestamp), WINDOW, "NoFalseAlarm"),
        (lambda: anchor.Objects(anchor_cores.ReusedValue), "replay", "PromisesKept"),
        (lambda: anchor.Objects(anchor_cores.UnstableFinish), WINDOW, "PromisesKept"),
        (lambda: anchor.Objects(anchor_cores.LatestHashes), WINDOW, "NoFalseAlarm"),
    ],
    ids=["R4", "C1", "C2", "C2-else", "anchor-C1", "C6-finish", "C6-hashes"],
)
def test_one_repair_less_is_enough_to_show(build, name, breach):
    assert breach in attack(design(build), name).breaches


def test_the_latest_hashes_would_hide_what_anchor_s_unstable_finish_loses():
    found = attack(design(lambda: anchor.Objects(anchor_cores.Published)), WINDOW)
    assert (found.worst.outcome, [*found.breaches]) == ("detected", ["NoFalseAlarm"])
