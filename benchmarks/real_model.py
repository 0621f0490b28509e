"""Surestep, Instructor and Pydantic AI on one small real model, with one repair at most.

    python benchmarks/real_model.py snips.jsonl [--rows N] [--url URL]

The rows are `{text, intent}` from the Snips benchmark (sonos/nlu-benchmark, CC0; Coucke et al., "Snips Voice
Platform", 2018). Every request passes one proxy, which counts prompt tokens, sets the same sampling for all,
and in the first half takes out any `response_format`, so that nothing constrains the model.
"""

import argparse
import json
import logging
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

import instructor
import openai
import pydantic_ai
from counting_proxy import Proxy
from instructor.core import IncompleteOutputException, InstructorRetryException
from pydantic import BaseModel, Field
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from served_model import NAME, SLOTS, served_model

import surestep

TASK = "Classify this request to a voice assistant: "
MOST_TOKENS = 500
"""Room to copy the schema back: Instructor does not repair a reply that was cut off."""
Ask = Callable[[str], "Request | None"]


class Request(BaseModel):
    intent: Literal[
        "AddToPlaylist",
        "BookRestaurant",
        "GetWeather",
        "PlayMusic",
        "RateBook",
        "SearchCreativeWork",
        "SearchScreeningEvent",
    ]
    subject: str = Field(max_length=60)


def with_surestep(url: str, enforced: bool) -> Ask:
    step = {
        "prompt": {"text": TASK + "{{ input.text }}"},
        "output": Request.model_json_schema(),
        "mode": "schema" if enforced else "prompted",
        "repair": {"attempts": 1},
        "timeout": 3600,
    }
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "classify.json")).write_text(
            json.dumps({"version": 1, "steps": {"classify": step}})
        )
        workflow = surestep.load(file)

    def ask(text: str) -> Request | None:
        result = workflow.run({"text": text}, model=f"openai/{NAME}", api_base=url)
        assert result.status != "failed", result.error
        return result.parse(Request)

    return ask


def with_instructor(url: str, enforced: bool) -> Ask:
    mode = instructor.Mode.JSON_SCHEMA if enforced else instructor.Mode.MD_JSON
    client = instructor.from_openai(
        openai.OpenAI(base_url=url, api_key="none", max_retries=0, timeout=None), mode=mode
    )

    def ask(text: str) -> Request | None:
        messages = [{"role": "user", "content": TASK + text}]
        try:
            return client.create(model=NAME, messages=messages, response_model=Request, max_retries=1)
        except (InstructorRetryException, IncompleteOutputException):
            return None

    return ask


def with_pydantic_ai(url: str, enforced: bool) -> Ask:
    model = OpenAIChatModel(NAME, provider=OpenAIProvider(base_url=url, api_key="none"))
    output = pydantic_ai.NativeOutput(Request) if enforced else pydantic_ai.PromptedOutput(Request)
    agent = pydantic_ai.Agent(model, output_type=output, retries=1)

    def ask(text: str) -> Request | None:
        try:
            return agent.run_sync(TASK + text).output
        except pydantic_ai.UnexpectedModelBehavior:
            return None

    return ask


LIBRARIES = {"Surestep": with_surestep, "Instructor": with_instructor, "Pydantic AI": with_pydantic_ai}


def answers_of(library: str, proxy: Proxy, rows: list[Any]) -> list[tuple[Request | None, str]]:
    ask = LIBRARIES[library](proxy.url, proxy.enforces)
    return [(ask(row["text"]), row["intent"]) for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--only", choices=LIBRARIES, action="append")
    parser.add_argument("--url", help="where served_model.py is already serving")
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.data.read_text(encoding="utf-8").splitlines()][
        : options.rows
    ]
    os.environ["PYDANTIC_AI_NO_BANNER"] = "1"
    logging.getLogger("instructor").setLevel(logging.CRITICAL)
    print(f"| Schema | Library | Valid of {len(rows)} | Right | Requests | Prompt tokens |")
    print("|---|---|---|---|---|---|")
    with nullcontext(options.url) if options.url else served_model() as upstream:
        proxy = Proxy(upstream, MOST_TOKENS)
        for proxy.enforces in (False, True):
            for name in options.only or LIBRARIES:
                proxy.prompt_tokens.clear()
                with ThreadPoolExecutor(SLOTS) as pool:
                    shares = [rows[slot::SLOTS] for slot in range(SLOTS)]
                    done = pool.map(answers_of, [name] * SLOTS, [proxy] * SLOTS, shares)
                    answers = [answer for share in done for answer in share]
                valid = sum(answer is not None for answer, _ in answers)
                right = sum(answer is not None and answer.intent == label for answer, label in answers)
                tokens = proxy.prompt_tokens
                schema = "enforced" if proxy.enforces else "not enforced"
                print(
                    f"| {schema} | {name} | {valid} | {right} | {len(tokens)} | {sum(tokens):,} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
