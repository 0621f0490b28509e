"""Finds the secrets that are kept out of all that comes back from the world."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from surestep.adapters.environment import Environment, process_env
from surestep.adapters.masking import Secrets, is_ordinary
from surestep.adapters.needs import needs_of
from surestep.adapters.secret_signs import credentials_in, is_secret_name, secrets_in, used_as_secrets
from surestep.spec.compiled import Program
from surestep.spec.sources import sources_in
from surestep.values import Json

_SCHEME = re.compile(r"^(bearer|basic|token) +", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"empty|dummy|fake|test|unused|anything|local|ollama|lm-?studio|not?[-_ ]?(key|needed)", re.IGNORECASE
)
"""What people give as the key of a server that needs none."""


def secrets_of(program: Program, api_key: str | None, api_base: str | None, env: Environment) -> Secrets:
    """Those of a run's environment, as this program uses it."""
    return _secrets(program, env, process_env(), api_key, api_base)


@lru_cache(maxsize=256)
def _secrets(
    program: Program, env: Environment, process: Environment, api_key: str | None, api_base: str | None
) -> Secrets:
    needs = needs_of(program)
    parts = [
        *(one for step in needs.steps for one in step.all_models),
        *(tool.source for tool in needs.tools),
    ]
    read = {name for part in parts for template in sources_in(part) for name in template.env_names}
    by_use = {name for part in parts for name in used_as_secrets(part)}
    found = dict.fromkeys(credentials_in(api_base or ""), "[api_base]")
    # A Python tool may still read the process's variables.
    found |= ({} if env is process else _in_variables(process)) | _in_variables(env, read, by_use)
    found.setdefault((api_key or "").strip(), "[api_key]")
    return Secrets(found)


def secrets_of_call(params: Mapping[str, Json], env: Mapping[str, str]) -> Secrets:
    """What a provider may quote of one request. Its `params` may hold keys that no variable has."""
    return Secrets(dict(_in_params(params)) | _in_variables(os.environ) | _in_variables(env))


def _in_variables(
    env: Mapping[str, str], read: Collection[str] = (), by_use: Collection[str] = ()
) -> dict[str, str]:
    """The workflow has `read` some of them, and treats those in `by_use` as secrets."""
    found = {}
    for name in sorted({*read, *by_use, *filter(is_secret_name, env)}):
        value = env.get(name, "").strip()
        if name in by_use or (is_secret_name(name) and (name in read or _is_worth_hiding(name, value))):
            found[value] = found[_SCHEME.sub("", value)] = f"[env.{name}]"
        if name in read:
            found |= dict.fromkeys(secrets_in(name, value), f"[env.{name}]")
    return found


def _in_params(params: Mapping[str, Json]) -> Iterator[tuple[str, str]]:
    for name, value in params.items():
        if isinstance(value, dict):
            yield from _in_params(value)
        elif isinstance(value, str) and is_secret_name(name) and _may_be_a_key(value.strip()):
            yield _SCHEME.sub("", value.strip()), f"[{name}]"


def _may_be_a_key(value: str) -> bool:
    return len(value) > 3 and not _PLACEHOLDER.fullmatch(value)


def _is_worth_hiding(name: str, value: str) -> bool:
    """For a variable that the workflow does not read, where a plain word is seldom a secret of the run's."""
    if name.endswith("_API_KEY"):
        return _may_be_a_key(value)
    return len(value) >= 8 and not is_ordinary(value) and not value.startswith("/")
