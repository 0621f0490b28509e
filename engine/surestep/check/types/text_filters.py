"""Filters that give one known text for another, so that an enum stays an enum through them."""

from dataclasses import replace

from surestep.check.types.atoms import Word
from surestep.expr.filters import FILTERS
from surestep.expr.limits import Budget

RESPELLINGS = ("lower", "upper", "capitalize", "title", "trim")


def respelt(name: str, word: Word) -> Word:
    return replace(word, value=FILTERS[name].call(Budget(), [word.value], {}))
