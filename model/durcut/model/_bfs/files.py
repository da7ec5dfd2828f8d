"""The file operations, and the reference monitor that each of them passes (section V-C3)."""

import errno
from dataclasses import dataclass

import msgspec

from .channel import Message, Op
from .inodes import MAX_ACL, ROOT, Change, Inode
from .storage import failure

READ, WRITE, SEARCH = 4, 2, 1
NO_ENTRY = -1  # as the mode of a setfacl
_MAX_NAME = 255


@dataclass(frozen=True)
class Stat:
    is_directory: bool
    size: int  # 0 for a directory
    owner: int
    mode: int
    acl: dict[int, int]


class Handler:
    """Does one request of one user. Raises `OSError`."""

    def __init__(self, change: Change, user: int) -> None:
        self._change = change
        self._user = user

    def handle(self, request: Message) -> bytes:
        names = _split(request.path)
        match request.op:
            case Op.READ:
                inode = self._change.inode(self._file(names, READ))
                return self._change.read(inode, request.offset, request.length)
            case Op.WRITE | Op.TRUNCATE:
                self._modify(self._file(names, WRITE), request)
            case Op.CREATE | Op.MKDIR:
                self._make(names, Inode(request.op == Op.MKDIR, self._user, request.mode))
            case Op.UNLINK | Op.RMDIR:
                self._remove(names, is_directory=request.op == Op.RMDIR)
            case Op.RENAME:
                self._rename(names, _split(request.target))
            case Op.CHMOD | Op.SETFACL:
                self._set_rights(self._find(names), request)
            case Op.LISTDIR:
                return msgspec.msgpack.encode(sorted(self._entries(self._find(names), READ)))
            case Op.STAT:
                it = self._change.inode(self._find(names))
                size = 0 if it.is_directory else it.size
                return msgspec.msgpack.encode(
                    Stat(it.is_directory, size, it.owner, it.mode, it.acl)
                )
        return b""

    def permits(self, inode: Inode, wanted: int) -> bool:
        """No user is exempt, not even the administrator."""
        if self._user == inode.owner:
            return inode.mode >> 6 & wanted == wanted
        return inode.acl.get(self._user, inode.mode) & wanted == wanted

    def _modify(self, address: int, request: Message) -> None:
        inode = self._change.inode(address)
        if request.op == Op.TRUNCATE:
            self._change.resize(inode, request.length)
        elif request.data:
            self._change.write(inode, request.offset, request.data)
        self._change.save(address)

    def _make(self, names: list[str], inode: Inode) -> None:
        if not names or names[-1] in self._entries(parent := self._find(names[:-1]), SEARCH):
            raise failure(errno.EEXIST)
        entries = self._entries(parent, WRITE)
        self._list(parent, entries | {names[-1]: self._change.add(inode)})

    def _remove(self, names: list[str], is_directory: bool) -> None:
        parent, address = self._link(names)
        entries = self._entries(parent, WRITE)
        self._discard(address, is_directory)
        del entries[names[-1]]
        self._list(parent, entries)

    def _rename(self, old: list[str], new: list[str]) -> None:
        source, address = self._link(old)
        if not new:
            raise failure(errno.EBUSY)
        target = self._find(new[:-1])
        replaced = self._entries(target, SEARCH).get(new[-1])
        if new == old:
            return
        if new[: len(old)] == old:
            raise failure(errno.EINVAL)
        leaving = self._entries(source, WRITE)
        arriving = leaving if target == source else self._entries(target, WRITE)
        if replaced is not None:
            self._discard(replaced, self._change.inode(address).is_directory)
        arriving[new[-1]] = leaving.pop(old[-1])
        for directory, entries in {source: leaving, target: arriving}.items():
            self._list(directory, entries)

    def _discard(self, address: int, is_directory: bool) -> None:
        inode = self._change.inode(address)
        if inode.is_directory != is_directory:
            raise failure(errno.ENOTDIR if is_directory else errno.EISDIR)
        if is_directory and inode.size:
            raise failure(errno.ENOTEMPTY)
        self._change.remove(address)

    def _set_rights(self, address: int, request: Message) -> None:
        inode = self._change.inode(address)
        if inode.owner != self._user:
            raise failure(errno.EPERM)
        if request.op == Op.CHMOD:
            inode.mode = request.mode
        elif request.mode == NO_ENTRY:
            inode.acl.pop(request.user, None)
        else:
            inode.acl[request.user] = request.mode
        if len(inode.acl) > MAX_ACL:
            raise failure(errno.ENOSPC)
        self._change.save(address)

    # ---- Paths and directories -------------------------------------------------------------------

    def _find(self, names: list[str]) -> int:
        address = ROOT
        for name in names:
            if (found := self._entries(address, SEARCH).get(name)) is None:
                raise failure(errno.ENOENT)
            address = found
        return address

    def _link(self, names: list[str]) -> tuple[int, int]:
        """The directory, and what it has under the last name."""
        if not names:
            raise failure(errno.EBUSY)
        return self._find(names[:-1]), self._find(names)

    def _file(self, names: list[str], wanted: int) -> int:
        inode = self._change.inode(address := self._find(names))
        if inode.is_directory:
            raise failure(errno.EISDIR)
        if not self.permits(inode, wanted):
            raise failure(errno.EACCES)
        return address

    def _entries(self, address: int, wanted: int) -> dict[str, int]:
        inode = self._change.inode(address)
        if not inode.is_directory:
            raise failure(errno.ENOTDIR)
        if not self.permits(inode, wanted):
            raise failure(errno.EACCES)
        data = self._change.read(inode, 0, inode.size)
        return msgspec.msgpack.decode(data, type=dict[str, int]) if data else {}

    def _list(self, address: int, entries: dict[str, int]) -> None:
        inode = self._change.inode(address)
        data = msgspec.msgpack.encode(entries) if entries else b""
        self._change.resize(inode, len(data))
        self._change.write(inode, 0, data)
        self._change.save(address)


def _split(path: str) -> list[str]:
    names = [name for name in path.split("/") if name not in ("", ".")]
    if not path:
        raise failure(errno.ENOENT)
    if ".." in names or "\0" in path:
        raise failure(errno.EINVAL)
    if any(len(name.encode()) > _MAX_NAME for name in names):
        raise failure(errno.ENAMETOOLONG)
    return names
