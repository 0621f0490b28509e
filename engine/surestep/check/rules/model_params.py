"""A model's `params`: keys that are never sent, misspelt keys, and values of the wrong type."""

import re
from collections.abc import Callable
from contextlib import suppress

from jinja2 import nodes

from surestep.check.infer.log import Log
from surestep.expr import ExpressionError, ObjectValue, TextValue, Value
from surestep.spec.compiled import Program, PromptStep
from surestep.spec.params import ENGINE_PARAMS, PRICES, objection_to
from surestep.spelling import Correction
from surestep.values import Json
from surestep.wording import listed


def _is_number(value: Json) -> bool:
    return type(value) in (int, float)


def _is_texts(value: Json) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(v, str) for v in value))


_KINDS: dict[str, tuple[Callable[[Json], bool], str]] = {
    "a number": (
        _is_number,
        "presence_penalty frequency_penalty repetition_penalty repeat_penalty min_p typical_p",
    ),
    "a number from 0 up": (lambda v: _is_number(v) and v >= 0, " ".join(("temperature", *PRICES))),
    "a number from 0 to 1": (lambda v: _is_number(v) and 0 <= v <= 1, "top_p"),
    "a whole number": (
        lambda v: _is_number(v) and v % 1 == 0,
        "max_tokens max_completion_tokens seed top_k top_logprobs num_ctx num_predict",
    ),
    "true or false": (lambda v: isinstance(v, bool), "parallel_tool_calls enable_thinking drop_params store"),
    "text": (lambda v: isinstance(v, str), "api_key api_version user service_tier in_situ_quant"),
    "text or a list of texts": (_is_texts, "stop"),
    "text or a mapping": (lambda v: isinstance(v, str | dict), "reasoning_effort"),
    "a mapping": (
        lambda v: isinstance(v, dict),
        "extra_headers extra_body logit_bias thinking web_search_options",
    ),
}
_KIND_OF = {name: kind for kind, (_, names) in _KINDS.items() for name in names.split()}
_COMMON = (*_KIND_OF, "logprobs", "verbosity", "safety_settings", "keep_alive", "mock_response")
"""A key that is nearly one of these is a misspelling. Any other may be a server's own."""
_LOOKALIKES = frozenset(
    {"top_a", "top_n", "min_k", "min_tokens", "typ_p", "speed", "extra_query"}
    | {"topK", "input_cost_per_image", "output_cost_per_image", "reasoning_format", "n_predict"}
)
"""Real settings of some providers."""


def check_params(program: Program, log: Log) -> None:
    for step in program.steps.values():
        for settings in step.all_models if isinstance(step, PromptStep) else ():
            if isinstance(settings.params, ObjectValue):
                _check(settings.params, log)
                if (step.votes or 1) > 1 and (temperature := settings.params.members.get("temperature")):
                    _check_sampling(step.name, temperature, log)


def _check_sampling(step: str, temperature: Value, log: Log) -> None:
    with suppress(ExpressionError):
        if all(one.is_fixed for one in temperature.templates()) and temperature.evaluate({}) == 0:
            message = (
                f"At a temperature of 0 the `votes` of `{step}` are all alike, so they add only cost, and "
                "`confidence` is always 1. Raise it, or leave it out to sample at 0.7."
            )
            log.report(temperature.position, "no-effect", message)


def _check(params: ObjectValue, log: Log) -> None:
    for name, value in params.members.items():
        position = params.key_positions[name]
        if name in ENGINE_PARAMS:
            continue  # The loader reports these.
        if objection := objection_to(name):
            log.report(position, "format", objection)
        elif kind := _KIND_OF.get(name):
            _check_value(name, kind, value, log)
        elif near := _nearest_params(name):
            meant = near[0]
            fix = None if near[1:] or meant in params.members else Correction(name, meant)
            log.report(
                position,
                "unknown-field",
                f"There is no param `{name}`. Did you mean {listed(near)}?",
                fix=fix,
            )
    if isinstance(body := params.members.get("extra_body"), ObjectValue):
        for name, position in body.key_positions.items():
            if objection := objection_to(name, in_extra_body=True):
                log.report(position, "format", objection)


def _check_value(name: str, kind: str, value: Value, log: Log) -> None:
    fits, _ = _KINDS[kind]
    advice = ""
    if all(template.is_fixed for template in value.templates()):
        try:
            written = value.evaluate({})
        except ExpressionError:
            return  # Its template has the finding.
        if written is None or fits(written):
            return
    elif not isinstance(value, TextValue) or not _is_surely_text(value) or fits(""):
        return
    elif "number" in kind:
        advice = f" An `env` value is text: add `| {'int' if 'whole' in kind else 'float'}`."
    log.report(value.position, "type-mismatch", f"The param `{name}` must be {kind}.{advice}")


def _is_surely_text(value: TextValue) -> bool:
    match value.template.sole:
        case None | nodes.Getattr(node=nodes.Name(name="env")) | nodes.Getitem(node=nodes.Name(name="env")):
            return True
    return False


def _nearest_params(name: str) -> list[str]:
    """`spelling` picks among names that are all known. Here it is open whether there is a slip at all."""
    if name in _COMMON or name in _LOOKALIKES:
        return []
    letters = _letters(name)
    for slips in (0, 1, 2):
        if near := [known for known in _COMMON if _is_within(slips, letters, _letters(known))]:
            return near
    return ["temperature"] if letters == "temp" else []


def _is_within(slips: int, letters: str, target: str) -> bool:
    import regex  # Slow to import, and only an unknown key needs it.

    # Two slips can make one short word of another, unless they only swap letters.
    if slips == 2 and len(target) < 9 and sorted(target) != sorted(letters):
        return False
    return bool(regex.fullmatch(rf"(?:{target}){{e<={slips}}}", letters))


def _letters(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()
