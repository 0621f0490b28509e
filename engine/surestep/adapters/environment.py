"""A run's environment as one value, by which all that is worked out from it can be cached."""

import os
from collections.abc import Mapping
from functools import lru_cache

from surestep.errors import UsageError

_ACCOUNT = "PATH HOME USER LOGNAME SHELL TERM"
_FOLDERS = "TMPDIR TEMP TMP XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR XDG_STATE_HOME"
_LOCALE = (
    "TZ LANG LANGUAGE LC_ALL LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION LC_MEASUREMENT LC_MESSAGES "
    "LC_MONETARY LC_NAME LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME"
)
_PROXIES = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy"
_CERTIFICATES = (
    "SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO"
)
_WINDOWS = (
    "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES "
    "PROGRAMFILES(X86) PROGRAMW6432 SYSTEMDRIVE SYSTEMROOT USERNAME USERPROFILE WINDIR"
)
BASICS = frozenset(f"{_ACCOUNT} {_FOLDERS} {_LOCALE} {_PROXIES} {_CERTIFICATES} {_WINDOWS}".split())
"""What a command, an MCP server and a run with `env=` inherit from the process, where keys are kept too."""


class Environment(dict[str, str]):
    """Never changed, so it is hashed by identity."""

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)

    def __repr__(self) -> str:
        return f"<{len(self)} variables>"


class OwnEnvironment(Environment):
    """What a caller gave as `env=`. Nothing that it lacks may be made up from this machine's credentials."""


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


def basics_of(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name in BASICS}


def own_env(given: Mapping[str, str]) -> OwnEnvironment:
    """A copy, on top of the basics. Equal variables give the same object."""
    if not isinstance(given, Mapping):
        raise UsageError("`env` takes a dict with a text for each variable's name.")
    for name, value in given.items():
        if not isinstance(name, str) or not isinstance(value, str):
            raise UsageError(f"`env` takes text for names and values: {name!r} has {type(value).__name__}.")
    return _own_env(frozenset(given.items()), process_env())


@lru_cache(maxsize=256)
def _own_env(variables: frozenset[tuple[str, str]], process: Environment) -> OwnEnvironment:
    return OwnEnvironment(basics_of(process) | dict(variables))
