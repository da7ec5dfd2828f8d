"""Fetches TLC and archives its classes, ahead of the first claim."""

from durcut.harness._engines.tlc import class_archive
from durcut.harness._tools import tlc_jar
from durcut.harness._tools.programs import ToolMissing

try:
    class_archive.java_options(tlc_jar.ensure())
except ToolMissing as missing:
    raise SystemExit(str(missing)) from None
