"""`shots`: where a step's labelled rows lie, and how the nearest are found."""

from surestep.documents.nodes import Node
from surestep.expr import ExpressionError
from surestep.spec import format
from surestep.spec.compiled import ModelSettings, Shots
from surestep.spec.compiler import Compiler
from surestep.spec.labels import label_fields
from surestep.spec.schema import Schema
from surestep.spec.section import Section
from surestep.spec.settings import other_model
from surestep.text_files import MAX_FILE_BYTES

_HINTS = dict.fromkeys(("file", "path", "data"), "The rows' file is `from`.") | {
    **dict.fromkeys(("k", "n", "max"), "How many rows are shown is `count`."),
    "model": "The embedding model is `embed`.",
}


def shots_in(compiler: Compiler, step: Section, output: Schema | None) -> Shots | None:
    node, files = step.node("shots"), compiler.files
    if node is None:
        return None
    if step.get("chat"):
        message = "`shots` does not combine with `chat`, whose prompt is no turn. Put examples in the prompt."
        files.fail(step.key_position("shots"), "format", message)
    section = Section(files, node, format.Shots, "`shots`", _HINTS)
    if "by" not in section and not section.strays:
        section.reject("embed", "`embed` finds the rows nearest to `by`. Add one, such as `by: input.text`.")
        section.reject("narrow", "`narrow` asks the rows nearest to `by`. Add one, such as `by: input.text`.")
    if not (output and (output.is_unknown or label_fields(output))):
        section.reject("narrow", "`narrow` needs an `output` with an enum, a boolean or a list of them.")
    by, embed = compiler.expression_in(section, "by"), _embedder(compiler, section.node("embed"))
    source = section.node("from")
    if source is None or not isinstance(source.value, str) or not (path := _fixed_path(compiler, source)):
        return None
    name = files.named_by(source, path)
    content = None
    if files.is_given(name):
        content = files.text(name, source.position, limit=10 * MAX_FILE_BYTES)
    elif not files.require(name, source.position):
        return None
    return Shots(
        position=source.position,
        name=name,
        path=files.path(name),
        content=content,
        count=section.get("count"),
        by=by,
        embed=embed,
        narrow=section.get("narrow"),
    )


def _fixed_path(compiler: Compiler, node: Node) -> str | None:
    template = compiler.template(node, "`from`")
    if others := sorted(template.names - {"vars", "data"}):
        message = f"`from` is fixed before the run, so it may read only `vars` and `data`, not `{others[0]}`."
        compiler.files.fail(node.position, "unknown-name", message)
    elif template.ast:
        try:
            if path := template.render({}).strip():
                return path
            compiler.files.fail(node.position, "format", "`from` must be the path of a file, but is empty.")
        except ExpressionError as error:
            compiler.files.fail(error.position, "unknown-field", error.message)
    return None


def _embedder(compiler: Compiler, node: Node | None) -> ModelSettings | None:
    """A var that is empty turns it off, so that words and embeddings can be compared."""
    settings = node and other_model(compiler, node, format.Embedder, "`embed`")
    if not settings or not settings.model:
        return None
    if settings.varies:
        message = "The rows are embedded once, so `embed` may read only `env`, `vars` and `data`."
        compiler.files.fail(settings.model.position, "unknown-name", message)
        return None
    fixed = settings.model.fixed_text
    return settings if fixed is None or fixed.strip() else None
