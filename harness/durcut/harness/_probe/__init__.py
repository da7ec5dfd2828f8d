"""`durcut probe`: does this server honour flush and FUA?"""

from .._tools.signals import Interrupted
from .probe import CRASHES, PATIENCE, SECONDS, Outcome, probe

__all__ = ["CRASHES", "PATIENCE", "SECONDS", "Interrupted", "Outcome", "probe"]
