"""Finds the workflows among the files and folders that a user names."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from surestep.documents.parsing import DOCUMENT_SUFFIXES, YAML_SUFFIXES, parse_document
from surestep.errors import UsageError
from surestep.spec.format import STEP_KINDS, Workflow
from surestep.spec.keys import fields_of
from surestep.spec.section import nearest_key
from surestep.spec.suffixes import EVAL_SUFFIXES, TEST_SUFFIXES
from surestep.text_files import MAX_FILE_BYTES
from surestep.values import Json
from surestep.wording import listed

_FOREIGN_FOLDERS = ("node_modules", "site-packages", "__pycache__")
_KIND = "|".join(STEP_KINDS)
_STEPS_LINE = re.compile(r"""^["']?steps\b|"steps"\s*:\s*\{""", re.MULTILINE)
_WORKFLOW_LINE = re.compile(rf"""^version: *1 *$|"version": *1\b|\b(?:{_KIND})["']?:""", re.MULTILINE)


def find_workflows(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    """A file is taken as it is named; a folder gives the workflows within it, in order of name.

    Raises UsageError for a path that does not exist, and if there is no workflow at all.
    """
    names = [os.path.normpath(path) for path in paths]
    found: dict[str, str] = {}
    for name in names:
        if not os.path.exists(name):
            raise UsageError(f"`{name}` does not exist.")
        for file in filter(_is_workflow, _candidates(name)) if os.path.isdir(name) else [name]:
            # `workflows/*.yaml` names these too.
            if not file.lower().endswith(EVAL_SUFFIXES):
                found.setdefault(os.path.abspath(file), file)
    if not found:
        places = listed(map(str, names), "and")
        raise UsageError(f"There is no workflow in {places}. A workflow is a YAML or JSON file with `steps`.")
    return list(found.values())


def readable_workflows(root: str) -> Iterator[str]:
    """Those within a folder that nobody asked to have checked, so what can't be read is passed over."""
    for path in _candidates(root, strict=False):
        with suppress(OSError):
            if _is_workflow(path):
                yield path


def _candidates(root: str, strict: bool = True) -> Iterator[str]:
    paths = files_within(root, DOCUMENT_SUFFIXES, strict)
    return (path for path in paths if not path.lower().endswith((*TEST_SUFFIXES, ".test.json")))


def files_within(root: str, suffixes: tuple[str, ...], strict: bool = True) -> Iterator[str]:
    """In order of name, without hidden files and installed packages."""

    def refuse(error: OSError) -> None:
        raise UsageError(f"`{error.filename}` can't be read: {error.strerror}.")

    for folder, folders, files in os.walk(root, onerror=refuse if strict else None):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _FOREIGN_FOLDERS)
        for name in sorted(files):
            path = os.path.normpath(os.path.join(folder, name))
            if name.lower().endswith(suffixes) and name[0] != "." and os.path.isfile(path):
                yield path


def _is_workflow(path: str) -> bool:
    try:
        with open(path, encoding="utf-8-sig") as file:
            return is_workflow_text(file.read(MAX_FILE_BYTES), path)
    except UnicodeDecodeError:
        # It may be one, so its check says to save it as UTF-8. JSON is more often some program's output.
        return path.lower().endswith(YAML_SUFFIXES)


def is_workflow_text(text: str, path: str) -> bool:
    """Errs towards yes for a file that can't be parsed, so that a broken workflow is never passed over."""
    if not _WORKFLOW_LINE.search(text) and not _STEPS_LINE.search(text):
        return False
    document = parse_document(text, path)
    if document.root is not None and _has_workflow_shape(document.root.value):
        return True
    return bool(document.diagnostics and _STEPS_LINE.search(text) and _WORKFLOW_LINE.search(text))


def _has_workflow_shape(contents: Json) -> bool:
    if not isinstance(contents, dict):
        return False
    steps_key = (
        "steps" if "steps" in contents else next((k for k in contents if nearest_key(k, ["steps"])), None)
    )
    has_only_our_keys = contents.keys() - {steps_key} <= fields_of(Workflow).keys()
    if steps_key is None:
        return contents.get("version") == 1 and has_only_our_keys and "input" in contents
    steps = contents[steps_key]
    members = list(steps.values()) if isinstance(steps, dict) else steps if isinstance(steps, list) else []
    has_kind = any(isinstance(step, dict) and step.keys() & STEP_KINDS.keys() for step in members)
    if contents.get("version") == 1:
        return has_kind or has_only_our_keys
    return has_kind and (isinstance(steps, dict) or has_only_our_keys)
