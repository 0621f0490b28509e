"""Two public sets of labelled rows, which are not in this repository.

`banking` is BANKING77 (Casanueva et al., "Efficient Intent Detection with Dual Sentence Encoders", 2020),
and `hotels` NLU++ (Casanueva et al., 2022). Both are CC BY 4.0, at PolyAI-LDN/task-specific-datasets.
A folder holds `NAME.schema.json`, `NAME-train.jsonl` and `NAME-dev.jsonl` for each.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class Task:
    folder: Path
    name: str
    field: str
    instruction: str

    @property
    def schema(self) -> Any:
        return json.loads((self.folder / f"{self.name}.schema.json").read_bytes())

    def file(self, part: str) -> Path:
        return self.folder.resolve() / f"{self.name}-{part}.jsonl"

    def rows(self, part: str) -> list[Any]:
        return [json.loads(line) for line in self.file(part).read_bytes().splitlines()]


def banking(folder: Path) -> Task:
    return Task(folder, "banking", "intent", "Classify the message that a customer sent to a bank.")


def hotels(folder: Path) -> Task:
    return Task(folder, "hotels", "intents", "List the intents of the message that a guest sent to a hotel.")
