"""What a provider really sent, noted on its way into LiteLLM.

LiteLLM turns endings that it does not know into `stop`, drops refusals, makes up token counts, and takes the
commentary of OpenAI's Responses for the answer.
"""

from collections.abc import Callable
from typing import Any

from surestep.adapters.models.remote.failures import Rejected
from surestep.adapters.models.remote.replies import ENDINGS, raise_reported_error, read_content
from surestep.adapters.models.remote.streams import worse_ending
from surestep.model import Chunk
from surestep.values import Json


class Original:
    def __init__(self, on_chunk: Callable[[Chunk], None]) -> None:
        self.is_responses = False
        """Whether the wire is OpenAI's Responses, whose text is passed to `on_chunk` from here."""
        self.body: Json = None
        """Of a reply that is not streamed."""
        self.rejection: Rejected | None = None
        """The server's own error. LiteLLM's exceptions carry invented ones, with guessed statuses."""
        self.network_error: Exception | None = None
        self._on_chunk = on_chunk
        self._tells_ending = False
        self._reason: str | None = None
        self._upstream_reason: str | None = None
        self._refusal = ""
        self._text: str | None = None
        self._usage: dict[str, Json] = {}
        self._tier: str | None = None
        self._output: list[Json] | None = None
        self._in_commentary = False

    @property
    def ended_badly(self) -> bool:
        """LiteLLM raises on some of these endings, but they are the reader's to judge."""
        return bool(self._reason) and ENDINGS.get(str(self._reason).lower()) != "stop"

    def note(self, document: Any) -> None:
        """A whole response or an event, in any provider's form."""
        if hasattr(document, "model_dump"):
            document = document.model_dump(mode="json", warnings=False)
        if not isinstance(document, dict):
            return
        if isinstance(kind := document.get("type"), str) and kind.startswith("response."):
            self._note_responses_event(document)
            return
        raise_reported_error(document)
        self._tier = document.get("service_tier") or self._tier
        if document.get("object") == "response":
            self._note_responses(document)
        elif "choices" in document:
            self._note_chat(document)
        else:
            self._note_ending(document)

    def correct(self, response: Json) -> None:
        """Puts the facts back into LiteLLM's response."""
        choice = response["choices"][0]
        message, usage = choice["message"], response.setdefault("usage", {})
        if self._tells_ending or self.is_responses:
            choice |= {"finish_reason": self._reason, "native_finish_reason": self._upstream_reason}
        response["service_tier"] = self._tier or response.get("service_tier") or usage.get("service_tier")
        usage.pop("cost", None)  # LiteLLM's own reckoning.
        usage |= {key: self._usage[key] for key in ("cost", "cost_details", "is_byok") if key in self._usage}
        if self._text is not None:
            message["content"] = self._text
        if self._refusal:
            message["refusal"] = self._refusal
        if self._output:
            messages = [item for item in self._output if item.get("type") == "message"]
            # LiteLLM makes a choice of each message, and another of the calls.
            for other in response["choices"][1:]:
                for name in ("tool_calls", "reasoning_items"):
                    message[name] = message.get(name) or other["message"].get(name)
            answers = [item for item in messages if item.get("phase") != "commentary"]
            message["content"] = [part for item in answers for part in item.get("content") or ()]
            if answers and (fields := message.get("provider_specific_fields")) and "phase" in fields:
                fields["phase"] = answers[-1].get("phase")
            message["refusal"] = "".join(read_content(item.get("content"))[1] for item in messages)
            if searches := sum(item.get("type") == "web_search_call" for item in self._output):
                usage["server_tool_use"] = {"web_search_requests": searches}

    def _note_chat(self, document: Json) -> None:
        self._tells_ending = True
        self._usage |= document.get("usage") or {}
        for choice in (document["choices"] or ())[:1]:
            self._reason = worse_ending(self._reason, choice.get("finish_reason"))
            self._upstream_reason = worse_ending(self._upstream_reason, choice.get("native_finish_reason"))
            if isinstance(chunks := (choice.get("message") or {}).get("content"), list):
                self._text = read_content(chunks)[0]  # LiteLLM keeps only the last.
            self._refusal += (choice.get("delta") or choice.get("message") or {}).get("refusal") or ""

    def _note_ending(self, document: Json) -> None:
        """Of Anthropic, Bedrock, Cohere or Gemini."""
        endings = [candidate.get("finishReason") for candidate in (document.get("candidates") or ())[:1]]
        for holder in (document, document.get("delta")):
            if isinstance(holder, dict):
                endings += [holder[name] for name in ("stop_reason", "stopReason") if name in holder]
                endings += filter(None, [holder.get("finish_reason")])
        for ending in endings:
            self._tells_ending = True
            self._reason = worse_ending(self._reason, ending)

    def _note_responses(self, response: Json) -> None:
        self.is_responses = True
        self._output = response.get("output") or self._output
        self._reason = (response.get("incomplete_details") or {}).get("reason") or response.get("status")

    def _note_responses_event(self, event: Json) -> None:
        self.is_responses = True
        match event["type"].removeprefix("response."):
            case "output_item.added":
                self._in_commentary = event["item"].get("phase") == "commentary"
            case "output_item.done":
                self._output = [*(self._output or ()), event["item"]]
            case "output_text.delta" if not self._in_commentary:
                self._on_chunk(Chunk(event["delta"]))
            case "refusal.delta":
                self._refusal += event["delta"]
            case "completed" | "incomplete" | "failed":
                self.note(event["response"] | {"object": "response"})
