"""DSPy with nearest-neighbour demos, and BAML with none, on a task with one label for a row."""

import json
import os
from collections.abc import Callable
from typing import Literal

from labelled_tasks import EMBEDDER, Task
from served_model import NAME

Classify = Callable[[str], str | None]
DEMOS = 8

# What is constant stands first, so that the server's prefix cache serves BAML too.
BAML = """
client<llm> Served {
  provider "openai-generic"
  options {
    model "%s"
    base_url "%s"
  }
}
class Answer {
  intent %s
}
function Classify(text: string) -> Answer {
  client Served
  prompt #"{{ _.role("system") }} %s {{ ctx.output_format }} {{ _.role("user") }} {{ text }}"#
}
"""


def with_dspy(url: str, task: Task) -> Classify:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Or it fetches a table of prices.
    import dspy
    from dspy.utils.exceptions import AdapterParseError

    from surestep.adapters.models.local.encoder import Encoder

    labels = tuple(task.schema["properties"][task.field]["enum"])
    fields = {"text": (str, dspy.InputField()), task.field: (Literal[labels], dspy.OutputField())}
    examples = [dspy.Example(**row).with_inputs("text") for row in task.rows("train")]
    model = dspy.LM(f"openai/{NAME}", "chat", api_base=url, api_key="none", cache=False, timeout=3600)
    dspy.configure(lm=model)
    embedder = dspy.Embedder(Encoder(EMBEDDER).encode, caching=False)
    nearest = dspy.KNNFewShot(DEMOS, examples, embedder, max_bootstrapped_demos=0, max_labeled_demos=DEMOS)
    program = nearest.compile(dspy.Predict(dspy.Signature(fields, task.instruction)))

    def classify(text: str) -> str | None:
        try:
            return program(text=text)[task.field]
        except AdapterParseError:
            return None

    return classify


def with_baml(url: str, task: Task) -> Classify:
    os.environ["BAML_LOG"] = "off"
    from baml_py import BamlRuntime
    from baml_py.errors import BamlValidationError

    labels = " | ".join(map(json.dumps, task.schema["properties"][task.field]["enum"]))
    source = {"main.baml": BAML % (NAME, url, labels, task.instruction)}
    runtime = BamlRuntime.from_files("baml_src", source, {})

    def classify(text: str) -> str | None:
        context = runtime.create_context_manager()
        result = runtime.call_function_sync("Classify", {"text": text}, context, None, None, [], {}, {})
        try:
            return result.cast_to(json, json, json, False, runtime)[task.field]
        except BamlValidationError:
            return None

    return classify


PEERS = {"DSPy": with_dspy, "BAML": with_baml}
