"""An MCP server of the 2025-06-18 protocol, which has sessions, for what the SDK's server never sends."""

import itertools
import json

from support.http_server import Reply


class SessionServer:
    """Takes over an `HttpServer`. `pages` has the tools' names and the next cursor for each cursor."""

    def __init__(self, server):
        self.pages = {None: (["it"], None)}
        self.result = {"content": [], "structuredContent": {"ok": True}}
        self.content_type = "application/json"
        self.sessions, self.calls, self.forgets = set(), [], False
        self._numbers = itertools.count()
        server.replies = [self._answer] * 1000

    def _answer(self, request):
        if request.method != "POST":
            return Reply(status=405)
        message = json.loads(request.body)
        method, params = message["method"], message.get("params") or {}
        session = request.headers["Mcp-Session-Id"]
        if method == "initialize":
            self.sessions.add(session := f"s{next(self._numbers)}")
            about = {"name": "old", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        elif session not in self.sessions or (self.forgets and method == "tools/call"):
            return Reply(status=404 if session else 400)
        elif method == "tools/list":
            names, cursor = self.pages[params.get("cursor")]
            result = {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]}
            result |= {} if cursor is None else {"nextCursor": cursor}
        elif method == "tools/call":
            self.calls.append(params.get("arguments"))
            result = self.result
        else:
            return Reply(status=202)
        text = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}, ensure_ascii=False)
        body = f"data: {text}\n\n" if "event-stream" in self.content_type else text
        return Reply(body.encode(), headers={"Content-Type": self.content_type, "Mcp-Session-Id": session})
