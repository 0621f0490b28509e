"""`python: "file.py:function"` and `python: "package.module:function"`."""

import traceback
from collections.abc import Callable
from importlib import import_module
from operator import attrgetter
from pathlib import Path

from surestep.adapters.tools.function import FunctionRunner, describe_exception
from surestep.adapters.tools.importer import import_file
from surestep.errors import ToolError
from surestep.spec.compiled import PythonSource, Tool
from surestep.spelling import did_you_mean


class PythonRunner(FunctionRunner[PythonSource]):
    def find(self, tool: Tool, source: PythonSource) -> Callable[..., object]:
        where = source.module
        label = where.name if isinstance(where, Path) else where
        try:
            module = import_file(where) if isinstance(where, Path) else import_module(where)
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = next(
                (f" (line {frame.lineno})" for frame in frames if Path(frame.filename).name == label), ""
            )
            cause = describe_exception(error)
            raise ToolError(f"importing {label} failed{line}: it raised {cause}") from error
        try:
            function: object = attrgetter(source.function)(module)
        except AttributeError:
            names = [name for name, member in vars(module).items() if callable(member)]
            hint = did_you_mean(source.function, names)
            raise ToolError(f"{label} has no function `{source.function}`.{hint}") from None
        if not callable(function):
            raise ToolError(f"`{source.function}` in {label} is a {type(function).__name__}, not a function")
        return function
