"""Sloppy replies: how many each library recovers, and how many wrong values it lets through.

A peer's reading counts only if it then passes the schema, and if the provider said that the reply was whole.
"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import json_repair
from jsonschema import Draft202012Validator
from langchain_core.exceptions import OutputParserException
from langchain_core.output_parsers import JsonOutputParser

import surestep
from surestep.testing import ScriptedModel

CASES = sorted(Path(__file__).parents[1].glob("tests/structured/replies*.jsonl"))
FINISHES = {"stop": "stop", "length": "length", "content_filter": "refusal"}
Reader = Callable[[Any], list[Any]]
"""Gives the value in a list, or an empty list for a rejection."""


def with_surestep(case: Any) -> list[Any]:
    step = {"prompt": {"text": "Go."}, "output": case["schema"], "repair": {"attempts": 0}}
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "read.json")).write_text(json.dumps({"version": 1, "steps": {"read": step}}))
        reply = surestep.ModelReply(case["reply"], finish=FINISHES[case["finish_reason"]])
        result = surestep.load(file).run(model=ScriptedModel([reply]))
    return [result.structured] if result.status == "completed" else []


def checked(parse: Callable[[str], Any]) -> Reader:
    def read(case: Any) -> list[Any]:
        try:
            value = parse(case["reply"])
        except OutputParserException:
            return []
        is_valid = Draft202012Validator(case["schema"]).is_valid(value)
        return [value] if is_valid and case["finish_reason"] == "stop" else []

    return read


def main() -> None:
    cases = [
        json.loads(line) for path in CASES for line in path.read_text(encoding="utf-8").split("\n") if line
    ]
    wanted = [[case["expect"]["value"]] if "value" in case["expect"] else [] for case in cases]
    readers = {
        "Surestep": with_surestep,
        "json_repair": checked(json_repair.loads),
        "LangChain's parser": checked(JsonOutputParser().parse),
    }
    print(f"| | Recovered of {sum(map(bool, wanted))} | Wrongly accepted of {len(cases)} |\n|---|---|---|")
    for name, read in readers.items():
        accepted = [
            value == right for case, right in zip(cases, wanted, strict=True) if (value := read(case))
        ]
        print(f"| {name} | {sum(accepted)} | {len(accepted) - sum(accepted)} |")


if __name__ == "__main__":
    main()
