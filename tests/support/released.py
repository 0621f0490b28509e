"""What releases wrote, and how the runs of their order.yaml go on. See tests/released/write_fixtures.py."""

import surestep
from support.paths import ROOT
from surestep.testing import ScriptedModel, tool_call

RELEASES = sorted(manual.parent for manual in (ROOT / "tests/released").glob("*/manual.jsonl"))

ORDER = {"paid": 30, "fragile": [True, False], "note": "Leave it at the door."}
WAITS = [("chat", "Two."), ("ask", True), ("ask", False), ("ask", ORDER["note"]), ("confirm", True)]
WHAT_IS_LEFT = {
    "chatting": ([tool_call("price", n=2), {"n": 2}, {"n": 10}, {"n": 20}], WAITS, ["price", "charge"]),
    "in-each": ([], WAITS[2:], ["charge"]),
    "asking": ([], WAITS[3:], ["charge"]),
    "confirming": ([], WAITS[4:], ["charge"]),
    "failed": ([{"n": 20}], WAITS[1:], ["charge"]),
    "interrupted": ([], [("interrupted", {"result": {"n": 30}})], []),
}
"""The replies, the waits with their answers, and the tool calls that each run has yet to get."""


class Remainder:
    def __init__(self, run_id):
        self._replies, self._waits, self._uses = WHAT_IS_LEFT[run_id]
        self._used = []
        self.model = ScriptedModel(self._replies, capabilities=surestep.Capabilities(tools=True))
        self.tools = {
            name: lambda n, name=name: self._used.append(name) or {"n": n} for name in ("price", "charge")
        }

    def play(self, resume):
        """Sees the run to its end, and checks that no call is made twice."""
        result = resume()
        for kind, answer in self._waits:
            assert {wait.kind for wait in result.waiting} == {kind}, result.error
            result = resume(answer=answer, wait=result.waiting[0].id)
        assert (result.status, result.structured) == ("completed", ORDER), result.error
        assert (len(self.model.requests), self._used) == (len(self._replies), self._uses)
