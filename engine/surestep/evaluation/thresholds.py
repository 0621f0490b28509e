"""The least that each trial must reach, for CI."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from surestep.diagnostics import did_you_mean
from surestep.errors import UsageError
from surestep.evaluation.examples import Examples
from surestep.evaluation.matching import plain
from surestep.evaluation.results import Share, Trial


@dataclass(frozen=True, slots=True)
class Thresholds:
    valid: float | None = None
    """Of the rows that ended valid: at once, mended or repaired."""
    accuracy: Mapping[str | None, float] = field(default_factory=dict)
    """By field. The key None stands for every field that has no threshold of its own."""

    def require_measurable(self, examples: Examples) -> None:
        labels = examples.columns.labels
        if self.accuracy and not labels:
            raise UsageError(f"--min-accuracy needs labels. {examples.warnings[-1]}")
        for name in self.accuracy:
            if name is not None and plain(name) not in plain(labels):
                raise UsageError(f"--min-accuracy: no row has a label `{name}`.{did_you_mean(name, labels)}")

    def unmet(self, examples: Examples, trials: list[Trial]) -> Iterator[str]:
        if examples.bad_rows and (self.accuracy or self.valid is not None):
            yield f"{len(examples.bad_rows):,} of the rows could not be run, and the thresholds are for all."
        accuracy = {plain(name): least for name, least in self.accuracy.items()}
        for trial in trials:
            if trial.validity["failed"].count == trial.rows:
                yield f"{trial.title}: every row failed. {trial.wrong_rows[0].error}"
            valid = sum(trial.validity[name].count for name in ("valid", "mended", "repaired"))
            yield from _shortfall(
                trial, "the share of valid rows", Share(count=valid, total=trial.rows), self.valid
            )
            for name, share in trial.fields.items():
                least = accuracy.get(plain(name), accuracy.get(None))
                yield from _shortfall(trial, f"the accuracy of `{name}`", share, least)


def _shortfall(trial: Trial, what: str, share: Share, least: float | None) -> Iterator[str]:
    if least is not None and share.rate < least:
        reached = f"{share.rate:.1%} ({share.count:,} of {share.total:,})"
        yield f"{trial.title}: {what} is {reached}, below {least * 100:g}%."
