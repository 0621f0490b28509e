"""Measures picking 8 shots from a large file, by words and by embeddings.

    python benchmarks/shots.py [--rows 100000]

The rows are made-up sentences, with words as unevenly spread as real ones. The embeddings are random, in
clusters, and put in the cache beforehand, so no model is timed. A missed target exits 1.
"""

import argparse
import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import surestep
from surestep.adapters.shots.cache import EmbeddingCache, cache_folder
from surestep.adapters.shots.picking import pick_shots
from surestep.adapters.shots.vectors import normalised
from surestep.interpreter.effects import ShotPick
from surestep.interpreter.keys import Key

WORKFLOW = """
steps:
  classify:
    prompt: {text: "{{ input.text }}"}
    output: {type: object, properties: {label: {type: integer}}, required: [label]}
    shots: {from: rows.jsonl, count: 8, by: input.text}
"""
TARGET_MS = 20
QUERIES = 50
random = np.random.default_rng(0)


class KnownVectors:
    name, is_free = "benchmark", True

    def __init__(self, texts, queries, width):
        centres = random.standard_normal((500, width), np.float32)
        vectors = random.standard_normal((len(texts) + len(queries), width), np.float32)
        vectors = normalised(vectors + centres[random.integers(500, size=len(vectors))])
        self.rows, self.asked = vectors[: len(texts)], dict(zip(queries, vectors[len(texts) :], strict=True))
        self.width = width
        EmbeddingCache(cache_folder(), str(width)).keep(texts, self.rows, are_rows=True)

    async def identity(self):
        return str(self.width)

    async def embed(self, texts):
        return np.array([self.asked[text] for text in texts]), None


def sentences(count):
    words = random.zipf(1.2, (count, 14)) % 30_000
    return [f"{' '.join(f'w{word}' for word in row)} n{random.integers(10**12)}" for row in words.tolist()]


async def measure(title, program, queries, embedder):
    """Gives the median, in milliseconds by the clock."""
    (step,), seconds, found = program.steps.values(), [], 0
    for text in queries:
        began = time.perf_counter()
        pick = ShotPick(Key("shots", ""), step.name, step, text)
        picked = await pick_shots(program, pick, embedder, lambda value: value)
        seconds.append(time.perf_counter() - began)
        if embedder:
            exact = np.argpartition(embedder.rows @ embedder.asked[text], -8)[-8:] + 1
            found += len(set(exact.tolist()) & {row["row"] for row in picked["rows"]})
    median = statistics.median(seconds[1:]) * 1000
    recall = f", {found / (8 * len(queries)):.1%} of the true nearest" if embedder else ""
    print(f"{title:28} {median:5.1f} ms a pick, after {seconds[0]:.1f} s for the first{recall}")
    return median


async def main(rows, folder):
    os.environ["SURESTEP_CACHE"] = str(folder)
    texts, queries = sentences(rows), sentences(QUERIES)
    lines = (json.dumps({"text": text, "label": number % 77}) for number, text in enumerate(texts))
    (folder / "rows.jsonl").write_text("\n".join(lines))
    (folder / "flow.yaml").write_text(WORKFLOW)
    began = time.process_time()
    program = surestep.load(folder / "flow.yaml").program
    print(f"Reading and checking {rows:,} rows took {time.process_time() - began:.1f} s of CPU.")
    medians = [await measure("By words", program, queries, None)]
    for width in (384, 1536):
        embedder = KnownVectors(texts, queries, width)
        medians.append(await measure(f"By embeddings of {width:,}", program, queries, embedder))
    print(f"The target is under {TARGET_MS} ms.")
    return max(medians) >= TARGET_MS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(asyncio.run(main(parser.parse_args().rows, Path(temporary))))
