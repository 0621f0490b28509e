"""Seeded generators of schemas, of values for them, and of the text that a careless model would write.

The schemas keep to what jsonschema judges soundly, so that it can be the oracle.
"""

import json

from jsonschema import Draft202012Validator

KEYS = ["name", "count", "tags", "note", "unit price", "größe", "items", "next"]
TEXTS = [
    "oak",
    "it's late",
    'say "hi"',
    "https://example.com/a//b",
    "{not: json}",
    "[1, 2",
    "```sh",
    "<think>x</think>",
    "line\nbreak",
    "back\\slash",
    "“grün” 🌿",
    "True",
    "007",
    "{{ 7*7 }}",
    "a, ]",
]


def oracle_accepts(schema, value):
    return Draft202012Validator(schema).is_valid(value)


def random_schema(rng, *, defaults=False):
    """Usually an object. With `defaults`, some optional properties have one."""
    schema = _object(rng, 3, defaults) if rng.random() < 0.75 else _node(rng, 3, defaults)
    if "properties" in schema and rng.random() < 0.15:
        schema["properties"]["children"] = {"type": "array", "items": {"$ref": "#"}}
    if "properties" in schema and rng.random() < 0.2:
        schema["$defs"] = {"shared": _node(rng, 1, defaults)}
        schema["properties"]["shared"] = {"$ref": "#/$defs/shared"}
    return schema


def _node(rng, depth, defaults):
    kind = rng.choice(["scalar"] * 4 + ["object", "array", "map", "union", "nullable"]) if depth else "scalar"
    if kind == "object":
        return _object(rng, depth, defaults)
    if kind == "array":
        bounds = rng.choice([{}, {"minItems": 1}, {"maxItems": 3}])
        return {"type": "array", "items": _node(rng, depth - 1, defaults), **bounds}
    if kind == "map":
        return {"type": "object", "additionalProperties": _node(rng, depth - 1, defaults)}
    if kind == "nullable":
        return {"anyOf": [_node(rng, depth - 1, defaults), {"type": "null"}]}
    if kind == "union":
        branches = [_object(rng, depth, defaults) for _ in range(2)]
        for tag, branch in zip(("cat", "dog"), branches, strict=True):
            branch["properties"]["kind"] = {"const": tag}
            branch["required"].append("kind")
        return {rng.choice(["anyOf", "oneOf"]): branches}
    return rng.choice(
        [
            {"type": "string"},
            {"type": "string", "minLength": 2, "maxLength": 30, "description": "A few words"},
            {"type": "string", "enum": ["low", "medium", "high"]},
            {"type": "integer"},
            {"type": "integer", "minimum": 1, "maximum": 5},
            {"type": "number", "minimum": 0, "maximum": 1},
            {"type": "boolean"},
            {"type": ["integer", "null"]},
        ]
    )


def _object(rng, depth, defaults):
    properties = {key: _node(rng, depth - 1, defaults) for key in rng.sample(KEYS, rng.randint(1, 4))}
    required = [key for key in properties if rng.random() < 0.6]
    for key, node in properties.items():
        if defaults and key not in required and rng.random() < 0.6:
            node["default"] = valid_instance(rng, node)
    closed = rng.choice([{}, {"additionalProperties": False}])
    return {"type": "object", "properties": properties, "required": required, **closed}


def valid_instance(rng, schema, root=None, depth=0):
    """A value for a schema that `random_schema` made."""
    root = root or schema

    def inner(node):
        return valid_instance(rng, node, root, depth + 1)

    if "$ref" in schema:
        return inner(root if schema["$ref"] == "#" else root["$defs"]["shared"])
    if "const" in schema or "enum" in schema:
        return rng.choice(schema.get("enum") or [schema["const"]])
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return inner(rng.choice(branches))
    kind = rng.choice(schema["type"]) if isinstance(schema["type"], list) else schema["type"]
    if "properties" in schema:
        keys = [key for key in schema["properties"] if key in schema["required"] or rng.random() < 0.6]
        return {key: inner(schema["properties"][key]) for key in keys}
    if kind == "object":
        return {key: inner(schema["additionalProperties"]) for key in rng.sample(KEYS, rng.randint(0, 2))}
    if kind == "array":
        fewest = schema.get("minItems", 0)
        return [inner(schema["items"]) for _ in range(rng.randint(fewest, 2 if depth < 4 else fewest))]
    return {
        "string": rng.choice(TEXTS),
        "integer": rng.randint(schema.get("minimum", -(10**20)), schema.get("maximum", 10**20)),
        "number": round(rng.random(), 3),
        "boolean": rng.random() < 0.5,
        "null": None,
    }[kind]


def damaged(rng, value):
    """The value with one part changed, which often makes it invalid."""
    if isinstance(value, dict) and value and rng.random() < 0.85:
        key = rng.choice(list(value))
        if rng.random() < 0.2:
            return {name: member for name, member in value.items() if name != key}
        return {**value, key: damaged(rng, value[key])}
    if isinstance(value, list) and value and rng.random() < 0.85:
        return [*value[:-1], damaged(rng, value[-1])]
    return rng.choice(
        [None, True, 7, 6.5, -1, "HIGH", "42", "", [], {}, json.dumps(value), {"result": value}]
    )


def sloppy_text(rng, value):
    """A reply whose one reading is the value."""
    body = rng.choice([json.dumps(value), json.dumps(value, indent=2), repr(value), _loose(rng, value)])
    frames = ["%s", "\ufeff %s\n", "```json\n%s\n```", "Here it is:\n```\n%s\n```\nAnything else?"]
    if isinstance(value, dict | list):
        frames += ["Sure! See {below}: %s That's all.", "```json\n%s", "```sh\necho {a} [\n```\n%s"]
    reasoning = rng.choice(["", "", '<think>Perhaps {"count": [1</think>\n', "Let me see.\n</think>\n"])
    return reasoning + rng.choice(frames) % body


def _loose(rng, value):
    if isinstance(value, dict):
        keys = [key if key.isidentifier() and rng.random() < 0.5 else json.dumps(key) for key in value]
        parts = [f"{key}: {_loose(rng, member)}" for key, member in zip(keys, value.values(), strict=True)]
    elif isinstance(value, list):
        parts = [_loose(rng, item) for item in value]
    else:
        return rng.choice([json.dumps(value, ensure_ascii=False), repr(value)])
    body = rng.choice([", ", ", // it's fine\n", ", /* ] */ "]).join(parts)
    body += rng.choice(["", ","]) if parts else ""
    return f"{{{body}}}" if isinstance(value, dict) else f"[{body}]"
