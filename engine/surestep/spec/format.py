"""The file format. These classes say which keys exist, judge the plain values, and give the JSON Schema."""

from typing import Annotated, Any, Literal, TypeAlias

from surestep.spec.keys import Expected, Keys, Nested, Quantity, fields_of, json_schema, key
from surestep.values import Json

DEFAULT_STEP_LIMIT = 1_000
MAX_SECONDS = 10**9


Text = Annotated[str, Expected("text")]
Name = Annotated[str, Expected("a name", minLength=1)]
PathText = Annotated[str, Expected("the path of a file", minLength=1)]
Flag = Annotated[bool, Expected("true or false")]
Count = Annotated[int, Quantity("a whole number, 0 or more", minimum=0)]
PositiveCount = Annotated[int, Quantity("a whole number, 1 or more", minimum=1)]
Seconds = Annotated[
    float, Quantity("a number of seconds, above 0 and at most 1e9", exclusiveMinimum=0, maximum=MAX_SECONDS)
]
Pause = Annotated[
    float | str,
    Quantity(
        "a number of seconds from 0 to 1e9, or a template that gives one", minimum=0, maximum=MAX_SECONDS
    ),
]
ItemName = Annotated[str, Expected("a name of letters, digits and `_`", pattern="^[A-Za-z_][A-Za-z0-9_]*$")]
ExitCode = Annotated[int, Expected("a whole number from 0 to 255", minimum=0, maximum=255)]
Bound = Annotated[Count | str, Quantity("a whole number, 0 or more, or an expression")]
Template: TypeAlias = str | float | bool
Expression: TypeAlias = str | bool
Schema: TypeAlias = str | dict[str, Any] | bool


class InlinePrompt(Keys):
    """A prompt that is written in the workflow."""

    text: Nested[Template] = key("The prompt, as a template.", ...)


Prompt: TypeAlias = str | InlinePrompt


class Rule(Keys):
    """A condition that the output must meet, beyond its schema."""

    check: Nested[Expression] = key("An expression that must be true. `output` is the value.", ...)
    message: Nested[Template] = key("What to say when the check fails. A model sees it in a repair.", ...)
    each: Nested[str] = key("An expression that gives a list: the check must hold for every `item`.")
    as_: ItemName = key("With `each`: the name of the item, in place of `item`.", alias="as")


class _Jump(Keys):
    goto: Name = key("The step to go to.")
    with_: Json = key("With `goto`: that step's whole `state`. Every string is a template.", alias="with")
    message: Nested[Template] = key("With `goto` to a prompt step: a user turn for it.")
    max: Bound = key("How often a run may go this way: a number, or an expression over `input` and `vars`.")
    fail: Nested[Template] = key("Fails the run with this message.")


class Route(_Jump):
    """Where a run goes after a step. It has one of `goto`, `end` and `fail`."""

    when: Nested[Expression] = key("An expression. The route is taken only if it is true.")
    after: Name = key("A tool of this step. The route is tried only right after that tool returns.")
    end: Json = key("Ends the run with this value. Every string is a template.")
    exit: ExitCode = key("With `end`: the exit code of `run` or `resume`, if the run is `completed`.")


class Policy(_Jump):
    """What happens when a step has no valid value. It has one of `value`, `skip`, `goto` and `fail`."""

    value: Json = key("The routes run on this value instead. Every string is a template.")
    skip: Annotated[Literal[True], Expected("true")] = key("Under `each`: leaves the item out.")


class Repair(Keys):
    """How a model is asked to correct an invalid reply."""

    attempts: Count = key("How many more times the model is asked.", 1)
    prompt: Nested[Prompt] = key("A file or `{text: ...}` that replaces the built-in request to correct.")


class Retry(Keys):
    """How a call is tried again after a time-out, a rate limit or an outage."""

    attempts: Count = key("How many more times the call is made.", 2)


class _Endpoint(Keys):
    model: Name = key("A LiteLLM model id, or `local/` and a hub id or folder. It is a template.")
    api_base: Text = key("The URL of the model's server. May read `env` and `vars`.")
    params: Nested[dict[str, Any]] = key("Settings such as `temperature`. May read `env` and `vars`.")


class Fallback(_Endpoint):
    """Another model to try. It inherits neither `api_base` nor `params`."""

    model: Name = key("The id of the model. It is a template.", ...)


class Embedder(_Endpoint):
    """An embedding model."""

    model: Name = key("The id of the model. May read `env` and `vars`.", ...)


class Shots(Keys):
    """Labelled rows that the model is shown as earlier turns."""

    from_: PathText = key(
        "The file of rows, in a format that `eval` reads. May read `vars`.", ..., alias="from"
    )
    count: Count = key("How many rows are shown.", 8)
    by: Nested[str] = key("An expression. The rows nearest to its text are shown. Without it, the first are.")
    embed: Nested[str | Embedder] = key("An embedding model that measures nearness. Without it, words do.")
    narrow: Annotated[float, Quantity("a number from 0 to 1", minimum=0, maximum=1)] = key(
        "Allows only the labels with this share of the support that the nearest rows give the likeliest.", 0
    )


class _ModelSettings(_Endpoint):
    fallback: Nested[list[str | Fallback] | str | Fallback] = key(
        "Models to try in turn after invalid output, a refusal or an outage."
    )
    mode: Annotated[
        Literal["auto", "prompted", "schema", "tool"], Expected("`auto`, `prompted`, `schema` or `tool`")
    ] = key("How the output is asked for. `auto` takes the strongest way that the model allows.", "auto")
    system: Nested[Prompt] = key("The system message: a file, or `{text: ...}`.")
    max_turns: PositiveCount = key("How many model turns the tool loop may take before it degrades.", 8)
    repair: Nested[Repair] = key("How the model is asked to correct an invalid reply.")


class _Policies(Keys):
    degrade: Nested[Policy] = key("What happens when there is no valid value. Without it, the run stops.")
    on_error: Nested[Policy] = key("What happens when a provider or tool fails. Without it, the run fails.")
    retry: Nested[Retry] = key(
        "Further tries of the step's own calls, after a time-out, a rate limit or an outage."
    )
    timeout: Seconds = key("Seconds to wait for a model, a tool or a person.")


class Defaults(_ModelSettings, _Policies):
    """Model settings and policies for every step. A step's own key replaces one whole."""


class AnyStep(_Policies):
    """The keys that every kind of step has."""

    description: Text = key("What the step is for.")
    output: Nested[Schema] = key("The JSON Schema of the step's value: a file, or inline.")
    rules: Nested[list[Rule]] = key("Conditions that the value must meet, beyond its schema.")
    routes: Nested[list[Route]] = key("Where to go next. The first match wins. With none, the run ends.")
    each: Nested[str] = key("An expression that gives a list. The step runs once for each `item`.")
    concurrency: PositiveCount = key("With `each`: how many items are worked on at a time.", 8)
    as_: ItemName = key("With `each`: the name of the item, in place of `item`.", alias="as")
    carry: Json = key(
        "With `each`: the first `carry`. Each item's output is the next, and the last is the step's."
    )


class _Choosing(Keys):
    choices: Nested[dict[str, str]] = key(
        "By field of the output, an expression that lists its allowed values, or `{value, description}`s."
    )


class PromptStep(_ModelSettings, _Choosing, AnyStep):
    """Asks a model."""

    prompt: Nested[Prompt] = key("The prompt: a file, or `{text: ...}`.", ...)
    message: Nested[Template] = key("A user turn, unless the incoming route gives one.")
    example: Json = key("A filled example of the output: inline, or a .json or .yaml file.")
    answer: Flag = key("Also asks for text for people, beside the value, and streams it.", False)
    tools: Nested[list[str]] = key("The names of the tools that the model may call.")
    chat: Flag = key("Talks with a person until the model gives its output or an `after` route fires.", False)
    memory: Name = key("Steps that name the same memory share one history.")
    attach: Nested[list[str] | str] = key("Images and PDFs, as paths or data URLs. Each is a template.")
    votes: PositiveCount = key("Takes this many samples, and gives the commonest valid value.")
    shots: Nested[Shots] = key("Labelled rows that the model is shown as earlier turns.")


class SetStep(AnyStep):
    """Computes a value, with no model."""

    set: Json = key("The value. Every string is a template.", ...)


class CallStep(AnyStep):
    """Calls one tool, with no model."""

    call: Name = key("The name of the tool.", ...)
    args: Nested[dict[str, Any] | str] = key("The tool's arguments. Every string is a template.")


class AskStep(_Choosing, AnyStep):
    """Waits for a person."""

    ask: Nested[Template] = key("The question, as a template.", ...)


class ReadStep(AnyStep):
    """Reads a file."""

    read: PathText = key(
        "The file's path, as a template. One that comes from data must lie under `files`.", ...
    )


class WaitStep(AnyStep):
    """Pauses, as between two polls."""

    wait: Pause = key("The seconds to pause for.", ...)


class WorkflowStep(AnyStep):
    """Runs another workflow."""

    workflow: PathText = key("The other workflow's file.", ...)
    args: Json = key("The other workflow's input. Every string is a template.")


class ParallelStep(AnyStep):
    """Runs branches at the same time."""

    parallel: "Nested[dict[str, Step]]" = key("The branches by name: steps without routes.", ...)


Step: TypeAlias = (
    PromptStep | SetStep | CallStep | AskStep | ReadStep | WaitStep | WorkflowStep | ParallelStep
)

STEP_KINDS: dict[str, type[AnyStep]] = {
    "prompt": PromptStep,
    "set": SetStep,
    "call": CallStep,
    "ask": AskStep,
    "read": ReadStep,
    "wait": WaitStep,
    "workflow": WorkflowStep,
    "parallel": ParallelStep,
}


class Http(Keys):
    """An HTTP request. Its templates read `args`, `env`, `run`, `vars` and `data`."""

    method: Annotated[
        str,
        Expected(
            "an HTTP method, such as GET or POST",
            pattern="^[A-Za-z]+$",
            examples=["GET", "POST", "PUT", "PATCH", "DELETE"],
        ),
    ] = key("The HTTP method.", "GET")
    url: Text = key("The URL. What a template prints into it is escaped.", ...)
    headers: Nested[dict[str, Template]] = key("The request's headers.")
    query: Nested[dict[str, Any] | str] = key("The parameters of the query string.")
    body: Json = key("A value that is sent as JSON. Every string is a template.")


class Mcp(Keys):
    """A tool of an MCP server. It has `command` or `url`. Its templates read `env`, `vars` and `data`."""

    command: Nested[list[Template]] = key("The server's program and its arguments.")
    env: Nested[dict[str, Template]] = key("With `command`: environment variables for the server.")
    url: Text = key("The URL of a streamable HTTP server.")
    headers: Nested[dict[str, Template]] = key("With `url`: headers for each request.")
    tool: Name = key("The tool's name on the server, if it differs.")


class Tool(Keys):
    """A tool. With no `python`, `http`, `command`, `mcp` or `workflow`, the embedding program supplies it."""

    description: Text = key("What the tool does. The model reads it.")
    python: Text = key("A function, as `file.py:function` or `package.module:function`.")
    http: Nested[Http] = key("An HTTP request.")
    command: Nested[list[Template]] = key("A program and its arguments. No shell reads them.")
    stdin: Nested[Template] = key("With `command`: the program's standard input.")
    env: Nested[dict[str, Template]] = key("With `command`: environment variables for the program.")
    mcp: Nested[Mcp] = key("A tool of an MCP server.")
    workflow: PathText = key("A workflow's file. The arguments are its input.")
    ok: Annotated[
        list[Annotated[int, Expected("", minimum=0, maximum=599)]],
        Expected("a list of exit codes or HTTP statuses", minItems=1),
    ] = key(
        "More exit codes or statuses that are no error. The result then has `status`, and `stdout` or `body`."
    )
    input: Nested[Schema] = key("The JSON Schema of the arguments: a file, or inline.")
    output: Nested[Schema] = key("The JSON Schema of the result: a file, or inline.")
    idempotent: Flag = key("Whether a second call does no harm, so that a call may be retried.", False)
    confirm: Flag = key("Whether a person must approve each call.", False)
    timeout: Seconds = key("Seconds to wait for the result.")


TOOL_SOURCES = ("python", "http", "command", "mcp", "workflow")


class Limits(Keys):
    """Caps on a whole run, repairs and sub-workflows included."""

    steps: PositiveCount = key("Visits to steps. The items of an `each` count as one.", DEFAULT_STEP_LIMIT)
    model_calls: Count = key("Calls to models.", 10_000)
    tokens: Count = key("Input and output tokens together.")
    cost: Annotated[float, Quantity("a number, 0 or more", minimum=0)] = key("US dollars.")
    seconds: Seconds = key("Running time, in seconds.")


class TypedData(Keys):
    """A data file with a schema."""

    file: PathText = key("The file.", ...)
    schema: Nested[Schema] = key("The JSON Schema of its content, or of one row: a file, or inline.")


class Profile(Keys):
    """Settings that `--profile` chooses. Each name replaces the workflow's own."""

    description: Text = key("What the profile is for.")
    vars: Nested[dict[str, Any]] = key("Other values for vars.")
    defaults: Nested[Defaults] = key("Other model settings and policies.")
    limits: Nested[Limits] = key("Other caps on a whole run.")
    tools: Nested[dict[str, Tool]] = key("Other keys for tools. A source replaces the tool's source.")


class Library(Keys):
    """What workflows share. Paths are relative to the file that names them."""

    version: Annotated[int, Expected("1", minimum=1, maximum=1)] = key("The version of the format.", 1)
    description: Text = key("What the file is for.")
    use: Nested[list[str]] = key("Libraries: files that bring vars, data, profiles, tools and defaults.")
    vars: Nested[dict[str, Any]] = key("Settings with their defaults, read as `vars.NAME`.")
    data: Nested[dict[str, str | TypedData]] = key("Files whose content is read as `data.NAME`.")
    profiles: Nested[dict[str, Profile]] = key("Sets of settings, by the name that `--profile` takes.")
    defaults: Nested[Defaults] = key("Model settings and policies for every step.")
    tools: Nested[dict[str, Tool]] = key("The tools, by name.")
    schema_: Text = key("For editors: where this format's JSON Schema lies.", alias="$schema")


class Workflow(Library):
    """A Surestep workflow. Paths are relative to the file that names them."""

    name: Name = key("The workflow's name. Without it, the file's name stands in.")
    description: Text = key("What the workflow is for.")
    input: Nested[Schema] = key("The JSON Schema of the run's input: a file, or inline.")
    output: Nested[Schema] = key("The JSON Schema of the run's result: a file, or inline.")
    limits: Nested[Limits] = key("Caps on a whole run.")
    files: Nested[list[str]] = key("The folders in which a path from data may lie, for `attach` and `read`.")
    start: Name = key("The first step. Without it, the run starts at the top.")
    steps: Nested[dict[str, Step]] = key("The steps, by name.", ...)


def format_schema(file: type[Keys] = Workflow) -> Json:
    """The JSON Schema of a workflow or library file, or of another kind."""
    schema = json_schema(file)
    if file is Workflow:
        # Libraries have this schema too, so `steps` is asked for only beside a workflow's own keys.
        needed = schema.pop("required")
        own = [name for name in fields_of(Workflow) if name not in (*fields_of(Library), *needed)]
        schema["dependentRequired"] = dict.fromkeys(own, needed)
    return schema
