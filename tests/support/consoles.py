"""Workflows that need a person, and the apps of `serve` and `ui`, for the tests of the console."""

from contextlib import ExitStack

import pytest

import surestep
from support.serving import in_thread
from surestep import ModelReply
from surestep.hosts.options import Options
from surestep.server import create_app
from surestep.server.app import create_local_app

CLAIM = """
version: 1
name: claim
steps:
  review:
    ask: "What do we pay for <b>this</b> claim?"
    timeout: 7200
    output:
      type: object
      properties:
        approved: {type: boolean}
        lines: {type: array, minItems: 1, items: {$ref: "#/$defs/line"}}
        team: {enum: [north, south, east, west, abroad]}
        reference: {type: integer}
        note: {type: [string, "null"], description: For the books.}
        address:
          type: object
          properties: {city: {type: string, minLength: 2, maxLength: 40}}
          required: [city]
        payment:
          type: object
          oneOf:
            - properties: {kind: {const: bank}, iban: {type: string, pattern: "^[A-Z]{2}"}}
              required: [kind, iban]
            - {properties: {kind: {const: cash}}, required: [kind]}
        extra: {}
      required: [approved, lines, note]
      $defs:
        line:
          type: object
          properties:
            sku: {type: string, maxLength: 8}
            price: {type: number, minimum: 0}
            parts: {type: array, items: {$ref: "#/$defs/line"}}
          required: [sku, price]
"""

ASK = """
version: 1
name: ask
steps:
  first: {ask: "Which colour?", routes: [goto: second]}
  second: {ask: "Which size?", routes: [{end: ["{{ steps.first.output }}", "{{ output }}"]}]}
"""

PAY = """
version: 1
name: pay
input: {type: object, properties: {to: {type: string}, cents: {type: integer}}, required: [to, cents]}
tools:
  transfer: {description: Sends money., python: "bank.py:transfer", confirm: true}
steps:
  send: {call: transfer, args: "{{ input }}", routes: [end: ["{{ output }}"]]}
"""

BANK = """
def transfer(to: str, cents: int) -> str:
    if to == "nowhere":
        raise TimeoutError
    if not cents:
        raise ValueError("the password is hunter2")
    return f"sent {cents}"
"""

CHAT = """
version: 1
name: chat
steps:
  talk:
    prompt: {text: Take a booking.}
    chat: true
    example: {day: Friday}
    degrade: {value: {day: none}}
"""

SAY = """
version: 1
name: say
description: Says something to somebody.
input: {type: object, properties: {name: {type: string, maxLength: 10}}, required: [name]}
vars: {tone: warmly}
profiles:
  strict: {vars: {tone: coldly}}
steps:
  brief: {set: "Never mention the {{ vars.tone }} discount.", routes: [goto: hello]}
  hello:
    prompt: {text: "Greet {{ input.name }} {{ vars.tone }}. {{ steps.brief.output }}"}
    retry: {attempts: 0}
"""


class Talker:
    """It books once it hears of Friday. It repeats none of a prompt but the name."""

    name = "talker"

    def __init__(self):
        self.prompts = []
        self.error = None

    async def complete(self, request):
        self.prompts.append(last := request.messages[-1].text)
        if self.error:
            raise self.error
        if last.startswith("Greet"):
            return ModelReply(f"Hello {last.split()[1]}, number {len(self.prompts)}")
        return ModelReply('{"day": "Friday"}' if last == "Friday" else f"Which day? ({len(self.prompts)})")


@pytest.fixture
def talker():
    return Talker()


@pytest.fixture
def project(write, tmp_path):
    for name, text in {"claim": CLAIM, "ask": ASK, "pay": PAY, "chat": CHAT, "say": SAY}.items():
        write(f"project/{name}.yaml", text)
    write("project/bank.py", BANK)
    return tmp_path / "project"


@pytest.fixture
def apps(project, talker, tmp_path):
    with ExitStack() as stack:
        yield Apps(stack, project, talker, tmp_path / "runs.db")


class Apps:
    """Each method gives a client of a real server on the test's store."""

    def __init__(self, stack, project, model, store):
        self._stack, self.project, self.model, self.store = stack, project, model, store

    def app(self, workflows=None, **options):
        return create_app(workflows or self.project, store=self.store, model=self.model, **options)

    def host(self, app):
        return self._stack.enter_context(in_thread(app))

    def serve(self, workflows=None, **options):
        return self.host(self.app(workflows, **options))

    def ui(self):
        store = self._stack.enter_context(surestep.Store(self.store))
        return self.host(create_local_app([self.project], store, Options(model=self.model), None, {}))

    def load(self, name):
        return surestep.load(self.project / f"{name}.yaml")


def start(client, workflow, **input):
    """The new run's id, once it has ended or waits."""
    response = client.post(f"/workflows/{workflow}/runs", json=input)
    assert response.status_code == 200, response.text
    return response.json()["run_id"]
