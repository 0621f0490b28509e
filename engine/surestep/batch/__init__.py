"""One workflow over many rows."""
