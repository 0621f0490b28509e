"""Standard error, for progress and messages. Results go to standard output, with plain `print`."""

from rich.console import Console

# Text from users and models is never read as markup.
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
