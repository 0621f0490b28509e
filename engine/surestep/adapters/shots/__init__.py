"""Finds the labelled rows that are nearest to a text, by words or by embeddings."""
