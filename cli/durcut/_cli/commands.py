"""The commands, by what a user wants. Each is in the module of its name, imported on use."""

SECTIONS = {
    "Start here": {
        "demo": "Watch a rollback attack succeed, be detected and be survived",
        "explain": "Tell one finding: its counterexample and its repair",
        "report": "Write the review site, from the latest results",
    },
    "Judge a history or a trace": {
        "check": "Check a block or Jepsen history, and explain a violation",
        "stats": "Count a trace's requests, and the data at risk",
        "compare": "Find the flushes that a layer dropped",
        "import": "Convert another tool's trace to a history",
        "audit": "Find the first line that was tampered with",
    },
    "Test a real disk or server": {
        "probe": "Test whether a disk honours flush and FUA",
        "record": "Record an NBD server's history",
        "observe": "Record an HTTP server's traffic, for audit",
        "cuts": "Run your recovery on the disks that a crash could leave",
        "replay": "Rebuild a disk from a log of its writes",
        "vm": "Run Linux and an application on a disk, under faults",
        "campaign": "Run many crash tests, here or on a cluster",
    },
    "Check a protocol": {
        "verify": "Run the claims of specs, proofs and traces, ours or yours",
        "new": "Lay out a protocol of your own",
        "mutate": "Drop each guard of a spec, and list those that no claim misses",
        "sim": "Run a system's model under seeded faults",
        "conform": "Check an implementation's log against its spec",
    },
    "Run the rollback-resistant disk": {
        "serve": "Serve it over NBD, on this host",
        "ctl": "Watch, break and recover what serve runs",
        "cluster": "Run it on several hosts",
    },
    "Set up": {
        "doctor": "List the outside tools, and how to get them",
        "completion": "Turn on completion in bash, zsh or fish",
    },
}

COMMANDS = {name: summary for section in SECTIONS.values() for name, summary in section.items()}
