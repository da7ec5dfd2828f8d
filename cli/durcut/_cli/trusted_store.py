"""The options that name a trusted store, for `record`, `observe` and `audit`."""

from collections.abc import Callable
from contextlib import suppress

import click

from durcut._cli.options import FILE, Decorated, together
from durcut._cli.status import BadInput
from durcut.model._dog.errors import ObserverError
from durcut.model._dog.stores import EtcdStore, FileStore, Store
from durcut.model._dog.trace import IfExists


def store_options(*, required: bool) -> Callable[[Decorated], Decorated]:
    store = click.option(
        "--trusted-store",
        required=required,
        metavar="STORE",
        type=FILE,
        help="Where the lines' hashes are kept: a file that the audited machine cannot write, "
        "or with --etcd a name.",
    )
    etcd = click.option("--etcd", metavar="URLS", help="The trusted store is in this etcd.")
    return together(store, etcd)


def open_store(name: str, etcd: str | None) -> Store:
    if not name:
        raise click.UsageError("--trusted-store is empty")
    if etcd is None:
        if "://" in name:
            raise click.UsageError("for etcd, write --trusted-store NAME --etcd http://HOST:PORT")
        return FileStore(name)
    try:
        return EtcdStore(etcd, name)
    except ObserverError as error:
        raise BadInput(str(error)) from None


def if_exists(*, force: bool, append: bool) -> IfExists:
    if force and append:
        raise click.UsageError("give --force or --append, not both")
    return "overwrite" if force else "append" if append else "refuse"


def say(message: str) -> None:
    with suppress(OSError):  # a closed terminal must not take a proxy from its clients
        click.echo(message, err=True)
