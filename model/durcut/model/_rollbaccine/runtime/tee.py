"""What the replicator needs of a TEE, and a simulation that protects nothing.

In the simulation the hardware vendor is a signing key in the trusted folder, and a measurement is
the digest of a text that the process gives about itself. Whoever reads that folder has every key.
"""

import datetime
import secrets
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Protocol

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding

from ..core.cipher import KEY_SIZE
from . import stored

# Stands for the code. It changes with the wire format, so that mixed versions never connect.
IMAGE = "durcut replicator 1"


class AttestationError(Exception):
    pass


@dataclass(frozen=True)
class Quote:
    """The platform's word that code with this measurement asked it to sign `report`."""

    measurement: bytes
    report: bytes
    signature: bytes


class Tee(Protocol):
    measurement: bytes

    def quote(self, report: bytes) -> Quote: ...

    def verify(self, quote: Quote, report: bytes) -> None:
        """Raises `AttestationError` unless code like ours has signed just this report."""

    def release_key(self, quote: Quote, report: bytes) -> bytes:
        """The disk key, for a quote that `verify` accepts."""

    def certify(self, key: Ed25519PublicKey) -> bytes:
        """A certificate in PEM. It shows only that the key is on the platform, whatever runs."""

    def authority(self) -> bytes:
        """The certificate that all others are issued under."""


@dataclass(frozen=True)
class Key:
    secret: bytes


class SimulatedTee:
    def __init__(self, folder: Path, image: str) -> None:
        self._folder = folder
        self._vendor = Ed25519PrivateKey.from_private_bytes(self._secret("platform-key.json"))
        self.measurement = sha256(image.encode()).digest()

    @staticmethod
    def provision(folder: Path) -> None:
        for name in ("platform-key.json", "disk-key.json"):
            stored.write(folder / name, Key(secrets.token_bytes(KEY_SIZE)))

    def quote(self, report: bytes) -> Quote:
        return Quote(self.measurement, report, self._vendor.sign(_signed(self.measurement, report)))

    def verify(self, quote: Quote, report: bytes) -> None:
        try:
            signed = _signed(quote.measurement, quote.report)
            self._vendor.public_key().verify(quote.signature, signed)
        except InvalidSignature:
            raise AttestationError("the quote is not signed by this platform") from None
        if quote.measurement != self.measurement:
            raise AttestationError(
                f"the measurement is {quote.measurement.hex()[:12]}, "
                f"not {self.measurement.hex()[:12]}"
            )
        if quote.report != report:
            raise AttestationError("the quote was made for another connection")

    def release_key(self, quote: Quote, report: bytes) -> bytes:
        self.verify(quote, report)
        return self._secret("disk-key.json")

    def certify(self, key: Ed25519PublicKey) -> bytes:
        return self._certificate("durcut process", key, is_authority=False)

    def authority(self) -> bytes:
        return self._certificate(_VENDOR, self._vendor.public_key(), is_authority=True)

    def _secret(self, name: str) -> bytes:
        return stored.read(self._folder / name, Key).secret

    def _certificate(self, subject: str, key: Ed25519PublicKey, is_authority: bool) -> bytes:
        # A TEE has no clock to trust. Freshness comes from the challenge in each quote.
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string(f"CN={_VENDOR}"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
            public_key=key,
            serial_number=x509.random_serial_number(),
            not_valid_before=datetime.datetime(1970, 1, 1),
            not_valid_after=datetime.datetime(9999, 12, 31),
        ).add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        return builder.sign(self._vendor, None).public_bytes(Encoding.PEM)


_VENDOR = "durcut simulated platform"


def _signed(measurement: bytes, report: bytes) -> bytes:
    return b"durcut quote" + sha256(measurement).digest() + report
