"""Starts and resumes runs: joins the interpreter to a port and a journal."""
