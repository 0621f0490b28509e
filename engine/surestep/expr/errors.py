"""What can go wrong in an expression."""

from jinja2 import nodes

from surestep.diagnostics import Code
from surestep.errors import SurestepError
from surestep.position import Position
from surestep.spelling import Correction


class ExpressionError(SurestepError):
    def __init__(self, message: str, position: Position) -> None:
        super().__init__(message, position)
        self.message = message
        self.position = position

    def __str__(self) -> str:
        return f"{self.position}: {self.message}"


class ExpressionSyntaxError(ExpressionError):
    """Text that does not compile."""

    def __init__(
        self, message: str, position: Position, code: Code = "syntax", fix: Correction | None = None
    ) -> None:
        super().__init__(message, position)
        self.code: Code = code
        self.fix = fix


class Fault(Exception):
    """An error on its way up from code that knows no positions. The innermost node that it passes owns it."""

    def __init__(
        self,
        message: str,
        node: nodes.Node | None = None,
        code: Code = "syntax",
        fix: Correction | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.node = node
        self.code: Code = code
        self.fix = fix

    def blame(self, node: nodes.Node) -> None:
        if self.node is None:
            self.node = node
