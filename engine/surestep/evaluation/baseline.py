"""An earlier evaluation, and how each row has fared since."""

import json
from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from hashlib import sha256
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from surestep.errors import UsageError
from surestep.evaluation.examples import Example, Examples
from surestep.evaluation.matching import as_set, match_key
from surestep.evaluation.results import Change, ChangedRow, Comparison, Evaluation, RowMarks, Trial
from surestep.evaluation.scorers import SET
from surestep.hosts.options import Options
from surestep.text_files import UnreadableError, require_file
from surestep.values import Json
from surestep.wording import listed

LEVEL = 0.05
_ANEW = "Make a new one with `surestep eval --json`."


def marks_of(example: Example, right: dict[str, bool]) -> RowMarks:
    members = example.written.items() if isinstance(example.written, dict) else [("", example.written)]
    return RowMarks(
        row=example.row,
        input={name: _digest(value) for name, value in members},
        labels={
            label.name: _digest(sorted(as_set(label.value)) if label.scorer is SET else label.value)
            for label in example.labels
        },
        right=right,
    )


def _digest(value: Json) -> str:
    return sha256(match_key(value).encode()).hexdigest()[:16]


def mcnemar(fixed: int, broken: int) -> float:
    """The exact two-sided p-value: how often fair coins would fall at least this unevenly."""
    changed, ways, tail = fixed + broken, 1, 0
    for count in range(min(fixed, broken) + 1):
        tail += ways
        ways = ways * (changed - count) // (count + 1)
    return min(1.0, 2 * tail / (1 << changed))


def read_baseline(given: Evaluation | str | PathLike[str]) -> "Baseline":
    if isinstance(given, Evaluation):
        return Baseline(given, "The baseline")
    name = f"The baseline {given}"
    try:
        require_file(given)
        content = Path(given).read_bytes()
        if not content.strip():
            raise UsageError(f"{name} is empty. A shell empties it if `>` sends the output to the same file.")
        return Baseline(Evaluation.model_validate(json.loads(content)), name)
    except UnreadableError as error:
        raise UsageError(f"{name} {error.reason}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc'])) or 'the whole'}: {fault['msg']}"
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = str(error)
    raise UsageError(f"{name} is not what `surestep eval --json` prints ({cause}).")


class Baseline:
    def __init__(self, earlier: Evaluation, name: str) -> None:
        self._earlier = earlier
        self._name = name
        if not earlier.trials or not all(trial.marks for trial in earlier.trials):
            raise UsageError(
                f"{self._name} lists only its wrong rows, as an earlier Surestep wrote it, so there is no "
                f"telling which rows were right and which are new. {_ANEW}"
            )

    def require_comparable(self, examples: Examples, options: Options) -> None:
        trial = self._trial_for(options)
        for name, how in examples.scorers.items():
            if (was := self._earlier.scorers.get(name, how)) != how:
                raise UsageError(
                    f"{self._name} scored `{name}` by `{was}`, so `{how}` can't be compared with it. {_ANEW}"
                )
        rows = [marks_of(example, {}) for example in examples.rows]
        if not any(_same_labels(*pair) for pair in self._pairs(trial, examples, rows)):
            raise UsageError(
                f"{self._name} has no row with the input and a label of a row in {examples.path}. "
                f"It was made from {self._earlier.data}."
            )

    def unmet(self, examples: Examples) -> Iterator[str]:
        """An edit must not pass by shutting rows out."""
        now, before = len(examples.bad_rows), len(self._earlier.bad_rows)
        if now > before:
            yield f"{now:,} of the rows could not be run, and in the baseline it was {before:,}."

    def warnings(self, examples: Examples) -> Iterator[str]:
        now, before = examples.scorers, self._earlier.scorers
        if lone := [name for name in now | before if name not in now or name not in before]:
            names = listed(lone, "and")
            yield f"Not compared, as only the baseline or only this evaluation scores it: {names}."

    def compare(self, examples: Examples, options: Options, trial: Trial) -> Comparison:
        earlier = self._trial_for(options)
        pairs = list(self._pairs(earlier, examples, trial.marks))
        inputs = {example.row: example.input for example in examples.rows}
        by_field: dict[str, list[tuple[bool, bool]]] = {}
        whole, changed = [], []
        for before, after in sorted(pairs, key=lambda pair: pair[1].row):
            known = before.right.keys() & after.right.keys()
            marks = {n: (before.right[n], after.right[n]) for n in _same_labels(before, after) if n in known}
            for name, mark in marks.items():
                by_field.setdefault(name, []).append(mark)
            if marks:
                whole.append((all(was for was, _ in marks.values()), all(now for _, now in marks.values())))
            fixed = [name for name, (was, now) in marks.items() if now and not was]
            broken = [name for name, (was, now) in marks.items() if was and not now]
            if fixed or broken:
                changed.append(
                    ChangedRow(
                        row=after.row, was=before.row, input=inputs[after.row], fixed=fixed, broken=broken
                    )
                )
        return Comparison(
            baseline=earlier.title,
            added=len(trial.marks) - len(pairs),
            removed=len(earlier.marks) - len(pairs),
            not_compared=len(pairs) - len(whole),
            all_fields=_change(whole, LEVEL),
            # Among many fields one would lose by chance, so they share the level (Bonferroni).
            fields={name: _change(marks, LEVEL / len(by_field)) for name, marks in by_field.items()},
            rows=changed,
        )

    def _trial_for(self, options: Options) -> Trial:
        trials = self._earlier.trials
        if len(trials) > 1 and isinstance(options.model, str):
            trials = [trial for trial in trials if trial.model == options.model]
        if len(trials) > 1:
            trials = [trial for trial in trials if trial.mode == options.mode]
        if len(trials) != 1:
            titles = listed((trial.title for trial in self._earlier.trials), "and")
            raise UsageError(f"{self._name} has the trials {titles}. Name the model and the mode of one.")
        return trials[0]

    def _pairs(
        self, earlier: Trial, examples: Examples, rows: Sequence[RowMarks]
    ) -> Iterator[tuple[RowMarks, RowMarks]]:
        """By the inputs that both have, so that a workflow may take one more. Equal rows pair in order."""
        shared = sorted(_inputs(earlier.marks) & _inputs(rows))
        scored = [name for name in examples.scorers if name in self._earlier.scorers]

        def by_input(row: RowMarks) -> Hashable:
            return tuple(map(row.input.get, shared))

        def by_labels_too(row: RowMarks) -> Hashable:
            return by_input(row), tuple(map(row.labels.get, scored))

        left = list(earlier.marks) if shared or not _inputs(rows) else []
        for key in (by_labels_too, by_input):
            waiting: dict[Hashable, deque[RowMarks]] = {}
            for row in left:
                waiting.setdefault(key(row), deque()).append(row)
            unpaired = []
            for row in rows:
                if twins := waiting.get(key(row)):
                    yield twins.popleft(), row
                else:
                    unpaired.append(row)
            left, rows = [row for twins in waiting.values() for row in twins], unpaired


def _inputs(rows: Iterable[RowMarks]) -> set[str]:
    return {name for row in rows for name in row.input}


def _same_labels(before: RowMarks, after: RowMarks) -> list[str]:
    """A corrected label says nothing about an edit of the workflow."""
    return [name for name, digest in after.labels.items() if before.labels.get(name) == digest]


def _change(marks: Sequence[tuple[bool, bool]], level: float) -> Change:
    fixed, broken = marks.count((False, True)), marks.count((True, False))
    p_value = mcnemar(fixed, broken)
    return Change(
        rows=len(marks),
        fixed=fixed,
        broken=broken,
        p_value=p_value,
        verdict="chance" if p_value >= level else "gain" if fixed > broken else "loss",
    )
