"""Data is changed only to hide a real secret."""

import pytest

from surestep.adapters.masking import MaskedStream, Secrets
from surestep.model import Chunk, ModelReply, ToolCall
from surestep.testing import ScriptedModel

KEY = "sk-proj-a1b2c3d4e5f6g7h8"


@pytest.fixture
def echoed(flow, monkeypatch):
    """What a run makes of a tool's result, where the tool's definition reads one variable."""

    def echoed(source, name, value, result):
        monkeypatch.setenv(name, value)
        source = source.replace("VALUE", f"{{{{ env.{name} }}}}")
        workflow = flow(f"tools: {{ask: {{{source}}}}}\nsteps: {{say: {{call: ask}}}}")
        run = workflow.run(tools={"ask": lambda: result})
        assert run.error is None
        return run.structured or run.raw_answer

    return echoed


IN_ENV = "command: [echo], env: {SETTING: 'VALUE'}"


def with_header(name):
    return f"http: {{url: 'http://127.0.0.1/a', headers: {{{name}: 'VALUE'}}}}"


@pytest.mark.parametrize(
    ("source", "name", "value"),
    [
        (IN_ENV, "STAGE", "production"),
        (IN_ENV, "MAX_TOKENS", "100000"),
        (IN_ENV, "AUTH", "off"),
        (IN_ENV, "SHOP_USE_AUTH", "yes"),
        (IN_ENV, "SKIP_AUTH", "never"),
        (IN_ENV, "TOKEN_PRICE", "5"),
        (IN_ENV, "CUSTOMER", "cus_9s6XKzkNRiz8i3Abcdefg"),
        (IN_ENV, "BUILD", "3f2a9c1d4e5b6a7f8091a2b3c4d5e6f708192a3b"),
        (IN_ENV, "SORT_KEY", "created_at"),
        (IN_ENV, "TOKEN_URL", "https://login.example/oauth2/token"),
        (IN_ENV, "MODEL", "hosted_vllm/Meta-Llama-3.1-70B-Instruct"),
        (IN_ENV, "COMMIT_SHA", "5d49aac3f1b2c4d5e6f708192a3b4c5d6e7f8091"),
        (with_header("X-Region"), "WHERE", "eu-west-1"),
        ("http: {url: 'VALUE/orders'}", "SHOP", "https://shop.example/v1"),
        ("http: {url: 'http://127.0.0.1/a?stage=VALUE'}", "WHERE", "production"),
    ],
)
def test_a_setting_is_left_alone(echoed, source, name, value):
    assert echoed(source, name, value, value) == value


@pytest.mark.parametrize(
    ("source", "name", "value"),
    [
        (with_header("Authorization"), "SHOP", "abc"),
        (with_header("X-Shop"), "SHOP", "sesame"),
        ("http: {url: 'http://me:VALUE@127.0.0.1/a'}", "SHOP", "sesame"),
        ("http: {url: 'http://127.0.0.1/a?api_key=VALUE'}", "SHOP", "sesame"),
        ("http: {url: 'http://127.0.0.1/a', query: {token: 'VALUE'}}", "SHOP", "sesame"),
        ("command: [echo, -v, --password, 'VALUE']", "SHOP", "sesame"),
        ("command: [echo, -H, 'Authorization: Bearer VALUE']", "SHOP", "sesame"),
        ("command: [echo], env: {PGPASSWORD: 'VALUE'}", "SHOP", "sesame"),
        (IN_ENV, "DB_PASSWORD", "x9"),
        (IN_ENV, "SECRET_KEY_BASE", "opensesame"),
        (IN_ENV, "SHOPAPIKEY", "sesame"),
        (IN_ENV, "TOKEN_OF_TENANT", "sesame"),
        (IN_ENV, "SHOP", KEY),
        (IN_ENV, "SHOP", "Zq8rT2mX9vLp4KdW7nYc3B"),
    ],
)
def test_a_secret_is_known_by_its_use_name_or_shape(echoed, source, name, value):
    assert echoed(source, name, value, f"It is {value}.") == f"It is [env.{name}]."


def test_of_a_url_only_the_password_is_hidden(echoed):
    url = "postgresql://shop:s3same@db.example/orders"
    assert echoed(IN_ENV, "DATABASE", url, url) == "postgresql://shop:[env.DATABASE]@db.example/orders"


@pytest.mark.parametrize(
    ("value", "honest"), [("cat", ["category", "concat"]), ("42", ["1425", "3.42", "42.5", 420, 4.2])]
)
def test_a_short_secret_garbles_nothing_that_merely_contains_it(echoed, value, honest):
    assert echoed(IN_ENV, "MY_PIN", value, [*honest, value]) == [*honest, "[env.MY_PIN]"]


def test_a_providers_key_that_a_model_repeats_is_hidden_everywhere(flow, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    call = ModelReply(tool_calls=(ToolCall("", "note", f'{{"text": "{KEY}"}}'),), native={"thought": KEY})
    model, events, noted = ScriptedModel([call, f'Yours is {KEY}, sk\n```json\n{{"n": 1}}\n```']), [], []
    workflow = flow("""
        tools: {note: {description: Notes, input: {type: object, properties: {text: {type: string}}}}}
        steps: {say: {prompt: {text: Hi}, tools: [note], answer: true, output: COUNT}}
    """)
    result = workflow.run(
        model=model, tools={"note": lambda text: noted.append(text)}, on_event=events.append
    )
    streamed = "".join(event.text for event in events if event.type == "answer_delta")
    assert result.raw_answer == streamed == "Yours is [env.OPENAI_API_KEY], sk"
    assert noted == ["[env.OPENAI_API_KEY]"] and KEY not in str(events)


@pytest.mark.parametrize("size", range(1, 12))
def test_a_stream_is_masked_as_its_whole_text_is(size):
    secrets = Secrets({KEY: "[env.A]", "cat": "[env.B]", "42": "[env.C]", KEY[:12]: "[env.D]"})
    text = f"concat {KEY}{KEY[:14]} category cat, 42.5 3.42 42. {KEY[:9]} cat"
    heard = []
    stream = MaskedStream(secrets, heard.append)
    for start in range(0, len(text), size):
        stream.feed(Chunk(text[start : start + size]))
    stream.flush()
    expected = f"concat [env.A][env.D]c3 category [env.B], 42.5 3.42 [env.C]. {KEY[:9]} [env.B]"
    assert "".join(chunk.text for chunk in heard) == secrets.mask(text) == expected
