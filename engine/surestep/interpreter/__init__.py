"""The interpreter. It does no I/O: every effect goes through a port."""
