"""The states in which bugs hide. A search that never reaches one has not tested it."""

from collections.abc import Callable
from dataclasses import dataclass

from ..core.effects import Job, Step
from ..core.messages import BLANK, Hashes, Refusal, Writes
from ..core.node import Node
from ..core.table import root_of
from .choices import KILLED
from .cluster import Cluster, Event, Observer
from .liveness import survives
from .parameters import Setup
from .safety import is_too_stale


@dataclass(frozen=True)
class HardState:
    meaning: str
    possible: Callable[[Setup], bool] = lambda setup: True


def _replicated(setup: Setup) -> bool:
    return setup.settings.f > 0


HARD_STATES = {
    "crash-during-recovery": HardState("A member crashes before its ballot serves"),
    "competing-recoveries": HardState("A ballot is proposed while another leader is at work"),
    "two-live-primaries": HardState("A ballot serves while an older primary does", _replicated),
    "request-to-deposed-primary": HardState(
        "A client reaches a primary that has been replaced",
        lambda setup: _replicated(setup) and setup.settings.fenced_reads,
    ),
    "write-meets-fence": HardState("A write reaches a backup that has been fenced", _replicated),
    "write-after-gap": HardState("A write reaches a backup before an earlier one", _replicated),
    "promotion": HardState("A backup becomes the primary", _replicated),
    "request-across-ballots": HardState("A primary enters a new ballot with requests in flight"),
    "source-given-up": HardState("A leader gives up on the node that it designated", _replicated),
    "ballot-refused": HardState("The matchmaker refuses a ballot or its record"),
    "failure-survived": HardState("A ballot serves after a member failed", _replicated),
    "more-than-f-failures": HardState("A leader must ask a configuration that has lost over f"),
    "bad-page-detected": HardState("A page fails its check, and the node stops"),
    "bad-tree-detected": HardState("So does a Merkle page", lambda setup: setup.layers > 0),
    "page-repaired": HardState("A scan finds a stale page, and it is fetched"),
    "page-set-aside": HardState("A node that holds a copy fetches a page", _replicated),
    "too-stale": HardState("It has no room for more of them, and stops", _replicated),
    "restart": HardState("A ballot starts from the record of an orderly stop"),
    "crash-during-restart": HardState("A member crashes before a restart serves"),
    "bad-saved-hashes": HardState("A restart is offered hashes that are not those of the record"),
    "preflush-held": HardState("A read waits behind an unreplicated preflush write", _replicated),
    "window-full": HardState("A primary has no room for another request"),
    "backup-left-behind": HardState(
        "A backup needs a write that the primary has dropped",
        lambda setup: setup.nodes > setup.settings.f + 1,
    ),
    "disk-out-of-order": HardState("A disk completes an operation before an earlier one"),
    "overtaking": HardState("A message overtakes an earlier one"),
    "unflushed-write-lost": HardState(
        "An acknowledged asynchronous write is gone after a crash",
        lambda setup: _replicated(setup) and not setup.settings.synchronous,
    ),
    "durable-write-read-back": HardState("A write that had to survive is read after a crash"),
    "finished": HardState("Once faults cease, a primary answers every request"),
}


class Census(Observer):
    """Counts those that show in a node's steps. The rest are counted where they happen."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def _count(self, name: str, reached: object) -> None:
        if reached:
            self._cluster.reached[name] += 1

    def invoked(self, node: Node, job: Job) -> None:
        self._count("request-to-deposed-primary", self._cluster.deposed(node))
        self._count("window-full", not node.room())
        if job.op == "read":
            held = (j for j in node.jobs.values() if j.preflush and j.block == job.block)
            self._count("preflush-held", any(not node.released(j) for j in held))
        elif node.term and node.config:
            behind = map(node.term.backlog.is_left_behind, node.config.backups)
            self._count("backup-left-behind", any(behind))

    def receiving(self, node: Node, event: Event) -> None:
        message = event.content
        if isinstance(message, Writes) and message.ballot == node.ballot:
            self._count("write-meets-fence", node.seen_ballot > node.ballot)
            self._count("write-after-gap", message.first_index > node.write_index + 1)
        elif isinstance(message, Refusal):
            self._count("ballot-refused", True)
        elif isinstance(message, Hashes) and message.hashes and (transfer := node.transfer()):
            saved = b"" if transfer.source else self._cluster.nodes[event.sender].saved
            self._count("bad-saved-hashes", saved and not _is_under_origin(node, saved))
        if node.proposal:
            self._count("source-given-up", node.proposal.suspects)
            self._count("page-set-aside", node.proposal.transfer and node.proposal.transfer.aside)

    def stepped(self, node: Node, step: Step) -> None:
        cluster, proposal = self._cluster, node.proposal
        others = (other for other in cluster.nodes.values() if other is not node)
        prior = [c for _, c in proposal.match_b.prior] if proposal and proposal.match_b else []
        match step["action"]:
            case "Crash":
                self._crashed(node)
            case "MatchA":
                self._count("competing-recoveries", any(map(_is_leading, others)))
            case "P1a":
                self._count("more-than-f-failures", not all(survives(cluster, c) for c in prior))
            case "Reconfig" | "Join":
                self._count("page-repaired", node.repaired)
                self._count("request-across-ballots", node.jobs)
            case "Serve":
                self._count("two-live-primaries", any(other.serving() for other in others))
                self._count("promotion", any(node.name in c.backups for c in prior))
                members = (name for c in prior for name in c.members)
                self._count("failure-survived", not all(map(cluster.healthy, members)))
                self._count("restart", self._is_restart(node.ballot))

    def _crashed(self, node: Node) -> None:
        if node.trouble != KILLED:
            self._count("too-stale", is_too_stale(node))
            self._count("bad-page-detected", node.trouble.startswith("block"))
            self._count("bad-tree-detected", "Merkle" in node.trouble)
        ballot = max(self._cluster.proposals)
        if node.seen_ballot == ballot and ballot not in self._cluster.served:
            assert node.proposal
            if node.name in node.proposal.config.members:
                self._count("crash-during-recovery", self._cluster.served)
                self._count("crash-during-restart", self._is_restart(ballot))

    def _is_restart(self, ballot: int) -> bool:
        answer = self._cluster.registry.answer
        return bool(
            answer and answer.ballot == ballot and not answer.prior and answer.origin.copy != BLANK
        )


def _is_leading(node: Node) -> bool:
    proposal = node.awaited()
    return bool(proposal and proposal.config.leader == node.name)


def _is_under_origin(leader: Node, hashes: bytes) -> bool:
    assert leader.proposal
    answer = leader.proposal.match_b
    return not answer or root_of(hashes) == answer.origin.root
