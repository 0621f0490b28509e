"""Puts the events of one place into words: a list of entries, each with a title and labelled texts."""

from collections.abc import Iterator, Mapping, Sequence

from surestep import events as told
from surestep.interpreter.setbacks import Refusal
from surestep.model import Attachment, Message, ModelReply, ModelRequest, ToolCall
from surestep.problems import Problem
from surestep.report.html.history import Stop
from surestep.report.html.places import Happening, Place, time_of
from surestep.report.html.texts import Texts, both_ends
from surestep.spec.attachments import is_data_url
from surestep.spec.compiled import AskStep, CallStep, Policy, PromptStep, Route, WaitStep
from surestep.values import Json

_NEW_MESSAGES = 70
_FINISHES = {
    "malformed": "Reply (malformed)",
    "length": "Reply (cut off)",
    "refusal": "Refusal",
    "stop": "Reply",
}
_OUTCOMES = {"answered": "A person answered", "declined": "A person declined", "timeout": "Nobody answered"}


class Narrator:
    """For one place. It remembers the last request, so that a long chat's history is told once."""

    def __init__(self, texts: Texts, edges: Mapping[str, Route | Policy], place: Place) -> None:
        self._texts = texts
        self._edges = edges
        self._place = place
        self._last = ModelRequest(())
        self._last_error: str | None = None

    def tell(self, inputs: Mapping[str, Json]) -> list[Json]:
        """`inputs` are those of sub-workflows, by their callers."""
        place = self._place
        head, left_out, tail = both_ends(place.happenings, self._texts.room.entries)
        entries = [self._timed(one) for one in head]
        if left_out:
            entries.append(self._entry(f"{left_out:,} events are left out here"))
            self._last = ModelRequest(())
        entries += map(self._timed, tail)
        if place.id in inputs:
            entries.insert(1, self._entry("Called with", self._value("Input", inputs[place.id])))
        if place.index is not None:
            entries.append(self._output())
        for wait in place.waits:
            question = self._text("Question", wait.text)
            entries.append(self._entry("Waiting for a person", question, tone="wait", note=wait.kind))
        return [entry for entry in entries if entry]

    def _timed(self, happening: Happening) -> Json:
        entry, after = self._tell(happening), round(time_of(happening) - self._place.started, 3)
        return entry | {"after": after} if entry and after > 0 else entry

    def _output(self) -> Json:
        """The value, unless another entry has it."""
        place = self._place
        step, produced = place.ending.step, place.ending.produced
        if produced is None or produced.skipped:
            return None
        is_list = step.each and place.index is None
        is_told = isinstance(step, PromptStep | CallStep | AskStep | WaitStep) or step.output or step.rules
        if is_told and not is_list and produced.error is None:
            return None
        return self._entry(
            "Finished", self._value("Output", produced.output), tone="" if produced.error else "good"
        )

    def _tell(self, event: Happening) -> Json:
        match event:
            case Refusal():
                parts = [self._text("Answer", event.answer), *self._problems(event.problems)]
                return self._entry("An answer was refused", *parts, tone="warn", note=_by(event.by))
            case Stop():
                note = "and was resumed" if event.resumed else ""
                return self._entry(
                    "The run failed here", self._said(event.failure.error), tone="bad", note=note
                )
            case told.StepFinished():
                return self._output()
            case told.StepStarted(state=state) if state:
                return self._entry("Arrived with", self._value("State", state))
            case told.ItemStarted():
                return self._entry("Started with", self._value("Item", event.item))
            case told.ShotsPicked():
                return self._shots(event)
            case told.ModelCalled():
                return self._model_call(event)
            case told.ToolCalled():
                return self._tool_call(event)
            case told.WaitEnded(outcome=outcome):
                answer = [self._value("Answer", event.answer)] if outcome == "answered" else []
                parts = [self._text("Question", event.text), *answer]
                return self._entry(
                    _OUTCOMES[outcome],
                    *parts,
                    tone="wait" if answer else "warn",
                    note=_by(event.by),
                )
            case told.StructuredValidated():
                how = [word for word in ("repaired", "mended") if getattr(event, word)]
                return self._entry(
                    "Valid", self._value("Output", event.value), tone="good", note=", ".join(how)
                )
            case told.RouteSkipped():
                title = f"Skipped: goto {event.to}" if event.to else "A route was skipped"
                return self._entry(title, tone="warn", note=f"its max of {event.taken} is used up")
            case told.TransitionTaken():
                return self._transition(event)
        return self._setback(event)

    def _setback(self, event: told.Event) -> Json:
        match event:
            case told.StructuredRepairAttempt():
                title, note = "Rejected", f"repair {event.attempt} follows"
            case told.StructuredDegraded():
                title, note = "Degraded", event.kind
            case told.ErrorHandled():
                title, note = "Error, taken by on_error", event.kind
            case told.CallRetried():
                title, note = "Retried", f"retry {event.attempt}, after {event.delay:.1f} s"
            case told.ModeLowered():
                title, note = "Stepped down to a weaker mode", event.model
            case told.ModelFallback():
                title, note = "Fell back to the next model", ""
            case _:
                return None
        if event.error == self._last_error and isinstance(event, told.CallRetried):
            return self._entry(title, tone="warn", note=note)
        parts = self._problems(getattr(event, "problems", ())) or [self._said(event.error)]
        return self._entry(title, *parts, tone="warn", note=note)

    def _transition(self, event: told.TransitionTaken) -> Json:
        edge = self._edges.get(event.edge or "")
        action = {"go": f"goto {event.to}", "end": "end", "fail": "fail"}[event.action]
        tone = "bad" if event.action == "fail" else "accent"
        if edge is None:
            return self._entry("Ended" if event.action == "end" else f"A hook chose: {action}", tone=tone)
        last = edge.id.rpartition("/")[2]
        title = f"Route {int(last) + 1} matched: {action}" if isinstance(edge, Route) else f"{last}: {action}"
        parts = [self._text("When", event.when.strip())] if event.when else []
        return self._entry(title, *parts, tone=tone, note=f"{edge.position.file}:{edge.position.line}")

    def _shots(self, event: told.ShotsPicked) -> Json:
        head, _, tail = both_ends(event.shots, _NEW_MESSAGES)
        shots = [
            {
                "row": shot.row,
                "similarity": shot.similarity,
                "text": self._texts.text(shot.text),
                "output": self._texts.value(shot.output),
            }
            for shot in (*head, *tail)
            if shot.text
        ]
        note = f"{len(event.shots):,} from {event.file}" + (
            f", ranked by {event.model}" if event.model else ""
        )
        return self._entry("Shots", note=note) | {"shots": shots}

    def _tool_call(self, event: told.ToolCalled) -> Json:
        failed = event.error is not None
        ending = self._text("Error", event.error or "") if failed else self._value("Result", event.result)
        arguments = self._value("Arguments", event.args)
        note = f"{event.tool} · reused" if event.reused else event.tool
        return self._entry("Tool call", arguments, ending, tone="bad" if failed else "", note=note)

    def _model_call(self, event: told.ModelCalled) -> Json:
        parts, notes = list(self._request(event.request)), [event.model, event.mode]
        self._last_error = event.error
        if event.vote is not None:
            notes.insert(0, f"vote {event.vote + 1}")
        if event.reused:
            notes.append("reused")
        if reply := event.reply:
            parts += self._reply(reply)
            if reply.input_tokens or reply.output_tokens:
                notes.append(f"{reply.input_tokens:,} tokens in, {reply.output_tokens:,} out")
        else:
            parts.append(self._text("Error", event.error or ""))
        return self._entry("Model call", *parts, tone="" if reply else "bad", note=" · ".join(notes))

    def _request(self, request: ModelRequest) -> Iterator[Json]:
        last, self._last = self._last, request
        shared = 0
        for then, now in zip(last.messages, request.messages, strict=False):
            if then is not now and then != now:
                break
            shared += 1
        if shared:
            count = "The first message is" if shared == 1 else f"The first {shared:,} messages are"
            yield {"style": "aside", "text": self._texts.text(f"{count} as in the request before.")}
        before, shots, rest = _around_shots(request.messages[shared:])
        yield from (part for message in before for part in self._message(message))
        if shots:
            turns = (f"{one.role}: {one.text}{''.join(map(_spell, one.tool_calls))}" for one in shots)
            yield self._text("The shots, as earlier turns", "\n\n".join(turns)) | {"style": "folded"}
        head, left_out, tail = both_ends(rest, _NEW_MESSAGES)
        yield from (part for message in head for part in self._message(message))
        if left_out:
            yield {"style": "aside", "text": self._texts.text(f"{left_out:,} messages are left out here.")}
        yield from (part for message in tail for part in self._message(message))
        if request.schema is not None and request.schema != last.schema:
            yield self._value("Enforced schema", request.schema) | {"style": "folded"}
        if request.tools and request.tools != last.tools:
            tools = {
                t.name: {"description": t.description, "parameters": t.parameters} for t in request.tools
            }
            yield self._value("Tools offered", tools) | {"style": "folded"}

    def _message(self, message: Message) -> Iterator[Json]:
        role = message.role.capitalize()
        if message.text or not message.tool_calls:
            yield self._text(role, message.text)
        yield from (self._text(role, _spell(call)) for call in message.tool_calls)
        yield from (self._text("Attached", _name(one)) for one in message.attachments)

    def _reply(self, reply: ModelReply) -> list[Json]:
        said = [reply.text] if reply.text or not reply.tool_calls else []
        said += map(_spell, reply.tool_calls)
        return [self._text(_FINISHES[reply.finish], "\n".join(said)) | {"style": "reply"}]

    def _problems(self, problems: Sequence[Problem | str]) -> list[Json]:
        return [{"style": "prose", "text": line} for line in self._texts.lines(problems)]

    def _said(self, sentence: str) -> Json:
        return {"style": "prose", "text": self._texts.text(sentence)}

    def _text(self, label: str, text: str) -> Json:
        return {"label": label, "text": self._texts.text(text)}

    def _value(self, label: str, value: Json) -> Json:
        if isinstance(value, str):
            return self._text(label, value)
        return {"label": label, "text": self._texts.value(value)}

    def _entry(self, title: str, *parts: Json, tone: str = "", note: str = "") -> Json:
        given = {"note": note, "tone": tone}
        return {"title": title, "parts": parts} | {name: text for name, text in given.items() if text}


def _around_shots(
    messages: Sequence[Message],
) -> tuple[Sequence[Message], Sequence[Message], Sequence[Message]]:
    """A shot's reply may have been put into a mode's form, so it is known by its place."""
    asked = [index for index, one in enumerate(messages) if one.is_shot and one.role == "user"]
    if not asked:
        return (), (), messages
    end = next(
        (index for index in range(asked[-1] + 1, len(messages)) if messages[index].role == "user"),
        len(messages),
    )
    return messages[: asked[0]], messages[asked[0] : end], messages[end:]


def _by(name: str | None) -> str:
    return f"by {name}" if name else ""


def _spell(call: ToolCall) -> str:
    return f"{call.name}({call.arguments})"


def _name(attachment: Attachment) -> str:
    if not is_data_url(attachment.source):
        return attachment.source
    return f"{attachment.source[:100].partition(',')[0]}, left out"
