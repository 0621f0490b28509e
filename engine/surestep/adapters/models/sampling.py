"""The params with which each of several `votes` is an independent sample."""

from collections.abc import Mapping

from surestep.values import Json

VOTING_TEMPERATURE = 0.7
_NESTED = ("extra_body", "options")


def params_for_vote(params: Mapping[str, Json], vote: int | None) -> Mapping[str, Json]:
    if vote is None:
        return params
    # A temperature in `extra_body` or in Ollama's `options` has the last word anyway.
    unset = {"temperature": VOTING_TEMPERATURE} if params.get("temperature") is None else {}
    return _reseeded(params, vote) | unset


def _reseeded(params: Mapping[str, Json], vote: int) -> dict[str, Json]:
    """A negative seed asks for a random one."""
    changed = dict(params)
    for name, value in params.items():
        if name in ("seed", "random_seed") and type(value) in (int, float) and value >= 0:
            changed[name] = value + vote
        elif name in _NESTED and isinstance(value, dict):
            changed[name] = _reseeded(value, vote)
    return changed
