"""How a model is asked: the mode, the instructions, the request and the feedback. Pure functions."""
