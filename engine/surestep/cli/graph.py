"""`surestep graph`."""

from typing import Annotated, Literal

import typer

from surestep.api.variants import require_known, variant_for
from surestep.cli import flags
from surestep.cli.loading import parse_vars
from surestep.errors import WorkflowError
from surestep.report.graph import as_dot, as_mermaid, build_graph
from surestep.spec.loader import compile_file, compile_variant


def graph(
    file: flags.WorkflowFile,
    format: Annotated[Literal["mermaid", "dot"], typer.Option(help="The diagram's language.")] = "mermaid",
    profile: flags.Profile = None,
    vars: flags.Vars = None,
) -> None:
    """Print a workflow's steps and routes as a diagram."""
    # The checker is left out on purpose: a picture helps most with a loop or a route that it refuses.
    compiled = compile_file(file)
    if compiled.program and not compiled.diagnostics:
        require_known([compiled.program], profile, overrides := parse_vars(vars))
        compiled = compile_variant(compiled.program.bundle, variant_for(compiled.program, profile, overrides))
    faults = [finding for finding in compiled.diagnostics if finding.code != "bad-value"]
    if compiled.program is None or faults:
        raise WorkflowError(faults)
    draw = as_mermaid if format == "mermaid" else as_dot
    print(draw(build_graph(compiled.program)))
