"""A run's questions, open and ended, as the inbox and the page of a question show them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from surestep.events import Event, WaitEnded
from surestep.hosts.replay import RunRecord, replay
from surestep.interpreter.effects import Question
from surestep.interpreter.journal import Journal
from surestep.interpreter.result import Waiting
from surestep.server.console.forms import TEXT_FORM, form_of
from surestep.server.refusals import Refusal
from surestep.spec.schema import Schema
from surestep.values import Json, dump_json, shorten

_PREVIEW = 200
_OTHERS_SHOWN = 5
_TOP_LEVEL_VISIT = re.compile(r"[^./:]+\.\d+")


@dataclass(frozen=True, slots=True)
class Waits:
    record: RunRecord
    unanswered: dict[str, Waiting]
    ended: dict[str, WaitEnded]
    questions: dict[str, Question]

    @classmethod
    async def of(cls, record: RunRecord) -> "Waits":
        """A saved result has neither deadlines nor ended questions, so they come from a replay."""
        ended = {}
        questions: list[Question] = []

        def hear(event: Event) -> None:
            if isinstance(event, WaitEnded) and event.wait:
                ended[event.wait] = event

        journal = Journal(record.entries, is_durable=True)
        replayed = await replay(record, journal, hear, shares_loop=True, on_question=questions.append)
        waits = (*record.result.waiting, *replayed.waiting)
        unanswered = {wait.id: wait for wait in waits if wait.id not in ended}
        return cls(record, unanswered, ended, {one.key.text: one for one in questions})

    @property
    def open(self) -> list[Waiting]:
        """A question that a running run has yet to journal cannot be answered."""
        asked = [wait for wait in self.unanswered.values() if wait.id in self.record.entries]
        return [] if self.record.result.has_ended else asked

    def preview(self, wait: Waiting) -> Json:
        return self._outline(wait) | {"text": shorten(wait.text, _PREVIEW)}

    def describe(self, wait_id: str) -> Json:
        if wait_id not in self.unanswered and wait_id not in self.ended:
            raise Refusal(404, "This run has no such question.")
        wait = self._one(wait_id)
        if schema := getattr(self.unanswered.get(wait_id), "schema", None):
            wait["form"] = form_of(Schema.from_json(schema))
        elif wait_id in self.unanswered:
            is_text = self.unanswered[wait_id].schema is None
            wait["form"] = TEXT_FORM if is_text else [{"kind": "json"}]
        if (question := self.questions.get(wait_id)) and question.call:
            tool, args = question.call
            wait["call"] = {
                "tool": tool.name,
                "description": tool.description,
                "args": dump_json(args, indent=2),
            }
        turns = self._conversation(wait_id) if wait["kind"] == "chat" else []
        others = [one for one in self.open if one.id != wait_id and one.id not in turns]
        return {
            "wait": wait,
            "turns": [self._one(turn) for turn in turns],
            "others": [self.preview(one) for one in others[:_OTHERS_SHOWN]],
        }

    def _outline(self, wait: Waiting) -> Json:
        entry = self.record.entries.get(wait.id)
        return {
            "id": wait.id,
            "step": wait.step,
            "kind": wait.kind,
            "asked": entry and datetime.fromtimestamp(entry.started, UTC).isoformat(),
            "deadline": wait.deadline and wait.deadline.isoformat(),
        }

    def _one(self, wait_id: str) -> Json:
        if wait := self.unanswered.get(wait_id):
            state = "closed" if self.record.result.has_ended else "open"
            return self._outline(wait) | {"text": wait.text, "state": state}
        event, kind = self.ended[wait_id], self.questions[wait_id].kind
        wait = Waiting(id=wait_id, step=event.step or "", kind=kind, text=event.text)
        ending = {"text": event.text, "state": event.outcome, "by": event.by, "ended": event.at.isoformat()}
        if event.outcome == "answered":
            answer = event.answer
            ending["answer"] = answer if isinstance(answer, str) else dump_json(answer, indent=2)
        return self._outline(wait) | ending

    def _conversation(self, wait_id: str) -> list[str]:
        """An item or a branch has a chat of its own. The visits of the top level follow each other."""

        def thread(key: str) -> str:
            visit = key.rpartition(":")[0]
            return "" if _TOP_LEVEL_VISIT.fullmatch(visit) else visit

        said = [key for key in self.ended if self.questions[key].kind == "chat"]
        asked = [key for key, wait in self.unanswered.items() if wait.kind == "chat"]
        return [key for key in (*said, *asked) if thread(key) == thread(wait_id)]
