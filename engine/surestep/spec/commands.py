"""The rules of a tool's command: data can neither choose the program nor run as code."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from surestep.expr import Template
from surestep.spec.compiled import CommandSource
from surestep.spec.origins import reads_data

_SHELLS = frozenset({"sh", "ash", "bash", "dash", "ksh", "zsh"})


def data_in_program(source: CommandSource) -> Iterator[tuple[Template, str]]:
    """Each template that is refused, and why."""
    for template in (*source.command[:1], source.env.get("PATH")):
        if template and reads_data(template):
            yield template, "data can't choose the program: its name and PATH may read only `env` and `vars`"


def data_in_script(program: str, command: Sequence[Template]) -> Iterator[tuple[Template, str]]:
    script = shell_script(program, command)
    if script is not None and reads_data(command[script]):
        yield (
            command[script],
            'data in a shell script would run as code. Write "$1" there, and pass the data last: '
            """[sh, -c, 'echo "$1"', sh, "{{ args.text }}"]""",
        )


def shell_script(program: str, command: Sequence[Template]) -> int | None:
    """Where the script stands in `[sh, -c, SCRIPT, …]`."""
    texts = [argument.constant or "" for argument in command]
    if PurePath(program).name.lower().removesuffix(".exe") in _SHELLS:
        for index, text in enumerate(texts):
            if re.fullmatch(r"-[a-z]*c[a-z]*", text):
                return next((at for at in range(index, len(texts)) if not texts[at].startswith("-")), None)
    return None
