"""A program as one text, for keeping it with a run or sending it to a worker."""

import hashlib
import json
import os
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path

from surestep.errors import WorkflowError
from surestep.spec.compiled import Bundle, Program, Variant
from surestep.spec.files import Files
from surestep.spec.loader import compile_bundle
from surestep.spec.paths import relative_path
from surestep.spec.sandbox import Sandbox


@lru_cache(maxsize=64)
def pack(program: Program) -> tuple[str, str]:
    """The text's digest, and the text."""
    bundle = program.bundle
    saved = {**vars(bundle), "texts": dict(bundle.texts), "variant": vars(bundle.variant)}
    if sandbox := saved.pop("sandbox"):
        saved["allow"] = sorted(sandbox.allow)
    text = json.dumps(saved, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest(), text


@lru_cache(maxsize=64)
def unpack(text: str) -> Program:
    saved = json.loads(text)
    saved["variant"] = Variant(**saved.get("variant", {}))
    saved["sandbox"] = Sandbox(frozenset(saved["allow"])) if "allow" in saved else None
    return _compiled(Bundle(**{each.name: saved[each.name] for each in fields(Bundle) if each.name in saved}))


def root_of(program: Program) -> Path:
    """The absolute path of its first file."""
    return Path(os.path.normpath(os.path.join(program.bundle.base, program.bundle.root)))


def sources_of(program: Program) -> list[Path]:
    """The absolute paths of all its files: prompts, schemas and sub-workflows too."""
    return [Path(os.path.abspath(os.path.join(program.bundle.base, name))) for name in program.bundle.texts]


def moved(program: Program, root: str, base: str) -> Program:
    """The same texts, as if the first file lay at `root` and the others had moved with it."""
    files, was = Files(root, base), program.bundle
    folder = root_of(program).parent
    texts: dict[str, str] = {}
    for name, text in was.texts.items():
        # A file that is named by its absolute path has not moved.
        texts.setdefault(files.name(os.path.join(was.base, name)), text)
        relative = relative_path(os.path.join(was.base, name), folder)
        texts[files.name(files.path(root).parent / relative)] = text
    texts[files.root] = was.texts[was.root]
    return _compiled(replace(was, root=files.root, base=base, texts=texts))


def _compiled(bundle: Bundle) -> Program:
    """It is not checked again: a check added since must not strand a run."""
    compiled = compile_bundle(bundle)
    if compiled.program is None or compiled.diagnostics:
        raise WorkflowError(compiled.diagnostics)
    return compiled.program
