"""Mailboxes, each a file that is created, appended to, read and deleted, by several threads.

`serve FOLDER SEED BOOT` prints what it has promised. `check FOLDER ACKS` holds it to that.
"""

import hashlib
import itertools
import os
import sys
import threading
from pathlib import Path
from random import Random

THREADS = 4
MAILBOXES = 8  # of one thread
LONGEST_MESSAGE = 16384


def content(name: str, length: int) -> bytes:
    """What a mailbox holds when it has this length."""
    return hashlib.shake_128(name.encode()).digest(length)


def say(*words: object) -> None:
    os.write(sys.stdout.fileno(), " ".join(map(str, words)).encode() + b"\n")


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def deliver(box: Path, random: Random) -> None:
    with open(box, "ab") as file:
        before = file.tell()
        after = before + random.randint(1, LONGEST_MESSAGE)
        file.write(content(box.name, after)[before:])
        file.flush()
        os.fsync(file.fileno())
    if not before:
        sync(box.parent)
    say("holds", box.name, after)


def delete(box: Path) -> None:
    say("deleting", box.name)  # from now on it may be there or not
    box.unlink()
    sync(box.parent)
    say("deleted", box.name)


def serve(folder: Path, seed: str, owner: str) -> None:
    random, boxes = Random(f"{seed} {owner}"), []
    for number in itertools.count():
        boxes.append(folder / f"{owner}-{number}")
        deliver(boxes[-1], random)
        deliver(random.choice(boxes), random)
        random.choice(boxes).read_bytes()
        if len(boxes) > random.randrange(MAILBOXES):
            delete(boxes.pop(random.randrange(len(boxes))))


def faults(folder: Path, acks: Path) -> list[str]:
    latest = {words[1]: words for words in map(str.split, acks.read_text().splitlines())}
    found = []
    for state, name, *length in latest.values():
        box = folder / name
        if state == "deleted" and box.exists():
            found.append(f"mailbox {name} was deleted, and is back")
        elif state == "holds" and not box.exists():
            found.append(f"mailbox {name} is lost")
        elif state == "holds" and not box.read_bytes().startswith(content(name, int(length[0]))):
            found.append(f"mailbox {name} has lost mail from its first {length[0]} bytes")
    return found


def stop_all(failure: threading.ExceptHookArgs) -> None:
    print(failure.exc_value, file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    verb, folder, *rest = sys.argv[1:]
    if verb == "check":
        sys.exit("\n".join(faults(Path(folder), Path(rest[0]))) or 0)
    threading.excepthook = stop_all
    for thread in range(THREADS):
        threading.Thread(target=serve, args=(Path(folder), rest[0], f"{rest[1]}-{thread}")).start()
