"""The checker: what can be known to go wrong in a workflow before it runs.

Imports point one way: `rules`, `flow`, `infer`, `types`. To add a step kind, give it a function in
`flow/kinds.py`. To add a filter, give it a row in `infer/signatures.py`. To add a check, list it in `rules`.
"""

import gc
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike

from surestep.check.checked import CheckedProgram
from surestep.check.findings import distinct
from surestep.check.flow.dataflow import analyse_all
from surestep.check.infer.log import Log
from surestep.check.rules import FLOW_RULES, PROGRAM_RULES
from surestep.diagnostics import Diagnostic
from surestep.spec.compiled import Bundle, Program, Variant
from surestep.spec.files import Buffers
from surestep.spec.ignore import without_ignored
from surestep.spec.loader import Compiled, compile_file, compile_variant

__all__ = ["CheckedProgram", "check_bundle", "check_file", "check_variant"]


def check_file(path: str | PathLike[str], buffers: Buffers | None = None) -> CheckedProgram:
    """Checks a workflow and all that it names. `buffers` has texts, by path, that stand in for the disk's."""
    # A check makes many small objects and few cycles. Searching them for those took a fifth of its time.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return _with_profiles(compile_file(path, buffers), partial(compile_file, path, buffers))
    finally:
        if was_collecting:
            gc.enable()


def check_bundle(bundle: Bundle) -> CheckedProgram:
    """Checks a workflow that is given as texts."""
    return _with_profiles(compile_variant(bundle, Variant()), partial(compile_variant, bundle))


def check_variant(program: Program, variant: Variant) -> CheckedProgram:
    """Checks a program again, with a profile or overrides."""
    return _checked(compile_variant(program.bundle, variant))


def _with_profiles(compiled: Compiled, compile: Callable[[Variant], Compiled]) -> CheckedProgram:
    """The program is the one with no profile. What is found only with one says so."""
    checked = _checked(compiled)
    known = {each.spot for each in checked.diagnostics}
    profiles: dict[Diagnostic, list[str]] = {}
    for name in compiled.program.profiles if compiled.program else ():
        other = _checked(compile(Variant(name)))
        checked.texts = {**other.texts, **checked.texts}
        checked.variants.append(other)
        for found in other.diagnostics:
            if found.spot not in known:
                profiles.setdefault(found, []).append(f"`{name}`")
    for found, names in profiles.items():
        lead = f"With the profile{'s' * (len(names) > 1)} {', '.join(names)}: "
        # What is read without the profile too is right as it stands.
        fix = None if found.fix and checked.is_checked_at(found.position) else found.fix
        checked.diagnostics.append(replace(found, message=lead + found.message, fix=fix))
    checked.diagnostics.sort()
    return checked


def _checked(compiled: Compiled) -> CheckedProgram:
    logs = _logs_of(compiled.program) if compiled.program else []
    found = [*compiled.diagnostics, *distinct(logs, compiled.texts)]
    found = [
        each.used_by(compiled.users[each.file]) if each.file in compiled.users else each for each in found
    ]
    return CheckedProgram(compiled, without_ignored(found, compiled.texts), logs)


def _logs_of(program: Program) -> list[Log]:
    analyses, log = analyse_all(program), Log()
    for program_rule in PROGRAM_RULES:
        program_rule(program, log)
    for flow_rule in FLOW_RULES:
        flow_rule(analyses, log)
    return [*(each for analysis in analyses for each in analysis.all_logs), log]
