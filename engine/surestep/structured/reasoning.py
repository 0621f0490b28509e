"""The marks with which models set their reasoning apart from their answer."""

import re

_TAGS = (
    "think",
    "thinking",
    "thought",
    "thoughts",
    "reasoning",
    "reflection",
    "analysis",
    "scratchpad",
    "scratch_pad",
    "inner_monologue",
    "seed:think",
)

MARKS = {f"<{tag}>": f"</{tag}>" for tag in _TAGS} | {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
    "<|channel>thought": "<channel|>",
}
"""Each opening mark with its closing one, in lower case."""

# A mark beside a backtick is being talked about.
OPENING = "(?<!`)(?ai:" + "|".join(map(re.escape, MARKS)) + ")"
CLOSING = "(?<!`)(?ai:" + "|".join(map(re.escape, MARKS.values())) + ")(?!`(?!`))"

UNOPENED = re.compile(r"(?<!`)(?:</(?:seed:)?think(?:ing)?>|\[/think\])", re.IGNORECASE | re.ASCII)
"""The marks that a reply may close without opening, because its chat template opened them in the prompt."""

ALSO_CONTENT = ("<analysis>", "<reflection>")
"""A prompt for plain text may well have asked for these."""


def closing_of(opening: str) -> re.Pattern[str]:
    return re.compile(re.escape(MARKS[opening.lower()]), re.IGNORECASE | re.ASCII)
