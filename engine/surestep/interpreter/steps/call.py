from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.judge import accept
from surestep.interpreter.routing import on_tool_result
from surestep.interpreter.stops import Diverted
from surestep.interpreter.tool_lookup import look_up
from surestep.interpreter.tool_use import use_tool
from surestep.interpreter.verdicts import admitted
from surestep.spec.compiled import CallStep


async def run_call(visit: Visit, step: CallStep) -> Produced:
    name = step.tool.name
    given = step.args.evaluate(visit.scope) if step.args else {}
    schema = (await look_up(visit, step.tool)).input
    args = admitted(visit, visit.key("verdict", "args"), given, schema, f"`args` for `{name}`")
    result = await use_tool(visit, visit.next_key("tool"), step.tool, args)
    visit.calls[name].append({"args": args, "result": result})
    if decision := on_tool_result(visit, name, args, result):
        raise Diverted(decision)
    return await accept(visit, result, f"The result of `{name}`")
