"""The schema that an example stands for."""

from surestep.values import Json

_EXAMPLE_TYPES = {
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def schema_of(examples: list[Json]) -> Json:
    """The schema of values that stand in the same place, such as the items of a list."""
    if not examples or None in examples:
        return {}
    by_type: dict[str, list[Json]] = {}
    for example in examples:
        by_type.setdefault(_EXAMPLE_TYPES[type(example)], []).append(example)
    options = [{"type": name, **_infer_parts(name, group)} for name, group in by_type.items()]
    return options[0] if len(options) == 1 else {"anyOf": options}


def _infer_parts(type_name: str, examples: list[Json]) -> dict[str, Json]:
    if type_name == "array":
        return {"items": schema_of([item for example in examples for item in example])}
    if type_name != "object":
        return {}
    members: dict[str, list[Json]] = {}
    for example in examples:
        for key, member in example.items():
            members.setdefault(key, []).append(member)
    return {
        "properties": {key: schema_of(group) for key, group in members.items()},
        "required": [key for key, group in members.items() if len(group) == len(examples)],
    }
