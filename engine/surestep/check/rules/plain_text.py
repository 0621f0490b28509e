"""`plain-text`: what looks like a read of a value, but is used as it is written."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from jinja2 import nodes

from surestep.check.flow.dataflow import Analysis, scopes_in
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.types import members
from surestep.check.types.atoms import Object, Unknown
from surestep.expr import Expression, ExpressionSyntaxError, ObjectValue, Template
from surestep.position import Position, Source
from surestep.spec.compiled import HttpSource, Program, PromptStep, with_branches
from surestep.spelling import did_you_mean
from surestep.values import dump_json, shorten

_READ = r"""(?P<name>[^\W\d]\w*)(?P<keys>(?:\.\w+|\[(?:-?\d+|'[\w -]+'|"[\w -]+"|\w+)\])*)"""
_IN_BRACES = re.compile(
    rf"\{{ *(?P<inner>{_READ}(?:(?: *\|| [-+*/~] | or )[^{{}}\n]{{1,200}})?)"
    r"(?:![rs]|:[\d,.<>^]+[dfs%]?)? *\}"
)
_BARE = re.compile(rf"\$?(?P<inner>{_READ}(?P<rest> *\|.+| +(?:[-+*/~<>]|[=!<>]=|or|and|if) .+)?)")
_LONE_BRACE = re.compile(r"(?<!\{)\{(?![{%#])")
_RAW = re.compile(r"\{%[-+]?\s*raw\s*[-+]?%\}.*?(?:endraw|\Z)", re.DOTALL)
_ENGINE_NAME = (
    r"(?<![\w.])(?:(?:input|state|steps|item|output|args|env|run)[.\[]|(?:input|item|index) *[|}%])"
)
_TAG = re.compile(
    rf"\{{[{{%][^{{}}]{{0,200}}?{_ENGINE_NAME}[^{{}}]{{0,200}}\}}{{1,2}}|\{{(?:input|state|steps)\.[\w.]+\}}"
)
_ANY_TAG = re.compile(r"\{\{[^{}]+\}\}|\{%[^{}]+%\}")
_FILE_SUFFIX = re.compile(
    r"\.(?:txt|md|csv|tsv|jsonl?|ya?ml|toml|xml|html?|pdf|png|jpe?g|gif|svg|log|py|js|ts|sh|zip|gz|docx?|xlsx?"
    r"|db|sql|bin|dat|tmp|wav|mp[34]|com|org|net|gov|io)$",
    re.IGNORECASE,
)
_PLAIN_WORDS = ("state", "steps", "run", "env", "args", "calls", "loop")
"""Objects that nobody prints whole, so that `{state}` is a blank in a form."""


def check_plain_text(analyses: Sequence[Analysis], log: Log) -> None:
    for source, node, scope in scopes_in(analyses):
        if type(node) is nodes.TemplateData:
            if isinstance(source, Template) and source.constant is not None:
                _check_constant(source.constant, source.position, scope, log)
            if "{" in node.data:
                _check_braces(source.source, node, scope, log)
    for analysis in analyses:
        for visit in analysis.all_logs:
            for value, scope, alone in visit.constants:
                _check_constant(str(value.value), value.position, scope, log, alone)
            for written in visit.objects:
                _check_keys(written, log)
        for template, owners, visit in _forms(analysis):
            for scope in (scope for source, node, scope in visit.scopes if source is template and not node):
                for owner in owners:
                    _check_blanks(template, owner, scope, log)


def _forms(analysis: Analysis) -> Iterator[tuple[Template, Sequence[str], Log]]:
    """The templates in which `{id}` is no prose, each with the names that might hold an `id`."""
    flow = analysis.graph.flow
    for tool in flow.tools.values():
        if isinstance(tool.source, HttpSource):
            yield tool.source.url, ["args"], analysis.tools
    for name, top in flow.steps.items():
        for step in with_branches(top):
            if isinstance(step, PromptStep) and _LONE_BRACE.search(step.prompt.source.text):
                templates = filter(None, (step.system, step.prompt, step.message))
                if not any(each.names for each in templates):
                    yield step.prompt, ("input", "state", "item"), analysis.logs[name]


def _check_constant(
    text: str, position: Position, scope: Scope, log: Log, alone: Collection[str] = ()
) -> None:
    """`alone` has the names that count as a read with no key after them."""
    found = _BARE.fullmatch(text.strip())
    if found and (text in alone or found["keys"]) and _is_read(found, scope) and _parses(found, scope):
        message = f'`{shorten(text)}` is plain text here. For its value, write "{{{{ {found["inner"]} }}}}".'
        log.report(position, "plain-text", message)


def _check_keys(value: ObjectValue, log: Log) -> None:
    for key, position in value.key_positions.items():
        if _ANY_TAG.search(key):
            message = (
                f"A key is not a template, so `{shorten(key)}` stays as it is written. For a computed key, "
                'write the whole object as one expression, as in "{{ {output.kind: 1} }}".'
            )
            log.report(position, "plain-text", message)


def _check_braces(source: Source, part: nodes.Node, scope: Scope, log: Log) -> None:
    for position, found in _in_braces(source, part):
        if (found["keys"] or found["name"] not in _PLAIN_WORDS) and _is_read(found, scope):
            _report_braces(log, position, found, found["inner"])


def _check_blanks(template: Template, owner: str, scope: Scope, log: Log) -> None:
    """`{id}` for `{{ args.id }}`."""
    for position, found in _in_braces(template.source, template.ast) if template.ast else ():
        if found["name"] in members.keys_of(scope.read(owner)):
            _report_braces(log, position, found, f"{owner}.{found['inner']}")


def check_untemplated(text: str, position: Position, what: str, log: Log) -> None:
    if found := _TAG.search(text):
        message = (
            f"{what} is not a template, so `{shorten(found[0])}` stays as it is written. "
            "Put what varies in the prompt, and hold the output to it with `rules`."
        )
        log.report(position, "plain-text", message)


def check_descriptions(program: Program, log: Log) -> None:
    """What a model is shown beside its prompt, but for schemas."""
    for tool in program.tools.values():
        if tool.description:
            position = tool.description_position or tool.position
            check_untemplated(tool.description, position, "A tool's `description`", log)
    for step in program.steps.values():
        if isinstance(step, PromptStep) and step.examples:
            position = step.example_positions.get("", step.position)
            check_untemplated(dump_json(step.examples[0]), position, "An `example`", log)


def _in_braces(source: Source, part: nodes.Node) -> Iterator[tuple[Position, re.Match[str]]]:
    for node in [part] if isinstance(part, nodes.TemplateData) else part.find_all(nodes.TemplateData):
        offset = node.lineno - 1
        for found in _IN_BRACES.finditer(node.data):
            offset = source.text.find(found[0], offset + 1)
            if not any(offset in span for span in _raw_spans(source.text)):
                yield source.locate(offset), found


@lru_cache(maxsize=16)
def _raw_spans(text: str) -> list[range]:
    return [range(*found.span()) for found in _RAW.finditer(text)]


def _report_braces(log: Log, position: Position, found: re.Match[str], meant: str) -> None:
    message = f"`{shorten(found[0])}` is plain text. For its value, write `{{{{ {meant.strip()} }}}}`."
    log.report(position, "plain-text", message)


def _is_read(found: re.Match[str], scope: Scope) -> bool:
    """Whether the name is in scope and has the first key, as with `output.kind` but not `output.csv`."""
    name, keys = found["name"], found["keys"]
    owner = scope.look_up(name)
    if owner is None or not keys.startswith("."):
        return owner is not None
    key, known = re.split(r"[.\[]", keys)[1], members.keys_of(owner)
    if name == "env":
        return key.isupper()
    if key in known:
        return True
    is_open = owner.has(Unknown) or any(each.rest for each in owner.each(Object))
    return not _FILE_SUFFIX.search(keys) and (is_open or bool(did_you_mean(key, known)))


def _parses(found: re.Match[str], scope: Scope) -> bool:
    if not found["rest"]:
        return True
    try:
        return Expression(Source.of_file(found["inner"], "")).names <= set(scope.names())
    except ExpressionSyntaxError:
        return False
