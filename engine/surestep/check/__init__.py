"""The checker: what can be known to go wrong in a workflow before it runs.

To add a step kind, give it a function in `kinds.py`. To add a filter, give it a row in `signatures.py`.
A check of a whole workflow is one more call in `_Program.result_of`.
"""

from surestep.check.findings import Log, distinct
from surestep.check.flow.dataflow import analyse
from surestep.check.flow.graph import Graph
from surestep.check.flow.tools import check_tools
from surestep.check.rules.bad_attachment import check_attachments
from surestep.check.rules.bad_example import check_examples
from surestep.check.rules.model_params import check_params
from surestep.check.rules.plain_text import check_descriptions
from surestep.check.rules.provider_limit import check_provider_limits
from surestep.check.rules.step_limit import check_step_limit
from surestep.check.rules.unbounded_loop import check_loops
from surestep.check.rules.unreachable_step import check_reach
from surestep.check.rules.written_schemas import check_schemas
from surestep.check.types.atoms import Type
from surestep.diagnostics import Diagnostic
from surestep.spec.compiled import Flow, Program

__all__ = ["check_program"]


def check_program(program: Program) -> list[Diagnostic]:
    """Every finding but the loader's, sorted. The program may have the loader's stand-ins."""
    checked = _Program(program.flow)
    for flow in program.flows.values():
        checked.result_of(flow)
    log = Log()
    check_attachments(program, log)
    check_descriptions(program, log)
    check_schemas(program, log)
    check_examples(program, log)
    check_params(program, log)
    check_provider_limits(program, log)
    return distinct([*checked.logs, log], program.bundle.texts)


class _Program:
    def __init__(self, root: Flow) -> None:
        self._root = root
        self.logs: list[Log] = []
        self._results: dict[Flow, Type] = {}

    def result_of(self, flow: Flow) -> Type:
        """Checks a workflow once, however many steps run it."""
        if flow not in self._results:
            graph, log = Graph(flow), Log()
            analysis = analyse(graph, self.result_of)
            check_reach(graph, log)
            check_loops(graph, analysis.unattended, log)
            check_step_limit(graph, self._root, log)
            check_tools(flow, log)
            self.logs += [log, *analysis.logs]
            self._results[flow] = analysis.result
        return self._results[flow]
