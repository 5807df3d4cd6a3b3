"""Words that agree with a number, for captions and messages."""


def agreeing(count: int, singular: str, plural: str) -> str:
    """Return the form of a word that goes with `count`."""
    return singular if count == 1 else plural


def counted(count: int, noun: str) -> str:
    return f"{count} {agreeing(count, noun, noun + 's')}"
