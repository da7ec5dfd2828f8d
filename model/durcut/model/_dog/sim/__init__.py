"""The observer and the audit of `durcut record`, `observe` and `audit`, under the simulator."""

from ..._sim import Core, HardState, System
from .broken import BROKEN
from .parts import Parts
from .schedule import HOSTS
from .world import DogWorld


def _under(host: str, meaning: str) -> HardState:
    return HardState(meaning, lambda settings: settings["host"] in (host, "all"))


_STEPS = ("batch", "write", "sync", "send", "ack", "release", "trim")
_FAULTS = ("edited", "inserted", "deleted", "reordered", "truncated", "extended")

SYSTEM = System(
    name="dog",
    properties={
        "AllTrafficIsSeen": "An audit that passes has all that the server and clients received.",
        "RequestsAreUnchanged": "An observer takes only requests that were sent.",
        "ResponsesAreUnchanged": "A client receives only responses that an observer saw.",
        "NoIndexIsMissing": "An audit that passes reaches each committed or released index.",
        "NoEntryIsChanged": "An audit passes only the entry that was given each index.",
        "NoFalseAlarm": "No audit fails unless the host edits the file or forks the observer.",
        "NamesTheFirstBadEntry": "An audit that fails names the first entry that is wrong.",
        "NoSurplusPasses": "An audit passes no more uncommitted lines than a crash can leave.",
    },
    cores=[Core("repaired", Parts()), *BROKEN],
    hard_states={
        **{
            f"crash-before-{step}": _under("crashes", f"An observer dies just before its {step}")
            for step in _STEPS
        },
        "write-lost": _under("crashes", "A power failure loses or tears a write"),
        "trim-undone": _under("crashes", "A power failure brings trimmed lines back"),
        "tail-trimmed": _under("crashes", "A start drops lines that were never committed"),
        "late-append-commits": _under("crashes", "The store commits a dead observer's batch"),
        "late-append-refused": _under("crashes", "The store refuses a dead observer's batch"),
        "restart-refused": _under("crashes", "A dead observer's append overtakes a start"),
        "release-after-two-crashes": _under("crashes", "Work goes on after two crashes"),
        "twin-refused": _under("forks", "The store refuses an observer after a fork or an attack"),
        **{
            f"found-{fault}": _under("attacks", f"An audit finds the trace {fault}")
            for fault in _FAULTS
        },
        "pass-after-alarm": _under("attacks", "An audit passes after one that failed"),
        "forged-request": HardState("An observer rejects an altered request"),
        "forged-response": HardState("A client rejects an altered response"),
        "mixed-batch": HardState(
            "A batch holds a request and a response", lambda settings: settings["limit"] > 1
        ),
        "clean-stop": HardState("An observer stops, and tells the store"),
        "unconfirmed-tail": HardState("An audit passes with lines beyond the counter"),
        "commit-during-audit": HardState("The store commits between an audit's two reads"),
        "audit-goes-on": HardState("An audit goes on from an earlier one"),
    },
    settings={"host": HOSTS, "limit": (2, 1, 3)},
    world=DogWorld,
)
