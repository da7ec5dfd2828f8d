"""The generator and the judge, with the workloads run on this machine's own file system."""

import copy
import os

import pytest

from durcut.harness._ace import workloads
from durcut.harness._ace.promises import breaches
from durcut.harness._ace.trial import judge
from durcut.harness._vm.inside import tree

EVERY = [workloads.workload(1, number) for number in range(workloads.count(1))]
WRITTEN = [("creat", "foo"), ("write", "foo", 0, 100)]


@pytest.fixture
def perform(tmp_path, monkeypatch):
    """Returns the tree before the steps, and after each. Nothing is really synced."""
    for name in ("sync", "fsync", "fdatasync"):
        monkeypatch.setitem(tree.OPERATIONS, name, lambda path=".": os.stat(path))
    folders = (tmp_path / str(number) for number in range(10_000))

    def perform(steps, base=()):
        (folder := next(folders)).mkdir()
        monkeypatch.chdir(folder)
        volume = tree.Volume("", "")
        volume.perform(base)
        return tree.look(), volume.perform(steps)

    try:
        perform([*WRITTEN, ("zero", "foo", 0, 1), ("setxattr", "foo", "a")])
    except OSError as error:
        pytest.skip(f"the temporary folder's file system lacks an operation: {error}")
    return perform


def test_there_are_enough_distinct_workloads_with_every_operation():
    assert len({*EVERY}) == len(EVERY) >= 577
    assert {step[0] for each in EVERY for step in each.steps} == {*tree.OPERATIONS}


def test_each_workload_passes_if_all_is_kept_and_fails_if_its_operation_is_lost(perform):
    for each in EVERY:
        before, trees = perform(each.steps, each.base)
        without_it = [before, *trees][-3]
        assert judge(each, before, trees, trees[-1]) == [], each
        assert judge(each, before, trees, without_it), each


def test_a_file_that_was_durable_beforehand_keeps_its_content_through_a_rename(perform):
    each = workloads.Workload(tuple(WRITTEN), (("rename", "foo", "bar"), ("fsync", ".")))
    before, trees = perform(each.steps, each.base)
    found = copy.deepcopy(trees[-1])
    found["bar"]["size"] = 0
    assert judge(each, before, trees, found) == ["foo has size 0, not 100, despite sync"]


@pytest.mark.parametrize("length", [2, 3, 5])
def test_longer_workloads_can_run_and_end_in_a_promise(perform, length):
    for number in workloads.chosen(length, 100, seed=1):
        each = workloads.workload(length, number)
        _, trees = perform(each.steps, each.base)
        assert each.steps[-1][0] in ("sync", "fsync", "fdatasync")
        assert breaches(each.steps, trees, trees[-1]) == [], each


@pytest.mark.parametrize(
    ("promised", "unpromised"),
    [
        ([*WRITTEN, ("fsync", "foo")], [("write", "foo", 0, 200), ("fsync", ".")]),
        ([*WRITTEN, ("sync",)], [("setxattr", "foo", "a"), ("fdatasync", "foo")]),
        ([*WRITTEN, ("sync",)], [("rename", "foo", "bar"), ("fsync", "bar")]),
        ([*WRITTEN, ("sync",)], [("unlink", "foo"), ("creat", "foo"), ("creat", "bar")]),
    ],
)
def test_what_no_call_has_promised_may_be_kept_or_lost(perform, promised, unpromised):
    _, trees = perform(steps := promised + unpromised)
    for found in trees[len(promised) - 1 :]:
        assert breaches(steps, trees, found) == []


def test_an_early_promise_outlives_later_changes_to_other_things(perform):
    _, trees = perform(
        steps := [*WRITTEN, ("fsync", "foo"), ("rename", "foo", "bar"), ("fsync", ".")]
    )
    found = copy.deepcopy(trees[-1])
    found["bar"]["size"] = 0
    assert breaches(steps, trees, found) == ["foo has size 0, not 100, despite fsync foo"]
    assert "the name foo is back, despite fsync ." in breaches(steps, trees, trees[2])
