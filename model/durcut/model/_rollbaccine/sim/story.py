"""A run told in the protocol's own words."""

from collections.abc import Iterator
from typing import Any

from durcut.model._sim.trial import story

from .choices import KILLED
from .cluster import Cluster
from .history import value_of
from .parameters import Setup


def tell(cluster: Cluster, setup: Setup, broken: str) -> list[str]:
    return story(setup, list(_events(cluster)), broken, cluster.failures[broken])


def _events(cluster: Cluster) -> Iterator[str]:
    for entry in cluster.diary:
        if sentence := entry if isinstance(entry, str) else _sentence(cluster, entry):
            yield sentence


def _sentence(cluster: Cluster, step: dict[str, Any]) -> str:
    """Empty for the steps that go without saying."""
    node, ballot = step["node"], step.get("ballot")
    match step["action"]:
        case "MatchA":
            members = ", ".join(step["members"])
            return f"{node} proposes ballot {ballot}: {members}, with primary {step['primary']}."
        case "P1b" if step["copy"][0]:
            return f"{node} is fenced by ballot {ballot}, and reports {_copy(step)}."
        case "Reconfig" if ballot != 1:
            return f"{node} starts ballot {ballot} from {_copy(step)}."
        case "Serve":
            return f"{node} serves in ballot {ballot}."
        case "Invoke":
            index = "" if step["op"] == "read" else f", as write {step['index']} of ballot {ballot}"
            return f"{node} takes {_request(cluster, step['id'])}{index}."
        case "Replicate":
            return f"{node} acknowledges write {step['index']} of ballot {ballot}."
        case "Respond":
            job = cluster.jobs[step["id"]]
            value = f" with {value_of(job.data)}" if job.op == "read" else ""
            return f"{node} answers {_request(cluster, job.id).replace('a ', 'the ', 1)}{value}."
        case "Crash":
            trouble = cluster.nodes[node].trouble
            return f"{node} crashes." if trouble == KILLED else f"{node} stops: {trouble}."
        case "Collect":
            return f"The matchmaker forgets the configurations before ballot {ballot}."
        case "Record":
            return f"The matchmaker records the orderly stop of ballot {ballot}."
        case "Halt":
            return f"{node} halts."
    return ""


def _copy(step: dict[str, Any]) -> str:
    ballot, index = step["copy"]
    return f"ballot {ballot} at index {index}" if ballot else "a blank device"


def _request(cluster: Cluster, id: int) -> str:
    job = cluster.jobs[id]
    if job.op != "write":
        return "a flush" if job.op == "flush" else f"a read of block {job.block}"
    flags = "PREFLUSH " * job.preflush + "FUA " * job.fua
    return f"a {flags}write of {value_of(job.data)} to block {job.block}"
