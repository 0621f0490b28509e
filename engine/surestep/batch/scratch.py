"""Working room for as many rows as there are."""

import sqlite3


def scratch_database() -> sqlite3.Connection:
    """It spills to a temporary file that has no name, so memory stays flat and nothing is left behind."""
    database = sqlite3.connect("", check_same_thread=False)
    database.execute("PRAGMA journal_mode = OFF")
    return database
