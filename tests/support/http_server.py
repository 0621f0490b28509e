"""A real HTTP server on the loopback interface, which records what it is asked."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes


@dataclass
class Reply:
    """`body` is bytes, an iterator of bytes to stream, or a value to send as JSON. No status hangs up."""

    body: object = b""
    status: int | None = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        reply = self.server.replies.pop(0) if self.server.replies else Reply({"ok": True})
        reply = reply(request) if callable(reply) else reply
        self.close_connection = reply.status is None
        if reply.status is not None:
            with suppress(ConnectionError):
                self.send(reply)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def send(self, reply):
        body, headers = reply.body, reply.headers
        if hasattr(body, "__next__"):
            headers = {"Connection": "close"} | headers
        else:
            if not isinstance(body, bytes):
                body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"} | headers
            body, headers = [body], {"Content-Length": str(len(body))} | headers
        self.send_response(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    def log_message(self, *arguments):
        pass


class HttpServer(ThreadingHTTPServer):
    """Gives its `replies` in order, then {"ok": true}. A reply may be a function of the request."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.replies = []

    def handle_error(self, request, client_address):
        """Clients under test hang up on purpose."""


@contextmanager
def serving():
    with HttpServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
