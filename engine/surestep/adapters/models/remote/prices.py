"""What a call costs, from its `usage` in the form of Chat Completions and a row of LiteLLM's table."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime

from surestep.adapters.models.remote.catalog import Row
from surestep.values import Json

_THRESHOLD = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


class Prices:
    def __init__(self, row: Row) -> None:
        self._row = row
        found = filter(None, map(_THRESHOLD.fullmatch, row))
        self._thresholds = sorted(((int(match[2]) * 1000, match[1]) for match in found), reverse=True)

    def of_tokens(self, read: int, written: int, usage: Json, tier: str | None) -> float:
        row = self._row
        if (off_peak := row.get("off_peak_pricing")) and _is_within(off_peak, datetime.now(UTC)):
            row = {**row, **off_peak}
        size = next((suffix for tokens, suffix in self._thresholds if read > tokens), "")
        suffixes = (f"{size}_{tier}", size, f"_{tier}", "") if tier else (size, "")

        def rate(name: str, otherwise: float) -> float:
            for suffix in suffixes:
                if (price := row.get(name + suffix)) is not None:
                    return float(price)
            return otherwise

        reading, writing = rate("input_cost_per_token", 0), rate("output_cost_per_token", 0)
        cost = read * reading + written * writing
        details = usage.get("prompt_tokens_details") or {}
        if cached := count(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")):
            cost += min(cached, read) * (rate("cache_read_input_token_cost", reading) - reading)
        if stored := count(details.get("cache_write_tokens") or details.get("cache_creation_tokens")):
            cost += min(stored, read) * ((rate("cache_creation_input_token_cost", 0) or reading) - reading)
        if reasoned := count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens")):
            cost += min(reasoned, written) * (rate("output_cost_per_reasoning_token", writing) - writing)
        return cost


def price_of_searches(row: Row, model: str, usage: Json, params: Mapping[str, Json]) -> float:
    rates = row.get("search_context_cost_per_query")
    if not rates:
        return 0
    searches = count(
        (usage.get("server_tool_use") or {}).get("web_search_requests")
        or (usage.get("prompt_tokens_details") or {}).get("web_search_requests")
    )
    if not searches and re.search(r"-search-(preview|api)|^sonar", model):
        searches = 1  # These search for every request, and do not say so.
    if row.get("web_search_billing_unit", "per_prompt") == "per_prompt" and "gemini" in model:
        searches = min(searches, 1)
    size = (params.get("web_search_options") or {}).get("search_context_size")
    default = "low" if model.startswith("sonar") else "medium"
    return searches * float(rates.get(f"search_context_size_{size or default}", 0))


def charged(usage: Json) -> float | None:
    """What the provider says that it charged."""
    cost: Json = usage.get("cost")
    cost = cost.get("total_cost") if isinstance(cost, dict) else cost
    if type(cost) not in (int, float) or not 0 <= cost < math.inf:
        return None
    # With the user's own key at OpenRouter, `cost` is only its fee.
    upstream = usage.get("is_byok") and (usage.get("cost_details") or {}).get("upstream_inference_cost")
    return float(cost + (upstream or 0))


def count(value: Json) -> int:
    """Zero for what is no count."""
    return int(value) if type(value) in (int, float) and 0 < value < 2**53 else 0


def _is_within(pricing: Json, now: datetime) -> bool:
    clock = f"{now:%H:%M}"
    for window in pricing.get("windows") or [pricing]:
        hours = window.get("hours_utc") or []
        if now.isoweekday() in (window.get("weekdays") or range(1, 8)):
            for start, end in (span.split("-") for span in ([hours] if isinstance(hours, str) else hours)):
                if start <= clock < end if start < end else clock >= start or clock < end:
                    return True
    return False
