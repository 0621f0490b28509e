"""How each peer makes one structured call. Each is imported only in the process that measures it."""

import os
import subprocess
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from workload import INPUT, MODEL, Verdict, template

Call = Callable[[], Awaitable[Any]]

BAML = """
generator python {
  output_type "python/pydantic"
  output_dir "../"
  default_client_mode async
  version "%s"
}
client<llm> Loopback {
  provider openai
  options {
    model "%s"
    base_url "%s"
    api_key "unused"
  }
}
class Verdict {
  kind "billing" | "bug" | "question"
  summary string @assert({{ this|length <= 200 }})
  refund float @assert({{ this >= 0 }})
  priority int @assert({{ this >= 1 and this <= 5 }})
  urgent bool
  tags string[]
}
function Classify(customer: string, text: string) -> Verdict {
  client Loopback
  prompt #"Classify this ticket from {{ customer }}: {{ text }} {{ ctx.output_format }}"#
}
"""


def with_instructor(url: str, folder: Path) -> Call:
    import instructor
    import openai

    client = instructor.from_openai(
        openai.AsyncOpenAI(base_url=url, api_key="unused"), mode=instructor.Mode.JSON_SCHEMA
    )

    async def call() -> Any:
        messages = [{"role": "user", "content": template.render(input=INPUT)}]
        return (await client.create(model=MODEL, messages=messages, response_model=Verdict)).model_dump()

    return call


def with_pydantic_ai(url: str, folder: Path) -> Call:
    os.environ["PYDANTIC_AI_NO_BANNER"] = "1"
    import pydantic_ai
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=url, api_key="unused"))
    agent = pydantic_ai.Agent(model, output_type=pydantic_ai.NativeOutput(Verdict))

    async def call() -> Any:
        return (await agent.run(template.render(input=INPUT))).output.model_dump()

    return call


def with_dspy(url: str, folder: Path) -> Call:
    # Otherwise LiteLLM downloads its table of prices, and DSPy keeps a cache in the home folder.
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", DSPY_CACHEDIR=str(folder))
    import dspy

    fields = Verdict.model_fields
    outputs = {name: (field.annotation, dspy.OutputField()) for name, field in fields.items()}
    inputs = {name: (str, dspy.InputField()) for name in INPUT}
    predict = dspy.Predict(dspy.Signature(inputs | outputs, "Classify this ticket."))
    model = dspy.LM(f"openai/{MODEL}", model_type="chat", api_base=url, api_key="unused", cache=False)
    dspy.configure(lm=model, adapter=dspy.JSONAdapter(), disable_history=True)

    async def call() -> Any:
        return (await predict.acall(**INPUT)).toDict()

    return call


def with_baml(url: str, folder: Path) -> Call:
    from importlib.metadata import version

    os.environ["BAML_LOG"] = "off"
    (source := folder / "baml_src").mkdir()
    (source / "main.baml").write_text(BAML % (version("baml-py"), MODEL, url))
    generate = [Path(sys.executable).with_name("baml-cli"), "generate", "--from", source]
    subprocess.run(generate, check=True, stdout=subprocess.DEVNULL)
    sys.path.insert(0, str(folder))
    from baml_client import b

    async def call() -> Any:
        return (await b.Classify(**INPUT)).model_dump()

    return call


PEERS = {"Instructor": with_instructor, "Pydantic AI": with_pydantic_ai, "DSPy": with_dspy, "BAML": with_baml}
