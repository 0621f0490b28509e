"""Coverage-guided fuzzing of the parsers that Surestep wrote itself, with atheris.

Run: python benchmarks/fuzz.py reader|splitter|loader|checker [SECONDS]. It goes on after a fault, saves one
input for each place that failed, and then exits 1. libFuzzer itself stops on a hang or on runaway memory.

An input's first byte picks a setting (a schema, a way to cut chunks, a file to replace). The rest is text.
"""

import json
import os
import re
import sys
import tempfile
import time
import traceback
from decimal import Decimal
from pathlib import Path
from random import Random

import atheris
from ruamel.yaml import YAML, YAMLError

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

HANG_SECONDS = 30
LONGEST_INPUT = 12_000
WATCHED = {
    "reader": ("surestep.structured",),
    "splitter": ("surestep.structured",),
    "loader": ("surestep.spec", "surestep.expr"),
    "checker": ("surestep.check",),
}
if __name__ == "__main__" and (len(sys.argv) not in (2, 3) or sys.argv[1] not in WATCHED):
    sys.exit(__doc__)

# atheris includes whole top-level packages, so what is not watched must be named.
LAYERS = {f"surestep.{path.stem}" for path in (ROOT / "engine/surestep").iterdir()}
UNWATCHED = [
    ".".join(path.relative_to(ROOT / "engine").with_suffix("").parts)
    for layer in LAYERS.difference(WATCHED[sys.argv[1]])
    for path in (ROOT / "engine" / layer.replace(".", "/")).rglob("*.py")
]
with atheris.instrument_imports(include=["surestep"], exclude=UNWATCHED):
    from check.generators.expressions import FILTERS, Writer
    from check.generators.workflows import Author
    from support.schemas import damaged, oracle_accepts, random_schema, sloppy_text, valid_instance
    from surestep.check import check_file
    from surestep.spec.compiled import Bundle
    from surestep.spec.loader import compile_file
    from surestep.spec.schema import Schema
    from surestep.structured.answer import AnswerSplitter, ReasoningFilter, answer_text, without_reasoning
    from surestep.structured.gate import gate
    from surestep.structured.reader import read_reply
    from surestep.structured.written_calls import CallFilter, bare_calls, written_calls

REPLY_WORDS = [
    *"\uff5b\uff5d\uff3b\uff3d\uff1a\uff0c\u201e$",
    *("<|channel|>analysis", "<|channel|>final", "<|message|>", "<|start|>assistant", " to=functions.a"),
    *("analysis", "assistantfinal", "thought\n", "<channel|>", "<eos>", "<|return|>", "Answer: ", "I meant"),
    *("<tool_call>", "</tool_call>", "<function=a>", "<parameter=b>", "</parameter>", "[TOOL_CALLS]"),
    *("\\frac", "\\alpha", "C:\\new", "{{", "}}", ".00000000000000000001"),
    *"{}[]`~<>\n\r\t :,'\"\\/#-+.0eE\ufeff\u00a0\u201c\u201d\u2018\u2019\u0130\u0663\u00b2\0",
    *("```", "```json\n", "~~~", "<think>", "</think>", "<analysis>", "[THINK]", "[/THINK]", "◁think▷", "**"),
    *(
        "true",
        "None",
        "NaN",
        "-Infinity",
        "1e999",
        "1e-999",
        "9" * 400,
        "1_000",
        "0x1F",
        "...",
        "//",
        "/*",
        "*/",
    ),
    *(
        '{"answer": "',
        '"structured": ',
        "\\ud83c",
        "\\udf3f",
        "\\u0000",
        "\\x41",
        "[" * 120,
        " " * 190,
        "{a:",
    ),
]
YAML_WORDS = [
    *"{}[]:,-?&*!|>'\"%@#\t\n\\\ufeff\u0085\u2028\u00a0\0",
    *(
        "&a ",
        "*a",
        "<<: *a",
        "!!str ",
        "!!binary ",
        "!x ",
        "\n---\n",
        "\n...\n",
        "%YAML 1.1\n---\n",
        "|+2\n",
        ">-\n",
    ),
    *(
        "{{",
        "}}",
        "{%",
        "%}",
        "{#",
        "{% raw %}",
        "{% for x in y %}",
        "{% endif %}",
        "\\ud800",
        "\\0",
        "\\U0011ffff",
    ),
    *(".inf", ".nan", "0o9", "1e999", "9" * 400, "~", "# surestep: ignore[", "../", "#/$defs/", "(" * 30),
]
ODD_VALUES = [
    *(
        None,
        True,
        False,
        0,
        -1,
        0.5,
        10**30,
        10**400,
        1e308,
        "",
        " ",
        "\0",
        ".",
        "#",
        "/",
        "{{ }}",
        "a.json#/x",
    ),
    *(
        [],
        {},
        [[]],
        [None],
        [{}],
        {"": 0},
        {"$ref": "#"},
        {"not": {}},
        {"enum": []},
        {"type": []},
        "(?<=a)",
        "[",
    ),
    *({"allOf": [{"$ref": "#"}]}, {"type": "array", "items": {"$ref": "#"}}, {"prefixItems": [True, False]}),
    *({"const": {"a": [1]}}, {"if": {}, "then": False}, {"$id": "x", "$anchor": "a"}, {"$dynamicRef": "#a"}),
    *(
        {"type": "integer", "minimum": 10**400},
        {"type": "number", "exclusiveMaximum": -1e308, "multipleOf": 0.1},
    ),
]
WORD = re.compile(r"\w+|\s+|.", re.DOTALL)


def spliced(random, text, words):
    """Puts a word in, or takes out, repeats or cuts off a stretch of the text."""
    tokens = WORD.findall(text)
    start = random.randint(0, len(tokens))
    end = start + random.choice([0, 1, 1, 1, 2, 8])
    middle = random.choice([[random.choice(words)]] * 4 + [[], tokens[start:end] * random.choice([2, 40])])
    return "".join([*tokens[:start], *middle, *(tokens[end:] if random.random() < 0.97 else ())])


class Reader:
    """Whatever is accepted is valid by jsonschema, and clean JSON that is valid is not changed."""

    def __init__(self):
        paths = sorted(ROOT.glob("tests/structured/replies*.jsonl"))
        cases = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
        self.seeds = [(index, case["reply"]) for index, case in enumerate(cases)]
        self.written = [case["schema"] for case in cases]
        self.written += [random_schema(Random(seed), defaults=seed % 2) for seed in range(len(cases), 256)]
        self.schemas = [Schema.from_json(schema) for schema in self.written]

    def mutate(self, random, setting, text):
        if random.random() < 0.85:
            return setting, spliced(random, text, REPLY_WORDS)
        setting = random.randrange(len(self.seeds), 256)
        value = valid_instance(random, self.written[setting])
        replies = [sloppy_text(random, random.choice([value, damaged(random, value)])) for _ in range(2)]
        return setting, "\n".join(replies[: random.choice([1, 1, 2])])

    def check(self, setting, text):
        schema, written = self.schemas[setting], self.written[setting]
        reading = read_reply(text, schema)
        if reading.problems or not (verdict := gate(reading.value, schema)).ok:
            return
        json.dumps(verdict.value, allow_nan=False, ensure_ascii=False).encode()
        assert oracle_accepts(written, verdict.value), "an invalid value was accepted"
        try:
            plain = json.loads(text)
        except ValueError:
            return
        if reading.value != plain and schema.is_valid(plain):
            # A float rounds a long whole number, which the reader keeps as it is written.
            assert reading.value == json.loads(text, parse_float=Decimal), "a valid value was changed"


class Splitter(Reader):
    """The text for people is the same wherever the chunks are cut."""

    def mutate(self, random, setting, text):
        if random.random() < 0.05:
            return setting, json.dumps({"answer": text, "structured": [text]}, ensure_ascii=setting % 2)
        return random.randrange(256), super().mutate(random, setting, text)[1]

    def check(self, setting, text):
        answer_text(text).encode()
        without_reasoning(text)
        written_calls(text)
        bare_calls(text, bool)
        for stream in (AnswerSplitter, ReasoningFilter, CallFilter):
            random, reading, pieces, start = Random(setting), stream(), [], 0
            while start < len(text):
                end = start + random.randint(1, 1 + setting % 40 + start // 50)
                pieces.append(reading.feed(text[start:end]))
                start = end
            assert "".join(pieces) + reading.finish() == stream().finish(text), "the cuts changed the text"


class Loader:
    """One file of a real workflow is replaced. Every finding has a place in a file, and can be printed."""

    def __init__(self):
        paths = sorted([*ROOT.glob("workflows/*.yaml"), *ROOT.glob("tests/check/[sf]*[dy]/*.yaml")])
        bundles = [compile_file(path).program.bundle for path in paths]
        self.files = [(bundle, name) for bundle in bundles for name in bundle.texts]
        self.files.append((Bundle(root="made.json", base="/project", texts={"made.json": ""}), "made.json"))
        self.seeds = [(index, bundle.texts[name]) for index, (bundle, name) in enumerate(self.files)]
        self.lines = [line for _, text in self.seeds for line in text.splitlines(keepends=True)]
        self.words = sorted({word for line in self.lines for word in WORD.findall(line)})
        trees = [tree for _, text in self.seeds if isinstance(tree := parsed(text), dict)]
        self.members = [(key, holder[key]) for tree in trees for holder, key in places(tree)]

    def mutate(self, random, setting, text):
        roll = random.random()
        if roll < 0.35:
            return setting, spliced(random, text, random.choice([YAML_WORDS, self.words]))
        if roll < 0.45:
            lines = text.splitlines(keepends=True)
            lines.insert(random.randint(0, len(lines)), random.choice(self.lines))
            return setting, "".join(lines)
        return setting, self.grafted(random, text)

    def grafted(self, random, text):
        """The same tree with one part changed, so that it gets past the syntax."""
        tree = parsed(text)
        if not (found := list(places(tree))):
            return spliced(random, text, self.words)
        holder, key = random.choice(found)
        other_key, other = random.choice(self.members)
        roll = random.random()
        if roll < 0.1:
            del holder[key]
        elif roll < 0.3 and isinstance(holder, dict):
            holder[str(other_key)] = other
        else:
            holder[key] = self.replacement(random, key, holder[key])
        return json.dumps(tree, ensure_ascii=False)

    def replacement(self, random, key, value):
        if isinstance(value, str) and random.random() < 0.4:
            return spliced(random, value, self.words)
        alike = [member for name, member in self.members if name == key]
        return random.choice(random.choice([ODD_VALUES, alike or ODD_VALUES]))

    def compile(self, path, buffers):
        return compile_file(path, buffers)

    def check(self, setting, text):
        bundle, name = self.files[setting % len(self.files)]
        compiled = self.compile(bundle.root, {**bundle.texts, name: text})
        assert compiled.program or compiled.diagnostics, "no workflow, and no reason"
        for finding in compiled.diagnostics:
            str(finding).encode()
            lines = compiled.texts.get(finding.file, text).split("\n")
            assert 1 <= finding.line <= len(lines) and finding.column >= 1, "a finding lies outside its file"


class Checker(Loader):
    """The same for the checker, on workflows that mostly load, with random expressions in them."""

    def mutate(self, random, setting, text):
        if random.random() < 0.03:
            return len(self.files) - 1, json.dumps(Author(random).workflow())
        return setting, self.grafted(random, text)

    def replacement(self, random, key, value):
        if not isinstance(value, str) or not (key in ("when", "check", "each") or "{{" in value):
            return super().replacement(random, key, value)
        writer = Writer(random)
        reads = re.findall(r"\b(?:input|output|state|steps|calls|item|error|result|args)[\w.]*", value)
        odd = ["1e308", "10 ** 400", "range(3)", "run.now", "(1 / 0)", "-0.0", "steps", "loop.index"]
        writer.reads = [*(reads * 4 or writer.reads), random.choice(odd)]
        if "{{" not in value:
            return random.choice([writer.expression(2), f"({value}) and {writer.expression(2)}"])
        filtered = value.replace("}}", f"| {random.choice(FILTERS)} }}}}", 1)
        return random.choice([writer.template(1), f"{{{{ {writer.expression(3)} }}}}", filtered])

    def compile(self, path, buffers):
        return check_file(path, buffers)


def parsed(text):
    """The text as plain JSON, or None."""
    for parse in (json.loads, YAML(typ="safe").load):
        try:
            return json.loads(json.dumps(parse(text)))
        except (YAMLError, ValueError, TypeError, LookupError, AssertionError, RecursionError):
            continue
    return None


def places(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places(tree[key])


def encoded(setting, text):
    return bytes([setting]) + text.encode(errors="ignore")


def decoded(data):
    return data[0] if data else 0, data[1:].decode(errors="ignore")


def fuzz(name, seconds):
    target = {"reader": Reader, "splitter": Splitter, "loader": Loader, "checker": Checker}[name]()
    folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{name}-"))
    (folder / "corpus").mkdir()
    for index, seed in enumerate(target.seeds):
        (folder / "corpus" / str(index)).write_bytes(encoded(*seed))
    began, cpu_began, executions, faults = time.monotonic(), time.process_time(), 0, set()

    def mutate(data, longest, seed):
        random = Random(seed)
        if random.random() < (0.05 if name == "checker" else 0.3):
            return atheris.Mutate(data, longest)
        return encoded(*target.mutate(random, *decoded(data)))[:longest]

    def execute(data):
        nonlocal executions
        executions += 1
        try:
            target.check(*decoded(data))
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (place := (type(error), frame.filename, frame.lineno)) not in faults:
                faults.add(place)
                saved = folder / f"fault-{len(faults)}"
                saved.write_bytes(data)
                print(saved, "".join(traceback.format_exception(error, limit=-5)), sep="\n", flush=True)
        if (taken := time.monotonic() - began) >= seconds:
            cpu = time.process_time() - cpu_began
            print(
                f"{name}: {executions:,} inputs in {taken:.0f} s ({cpu:.0f} s of CPU), {len(faults)} faults"
            )
            sys.stdout.flush()
            os._exit(bool(faults))  # libFuzzer never returns, and takes an exception for a crash.

    flags = [f"-timeout={HANG_SECONDS}", f"-max_len={LONGEST_INPUT}", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], str(folder / "corpus"), *flags], execute, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    fuzz(sys.argv[1], float(sys.argv[2]) if len(sys.argv) > 2 else 600)
