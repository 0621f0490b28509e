"""A program as one text, for keeping it with a run or sending it to a worker."""

import hashlib
import json
from functools import lru_cache

from surestep.errors import WorkflowError
from surestep.spec.compiled import Bundle, Program
from surestep.spec.loader import compile_bundle


@lru_cache(maxsize=64)
def pack(program: Program) -> tuple[str, str]:
    """The text's digest, and the text."""
    bundle = program.bundle
    text = json.dumps({**vars(bundle), "texts": dict(bundle.texts)}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest(), text


@lru_cache(maxsize=64)
def unpack(text: str) -> Program:
    """It is not checked again: a check added since must not strand a run."""
    compiled = compile_bundle(Bundle(**json.loads(text)))
    if compiled.program is None or any(found.severity == "error" for found in compiled.diagnostics):
        raise WorkflowError(compiled.diagnostics)
    return compiled.program
