"""A row's labels, each in the form that its scorer compares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from surestep.evaluation.judges import Judge
from surestep.evaluation.matching import as_set, plain, same_moment
from surestep.evaluation.scorers import EXACT, SET, Matcher, Scorer, Scorers
from surestep.rows.labelled import GivenLabel, items_of
from surestep.values import Json


@dataclass(frozen=True, slots=True)
class Label(GivenLabel):
    scorer: Scorer = EXACT

    def beside(self, actual: Json) -> Json:
        """Its value, or its text where the result has text."""
        return self.text if self.text and isinstance(actual, str) else self.value

    def is_met_by(self, actual: Json, matcher: Matcher) -> bool:
        expected = self.beside(actual)
        is_moment = self.field.date_format == "date-time"
        return matcher.matches(expected, actual) or (is_moment and same_moment(actual, expected))

    @property
    def is_impossible(self) -> bool:
        """Whether the schema rules out every result that would match it."""
        if self.value is None or self.scorer not in (EXACT, SET):
            return False
        value = list(as_set(self.value).values()) if self.scorer is SET else self.value
        return not any(map(self.field.accepts, (value, plain(value), plain(value, "NFD"))))


def with_scorers(labels: list[Label], scorers: Scorers) -> list[Label]:
    """A scorer holds for the fields within its own too. A judge gets them as one value."""
    by_path = {field.path: scorer for field, scorer in scorers.items()}
    scored: list[Label] = []
    judged: dict[tuple[str, ...], list[Label]] = {}
    for label in labels:
        path = label.field.path
        owner = next((path[:end] for end in range(len(path), -1, -1) if path[:end] in by_path), path)
        scorer = by_path.get(owner, EXACT)
        if isinstance(scorer, Judge):
            judged.setdefault(owner, []).append(label)
        elif scorer is SET and owner == path:
            scored.append(replace(label, value=items_of(label), text=None, scorer=SET))
        else:
            scored.append(replace(label, scorer=scorer))
    return [*scored, *_for_judges(judged, scorers)]


def _for_judges(judged: dict[tuple[str, ...], list[Label]], scorers: Scorers) -> Iterator[Label]:
    for field, judge in scorers.items():
        if not isinstance(judge, Judge):
            continue
        parts = judged.get(field.path, [])
        if not judge.needs_label:
            yield Label(field, None, scorer=judge)
        elif whole := next((part for part in parts if part.field.path == field.path), None):
            yield replace(whole, scorer=judge)
        elif parts:
            yield Label(field, _joined(parts, len(field.path)), scorer=judge)


def _joined(parts: list[Label], depth: int) -> Json:
    whole: Json = {}
    for part in sorted(parts, key=lambda part: -len(part.field.path)):
        *outer, last = part.field.path[depth:]
        holder = whole
        for key in outer:
            holder = holder.setdefault(key, {})
        holder.setdefault(last, part.value)
    return whole
