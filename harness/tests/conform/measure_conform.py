"""Times `durcut conform` on logs of the real core: python measure_conform.py 3000 30000

Each log has 4,096 blocks, 32 requests in flight and 12 ballots with f = 1. Half of the requests
are writes, a quarter of those FUA, and one request in eight is for block 0.
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from durcut.model._rollbaccine.core import effects, matchmaker, messages
from durcut.model._rollbaccine.core.node import Node
from durcut.model._rollbaccine.core.settings import Settings

SETTINGS = Settings(blocks=4096, block_size=16)
DEPTH, BALLOTS = 32, 12


class Cluster:
    def __init__(self):
        self.nodes, self.disks, self.steps = {}, {}, []
        self.matchmaker, self.state = matchmaker.Matchmaker(1), matchmaker.State()

    def add(self, name):
        self.nodes[name], self.disks[name] = Node(name, SETTINGS, bytes(32), logging=True), {}
        return self.nodes[name]

    def settle(self):
        while [node for node in self.nodes.values() if self._carry_out(node, node.advance())]:
            pass

    def _carry_out(self, node, todo):
        self.steps += todo.steps
        for receiver, message in todo.messages:
            if receiver == messages.MATCHMAKER:
                decision = self.matchmaker.decide(self.state, message)
                self.state = decision.state
                self.steps += [decision.step] if decision.step else []
                node.receive(receiver, decision.answer)
            else:
                self.nodes[receiver].receive(node.name, message)
        disk = self.disks[node.name]
        for operation in todo.disk:
            if isinstance(operation, effects.DiskWrite):
                disk[operation.block] = operation.page
            blocks = range(operation.block, operation.block + getattr(operation, "count", 1))
            node.disk_done(operation, b"".join(disk.get(block, bytes(16)) for block in blocks))
        return todo.messages or todo.disk


def steps_of_a_run(length):
    cluster, rng = Cluster(), random.Random(0)
    cluster.add("backup")
    for ballot in range(1, BALLOTS + 1):
        primary = cluster.add(f"p{ballot}")
        config = messages.Config(("backup", primary.name), primary.name, primary.name)
        primary.propose(ballot, config)
        cluster.settle()
        while len(cluster.steps) < length * ballot / BALLOTS:
            for slot in range(DEPTH):
                block = rng.randrange(SETTINGS.blocks) if rng.random() > 1 / 8 else 0
                write = effects.Job(slot, "write", block, rng.randbytes(16), rng.random() < 1 / 4)
                primary.request(rng.choice([write, effects.Job(slot, "read", block)]))
            cluster.settle()
        primary.crash("killed")
    return cluster.steps


def measure(length):
    steps = steps_of_a_run(length)
    with tempfile.NamedTemporaryFile("w") as log:
        log.writelines(f"{json.dumps(line)}\n" for line in [{"durcut_protocol": 1, "f": 1}, *steps])
        log.flush()
        before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
        command = [Path(sys.executable).with_name("durcut"), "conform", log.name]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"{len(steps):,} steps: {used:.1f} s of CPU, {time.monotonic() - start:.1f} s in all")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(int(argument))
