"""Claims about the Python replicator: a search of seeds, and conformance both ways."""
