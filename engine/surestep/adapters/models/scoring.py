"""Turns a reply's log-probabilities into the one number that the journal keeps of them."""

from surestep.interpreter.dialogue.turn import read_turn
from surestep.interpreter.effects import ModelCall, Replied
from surestep.structured.probability import probability_of
from surestep.structured.reader import MAX_REPLY_LENGTH


def probability_in(replied: Replied, call: ModelCall) -> float | None:
    """None if the probabilities did not come. A reply that gives no value has nothing to score."""
    step, reply = call.step, replied.reply
    if len(reply.text) > MAX_REPLY_LENGTH:
        return 0.0
    turn = read_turn(replied, step, call.tools, call.key.text)
    if not step.output:
        is_answer = turn.text.strip() and not turn.calls
        return probability_of(turn.text.strip(), None, reply.text, reply.logprobs) if is_answer else 0.0
    if turn.reading is None or turn.reading.problems:
        return 0.0
    return probability_of(turn.reading.value, step.output, turn.written, reply.logprobs)
