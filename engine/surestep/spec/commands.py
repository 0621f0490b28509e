"""The rules of a tool's command: data can neither choose the program nor run as code."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from surestep.expr import Template
from surestep.spec.compiled import CommandSource
from surestep.spec.origins import reads_data

_SHELLS = frozenset({"sh", "ash", "bash", "dash", "ksh", "zsh"})
_WRAPPERS = {
    **dict.fromkeys(("busybox", "nohup", "setsid"), ""),
    "doas": "-u -C",
    "env": "-u -C -a --unset --chdir --argv0",
    "ionice": "-c -n --class --classdata",
    "nice": "-n --adjustment",
    "stdbuf": "-i -o -e --input --output --error",
    "sudo": "-u -g -C -D -p -R -T --user --group --chdir --prompt",
    "time": "-f -o --format --output",
    "timeout": "-k -s --kill-after --signal",
    "xargs": "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
}
"""Programs that run the rest of their arguments, each with its options that take a value."""
_OPTION_OR_VARIABLE = re.compile(r"-|\w+=")
_SPLITS_A_LINE = ("-S", "--split-string")


def data_in_program(source: CommandSource) -> Iterator[tuple[Template, str]]:
    """Each template that is refused, and why."""
    for template in (*_choosers(source.command), source.env.get("PATH")):
        if template and reads_data(template):
            yield template, "data can't choose the program: its name and PATH may read only `env`"


def _choosers(command: Sequence[Template]) -> Iterator[Template]:
    """The arguments that decide what runs: the first, and behind a wrapper the program that it starts."""
    rest = list(command)
    while rest:
        yield (program := rest.pop(0))
        wrapper = _name(program.constant or "")
        if wrapper not in _WRAPPERS:
            return
        while rest and _OPTION_OR_VARIABLE.match(start := rest[0].written_start):
            argument = rest.pop(0)
            if start.startswith("PATH=") or (wrapper == "env" and start.startswith(_SPLITS_A_LINE)):
                yield argument
            if argument.constant in _WRAPPERS[wrapper].split():
                del rest[:1]
        if wrapper == "timeout":
            del rest[:1]


def _name(program: str) -> str:
    return PurePath(program).name.lower().removesuffix(".exe")


def data_in_script(program: str, command: Sequence[Template]) -> Iterator[tuple[Template, str]]:
    script = shell_script(program, command)
    if script is not None and reads_data(command[script]):
        yield (
            command[script],
            'data in a shell script would run as code. Write "$1" there, and pass the data last: '
            """[sh, -c, 'echo "$1"', sh, "{{ args.text }}"]""",
        )


def shell_script(program: str, command: Sequence[Template]) -> int | None:
    """Where the script stands in `[sh, -c, SCRIPT, …]`, also behind a program that starts the shell."""
    texts = [program, *(argument.constant or "" for argument in command[1:])]
    shell = next((index for index, text in enumerate(texts) if _name(text) in _SHELLS), len(texts))
    for index in range(shell, len(texts)):
        if re.fullmatch(r"-[A-Za-z]*c[A-Za-z]*", texts[index]):
            return next((at for at in range(index, len(texts)) if _is_operand(texts, at)), None)
    return None


def _is_operand(texts: Sequence[str], at: int) -> bool:
    """Neither an option, nor the written name that follows `-o`."""
    is_a_name = texts[at] and re.fullmatch(r"-[A-Za-z]*o[A-Za-z]*", texts[at - 1])
    return not texts[at].startswith("-") and not is_a_name
