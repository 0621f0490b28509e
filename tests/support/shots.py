"""A workflow with shots, and a server that embeds."""

import json

from support.http_server import Reply

TEAM = "{type: object, properties: {team: {enum: [billing, shipping, other]}}, required: [team]}"
ROWS = """
text,team
The parcel never came.,shipping
I was charged twice.,billing
Where is my parcel now?,shipping
Hello there,other
"""
BILLING = {"team": "billing"}
_TOPICS = (("parcel", "package"), ("charged", "money"), ("hello",))


def classifier(shots="count: 2, by: input.text", file="rows.csv", output=TEAM, more="", top=""):
    lines = [
        "input: {type: object, properties: {text: {type: string}}, required: [text]}",
        top,
        "steps:",
        "  classify:",
        '    prompt: {text: "{{ input.text }}"}',
        f"    output: {output}" if output else "",
        f"    shots: {{from: {file}, {shots}}}",
        f"    {more}",
    ]
    return "\n".join(lines) + "\n"


def picked(played):
    return [[shot.row for shot in event.shots] for event in played.of("shots_picked")]


def embeddings(request):
    """A number for each topic, so that texts with no word in common can be near."""
    texts = json.loads(request.body)["input"]
    vectors = [[0.01, *(float(any(w in text.lower() for w in topic)) for topic in _TOPICS)] for text in texts]
    if request.target == "/api/embed":
        return Reply({"embeddings": vectors, "prompt_eval_count": len(texts)})
    data = [{"object": "embedding", "index": at, "embedding": vector} for at, vector in enumerate(vectors)]
    usage = {"prompt_tokens": len(texts), "total_tokens": len(texts)}
    return Reply({"object": "list", "model": "test", "data": data[::-1], "usage": usage})


def embedded_by(server):
    return [text for request in server.requests for text in json.loads(request.body)["input"]]
