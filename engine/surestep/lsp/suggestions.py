"""What completion offers, before it is put in the protocol's terms."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from lsprotocol.types import CompletionItemKind as Kind

from surestep.check.types import members
from surestep.check.types.atoms import Object, Type
from surestep.lsp.declarations import path_from
from surestep.lsp.describing import descriptions, field_text


class Suggestion(NamedTuple):
    label: str
    kind: Kind
    typed: str
    """The text before the cursor that it replaces."""
    detail: str = ""
    documentation: str = ""
    text: str = ""
    """What is put in, if that is not the label."""


def fields(owner: Type, typed: str) -> Iterator[Suggestion]:
    for key in members.keys_of(owner):
        detail = field_text(members.field(owner.only(Object), key))
        yield Suggestion(key, Kind.Field, typed, detail, next(descriptions(owner, key), ""))


def paths(file: str, typed: str) -> Iterator[Suggestion]:
    """The entries of the folder that is typed so far."""
    folder, _, name = typed.rpartition("/")
    with suppress(OSError, ValueError):
        for entry in sorted(os.scandir(path_from(file, folder)), key=lambda each: each.name):
            if not entry.name.startswith((".", "__")) and entry.path != file:
                is_folder = entry.is_dir()
                yield Suggestion(entry.name + "/" * is_folder, Kind.Folder if is_folder else Kind.File, name)
