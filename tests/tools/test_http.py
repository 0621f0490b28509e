import gzip
import itertools
import json
import threading
import time
import tracemalloc
from email.utils import formatdate
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.http_server import Reply, serving
from surestep.adapters.tools.results import MAX_RESULT_BYTES
from surestep.errors import ToolError
from surestep.expr import ExpressionError

ORDER = "{{ env.SHOP }}/orders/{{ args.id }}"


@pytest.fixture
def http(bench, server):
    bench.env.update(SHOP=server.url, KEY="s3cret+key")

    def http(url="{{ env.SHOP }}/x", *, tool=None, **source):
        return bench.tool(http={"url": url, **source}, **(tool or {}))

    return http


@pytest.mark.parametrize(
    ("url", "value", "target"),
    [
        (ORDER, "a b/é?x=1#y", "/orders/a%20b%2F%C3%A9%3Fx%3D1%23y"),
        (ORDER, "%2e%2e", "/orders/%252e%252e"),
        (ORDER, "v1..2", "/orders/v1..2"),
        (ORDER, 7, "/orders/7"),
        (ORDER, "{{ env.KEY }}", "/orders/%7B%7B%20env.KEY%20%7D%7D"),
        ("{{ env.SHOP }}/s?q={{ args.id }}&k={{ env.KEY }}", "a&k=b", "/s?q=a%26k%3Db&k=s3cret%2Bkey"),
        ("{{ env.SHOP }}/s?q={{ args.id }}", "..", "/s?q=.."),
        ("{{ env.SHOP ~ '/v1/' }}/{{ run.id }}", "", "/v1/run-1"),
        ("{{ env.NONE | default(env.SHOP) }}/x", "", "/x"),
        ("{% if args.id %} {{- env.SHOP -}} {% endif %}/x", "yes", "/x"),
        ("{{ env.SHOP }}{% for p in args.id %}/{{ p }}{% endfor %}", ["a/b", "c"], "/a%2Fb/c"),
        ("{{ env.SHOP }}/{% set p %}{{ args.id }}!{% endset %}{{ p }}", "a/b", "/a%2Fb%21"),
        ("{{ env.SHOP }}/{{ args.id | urlencode }}", "a b/c&d", "/a%20b%2Fc%26d"),
        ("{{ env.SHOP }}/s?{{ args.id | urlencode }}", {"a": "1&2", "b": 3}, "/s?a=1%262&b=3"),
        ("{{ env.SHOP }}/{% set p = args.id %}{{ p }}", "a/b", "/a%2Fb"),
    ],
)
def test_data_is_escaped_and_a_base_url_is_not(bench, server, http, url, value, target):
    assert bench.call(http(url), id=value) == {"ok": True}
    assert server.requests[0].target == target


@pytest.mark.parametrize("value", ["..", ".", "", "../admin", "a/../../b", "..\\admin", "..;"])
def test_data_cannot_climb_the_path(bench, server, http, value):
    assert "URL's path" in str(bench.failure(http(ORDER + "/lines"), id=value))
    assert server.requests == []


def test_two_values_cannot_climb_together(bench, http):
    assert "URL's path" in str(bench.failure(http(ORDER + ".{{ args.kind }}"), id=".", kind=""))


def test_data_cannot_choose_the_server(bench, server, http):
    port = server.server_port
    for url, value in [
        ("{{ args.id }}", server.url),
        ("{{ args.id }}/x", bench.env["SHOP"]),
        ("{{ env.SHOP }}{{ args.id }}", "/x"),
        (f"http://{{{{ args.id }}}}:{port}/x", "127.0.0.1"),
        ("http://127.0.0.1:{{ args.id }}/x", port),
    ]:
        assert "can't choose the server" in str(bench.failure(http(url), id=value))
    host = http(headers={"Host": "{{ args.id }}"})
    assert "can't choose the server" in str(bench.failure(host, id="localhost"))
    assert server.requests == []


@pytest.mark.parametrize("url", ["{{ args.url }}", "http://{{ args.host }}/x"])
def test_data_in_the_servers_place_is_found_beforehand(bench, http, url):
    with pytest.raises(ToolError, match="can't choose the server"):
        bench.toolbox.check(http(url))


def test_a_missing_argument_has_its_position(bench, http):
    with pytest.raises(ExpressionError) as raised:
        bench.call(http(ORDER))
    assert (bench.folder / "flow0.json").read_text()[raised.value.position.column - 1 :].startswith("id }}")


def test_any_text_arrives_as_one_segment_and_one_parameter(bench, server, http):
    tool = http(ORDER + "/lines?a=1", query={"q": "{{ args.id }}"})

    @given(st.text("./\\%?#&=@: \r\n\0é2eE;\ufdd0\ufdd2", max_size=6))
    @settings(deadline=None, suppress_health_check=list(HealthCheck), database=None)
    def holds(text):
        try:
            bench.call(tool, id=text)
        except ToolError as error:
            assert "URL's path" in str(error)
            assert not text or "." in text
            return
        target = urlsplit(server.requests[-1].target)
        assert [unquote(part) for part in target.path.split("/")] == ["", "orders", text, "lines"]
        assert parse_qsl(target.query) == [("a", "1"), ("q", text)]

    holds()


def test_the_query_holds_every_type(bench, server, http):
    tool = http("{{ env.SHOP }}/x?key=1", query="{{ args }}")
    bench.call(tool, tag=["a", "b"], new=True, none=None, n=1.5)
    assert server.requests[0].target == "/x?key=1&tag=a&tag=b&new=true&n=1.5"
    assert "already in `url`" in str(bench.failure(tool, key=2))


def test_data_cannot_add_a_header(bench, server, http):
    tool = http(headers={"X-Name": "{{ args.name }}"})
    assert "line break" in str(bench.failure(tool, name="a\r\nX-Admin: 1"))
    bench.call(tool, name="Zoë")
    assert [request.headers["X-Name"].encode("latin-1").decode() for request in server.requests] == ["Zoë"]


def test_where_the_arguments_go(bench, server, http):
    declared = {"input": {"type": "object", "properties": {"id": {}}}}
    for tool in (
        http(method="POST"),
        http(method="PUT", body={"order": "{{ args.id }}"}),
        http(method="POST", query={"order": "{{ args.id }}"}),
        http(tool=declared),
        http(ORDER, tool=declared),
    ):
        bench.call(tool, id=1, other='"')
    assert [(sent.target, json.loads(sent.body or "null")) for sent in server.requests] == [
        ("/x", {"id": 1, "other": '"'}),
        ("/x", {"order": 1}),
        ("/x?order=1", None),
        ("/x?id=1", None),
        ("/orders/1", None),
    ]
    assert server.requests[0].headers["Content-Type"] == "application/json"


def test_a_login_in_the_url_is_sent_and_cookies_are_not_kept(bench, server, http):
    server.replies = [Reply(headers={"Set-Cookie": "a=1"})]
    tool = http(server.url.replace("//", "//ann:pw@"))
    bench.call(tool), bench.call(tool)
    assert server.requests[1].headers["Authorization"] == "Basic YW5uOnB3"
    assert "Cookie" not in server.requests[1].headers


@pytest.mark.parametrize(
    ("body", "headers", "output", "expected"),
    [
        (b"42", {"Content-Type": "text/plain"}, None, "42"),
        (b"42", {"Content-Type": "text/plain"}, {"type": "integer"}, 42),
        (b'\xef\xbb\xbf"a"', {"Content-Type": "Application/Problem+JSON"}, None, "a"),
        (b"caf\xe9", {"Content-Type": "text/plain; charset=ISO-8859-1"}, None, "café"),
        (gzip.compress(b"[1]", mtime=0), {"Content-Encoding": "gzip"}, None, [1]),
        (b"", {}, None, None),
        (b"", {}, {"type": "string"}, ""),
    ],
)
def test_results(bench, server, http, body, headers, output, expected):
    server.replies = [Reply(body, headers=headers)]
    assert bench.call(http(tool={"output": output} if output else {})) == expected


@pytest.mark.parametrize(
    ("reply", "kind", "retry_after", "message"),
    [
        (Reply({"error": "no such order"}, 404), "tool", None, '404 Not Found: {"error": "no such order"}'),
        (Reply(status=401), "auth", None, "401"),
        (Reply(status=429, headers={"Retry-After": "7"}), "rate_limit", 7, "429"),
        (Reply(status=503, headers={"Retry-After": formatdate(0, usegmt=True)}), "outage", 0, "503"),
        (Reply(status=500, headers={"Retry-After": "nan"}), "outage", None, "500"),
        (Reply(status=None), "outage", None, "connection"),
        (Reply(status=302, headers={"Location": "file:///x"}), "tool", None, "not valid"),
    ],
)
def test_failures(bench, server, http, reply, kind, retry_after, message):
    server.replies = [reply]
    failure = bench.failure(http("{{ env.SHOP }}/x?k={{ env.KEY }}", headers={"X-Key": "{{ env.KEY }}"}))
    assert (failure.kind, failure.retry_after) == (kind, retry_after)
    assert message in str(failure)
    assert "s3cret" not in str(failure) and "127.0.0.1" not in str(failure)


@pytest.mark.parametrize(("idempotent", "kind"), [(True, "tool"), (False, "outage")])
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(b"{", headers={"Content-Type": "application/json"}), "labelled as JSON, and is not"),
        (Reply(b"[" * 100_000, headers={"Content-Type": "application/json"}), "too deeply"),
        (Reply(b"\xff\xd8"), "not text"),
        (Reply(gzip.compress(b"[1]", mtime=0)[:-5], headers={"Content-Encoding": "gzip"}), "cut off"),
        (Reply(b"[1]", headers={"Content-Encoding": "br"}), "not as gzip"),
        (Reply(itertools.repeat(b"x" * 65536)), "over the limit"),
    ],
)
def test_an_answer_that_cannot_be_used(bench, server, http, reply, message, idempotent, kind):
    server.replies = [reply]
    failure = bench.failure(http(tool={"idempotent": idempotent}))
    assert (failure.kind, message in str(failure)) == (kind, True), failure


def test_a_server_that_is_down(bench, server, http):
    server.shutdown()
    server.socket.close()
    failure = bench.failure(http())
    assert (failure.kind, str(failure)) == (
        "outage",
        "the connection to the server failed (ConnectionRefusedError)",
    )


def test_a_compressed_answer_is_not_unpacked_past_the_limit(bench, server, http):
    tool = http()
    bench.call(tool)
    server.replies = [
        Reply(gzip.compress(bytes(50 * MAX_RESULT_BYTES)), headers={"Content-Encoding": "gzip"})
    ]
    tracemalloc.start()
    try:
        assert "over the limit" in str(bench.failure(tool))
        assert tracemalloc.get_traced_memory()[1] < 5 * MAX_RESULT_BYTES
    finally:
        tracemalloc.stop()


def test_a_dripping_answer_times_out(bench, server, http):
    server.replies = [Reply(time.sleep(0.02) or b"x" for _ in itertools.count())]
    assert bench.failure(http(tool={"timeout": 0.2})).kind == "timeout"


def test_many_calls_are_in_flight_together(bench, server, http):
    barrier = threading.Barrier(110, timeout=100)
    server.replies = [lambda request: Reply(barrier.wait())] * 110
    assert sorted(bench.call_together(http(), [{}] * 110)) == list(range(110))


def test_redirects_keep_headers_and_bodies_on_their_own_server(bench, server, http):
    post = http(method="POST", headers={"X-Key": "{{ env.KEY }}"})
    with serving() as other:
        away = {"Location": other.url + "/file"}
        server.replies = [Reply(status=307, headers={"Location": "/y"}), Reply(status=303, headers=away)]
        assert bench.call(post, a=1) == {"ok": True}
        server.replies = [Reply(status=307, headers=away)]
        assert "another server" in str(bench.failure(post, a=1))
    assert (server.requests[1].headers["X-Key"], server.requests[1].body) == ("s3cret+key", b'{"a": 1}')
    assert [(sent.method, sent.headers["X-Key"], sent.body) for sent in other.requests] == [
        ("GET", None, b"")
    ]


def test_a_redirect_loop_ends(bench, server, http):
    server.replies = [Reply(status=302, headers={"Location": "/x"})] * 9
    assert "more than 5 times" in str(bench.failure(http()))


def test_the_environments_proxy_is_used(bench, server, http, monkeypatch):
    with serving() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        bench.call(http())
    assert ([sent.target for sent in proxy.requests], server.requests) == ([server.url + "/x"], [])


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
@pytest.mark.parametrize(("status", "kind"), [(301, "tool"), (302, "outage")])
def test_a_request_with_an_effect_does_not_follow_301_or_302(bench, server, http, method, status, kind):
    server.replies = [Reply(status=status, headers={"Location": "/y"})]
    failure = bench.failure(http(method=method), amount=5)
    assert (failure.kind, f"answered {status}" in str(failure)) == (kind, True)
    assert [sent.method for sent in server.requests] == [method]


A, B = {"properties": {"a": {}}}, {"properties": {"b": {}}}


@pytest.mark.parametrize(
    ("schema", "query"),
    [
        ({"allOf": [A, B]}, "?a=1&b=2"),
        ({"anyOf": [A, {"oneOf": [B]}]}, "?a=1&b=2"),
        ({"$ref": "#/$defs/x", "$defs": {"x": {"allOf": [{"$ref": "#/$defs/a"}]}, "a": A}, **B}, "?a=1&b=2"),
        ({**A, "if": {"required": ["a"]}, "then": B}, "?a=1&b=2"),
        ({**A, "dependentSchemas": {"a": B}}, "?a=1&b=2"),
        ({**A, "required": ["b"]}, "?a=1&b=2"),
        ({"patternProperties": {"^[ab]$": {}}}, "?a=1&b=2"),
        ({}, "?a=1&b=2&c=3"),
        ({**A, "additionalProperties": {"type": "integer"}}, "?a=1&b=2&c=3"),
        ({"properties": {"a": B}, "not": {"properties": {"c": {"const": 0}}}}, "?a=1"),
        ({"properties": {}}, ""),
    ],
)
def test_a_get_sends_the_arguments_that_its_input_describes(bench, server, http, schema, query):
    bench.call(http(tool={"input": {"type": "object", **schema}}), a=1, b=2, c=3)
    assert server.requests[0].target == "/x" + query


def test_arguments_that_no_template_places_are_sent_too(bench, server, http):
    declared = {"input": {"type": "object", "properties": {"id": {}, "key": {}, "limit": {}}}}
    for tool in (
        http(ORDER, headers={"X-Key": "{{ args['key'] }}"}, tool=declared),
        http("{{ env.SHOP }}/x?{{ args | urlencode }}", tool=declared),
        http(ORDER, query={}, tool=declared),
    ):
        bench.call(tool, id=1, key=2, limit=3)
    targets = [sent.target for sent in server.requests]
    assert targets == ["/orders/1?limit=3", "/x?id=1&key=2&limit=3", "/orders/1"]


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("ISO-8859-1", "utf-8", "café"),
        ("us-ascii", "utf-8-sig", "café"),
        ("utf8mb4", "utf-8", "café"),
        ("utf-16", "utf-8", "café"),
        ("ISO-8859-1", "latin-1", "café"),
        ("utf-16le", "utf-16le", "tea"),
    ],
)
def test_json_is_utf_8_unless_it_cannot_be(bench, server, http, label, encoding, text):
    headers = {"Content-Type": f"application/json; charset={label}"}
    server.replies = [Reply(f'["{text}"]'.encode(encoding), headers=headers)]
    assert bench.call(http()) == [text]
