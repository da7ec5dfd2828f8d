"""Debian packages, fetched with an apt state of our own and unpacked, never installed."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from . import store


class Archive:
    """The host's apt sources, or those in the file that DURCUT_GUEST_SOURCES names."""

    def __init__(self, scratch: Path) -> None:
        self._downloads = scratch / "downloads"
        for folder in ("lists/partial", "archives/partial", "downloads"):
            (scratch / folder).mkdir(parents=True)
        (scratch / "status").touch()
        settings = {
            "Dir::State": scratch,
            "Dir::State::status": scratch / "status",  # empty, so that no dependency is met
            "Dir::Cache": scratch,
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "APT::Architecture": "amd64",
            "APT::Architectures": "amd64",
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
            "Acquire::Retries": 3,
            "Debug::NoLocking": "true",
        }
        if sources := os.environ.get("DURCUT_GUEST_SOURCES"):
            settings |= {"Dir::Etc::sourcelist": os.path.abspath(sources)}
            settings |= {"Dir::Etc::sourceparts": self._downloads}
        # A file, since only there can the hooks that the host runs as root be cleared.
        hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
        lines = [f"#clear APT::Update::{hook};" for hook in hooks]
        lines += [f'{name} "{value}";' for name, value in settings.items()]
        self._config = scratch / "apt.conf"
        self._config.write_text("\n".join(lines) + "\n")
        # One dead source fails the update, though the others may have all that we need.
        store.run("sh", "-c", 'apt-get -c "$0" -qq update || true', self._config)

    def closure(self, names: Sequence[str]) -> list[str]:
        """The packages, and all that they depend on."""
        plan = store.run("apt-get", "-c", self._config, "--simulate", "install", "--", *names)
        return re.findall(r"^Inst (\S+)", plan, re.MULTILINE)

    def download(self, names: Sequence[str]) -> list[Path]:
        options = ["-c", str(self._config), "-qq"]
        store.run("apt-get", *options, "download", "--", *names, folder=self._downloads)
        return sorted(self._downloads.glob("*.deb"))


def unpack(packages: Sequence[Path], root: Path) -> None:
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    script = """
        root=$0
        for package; do
            dpkg-deb --fsys-tarfile "$package" |
                tar -x -C "$root" --keep-directory-symlink --no-same-owner \
                    --exclude=./usr/share/doc --exclude=./usr/share/man --exclude=./usr/share/locale
        done
    """
    store.run("sh", "-ec", script, root, *packages)
