"""A loopback model provider that speaks the formats of OpenAI, Anthropic, Gemini and Ollama.

    with Provider(["prose", {"n": 1}, Reply(calls=[("add", {"a": 2})]), Reply(status=500)]) as provider:
        workflow.run(ticket, model="openai/test", api_base=provider.url)
    assert provider.requests[0].schema

The path of a request decides its format. A request that the real provider would refuse gets a 400 and uses
up no reply. `provider_calls.MODELS` has a model id for each format.
"""

import json
import select
import socket
import ssl
import struct
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.provider_formats import format_of
from support.provider_rules import Refused


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    """(name, arguments) pairs. Arguments that are a string are sent as they are, where the format allows."""
    finish: str = "stop"
    """Or "length", or "refusal"."""
    thinking: str | None = None
    """Sent with a signature, which Anthropic and Gemini then want back beside the turn's calls."""
    status: int = 200
    """With any other status, `text` is the error's message."""
    headers: dict = field(default_factory=dict)
    delay: float = 0
    fault: str | None = None
    """One of "stall", "reset" and "garbage". A stream may also be "cut", or "ended" tidily but early.
    A stream that stalls, is cut or is ended sends its text first."""
    chunk_size: int = 5
    input_tokens: int = 11
    output_tokens: int = 7
    omit: tuple = ()
    """Keys that are left out of the response, at any depth, such as "usage"."""
    body: object = None
    """The exact JSON of a response that is not streamed, or of an error. Bytes are sent as they are."""
    events: list | None = None
    """The exact events of a stream. Bytes are sent as they are."""


@dataclass
class Request:
    format: str
    path: str
    headers: dict
    body: dict
    model: str = ""
    messages: list = field(default_factory=list)
    """{role, text} in any format, with the roles system, user, assistant and tool."""
    schema: object = None
    tools: dict = field(default_factory=dict)
    """The parameters of each tool, by name."""
    forced: bool = False
    stream: bool = False
    client_port: int = 0
    refused: str | None = None
    """Why it got a 400 that was not scripted."""
    hung_up: threading.Event = field(default_factory=threading.Event)
    """Set when the client closes the connection during a delay, a stream or a stall."""

    @property
    def text(self):
        return "\n".join(message["text"] for message in self.messages)


class Provider:
    """`replies` is a list, or a function of the Request. Each is a Reply, a text or a JSON value."""

    def __init__(self, replies=(), *, repeat=False, identity=None):
        """`identity` is the paths of a certificate and its key, for https."""
        self.requests = []
        self.strays = []
        """The paths of requests that were not for a completion."""
        self.signatures = {}
        self.closing = threading.Event()
        self._script = replies if callable(replies) else deque(replies)
        self._repeat = repeat
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.port = self._server.server_address[1]
        self.url = f"{'https' if identity else 'http'}://127.0.0.1:{self.port}"
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*identity)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def reply_to(self, request):
        if callable(self._script):
            reply = self._script(request)
        else:
            with self._lock:
                if not self._script:
                    return Reply("The script has no more replies.", status=418)
                reply = self._script[0] if self._repeat and len(self._script) == 1 else self._script.popleft()
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        return reply if isinstance(reply.text, str) else replace(reply, text=json.dumps(reply.text))


def _without(keys, value):
    if not isinstance(value, dict):
        return value
    return {key: _without(keys, member) for key, member in value.items() if key not in keys}


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.connections = set()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            with suppress(ConnectionError):
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def do_GET(self):
        self.server.provider.strays.append(self.path)
        self.send(404, b'{"error": "not found"}')

    def do_POST(self):
        provider = self.server.provider
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        speaker = format_of(self.path)
        if speaker is None:
            return self.do_GET()
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(speaker.name, self.path, headers, json.loads(content))
        request.client_port = self.client_address[1]
        speaker.read(request)
        provider.requests.append(request)
        try:
            speaker.check(request, provider.signatures)
        except Refused as refusal:
            request.refused = str(refusal)
            return self.answer(speaker, request, Reply(request.refused, status=400))
        return self.answer(speaker, request, provider.reply_to(request))

    def answer(self, speaker, request, reply):
        self.wait(request, reply.delay)
        signatures = self.server.provider.signatures
        if reply.fault == "garbage":
            self.send(reply.status, b"<html>\xff Bad gateway", content_type="text/html")
        elif request.stream and reply.events is not None:
            self.stream(speaker, request, reply, reply.events, [])
        elif reply.body is not None:
            content = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            self.send(reply.status, content, reply.headers)
        elif reply.status != 200:
            self.send(reply.status, json.dumps(speaker.error(reply)).encode(), reply.headers)
        elif request.stream and reply.fault != "reset":
            self.stream(speaker, request, reply, *speaker.events(request, reply, signatures))
        elif reply.fault:
            self.fail(request, reply.fault)
        else:
            self.send(
                200,
                json.dumps(_without(reply.omit, speaker.whole(request, reply, signatures))).encode(),
                reply.headers,
            )

    def stream(self, speaker, request, reply, body, ending):
        self.send_response(200)
        self.send_header("content-type", speaker.stream_type)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for event in body if reply.fault else body + ending:
            data = event if isinstance(event, bytes) else speaker.frame(_without(reply.omit, event)).encode()
            try:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            except ConnectionError:
                request.hung_up.set()
                raise
        if reply.fault in ("stall", "cut"):
            self.fail(request, reply.fault)
        else:
            self.wfile.write(b"0\r\n\r\n")

    def send(self, status, content, headers=None, content_type="application/json"):
        self.send_response(status)
        for name, value in {
            "content-type": content_type,
            "content-length": len(content),
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def fail(self, request, fault):
        self.close_connection = True
        if fault == "stall":
            self.wait(request, float("inf"))
        elif fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()

    def wait(self, request, seconds):
        deadline = time.monotonic() + seconds
        watcher = select.poll()
        watcher.register(self.connection, select.POLLIN)
        while (left := deadline - time.monotonic()) > 0:
            if watcher.poll(min(left, 1) * 1000) and not self.server.provider.closing.is_set():
                request.hung_up.set()
            if request.hung_up.is_set() or self.server.provider.closing.is_set():
                raise ConnectionAbortedError
