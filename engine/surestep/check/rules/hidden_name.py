"""`hidden-name`: a rule's `each` inside a step's, where `item` or `index` may be meant as the step's."""

from jinja2 import nodes

from surestep.check.infer.log import Log
from surestep.check.infer.syntax import comparisons_in
from surestep.expr.tree import names_in
from surestep.spec.compiled import Program, Rule, with_branches


def check_hidden_names(program: Program, log: Log) -> None:
    for outer in program.steps.values():
        for step in with_branches(outer) if outer.each else ():
            for rule in step.rules:
                _check(rule, log)


def _check(rule: Rule, log: Log) -> None:
    """A rule that only looks at its own item is what the key is for."""
    root = rule.check.ast
    if root is None or rule.each is None or rule.item_name != "item":
        return
    everything = [root, *root.find_all(nodes.Node)]
    suspects: list[nodes.Node] = [
        name
        for node in everything
        for left, _, right in comparisons_in(node)
        if left == right
        for name in (right, *right.find_all(nodes.Name))
        if name == nodes.Name("item", "load")
    ]
    walks_its_list = any(
        isinstance(node, nodes.Getitem) and node.node == rule.each.ast and "index" in names_in(node.arg)
        for node in everything
    )
    if not walks_its_list:
        suspects += [node for node in everything if node == nodes.Name("index", "load")]
    for node in suspects[:1]:
        message = (
            "The rule's `each` hides the step's `item` and `index`, so this is of the rule's own list. "
            "To keep the step's in scope, give the rule's item a name with `as`."
        )
        log.report(rule.check.locate(node), "hidden-name", message)
