"""Filters that give one known text for another, so that an enum stays an enum through them."""

from dataclasses import replace

from surestep.check.types.atoms import Word
from surestep.expr.filters import FILTERS
from surestep.expr.limits import Budget

TEXT_FILTERS = ("lower", "upper", "capitalize", "title", "trim")


def apply_filter(name: str, word: Word) -> Word:
    return replace(word, value=FILTERS[name].call(Budget(), [word.value], {}))
