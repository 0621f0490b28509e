import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from surestep.adapters.models.local.embedder import can_embed_locally
from surestep.cli.own_wheel import own_wheel
from surestep.errors import UsageError
from surestep.evaluation.eval_file import EvalFile
from surestep.spec.format import Workflow, format_schema
from surestep.testing.format import CaseFile
from surestep.values import dump_json

_TEMPLATE = Path(__file__).with_name("template")
_WORKFLOW = "workflows/feedback.yaml"
_OPTIONAL = (".gitignore", "AGENTS.md", "README.md")
"""The project works with any file of such a name."""


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's folder.")]) -> None:
    """Start a project: a workflow, a prompt, a schema, tests, an eval and CI. Nothing is overwritten."""
    files, embeds = _project(), can_embed_locally()
    if not embeds:
        files[_WORKFLOW] = re.sub(rb"embed: (local/\S+)", rb'embed: ""  # \1', files[_WORKFLOW])
    kept = [name for name in _OPTIONAL if _is_there(folder / name)]
    wanted = {folder / name: content for name, content in files.items() if name not in kept}
    blockers = [
        parent for path in wanted for parent in path.parents if _is_there(parent) and not parent.is_dir()
    ]
    if in_the_way := dict.fromkeys([*blockers, *filter(_is_there, wanted)]):
        listing = "".join(f"\n  {path}" for path in in_the_way)
        raise UsageError(
            f"Nothing was written, as these exist already. Move them, or name another folder.{listing}"
        )
    for path, content in wanted.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
        print(f"wrote {path}")
    for name in kept:
        print(f"kept  {folder / name}{': add .env to it, which holds keys' * (name == '.gitignore')}")
    if not embeds:
        print(
            "\nWithout the `local` extra, the rows that the model learns from are picked by words.\n"
            f"To pick them by meaning, which is usually better, set `embed` in {_WORKFLOW}."
        )
    move = "" if folder.resolve() == Path.cwd() else f"  cd {shlex.quote(str(folder))}\n"
    print(f"\nNext:\n{move}  surestep validate --strict .\n  surestep test --coverage .")


def _is_there(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _project() -> dict[str, bytes]:
    """The template spells a leading dot as `dot-`, since tools that pack and copy files skip hidden ones."""
    wheel_name, wheel = own_wheel()
    files = {
        path.relative_to(_TEMPLATE).as_posix().replace("dot-", "."): path.read_bytes()
        for path in sorted(_TEMPLATE.rglob("*"))
        if path.is_file()
    }
    for name, kind in (("workflow", Workflow), ("test", CaseFile), ("eval", EvalFile)):
        files[f"schemas/{name}.schema.json"] = f"{dump_json(format_schema(kind), indent=2)}\n".encode()
    return files | {f"vendor/{wheel_name}": wheel}
