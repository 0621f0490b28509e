"""The process's environment as one value, by which all that is worked out from it can be cached."""

import os


class Environment(dict[str, str]):
    """Never changed, so it is hashed by identity."""

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)


_latest: tuple[object, Environment] = {}, Environment()


def process_env() -> Environment:
    """The same object for as long as no variable changes."""
    global _latest
    # Reading 50 variables through `os.environ` takes a tenth of a whole run, and comparing its own dict 1 µs.
    stored = getattr(os.environ, "_data", os.environ)
    seen, env = _latest
    if stored != seen:
        _, env = _latest = dict(stored), Environment(os.environ)
    return env
