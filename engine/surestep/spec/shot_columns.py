"""What the columns of a shot mean: the step's output, and the values that its prompt reads."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from surestep.rows.fields import Field, folded
from surestep.rows.labelled import ColumnSorter, GivenLabel, Role, items_of, merged
from surestep.rows.lines import RowError
from surestep.spec.compiled import Flow, PromptStep
from surestep.spec.schema import Schema
from surestep.spec.schema.defaults import fill_defaults
from surestep.spec.schema.shapes import root_slot
from surestep.spec.shot_reads import ANSWER, keys_by_name
from surestep.values import Json
from surestep.wording import listed


class ShotColumns(ColumnSorter):
    """A row's inputs make up a scope, of which `input` is one part."""

    def __init__(self, flow: Flow, step: PromptStep) -> None:
        self.schema = step.output or Schema.from_json({"type": "string"})
        outputs = {
            name: {"properties": {"output": other.output}}
            for name, other in flow.steps.items()
            if other.output and not other.each
        }
        parts = {"input": flow.input or {}, "steps": {"properties": outputs}}
        scope = Field(Schema.compose({"type": "object", "properties": parts}))
        super().__init__(scope.members["input"], Field(self.schema))
        self.root = scope
        self.has_labels = False
        self._flow = flow
        self._nullable: list[str] = []
        """The required fields for which an empty cell stands for null."""
        self._names = keys_by_name(step).keys() - {"input"} - ({ANSWER} & self.result.members.keys())
        self._placed: dict[tuple[str, bool], tuple[Role, Field | None]] = {}
        self._prefixes: dict[str, str | None] = {}
        self._defaults = dict(_defaults_of(flow.input))

    @property
    def label_advice(self) -> str:
        if self.result.members:
            return f"Name one after each field of the step's output: {listed(self.result.members, 'and')}."
        return "Name the one that has the step's output `expect`."

    def is_known(self, name: str) -> bool:
        return name.partition(".")[0] in self._names or super().is_known(name)

    def place(self, name: str, explicit_labels: bool) -> tuple[Role, Field | None]:
        placed = self._placed.get((name, explicit_labels))
        if placed is None:
            placed = self._placed[name, explicit_labels] = self._place(name, explicit_labels)
            role, found = placed
            if found and role == "labels":
                self.has_labels = True
                if found.name in self.result.required and found.accepts(None):
                    self._nullable.append(found.name)
        return placed

    def finish(self, labels: Iterable[GivenLabel]) -> list[GivenLabel]:
        """A file may label more than this step gives, and a null where none is allowed is no label."""
        return [
            label
            for label in labels
            if self._is_wanted(label.field) and (label.value is not None or label.field.accepts(None))
        ]

    def output_of(self, labels: list[GivenLabel], is_table: bool) -> Json:
        """With its fields in the schema's order, which is the one that a model writes in."""
        output: Json = dict.fromkeys(self._nullable) if is_table else {}
        for label in labels:
            if label.field.path[:1] and output.get(label.field.path[0], ...) is None:
                del output[label.field.path[0]]
            is_list = "array" in label.field.types and "string" not in label.field.types
            output = merged(output, label.field.path, items_of(label) if is_list else label.value)
        return _in_order(output, self.result)

    def scope_of(self, inputs: Json) -> Json:
        input = inputs.setdefault("input", {})
        for key, member in self.input.members.items() if isinstance(input, dict) else ():
            if input.get(key, ...) is None and not member.accepts(None):
                del input[key]  # It is missing, as an empty cell would be.
        if self._flow.input and self._flow.input.is_valid(input):
            fill_defaults(input, self._flow.input)
        elif self._defaults and isinstance(input, dict):
            inputs["input"] = self._defaults | input  # A row may lack what the step does not read.
        return inputs

    def outline(self) -> Json:
        """A scope with an empty text for each column of the header."""
        scope: Json = {}
        paths = [found.path for role, found in self._placed.values() if found and role == "inputs"]
        for path in sorted(paths, key=len):
            with suppress(RowError):  # Another column has the whole of which this is a part.
                scope = merged(scope, path, "")
        return self.scope_of(scope)

    def _place(self, name: str, explicit_labels: bool) -> tuple[Role, Field | None]:
        if name.partition(".")[0] in self._names and (found := self.root.find(name)):
            return "inputs", found
        return super().place(name, explicit_labels)

    def _is_wanted(self, field: Field) -> bool:
        return not (field.path and self.result.members) or field.path[0] in self.result.members

    def _prefix(self, name: str) -> str | None:
        if name not in self._prefixes:
            is_output = folded(name.partition(".")[0]) == "output"
            is_own = is_output and not (self.input.declares(name) or self.result.declares(name))
            self._prefixes[name] = "expect" if is_own else super()._prefix(name)
        return self._prefixes[name]

    def _explicit(self, name: str, prefix: str) -> tuple[Role, Field | None]:
        rest = name.partition(".")[2]
        if prefix == "expect" and rest and not self.result.find(rest):
            return "ignored", None  # A label of the workflow's result, for `eval`.
        return super()._explicit(name, prefix)


def _defaults_of(schema: Schema | None) -> Iterator[tuple[str, Json]]:
    for shape in root_slot(schema).shapes_of("object") if schema else ():
        for key in shape.properties:
            yield from (
                (key, value) for inner in shape.member(key).shapes for value in inner.stated("default")
            )


def _in_order(value: Json, field: Field) -> Json:
    if not isinstance(value, dict):
        return value
    ordered = {key: _in_order(value[key], member) for key, member in field.members.items() if key in value}
    return ordered | {key: member for key, member in value.items() if key not in ordered}
