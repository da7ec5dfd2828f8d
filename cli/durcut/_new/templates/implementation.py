"""The protocol as a program, which logs each step that it takes under the spec's name for it.

`python3 implementation.py FOLDER` plays seeded runs, and writes the log of each into FOLDER.
Yours can be in any language: durcut sees only the logs.
"""

import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random

RUNS, MOVES = 20, 40
EPOCHS, SLOTS, VALUES = 4, 8, ["a", "b", "c"]

Log = list[dict[str, object]]


@dataclass(frozen=True)
class Write:
    epoch: int
    slot: int
    value: str


class Disk:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.newest = 0
        self.slots: dict[int, str] = {}

    def take_over(self, epoch: int) -> int:
        """Returns the slot after the end of the log."""
        self.newest = epoch
        free = max(self.slots, default=0) + 1
        self.log.append({"action": "TakeOver", "epoch": epoch, "next": free})
        return free

    def store(self, write: Write) -> bool:
        if write.epoch < self.newest:  # the fence
            return False
        self.slots[write.slot] = write.value
        self.log.append({"action": "Store", **asdict(write)})
        return True


class Leader:
    def __init__(self, log: Log, epoch: int, disk: Disk) -> None:
        self.log = log
        self.epoch = epoch
        self.next = disk.take_over(epoch)

    def send(self, value: str) -> Write:
        write = Write(self.epoch, self.next, value)
        self.next += 1
        self.log.append({"action": "Send", **asdict(write)})
        return write

    def answer(self, write: Write) -> None:
        self.log.append({"action": "Answer", **asdict(write)})


def play(random: Random) -> Log:
    """One run, in which `random` is the clients, the network and the failure detector."""
    log: Log = []
    disk = Disk(log)
    leaders = [Leader(log, 1, disk)]
    sent: list[Write] = []  # any of them may arrive, again or never
    confirmed: list[Write] = []
    for move in random.choices(["take over", "send", "deliver", "answer"], [1, 4, 4, 3], k=MOVES):
        leader = random.choice(leaders)
        if move == "take over" and len(leaders) < EPOCHS:
            leaders.append(Leader(log, len(leaders) + 1, disk))
        elif move == "send" and leader.next <= SLOTS:
            sent.append(leader.send(random.choice(VALUES)))
        elif move == "deliver" and sent:
            write = random.choice(sent)
            if disk.store(write):
                confirmed.append(write)
        elif move == "answer" and confirmed:
            write = confirmed.pop(random.randrange(len(confirmed)))
            leaders[write.epoch - 1].answer(write)
    return log


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    constants = {"Epochs": EPOCHS, "Slots": SLOTS, "Value": {"#set": VALUES}}
    header = {"durcut_protocol": 1, "system": "fenced-log", "constants": constants}
    for seed in range(RUNS):
        log = play(Random(seed))
        # With `steps` in its header, a log that was cut short cannot pass.
        lines = [{**header, "steps": len(log)}, *log]
        text = "".join(f"{json.dumps(line)}\n" for line in lines)
        (folder / f"seed-{seed:02}.jsonl").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
