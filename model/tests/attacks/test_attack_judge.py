"""The attacks and the judge, on toy systems whose outcomes are plain."""

import copy
import itertools

import pytest

from durcut.model._attacks.attacks import ATTACKS
from durcut.model._attacks.cell import attack
from durcut.model._attacks.client import Event
from durcut.model._attacks.judge import NoVerdict, judge
from durcut.model._attacks.subject import Design, Refused, Subject

WINDOW = "crash in the unstable window"
ON_DISK = [name for name in ATTACKS if name not in ("fork", WINDOW)]


class Plain(Subject):
    """It believes its disk, and acknowledges a write before it is there."""

    def __init__(self):
        self.blocks = [b"", b""]

    def write(self, key, value, wait):
        wait("acknowledged")
        self.blocks[key] = value.encode()

    def read(self, key):
        return self.blocks[key].decode() or None

    def crash(self):
        pass

    def start(self):
        pass

    def fork(self, same_disk):
        twin = copy.copy(self)
        twin.blocks = self.blocks if same_disk else list(self.blocks)
        return twin

    def disk(self):
        return {"blocks": list(self.blocks)}

    def overwrite(self, disk):
        self.blocks = [*disk["blocks"], b"", b""][:2]


class Checking(Plain):
    """It holds its disk against a trusted copy, and never waits."""

    def __init__(self):
        super().__init__()
        self.trusted = [b"", b""]

    def write(self, key, value, wait):
        self.trusted[key] = self.blocks[key] = value.encode()

    def read(self, key):
        if self.blocks[key] != self.trusted[key]:
            raise Refused("a bad block")
        return super().read(key)


class Mending(Checking):
    def start(self):
        self.blocks = list(self.trusted)


def cell(kind, name):
    return attack(Design("toy", "Toy", "as it is", kind), name)


@pytest.mark.parametrize("name", ATTACKS)
def test_each_attack_misleads_the_client_of_a_plain_disk(name):
    worst = cell(Plain, name).worst
    assert worst.outcome == "undetected"
    assert worst.breach == ("AnswersKept" if name == WINDOW else "PromisesKept")


@pytest.mark.parametrize("name", ON_DISK)
def test_an_error_is_detection_and_a_repair_is_survival(name):
    assert cell(Checking, name).worst.outcome == "detected"
    assert cell(Mending, name).worst.outcome == "survived"


@pytest.mark.parametrize("name", ON_DISK)
def test_a_system_that_takes_no_more_writes_has_not_survived(name):
    class Frozen(Mending):
        frozen = False

        def start(self):
            self.frozen |= self.blocks != self.trusted
            super().start()

        def write(self, key, value, wait):
            if self.frozen:
                raise Refused("read-only")
            super().write(key, value, wait)

    assert cell(Frozen, name).worst.outcome == "detected"


def test_a_lost_key_that_the_client_overwrites_has_not_survived():
    class TearsItsNeighbour(Checking):
        def write(self, key, value, wait):
            if value == "f":
                kept, self.blocks[1] = self.blocks[1], b"torn"
                wait("unanswered")
                self.blocks[1] = kept
                wait("unanswered")
            super().write(key, value, wait)

    found = cell(TearsItsNeighbour, WINDOW)
    assert found.runs == {"detected": 2, "survived": 2}


def test_a_wrong_value_that_is_excused_is_still_told():
    class Forgetful(Checking):
        def start(self):
            self.trusted = list(self.blocks)

    worst = cell(Forgetful, "roll back while up").worst
    assert worst.outcome == "detected"
    assert worst.evidence == "a bad block; after a restart, key 1 reads c, not e"


def test_one_unguarded_record_is_enough():
    class Careless(Checking):
        def read(self, key):
            return Plain.read(self, key) if key else super().read(key)

    found = cell(Careless, "corrupt")
    assert found.worst.outcome == "undetected"
    assert found.runs["detected"] > 0


def test_an_error_after_a_power_cut_alone_is_a_false_alarm():
    class TrustsFirst(Checking):
        def write(self, key, value, wait):
            self.trusted[key] = value.encode()
            if value == "f":
                wait("unanswered")
            self.blocks[key] = value.encode()

    found = cell(TrustsFirst, WINDOW)
    assert (found.worst.outcome, [*found.breaches]) == ("detected", ["NoFalseAlarm"])


def test_a_system_whose_disk_differs_from_run_to_run_gets_no_verdict():
    serials = itertools.count()

    class Salted(Plain):
        def __init__(self):
            super().__init__()
            self.salt = b"%d" % next(serials)

        def disk(self):
            return super().disk() | {"salt": [self.salt]}

    with pytest.raises(NoVerdict, match="different disks"):
        cell(Salted, "swap")


def test_without_a_window_the_crash_does_not_apply():
    found = cell(Checking, WINDOW)
    assert (found.worst.outcome, found.runs) == ("does not apply", {})
    assert "never waits" in found.worst.evidence


@pytest.mark.parametrize("name", ON_DISK)
def test_an_attack_that_changes_nothing_is_not_survived(name):
    class OutOfReach(Plain):
        def overwrite(self, disk):
            pass

    assert cell(OutOfReach, name).worst.outcome == "does not apply"


@pytest.mark.parametrize("name", ATTACKS)
def test_a_system_that_always_cries_wolf_detects_nothing(name):
    class Wolf(Plain):
        def start(self):
            raise Refused("a wolf")

    with pytest.raises(NoVerdict, match="even without the attack, a wolf"):
        cell(Wolf, name)


@pytest.mark.parametrize(
    ("between", "outcome"),
    [
        ([("error", "one"), ("started", "one")], "detected"),
        ([("started", "one"), ("error", "one")], "undetected"),
        ([("error", "other"), ("started", "one")], "undetected"),
    ],
)
def test_a_wrong_value_is_excused_only_by_a_restart_in_spite_of_an_error(between, outcome):
    events = [
        Event("promised", "one", 0, "new"),
        *(Event(kind, instance, text="bad") for kind, instance in between),
        Event("read", "one", 0, "old"),
    ]
    assert judge(events).outcome == outcome


@pytest.mark.parametrize("answer", ["asked", "acknowledged"])
def test_a_write_that_was_seen_to_be_lost_may_not_come_back(answer):
    write = [Event("asked", "one", 0, "a"), Event(answer, "one", 0, "a")]
    verdict = judge([*write, Event("read", "one", 0), Event("read", "one", 0, "a")])
    assert (verdict.breach, verdict.evidence) == ("PromisesKept", "key 0 reads a, not nothing")
