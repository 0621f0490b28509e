"""The multiply example on the local 1.7B model, in ten wordings. Its one argument is a quantisation."""

import sys
import tempfile
from pathlib import Path
from shutil import copytree

import surestep

MODEL = "local/HuggingFaceTB/SmolLM2-1.7B-Instruct"
QUESTIONS = {
    "A crate holds 347 bolts. How many bolts are in 29 crates?": 347 * 29,
    "What is 1234 times 56?": 1234 * 56,
    "Multiply 87 by 943.": 87 * 943,
    "Find the product of 76 and 512.": 76 * 512,
    "419 x 38 = ?": 419 * 38,
    "A field is 135 m long and 64 m wide. What is its area?": 135 * 64,
    "Tickets cost $42 each. What do 318 of them cost?": 42 * 318,
    "I walk 6250 steps a day. How many is that in 31 days?": 6250 * 31,
    "Could you work out twenty-three lots of 711 for me?": 23 * 711,
    "How much is 12.5 * 96?": 12.5 * 96,
}


def main(folder: Path, quantisation: str = "Q8_0") -> None:
    file = copytree(Path(__file__).parents[1] / "workflows", folder / "workflows") / "multiply.yaml"
    file.write_text(f"{file.read_text()}defaults: {{params: {{in_situ_quant: {quantisation}}}}}\n")
    workflow = surestep.load(file)
    called = valid = right = 0
    for question, product in QUESTIONS.items():
        events: list[surestep.Event] = []
        result = workflow.run({"question": question}, model=MODEL, on_event=events.append)
        called += any(event.type == "tool_called" and not event.error for event in events)
        valid += result.structured is not None
        right += result.structured == {"product": product}
        print(question, *(event.reply.text for event in events if event.type == "model_called"), sep="\n  ")
    print(f"Of {len(QUESTIONS)}: the tool was called in {called}, {valid} ended valid, and {right} right.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
