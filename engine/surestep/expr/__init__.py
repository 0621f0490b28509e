"""The one expression language: Jinja's syntax, with JSON's values and nothing of Python's."""

from surestep.expr.data import Scope
from surestep.expr.errors import ExpressionError, ExpressionSyntaxError
from surestep.expr.language import Expression, Template
from surestep.expr.value import ConstantValue, ListValue, ObjectValue, TextValue, Value

__all__ = [
    "ConstantValue",
    "Expression",
    "ExpressionError",
    "ExpressionSyntaxError",
    "ListValue",
    "ObjectValue",
    "Scope",
    "Template",
    "TextValue",
    "Value",
]
