"""What a reply shows as it comes: drafts of its value, and text for people, which may be withdrawn."""

from collections.abc import Callable
from datetime import UTC, datetime

from surestep.events import AnswerDelta, AnswerReset, PartialValue
from surestep.interpreter.context import Visit
from surestep.model import Chunk
from surestep.spec.compiled import PromptStep
from surestep.spec.schema import Schema
from surestep.structured.answer import AnswerSplitter, ReasoningFilter
from surestep.structured.asking.instructions import FINAL_TOOL
from surestep.structured.drafts import DraftReader
from surestep.structured.written_calls import CallFilter


class AnswerStream:
    def __init__(self, visit: Visit, step: PromptStep) -> None:
        self.visit = visit
        self.step = step
        self.text = ""
        """As of the last whole reply."""
        self.kept = False
        """Whether `text` stays, whatever a repair writes."""
        self.fault: Exception | None = None
        """What a listener raised during a stream. Thrown into the model, it would pass for the model's."""
        self._shown = ""
        self._earlier = visit.branch.answer, visit.branch.withheld
        self._is_for_people = visit.vote is None and (step.answer or step.chat or visit.is_last)
        """Other text is told only once it has won its vote, or the run has ended on it."""

    def listener(self) -> Callable[[Chunk], None] | None:
        """For the chunks of one request."""
        step, run = self.step, self.visit.frame.run
        if run.listener is None or self.visit.vote is not None:
            return None
        readers = []
        wanted = step.answer or (run.stream_all_text and (step.chat or not step.output))
        if wanted and self._is_for_people and not self.kept:
            readers.append(self._speaker())
        if step.output and run.drafts and (step.answer or run.stream_all_text):
            readers.append(self._drafter(step.output))

        def on_chunk(chunk: Chunk) -> None:
            try:
                for read in readers if self.fault is None else ():
                    read(chunk)
            except Exception as fault:
                self.fault = fault

        return on_chunk if readers else None

    def _speaker(self) -> Callable[[Chunk], None]:
        step = self.step
        splitters = {
            None: AnswerSplitter() if step.output or step.tools else ReasoningFilter(),
            FINAL_TOOL: AnswerSplitter(),
        }
        calls = CallFilter() if step.tools or step.output else None
        speaking: list[str | None] = []

        def speak(chunk: Chunk) -> None:
            splitter = splitters.get(chunk.tool)
            text = calls.feed(chunk.text) if calls and chunk.tool is None else chunk.text
            if splitter and (piece := splitter.feed(text)):
                if not speaking:
                    speaking.append(chunk.tool)
                    self._show("")
                if speaking[0] == chunk.tool:
                    self._shown += piece
                    self.visit.emit(AnswerDelta, text=piece, at=datetime.now(UTC))

        return speak

    def _drafter(self, schema: Schema) -> Callable[[Chunk], None]:
        readers = {tool: DraftReader(self.step, schema, tool is not None) for tool in (None, FINAL_TOOL)}

        def draft(chunk: Chunk) -> None:
            if chunk.tool in readers and (value := readers[chunk.tool].feed(chunk.text)) is not None:
                self.visit.emit(PartialValue, value=value, at=datetime.now(UTC))

        return draft

    def settle(self, text: str) -> None:
        """Makes what listeners have equal to `text`."""
        self.text = text
        if self._is_for_people:
            self._show(text)
        branch = self.visit.branch
        branch.answer, branch.withheld = (text, not self._is_for_people) if text else self._earlier

    def next_turn(self) -> None:
        self._earlier = self.visit.branch.answer, self.visit.branch.withheld
        self.text = self._shown = ""
        self.kept = False

    def _show(self, text: str) -> None:
        if not text.startswith(self._shown):
            self.visit.emit(AnswerReset)
            self._shown = ""
        if text != self._shown:
            self.visit.emit(AnswerDelta, text=text[len(self._shown) :])
            self._shown = text
