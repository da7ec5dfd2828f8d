"""What someone who reads the disks learns."""

import base64
import json

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

BLOCK = 4096
TEXT = b"the secret text."


def pages_of(rig, disk):
    data = (rig.device / "disks" / disk / "pages").read_bytes()
    return [data[at : at + BLOCK] for at in range(BLOCK, len(data), BLOCK)]


def test_only_the_trusted_folder_has_a_key_and_no_file_has_plaintext(rig):
    server = rig.serve("--layers", 1, "--log", rig.device / "logs")
    rig.write(0, TEXT * 1024)
    server.stop()
    trusted = rig.device / "trusted"
    spelt = [json.loads(file.read_text())["content"]["secret"] for file in trusted.glob("*key*")]
    keys = [base64.b64decode(key) for key in spelt]
    assert len(keys) == 2
    secrets = [TEXT, *keys, *(key.hex().encode() for key in keys), *map(str.encode, spelt)]
    files = [file for file in rig.device.rglob("*") if file.is_file() and file.parent != trusted]
    assert {"pages", "hashes", "tree", "matchmaker.jsonl"} <= {file.name for file in files}
    assert [file for file in files if any(s in file.read_bytes() for s in secrets)] == []

    # The text is there all the same, as the manual describes it.
    key = base64.b64decode(json.loads((trusted / "disk-key.json").read_text())["content"]["secret"])
    hash = (rig.device / "disks/b/hashes").read_bytes()[BLOCK + 3 * 28 :][:28]
    sealed = pages_of(rig, "b")[3] + hash[12:]
    assert AESGCM(key).decrypt(hash[:12], sealed, (3).to_bytes(8)) == TEXT * 256


def test_no_nonce_repeats_across_writes_nodes_or_ballots(rig):
    """The address is only associated data. So equal texts under one nonce are equal pages."""
    seen, data = [], TEXT * 256 * 8

    def write(client, disk):
        for _ in range(2):
            client.write(0, data)
            seen.extend(pages_of(rig, disk)[:8])

    server = rig.serve()
    with rig.client() as first:
        write(first, "a")
        first.flush()
        rig.ctl("partition", "primary")
        rig.ctl("failover")
        write(first, "a")  # two primaries now give out the same indices
        with rig.client() as second:
            write(second, "c")
    server.stop()
    rig.serve()
    with rig.client() as third:
        write(third, "c")
    assert len(set(seen)) == len(seen) == 64
