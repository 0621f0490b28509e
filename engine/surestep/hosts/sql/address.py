"""What `store=` and `--store` name: a SQLite file, or a schema in Postgres."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from surestep.errors import StoreError

LEASE_SECONDS = 10.0

_SCHEMES = "postgresql://", "postgres://"
_HOST = r"(\[[^]@]*\]|[^:@/?,[]*)(:\d*)?"
_URL = re.compile(
    r"(?P<scheme>\w+://)(?P<login>(?P<user>[^:@/?]*)(:[^@/]*)?@)?"
    rf"(?P<place>{_HOST}(,{_HOST})*(/[^@?]*)?)(\?(?P<query>[^@]*))?"
)
_NO_PATH = re.compile(
    r"[\s\"']*(?P<scheme>[a-z][a-z0-9+.:-]+):[/\\]|file:|:memory:$|\.?$"
    r"|(host|hostaddr|port|dbname|user|password|sslmode|service|server)=",
    re.IGNORECASE,
)
"""One slash, since `Path` joins the two of a URL."""
_LOGIN = re.compile(r"[\w.-]{2,}:[^/\\]*@")
"""A URL that lacks its scheme."""
_SHOWN = ("schema", "host", "hostaddr", "port", "user", "dbname", "service", "sslmode", "sslrootcert")
"""Other parameters may be secrets."""

UNREADABLE = (
    "The store's URL cannot be read. Its form is postgresql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, "
    "with libpq's parameters, `schema` and `lease`. Within a part, write @ as %40, / as %2F, & as %26 "
    "and % as %25."
)


@dataclass(frozen=True, slots=True)
class PostgresAddress:
    shown: str
    """Without secrets."""
    schema: str
    lease: float
    url: str = field(repr=False)
    server: str = field(repr=False)
    """The URL without the parameters that are ours."""

    def __str__(self) -> str:
        return self.shown


def store_address(given: str | os.PathLike[str]) -> Path | PostgresAddress:
    """Refuses what other libraries take for a database, which would only become a file of that name."""
    text = os.fspath(given)
    if text.startswith(_SCHEMES):
        return _in_postgres(text)
    if found := _NO_PATH.match(text):
        if f"{found['scheme']}://" in _SCHEMES:
            raise StoreError("Give a Postgres URL as plain text, not as a `Path`, with nothing around it.")
        # The rest of a URL may be a password.
        shown = f"a `{found['scheme']}://` address" if found["scheme"] else repr(found[0])
        raise StoreError(
            f"A store is the path of a SQLite file or a `postgresql://` URL, not {shown}. "
            "To keep runs in memory only, leave out `store=`, or pass --no-store."
        )
    if _LOGIN.match(text):
        raise StoreError(UNREADABLE)
    return Path(given).expanduser()


def _in_postgres(url: str) -> PostgresAddress:
    # Where a stray `@` or `/` leaves it unclear what the password is, no part may be quoted.
    if not (url.isprintable() and (parts := _URL.fullmatch(url))):
        raise StoreError(UNREADABLE)
    given = dict(pair.partition("=")[::2] for pair in (parts["query"] or "").split("&") if pair)
    user = f"{parts['user']}@" if parts["user"] else ""
    shown = parts["scheme"] + user + parts["place"] + _query({n: given[n] for n in given if n in _SHOWN})
    schema, lease = unquote(given.pop("schema", "surestep")), given.pop("lease", str(LEASE_SECONDS))
    if not re.fullmatch(r"[\w-]+", schema) or len(schema.encode()) > 63:
        raise StoreError("`schema` in the store's URL takes up to 63 letters, digits, `_` and `-`.")
    if not re.fullmatch(r"[1-9][0-9]{0,3}(\.[0-9]+)?", lease):
        raise StoreError("`lease` in the store's URL takes a number of seconds, from 1 to 9999.")
    return PostgresAddress(shown, schema, float(lease), url, url[: parts.end("place")] + _query(given))


def _query(parameters: dict[str, str]) -> str:
    return "?" + "&".join(map("=".join, parameters.items())) if parameters else ""
