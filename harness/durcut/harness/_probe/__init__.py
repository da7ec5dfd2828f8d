"""`durcut probe`: does this disk honour flush and FUA?"""

from .._tools.signals import Interrupted
from .probe import CRASHES, PATIENCE, SECONDS, probe
from .verdict import Outcome

__all__ = ["CRASHES", "PATIENCE", "SECONDS", "Interrupted", "Outcome", "probe"]
