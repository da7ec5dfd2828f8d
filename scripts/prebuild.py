"""Fetches and builds what durcut otherwise would on first use: TLC, the guest and the validator."""

import sys

from durcut.harness._certify import build as validator
from durcut.harness._engines.tlc import class_archive
from durcut.harness._nbd.errors import SetupError
from durcut.harness._tools import tlc_jar
from durcut.harness._tools.programs import ToolMissing
from durcut.harness._vm import guest
from durcut.harness._vm.machine import Machine

if __name__ == "__main__":
    try:
        class_archive.java_options(tlc_jar.ensure())
        guest.prepare(Machine(), print)
        validator.prepare(lambda: print("building the proved validator, once"))
    except (ToolMissing, SetupError, validator.CannotCertify) as error:
        sys.exit(str(error))
