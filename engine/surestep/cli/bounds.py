"""Words for the most that a run, or a batch of them, can take."""

import math
from collections.abc import Iterator

from surestep.cost.bounds import Most, Usage
from surestep.wording import dollars

NAMES = {"model_calls": "Model calls", "tool_calls": "Tool calls", "cost": "Cost"}


def amount_of(key: str, most: Most) -> float | None:
    """Null if unbounded. Dollars are rounded up."""
    if most.causes:
        return None
    return math.ceil(round(most.amount * 1e6, 4)) / 1e6 if key == "cost" else math.ceil(most.amount)


def figure(key: str, most: Most) -> str:
    if most.causes:
        return "unbounded"
    if key == "cost":
        return dollars(math.ceil(round(most.amount * 1e4, 6)) / 1e4)
    return f"{math.ceil(most.amount):,}"


def summary(worst: Usage, smooth: Usage, cap: float | None) -> Iterator[str]:
    """`smooth` is with no faults. At `cap` dollars no more calls are begun."""
    for key, name in NAMES.items():
        most, usual = getattr(worst, key), getattr(smooth, key)
        if key == "cost" and cap is not None and most.causes:
            yield f"Cost: at most {figure(key, Most(cap))}, and the calls under way then, which have no bound"
        elif most.causes:
            yield f"{name}: unbounded"
        elif most.amount or key != "tool_calls":
            aside = f", or {figure(key, usual)} with no faults" * (figure(key, usual) != figure(key, most))
            yield f"{name}: at most {figure(key, most)}{aside}"
        earlier = [getattr(worst, other).causes for other in list(NAMES)[: list(NAMES).index(key)]]
        yield from (f"  {cause}" for cause in sorted(most.causes.difference(*earlier)))
