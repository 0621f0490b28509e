"""Small models get stuck: in a number that never ends, or on one sentence. No schema rules that out."""

from collections.abc import Sequence

LONGEST_LOOP = 64


def is_looping(tokens: Sequence[str]) -> bool:
    """Whether it ends in one token 40 times over, or in a phrase at least 4 times and for 120 tokens."""
    for period in range(1, LONGEST_LOOP + 1):
        span = 40 if period == 1 else max(120, 4 * period)
        if len(tokens) >= span and tokens[-span:-period] == tokens[period - span :]:
            return True
    return False
