"""What an evaluation is asked to measure, from a workflow's eval file and from the caller."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from surestep.batch.endings import result_field
from surestep.evaluation.origins import Origin, refuse
from surestep.evaluation.thresholds import Thresholds
from surestep.rows.fields import Field
from surestep.spec.compiled import Program
from surestep.spelling import did_you_mean
from surestep.values import shorten
from surestep.wording import listed

EVERY_FIELD = "*"


class Setting(NamedTuple):
    value: Any
    origin: Origin


@dataclass(frozen=True, slots=True)
class Settings:
    """As they were written. The mappings are by field."""

    data: Setting | None = None
    score: Mapping[str, Setting] = field(default_factory=dict)
    min_valid: Setting | None = None
    min_accuracy: Mapping[str, Setting] = field(default_factory=dict)
    min_f1: Mapping[str, Setting] = field(default_factory=dict)
    sure: Mapping[str, Setting] = field(default_factory=dict)
    """By step."""

    def over(self, others: "Settings") -> "Settings":
        return Settings(
            self.data or others.data,
            {**others.score, **self.score},
            self.min_valid or others.min_valid,
            {**others.min_accuracy, **self.min_accuracy},
            {**others.min_f1, **self.min_f1},
            self.sure or others.sure,
        )

    def scored_fields(self, program: Program) -> dict[Field, Setting]:
        """Of two spellings of one field's name, the later wins."""
        result = result_field(program.flow)
        named = [(_field(result, name, one.origin), one) for name, one in self.score.items()]
        return dict({found.path: (found, one) for found, one in named}.values())

    def thresholds(self, program: Program) -> Thresholds:
        result = result_field(program.flow)
        shares: dict[str, dict[str | None, float]] = {"accuracy": {}, "f1": {}}
        origins = {}
        for kind, given in (("accuracy", self.min_accuracy), ("f1", self.min_f1)):
            for written, one in given.items():
                found = result.find(written) if result.declares(written) else None
                name = None if written == EVERY_FIELD else found.name if found else written
                shares[kind][name], origins[kind, name] = read_share(one), one.origin
        valid = read_share(self.min_valid) if self.min_valid else None
        return Thresholds(valid, shares["accuracy"], shares["f1"], origins)


def by_field(given: object, origin: str) -> dict[str, Setting]:
    """From Python: a mapping by field, or one value for all."""
    pairs = given if isinstance(given, Mapping) else {} if given is None else {EVERY_FIELD: given}
    return {str(name): Setting(value, origin) for name, value in pairs.items()}


def _field(result: Field, name: str, origin: Origin) -> Field:
    if name == EVERY_FIELD:
        refuse(origin, "A scorer needs the name of its field. `result` names the whole result.")
    if name == "result" and not result.declares(name):
        return result
    found = result.find(name)
    if found is None or (result.members and not result.declares(name)):
        known = (
            f" It has {listed(result.members, 'and')}." if result.members else " Its whole is named `result`."
        )
        inner = [one.name for member in result.members.values() for one in member.members.values()]
        hint = did_you_mean(name[:100], [*result.members, *inner]) or known
        refuse(origin, f"The workflow's result has no field `{shorten(name)}`.{hint}")
    return found


def read_share(setting: Setting) -> float:
    text = str(setting.value).strip()
    try:
        share = round(float(text[:-1]) / 100, 12) if text.endswith("%") else float(text)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        refuse(setting.origin, f"A threshold is a share such as 0.9 or 90%, not `{shorten(text)}`.")
    return share
