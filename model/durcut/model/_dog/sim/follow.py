"""Has the world take the steps of a counterexample of MCDog.tla."""

from typing import TYPE_CHECKING

from ..._sim import CannotFollow, SpecStep
from . import choices
from .messages import from_spec, told

if TYPE_CHECKING:
    from .world import DogWorld


def follow(world: "DogWorld", step: SpecStep) -> None:
    action, logged = step.action.removeprefix("MC"), len(world.steps)
    _take(world, action, step)
    if (taken := [each["action"] for each in world.steps[logged:]]) != [action]:
        raise CannotFollow(f"the core takes {taken or 'no step'} in place of {action}")
    results = {
        "disk": told(world.disk.lines),
        "verified": told(world.verifier.verified),
    }
    for name, result in results.items():
        if result != (wanted := told(map(from_spec, step.after[name]))):
            raise CannotFollow(f"{name} is {result}, and in the spec {wanted}")
    if world.verifier.alarm != step.after["alarm"]:
        raise CannotFollow(
            f"alarm is {world.verifier.alarm}, and in the spec {step.after['alarm']}"
        )


def _take(world: "DogWorld", action: str, step: SpecStep) -> None:
    match action:
        case "Ask":
            world.ask()
        case "Start" | "Fork":
            world.start()
        case "Observe" if step["e"]["kind"] == "request":
            world.take(step["o"], step["e"]["call"], forged=step["e"]["body"] != "a")
        case "Observe" if step["e"]["call"] in world.unanswered:
            world.answer(step["o"], step["e"]["call"])
        case "Receive" if step["e"]["call"] in world.responses.carried:
            world.receive(step["e"]["call"], forged=step["e"]["body"] != "a")
        case "Commit":
            world.land(step["a"]["record"]["by"])
        case "Refused":
            world.land(step["o"])
            world.step(step["o"])
        case "Batch" | "Write" | "Sync" | "Send" | "Ack" | "Release" | "Trim":
            world.step(step["o"])
        case "Stop":
            world.apply(choices.Stop(step["o"]))
        case "Crash":
            world.crash(step["o"])
        case "LosePower":
            world.lose_power(list(map(from_spec, step.after["disk"])))
        case "Tamper":
            world.tamper(list(map(from_spec, step.after["disk"])))
        case "BeginAudit" | "EndAudit":
            world.apply(choices.Audit())
