import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "workflows").glob("*.yaml"))


def copy_examples(folder):
    """The examples, with all that they and their cases read."""
    for name in ("workflows", "prompts", "schemas", "data", "lib", "tests/workflows"):
        shutil.copytree(ROOT / name, folder / name)
