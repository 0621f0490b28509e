"""A Pydantic model as an input."""

from pydantic import BaseModel

from surestep.mending.mend import mend
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import root_slot
from surestep.values import NotJsonError, to_json


def as_input(value: object, schema: Schema | None) -> object:
    """A model spells a missing field as None and a Decimal as text, which the schema may not allow."""
    if schema is None or not isinstance(value, BaseModel):
        return value
    try:
        return mend(to_json(value), root_slot(schema))[0]
    except NotJsonError:
        return value  # The gate says what is wrong with it.
