import pytest

from durcut.harness._tools import tlc_jar
from durcut.harness._tools.programs import ToolMissing


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The jar's place in a Maven repository on disk, and an empty cache."""
    genuine = tlc_jar.ensure().read_bytes()
    monkeypatch.delenv("DURCUT_TLC_JAR", raising=False)
    monkeypatch.setenv("DURCUT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("DURCUT_MAVEN_URL", (tmp_path / "maven").as_uri())
    jar = tmp_path / "maven" / tlc_jar.ARTIFACT
    jar.parent.mkdir(parents=True)
    jar.write_bytes(genuine)
    return jar


def test_the_jar_is_fetched_on_first_use_and_again_if_damaged(mirror):
    assert tlc_jar.find() is None
    jar = tlc_jar.ensure()
    jar.write_bytes(b"cut short")
    assert tlc_jar.ensure().read_bytes() == mirror.read_bytes()
    assert list(jar.parent.iterdir()) == [jar]


def test_a_download_with_another_checksum_is_not_kept(mirror, tmp_path):
    mirror.write_bytes(mirror.read_bytes()[:-1])
    with pytest.raises(ToolMissing, match="SHA-256"):
        tlc_jar.ensure()
    assert not (tmp_path / "cache").exists()


def test_with_no_jar_a_claim_is_not_run(folder, monkeypatch):
    monkeypatch.setenv("DURCUT_TLC_JAR", "absent.jar")
    outcome = folder.outcome()
    assert (outcome.status, "DURCUT_TLC_JAR" in outcome.reason) == ("not-run", True)


def test_a_jar_that_is_not_tlc_never_passes(folder, monkeypatch):
    monkeypatch.setenv("DURCUT_TLC_JAR", str(folder.path / "Cache.cfg"))
    outcome = folder.outcome()
    assert (outcome.status, "tlc2.TLC" in outcome.reason) == ("failed", True)
