import copy
import errno
from dataclasses import dataclass, field

import pytest

from durcut.model import bfs
from durcut.model._bfs import service


@pytest.fixture
def trusted(tmp_path):
    return tmp_path / "trusted"


@pytest.fixture
def disk(trusted):
    device = bfs.MemoryDevice(1 << 20)
    bfs.format(device, trusted)
    return device


@pytest.fixture
def use_core(monkeypatch):
    """Puts a broken class in place of the real one, behind the public API."""
    return lambda name, broken: monkeypatch.setattr(service, name, broken)


@dataclass
class Node:
    owner: int
    mode: int
    is_directory: bool
    data: bytes = b""
    acl: dict = field(default_factory=dict)


class Plain:
    """A file system as one dict from paths to nodes. It shares no code with BFS."""

    def __init__(self):
        self.nodes = {"/": Node(0, 0o777, is_directory=True)}

    def copy(self):
        return copy.deepcopy(self)

    def do(self, user, op, *arguments):
        """The result, or the name of the error."""
        self.user = user
        try:
            return getattr(self, op)(*arguments)
        except OSError as error:
            return errno.errorcode[error.errno]

    def need(self, condition, code):
        if not condition:
            raise OSError(code, "")

    def allow(self, node, bit):
        rights = node.mode >> 6 if node.owner == self.user else node.acl.get(self.user, node.mode)
        self.need(rights & bit, errno.EACCES)

    def folder_of(self, path):
        folder = self.find(path.rpartition("/")[0] or "/")
        self.need(folder.is_directory, errno.ENOTDIR)
        self.allow(folder, 1)
        return folder

    def find(self, path):
        if path != "/":
            self.folder_of(path)
        self.need(path in self.nodes, errno.ENOENT)
        return self.nodes[path]

    def file(self, path, bit):
        node = self.find(path)
        self.need(not node.is_directory, errno.EISDIR)
        self.allow(node, bit)
        return node

    def below(self, path):
        return [
            each for each in self.nodes if each.startswith(path.rstrip("/") + "/") and each != "/"
        ]

    def create(self, path, mode=0o644, is_directory=False):
        folder = self.folder_of(path)
        self.need(path not in self.nodes, errno.EEXIST)
        self.allow(folder, 2)
        self.nodes[path] = Node(self.user, mode, is_directory)

    def mkdir(self, path, mode=0o755):
        self.create(path, mode, is_directory=True)

    def read(self, path, offset=0, length=None):
        return self.file(path, 4).data[offset:][:length]

    def write(self, path, data, offset=0):
        node = self.file(path, 2)
        if data:
            node.data = (
                node.data[:offset].ljust(offset, b"\0") + data + node.data[offset + len(data) :]
            )

    def truncate(self, path, size):
        node = self.file(path, 2)
        node.data = node.data[:size].ljust(size, b"\0")

    def drop(self, path, is_directory):
        wrong_kind = errno.ENOTDIR if is_directory else errno.EISDIR
        self.need(self.nodes[path].is_directory == is_directory, wrong_kind)
        self.need(not self.below(path), errno.ENOTEMPTY)
        del self.nodes[path]

    def unlink(self, path, is_directory=False):
        self.find(path)
        self.allow(self.folder_of(path), 2)
        self.drop(path, is_directory)

    def rmdir(self, path):
        self.unlink(path, is_directory=True)

    def rename(self, path, target):
        node, folders = self.find(path), (self.folder_of(path), self.folder_of(target))
        if path == target:
            return
        self.need(not target.startswith(path + "/"), errno.EINVAL)
        for folder in folders:
            self.allow(folder, 2)
        if target in self.nodes:
            self.drop(target, node.is_directory)
        for each in [path, *self.below(path)]:
            self.nodes[target + each.removeprefix(path)] = self.nodes.pop(each)

    def listdir(self, path):
        node = self.find(path)
        self.need(node.is_directory, errno.ENOTDIR)
        self.allow(node, 4)
        return sorted(
            {each.removeprefix(path).lstrip("/").split("/")[0] for each in self.below(path)}
        )

    def stat(self, path):
        node = self.find(path)
        return bfs.Stat(node.is_directory, len(node.data), node.owner, node.mode, dict(node.acl))

    def owned(self, path):
        node = self.find(path)
        self.need(node.owner == self.user, errno.EPERM)
        return node

    def chmod(self, path, mode):
        self.owned(path).mode = mode

    def setfacl(self, path, user, rights):
        node = self.owned(path)
        node.acl = {who: r for who, r in (node.acl | {user: rights}).items() if r is not None}

    def fsync(self):
        pass

    def rotate_key(self):
        self.need(self.user == 0, errno.EPERM)

    reencrypt = rotate_key


@pytest.fixture
def plain():
    return Plain


@pytest.fixture
def attempt():
    """Calls a client as `Plain.do` is called."""

    def attempt(client, op, *arguments):
        try:
            return getattr(client, op)(*arguments)
        except OSError as error:
            return errno.errorcode[error.errno]

    return attempt
