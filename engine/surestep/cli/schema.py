"""`surestep schema`."""

from surestep.spec.format import format_schema
from surestep.values import dump_json


def schema() -> None:
    """Print the JSON Schema of the workflow format, for editors."""
    print(dump_json(format_schema(), indent=2))
