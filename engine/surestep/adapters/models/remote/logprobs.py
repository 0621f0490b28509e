"""The log-probabilities in a response. What has another form counts as none: the reply is still good."""

import math

from surestep.model import TokenLogprob
from surestep.values import Json


def entries_in(choice: Json) -> list[Json]:
    """Of a whole response's choice, or of a chunk's."""
    logprobs = choice.get("logprobs")
    if not isinstance(logprobs, dict):
        return []
    if isinstance(logprobs.get("content"), list):
        return list(logprobs["content"])
    # Together and Fireworks have the parallel lists of the older Completions.
    tokens, tops = logprobs.get("tokens") or (), logprobs.get("top_logprobs") or ()
    entries = [
        {"token": t, "logprob": p} for t, p in zip(tokens, logprobs.get("token_logprobs") or (), strict=False)
    ]
    for entry, top in zip(entries, tops, strict=False):
        if isinstance(top, dict):
            entry["top_logprobs"] = [{"token": token, "logprob": logprob} for token, logprob in top.items()]
    return entries


def read_logprobs(choice: Json) -> tuple[TokenLogprob, ...]:
    try:
        return tuple(
            TokenLogprob(*_token(entry), tuple(map(_token, entry.get("top_logprobs") or ())))
            for entry in entries_in(choice)
        )
    except (LookupError, TypeError, AttributeError, ValueError):
        return ()


def _token(entry: Json) -> tuple[bytes, float]:
    """llama.cpp writes null for the logarithm of zero."""
    written = entry.get("bytes")
    logprob = -math.inf if entry["logprob"] is None else float(entry["logprob"])
    return bytes(written) if isinstance(written, list) else entry["token"].encode(errors="replace"), logprob
