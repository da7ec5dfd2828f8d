"""The register of Toy.tla, over a real file."""

import json
from dataclasses import dataclass

from durcut.model._sim import CannotFollow, Choice, Core, HardState, System, World


class Register:
    def __init__(self, file):
        self.file, self.counter, self.values, self.status = file, 0, [], "up"
        file.write_text("[]")

    def write(self, value):
        self.values.append(value)
        self.file.write_text(json.dumps(self.values))
        self.counter += 1
        return self.counter

    def recover(self):
        self.values = json.loads(self.file.read_text())
        self.status = "up" if self.is_current(len(self.values)) else "alarmed"

    def is_current(self, version):
        return version == self.counter


class Credulous(Register):
    def is_current(self, version):
        return True


class Nervous(Register):
    def is_current(self, version):
        return version == self.counter < 2


@dataclass(frozen=True)
class Write(Choice):
    value: str

    def simpler(self):
        return [Write("x")]


@dataclass(frozen=True)
class RollBack(Choice):
    to: int

    def simpler(self):
        return map(RollBack, range(self.to))


@dataclass(frozen=True)
class Crash(Choice):
    pass


@dataclass(frozen=True)
class Recover(Choice):
    pass


class ToyWorld(World):
    def __init__(self, register, settings):
        super().__init__()
        self.constants = {"Value": {"x", "y"}, "MaxWrites": 99}
        self.register, self.settings = register(self.folder / "file"), settings
        self.attacked = False

    def schedule(self, random):
        for _ in range(self.settings["moves"]):
            if self.register.status == "up":
                yield random.choice([Write("x"), Write("y"), Crash()])
            elif self.settings["host"] == "hostile" and random.random() < 0.3:
                yield RollBack(random.randrange(3))
            else:
                yield Recover()

    def apply(self, choice):
        register = self.register
        match choice, register.status:
            case Write(value), "up":
                self.log("Write", value=value, version=register.write(value))
                self.say(f"The client writes {value}.")
                self.counts["writes"] += 1
                self.call("write", value)
            case Crash(), "up":
                register.status = "down"
                self.log("Crash")
                self.say("The register crashes.")
            case RollBack(to), "down" if to < len(held := json.loads(register.file.read_text())):
                register.file.write_text(json.dumps(held[:to]))
                self.attacked = True
                self.log("RollBack")
                self.say(f"The host restores version {to}.")
            case Recover(), "down":
                self.recover()

    def recover(self):
        register = self.register
        register.recover()
        self.reach("recovery-after-attack" if self.attacked else "honest-recovery")
        if register.status == "up":
            self.log("Recover", values=register.values)
            self.say(f"The register recovers at version {len(register.values)}.")
            self.call("read", register.values[-1] if register.values else None)
        else:
            self.log("Alarm", found=len(register.values))
            self.say("The register reports tampering.")
            if not self.attacked:
                self.fail("NoFalseAlarm", "the host was honest")

    def call(self, function, value):
        for kind in ("invoke", "ok"):
            self.history.append({"process": 0, "type": kind, "f": function, "value": value})

    def conclude(self):
        self.apply(Recover())

    def judge(self):
        self.check_linearizable("Fresh", "register")

    def follow(self, step):
        match step.action:
            case "Write":
                self.apply(Write(step["v"]))
            case "RollBack":
                self.apply(RollBack(step["to"]))
            case "Crash":
                self.apply(Crash())
            case "Recover" | "Alarm":
                self.apply(Recover())
        if self.register.status != step.after["status"]:
            raise CannotFollow(f"it is {self.register.status}")


SYSTEM = System(
    name="toy",
    properties={
        "Fresh": "A read returns the last write.",
        "NoFalseAlarm": "An honest crash is not reported as tampering.",
    },
    cores=[
        Core("repaired", Register),
        Core("credulous", Credulous, "Recovery believes any version.", {"host": "hostile"}),
        Core("nervous", Nervous, "Recovery doubts a second version."),
    ],
    hard_states={
        "honest-recovery": HardState("A recovery follows an honest crash"),
        "recovery-after-attack": HardState(
            "A recovery follows a rollback", lambda settings: settings["host"] == "hostile"
        ),
    },
    settings={"host": ("hostile", "honest"), "moves": (12, 20, 1)},
    world=ToyWorld,
)
