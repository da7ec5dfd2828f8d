"""Real processes, files and sockets around the core. `docs/replicator.md` is the manual.

supervisor, fleet, control, child     `durcut serve`: all processes of a device on one host
operator, admission                   starts ballots and stops the device, on any hosts
host, disk, nbd_server, splitter      one node
matchmaking, stores                   the matchmaker
network, link, wire, tee              attested connections between all of those
"""
