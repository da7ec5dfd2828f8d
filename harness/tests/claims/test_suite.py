"""The rules that the bundled claims keep, the deep ones too."""

import pytest

from durcut.harness._claims import cache, record
from durcut.harness._claims.load import load, select
from durcut.harness._claims.siblings import unrefuted
from durcut.harness._engines.tlc.check import TlcCheck


@pytest.fixture(scope="module")
def suite():
    return select(load([]), None, deep=True)


def test_each_property_that_holds_is_shown_to_break(suite):
    quick = [check for check in suite if check.claim.tier != "deep"]
    alone = {
        check.claim.id: names
        for check in suite
        if (names := unrefuted(check, quick if check in quick else suite))
    }
    assert alone == {}


def test_each_claim_for_an_often_absent_tool_has_run_on_its_present_inputs(suite):
    stale = [
        check.claim.id
        for check in suite
        if check.recorded and not record.vouching_tool(check.claim, cache.digest(check.inputs()))
    ]
    assert stale == [], "run `durcut verify --deep` with the tool on PATH, and commit last-run.json"


def test_each_sentence_of_a_story_belongs_to_an_action(suite):
    unused = {(check.claim.file, name) for check in suite for name in check.claim.story}
    for check in suite:
        for site in check.sites if isinstance(check, TlcCheck) else []:
            unused -= {(check.claim.file, site.action), (check.claim.file, site.replacement)}
    assert unused == set()


def test_a_folder_anywhere_can_use_the_bundled_block_device(folder):
    folder.define("Device == INSTANCE BlockDevice")
    folder.claims({})
    assert "BlockDevice.tla" in folder.select()[0].inputs()
