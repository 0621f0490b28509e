"""What a typed program passes to a workflow, and streaming a resumed run."""

import asyncio
import os
import subprocess
import sys
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

from surestep.testing import ScriptedModel

ASK_THEN_SAY = """
steps:
  first: {ask: Go on, routes: [{goto: say}]}
  say: {prompt: {text: Hello}, routes: [{goto: second}]}
  second: {ask: And now}
"""


class Order(BaseModel):
    order_id: str = Field(serialization_alias="id")
    amount: Decimal
    note: str | None = None
    coupon: str | None = None


def test_a_pydantic_model_is_an_input(flow):
    workflow = flow("""
        input:
          type: object
          properties:
            id: {type: string}
            amount: {type: number}
            note: {type: string, default: none}
            coupon: {type: [string, "null"]}
        steps: {a: {set: "{{ input }}"}}
        """)

    async def batch():
        return [row.structured async for row in workflow.batch([order])]

    order = Order(order_id="007", amount=Decimal("1.000"))
    expected = {"id": "007", "amount": 1, "note": "none", "coupon": None}
    assert [workflow.run(order).structured, *asyncio.run(batch())] == [expected, expected]


@pytest.mark.parametrize("by_id", [False, True])
def test_a_resumed_run_streams_only_what_is_new(flow, tmp_path, by_id):
    workflow, heard = flow(ASK_THEN_SAY), []
    options = {"model": ScriptedModel(["Hi"]), **({"store": tmp_path / "runs.db"} if by_id else {})}

    async def events(result):
        run, wait = (result.run_id, result.waiting[0].id) if by_id else (result, None)
        return [
            one
            async for one in workflow.stream_resume(
                run, answer="y", wait=wait, on_event=heard.append, **options
            )
        ]

    second = asyncio.run(events(workflow.run(**options)))
    assert (second[0].type, second[-1].type) == ("run_resumed", "run_waiting")
    assert [event.step for event in second if event.type == "step_started"] == ["say", "second"]
    last = asyncio.run(events(second[-1].result))
    assert last[-1].result.status == "completed"
    assert heard == second + last


def test_a_misspelt_option_is_refused(flow):
    with pytest.raises(TypeError, match="Did you mean `models`"):
        flow(ASK_THEN_SAY).run(modles={})


@pytest.mark.parametrize(
    "checker", [["mypy", "--strict", "--follow-imports=silent"], ["pyright", "--pythonpath", sys.executable]]
)
def test_a_type_checker_finds_a_misspelt_option(checker, write, tmp_path):
    write(
        "program.py",
        """
        import surestep

        def length(call: surestep.ToolContext[str]) -> int:
            return len(call.context)

        workflow = surestep.loads("", allow=["http"])
        workflow.run(env={"A": "b"}, context="acme", tools={"length": length})
        workflow.run(contxt=1)
        events = workflow.stream_resume("id", anwser=1)
        """,
    )
    said = subprocess.run(
        [sys.executable, "-m", *checker, "program.py"],
        cwd=tmp_path,
        env=os.environ | {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"},
        capture_output=True,
        text=True,
    ).stdout
    errors = [line for line in said.splitlines() if "error:" in line]
    assert len(errors) == 2, said
    assert "contxt" in errors[0]
    assert "anwser" in errors[1]
