"""A search for the values of `vars` that get the most rows right."""
