"""Which files are ours."""

import os
import re

from surestep.documents.parsing import DOCUMENT_SUFFIXES
from surestep.evaluation.eval_file import EvalFile, workflows_beside
from surestep.spec.discovery import is_workflow_text
from surestep.spec.format import Workflow
from surestep.spec.keys import Keys, fields_of
from surestep.spec.suffixes import EVAL_SUFFIXES, TEST_SUFFIXES
from surestep.testing.format import CaseFile

_TOP_KEY = re.compile(r"""^["']?([\w$-]+)["']?:""", re.MULTILINE)
_SIGN = re.compile(r"^version: *1\s*(?:#.*)?$|^steps:(?!\s*[-\[])|\bworkflow\.schema\.json", re.MULTILINE)


def kind_of(path: str, text: str) -> type[Keys] | None:
    """Of a file that is checked for its own sake. Any other is ours only if one of these names it."""
    name, keys = path.lower(), set(_TOP_KEY.findall(text))
    if name.endswith(TEST_SUFFIXES):
        has_a_sign = "workflow" in keys or {"version", "cases"} <= keys or text.lstrip().startswith("{")
        return CaseFile if has_a_sign and "cases" in text else None
    if name.endswith(EVAL_SUFFIXES):
        return EvalFile if any(map(os.path.isfile, workflows_beside(path))) else None
    return Workflow if name.endswith(DOCUMENT_SUFFIXES) and is_workflow_text(text, path) else None


def begun_as(path: str, text: str) -> type[Keys] | None:
    """What a file that is only just begun is going to be. It gets completion, but no findings yet."""
    model = CaseFile if path.lower().endswith(TEST_SUFFIXES) else Workflow
    keys = set(_TOP_KEY.findall(text))
    has_a_sign = _SIGN.search(text) or (model is CaseFile and "workflow" in keys)
    return (
        model
        if path.lower().endswith(DOCUMENT_SUFFIXES) and has_a_sign and keys <= fields_of(model).keys()
        else None
    )
