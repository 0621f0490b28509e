"""The schemas of generated workflows, and random values that are valid for them."""


def shape(required, **optional):
    return {"type": "object", "required": list(required), "properties": required | optional}


TEXT = {"type": "string"}
COUNT = {"type": "integer", "minimum": 0, "maximum": 3}
LINE = shape({"sku": TEXT, "price": {"type": "number"}}, off=COUNT)
RECORD = shape(
    {
        "kind": {"enum": ["a", "b", "c"]},
        "ok": {"type": "boolean"},
        "size": COUNT,
        "name": TEXT,
        "owner": {"type": ["string", "null"]},
        "either": {"type": ["string", "integer"]},
        "lines": {"type": "array", "items": LINE},
        "prices": {"type": "object", "additionalProperties": COUNT},
        "act": {
            "oneOf": [
                shape({"type": {"const": "pay"}, "amount": COUNT, "what": COUNT}),
                shape({"type": {"const": "say"}, "body": TEXT, "what": TEXT}),
            ]
        },
    },
    note=TEXT,
    extra=shape({"level": COUNT}, label=TEXT),
)


def sample(schema, random):
    if "oneOf" in schema:
        return sample(random.choice(schema["oneOf"]), random)
    if "type" not in schema:
        return random.choice(schema.get("enum") or [schema["const"]])
    kind = schema["type"] if isinstance(schema["type"], str) else random.choice(schema["type"])
    if kind == "array":
        return [sample(schema["items"], random) for _ in range(random.choice([0, 0, 1, 2, 3]))]
    if kind == "object":
        properties = schema.get("properties") or dict.fromkeys("ab", schema["additionalProperties"])
        keys = [key for key in properties if key in schema.get("required", ()) or random.random() < 0.5]
        return {key: sample(properties[key], random) for key in keys}
    scalars = {"null": [None], "boolean": [True, False], "integer": [0, 1, 2, 3], "number": [-1, 0, 0.5, 2]}
    return random.choice(scalars.get(kind, ["", "a", "b", "note"]))
