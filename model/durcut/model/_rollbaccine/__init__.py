"""The reference replicator: a pure `core`, which a simulator and a real runtime both drive."""
