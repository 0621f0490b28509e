"""A Chat Completions server that costs next to nothing itself, so that the client is what is measured."""

import asyncio
import json
import multiprocessing
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

SPAWN = multiprocessing.get_context("spawn")


@contextmanager
def provider(text: str, latency: float = 0) -> Iterator[str]:
    """Gives the address of a process that answers every request with `text`."""
    ports = SPAWN.Queue()
    server = SPAWN.Process(target=_serve, args=(ports, text, latency), daemon=True)
    server.start()
    try:
        yield f"http://127.0.0.1:{ports.get()}/v1"
    finally:
        server.terminate()


def _serve(ports, text, latency):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    usage = {"prompt_tokens": 90, "completion_tokens": 14, "total_tokens": 104}
    about = {"id": "1", "object": "chat.completion", "created": 1, "model": "gpt-4o-mini"}
    body = json.dumps({**about, "choices": [choice], "usage": usage})
    reply = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}"

    async def answer(reader, writer):
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                if latency:
                    await asyncio.sleep(latency)
                writer.write(reply.encode())

    async def listen():
        server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=2048)
        ports.put(server.sockets[0].getsockname()[1])
        await server.serve_forever()

    asyncio.run(listen())
