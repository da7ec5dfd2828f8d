"""Plays a counterexample of TLC's on the real core.

The core does a request in one call. So the spec's Fetch, Store and Checkpoint only add to a plan,
which is carried out at the Reply or the Crash.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..._sim import CannotFollow, SpecStep
from .choices import JUNK, Boot, Call, Deliver, Mount, Outcome, PowerCut, Work

if TYPE_CHECKING:
    from .world import BfsWorld

_TEAR_ALL = 3**6 - 1


class Follower:
    def __init__(self, world: "BfsWorld") -> None:
        self._world = world
        self._sent: dict[str, int] = {}  # where each of the spec's MACs is on the world's wire
        self.plan = Work()

    def follow(self, step: SpecStep) -> None:
        world = self._world
        match action := step.action.removeprefix("MC"):
            case "Mount":
                world.apply(Mount(step["c"]))
            case "Call":
                world.apply(Call(step["c"], step["r"]["op"], step["r"]["file"], step["r"]["arg"]))
            case "Dispatch" | "Return":
                self._deliver(step, action)
            case "Fetch":
                self._fetch(step)
            case "Store" | "Checkpoint":
                outcome = Outcome(step["code"] != "ok", step["done"])
                stage: dict[str, Any] = {action.lower(): outcome}
                self.plan = replace(self.plan, **stage)
            case "Reply":
                self._work(self.plan)
                if (answer := world.wire[-1].body)._asdict() != step.before["job"]["answer"]:
                    raise CannotFollow(f"the server answers {answer}")
            case "Crash":
                luck = _TEAR_ALL if step["torn"] else 0
                self._work(replace(self.plan, crash_in=step.before["job"]["stage"], luck=luck))
                world.apply(PowerCut(luck))
            case "Boot":
                self._boot(step)
            case "RefuseToBoot":
                world.apply(Boot(JUNK))
            case _ if action != "Rotate":
                raise ValueError(f"the spec has no action {action}")
        for message in step.after["wire"]:
            self._sent.setdefault(repr(message["mac"]), len(world.wire) - 1)

    def _work(self, plan: Work) -> None:
        self.plan = Work()
        self._world.apply(plan)

    def _deliver(self, step: SpecStep, action: str) -> None:
        world, message = self._world, step["m"]
        age = len(world.wire) - 1 - self._sent[repr(message["mac"])]
        world.apply(Deliver(step["c"], action == "Dispatch", age, message["body"]["op"]))
        if world.steps[-1]["action"] != action:
            raise CannotFollow("the message fails its MAC")

    def _fetch(self, step: SpecStep) -> None:
        page, kept = step["page"], self._world.host.pages
        names = [(each.address, each.nonce) for each in kept]
        name = (page["address"], page["nonce"])
        self.plan = replace(
            self.plan,
            page=names.index(name) if page["key"] and name in names else JUNK,
            forged=page["content"]["data"] == 0,
            fetch=Outcome(fails=step["code"] != "ok"),
        )

    def _boot(self, step: SpecStep) -> None:
        world, is_honest = self._world, step["r"] == step.before["root"]
        if not is_honest and not world.is_hostile:
            raise CannotFollow("this disk cannot be rolled back")
        world.apply(Boot(None if is_honest else step.before["roots"].index(step["r"])))
        found = {file: content._asdict() for file, content in world.ghost.ideal.items()}
        if not world.is_up or any(found[f] != file for f, file in step.after["ideal"].items()):
            raise CannotFollow("the server boots on other files")
