import pytest

from durcut.harness._claims.claim import ClaimError
from durcut.harness._claims.load import load


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ({"overide": ["A <- B"]}, r"unknown key `overide` \(did you mean override\?\)"),
        ({"statement": None, "statment": "S."}, r"`statement` is missing \(found `statment`\)"),
        ({"spec": "Absent.tla"}, "`spec`: there is no file .*Absent.tla"),
        ({"spec": "Disk.tla"}, "`config`: there is no file .*Disk.cfg"),
        ({"library": ["absent"]}, "`library`: there is no folder"),
        ({"histories": "*.jsonl"}, "`histories`: no file matches"),
        ({"engine": "spin"}, "`engine` must be one of tlc, "),
        ({"expect": "refuted"}, "a refuted claim needs `property`"),
        ({"property": ["A", "B"]}, "`property` must be one name"),
        ({"timeout": "1m"}, "`timeout` must be a number of seconds"),
        ({"timeout": 0}, "`timeout` must be a positive"),
        ({"workers": True}, "`workers` must be a whole number"),
        ({"override": ["Fits Anything"]}, "override 'Fits Anything': expected `=` or `<-`"),
        ({"simulate": {"behaviours": 1}}, "simulate: `depth` is missing"),
        ({"engine": "trace"}, "a trace claim has exactly one of"),
        (
            {"engine": "trace", "command": "true", "at_least": {"crash": 1}},
            "at_least: unknown key `crash`",
        ),
    ],
)
def test_a_bad_claim_is_named_with_its_file_and_cause(folder, claim, cause):
    folder.claims(claim)
    with pytest.raises(ClaimError, match=f"claims.toml: claim c0: {cause}"):
        load([folder.path])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "`claim` is missing"),
        ("[[claim]]\nid = ", "not valid TOML"),
        ("[claim]\nid = 'a'", r"\[\[claim\]\]"),
        ("[[claim]]\n[stroy]", "unknown key `stroy`"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=["empty", "cut", "single-brackets", "misspelt", "deep"],
)
def test_a_bad_file_is_named(folder, text, cause):
    folder.write("claims.toml", text)
    with pytest.raises(ClaimError, match=f"claims.toml: .*{cause}"):
        load([folder.path])


def test_an_id_is_unique_across_files_but_a_file_may_be_named_twice(folder):
    folder.claims({})
    assert len(load([folder.path, folder.path / "claims.toml"])) == 1
    for name in ("claims.toml", "Cache.tla", "Cache.cfg"):
        folder.write(f"more/{name}", (folder.path / name).read_text())
    with pytest.raises(ClaimError, match=r"more/claims\.toml: claim c0: the id is taken in"):
        load([folder.path])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_may_be_saved_on_windows(folder, encoding):
    folder.claims({})
    file = folder.path / "claims.toml"
    file.write_text(file.read_text().replace("S.", "§5"), encoding, newline="\r\n")
    assert load([file])[0].claim.statement == "§5"


def test_selection_is_by_id_or_path_and_never_empty(folder):
    folder.claims({"id": "quick"}, {"id": "slow", "tier": "deep"})

    def ids(pattern=None, deep=False):
        return [check.claim.id for check in folder.select(pattern, deep)]

    assert ids() == ids("QUICK", deep=True) == ids("my specs") == ["quick"]
    assert ids(deep=True) == ["quick", "slow"]
    with pytest.raises(ClaimError, match="--deep"):
        ids("slow")
    with pytest.raises(ClaimError, match="'other'"):
        ids("other")
