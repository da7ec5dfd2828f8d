"""Verdicts that are confirmed by code proved in Coq. See docs/certificates.md."""

from durcut.harness._certify.build import CannotCertify, prepare
from durcut.harness._certify.verdicts import certify

__all__ = ["CannotCertify", "certify", "prepare"]
