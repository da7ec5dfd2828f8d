"""Installs the system packages that the Makefile's targets need, if any is missing.

Usage: install_system.py GROUP... It runs before there is a virtual environment, so it uses only the
standard library.
"""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# For each group, the Debian packages and a command that succeeds if one is not needed.
GROUPS = {
    "build": {
        "python3-venv": [sys.executable, "-c", "import ensurepip"],
        "gcc": ["cc", "--version"],
        "libc6-dev": ["sh", "-c", "echo '#include <stdio.h>' | cc -E -"],
        "ca-certificates": [
            "sh",
            "-c",
            "! command -v dpkg || test -s /etc/ssl/certs/ca-certificates.crt",
        ],
    },
    "claims": {
        "default-jre-headless": ["sh", "-c", '"$JAVA_HOME/bin/java" -version || java -version'],
    },
    "nbd": {
        "nbdkit": ["nbdkit", "--version"],
        "nbdkit-plugin-python": ["nbdkit", "python", "--version"],
        "fio": ["fio", "--version"],
    },
    "coq": {
        "coq": ["coqc", "--version"],
        "libcoq-stdpp": ["sh", "-c", 'test -d "$(coqc -where)/user-contrib/stdpp"'],
        "ocaml": ["ocamlopt", "-version"],
    },
    "vm": {
        "qemu-system-x86": ["qemu-system-x86_64", "--version"],
        "e2fsprogs": ["sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; mke2fs -V"],
        "kmod": ["sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; depmod --version"],
    },
    "test": {
        "chromium": ["chromium", "--version"],
        "curl": ["curl", "--version"],
        "etcd-server": ["etcd", "--version"],
        "git": ["git", "--version"],
        "libnbd-bin": ["nbdcopy", "--version"],
        "openssl": ["openssl", "version"],
        "qemu-utils": ["qemu-img", "--version"],
    },
    "bench": {"golang-go": ["go", "version"]},
}

# Debian's builds of Rust: the compiler, cargo, then the linters. Debian 12 and 13 have a plain one
# that is too old, and keep a new one for their browsers.
PLAIN_RUST = ("rustc", "cargo", "rust-clippy", "rustfmt")
WEB_RUST = ("rustc-web", "cargo-web", "rust-web-clippy", "rustfmt-web")

Version = tuple[int, ...]


def answer(*command: str) -> str | None:
    """What the command prints, or None if it is absent or fails."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env={**os.environ, "LC_ALL": "C"},
        )
    except OSError:
        return None
    return None if done.returncode else done.stdout


def version_after(label: str, text: str | None) -> Version:
    match = re.search(re.escape(label) + r'[ ="]*(\d+)\.(\d+)', text or "")
    return tuple(map(int, match.groups())) if match else ()


def oldest_rust() -> Version:
    return version_after("rust-version", (ROOT / "Cargo.toml").read_text())


def rust_is_recent() -> bool:
    return version_after("rustc", answer("rustc", "--version")) >= oldest_rust()


def rust_is_ready(linters: bool) -> bool:
    tools = [[], ["clippy"], ["fmt"]] if linters else [[]]
    return rust_is_recent() and all(
        answer("cargo", *tool, "--version") is not None for tool in tools
    )


def debian_rust() -> list[str]:
    """The packages of a Rust that is recent enough, or else rustup."""
    known = {
        build: version_after("Candidate:", answer("apt-cache", "policy", build[0]))
        for build in (PLAIN_RUST, WEB_RUST)
    }
    for build, version in known.items():
        if version >= oldest_rust():
            return list(build)
    # A user who may not install cannot refresh apt's lists either.
    is_debian = platform.freedesktop_os_release().get("ID") == "debian"
    return list(WEB_RUST) if is_debian else ["rustup"]


def missing_packages(groups: list[str]) -> list[str]:
    return [
        package
        for group in groups
        for package, probe in GROUPS[group].items()
        if answer(*probe) is None
    ]


def run(*command: str) -> None:
    print(shlex.join(command), flush=True)
    if subprocess.run(command, stdin=subprocess.DEVNULL).returncode:
        sys.exit(f"Set-up stopped, because this failed: {shlex.join(command)}")


def install(packages: list[str], with_rust: bool) -> None:
    if not shutil.which("apt-get"):
        names = [*packages, *(["Rust {}.{}".format(*oldest_rust())] if with_rust else [])]
        sys.exit(f"There is no apt-get here. Install this system's equal of: {', '.join(names)}")

    def apt_install() -> list[str]:
        wanted = packages + (debian_rust() if with_rust else [])
        return ["apt-get", "install", "-y", "--no-install-recommends", *wanted]

    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if as_root and answer(*as_root, "true") is None:
        become = "sudo sh -c" if shutil.which("sudo") else "su -c"
        sys.exit(
            "Some packages are missing, and only root may install them. Run this, then make again:"
            f"\n\n    {become} 'apt-get update && {shlex.join(apt_install())}'\n"
        )
    # One dead source fails the update, though the others may have all that we need.
    subprocess.run([*as_root, "apt-get", "update", "-qq"], stdin=subprocess.DEVNULL)
    run(*as_root, "env", "DEBIAN_FRONTEND=noninteractive", *apt_install())


def complete_with_rustup() -> None:
    if not rust_is_recent():
        run("rustup", "toolchain", "install", "stable", "--profile", "minimal")
        run("rustup", "override", "set", "stable")  # for this folder only
    run("rustup", "component", "add", "clippy", "rustfmt")


def main(groups: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("durcut needs Python 3.11 or later: run make PYTHON=/path/to/python3.11")
    os.chdir(ROOT)
    linters = "test" in groups
    packages = missing_packages(groups)
    needs_rust = not rust_is_ready(linters)
    rust_from_apt = needs_rust and not shutil.which("rustup")
    if packages or rust_from_apt:
        install(packages, rust_from_apt)
    if needs_rust and not rust_is_ready(linters) and shutil.which("rustup"):
        complete_with_rustup()
    if needs_rust and not rust_is_ready(linters):
        sys.exit(
            "Rust {}.{} or later is needed, with clippy and rustfmt for the tests, ".format(
                *oldest_rust()
            )
            + f"and {shutil.which('rustc')} is not that. Put a newer one first on PATH, "
            "add Debian's security updates to apt's sources, or install rustup."
        )


if __name__ == "__main__":
    main(sys.argv[1:])
