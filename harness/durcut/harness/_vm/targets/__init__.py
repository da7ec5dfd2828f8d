"""The disks under test: what serves each, how it is killed, and where its bytes lie."""
