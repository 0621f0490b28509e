"""The marks with which models set their reasoning, their calls and their end apart from their answer."""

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
    "mm:think",
    "longcat_think",
)

_FINAL = r"final(?: ?<\|constrain\|> ?\w{0,16}| json)? ?<\|message\|>"
_HARMONY = ("<|channel|>analysis", "<|channel|>commentary", "<|start|>assistant")
"""In harmony, the format of gpt-oss, only the final channel is the answer."""

MARKS = {f"<{tag}>": f"</{tag}>" for tag in _TAGS} | {
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel>thought": "<channel|>",
    "<unused94>": "<unused95>",
}
"""Each opening mark with its closing one, in lower case."""

_CLOSINGS = (
    {opening: re.escape(closing) for opening, closing in MARKS.items()}
    | dict.fromkeys(_HARMONY, _FINAL)
    | {"<|channel|>final": r"<\|message\|>"}
)
OPENING_MARKS = tuple(_CLOSINGS)

# A mark beside a backtick is being talked about.
OPENING = "(?<!`)(?ai:" + "|".join(map(re.escape, OPENING_MARKS)) + ")"
CLOSING = "(?<!`)(?ai:" + "|".join(map(re.escape, MARKS.values())) + ")(?!`(?!`))"

UNOPENED = re.compile(
    r"(?<!`)(?:</(?:seed:|mm:)?think(?:ing)?>|\[/think\]|<channel\|>)", re.IGNORECASE | re.ASCII
)
"""The marks that a reply may close without opening, because its chat template opened them in the prompt."""

FINAL_HEADER = rf"""(?<![\s`"'])assistantfinal|(?<![ `"'])<\|channel\|>{_FINAL}"""
"""Whatever comes before this was reasoning, opened or not."""

# A server that strips special tokens leaves only the names of harmony's and Gemma's channels.
UNMARKED_STARTS = (
    "analysis",
    "thought\n",
    "commentary to=",
    "assistantfinal",
    "assistantcommentary",
    "assistantanalysis",
    "to=functions.",
)
UNMARKED = re.compile("|".join(map(re.escape, UNMARKED_STARTS)))
UNMARKED_END = re.compile(rf"assistantfinal(?: json)?|<channel\|>|{_FINAL}")

DSML = "\uff5cDSML\uff5c"
"""DeepSeek's prefix to the names of its tags."""
NAMING_TAGS = ("<function=", "<invoke name=", f"<{DSML}invoke name=")
"""These hold the tool's name themselves."""
CALL_TAGS = (
    *("<tool_call>", "<tool_calls>", "<function_call>", "<function_calls>", "[TOOL_CALLS]", "<|python_tag|>"),
    *("<|tool_call|>", "<|tool_call>", "<|tool_call_start|>", "<TOOLCALL>", "<seed:tool_call>"),
    *("<minimax:tool_call>", "<|tool_calls_section_begin|>", "<|tool_call_begin|>"),
    *("<\uff5ctool▁calls▁begin\uff5c>", "<\uff5ctool▁call▁begin\uff5c>"),
    *("<tool_use>", "<longcat_tool_call>", "<start_function_call>", "[TOOL_REQUEST]", "<|START_ACTION|>"),
    "<|action_start|><|plugin|>",
    *(f"<{DSML}function_calls>", f"<{DSML}tool_calls>", *NAMING_TAGS),
)
BEFORE_ARGUMENTS = r"\[ARGS\]|<\|tool_call_argument_begin\|>|<\uff5ctool▁sep\uff5c>"

END_TOKENS = (
    *("<eos>", "<end_of_turn>", "<turn|>", "<|im_end|>", "<|endoftext|>", "<|end_of_text|>", "<|eot_id|>"),
    *("<|eom_id|>", "<|end|>", "<|return|>", "<|END_OF_TURN_TOKEN|>", "<\uff5cend▁of▁sentence\uff5c>"),
    "<|user|>",
)

ALSO_CONTENT = ("<analysis>", "<reflection>")
"""A prompt for plain text may well have asked for these."""


def closing_of(opening: str) -> re.Pattern[str]:
    return re.compile(_CLOSINGS[opening.lower()], re.IGNORECASE | re.ASCII)
