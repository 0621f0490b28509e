"""Functions that the embedding program passes. One replaces whatever source its tool has in the file."""

from collections.abc import Callable

from surestep.adapters.tools.function import FunctionRunner
from surestep.errors import ToolError
from surestep.spec.compiled import Tool, ToolSource


class SuppliedRunner(FunctionRunner[ToolSource]):
    def find(self, tool: Tool, source: ToolSource) -> Callable[..., object]:
        if tool.name not in self.supplied:
            raise ToolError(
                f'nobody supplied it. Pass tools={{"{tool.name}": function}} from Python, '
                "or give it a source: `python`, `http`, `command` or `mcp`"
            )
        function: object = self.supplied[tool.name]
        if not callable(function):
            raise ToolError(f"what was supplied is a {type(function).__name__}, not a function")
        return function
