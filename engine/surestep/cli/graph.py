"""`surestep graph`."""

from typing import Annotated, Literal

import typer

from surestep.cli import flags
from surestep.errors import WorkflowError
from surestep.report.graph import as_dot, as_mermaid, build_graph
from surestep.spec.loader import compile_file


def graph(
    file: flags.WorkflowFile,
    format: Annotated[Literal["mermaid", "dot"], typer.Option(help="The diagram's language.")] = "mermaid",
) -> None:
    """Print a workflow's steps and routes as a diagram."""
    # The checker is left out on purpose: a picture helps most with a loop or a route that it refuses.
    compiled = compile_file(file)
    faults = [finding for finding in compiled.diagnostics if finding.code != "bad-value"]
    if compiled.program is None or faults:
        raise WorkflowError(faults)
    draw = as_mermaid if format == "mermaid" else as_dot
    print(draw(build_graph(compiled.program)))
