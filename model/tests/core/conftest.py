import pytest

from durcut.model._rollbaccine.core.settings import Settings
from durcut.model._rollbaccine.sim import Run
from durcut.model._rollbaccine.sim import choices as c
from durcut.model._rollbaccine.sim.history import value_of
from durcut.model._rollbaccine.sim.parameters import BLOCK_SIZE, Setup


class Device:
    """The core on machines a, b, ..., serving ballot 1 with the primary a1."""

    def __init__(self, members="ab", layers=0, **settings):
        self.run = Run(Setup(Settings(4, BLOCK_SIZE, **settings), len(members), layers))
        self.cluster = self.run.cluster
        self.do(c.Recover(members, "a", "a"))

    def __getitem__(self, machine):
        return self.cluster.machines[machine].node

    def do(self, *choices):
        """After each choice, all happens that can."""
        for choice in choices:
            self.run.apply(choice)
            self.cluster.run()

    def wait(self, ticks=30):
        self.do(*[c.Tick()] * ticks)

    def request(self, *arguments, **flags):
        before = len(self.cluster.jobs)
        self.do(c.Request(*arguments, **flags))
        [job] = self.cluster.jobs[before:]
        return job

    def answered(self, job):
        return any(step["action"] == "Respond" and step["id"] == job.id for step in self.run.steps)

    def read(self, machine, block):
        job = self.request(machine, "read", block)
        return value_of(job.data) if self.answered(job) else None


@pytest.fixture
def device():
    """Makes devices. At the end, none may have broken a property."""
    made = []

    def make(*arguments, **settings):
        made.append(Device(*arguments, **settings))
        return made[-1]

    yield make
    for each in made:
        each.run.check_history()
        assert each.run.failures == {}
