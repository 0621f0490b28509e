"""Loads a workflow as --profile and --var have it."""

from pathlib import Path

from surestep.api.loading import load
from surestep.api.variants import Argument, Overrides, with_settings
from surestep.cli.flags import split_pair
from surestep.spec.compiled import Program


def load_program(file: Path, profile: str | None, vars: list[str] | None) -> Program:
    return with_settings(load(file).program, profile, parse_vars(vars))


def parse_vars(pairs: list[str] | None) -> Overrides:
    return {name: Argument(value) for name, value in (split_pair("--var", pair) for pair in pairs or ())}
