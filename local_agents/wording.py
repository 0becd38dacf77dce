"""How words are set out for a reader, wherever they are shown."""

from collections.abc import Sequence


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))


def printable(text: str) -> str:
    """One line, with nothing that could move the cursor, hide text or turn it round."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())
