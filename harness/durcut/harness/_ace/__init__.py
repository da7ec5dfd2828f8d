"""A bounded, exhaustive suite of file-system crash tests, in the manner of ACE."""
