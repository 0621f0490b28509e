"""Stands before a model's server, counts prompt tokens, and gives every library the same sampling."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class Proxy(ThreadingHTTPServer):
    def __init__(self, upstream: str, most_tokens: int) -> None:
        super().__init__(("127.0.0.1", 0), Forward)
        self.upstream = upstream
        self.most_tokens = most_tokens
        self.url = f"http://127.0.0.1:{self.server_address[1]}/v1"
        self.enforces = True
        """Whether a `response_format` is passed on."""
        self.prompt_tokens: list[int] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Forward(BaseHTTPRequestHandler):
    server: Proxy

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if not self.server.enforces:
            body.pop("response_format", None)
        body |= {"temperature": 0, "max_tokens": self.server.most_tokens}
        reply = httpx.post(f"{self.server.upstream}/chat/completions", json=body, timeout=None)
        self.server.prompt_tokens.append(reply.raise_for_status().json()["usage"]["prompt_tokens"])
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply.content)))
        self.end_headers()
        self.wfile.write(reply.content)

    def log_message(self, *_: object) -> None:
        pass
