"""The entries of a script. A mapping with a key that starts with `$` is a form; all else is plain."""

from collections.abc import Mapping
from dataclasses import replace

from surestep.documents.nodes import ListNode, MappingNode, Node
from surestep.interpreter.effects import Failed, Outcome, Returned, Unanswered
from surestep.model import ModelReply, ToolCall
from surestep.spec.files import Files
from surestep.spec.keys import fields_of
from surestep.spec.section import Section, nearest_key, refuse
from surestep.testing import format
from surestep.testing.cases import Cue, Reply
from surestep.values import Json, as_text
from surestep.wording import listed

_GOES_WITH = {
    "args": ("$call",),
    "text": ("$value", "$call", "$calls"),
    "confidence": ("$value", "$text", "$call", "$calls"),
    "usage": ("$value", "$text", "$call", "$calls", "$cut_off", "$refusal"),
    **dict.fromkeys(("message", "retry_after", "unsupported"), ("$error",)),
}
UNANSWERED: Mapping[str | None, Unanswered] = {
    "$decline": Unanswered("declined"),
    "$timeout": Unanswered("timeout"),
    "$pending": Unanswered("pending"),
}


def is_form(value: Json) -> bool:
    return isinstance(value, dict) and any(key.startswith("$") for key in value)


def read_reply(files: Files, node: Node) -> Cue[Reply]:
    if isinstance(node.value, str):
        return Cue(node.position, Reply(ModelReply(node.value)))
    if not is_form(node.value):
        return Cue(node.position, Reply(ModelReply(), (node.value,)))
    form, kind = _form(files, node, format.ReplyForm, "a reply")
    reply = Reply(
        _failure(form) if kind == "$error" else _model_reply(files, form, kind),
        (form.get("$value"),) if kind == "$value" else (),
        form.get("model"),
        form.get("mode"),
        form.get("native_tools"),
        form.node("request"),
        form.get("confidence"),
    )
    return Cue(node.position, reply, form.get("times"))


def read_result(files: Files, node: Node) -> Cue[Outcome]:
    if not is_form(node.value):
        return Cue(node.position, Returned(node.value))
    form, kind = _form(files, node, format.ResultForm, "a tool's result")
    outcome: Outcome = _failure(form) if kind == "$error" else Returned(form.get("$value"))
    return Cue(node.position, outcome, form.get("times"))


def read_shots(files: Files, node: Node) -> Cue[Outcome]:
    if isinstance(node, MappingNode) and "$error" in node.members:
        return read_result(files, node)
    support = {}
    if isinstance(node, MappingNode) and "rows" in node.members:
        support = {"support": Section(files, node, format.WeighedShots, "a visit's shots").get("support")}
        node = node.members["rows"]
    if not isinstance(node, ListNode):
        refuse(files, node, "a visit's shots", "a list of rows", " Put even a single row in `[ ]`.")
    shots = [Section(files, item, format.Shot, "a shot") for item in getattr(node, "items", ())]
    rows = [{key: shot.get(key) for key in fields_of(format.Shot)} for shot in shots]
    return Cue(node.position, Returned({"rows": rows, **support}))


def read_signature(files: Files, node: Node) -> Cue[Outcome]:
    if isinstance(node, MappingNode) and "$error" in node.members:
        return read_result(files, node)
    Section(files, node, format.Signature, "a signature")
    return Cue(node.position, Returned(node.value))


def read_answer(files: Files, node: Node) -> Cue[Outcome]:
    if not is_form(node.value):
        return Cue(node.position, Returned(node.value))
    form, kind = _form(files, node, format.AnswerForm, "an answer")
    return Cue(node.position, UNANSWERED.get(kind) or Returned(form.get("$value")), form.get("times"))


def _form(files: Files, node: Node, model: type[format.Form], what: str) -> tuple[Section, str | None]:
    known = fields_of(model)
    kinds = [key for key in known if key.startswith("$")]
    advice = f"The forms are {listed(kinds, 'and')}. Write a value that has such a key as `{{$value: ...}}`."
    hints = {key: advice for key in node.value if key.startswith("$") and not nearest_key(key, known)}
    if hints and not node.value.keys() & set(kinds):
        # It is most likely a plain value, and then its other keys are no further faults.
        assert isinstance(node, MappingNode)
        node = replace(node, members={key: node.members[key] for key in hints})
    form = Section(files, node, model, what, hints)
    kind = form.one_of(*kinds)
    for sibling, owners in _GOES_WITH.items():
        if kind and kind not in owners:
            form.reject(sibling, f"`{sibling}` goes with {listed(owners)}, not with `{kind}`.")
    return form, kind


def error_message(kind: str) -> str:
    """Of an `$error` that has no `message`."""
    return f"A scripted error: {kind}."


def _failure(form: Section) -> Failed:
    kind = form.get("$error")
    failure = Failed(kind, form.get("message") or error_message(kind), form.get("retry_after"))
    failure.refused = form.get("unsupported") if "unsupported" in form else None
    return failure


def _model_reply(files: Files, form: Section, kind: str | None) -> ModelReply:
    calls = [_call(form, "$call")] if kind == "$call" else []
    calls += [_call(Section(files, node, format.Call, "a call"), "tool") for node in form.items("$calls")]
    text = form.get(kind if kind in ("$text", "$cut_off", "$refusal") else "text")
    reply = ModelReply(
        text, tuple(calls), "length" if kind == "$cut_off" else "refusal" if kind == "$refusal" else "stop"
    )
    if node := form.node("usage"):
        usage = Section(files, node, format.Usage, "`usage`")
        return replace(reply, **{key: usage.get(key) for key in fields_of(format.Usage)})
    return reply


def _call(section: Section, name_key: str) -> ToolCall:
    args = section.get("args") if "args" in section else {}
    return ToolCall("", section.get(name_key), as_text(args))
