"""Refuses, straight after parsing, all that Jinja's grammar allows and the language does not."""

import re
from collections.abc import Iterable

from jinja2 import nodes

from surestep.expr.errors import Fault
from surestep.expr.filters import FILTERS, FUNCTIONS, TESTS, Builtin
from surestep.expr.filters.patterns import compile_pattern, require_replacement
from surestep.expr.limits import MAX_TREE_DEPTH, Budget
from surestep.expr.tree import children, name_of
from surestep.spelling import Correction, correction, did_you_mean

TOO_DEEP = f"This chains more than {MAX_TREE_DEPTH} operations, which is the limit. Split it, or use a list."

_ALWAYS_FINE = {nodes.Template, nodes.Output, nodes.TemplateData, nodes.Getattr, nodes.Const}
_NO_NAMESPACE = "To add up or collect over a list, use filters such as `sum`, `map` and `selectattr`."
_FILTER_FOR = {
    "len": "length",
    "size": "length",
    "str": "string",
    "strip": "trim",
    "sorted": "sort",
    "reversed": "reverse",
    "get": "default",
    "json": "tojson",
    "to_json": "tojson",
    "dumps": "tojson",
    "splitlines": "split",
    "match": "matches",
    "add_days": "date_add",
    "days_between": "days_until",
    "strftime": "date_format",
    "search": "matches",
    "regex_search": "matches",
    **dict.fromkeys(
        ("loads", "load_json", "parse_json", "json_parse", "json_decode", "json_loads"), "fromjson"
    ),
    **dict.fromkeys(("parse_yaml", "load_yaml", "yaml_decode", "safe_load"), "fromyaml"),
    **dict.fromkeys(("findall", "find_all"), "regex_findall"),
    **dict.fromkeys(("sub", "regex_sub"), "regex_replace"),
    **dict.fromkeys(("dict2items", "to_items", "to_entries"), "items"),
    **dict.fromkeys(("items2dict", "from_entries"), "from_items"),
    **dict.fromkeys(("merge", "update"), "combine"),
    "counter": "tally",
    "to_nice_json": "tojson",
    "to_nice_yaml": "toyaml",
}
_MEANS_OTHERWISE = ("get", "splitlines", "match", "sub", "findall", "strftime", "days_between")
"""Given the same arguments, the filter that is suggested may do something else."""
_INSTEAD = {
    "namespace": _NO_NAMESPACE,
    "append": _NO_NAMESPACE,
    "enumerate": "In a loop, use `loop.index` or `loop.index0`.",
    "cycle": "Use `['odd', 'even'][loop.index0 % 2]`.",
    "dict": "Write an object as `{'key': value}`.",
    "now": "Use `run.now` or `run.today`.",
    "random": "An expression always gives the same result: use a tool for chance.",
    "safe": "Nothing is escaped, so leave it out.",
    "union": "Write `(A + B) | unique(case_sensitive=true)`.",
    "symmetric_difference": "Write `(A | difference(B)) + (B | difference(A))`.",
    **dict.fromkeys(("date_sub", "date_subtract"), "Give `date_add` a negative number."),
}
_NEGATES = re.compile(r"not|^non.{2}|^neq")
_UNDOES = re.compile(r"from|parse|load|read|decode|^un|^de(?!f)|^dis")
_MAKES = re.compile(r"^(?:to|as)|dump|encode|write")


def vet(root: nodes.Node) -> None:
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        try:
            if depth > MAX_TREE_DEPTH:
                raise Fault(TOO_DEEP)
            if type(node) not in _ALWAYS_FINE:
                _vet_node(node)
        except Fault as fault:
            fault.blame(node)
            raise
        for child in reversed(children(node)):
            pending.append((child, depth + 1))


def _vet_node(node: nodes.Node) -> None:
    match node:
        case nodes.Filter():
            _vet_arguments(_look_up("filter", node.name), node)
        case nodes.Test():
            _vet_arguments(_look_up("test", node.name), node)
        case nodes.Call():
            _vet_arguments(_function(node), node)
        case nodes.NSRef():
            raise Fault(f"`set` gives a value to a plain name only. {_NO_NAMESPACE}")
        case nodes.For(recursive=True):
            raise Fault("A loop can't be `recursive`. Print nested data with `tojson`.")
        case nodes.Name(name="loop", ctx="store"):
            raise Fault("The name `loop` is taken. Choose another.")
        case nodes.Getitem(arg=nodes.Tuple()):
            raise Fault("Square brackets take one key, index or slice.")
        case nodes.Pair(key=nodes.Const(value=key)) if not isinstance(key, str):
            raise Fault("An object's keys are text: put this one in quotes.")
        case nodes.AssignBlock(target=nodes.Tuple()):
            raise Fault("A `{% set %}` block gives its text to one name.")


def _look_up(kind: str, name: str, otherwise: str = "") -> Builtin:
    """`otherwise` is the hint for a name that resembles none."""
    known = FILTERS if kind == "filter" else TESTS
    if name in known:
        return known[name]
    fix = None
    if name in _INSTEAD:
        hint = f" {_INSTEAD[name]}"
    elif _FILTER_FOR.get(name) in known:
        hint = f" Did you mean `{_FILTER_FOR[name]}`?"
        fix = None if name in _MEANS_OTHERWISE else Correction(name, _FILTER_FOR[name])
    elif name in TESTS:
        hint = f" It is a test: write `VALUE is {name}`."
    elif name in FILTERS:
        hint = f" It is a filter: write `VALUE | {name}`."
    else:
        alike = _of_like_sense(name.lower(), known)
        hint, fix = did_you_mean(name, alike), correction(name, alike)
    raise Fault(f"There is no {kind} `{name}`.{hint or otherwise}", code="unknown-name", fix=fix)


def _of_like_sense(name: str, known: Iterable[str]) -> list[str]:
    """A name is spelt much like its opposite, as `urldecode` is like `urlencode`."""
    if _NEGATES.search(name):
        return []
    if _UNDOES.search(name):
        return [each for each in known if _UNDOES.search(each)]
    return [each for each in known if not (_MAKES.search(name) and _UNDOES.search(each))]


def _function(call: nodes.Call) -> Builtin:
    match call.node:
        case nodes.Name(name=name) if name in FUNCTIONS:
            return FUNCTIONS[name]
        case nodes.Name(name=name):
            hint = _instead_of_call(name, "VALUE") or "The only function is `range`."
            raise Fault(f"There is no function `{name}`. {hint}", code="unknown-name")
        case nodes.Getattr(node=owner, attr=name):
            hint = _instead_of_call(name, name_of(owner)) or "Use a filter, as in `VALUE | upper`."
            raise Fault(f"Values have no methods, so `.{name}()` can't be called. {hint}")
    raise Fault("This can't be called. The only function is `range`.")


def _instead_of_call(name: str, subject: str) -> str | None:
    if name == "get":
        return f"Write `{subject}.KEY | default(…)`."
    if name == "join":
        return "Write `LIST | join(SEPARATOR)`."
    if _FILTER_FOR.get(name, name) in FILTERS:
        return f"Use the filter: `{subject} | {_FILTER_FOR.get(name, name)}`."
    return _INSTEAD.get(name)


def _vet_arguments(builtin: Builtin, node: nodes.Filter | nodes.Test | nodes.Call) -> None:
    if node.dyn_args or node.dyn_kwargs:
        raise Fault("Write the arguments out: `*` and `**` don't spread them.")
    keywords = {str(keyword.key): keyword.value for keyword in node.kwargs}
    if len(keywords) < len(node.kwargs):
        raise Fault(f"`{builtin.name}` is given the same argument twice.")
    _vet_call(builtin, node.args, keywords)


def _vet_call(builtin: Builtin, arguments: list[nodes.Expr], keywords: dict[str, nodes.Expr]) -> None:
    if builtin.name == "map" and not arguments:
        if "attribute" not in keywords or keywords.keys() - {"attribute", "default"}:
            raise Fault("`map` takes a filter's name, or `attribute=` and perhaps `default=`.")
    elif builtin.applies and len(arguments) > (at := builtin.applies[1]):
        _vet_applied(builtin.applies[0], arguments[at], arguments[at + 1 :], keywords)
    elif builtin.applies and keywords:
        raise Fault(f"`{builtin.name}` takes its own arguments in order, without names.")
    elif builtin.name == "format" and arguments and keywords:
        raise Fault("`format` takes its values all in order or all by name.")
    else:
        builtin.check_arguments(len(arguments), keywords)
    pattern = next(iter(arguments), keywords.get("pattern") or keywords.get("format"))
    if isinstance(pattern, nodes.Const) and isinstance(pattern.value, str):
        try:
            if builtin.name in ("matches", "regex_findall", "regex_replace"):
                compile_pattern(pattern.value)
            elif builtin.name == "date_format":
                builtin.call(Budget(), ["2000-01-01", pattern.value], {})
        except Fault as fault:
            fault.blame(pattern)
            raise
        match builtin.name, next(iter(arguments[1:]), keywords.get("replacement")):
            case "regex_replace", nodes.Const(value=str(replacement)):
                require_replacement(pattern.value, replacement)


def _vet_applied(
    kind: str, name: nodes.Expr, arguments: list[nodes.Expr], keywords: dict[str, nodes.Expr]
) -> None:
    """The filter or test that `map`, `select` and their like apply to each item."""
    if not (isinstance(name, nodes.Const) and isinstance(name.value, str)):
        raise Fault(f"Write the name of the {kind} here, in quotes.", name)
    try:
        if len(arguments) > MAX_TREE_DEPTH:
            raise Fault(TOO_DEEP)
        otherwise = f" To read a key of each item, write `map(attribute='{name.value}')`." * (
            kind == "filter"
        )
        _vet_call(_look_up(kind, name.value, otherwise), arguments, keywords)
    except Fault as fault:
        fault.blame(name)
        raise
