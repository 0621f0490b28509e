"""Talking to a model: how it is asked, and how its reply is read."""
