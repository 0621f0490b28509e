"""`NAME.eval.yaml`, which stands beside the workflow `NAME.yaml`."""

import os
from pathlib import Path
from typing import Annotated

from surestep.documents.nodes import MappingNode, Node
from surestep.documents.parsing import DOCUMENT_SUFFIXES
from surestep.errors import UsageError, WorkflowError
from surestep.evaluation.settings import EVERY_FIELD, Setting, Settings
from surestep.position import Position
from surestep.spec.bundles import root_of
from surestep.spec.compiled import Program
from surestep.spec.files import Files
from surestep.spec.format import PathText
from surestep.spec.keys import Expected, Keys, Nested, key
from surestep.spec.paths import relative_path
from surestep.spec.section import Section, refuse
from surestep.spec.suffixes import EVAL_SUFFIXES

_HINTS = {
    **dict.fromkeys(("model", "models", "mode", "baseline"), "Give it on the command line."),
    "workflow": "The file belongs to the workflow of the same name beside it.",
    "thresholds": "Write `min_valid`, `min_accuracy` or `min_f1` at the top level.",
}

Share = float | str


class EvalFile(Keys):
    """How the Surestep workflow of the same name is measured."""

    version: Annotated[int, Expected("1 (a later one needs a later Surestep)", minimum=1, maximum=1)] = key(
        "The version of the format.", 1
    )
    data: PathText = key("The labelled rows, relative to this file.")
    score: Nested[dict[str, str]] = key("By field: exact, text, set, within:N or judge:WORKFLOW.")
    min_valid: Nested[Share] = key("The least share of rows that end valid: 0.95 or 95%.")
    min_accuracy: Nested[Share | dict[str, Share]] = key("The least accuracy of every field, or by field.")
    min_f1: Nested[Share | dict[str, Share]] = key("The least F1 of every `set` field, or by field.")
    sure: Nested[Share | dict[str, Share]] = key(
        "The accuracy to find a level of `confidence` for, or by step."
    )


def workflows_beside(eval_file: str | Path) -> list[str]:
    """Where its workflow may be."""
    return [str(Path(eval_file).with_suffix("").with_suffix(suffix)) for suffix in DOCUMENT_SUFFIXES]


def workflow_of(path: Path) -> Path:
    """The path itself, unless it is an eval file's."""
    if not path.name.lower().endswith(EVAL_SUFFIXES):
        return path
    beside = workflows_beside(path)
    if found := next(filter(os.path.isfile, beside), None):
        return Path(found)
    raise UsageError(f"{path} belongs to the workflow {beside[0]}, which does not exist.")


def eval_file_of(program: Program) -> Path:
    """Where it is, or would be."""
    workflow = Path(relative_path(root_of(program)))
    paths = [workflow.with_suffix(suffix) for suffix in EVAL_SUFFIXES]
    return next(filter(Path.exists, paths), paths[0])


def read_eval_file(path: Path) -> Settings:
    return settings_in(Files(str(path), os.getcwd())) if path.exists() else Settings()


def settings_in(files: Files) -> Settings:
    """Those of the first of the files."""
    root = files.document(files.root, Position(files.root))
    settings = Settings() if root is None or root.value is None else _read(files, root)
    if files.diagnostics:
        raise WorkflowError(files.diagnostics)
    return settings


def _read(files: Files, root: Node) -> Settings:
    section = Section(files, root, EvalFile, "an eval file", _HINTS)
    data, valid = section.node("data"), section.node("min_valid")
    return Settings(
        Setting(files.named_by(data, data.value), data.position) if data and section.get("data") else None,
        _by_field(files, section.mapping("score", "a mapping from each field to its scorer")),
        _setting(files, valid) if valid else None,
        _by_field(files, section.node("min_accuracy")),
        _by_field(files, section.node("min_f1")),
        _by_field(files, section.node("sure")),
    )


def _by_field(files: Files, node: Node | None) -> dict[str, Setting]:
    members = node.members if isinstance(node, MappingNode) else {EVERY_FIELD: node} if node else {}
    return {name: _setting(files, member) for name, member in members.items()}


def _setting(files: Files, node: Node) -> Setting:
    if node.value is None or isinstance(node.value, dict | list):
        advice = " Leave out the space after its colon." if isinstance(node.value, dict) else ""
        refuse(files, node, "this", "one value, such as `within:0.5` or `90%`", advice)
    return Setting(node.value, node.position)
