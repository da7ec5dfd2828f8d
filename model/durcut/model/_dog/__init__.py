"""The trusted observer of "Execution Integrity without Implicit Trust of System Software"."""
