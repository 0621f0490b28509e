"""Log lines of runs, under `surestep.run`. They hold names, kinds and counts, and never a value."""

import json
import logging

from surestep.telemetry.operations import (
    COST,
    ERROR,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    RUN,
    STATUS,
    STEP,
    VISIT,
    WORKFLOW,
    Attributes,
    Incident,
    Operation,
)

log = logging.getLogger("surestep.run")
# Without a handler, Python would print the warnings by itself.
log.addHandler(_SILENT := logging.NullHandler())

_ROUTINE = ("structured_repair_attempt", "wait_ended", "route_skipped")
_FIGURES = (STATUS, ERROR, INPUT_TOKENS, OUTPUT_TOKENS, COST)


def is_logged() -> bool:
    """Whether the program has a handler for these lines."""
    return log.handlers != [_SILENT] or bool(log.propagate and log.parent and log.parent.hasHandlers())


class Logs:
    def ended(self, operation: Operation) -> None:
        attributes = operation.attributes
        if operation.kind == "invoke_workflow":
            level = {"failed": logging.ERROR, "degraded": logging.WARNING}.get(
                str(attributes.get(STATUS)), logging.INFO
            )
            what = "run"
        elif operation.kind in ("step", "item"):
            level, what = logging.INFO if ERROR in attributes else logging.DEBUG, operation.kind
        else:
            level, what = logging.INFO, operation.name
        if log.isEnabledFor(level):
            figures = {name: attributes[name] for name in _FIGURES if name in attributes}
            _write(level, what, attributes, figures | {"seconds": round(operation.seconds, 3)})

    def happened(self, incident: Incident) -> None:
        level = logging.INFO if incident.type in _ROUTINE else logging.WARNING
        if log.isEnabledFor(level):
            _write(level, incident.type, incident.attributes, incident.details)


def _write(level: int, what: str, attributes: Attributes, details: Attributes) -> None:
    place = {"workflow": WORKFLOW, "run_id": RUN, "step": STEP, "visit": VISIT}
    extra = {name: attributes.get(attribute) for name, attribute in place.items()}
    named = {"error" if name == ERROR else name.rpartition(".")[2]: value for name, value in details.items()}
    pairs = (f"{name}={_word(str(value))}" for name, value in (named | extra).items() if value is not None)
    log.log(level, "%s: %s", " ".join(what.split()), " ".join(pairs), extra=extra)


def _word(text: str) -> str:
    """A customer's name for a workflow must not pass for another field or line."""
    return text if text.isprintable() and " " not in text else json.dumps(text)
