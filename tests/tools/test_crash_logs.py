"""What is logged of a Python tool that raises."""

import logging

import surestep


def crash():
    def log_in():
        raise ValueError("the password is hunter2")

    surestep.loads("tools: {t: {}}\nsteps: {a: {call: t}}").run(tools={"t": log_in})


def test_a_program_that_logs_gets_the_traceback(caplog):
    crash()
    assert "in log_in" in caplog.text


def test_nothing_is_printed_where_logging_is_not_set_up(monkeypatch, capsys):
    monkeypatch.setattr(logging.getLogger("surestep"), "propagate", False)
    monkeypatch.setattr(logging, "lastResort", logging.StreamHandler())
    crash()
    assert capsys.readouterr().err == ""
