"""Loads what a first model call would, and starts no thread, so that it is safe to fork afterwards."""

import openai.resources.chat  # noqa: F401

import surestep.api  # noqa: F401
from surestep.models.remote.library import load_litellm

load_litellm()
