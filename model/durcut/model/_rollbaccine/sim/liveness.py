"""How every run ends: faults cease, and whatever the spec says must finish has to."""

from collections.abc import Callable
from string import ascii_lowercase

from ..core.messages import BLANK, Config, MatchA, MatchB
from ..core.node import Node
from .choices import Heal, Recover, Request
from .cluster import Cluster

_TICKS = 60
_MACHINES = ascii_lowercase[:12]  # m is the matchmaker


def conclude(cluster: Cluster) -> None:
    """The last ballot gets its chance unaided. Then a new primary takes over, and reads it all."""
    cluster.diary.append("Faults cease.")
    Heal().apply(cluster)
    if cluster.proposals:
        _finish(cluster, max(cluster.proposals))
    _successor(cluster).apply(cluster)
    _finish(cluster, max(cluster.proposals))


def survives(cluster: Cluster, config: Config, also_failed: str = "") -> bool:
    failed = [name for name in config.members if name == also_failed or not cluster.healthy(name)]
    return len(failed) <= cluster.settings.f


def viable(cluster: Cluster, ballot: int) -> bool:
    """The spec's `Viable`, for the last ballot to be proposed."""
    config = cluster.proposals[ballot]
    answer = cluster.matchmaker.decide(cluster.registry, MatchA(ballot, config)).answer
    if not isinstance(answer, MatchB) or not all(map(cluster.healthy, config.members)):
        return False
    if not all(survives(cluster, earlier) for _, earlier in answer.prior):
        return False
    # The spec lets a restart read any disk. A real one has only those of the nodes that it knows.
    origin = answer.origin.copy
    known = [*config.members, *(name for _, earlier in answer.prior for name in earlier.members)]
    return origin == BLANK or any(
        cluster.nodes[name].copy >= origin or cluster.machines[name[0]].stopped_at == origin
        for name in known
        if cluster.healthy(name)
    )


def able(cluster: Cluster, primary: Node) -> bool:
    """The spec's `Able`. A backup that has been left behind counts as failed."""
    if not primary.term or not primary.config or not primary.active(primary.ballot):
        return False
    backups = [
        name
        for name in primary.config.backups
        if cluster.healthy(name) and cluster.nodes[name].active(primary.ballot)
        if not _outrun(cluster, primary, cluster.nodes[name])
    ]
    return cluster.healthy(primary.name) and len(backups) >= cluster.settings.f


def _outrun(cluster: Cluster, primary: Node, backup: Node) -> bool:
    """By the indices alone, so that a backlog that drops writes too soon has no excuse."""
    behind = primary.write_index - backup.write_index
    return behind > cluster.settings.backlog and backup.write_index < primary.replicated


def _finish(cluster: Cluster, ballot: int) -> None:
    if not _wait(cluster, lambda: ballot in cluster.served, lambda: viable(cluster, ballot)):
        if viable(cluster, ballot):
            troubles = (cluster.nodes[name].trouble for name in cluster.proposals[ballot].members)
            why = next((f": {trouble}" for trouble in troubles if trouble), "")
            cluster.fail("RecoveryFinishes", f"ballot {ballot} never serves{why}")
        return
    primary = cluster.nodes[cluster.served[ballot]]
    letter = primary.name[0]
    reads = [Request(letter, "read", block) for block in range(cluster.settings.blocks)]
    requests = [*reads, Request(letter, "write", 0, fua=True, preflush=True)]

    def done() -> bool:
        if primary.unmounting:
            return not primary.up
        while requests and cluster.open_to_clients(primary) and primary.room():
            while requests[1:] and primary.room() > 1 and requests[1].op == "read":
                requests.pop(0).apply(cluster)
            requests.pop(0).apply(cluster)
            cluster.run()
            if primary.jobs:  # a later request must not be what rescues this one
                break
        return not requests and not primary.jobs

    def idle() -> bool:
        return not primary.jobs

    def possible() -> bool:
        return able(cluster, primary)

    if _wait(cluster, idle, possible) and _wait(cluster, lambda: idle() and done(), possible):
        cluster.reached["finished"] += 1
    elif possible():
        what = "its orderly stop" if primary.unmounting and not primary.jobs else "its requests"
        cluster.fail("RequestsFinish", f"{primary.name} has its backups, and never finishes {what}")


def _wait(cluster: Cluster, done: Callable[[], bool], possible: Callable[[], bool]) -> bool:
    """What need not finish still gets a few ticks, for it must stay safe if it does."""
    for tick in range(_TICKS):
        cluster.run()
        if done():
            return True
        if tick > cluster.settings.patience and not possible():
            break
        cluster.tick()
    return False


def _successor(cluster: Cluster) -> Recover:
    """A new primary, and a configuration that costs no further failure."""
    registry = cluster.registry
    barred = {*registry.deposed, *(config.primary for _, config in registry.all_conf[-1:])}
    origin = (registry.record or registry.origin).copy

    def usable(letter: str) -> bool:
        node = cluster.running(letter)
        return not node or (cluster.healthy(node.name) and node.name not in barred)

    def lacks_origin(letter: str) -> bool:
        return letter not in cluster.machines or cluster.machines[letter].stopped_at != origin

    members = sorted(filter(usable, _MACHINES), key=lacks_origin)[: cluster.setup.nodes]
    return Recover("".join(members), members[0], members[0])
