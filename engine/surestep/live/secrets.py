"""Keeps `env` values out of all that comes back from the world."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from urllib.parse import quote, quote_plus

from surestep.expr import Template, Value
from surestep.spec.compiled import ModelSettings, ToolSource
from surestep.values import Json, dump_json

SHORTEST_SECRET = 6
"""A shorter value, such as `eu` or `1`, is a setting, and masking it would garble honest text."""


def templates_of(part: ModelSettings | ToolSource) -> Iterator[Template]:
    for field in fields(part):
        held = getattr(part, field.name)
        members = held.values() if isinstance(held, Mapping) else held if isinstance(held, tuple) else [held]
        for member in members:
            if isinstance(member, Template):
                yield member
            elif isinstance(member, Value):
                yield from member.templates()


class Secrets:
    def __init__(
        self,
        templates: Iterable[Template],
        env: Mapping[str, str],
        also: Iterable[str] = (),
        api_key: str | None = None,
    ) -> None:
        """`also` names variables that no template reads."""
        names = {*also, *(name for template in templates for name in template.env_names)}
        masks = {
            spelling: f"[env.{name}]"
            for name in sorted(names)
            if len(value := env.get(name, "").strip()) >= SHORTEST_SECRET
            for spelling in (value, quote(value, safe=""), quote_plus(value), dump_json(value)[1:-1])
        }
        if api_key:
            masks[api_key] = "[api_key]"
        # Longest first, since one value may hold another.
        self._masks = sorted(masks.items(), key=lambda mask: -len(mask[0]))

    def mask(self, value: Json) -> Json:
        if not self._masks:
            return value
        if isinstance(value, str):
            for secret, mask in self._masks:
                value = value.replace(secret, mask)
        elif isinstance(value, list):
            return [self.mask(item) for item in value]
        elif isinstance(value, dict):
            return {self.mask(key): self.mask(member) for key, member in value.items()}
        elif type(value) in (int, float):
            digits = dump_json(value)
            return next((mask for secret, mask in self._masks if digits in (secret, f"{secret}.0")), value)
        return value
