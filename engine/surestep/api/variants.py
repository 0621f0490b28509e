"""From a caller's profile and overrides of vars to the program that has them."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from surestep.check import check_variant
from surestep.documents.parsing import parse_document
from surestep.errors import UsageError, WorkflowError
from surestep.spec.compiled import Program, Variant
from surestep.spec.constants import misfit
from surestep.spec.sandbox import is_closed
from surestep.spelling import did_you_mean
from surestep.values import Json, NotJsonError, dump_json, shorten, to_json
from surestep.wording import listed

Overrides = Mapping[str, object]

_AS_WRITTEN = Variant()


class Argument(str):
    """A value from a command line. It is read as YAML, unless the var is text."""


def with_settings(program: Program, profile: str | None, vars: Overrides | None) -> Program:
    """With no `profile`, SURESTEP_PROFILE names it. An empty name means none."""
    if not profile and vars is None and not program.profiles and program.bundle.variant == _AS_WRITTEN:
        return program
    require_known([program], profile, vars)
    return with_own_settings(program, profile, vars)


def with_settings_of(
    earlier: Program, program: Program, profile: str | None, vars: Overrides | None
) -> Program:
    """With the profile and the overrides that `earlier` had, where no others are given."""
    return with_settings(program, *_over_those_of(earlier, program, profile, vars))


def require_settings_of(earlier: Program, profile: str | None, vars: Overrides | None) -> None:
    """A caller may pass one dict of options to both `run` and `resume`."""
    require_known([earlier], profile or "", vars)
    if variant_for(earlier, *_over_those_of(earlier, earlier, profile, vars)) != earlier.bundle.variant:
        raise UsageError(
            "A run keeps the `profile` and `vars` that it began with. To resume, pass the same, or none."
        )


def _over_those_of(
    earlier: Program, program: Program, profile: str | None, vars: Overrides | None
) -> tuple[str, Overrides]:
    variant, declared = earlier.bundle.variant, program.flow.constants.defaults
    kept = {name: value for name, value in json.loads(variant.vars).items() if name in declared}
    return variant.profile or "" if profile is None else profile, {**kept, **(vars or {})}


def with_own_settings(program: Program, profile: str | None, vars: Overrides | None) -> Program:
    """For one of several workflows: a profile or a var that it lacks is for another."""
    variant = variant_for(program, profile, vars)
    return program if variant == program.bundle.variant else _checked(program, variant)


def variant_for(program: Program, profile: str | None, vars: Overrides | None) -> Variant:
    name, defaults = _named(profile, [program]), program.flow.constants.defaults
    values = {key: _value(key, vars[key], defaults[key]) for key in defaults if vars and key in vars}
    return Variant(name if name and name in program.profiles else None, dump_json(values) if values else "{}")


def require_known(programs: Sequence[Program], profile: str | None, vars: Overrides | None) -> None:
    if not isinstance(profile, str | None) or not isinstance(vars, Mapping | None):
        raise UsageError("`profile` takes a name, and `vars` a dict with a value for each name.")
    if name := _named(profile, programs):
        profiles = [each for program in programs for each in program.profiles]
        # The variable holds for a whole shell, and so also for workflows that have no profiles.
        if name not in profiles and (profile or profiles):
            source = "" if profile else ", which SURESTEP_PROFILE names"
            raise UsageError(
                f"There is no profile `{shorten(name)}`{source}.{_advice(name, profiles, 'profiles')}"
            )
    for name in map(str, vars or ()):
        known = [each for program in programs for each in program.flow.constants.defaults]
        if name not in known:
            raise UsageError(f"There is no var `{shorten(name)}`.{_advice(name, known, 'vars')}")


def _named(profile: str | None, programs: Sequence[Program]) -> str:
    if profile is not None or all(is_closed(program.bundle.sandbox, "env") for program in programs):
        return profile or ""
    return os.environ.get("SURESTEP_PROFILE", "").strip()


def _advice(name: str, known: Iterable[str], key: str) -> str:
    names = list(dict.fromkeys(known))
    if not names:
        return f" Declare it under `{key}`."
    return did_you_mean(name[:100], names) or f" Choose from {listed(names, 'and')}."


def _value(name: str, given: object, default: Json) -> Json:
    if isinstance(given, Argument):
        given = str(given)
        if not isinstance(default, str):
            document = parse_document(given, name)
            given = document.root.value if document.root and not document.diagnostics else given
    try:
        value = to_json(given)
    except NotJsonError as error:
        raise UsageError(f"The var `{name}` is not JSON: {error.problem}.") from None
    if reason := misfit(value, default, name):
        advice = " Write a list as `[a, b]`." if isinstance(default, list) and isinstance(value, str) else ""
        raise UsageError(f"The var {reason}{advice}")
    return value


@lru_cache(maxsize=64)
def _checked(program: Program, variant: Variant) -> Program:
    checked = check_variant(program, variant)
    if checked.program is None or checked.has_errors:
        raise WorkflowError(checked.diagnostics)
    return checked.program
