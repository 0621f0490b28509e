import hashlib
from dataclasses import replace
from datetime import datetime, timedelta

from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.digests import of_question
from surestep.interpreter.effects import Question
from surestep.interpreter.judge import announce, judge
from surestep.interpreter.keys import Key
from surestep.interpreter.people import wait_for_person
from surestep.interpreter.stops import Degraded
from surestep.problems import Problem
from surestep.spec.compiled import AskStep
from surestep.values import Json, dump_json

LONGEST_WAIT = timedelta(days=36_500).total_seconds()


async def run_ask(visit: Visit, step: AskStep) -> Produced:
    text = step.question.render(visit.scope)
    deadline = None
    if step.timeout is not None:
        asked = datetime.fromisoformat(await visit.read_clock("asked"))
        deadline = asked + timedelta(seconds=min(step.timeout, LONGEST_WAIT))

    async def accept(answer: Json) -> Produced:
        if step.output is None and not isinstance(answer, str):
            raise Degraded.invalid("The answer", [Problem("", "must be text")])
        # A hook's verdict is journaled under the answer that it was about: a refused one has successors.
        digest = hashlib.sha256(dump_json(answer).encode()).hexdigest()[:16]
        return await judge(replace(visit, id=f"{visit.id}:{digest}"), answer, "The answer")

    question = Question(
        Key("ask", visit.id), "ask", text, step.output, of_question(text, step.output), deadline
    )
    produced = await wait_for_person(visit, question, accept)
    announce(visit, produced)
    return produced
