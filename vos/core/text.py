"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Spell out control characters, so that a file's name cannot move the cursor or add a line in a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
