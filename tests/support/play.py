"""Runs a workflow on scripted replies, and keeps all that a test may want to look at."""

from dataclasses import dataclass, field

import surestep
from surestep.testing import ScriptedModel

COUNT = "{type: object, properties: {n: {type: integer}}, required: [n], additionalProperties: false}"
NATIVE_TOOLS = surestep.Capabilities(tools=True)


@dataclass
class Play:
    workflow: surestep.Workflow
    model: ScriptedModel
    events: list = field(default_factory=list)
    result: surestep.Result = None

    def of(self, *types):
        return [event for event in self.events if event.type in types]

    def texts(self, request=-1):
        return [message.text for message in self.model.requests[request].messages]

    def heard(self):
        """The answer, as a listener who obeys every reset has it."""
        text = ""
        for event in self.of("answer_delta", "answer_reset"):
            text = text + event.text if event.type == "answer_delta" else ""
        return text

    def resume(self, **options):
        self.result = self.workflow.resume(self.result, **options)
        return self.result


def play(workflow, replies=(), input=None, can=None, **options):
    played = Play(workflow, ScriptedModel(replies, capabilities=can))
    options.setdefault("model", played.model)
    played.result = workflow.run(input, on_event=played.events.append, **options)
    return played


def no_pauses(monkeypatch):
    monkeypatch.setattr("surestep.interpreter.retry.FIRST_DELAY", 0)
