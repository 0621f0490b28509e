"""A run's events as lines for a person."""

from rich.console import Console
from rich.text import Text

from surestep import events
from surestep.cli.console import one_line, printable
from surestep.events import Event
from surestep.model import ModelReply
from surestep.spec.labels import WHOLE
from surestep.values import dump_json
from surestep.wording import counted


class Progress:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._step: str | None = None
        self._items: dict[str | None, int] = {}
        self._speaker: str | None = None
        """The visit whose text is on the open line."""
        self._spoke: str | None = None
        self._noted: tuple[str | None, str] | None = None
        """A visit and its text, which came whole and has had its line."""
        self.spoken = ""

    def __call__(self, event: Event) -> None:
        if isinstance(event, events.ItemStarted):
            self._items[event.visit] = event.index
        elif isinstance(event, events.StepStarted):
            self._head(event, again=True)
        elif isinstance(event, events.AnswerDelta):
            self._speak(event)
        elif event.step is None:
            self._end_line()
        elif line := self._line(event):
            self._head(event)
            self._end_line()
            index = self._items.get(event.visit)
            label, style, detail = line
            item = "" if index is None else f"[{index}] "
            self._console.print(Text.assemble(f"  {item}", (label, style), f" {one_line(detail)}".rstrip()))

    def _head(self, event: Event, again: bool = False) -> None:
        if again or event.step != self._step:
            self._end_line()
            self._step = event.step
            self._console.print(f"● {event.step}", style="bold")

    def _speak(self, event: events.AnswerDelta) -> None:
        if event.visit in self._items or self._speaker not in (None, event.visit):
            return
        if self._speaker is None:
            if self._noted == (event.visit, event.text):
                return
            self._head(event)
            self._speaker, self._spoke, self.spoken = event.visit, event.visit, ""
            self._console.print("  ", end="")
        self.spoken += event.text
        self._console.print(printable(event.text).replace("\n", "\n  "), end="", style="cyan")

    def _end_line(self) -> None:
        if self._speaker is not None:
            self._speaker = None
            self._console.print()

    def _line(self, event: Event) -> tuple[str, str, str] | None:
        match event:
            case events.StructuredValidated():
                how = " after repair" if event.repaired else " after mending" if event.mended else ""
                return f"✓ valid{how}", "green", dump_json(event.value)
            case events.StructuredRepairAttempt():
                return (
                    f"↻ repair {event.attempt}",
                    "yellow",
                    "; ".join(map(str, event.problems)) or event.error,
                )
            case events.StructuredDegraded():
                return "↓ degraded", "yellow", event.error
            case events.ErrorHandled():
                return "↓ on_error", "yellow", event.error
            case events.CallRetried():
                return f"↻ retry in {event.delay:.1f} s", "yellow", event.error
            case events.ModelFallback():
                return "↓ next model", "yellow", event.error
            case events.ModeLowered():
                return "↓ weaker mode", "yellow", event.error
            case events.ToolCalled():
                return (
                    f"⚙ {event.tool}{' (reused)' if event.reused else ''}",
                    "magenta",
                    f"{dump_json(event.args)} → {event.error or dump_json(event.result)}",
                )
            case events.WaitEnded():
                return (
                    f"✎ {event.outcome}{f' by {event.by}' if event.by else ''}",
                    "blue",
                    dump_json(event.answer) if event.outcome == "answered" else "",
                )
            case events.RouteSkipped():
                return (
                    f"↷ skipped {event.to or 'a route'}",
                    "yellow",
                    f"as its `max` of {event.taken} is used up",
                )
            case events.ShotsPicked(shots=shots, shortlists=lists):
                left = f", which leave {dump_json(lists.get(WHOLE, lists))}" if lists else ""
                return f"≈ {counted(len(shots), 'shot')}", "dim", f"from {event.file}{left}"
            case events.StepFinished(confidence=float(confidence)):
                return f"confidence {confidence:g}", "dim", ""
            case events.TransitionTaken():
                return f"→ {event.to or event.action}", "blue", f"when {event.when}" if event.when else ""
            case events.ModelCalled(reused=True, reply=ModelReply(text=text)):
                return "↺ reused", "dim", text if event.mode == "text" and event.visit != self._spoke else ""
            case events.ModelCalled(mode="text", reply=ModelReply(text=text)) if (
                text and event.visit != self._spoke
            ):
                self._noted = event.visit, text
                return "…", "dim", text
            case events.AnswerReset() if self._speaker == event.visit:
                self.spoken = ""
                return "✗ withdrawn", "yellow", ""
        return None
