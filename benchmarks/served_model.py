"""Serves SmolLM2-1.7B-Instruct on loopback, with an Ollama of its own. `ollama` must be on PATH.

Run it alone to keep a server up: `served_model.py [THREADS]`.
"""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import snapshot_download
from weights import convert

HUB_ID = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
NAME = "smollm2"
WEIGHTS = Path(__file__).resolve().parents[1] / ".tools/smollm2-1.7b-q8_0.gguf"
SLOTS = 4
"""How many requests are worked on at once."""
# Ollama does not read the publisher's chat template, so its form and its default system message stand here.
MODELFILE = '''
SYSTEM You are a helpful AI assistant named SmolLM, trained by Hugging Face
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER repeat_penalty 1
'''


@contextmanager
def served_model(threads: int = 0) -> Iterator[str]:
    """Gives the server's base URL. With no number of threads, Ollama takes every core."""
    if not WEIGHTS.exists():
        WEIGHTS.parent.mkdir(exist_ok=True)
        wanted = ["config.json", "tokenizer.json", "model.safetensors"]
        convert(Path(snapshot_download(HUB_ID, allow_patterns=wanted)), WEIGHTS.with_suffix(".part"))
        WEIGHTS.with_suffix(".part").rename(WEIGHTS)
    modelfile = WEIGHTS.with_name("Modelfile")
    modelfile.write_text(f"FROM ./{WEIGHTS.name}{MODELFILE}PARAMETER num_thread {threads}\n")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    env = {
        **os.environ,
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(WEIGHTS.with_name("models")),
        "OLLAMA_NUM_PARALLEL": str(SLOTS),
        "OLLAMA_CONTEXT_LENGTH": "4096",
        "OLLAMA_NO_CLOUD": "1",
    }

    def succeeds(*arguments: str) -> bool:
        return subprocess.run(["ollama", *arguments], env=env, capture_output=True).returncode == 0

    with subprocess.Popen(
        ["ollama", "serve"], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while not succeeds("list"):
                if server.poll() is not None:
                    sys.exit("`ollama serve` did not start.")
                time.sleep(0.5)
            if not succeeds("create", NAME, "--file", str(modelfile)):
                sys.exit(f"`ollama create` failed on {modelfile}.")
            yield f"http://{host}/v1"
        finally:
            server.terminate()


if __name__ == "__main__":
    with served_model(*map(int, sys.argv[1:])) as url, suppress(KeyboardInterrupt):
        print(url, flush=True)
        time.sleep(86_400)
