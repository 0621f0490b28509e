"""What `choices` must give, and the rules that a value is then known to keep."""

from dataclasses import replace

from surestep.check.infer.expressions import ExpressionChecker
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.types.atoms import FAULTY, Array, Atom, Gap, Object, Text, Type, Unknown, Word, words
from surestep.check.types.display import kind_of, kinds
from surestep.check.types.lattice import union
from surestep.check.types.members import field, items_of, keys_of
from surestep.check.types.schemas import type_of_schema
from surestep.expr import Expression, Template
from surestep.position import Source
from surestep.spec.choices import ITEMS
from surestep.spec.compiled import Choice, Rule, Step
from surestep.values import dump_json

_ITEM = "chosen_item"


def check_choices(step: Step, output: Type, scope: Scope, log: Log) -> tuple[Type, list[Rule]]:
    """The output's type, in which texts that the checker can list count as an enum, and the rules."""
    rules = []
    for choice in step.choices:
        log.enter(choice.options, scope)
        if choice.options.ast is None:
            output = _listing(output, choice.path, FAULTY)
            continue
        lead = f"The choices of `{choice.field}` must be a list"
        items = items_of(
            ExpressionChecker(choice.options, log).needing(choice.options.ast, scope, (Array,), lead)
        )
        described = items.only(Object) if "value" in keys_of(items) else Type()
        values = union(field(described, "value"), items.without(Object)) if described else items
        values = values if _fit(step, choice, values, log) else FAULTY
        output = _listing(output, choice.path, values.declared)
        if not (described and items.without(Object)):
            rules.append(_as_rule(choice, bool(described)))
    return output, rules


def _listing(type_: Type, path: tuple[str, ...], values: Type) -> Type:
    """With the values in place of free text at the path. Faulty ones stand for anything, to spare an echo."""
    listed = dict.fromkeys(each.value for each in values.each(Word))
    if not values.is_faulty and (len(listed) < 2 or values.has(Text, Unknown)):
        return type_
    if not path:
        if values.is_faulty:
            return FAULTY
        return union(Type(type_.without(Text)), words(listed)) if type_.has(Text) else type_

    def inner(atom: Atom) -> Atom:
        key, rest = path[0], path[1:]
        if isinstance(atom, Array) and key == ITEMS and not atom.prefix:
            return replace(atom, item=_listing(atom.item, rest, values))
        if isinstance(atom, Object) and key in atom.fields:
            return replace(atom, fields={**atom.fields, key: _listing(atom.fields[key], rest, values)})
        return atom

    return Type(map(inner, type_))


def _fit(step: Step, choice: Choice, values: Type, log: Log) -> bool:
    wanted = type_of_schema(step.output) if step.output else FAULTY
    for part in choice.path:
        wanted = items_of(wanted) if part == ITEMS else field(wanted, part)
    values, wanted = values.without(Gap), wanted.without(Gap)
    if not values or values.has(Unknown) or wanted.has(Unknown):
        return True
    if not set(map(kind_of, values)) & set(map(kind_of, wanted)):
        advice = " Give `{value, description}`, or pick a key with `map(attribute=…)`." * values.has(Object)
        message = f"`{choice.field}` is {kinds(wanted)}, but each of its choices is {kinds(values)}.{advice}"
        log.report(choice.options.position, "type-mismatch", message)
        return False
    return True


def _as_rule(choice: Choice, is_described: bool) -> Rule:
    def source(text: str) -> Source:
        return Source(text, lambda *_: choice.position)

    def read(root: str, path: tuple[str, ...]) -> str:
        return root + "".join(f".{part}" if part.isidentifier() else f"[{dump_json(part)}]" for part in path)

    each, value = None, read("output", choice.path)
    if lists := [at for at, part in enumerate(choice.path) if part == ITEMS]:
        inward = (
            " | flatten" if part == ITEMS else f" | map(attribute={dump_json(part)})"
            for part in choice.path[lists[0] + 1 : lists[-1] + 1]
        )
        each = Expression(source(read("output", choice.path[: lists[0]]) + "".join(inward)))
        value = read(_ITEM, choice.path[lists[-1] + 1 :])
    listed = f"({choice.options.source.text})" + " | map(attribute='value') | list" * is_described
    return Rule(
        id="",
        position=choice.position,
        check=Expression(source(f"{value} is not defined or {value} is none or {value} in ({listed})")),
        message=Template(source("")),
        each=each,
        item_name=_ITEM,
    )
