"""What each provider answers 400 to, after its public documentation. It shares no code with the engine."""

import json
import re
from itertools import pairwise

NUMBER_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
LOGIC = {"oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas"}
COLLECTIONS = {
    "uniqueItems",
    "contains",
    "patternProperties",
    "propertyNames",
    "minProperties",
    "maxProperties",
    "prefixItems",
}
GEMINI_KEYWORDS = {
    *(
        "$id",
        "$defs",
        "$ref",
        "$anchor",
        "type",
        "format",
        "title",
        "description",
        "enum",
        "items",
        "prefixItems",
    ),
    *("minItems", "maxItems", "minimum", "maximum", "anyOf", "oneOf", "properties", "additionalProperties"),
    *("required", "propertyOrdering"),
}


class Refused(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refused(message)


def either_case(holder, name):
    return holder.get(name, holder.get(re.sub(r"_(.)", lambda match: match[1].upper(), name)))


def blocks_of(turn):
    content = turn["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def children(node):
    """Each subschema, with whether it is a level deeper in the value."""
    for key in ("items", "additionalProperties"):
        if isinstance(node.get(key), dict):
            yield node[key], True
    yield from (
        (child, True) for child in [*node.get("properties", {}).values(), *node.get("prefixItems", ())]
    )
    for key in ("anyOf", "oneOf", "allOf"):
        yield from ((child, False) for child in node.get(key, ()))


def walk(node, depth=1):
    if isinstance(node, dict):
        yield node, depth
        for child, deeper in children(node):
            yield from walk(child, depth + deeper)
        for child in node.get("$defs", {}).values():
            yield from walk(child)


def nodes(schema):
    return [node for node, _ in walk(schema)]


def is_recursive(root, node, seen=("#",), skip_optional=False):
    if not isinstance(node, dict):
        return False
    if ref := node.get("$ref"):
        return ref in seen or is_recursive(
            root, root["$defs"][ref.split("/")[-1]], (*seen, ref), skip_optional
        )
    if skip_optional:
        needed = {
            key: child for key, child in node.get("properties", {}).items() if key in node.get("required", ())
        }
        node = node | {"properties": needed, "additionalProperties": False}
    return any(is_recursive(root, child, seen, skip_optional) for child, _ in children(node))


def has_type(node, name):
    return name == node.get("type") or name in (
        node.get("type") if isinstance(node.get("type"), list) else ()
    )


def check_closed_subset(schema, banned, formats, where):
    for node in nodes(schema):
        require(not banned & node.keys(), f"{where}: {sorted(banned & node.keys())} is not permitted.")
        require(node.keys() & {"type", "anyOf", "allOf", "$ref"}, f"{where}: schema must have a 'type' key.")
        require(
            node.get("format") in (None, *formats), f"{where}: '{node.get('format')}' is not a valid format."
        )
        require(
            not re.search(r"\(\?<?[=!]|\\[1-9b]", node.get("pattern", "")), f"{where}: unsupported regex."
        )
        if has_type(node, "object"):
            require(
                node.get("additionalProperties") is False, f"{where}: 'additionalProperties' must be false."
            )


def check_openai_schema(schema):
    where = "Invalid schema for response_format"
    require(schema.get("type") == "object" and "anyOf" not in schema, f"{where}: the root must be an object.")
    check_closed_subset(schema, LOGIC | COLLECTIONS | {"allOf"}, FORMATS, where)
    for node, depth in walk(schema):
        require("$ref" not in node or len(node) == 1, f"{where}: $ref cannot have keywords.")
        require(not has_type(node, "array") or "items" in node, f"{where}: array schema missing items.")
        if has_type(node, "object"):
            require(
                set(node.get("required", ())) == set(node["properties"]),
                f"{where}: 'required' must list every key.",
            )
            require(depth <= 10, f"{where}: {depth} levels of nesting exceeds limit of 10.")
    require(
        sum(len(node.get("properties", ())) for node in nodes(schema)) <= 5000,
        f"{where}: too many properties.",
    )
    require(
        sum(len(node.get("enum", ())) for node in nodes(schema)) <= 1000, f"{where}: too many enum values."
    )


def check_anthropic_schema(schema):
    where = "output_format.schema"
    banned = LOGIC | COLLECTIONS | NUMBER_BOUNDS | {"minLength", "maxLength", "maxItems"}
    check_closed_subset(schema, banned, FORMATS | {"uri"}, where)
    require(not is_recursive(schema, schema), f"{where}: recursive schemas are not supported.")
    optional = unions = 0
    for node in nodes(schema):
        require(node.get("minItems", 0) <= 1, f"{where}: 'minItems' other than 0 or 1 is not supported.")
        require(
            "anyOf" not in node or not node.keys() & {"type", "properties"},
            f"{where}: 'anyOf' must stand alone.",
        )
        require(
            not any(isinstance(value, dict | list) for value in node.get("enum", ())),
            f"{where}: complex enum.",
        )
        optional += len(node.get("properties", {}).keys() - set(node.get("required", ())))
        unions += "anyOf" in node or isinstance(node.get("type"), list)
    require(optional <= 24 and unions <= 16, "Schema is too complex for compilation.")


def check_gemini_schema(schema):
    nothing = "Request contains an invalid argument."
    require(sum("maxItems" in node and "prefixItems" not in node for node in nodes(schema)) <= 1, nothing)
    for node in nodes(schema):
        require(node.keys() <= GEMINI_KEYWORDS, nothing)
        require("$ref" not in node or all(key.startswith("$") for key in node), nothing)
        require(all(type(value) in (str, int, float) for value in node.get("enum", ())), nothing)
    for name, node in [("", schema), *schema.get("$defs", {}).items()]:
        require(
            not is_recursive(schema, node, (f"#/$defs/{name}", "#"), skip_optional=True),
            "ref loop of required fields",
        )


def check_tools(request):
    for name, parameters in request.tools.items():
        require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), f"Invalid tool name '{name}'.")
        require(
            parameters.get("type") == "object", f"Invalid schema for function '{name}': it must be an object."
        )
        require(
            not parameters.keys() & {"anyOf", "oneOf", "allOf"},
            f"Invalid schema for function '{name}': a union at the top.",
        )
    require(request.tools or not request.forced, "'tool_choice' is only allowed when 'tools' are specified.")


def check_answers(turns):
    """Each turn is (ids that it calls, ids that it answers, whether it has anything else)."""
    waiting = []
    for calls, answers, has_more in turns:
        for answer in answers:
            require(
                answer in waiting, f"messages: the result {answer} answers no call of the turn before it."
            )
            waiting.remove(answer)
        require(calls or answers or has_more, "messages: a turn must not be empty.")
        require(not (waiting and (calls or has_more)), f"messages: the calls {waiting} have no result.")
        waiting += calls
    require(not waiting, f"messages: the calls {waiting} have no result.")


def check_alternation(request):
    roles = [message["role"] for message in request.messages]
    roles = roles[1:] if roles[:1] == ["system"] else roles
    require("system" not in roles, "messages: a system message must be the first and only one.")
    require(roles[:1] == ["user"], "messages: a conversation must start with a user turn.")
    require(roles[-1] != "assistant", "messages: a conversation must not end with an assistant turn.")
    require(
        not any(this == after != "tool" for this, after in pairwise(roles)),
        "messages: roles must alternate.",
    )


def check_openai(request, signatures):
    check_alternation(request)
    check_tools(request)
    turns = []
    for turn in request.body["messages"]:
        require(
            not turn.keys() & {"thinking_blocks", "provider_specific_fields"}, "messages: unknown property."
        )
        calls = turn.get("tool_calls", ())
        for call in calls:
            require(len(call["id"]) <= 40, "messages: the id of a call is longer than 40 characters.")
            try:
                json.loads(call["function"]["arguments"])
            except ValueError:
                raise Refused("messages: the arguments of a call are not JSON.") from None
        answers = [turn["tool_call_id"]] if turn["role"] == "tool" else []
        turns.append(([call["id"] for call in calls], answers, not answers and turn.get("content")))
    check_answers(turns)
    for name, parameters in request.tools.items():
        lists = [node for node in nodes(parameters) if has_type(node, "array")]
        require(
            all("items" in node for node in lists),
            f"Invalid schema for function '{name}': array schema missing items.",
        )
    wanted = request.body.get("response_format", {})
    require(
        wanted.get("type") != "json_object" or "json" in request.text.lower(),
        "messages must contain the word 'json'.",
    )
    if wanted.get("json_schema", {}).get("strict"):
        check_openai_schema(request.schema)


def check_anthropic(request, signatures):
    check_alternation(request)
    check_tools(request)
    turns = []
    for turn in request.body["messages"]:
        blocks = blocks_of(turn)
        calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        answers = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        turns.append((calls, answers, len(blocks) > len(answers)))
        require(
            all(block["text"].strip() for block in blocks if block["type"] == "text"), "messages: blank text."
        )
        require(
            all(block["signature"] for block in blocks if block["type"] == "thinking"),
            "messages: invalid signature.",
        )
        for call in calls:
            require(re.fullmatch(r"[\w-]+", call, re.ASCII), "messages: invalid id.")
            require(
                signatures.get(call) in (None, blocks[0]), "messages: thinking blocks cannot be modified."
            )
    check_answers(turns)
    thinks = request.body.get("thinking", {}).get("type") == "enabled"
    require(not (thinks and request.forced), "Thinking may not be enabled when tool_choice forces tool use.")
    if request.schema:
        check_anthropic_schema(request.schema)


def check_gemini(request, signatures):
    check_alternation(request)
    turns = []
    for turn in request.body["contents"]:
        calls, answers = [], []
        for part in turn["parts"]:
            if call := either_case(part, "function_call"):
                calls.append(call["name"])
                is_first = len(calls) == 1  # Only the first of parallel calls is signed.
                signature = signatures.get(json.dumps([call["name"], call["args"]])) if is_first else None
                require(
                    signature in (None, either_case(part, "thought_signature")),
                    "A call is missing its thought_signature.",
                )
            if answer := either_case(part, "function_response"):
                answers.append(answer["name"])
        turns.append((calls, answers, len(turn["parts"]) > len(answers)))
    check_answers(turns)
    for tool in request.body.get("tools", ()):
        for function in either_case(tool, "function_declarations"):
            for node in nodes(function.get("parameters")):
                unknown = node.keys() & (LOGIC | {"$ref", "$defs", "const", "additionalProperties", "allOf"})
                require(
                    not unknown,
                    f"Unknown name {sorted(unknown)} at 'tools[0].function_declarations[0].parameters'",
                )
    if request.schema:
        mixes = not request.tools or not re.match(r"gemini-[12]", request.model)
        require(mixes, "Function calling with a response mime type: 'application/json' is unsupported")
        check_gemini_schema(request.schema)


def check_ollama(request, signatures):
    check_alternation(request)
    for node in nodes(request.schema):
        pattern = node.get("pattern", "^$")
        require(pattern.startswith("^") and pattern.endswith("$"), "invalid JSON schema in format")
    for turn in request.body["messages"]:
        arguments = [call["function"]["arguments"] for call in turn.get("tool_calls", ())]
        require(
            all(isinstance(value, dict) for value in arguments), "cannot unmarshal the arguments of a call"
        )
