"""The keys that stand in more than one kind of mapping: model settings, repair, retry, timeout and limits."""

from typing import Any

from surestep.documents.nodes import MappingNode, Node, one_or_more
from surestep.expr import Value
from surestep.spec import format
from surestep.spec.compiled import ModelSettings
from surestep.spec.compiler import Compiler
from surestep.spec.files import Files
from surestep.spec.keys import Keys, fields_of
from surestep.spec.params import ENGINE_PARAMS, objection_to
from surestep.spec.section import Section, refuse

PARAM_HINTS = dict.fromkeys(
    ("temperature", "max_tokens", "top_p", "seed", "stop", "api_key", "reasoning_effort"),
    "A setting for the model belongs under `params`.",
)


def call_settings(compiler: Compiler, section: Section) -> dict[str, Any]:
    """What this mapping sets, by the name of the compiled step's field."""
    settings = {"timeout": section.get("timeout")} if "timeout" in section else {}
    if retry := section.node("retry"):
        settings["retries"] = Section(compiler.files, retry, format.Retry, "`retry`").get("attempts")
    return settings


def model_settings(compiler: Compiler, section: Section) -> dict[str, Any]:
    """What this mapping sets: fields of `ModelSettings` and of `PromptStep`, and `fallback`."""
    settings = {key: section.get(key) for key in ("mode", "max_turns") if key in section}
    settings |= _endpoint(compiler, section)
    if "system" in section:
        settings["system"] = compiler.prompt_in(section, "system")
    if fallback := section.node("fallback"):
        settings["fallback"] = tuple(
            other_model(compiler, entry, format.Fallback, "a fallback") for entry in one_or_more(fallback)
        )
    if node := section.node("repair"):
        repair = Section(compiler.files, node, format.Repair, "`repair`")
        settings |= {"repairs": repair.get("attempts"), "repair_prompt": compiler.prompt_in(repair, "prompt")}
    return settings


def _endpoint(compiler: Compiler, section: Section) -> dict[str, Any]:
    settings: dict[str, Any] = {
        key: compiler.template_in(section, key) for key in ("model", "api_base") if key in section
    }
    if "params" in section:
        settings["params"] = _params(compiler, section)
    return settings


def _params(compiler: Compiler, section: Section) -> Value | None:
    params = section.mapping("params")
    if params is None:
        return None
    for name, key in params.keys.items():
        if name in ENGINE_PARAMS and (objection := objection_to(name)):
            compiler.files.report(key.position, "format", objection)
    return compiler.value(params)


def other_model(compiler: Compiler, node: Node, keys: type[Keys], what: str) -> ModelSettings:
    """One beside the step's own: an id, or a mapping with these keys."""
    if isinstance(node, MappingNode):
        section = Section(compiler.files, node, keys, what, PARAM_HINTS)
        return ModelSettings(
            position=node.position, sandbox=compiler.files.sandbox, **_endpoint(compiler, section)
        )
    if not isinstance(node.value, str) or not node.value:
        node = refuse(compiler.files, node, what, "a model id, or `{model, api_base, params}`")
    return ModelSettings(
        position=node.position, sandbox=compiler.files.sandbox, model=compiler.template(node, what)
    )


def limits_in(files: Files, parent: Section) -> dict[str, float]:
    node = parent.node("limits")
    if node is None:
        return {}
    section = Section(files, node, format.Limits, "`limits`")
    return {key: section.get(key) for key in fields_of(format.Limits) if key in section}
