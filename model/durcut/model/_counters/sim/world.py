"""The store as the shared simulator sees it."""

from collections.abc import Iterator
from random import Random

from ..._sim import Choice, SpecStep
from ..core import Stage
from .choices import Abort, Attack, PowerOff, Proceed, Restart, Stabilize, Tidy, Touch
from .follow import follow
from .machine import Machine
from .schedule import draw


class StoreWorld(Machine):
    def schedule(self, random: Random) -> Iterator[Choice]:
        return draw(self, random)

    def follow(self, step: SpecStep) -> None:
        follow(self, step)

    def apply(self, choice: Choice) -> None:
        match choice:
            case Touch(txn, key, write):
                self.touch(txn, key, write)
            case Proceed(txn, steps):
                for _ in range(steps):
                    self.proceed(txn)
            case Abort(txn):
                self.abort(txn)
            case Stabilize(counter, lag):
                self.stabilize(counter, self.host.counters[counter].value - lag)
            case Tidy():
                self.tidy()
            case PowerOff(after, tear):
                self.tear = tear
                if after is None:
                    self.crash()
                else:
                    self.host.storage.crash_after(after)
            case Attack():
                self.attack(choice)
            case Restart():
                self.restart()

    def conclude(self) -> None:
        """Each transaction runs to its end. One more crash then shows what has survived."""
        self.host.storage.crash_after(None)
        self._settle()
        self._look_for_waits()
        self.crash()
        self._settle()
        self._look_for_waits()

    def _look_for_waits(self) -> None:
        for name, client in self.clients.items():
            if client.txn.stage is not Stage.OPEN:
                self.fail("NoEndlessWait", f"all is stable, and {name} still waits")
        if self.status == "up":
            probe = self.core.begin()
            if locked := [key for key in self.keys if not self.core.touch(probe, key)]:
                self.fail("NoEndlessWait", f"no transaction is open, and {locked[0]} is locked")
            self.core.abort(probe)
        elif self.status != "halted":
            self.fail("NoEndlessWait", "all is stable, and recovery has not ended")

    def _settle(self) -> None:
        taken = -1
        while taken < len(self.steps):
            taken = len(self.steps)
            for counter in self.host.counters.unstable():
                self.stabilize(counter.name, counter.value)
            self.restart()
            for name in list(self.clients):
                self.proceed(name)

    def judge(self) -> None:
        self.check_linearizable("Serializable", "multi-register")
