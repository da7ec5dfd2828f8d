"""`-o` spares all that it did not write."""

import json

import pytest

from durcut._report import output

SITE = {"index.html": b"one", "claims/a.html": b"a"}


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != output.LEDGER)
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def test_a_new_site_replaces_the_old_and_spares_the_rest(tmp_path):
    folder = tmp_path / "new" / "my sité"
    output.write(SITE | {"claims/b.html": b"b"}, folder, False)
    (folder / "claims/notes.txt").write_bytes(b"mine")
    (folder / "claims/b.html").write_bytes(b"edited")
    output.write({"index.html": b"two"}, folder, False)
    assert contents(folder) == {
        "index.html": b"two",
        "claims/notes.txt": b"mine",
        "claims/b.html": b"edited",
    }


@pytest.mark.parametrize("was_a_site", [False, True])
def test_a_users_page_stops_all_writing_unless_forced(tmp_path, was_a_site):
    if was_a_site:
        output.write({"index.html": b"old"}, tmp_path, False)
    (tmp_path / "index.html").write_bytes(b"mine")
    with pytest.raises(output.InTheWay, match=r"index\.html.*--force"):
        output.write(SITE, tmp_path, False)
    assert contents(tmp_path) == {"index.html": b"mine"}
    output.write(SITE, tmp_path, True)
    assert contents(tmp_path) == SITE


@pytest.mark.parametrize("name", ["claims", "index.html"])
def test_no_link_is_followed(tmp_path, name):
    (tmp_path / "site").mkdir()
    (tmp_path / "other").mkdir()
    (tmp_path / "site" / name).symlink_to(tmp_path / "other")
    with pytest.raises(output.InTheWay, match="in the way"):
        output.write(SITE, tmp_path / "site", True)
    assert contents(tmp_path) == {}


def test_the_ledger_cannot_name_a_file_outside(tmp_path):
    output.write(SITE, tmp_path / "site", False)
    (tmp_path / "mine").write_bytes(b"one")
    ledger = tmp_path / "site" / output.LEDGER
    hashes = json.loads(ledger.read_text())["files"]["index.html"]
    ledger.write_text(json.dumps({"files": {"../mine": hashes, str(tmp_path / "mine"): hashes}}))
    output.write(SITE, tmp_path / "site", False)
    assert (tmp_path / "mine").exists()


def test_a_run_that_was_cut_short_does_not_block_the_next(tmp_path, monkeypatch):
    output.write(SITE, tmp_path, False)
    replace = output._replace

    def only_the_index(file, content):
        if file.name != "index.html":
            raise KeyboardInterrupt
        replace(file, content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(output, "_replace", only_the_index)
        output.write(dict.fromkeys(SITE, b"second"), tmp_path, False)
    output.write(dict.fromkeys(SITE, b"third"), tmp_path, False)
    assert contents(tmp_path) == dict.fromkeys(SITE, b"third")
