"""Random expressions and templates over `input`, written with no regard for types."""

READS = [
    *("kind", "ok", "size", "name", "owner", "either", "lines", "prices", "act", "note", "extra"),
    *("act.type", "act.amount", "act.body", "act.what", "extra.level", "extra.label", "prices.a"),
    *(
        "lines[0]",
        "lines[1].price",
        "lines[-1].off",
        "lines[0].sku",
        "lines[input.size]",
        "prices[input.name]",
    ),
]
CONSTANTS = [
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "'a'",
    "'b'",
    "'pay'",
    "''",
    "none",
    "true",
    "false",
    "[]",
    "['a', 1]",
    "{}",
]
OPERATORS = ["==", "!=", "<", ">=", "in", "not in", "and", "or", "and", "or", "+", "-", "*", "~"]
TESTS = [
    "defined",
    "undefined",
    "none",
    "string",
    "number",
    "integer",
    "float",
    "mapping",
    "list",
    "true",
    "odd",
]
FILTERS = [
    *("length", "first", "last", "upper", "abs", "round", "sum", "max", "sort", "reverse", "list", "string"),
    *("keys", "values", "items", "unique", "flatten", "any", "join", "select", "split('a')", "batch(2)"),
    *("map(attribute='off')", "map(attribute='price')", "selectattr('off')", "rejectattr('off', 'defined')"),
    *("selectattr('price', 'gt', 0)", "reject('string')", "groupby('sku')", "min(attribute='price')"),
    *("map('abs')", "map('first')", "map(attribute='off', default=none)", "dictsort"),
    *("chunks(2)", "chunks(3, 1)", "tally", "tally(attribute='sku')", "tally | keys | first", "from_items"),
    *("items | from_items", "from_items('sku', 'price')", "groupby('sku') | from_items", "combine", "toyaml"),
    *(
        "regex_findall('a|t')",
        "regex_findall('(n)(x)?')",
        "regex_replace('(a)', '\\1b')",
        "tojson | fromjson",
    ),
    *("combine(recursive=true)", "toyaml | fromyaml"),
]
COMBINERS = [
    *("zip({})", "zip({}) | from_items", "difference({})", "intersect({})", "combine({})"),
    *("combine({}, recursive=true)", "combine({}, list_merge='append')", "combine({}, list_merge='keep')"),
]
COLLECTIONS = [
    *("input", "input.act", "input.prices", "input.lines", "input.prices | keys", "[input.kind, input.name]"),
    *("['a', 'b']", "[input.ok, input.owner]", "[input.act, {'what': [1]}]", "{input.name: input.lines}"),
    *(
        "{'act': {'type': 1}, 'lines': ['a']}",
        "{'extra': input.prices}",
        "input.lines | map(attribute='sku')",
    ),
]


class Writer:
    """It draws on a few reads only, so that a guard often concerns the value that is used under it."""

    def __init__(self, random):
        self.random = random
        start = random.choice(READS).partition(".")[0].partition("[")[0]
        related = [read for read in READS if read.startswith(start)]
        self.reads = [f"input.{read}" for read in (*random.choices(related, k=3), random.choice(READS))]

    def expression(self, depth):
        choose = self.random.choice
        if depth == 0 or self.random.random() < 0.15:
            return choose(self.reads if self.random.random() < 0.75 else CONSTANTS)
        a, b, c = (self.expression(depth - 1) for _ in range(3))
        return choose(
            [
                f"({a} {choose(OPERATORS)} {b})",
                f"({a} {choose(OPERATORS[:4])} {choose(CONSTANTS)})",
                f"({a} is {choose(['', 'not '])}{choose(TESTS)})",
                f"({a} | {choose(FILTERS)})",
                f"({a} | default({b}{choose(['', '', ', true'])}))",
                f"({a} if {b} else {c})",
                f"({a} {choose(['and', 'or'])} {b})",
                f"(not {a})",
                choose(
                    [f"[{a}, {b}]", f"{{'sku': {a} }}", f"({a})[0]", f"({a})[1:]", f"({a})[:1]", f"({a}).sku"]
                ),
            ]
        )

    def combination(self, depth):
        """Few expressions that are written blindly give two lists or two objects to one filter."""
        choose = self.random.choice
        if depth == 0:
            return choose(COLLECTIONS)
        applied = choose(COMBINERS).format(self.combination(choose(range(depth))))
        return f"({self.combination(depth - 1)}) | {applied}"

    def template(self, depth):
        if depth == 0:
            return f"{{{{ {self.expression(1)} }}}}"
        test, name = self.expression(2), self.random.choice("xy")
        before = self.template(depth - 1)
        self.reads = [*self.reads, name]
        after = self.template(depth - 1)
        self.reads = self.reads[:-1]
        return self.random.choice(
            [
                f"{{% if {test} %}}{before}{{% endif %}}",
                f"{{% if {test} %}}{{% else %}}{before}{{% endif %}}",
                f"{{% set {name} = {test} %}}{{% if {name} %}}{after}{{% endif %}}",
                f"{{% if {test} %}}{{% set {name} = {self.expression(1)} %}}{{% endif %}}{after}",
                f"{{% for {name} in {test} %}}{after}{{% else %}}{before}{{% endfor %}}",
            ]
        )
