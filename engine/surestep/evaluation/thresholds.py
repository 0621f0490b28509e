"""The least that each trial must reach, for CI."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from surestep.evaluation.examples import Examples
from surestep.evaluation.matching import plain
from surestep.evaluation.origins import Origin, refuse
from surestep.evaluation.results import Share, Trial
from surestep.evaluation.scorers import SET
from surestep.spelling import did_you_mean


@dataclass(frozen=True, slots=True)
class Thresholds:
    valid: float | None = None
    """Of the rows that ended valid: at once, mended or repaired."""
    accuracy: Mapping[str | None, float] = field(default_factory=dict)
    """By field. The key None stands for every field that has no threshold of its own."""
    f1: Mapping[str | None, float] = field(default_factory=dict)
    """Likewise, for the fields that are scored as sets."""
    origins: Mapping[tuple[str, str | None], Origin] = field(default_factory=dict)
    """By "accuracy" or "f1", and by field."""

    def require_measurable(self, examples: Examples) -> None:
        scorers = examples.scorers
        sets = [name for name, how in scorers.items() if how == SET.how]
        for kind, least, known in (("accuracy", self.accuracy, list(scorers)), ("f1", self.f1, sets)):
            for name in least:
                origin = self.origins.get((kind, name), f"min_{kind}")
                if not scorers:
                    refuse(origin, f"A threshold needs labels. {examples.warnings[-1]}")
                if name is not None and plain(name) not in map(plain, scorers):
                    refuse(origin, f"No row has a label `{name}`.{did_you_mean(name, scorers)}")
                if not known or (name is not None and plain(name) not in map(plain, known)):
                    refuse(
                        origin, f"Only a `set` has an F1. Score {f'`{name}`' if name else 'a field'} as one."
                    )

    def unmet(self, examples: Examples, trials: list[Trial]) -> Iterator[str]:
        if examples.bad_rows and (self.accuracy or self.f1 or self.valid is not None):
            yield f"{len(examples.bad_rows):,} of the rows could not be run, and the thresholds are for all."
        for trial in trials:
            yield from (f"{trial.title}: {sentence}" for sentence in self._unmet_by(trial))

    def _unmet_by(self, trial: Trial) -> Iterator[str]:
        if trial.validity["failed"].count == trial.rows:
            yield f"every row failed. {trial.wrong_rows[0].error}"
        if trial.unjudged:
            rows, first = len({one.row for one in trial.unjudged}), trial.unjudged[0]
            yield f"a judge gave no verdict on {rows:,} of the rows. Row {first.row}: {first.error}"
        valid = sum(trial.validity[name].count for name in ("valid", "mended", "repaired"))
        yield from _shortfall("the share of valid rows", Share(count=valid, total=trial.rows), self.valid)
        for name, share in trial.fields.items():
            if share.total:
                yield from _shortfall(f"the accuracy of `{name}`", share, _least(self.accuracy, name))
        for name, score in trial.sets.items():
            if (least := _least(self.f1, name)) is not None and score.f1 < least:
                yield f"the F1 of `{name}` is {score.f1:.1%}, below {least * 100:g}%."
        if comparison := trial.comparison:
            for name, change in comparison.changes:
                if change.verdict == "loss":
                    what = f"`{name}`" if name in comparison.fields else "the whole row"
                    yield f"{what} is worse than in the baseline, with {change.summary}."


def _least(thresholds: Mapping[str | None, float], name: str) -> float | None:
    own = (least for key, least in reversed(list(thresholds.items())) if key and plain(key) == plain(name))
    return next(own, thresholds.get(None))


def _shortfall(what: str, share: Share, least: float | None) -> Iterator[str]:
    if least is not None and share.rate < least:
        reached = f"{share.rate:.1%} ({share.count:,} of {share.total:,})"
        yield f"{what} is {reached}, below {least * 100:g}%."
