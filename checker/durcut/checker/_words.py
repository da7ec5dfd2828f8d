"""Small pieces of text for people."""


def printable(name: str) -> str:
    """A file's name, with nothing in it that a terminal would act on or fail to encode."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)


def count(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else plural}"
