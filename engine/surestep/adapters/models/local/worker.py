"""The child process that holds a model. It is run as a script, with a folder and a quantisation.

Each line in is a request's settings as JSON, or null to stop the reply under way. A reply is many `{text}`,
then `{finish, input_tokens, output_tokens, logprobs}` or `{error}`.
The first line out is `{}` once loaded, or `{error}`.
"""

import json
import os
import sys
import threading
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any


def main(folder: str, quantisation: str) -> None:
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # The library logs to standard output.
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(inbox,), daemon=True).start()
    try:
        for message in _serve(folder, quantisation, inbox):
            print(json.dumps(message), file=out, flush=True)
    except BaseException as error:  # A Rust panic is no Exception.
        print(json.dumps(_failure(error)), file=out, flush=True)
    finally:
        os._exit(1)


def _listen(inbox: SimpleQueue[Any]) -> None:
    for line in sys.stdin.buffer:
        inbox.put(json.loads(line))
    os._exit(0)  # The parent has gone.


def _serve(folder: str, quantisation: str, inbox: SimpleQueue[Any]) -> Iterator[dict[str, Any]]:
    import mistralrs

    library: Any = mistralrs
    # With any prefix cache, memory grows on every call.
    runner = library.Runner(
        which=library.Which.Plain(model_id=folder),
        in_situ_quant=quantisation or None,
        prefix_cache_n=0,
        max_seqs=1,
        token_source="none",
    )
    yield {}
    while True:
        if (settings := inbox.get()) is not None:
            try:
                request = library.ChatCompletionRequest(model="default", stream=True, **settings)
                yield from _reply(runner, request, settings["messages"], inbox)
            except Exception as error:
                yield _failure(error)


def _reply(runner: Any, request: Any, messages: Any, inbox: SimpleQueue[Any]) -> Iterator[dict[str, Any]]:
    count, logprobs = 0, []
    for chunk in runner.send_chat_completion_request(request):
        count += 1
        choice, usage = chunk.choices[0], chunk.usage
        if token := choice.logprobs:
            top = [(other.bytes or "", other.logprob) for other in token.top_logprobs]
            logprobs.append((list(token.bytes or token.token.encode()), token.logprob, top))
        if choice.delta.content:
            yield {"text": choice.delta.content}
        if choice.finish_reason and usage:
            yield {
                "finish": choice.finish_reason,
                "input_tokens": usage.prompt_tokens,
                "output_tokens": usage.completion_tokens,
                "logprobs": logprobs,
            }
            return
        if not inbox.empty():
            break  # Dropping the stream ends the generation.
    prompt = runner.tokenize_text("\n".join(message["content"] for message in messages), True, None)
    yield {"finish": "length", "input_tokens": len(prompt), "output_tokens": count}


def _failure(error: BaseException) -> dict[str, str]:
    return {"error": " ".join(str(error).split())[:400] or type(error).__name__}


if __name__ == "__main__":
    main(*sys.argv[1:])
