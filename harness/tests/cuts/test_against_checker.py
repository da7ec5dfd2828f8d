"""On random logs, the images and the verdicts are exactly those that the checker allows."""

import itertools
from random import Random

import pytest

from durcut.harness._cuts.disk import opened
from durcut.harness._cuts.explore import Outcome, Plan, explore
from durcut.harness._cuts.log import read_log
from durcut.harness._cuts.verdict import judge_image


def random_steps(dice, length, blocks, letters):
    steps = []
    for number in range(length):
        verb = dice.choice(["w"] * 5 + ["flush", "fua", "fua", "mark", "discard", "preflush"])
        first = dice.randrange(blocks)
        count = dice.randint(1, blocks - first)
        data = count if verb == "discard" else "".join(dice.choices(letters, k=count))
        steps.append([verb, f"m{number}"] if verb == "mark" else [verb, first, data])
    return steps


def images(log, plan):
    """Each with its cut, in the order in which they were tried."""
    seen = []

    def judge(image, cut):
        seen.append((cut, image.read_bytes()))
        return Outcome(0)

    return seen, explore(log, plan, judge)


def last_mark(log, end):
    return next((e.mark for e in reversed(log.entries[:end]) if e.mark), None)


@pytest.mark.parametrize("seed", range(40))
def test_all_the_legal_images_are_tried_once_and_no_others(
    seed, write_log, blocks, is_legal, tmp_path
):
    dice = Random(seed)
    (tmp_path / "base").write_bytes(blocks("".join(dice.choices(".a", k=3))))
    start = dice.choice([0, 0, 3])
    candidates = [blocks(letters) for letters in itertools.product(".ab", repeat=3)]
    with read_log(write_log(random_steps(dice, 8, 3, ".ab")), str(tmp_path / "base")) as log:
        seen, found = images(log, Plan(3 * 512, 512, start, 8, 500, 0))
        legal = {
            (last_mark(log, end), image)
            for end in range(start, 9)
            for image in candidates
            if is_legal(log, end, image, last_may_be_unanswered=end > start)
        }
    assert found.is_exhaustive
    assert len(seen) == found.images == len(legal)
    assert {(cut.window.mark, image) for cut, image in seen} == legal


@pytest.mark.parametrize("seed", range(8))
def test_sampled_images_are_legal_and_distinct(seed, write_log, is_legal):
    with read_log(write_log(random_steps(Random(seed), 40, 12, "abcdefgh."))) as log:
        plan = Plan(12 * 512, 512, 0, 40, 60, seed)
        seen, found = images(log, plan)
        for cut, image in seen:
            assert is_legal(log, cut.end, image)
            assert cut.window.mark == last_mark(log, cut.end)
        assert [image for _, image in images(log, plan)[0]] == [image for _, image in seen]
    assert not found.is_exhaustive
    assert len({(cut.window.mark, image) for cut, image in seen}) == found.images == 60


@pytest.mark.parametrize("seed", range(25))
def test_a_failure_shrinks_through_legal_images_to_a_minimal_one(seed, write_log, is_legal):
    dice = Random(seed)
    with read_log(write_log(random_steps(dice, 25, 6, "abcd"))) as log:
        plan = Plan(6 * 512, 512, 0, 25, 40, seed)
        target = dice.choice([image for cut, image in images(log, plan)[0] if cut.lost])

        def judge(image, cut):
            assert is_legal(log, cut.end, image.read_bytes())
            assert cut.window.mark == last_mark(log, cut.end)
            return Outcome(int(image.read_bytes()[512:2048] == target[512:2048]))

        failure = explore(log, plan, judge).failure
    assert failure.outcome.status == 1
    assert len(failure.cut.lost) <= 3 * failure.first_lost
    assert all(loss.start < 2048 and loss.end > 512 for loss in failure.cut.lost)


@pytest.mark.parametrize("model", ["linux", "strict", "durable-cut"])
@pytest.mark.parametrize("seed", range(15))
def test_the_verdict_on_a_disk_is_the_checkers(seed, model, write_log, blocks, is_legal, tmp_path):
    steps = [*random_steps(Random(seed), 7, 3, ".ab"), ["mark", "dm-log-writes-end"]]
    with read_log(write_log(steps)) as log:
        for letters in itertools.product(".ab", repeat=3):
            (tmp_path / "disk").write_bytes(blocks(letters))
            with opened(str(tmp_path / "disk")) as disk:
                exact, wary = (judge_image(log, disk, model, each) for each in (True, False))
            legal = is_legal(log, 8, blocks(letters), model, discards_zero=False)
            assert (exact.verdict == "consistent") == legal, letters
            assert wary.verdict in (exact.verdict, "consistent" if legal else "undecided")
            if exact.verdict == "undecided":
                assert {run.kind for run in exact.comparison.runs} == {"unknown-content"}
            if exact.as_of is not None:
                assert is_legal(log, exact.as_of, blocks(letters), model, False, False)
