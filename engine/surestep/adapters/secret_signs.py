"""Tells a secret from a setting: by its use in a workflow, its name or its shape."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import lru_cache
from urllib.parse import unquote

from surestep.expr import ListValue, ObjectValue, Template, TextValue
from surestep.spec.compiled import ModelSettings, ToolSource

_SECRET_WORD = re.compile(
    r"(\w*(api|ai|access|secret|private)|app|license|master)?key|\w*(token|secret|password|passwd|passphrase)"
    r"|pass|pwd?|pin|passcode|otp|pat|jwt|credentials?|creds|auth|authorization|bearer|cookie|sig|signature"
)
_SETTING_WORD = re.compile(
    r"url|uri|base|endpoint|host|port|domain|file|path|dir|sock|name|user|username|email|mode|type|method"
    r"|scheme|header|field|column|prefix|format|version|limit|count|size|length|budget|rate|mark|score|ttl"
    r"|timeout|enabled|required|region|zone|stage|env|environment|locale|lang|language|currency|model"
    r"|deployment|bucket|branch|commit|sha|rev|revision|hash|digest|tag|id|uuid"
    r"|provider|issuer|audience|scope|policy|level|algorithm|threshold|min|max|seconds|days"
    r"|minutes|hours|expiry|lifetime|price|cost|usage|strategy|flow|label|title|disabled"
)
_SWITCH_WORD = re.compile(r"use|skip|enable|disable|require|allow|is|has|no|max|min|num")
_IDENTIFIER_WORD = re.compile(
    r"build|release|checksum|etag|image|tenant|customer|account|project|org|organization|workspace|team"
    r"|channel|folder|sheet|spreadsheet|document|assistant|product|plan|cluster|index|queue|table"
)
"""What goes by a long random name that is no secret."""
_PLAIN_KEY = re.compile(r"(sort|partition|primary|foreign|cache|project|issue|public|object|group|row) key")
_PLAIN_HEADER = re.compile(r"accept.*|content-.*|user-agent|referer|origin|.*(tenant|org|organization|team)")
_KNOWN_KEY = re.compile(
    r"(sk|rk)[-_][\w-]{12,}|(gh[pousr]|github_pat|hf|gsk|whsec|npm)_\w{12,}|(glpat|xox[a-z])-[\w-]{10,}"
    r"|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]+\.[\w-]+\.[\w-]*|-----BEGIN [A-Z ]*PRIVATE KEY.*",
    re.DOTALL,
)
_RANDOM = re.compile(r"(?=[a-z\d]*\d[a-z]+\d)[a-z\d]{20,}", re.IGNORECASE)
_USER_INFO = re.compile(r"://(?:([^/?#:\s]*):([^/?#\s]+)|([^/?#:@\s]+))@")
_LABELLED = re.compile(r"""([A-Za-z][\w-]*)["']?\s*[=:]\s*["']?(?:(?i:bearer|basic|token) )?([^\s&;,"']+)""")
_AFTER_A_FLAG = re.compile(r"(?:--?([\w-]+) |(?i:(bearer)) )(?=(\S+))")
_MARK = re.compile(r"\0(\w+)\0")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Of a variable, a header, a field or a flag."""
    words = _words(name)
    if words[-2:] in (["key", "id"], ["key", "base"]):
        words.pop()
    if not words or name == "PWD" or _SETTING_WORD.fullmatch(words[-1]) or _PLAIN_KEY.search(" ".join(words)):
        return False
    if len(words) == 2 and _SWITCH_WORD.fullmatch(words[0]):
        return False
    return any(map(_SECRET_WORD.fullmatch, words))


def secrets_in(name: str, value: str) -> Iterator[str]:
    """What its shape gives away in a variable: the whole of a key, or the credentials in an address."""
    if _KNOWN_KEY.fullmatch(value):
        yield value
    elif "://" in value or re.search(r"=[^=]", value):
        yield from credentials_in(value)
        if "hook" in f"{name} {value}".lower():  # Whoever knows a webhook's path may post to it.
            yield from (part for part in value.split("/")[3:] if _RANDOM.search(part))
    elif re.fullmatch(r"[\w+=.:-][\w+/=.:-]*", value) and _RANDOM.search(value):
        is_identifier = any(map(_IDENTIFIER_WORD.fullmatch, _words(name)[-1:]))
        if not (is_identifier or _names_a_setting(name)):
            yield value


def credentials_in(address: str) -> Iterator[str]:
    """Of a URL or a connection string."""
    for user, password, token in _USER_INFO.findall(address):
        if password:
            yield from (password, unquote(password))
            yield b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode()
        elif address.startswith("http"):
            yield from (token, unquote(token))
    for label, value in re.findall(r"([\w-]+)=([^\s&;#]+)", address):
        if is_secret_name(label):
            yield from (value, unquote(value))


@lru_cache(maxsize=1024)
def used_as_secrets(part: ModelSettings | ToolSource) -> frozenset[str]:
    """The variables that a tool or a model is given as a header, a key or a URL's credentials."""
    return frozenset(name for field in fields(part) for name in _uses(field.name, getattr(part, field.name)))


def _uses(label: str, held: object, is_secret: bool = False) -> Iterator[str]:
    match held:
        case TextValue():
            yield from _uses(label, held.template, is_secret)
        case Template():
            yield from _in_text(_marked(held), is_secret, held.env_names)
        case ListValue():
            for item in held.items:
                yield from _uses(label, item, is_secret)
        case tuple():  # A command, where a flag says what the next argument is.
            yield from _in_text(" ".join(map(_marked, held)), is_secret, frozenset())
        case ObjectValue() | Mapping():
            for key, member in (held.members if isinstance(held, ObjectValue) else held).items():
                as_header = label.endswith("headers") and not _is_plain_header(key)
                yield from _uses(key, member, is_secret or as_header or is_secret_name(key))


def _in_text(text: str, is_secret: bool, names: frozenset[str]) -> Iterator[str]:
    places = [password or token for _, password, token in _USER_INFO.findall(text)]
    places += [
        value for label, value in _LABELLED.findall(re.sub(r"\w+://", "", text)) if is_secret_name(label)
    ]
    for flag, scheme, value in _AFTER_A_FLAG.findall(text):
        if scheme or is_secret_name(flag):
            places.append(value)
        elif flag in ("u", "user"):
            places.append(value.partition(":")[2])
    yield from names if is_secret else _MARK.findall(" ".join(places))


def _marked(template: Template) -> str:
    """The text, with a mark for each variable in place of the `{{ }}` that prints it."""

    def marks(tag: re.Match[str]) -> str:
        return "".join(f"\0{word}\0" for word in re.findall(r"\w+", tag[0]) if word in template.env_names)

    return re.sub(r"\{\{.*?\}\}", marks, template.source.text, flags=re.DOTALL)


def _is_plain_header(name: str) -> bool:
    if re.search(r"session|client-id", name, re.IGNORECASE):
        return False
    return _names_a_setting(name) or bool(_PLAIN_HEADER.fullmatch(name.lower()))


def _names_a_setting(name: str) -> bool:
    return any(map(_SETTING_WORD.fullmatch, _words(name)[-1:]))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
