from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.judge import accept
from surestep.interpreter.routing import on_tool_result
from surestep.interpreter.stops import Degraded, Diverted
from surestep.interpreter.tool_lookup import look_up
from surestep.interpreter.tool_use import use_tool
from surestep.interpreter.verdicts import admit
from surestep.spec.compiled import CallStep
from surestep.values import dump_json


async def run_call(visit: Visit, step: CallStep) -> Produced:
    name = step.tool.name
    given = step.args.evaluate(visit.scope) if step.args else {}
    args = admit(visit, visit.key("verdict", "args"), given, (await look_up(visit, step.tool)).input)
    if not args.ok:
        raise Degraded.invalid(f"`args` for `{name}`", args.problems, dump_json(given))
    result = await use_tool(visit, visit.next_key("tool"), step.tool, args.value)
    visit.calls[name].append({"args": args.value, "result": result})
    if decision := on_tool_result(visit, name, args.value, result):
        raise Diverted(decision)
    return await accept(visit, result, f"The result of `{name}`")
