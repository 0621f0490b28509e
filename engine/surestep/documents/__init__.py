"""YAML and JSON text: the one reading of it, with positions, and the one way to write YAML."""
