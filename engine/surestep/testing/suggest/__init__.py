"""`test --suggest`: cases for what no test takes. Start at `suggestions.py`."""
