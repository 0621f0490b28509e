"""Reading a name or a written key: `unknown-name` and `unknown-field`."""

from collections.abc import Iterable
from functools import lru_cache

from jinja2 import nodes

from surestep.check.infer.cases import Visits
from surestep.check.infer.checker import Checker
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import chain_of, label
from surestep.check.types import members
from surestep.check.types.atoms import FAULTY, UNLISTED, Array, Gap, Object, Type, Unknown
from surestep.check.types.display import kinds
from surestep.check.types.members import keys_of
from surestep.expr import Expression
from surestep.expr.tree import key_read, name_of
from surestep.spec.compiled import PromptStep, Step
from surestep.spelling import Correction, correction, did_you_mean
from surestep.wording import listed

_WHERE = {
    "output": "in a step's rules and routes, but for `after` routes. Elsewhere, read `steps.NAME.output`",
    "text": "in a step's rules and routes. Elsewhere, read `steps.NAME.text`",
    "calls": "in a step's rules, routes and policies. Elsewhere, read `steps.NAME.calls`",
    "item": "under `each`, and not in that step's routes",
    "index": "under `each`, and not in that step's routes",
    "carry": "under an `each` that has a `carry`. In that step's routes, the last one is `output`",
    "error": "in `degrade`, `on_error` and a repair prompt. Hand it on with `with`",
    "env": "in tool definitions and model settings",
    "args": "in a tool's definition and in `after` routes",
    "call": "in `http` and `command` tools",
    "result": "in `after` routes",
    "vars": "in a workflow that declares some under a top-level `vars`",
    "data": "in a workflow that names files under a top-level `data`",
    "loop": "inside `{% for %}`",
    "input": "in steps, and not in tool definitions, `api_base` or `params`",
    **dict.fromkeys(
        ("state", "steps"), "in steps, and not in a `max`, tool definitions, `api_base` or `params`"
    ),
    "run": "in steps and in `http` and `command` tools, and not in a `max`, `api_base` or `params`",
}
_WHO_HAS_CONFIDENCE = (
    " Only a prompt step has one. Unless it has `votes`, read it from `steps.NAME` itself, "
    "and not from a copy."
)


def may_read_confidence(scope: Scope, owner: nodes.Node | None = None) -> bool:
    """As a name, or as a key of `owner`. A scope has it only once the workflow reads it somewhere."""
    if owner is None:
        step_name = scope.step if "output" in scope.aliases else None
    else:
        read = key_read(owner)
        step_name = read[1] if read and name_of(read[0]) == "steps" else None
    step = (scope.steps or {}).get(step_name or "")
    return isinstance(step, PromptStep) and not step.each


def name(check: Checker, node: nodes.Name, scope: Scope) -> Type:
    found = scope.look_up(node.name)
    if found is not None:
        return found
    if check.is_quiet:
        return UNLISTED
    names, fix = scope.names(), None
    step = (scope.steps or {}).get(scope.step or "")
    item = step.item_name if isinstance(step, Step) and step.each else "item"
    if node.name == "item" != item and item in names:
        message, fix = (
            f"There is no `item` here: this step's `as` names its item `{item}`.",
            Correction("item", item),
        )
    elif node.name == item:
        message = f"`{item}` is not in scope here. It exists only {_WHERE['item']}."
    elif node.name == "confidence" and not ("output" in names and node.name in keys_of(scope.read("output"))):
        message = (
            "`confidence` is not in scope here. It exists only in a prompt step's routes, but for `after` "
            "routes. Elsewhere, read `steps.NAME.confidence`. Under `each`, every entry of "
            "`steps.NAME.items` has its own."
        )
    elif node.name in _WHERE:
        message = f"`{node.name}` is not in scope here. It exists only {_WHERE[node.name]}."
    else:
        owners = [each for each in names if each != "steps" and node.name in keys_of(scope.read(each))]
        # Beside an `output.confidence`, a slip may mean either.
        if may_read_confidence(scope) and "confidence" not in (*names, *keys_of(scope.read("output"))):
            names.append("confidence")
        advice = f" Did you mean `{owners[0]}.{node.name}`?" if owners else did_you_mean(node.name, names)
        if len(owners) <= 1:
            fix = (
                Correction(node.name, f"{owners[0]}.{node.name}") if owners else correction(node.name, names)
            )
        if not advice and isinstance(check.source, Expression):
            advice = f" To mean the word itself, put it in quotes: '{node.name}'."
        advice = advice or f" In scope are {listed(names, 'and', most=6)}."
        message = f"There is no name `{node.name}`.{advice}"
    return check.fault(node, scope, "unknown-name", message, fix)


def declared_chain(check: Checker, node: nodes.Getattr, scope: Scope) -> Type | None:
    """Most reads are of a chain of declared keys, of which there is nothing to report. None for any other."""
    chain = chain_of(node)
    if chain is None or check.erroneous:
        return None
    name, keys = chain
    if name == "steps" and scope.steps is not None:
        found = (
            _follow(scope.read(Visits(keys[0])), f"steps.{keys[0]}", keys[1:])
            if keys[0] in scope.steps
            else None
        )
    else:
        root = scope.look_up(name)
        found = None if root is None else _follow(root, name, keys)
    if found is not None and name in ("state", "steps"):
        for _ in keys[1:]:
            node = node.node  # type: ignore[assignment]
        check.note_read(node, scope, name, keys[0])
    return found


@lru_cache(maxsize=4096)
def _follow(found: Type, owner: str, keys: tuple[str, ...]) -> Type | None:
    for key in keys:
        forms = found.each(Object)
        if (
            not forms
            or found.has(Unknown)
            or any(each.rest is not None or each.doubt for each in forms)
            or not _may_have(found, key)
        ):
            return None
        found, owner = members.field(found, key, owner), f"{owner}.{key}"
    return found


def key(check: Checker, node: nodes.Getattr | nodes.Getitem, key: str, scope: Scope) -> Type:
    owner = name_of(node.node)
    if owner == "steps" and scope.steps is not None:
        if key in scope.steps:
            check.note_read(node, scope, owner, key)
            return scope.read(Visits(key))
        if check.is_quiet:
            return FAULTY
        message = f"There is no step `{key}`.{did_you_mean(key, scope.steps)}"
        return check.fault(node, scope, "unknown-step", message, _key_correction(node, key, scope.steps))
    parent = check.infer(node.node, scope)
    found = members.field(parent, key, owner)
    if check.is_quiet:
        return found
    check.note_read(node, scope, owner, key)
    declared = parent.declared.without(Gap)
    if any(each.doubt for each in parent.each(Object)):
        check.note_unknown(node.node, scope, parent.only(Object))
    if parent.has(Unknown) or any(key not in each.fields and each.rest for each in parent.each(Object)):
        check.note_unknown(node, scope, found)
    if not declared or declared.has(Unknown) or _may_have(declared, key) or _may_have(parent, key):
        return found
    if not declared.has(Object):
        message = f"{label(node.node, 'This')} is {kinds(declared)}, so it has no key `{key}`."
        message += _instead(declared, key)
        return check.fault(node, scope, "type-mismatch", message) if check.is_sure() else found
    known = keys_of(declared)
    if "confidence" not in (key, *known) and may_read_confidence(scope, node.node):
        known = [*known, "confidence"]
    advice = did_you_mean(key, known)
    # Routes differ in what they hand over, and a shared prompt may test for a key that only others get.
    if (owner == "state" and (not advice or key in scope.state_keys)) or not check.is_sure():
        return found
    if owner == "state":
        check.log.misspelt_state.append(key)
    advice = advice or (f" It has {listed(known, 'and', most=6)}." if known else "")
    fix = _key_correction(node, key, known)
    if key == "confidence" and "visits" in known:
        advice = " Under `each`, its `items` have one each." if "items" in known else _WHO_HAS_CONFIDENCE
    elif key == "confidence" and {"item", "index", "error"} <= set(known):
        advice = _WHO_HAS_CONFIDENCE
    if owner == "calls":
        return check.fault(node, scope, "unknown-tool", f"This step has no tool `{key}`.{advice}", fix)
    return check.fault(
        node, scope, "unknown-field", f"{label(node.node, 'This')} has no `{key}`.{advice}", fix
    )


def _key_correction(node: nodes.Node, key: str, known: Iterable[str]) -> Correction | None:
    """After a dot, `first-name` would be a subtraction."""
    fix = correction(key, known)
    return fix if fix and (fix.meant.isidentifier() or isinstance(node, nodes.Getitem)) else None


def _may_have(type_: Type, key: str) -> bool:
    return any(key in each.fields or each.rest is not None for each in type_.each(Object))


def _instead(type_: Type, key: str) -> str:
    if key in ("length", "size", "count", "first", "last"):
        return f" Use the filter: `| {'length' if key == 'size' else key}`."
    if type_.has(Array):
        return f" To read it from every item, use `| map(attribute='{key}')`."
    return " Only an object has keys, and a step gives one only if its `output` schema says so."
