"""A count or a duration that is taken from `vars` or `data`, and so is known before the run."""

import re
from dataclasses import replace

from surestep.documents.nodes import FaultyNode, Node, ScalarNode
from surestep.expr import Expression, ExpressionError, ExpressionSyntaxError, Template
from surestep.expr.names import keys_read
from surestep.spec.files import Files
from surestep.spec.keys import READS_CONSTANTS, Key
from surestep.spelling import correction, did_you_mean


def evaluated(files: Files, node: Node, key: str, field: Key) -> Node:
    """The node with its expression's value, written bare or in `{{ }}`. Any other node is left as it is."""
    constants = files.constants
    if constants is None or not isinstance(node, ScalarNode) or not re.search(READS_CONSTANTS, node.text):
        return node
    takes_expressions = "string" in field.types
    try:
        source = Template(node.source) if "{{" in node.text else Expression(node.source)
    except ExpressionSyntaxError as error:
        files.fail(error.position, "syntax", error.message, error.fix)
        return FaultyNode.replacing(node)
    if others := sorted(source.names - {"vars", "data"}):
        if takes_expressions:
            return node
        message = (
            f"`{key}` is fixed before the run, so it may read only `vars` and `data`, not `{others[0]}`."
        )
        files.fail(node.position, "unknown-name", message)
        return FaultyNode.replacing(node)
    reads = [(owner, name) for owner, names in keys_read(source.ast).items() for name in names or ()]
    if not constants.is_whole or not constants.faulty.isdisjoint(reads):
        return FaultyNode.replacing(node)
    for owner, name in reads:
        if name not in (known := constants.get(owner, {})):
            advice = did_you_mean(name, known) or f" Declare it under `{owner}`."
            message = f"`{owner}` has no `{name}`.{advice}"
            files.fail(node.position, "unknown-field", message, correction(name, known))
            return FaultyNode.replacing(node)
    try:
        value = source.evaluate(constants)
    except ExpressionError as error:
        files.fail(error.position, "type-mismatch", error.message)
        return FaultyNode.replacing(node)
    found = replace(node, value=int(value) if type(value) is float and value.is_integer() else value)
    if type(value) not in (int, float) or not (files.is_bundled or field.validator.is_valid(value)):
        wanted = str(field.expected).partition(", or a")[0]
        message = f"`{key}` must be {wanted}, but `{node.text.strip('{} ')}` is {found.summary}."
        files.fail(node.position, "type-mismatch", message)
        return FaultyNode.replacing(node)
    return found
