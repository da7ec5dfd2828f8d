import shutil
import zipfile

from durcut.harness._tools import tlc_jar

FORGETFUL = {"override": ["WriteBack <- Forget"], "property": "Refines"}


def test_a_pass_is_reused_with_its_counterexample_unless_the_cache_is_off(folder):
    first = folder.report(**FORGETFUL)
    again = folder.report(**FORGETFUL, statement="Reworded.", show=True)
    assert (first.cached, again.cached) == (False, True)
    assert again.outcome == first.outcome
    assert len(again.story) == 2
    assert not folder.run(use_cache=False)[0].cached


def test_a_change_to_an_import_of_an_import_is_seen(folder):
    folder.write("MC.tla", "---- MODULE MC ----\nEXTENDS Cache\n====")
    claim = FORGETFUL | {"spec": "MC.tla", "config": "Cache.cfg"}
    assert folder.outcome(**claim).status == "passed"
    folder.edit("Disk.tla", "[][Next]_content", "[][TRUE \\/ Next]_content")
    assert folder.outcome(**claim).status == "failed"


def test_each_setting_that_decides_the_outcome_is_part_of_the_key(folder):
    def inputs(**claim):
        folder.claims(claim)
        return repr(folder.select()[0].inputs())

    keys = [
        inputs(),
        inputs(property="Refines"),
        inputs(property="OneEntryPerBlock"),
        inputs(override=["Capacity = 2"]),
        inputs(idle=["Drop"]),
        inputs(simulate={"behaviours": 1, "depth": 1}),
        inputs(simulate={"behaviours": 2, "depth": 1}),
        inputs(simulate={"behaviours": 4, "depth": 1}, workers=2),
    ]
    folder.edit("Cache.cfg", "b2", "b2, b3")
    assert len({*keys, inputs()}) == len(keys) + 1


def test_another_jar_or_a_damaged_entry_runs_the_claim_again(folder, tmp_path, monkeypatch):
    folder.report(**FORGETFUL)
    (entry,) = (tmp_path / "cache" / "claims").iterdir()
    entry.write_text('{"status": "pas')
    assert [folder.run()[0].cached for _ in range(2)] == [False, True]

    own = shutil.copy(tlc_jar.ensure(), tmp_path / "own.jar")
    with zipfile.ZipFile(own, "a") as jar:
        jar.writestr("patched", "")
    monkeypatch.setenv("DURCUT_TLC_JAR", str(own))
    (report,) = folder.run()
    assert (report.outcome.status, report.cached) == ("passed", False)
