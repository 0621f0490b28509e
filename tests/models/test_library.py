import asyncio
import gc
import os
import subprocess
import sys
import threading

import pytest
import tiktoken

from support.provider import Provider, Reply
from support.provider_calls import ANTHROPIC, GEMINI, OPENAI, answer
from support.socks_server import socks_proxy
from surestep.adapters.models.remote.bridge.library import load_litellm, submit
from surestep.errors import ModelError


def test_a_call_that_fails_as_its_caller_gives_up_logs_nothing(caplog):
    gc.collect()  # What earlier tests left behind may log as it goes.
    caplog.clear()
    begun, given_up = threading.Event(), threading.Event()

    async def call():
        begun.set()
        given_up.wait(30)
        raise ModelError("Too late.")

    future = submit(call())
    begun.wait(30)
    assert future.cancel()
    given_up.set()
    del future
    submit(asyncio.sleep(0.01)).result()
    gc.collect()
    assert caplog.text == ""


STILL_LOGGING_AT_EXIT = """
import asyncio, threading, time
from surestep.adapters.models.remote.bridge.library import load_litellm, submit

class Client:
    async def aclose(self):
        closer = threading.current_thread().name
        print(closer, "surestep-litellm" in [thread.name for thread in threading.enumerate()])

async def log():
    while True:
        time.sleep(0.05)
        await asyncio.sleep(0)

load_litellm().in_memory_llm_clients_cache.cache_dict["client"] = Client()
submit(log())
"""


def test_litellms_exit_handlers_run_only_once_its_loop_has_stopped():
    ran = subprocess.run([sys.executable, "-c", STILL_LOGGING_AT_EXIT], capture_output=True, text=True)
    assert (ran.stdout.splitlines(), ran.stderr) == (["surestep-litellm True", "MainThread False"], "")


@pytest.mark.parametrize("model", [OPENAI, ANTHROPIC])
def test_a_call_goes_through_a_socks_proxy(cli, write, model):
    write("flow.yaml", "version: 1\nsteps: {say: {prompt: {text: Hi}}}")
    with Provider(["Hello"]) as provider, socks_proxy() as proxy:
        env = {name: "" for name in os.environ if name.lower().endswith("_proxy")}
        env |= dict.fromkeys(["ALL_PROXY", "all_proxy"], f"socks5://{proxy.address}")
        ran = cli("run", "flow.yaml", "--no-store", "--model", model, "--api-base", provider.url, env=env)
    assert "Hello" in ran.stdout and proxy.hosts == ["127.0.0.1"]


@pytest.mark.parametrize("model", [ANTHROPIC, GEMINI, "mistral/m"])
@pytest.mark.parametrize("omit", [(), ("usage", "usageMetadata")])
def test_a_stream_needs_no_tokenizer(monkeypatch, model, omit):
    counted = []
    monkeypatch.setattr(tiktoken.Encoding, "encode", lambda _, text, **options: counted.append(text) or [])
    assert answer(model, Reply("Hello", thinking="Hm", omit=omit), stream=True)[0].text == "Hello"
    assert counted == []
    load_litellm().token_counter(text="The program's own")
    assert counted == ["The program's own"]
