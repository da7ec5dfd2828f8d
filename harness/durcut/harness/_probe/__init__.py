"""`durcut probe`: does this server honour flush and FUA?"""

from .probe import CRASHES, PATIENCE, SECONDS, Interrupted, Outcome, probe

__all__ = ["CRASHES", "PATIENCE", "SECONDS", "Interrupted", "Outcome", "probe"]
