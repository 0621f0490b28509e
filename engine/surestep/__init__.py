"""LLM workflows written as data."""
