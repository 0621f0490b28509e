"""How each provider reads a request and writes a reply. `events` gives a stream's body and its ending."""

import json
from uuid import uuid4

from support import provider_rules as rules


def format_of(path):
    path = path.partition("?")[0]
    return next(
        (
            speaker
            for speaker in (OpenAI, Responses, Anthropic, Gemini, Ollama)
            if path.endswith(speaker.paths)
        ),
        None,
    )


def pieces(text, reply):
    return [text[start : start + reply.chunk_size] for start in range(0, len(text), reply.chunk_size)]


def text_of(content):
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def server_sent(event):
    return f"data: {as_text(event)}\n\n"


def read_chat(request):
    body = request.body
    request.model = body["model"]
    request.messages = [
        {"role": turn["role"], "text": text_of(turn.get("content"))} for turn in body["messages"]
    ]
    request.tools = {
        tool["function"]["name"]: tool["function"].get("parameters") for tool in body.get("tools", ())
    }
    request.stream = bool(body.get("stream"))


class OpenAI:
    name = "openai"
    paths = ("/chat/completions",)
    stream_type = "text/event-stream"
    frame = server_sent
    check = rules.check_openai

    @staticmethod
    def read(request):
        read_chat(request)
        request.schema = request.body.get("response_format", {}).get("json_schema", {}).get("schema")
        request.forced = request.body.get("tool_choice", "auto") not in ("auto", "none")

    @staticmethod
    def error(reply):
        return {
            "error": {"message": reply.text, "type": "invalid_request_error", "param": None, "code": None}
        }

    @staticmethod
    def whole(request, reply, signatures):
        field = "refusal" if reply.finish == "refusal" else "content"
        message = {"role": "assistant", "content": None, field: reply.text or None}
        if reply.finish == "refusal":
            message["refusal"] = reply.text or "I can't help with that."
        if reply.calls:
            message["tool_calls"] = [
                {
                    "id": f"call_{uuid4().hex[:12]}",
                    "type": "function",
                    "function": {"name": name, "arguments": as_text(arguments)},
                }
                for name, arguments in reply.calls
            ]
        normal = "tool_calls" if reply.calls else "stop"
        finish = normal if reply.finish in ("stop", "refusal") else reply.finish
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": request.model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": reply.input_tokens,
                "completion_tokens": reply.output_tokens,
                "total_tokens": reply.input_tokens + reply.output_tokens,
            },
        }

    @classmethod
    def events(cls, request, reply, signatures):
        whole = cls.whole(request, reply, signatures) | {"object": "chat.completion.chunk"}
        usage, choice = whole.pop("usage"), whole["choices"][0]
        message = choice["message"]
        deltas = [{"role": "assistant"}]
        deltas += [
            {key: piece} for key in ("content", "refusal") for piece in pieces(message.get(key) or "", reply)
        ]
        for index, call in enumerate(message.get("tool_calls", ())):
            parts = [call | {"function": call["function"] | {"arguments": ""}}]
            parts += [
                {"function": {"arguments": piece}} for piece in pieces(call["function"]["arguments"], reply)
            ]
            deltas += [{"tool_calls": [part | {"index": index}]} for part in parts]
        body = [
            whole | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas
        ]
        ending = [whole | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}]
        if request.body.get("stream_options", {}).get("include_usage"):
            ending.append(whole | {"choices": [], "usage": usage})
        return body, [*ending, "[DONE]"]


class Responses:
    """OpenAI's other API. A test gives the reply's `body` and `events` itself."""

    name = "responses"
    paths = ("/responses",)
    stream_type = "text/event-stream"
    frame = server_sent
    error = OpenAI.error

    @staticmethod
    def read(request):
        request.model = request.body["model"]
        request.stream = bool(request.body.get("stream"))

    @staticmethod
    def check(request, signatures):
        pass


class Anthropic:
    name = "anthropic"
    paths = ("/v1/messages",)
    stream_type = "text/event-stream"
    check = rules.check_anthropic

    @staticmethod
    def frame(event):
        return f"event: {event['type']}\n{server_sent(event)}"

    @staticmethod
    def read(request):
        body = request.body
        request.model = body["model"]
        request.messages = [{"role": "system", "text": text_of(body["system"])}] if body.get("system") else []
        for turn in body["messages"]:
            blocks = rules.blocks_of(turn)
            results = [block for block in blocks if block["type"] == "tool_result"]
            request.messages += [{"role": "tool", "text": text_of(block.get("content"))} for block in results]
            if len(results) < len(blocks):
                request.messages.append({"role": turn["role"], "text": text_of(blocks)})
        request.schema = (body.get("output_config", {}).get("format") or body.get("output_format", {})).get(
            "schema"
        )
        request.tools = {tool["name"]: tool["input_schema"] for tool in body.get("tools", ())}
        request.forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
        request.stream = bool(body.get("stream"))

    @staticmethod
    def error(reply):
        return {"type": "error", "error": {"type": "invalid_request_error", "message": reply.text}}

    @staticmethod
    def whole(request, reply, signatures):
        signature = uuid4().hex
        blocks = (
            [{"type": "thinking", "thinking": reply.thinking, "signature": signature}]
            if reply.thinking
            else []
        )
        blocks += [{"type": "text", "text": reply.text}] if reply.text else []
        for name, arguments in reply.calls:
            blocks.append(
                {"type": "tool_use", "id": f"toolu_{uuid4().hex[:12]}", "name": name, "input": arguments}
            )
            signatures[blocks[-1]["id"]] = blocks[0] if reply.thinking else None
        normal = "tool_use" if reply.calls else "end_turn"
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": blocks,
            "stop_reason": {"length": "max_tokens", "stop": normal}.get(reply.finish, reply.finish),
            "stop_sequence": None,
            "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
        }

    @classmethod
    def events(cls, request, reply, signatures):
        whole = cls.whole(request, reply, signatures)
        opening = {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
        body = [{"type": "message_start", "message": whole | opening}]
        for index, block in enumerate(whole["content"]):
            if block["type"] == "tool_use":
                empty = {"input": {}}
                deltas = [
                    {"type": "input_json_delta", "partial_json": piece}
                    for piece in pieces(as_text(block["input"]), reply)
                ]
            else:
                kind = block["type"]
                empty = dict.fromkeys(block.keys() - {"type"}, "")
                deltas = [{"type": f"{kind}_delta", kind: piece} for piece in pieces(block[kind], reply)]
                deltas += (
                    [{"type": "signature_delta", "signature": block["signature"]}]
                    if kind == "thinking"
                    else []
                )
            body.append({"type": "content_block_start", "index": index, "content_block": block | empty})
            body += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            body.append({"type": "content_block_stop", "index": index})
        last = {
            "delta": {"stop_reason": whole["stop_reason"]},
            "usage": {"output_tokens": reply.output_tokens},
        }
        return body, [{"type": "message_delta"} | last, {"type": "message_stop"}]


class Gemini:
    name = "gemini"
    paths = (":generateContent", ":streamGenerateContent")
    stream_type = "text/event-stream"
    frame = server_sent
    check = rules.check_gemini

    @staticmethod
    def read(request):
        body, get = request.body, rules.either_case
        request.model = request.path.rpartition("/")[2].partition(":")[0]
        system = get(body, "system_instruction")
        request.messages = [{"role": "system", "text": text_of(system["parts"])}] if system else []
        for turn in body["contents"]:
            results = [result for part in turn["parts"] if (result := get(part, "function_response"))]
            request.messages += [
                {"role": "tool", "text": json.dumps(result["response"])} for result in results
            ]
            if len(results) < len(turn["parts"]):
                role = "assistant" if turn.get("role") == "model" else "user"
                request.messages.append({"role": role, "text": text_of(turn["parts"])})
        settings = get(body, "generation_config") or {}
        request.schema = get(settings, "response_json_schema") or get(settings, "response_schema")
        request.tools = {
            function["name"]: function.get("parameters") or get(function, "parameters_json_schema")
            for tool in body.get("tools", ())
            for function in get(tool, "function_declarations")
        }
        request.forced = (get(get(body, "tool_config") or {}, "function_calling_config") or {}).get(
            "mode"
        ) == "ANY"
        request.stream = ":streamGenerateContent" in request.path

    @staticmethod
    def error(reply):
        status = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED"}.get(
            reply.status, "UNKNOWN"
        )
        return {"error": {"code": reply.status, "message": reply.text, "status": status}}

    @staticmethod
    def whole(request, reply, signatures):
        calls = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in reply.calls]
        if calls and reply.thinking:
            calls[0]["thoughtSignature"] = signatures[json.dumps(reply.calls[0])] = uuid4().hex
        parts = [{"text": reply.thinking, "thought": True}] if reply.thinking else []
        parts += [{"text": reply.text}] if reply.text else []
        finish = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}.get(reply.finish, reply.finish)
        content = {} if finish == "SAFETY" else {"content": {"role": "model", "parts": parts + calls}}
        return {
            "candidates": [content | {"finishReason": finish, "index": 0}],
            "usageMetadata": {
                "promptTokenCount": reply.input_tokens,
                "candidatesTokenCount": reply.output_tokens,
                "totalTokenCount": reply.input_tokens + reply.output_tokens,
            },
            "modelVersion": request.model,
        }

    @classmethod
    def events(cls, request, reply, signatures):
        whole = cls.whole(request, reply, signatures)
        last = whole["candidates"][0]
        parts = []
        for part in last.get("content", {}).get("parts", ()):
            parts += (
                [part | {"text": piece} for piece in pieces(part["text"], reply)]
                if "text" in part
                else [part]
            )
        if "content" in last:
            last["content"] = {"role": "model", "parts": [{"text": ""}]}
        return [
            {"candidates": [{"content": {"role": "model", "parts": [part]}, "index": 0}]} for part in parts
        ], [whole]


class Ollama:
    name = "ollama"
    paths = ("/api/chat",)
    stream_type = "application/x-ndjson"
    check = rules.check_ollama

    @staticmethod
    def frame(event):
        return json.dumps(event) + "\n"

    @staticmethod
    def read(request):
        read_chat(request)
        request.schema = request.body.get("format")

    @staticmethod
    def error(reply):
        return {"error": reply.text}

    @staticmethod
    def whole(request, reply, signatures):
        message = {"role": "assistant", "content": reply.text}
        if reply.thinking:
            message["thinking"] = reply.thinking
        if reply.calls and not request.schema:  # A response schema suppresses tool calls.
            message["tool_calls"] = [
                {"function": {"name": name, "arguments": arguments}} for name, arguments in reply.calls
            ]
        return {
            "model": request.model,
            "created_at": "2026-01-01T00:00:00Z",
            "message": message,
            "done": True,
            "done_reason": "length" if reply.finish == "length" else "stop",
            "prompt_eval_count": reply.input_tokens,
            "eval_count": reply.output_tokens,
        }

    @classmethod
    def events(cls, request, reply, signatures):
        whole = cls.whole(request, reply, signatures)
        message, empty = whole["message"], {"role": "assistant", "content": ""}
        deltas = [
            {key: piece} for key in ("thinking", "content") for piece in pieces(message.get(key, ""), reply)
        ]
        deltas += [{"tool_calls": [call]} for call in message.get("tool_calls", ())]
        body = [{"model": request.model, "message": empty | delta, "done": False} for delta in deltas]
        return body, [whole | {"message": empty}]
