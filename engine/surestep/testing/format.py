"""The format of a `*.test.yaml` file. Recordings are stored in it, so a key keeps its meaning for good."""

from typing import Annotated, Any, Literal, TypeAlias, get_args

from surestep.errors import ErrorKind, Feature
from surestep.spec.format import Count, Flag, Limits, Name, PathText, Text
from surestep.spec.keys import Expected, Keys, Nested, key
from surestep.values import Json
from surestep.wording import listed

VERSION = 1
MOST_TIMES = 10_000

Yes = Annotated[Literal[True], Expected("true")]
Amount = Annotated[float, Expected("a number, 0 or more", minimum=0)]
Times = Annotated[int, Expected(f"a whole number from 1 to {MOST_TIMES:,}", minimum=1, maximum=MOST_TIMES)]
OptionalText = Annotated[str | None, Expected("text or null")]


class Form(Keys):
    times: Times = key("Stands for this many entries in a row.", 1)
    value: Json = key("A value, whatever its keys.", alias="$value")


class _Fallible(Form):
    error: Annotated[ErrorKind, Expected(listed(get_args(ErrorKind)))] = key(
        "The call fails with this kind of error.", alias="$error"
    )
    message: Text = key("With `$error`: what it says.")
    retry_after: Amount = key("With `$error`: the seconds to wait that it asks for.")


class Call(Keys):
    """A model's call of a tool."""

    tool: Text = key("The tool's name.", ...)
    args: Json = key("The arguments: a mapping, or text as the model wrote it.")


class Usage(Keys):
    """What a reply cost."""

    takes_vars = False

    input_tokens: Count = key("The tokens of the request.", 0)
    output_tokens: Count = key("The tokens of the reply.", 0)
    cost: Amount = key("US dollars.")


class ReplyForm(_Fallible):
    """A reply that is more than text or a value. It has one key that starts with `$`."""

    raw: Text = key("Raw text, as the model wrote it.", alias="$text")
    call: Name = key("The model calls this tool.", alias="$call")
    calls: Nested[list[Call]] = key("The model calls these tools in one turn.", alias="$calls")
    cut_off: Text = key("The reply breaks off after this text.", alias="$cut_off")
    refusal: Text = key("The model refuses, with this text.", alias="$refusal")
    args: Json = key("With `$call`: the arguments.")
    text: Text = key("With `$value`, `$call` or `$calls`: what the model says beside it.", "")
    confidence: Annotated[float | None, Expected("a number from 0 to 1, or null", minimum=0, maximum=1)] = (
        key("What its token probabilities come to. Null if none come.", 1)
    )
    unsupported: Annotated[Feature, Expected(listed(get_args(Feature)))] = key(
        "With `$error`: the provider refuses this feature, and is asked again without it."
    )
    model: Text = key("The name of the model.", "scripted")
    mode: Annotated[Literal["prompted", "schema", "tool"], Expected("`prompted`, `schema` or `tool`")] = key(
        "How the model was asked. Without it, the step's `mode`."
    )
    native_tools: Flag = key("Whether the model has tool calls of its own.", True)
    usage: Nested[Usage] = key("What the reply cost.")
    request: Text = key("What is new in the request that this replies to. The case fails if it differs.")


class ResultForm(_Fallible):
    """What a tool gives. It has `$value` or `$error`."""


class AnswerForm(Form):
    """What a person does. It has one key that starts with `$`."""

    decline: Yes = key("The person declines.", alias="$decline")
    timeout: Yes = key("The step's `timeout` passes.", alias="$timeout")
    pending: Yes = key("This wait stays open.", alias="$pending")


class Signature(Keys):
    """What a function or an MCP server says about a tool."""

    description: Text = key("What the tool does.")
    input: Json = key("The JSON Schema of the arguments.")
    output: Json = key("The JSON Schema of the result.")


class Expect(Keys):
    """What must be true when the run has ended, or waits."""

    status: Annotated[
        Literal["completed", "degraded", "failed", "waiting"],
        Expected("`completed`, `degraded`, `failed` or `waiting`"),
    ] = key("The run's status.")
    path: Annotated[list[str], Expected("a list of step names")] = key("Every step visited, in order.")
    structured: Json = key("The run's value. Keys that are not named here may be there too.")
    exit: Annotated[int | None, Expected("a whole number or null")] = key("The `exit` of the last route.")
    raw_answer: OptionalText = key("The whole of the latest text for people.")
    stopped_at: OptionalText = key("The step where the run stopped short.")
    rejected: OptionalText = key("The whole of the reply that it stopped on.")
    error: OptionalText = key("A part of the run's error.")
    warnings: Annotated[list[str], Expected("a list of texts")] = key("A part of each warning, in order.")
    waiting: Annotated[list[dict[str, Any]], Expected("a list of mappings")] = key("The open waits.")
    usage: Annotated[dict[str, Any], Expected("a mapping")] = key("Such as `{model_calls: 2}`.")
    confidence: Annotated[dict[str, float], Expected("a mapping of steps to numbers")] = key(
        "By step: its latest `confidence`."
    )
    events: Nested[list[str | dict[str, Any]]] = key(
        "Events that occur in this order, each a type or some of its fields. `{$not: ...}` must never occur."
    )
    calls: Nested[dict[str, list[Any]]] = key("By tool: the arguments of every call, in order.")
    prompts: Nested[dict[str, str | list[str | dict[str, str]]]] = key(
        "By step: texts that one of its requests has. `{$not: TEXT}` is in none."
    )


Plain: TypeAlias = str | float | bool | list[Any] | dict[str, Any] | None


class Shot(Keys):
    """A labelled row that a step is shown."""

    row: Annotated[int, Expected("a whole number, 1 or more", minimum=1)] = key("Its number in the file.", 1)
    similarity: Annotated[float, Expected("a number from 0 to 1", minimum=0, maximum=1)] = key(
        "How near it is."
    )
    columns: Annotated[dict[str, Any], Expected("a mapping")] = key(
        "What the prompt reads, as in `{input: {text: ...}}`.", ...
    )
    output: Json = key("Its labels, as an output of the step.", ...)


_LabelSupport = Annotated[
    list[Any], Expected("`[label, number]`", prefixItems=[{}, {"type": "number"}], minItems=2, maxItems=2)
]


class WeighedShots(Keys):
    """The rows that a step is shown, with what the nearest rows say of each label."""

    rows: Nested[list[Shot]] = key("The nearest first.", ...)
    support: Annotated[dict[str, list[_LabelSupport]], Expected("lists of `[label, number]`, by field")] = (
        key("By field, pairs of a label and its support, the strongest first.", ...)
    )


class Case(Keys):
    """One run, with all that the world says to it."""

    name: Name = key("What the case shows.", ...)
    recorded: Text = key("A recording's fingerprint. While it matches, recording again replaces the case.")
    input: Json = key("The run's input.")
    profile: Name = key("The workflow's profile for this run.")
    vars: Nested[dict[str, Any]] = key("Other values for the workflow's vars.")
    run_id: Name = key("`run.id`.", "test")
    now: Nested[str | list[str]] = key("`run.now`, or each reading of the clock in turn.")
    limits: Nested[Limits] = key("Replaces the workflow's limits.")
    order: Annotated[list[str], Expected("a list of visits")] = key(
        "The order in which items and branches finish, by the `visit` of their events."
    )
    live: Annotated[list[str], Expected("a list of tool names")] = key("Tools that really run.")
    signatures: Nested[dict[str, Signature | ResultForm | list[Signature | ResultForm]]] = key(
        "By tool: what its function or server would say about it."
    )
    replies: Nested[dict[str, list[ReplyForm | Plain]]] = key("By step: the model's replies, in order.")
    reads: Nested[dict[str, list[ResultForm | Plain]]] = key(
        "By `read` step: its files' contents, in order. Without any, it reads the disk."
    )
    shots: Nested[dict[str, list[list[Shot] | WeighedShots | ResultForm]]] = key(
        "By step: the rows of each visit, the nearest first. Without any, they are picked by words."
    )
    tools: Nested[dict[str, list[ResultForm | Plain]]] = key("By tool: its results, in order.")
    answers: Nested[dict[str, list[AnswerForm | Plain]]] = key("By step: what people say, in order.")
    expect: Nested[Expect] = key("What must be true at the end.")


class CaseFile(Keys):
    """Test cases for a Surestep workflow."""

    version: Annotated[
        int, Expected(f"{VERSION} (a later one needs a later Surestep)", minimum=1, maximum=VERSION)
    ] = key("The version of the format.", 1)
    workflow: PathText = key("The workflow's file, relative to this one.", ...)
    cases: Nested[list[Case]] = key("The cases.", ...)
