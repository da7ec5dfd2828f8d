"""The trace file, as lines, and what a power failure or the host can make of it."""

from .choices import LosePower, Tamper
from .messages import GARBAGE, altered


class Disk:
    def __init__(self) -> None:
        self.lines: list[bytes] = []
        self.synced: list[bytes] = []
        self.versions: list[list[bytes]] = [[]]  # the host keeps a copy at each sync

    def sync(self) -> None:
        self.synced = list(self.lines)
        if self.synced != self.versions[-1]:
            self.versions.append(self.synced)

    def replace(self, image: list[bytes]) -> None:
        self.lines = list(image)
        self.sync()

    def after_power_failure(self, failure: LosePower) -> list[bytes]:
        if failure.kept is None:
            return self.synced
        pairs = enumerate(zip(self.lines, self.synced, strict=False))
        shorter = min(len(self.lines), len(self.synced))
        stable = next((at for at, (now, then) in pairs if now != then), shorter)
        image = self.lines[: stable + failure.kept]
        return image + [GARBAGE] * (failure.torn and len(image) < len(self.lines))

    def after_attack(self, attack: Tamper, committed: list[bytes]) -> list[bytes]:
        if attack.how == "restore":
            return committed
        if attack.how == "roll-back":
            return self.versions[attack.at % len(self.versions)]
        if not (image := list(self.lines)):
            return [GARBAGE] * (attack.how == "garble")
        at, other = attack.at % len(image), attack.other % len(image)
        match attack.how:
            case "edit" if image[at] != GARBAGE:
                image[at] = altered(image[at])
            case "garble":
                image[at] = GARBAGE
            case "drop":
                del image[at]
            case "repeat":
                image.insert(at + 1, image[other])
            case "swap":
                image[at], image[other] = image[other], image[at]
            case "truncate":
                del image[at:]
        return image
