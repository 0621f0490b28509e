"""The most that a run can take, told from its program alone. Start at `counting.py`."""
