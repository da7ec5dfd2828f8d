"""Real processes, files and sockets around the core. `docs/replicator.md` is the manual.

supervisor, keeper, fleet, control, child     `durcut serve`: all processes of a device on one host
standalone, cluster                           `durcut cluster`: the same processes, one by one
operator, admission, status                   starts ballots and stops the device, for both
host, disk, nbd_server, splitter, outbox      one node
matchmaking, stores, device                   the matchmaker, and the trusted folder
network, link, wire, tee                      attested connections between all of those
demo, tampering, served, client               the attacker, and an application to attack
"""
