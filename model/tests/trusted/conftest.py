import pytest

from durcut.model._trusted import Folder, Memory, Storage


@pytest.fixture(params=["memory", "folder"])
def storage(request, tmp_path):
    return Storage(Memory() if request.param == "memory" else Folder(tmp_path / "host"))
