"""A replay must notice a core that does less than the spec, more, or something else."""

import dataclasses

import pytest

from durcut.harness._conform import spec
from durcut.harness._engines.sim import behaviours
from durcut.harness._engines.tlc.launch import Model, launch
from durcut.harness._tools.process import Deadline
from durcut.model._rollbaccine.broken import BROKEN, REPAIRED
from durcut.model._rollbaccine.sim.replay.follow import follow


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tlc")
    options = ["-simulate", "num=10", "-depth", "120", "-seed", "0"]
    model = Model(spec.texts(spec.modules("Walk")), "Walk", spec.config("Walk"), 512, 1, options)
    assert launch(behaviours.printing(model), folder, Deadline(240)).errors == []
    return behaviours.read_behaviours(folder)


def test_the_core_takes_every_step_of_every_walk(walks):
    assert len(walks) == 10
    for walk in walks:
        replay = follow(walk, REPAIRED)
        assert (replay.divergence, len(replay.taken)) == ("", len(walk.moments) - 1)


@pytest.mark.parametrize(
    ("core", "how"),
    [
        ("r1-fence-on-ballot", "takes Replicate"),
        ("r2-one-p1b", "takes Reconfig"),
        ("r3-serve-alone", "takes Serve"),
        ("r4-local-reads", "takes Respond"),
        ("r7-early-collection", "takes Collect"),
        ("r11-released-at-once", "takes Execute"),
        ("r12-primary-optional", "takes Reconfig"),
        ("answer-before-replication", "takes Respond"),
        ("deposed-primary-returns", "takes MatchB"),
        ("record-from-old-ballot", "takes Record"),
        ("no-probe", "refuses Probe"),
        ("acknowledge-across-a-gap", "`copy` is"),
        ("no-integrity-scan", "`contents` is"),
        ("record-not-consumed", "`record` is"),
    ],
)
def test_a_broken_core_diverges_where_it_is_broken(walks, core, how):
    assert any(how in follow(walk, BROKEN[core]).divergence for walk in walks)


def test_every_part_of_the_state_is_compared(walks):
    *earlier, last = walks[0].moments[:20]
    assert len(last.state) >= 14
    for name, members in last.state.items():
        wrong = dataclasses.replace(last, state={**last.state, name: members | {"stray"}})
        replay = follow(dataclasses.replace(walks[0], moments=[*earlier, wrong]), REPAIRED)
        assert replay.divergence.startswith(f"`{name}` is")
