"""`bad-value`: an `example` that breaks its step's `output`."""

from surestep.check.infer.log import Log
from surestep.spec.compiled import Program, PromptStep
from surestep.structured.gate import gate


def check_examples(program: Program, log: Log) -> None:
    for step in program.steps.values():
        if not isinstance(step, PromptStep) or not step.example_positions:
            continue
        for problem in gate(step.examples[0], step.output).problems:
            # A missing key is reported at the object that lacks it.
            path = problem.path
            while path not in step.example_positions:
                path = path[: max(path.rfind("."), path.rfind("["), 0)]
            message = f"The example breaks the step's `output`: {str(problem).rstrip('.')}."
            log.report(step.example_positions[path], "bad-value", message)
