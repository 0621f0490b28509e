"""Standard error, for progress and messages. Results go to standard output, with plain `print`."""

from rich.console import Console

# Text from users and models is never read as markup.
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\n\t"}


def printable(text: str) -> str:
    """Text that cannot move the cursor or recolour a terminal."""
    return text.replace("\r\n", "\n").translate(_CONTROLS)


def one_line(text: str, length: int = 160) -> str:
    line = printable(" ".join(text[: length * 4].split()))
    return line if len(line) <= length else line[: length - 1] + "…"
