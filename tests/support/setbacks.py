"""A run that fails, is resumed and has an answer refused, and what its view should then say."""

from surestep.errors import ModelError

FLOW = """
steps:
  draft: {prompt: {text: Write it.}, routes: [goto: sign]}
  sign: {ask: How many?, output: {type: integer}}
"""
REPLIES = [ModelError("Bad key.", "auth"), "Written."]
TOLD = [
    ["Model call", "Write it.", "Bad key."],
    ["The run failed here", "Bad key."],
    ["Model call", "The first message is as in the request before.", "Written."],
    ["Route 1 matched: goto sign"],
    ["An answer was refused", '"many"', "must be an integer, not a string"],
    ["A person answered", "How many?", "3"],
    ["Valid", "3"],
    ["Ended"],
]


def told(data):
    """Each entry's title and texts, from what `run_data` gives."""
    entries = [entry for place in data["run"]["places"] for entry in place["entries"]]
    return [[entry["title"], *(data["texts"][part["text"]] for part in entry["parts"])] for entry in entries]
