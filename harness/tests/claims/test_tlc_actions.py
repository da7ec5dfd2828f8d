"""Which actions must fire, and how their steps are told."""

import pytest

NEXT = "Next == (\\E b \\in Block, v \\in Value : Write(b, v)) \\/ Clean"
WRITES = "\\E b \\in Block, v \\in Value : Write(b, v)"
FORGETFUL = {"override": ["WriteBack <- Forget"], "property": "Refines", "show": True}


def test_an_action_that_never_fires_fails_the_claim_unless_idle(folder):
    dead = {"override": ["Drop <- Never"]}
    folder.claims(dead, dead | {"idle": ["Drop"]})
    vacuous, declared = (report.outcome for report in folder.run())
    assert vacuous.status == "failed"
    assert vacuous.reason.startswith("vacuous: Drop never fired")
    assert declared.status == "passed"


@pytest.mark.parametrize(
    ("next_state", "dead"),
    [
        (f"Next == \\/ {WRITES}\n        \\/ Clean /\\ Capacity = 1", None),
        (f"Step == ({WRITES}) \\/ Clean\nNext == Step /\\ Capacity = 1", None),
        # Its own guard holds, but a later conjunct always rejects the step.
        (f"Step == ({WRITES}) \\/ Clean\nNext == Step /\\ media' = media", "Drop, WriteBack"),
        (f"Log(A) == A /\\ TRUE\nNext == ({WRITES}) \\/ Log(Clean)", None),
        (f"Next == \\/ {WRITES}\n  \t\\/ Clean \\/ (Capacity = 9 /\\ UNCHANGED vars)", "line 28"),
        (f"Next == IF dirty = {{}} THEN {WRITES} ELSE Clean", None),
        (f"Next == IF Capacity = 1 THEN {WRITES} ELSE Clean", "Drop, WriteBack"),
        ('Next == LET W(b) == Write(b, "x") IN (\\E b \\in Block : W(b)) \\/ Clean', None),
    ],
)
def test_actions_are_found_in_any_shape_of_next(folder, next_state, dead):
    folder.edit("Cache.tla", NEXT, next_state.replace("  \t", "        "))
    folder.edit("Cache.cfg", "PROPERTY Refines", "CHECK_DEADLOCK FALSE")
    outcome = folder.outcome()
    assert outcome.status == ("failed" if dead else "passed"), outcome.reason
    assert (dead or "") in outcome.reason


def test_a_step_that_a_constraint_always_rejects_has_not_fired(folder):
    folder.define('Blank == \\A b \\in Block : media[b] = "0"')
    folder.edit("Cache.cfg", "PROPERTY Refines", "CONSTRAINT Blank")
    assert folder.outcome().reason.startswith("vacuous: Drop, WriteBack never fired")


def test_actions_are_found_through_an_instance_with_no_name(folder):
    folder.write(
        "MC.tla",
        "---- MODULE MC ----\nCONSTANTS Block, Value, Capacity\nVARIABLES dirty, m\n"
        "INSTANCE Cache WITH media <- m\n"
        "Rest == Capacity > 1 /\\ UNCHANGED vars\nMore == Next \\/ Rest\n====",
    )
    folder.edit("Cache.cfg", "SPECIFICATION Spec", "INIT Init NEXT More")
    outcome = folder.outcome(spec="MC.tla", config="Cache.cfg")
    assert outcome.reason.startswith("vacuous: Rest never fired")


def test_actions_are_found_through_a_named_instance(folder):
    folder.write(
        "MC.tla",
        "---- MODULE MC ----\nVARIABLES d, m\n"
        'C == INSTANCE Cache WITH dirty <- d, media <- m, Block <- {1}, Value <- {"x"}, '
        "Capacity <- 1\nSpec == C!Spec\nInv == C!OneEntryPerBlock\n====",
    )
    folder.write("MC.cfg", "SPECIFICATION Spec INVARIANT Inv")
    assert folder.outcome(spec="MC.tla").status == "passed"
    folder.edit("Cache.tla", "media[e.block] = e.value", 'media[e.block] = "z"')
    assert folder.outcome(spec="MC.tla").reason.startswith("vacuous: Drop never fired")


def test_a_story_is_told_in_the_protocols_words(folder):
    story = {
        "Write": "{b} is set to {v}, over {media[b]}.",
        "WriteBack": "Written back.",
        "Forget": "The cache forgets {e.value}; {e.block} holds {media'[e.block]}.",
    }
    assert folder.report(story=story, **FORGETFUL).story == (
        "1. b1 is set to x, over 0.",
        "2. The cache forgets x; b1 holds 0.",
    )


def test_a_step_with_no_usable_sentence_says_what_changed(folder):
    assert folder.report(story={"Write": "Sets {block}."}, **FORGETFUL).story == (
        "1. Write(b = b1, v = x): dirty gains (block: b1, value: x) "
        "[the story's {block} has no value here]",
        "2. Forget(e = (block: b1, value: x)): dirty loses (block: b1, value: x)",
    )


def test_a_story_sees_through_wrappers_to_bound_names(folder):
    folder.define(
        "Lose == /\\ dirty # {}\n"
        "        /\\ \\E e \\in dirty : LET b == e.block IN Forget(e)\n"
        f"Step == ({WRITES}) \\/ Lose\n"
        "Layer == Step /\\ UNCHANGED media\n"
        "Top == Layer /\\ TRUE"
    )
    story = {"Write": "Write.", "Lose": "{e.value} is lost from {b}."}
    report = folder.report(story=story, **FORGETFUL | {"override": ["Next <- Top"]})
    assert report.story == ("1. Write.", "2. x is lost from b1.")


def test_a_liveness_story_ends_in_what_goes_on_for_ever(folder):
    folder.define("Settles == <>[](dirty = {})")
    folder.edit("Cache.cfg", "SPECIFICATION Spec", "SPECIFICATION FairSpec PROPERTY Drains Settles")
    folder.claims(
        {"property": "Drains", "override": ["FairSpec <- Spec"]},
        {"property": "Settles"},
        story={"Write": "Write {b}.", "WriteBack": "Clean {e.block}.", "Drop": "Clean {e.block}."},
    )
    stalls, loops = (report.story for report in folder.run(stories=True))
    assert stalls[-1] == "Then nothing more happens, for ever."
    assert loops[-1].startswith("Then it repeats from step")
    assert all(line.endswith(("b1.", "b2.")) for line in stalls[:-1] + loops[:-1])
