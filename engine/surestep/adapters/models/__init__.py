"""Adapters of the `Model` protocol. Each turns one request into exactly one call."""

from collections.abc import Mapping

from surestep.adapters.environment import Environment
from surestep.model import Model
from surestep.values import Json


def open_model(
    model_id: str,
    api_base: str | None,
    params: Mapping[str, Json],
    api_base_from_env: bool,
    optional: frozenset[str],
    env: Environment,
) -> Model:
    """The model that an id names. Nothing is loaded or contacted until it is used.

    `optional` names the params that are left out if the provider does not have them.
    Keys and addresses come from `env`.
    """
    if model_id.startswith("local/"):
        from surestep.adapters.models.local import LocalModel

        return LocalModel(model_id, params)

    from surestep.adapters.models.remote import RemoteModel

    return RemoteModel(model_id, api_base, params, api_base_from_env, optional, env)
