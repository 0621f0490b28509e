"""Where a run lives: in memory, in a SQL store or on Temporal, behind the one protocol in `protocol.py`."""
