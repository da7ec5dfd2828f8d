"""How a run ends early. A `SetupError` is the third way: bad input, or a tool that is missing."""


class Inconclusive(Exception):
    """The run cannot go on, and has shown nothing either way."""


class DiskRefuses(Exception):
    """The target does not come back: it cannot show that its data is current, or cannot read it."""
