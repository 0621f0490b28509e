"""A release's store, batch output and recording go on in another folder, with no call repeated."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from functools import partial

import pytest

import surestep
from support.provider import Provider
from support.released import RELEASES, WHAT_IS_LEFT, Remainder


@pytest.fixture(params=RELEASES, ids=lambda release: release.name, autouse=True)
def project(request, tmp_path):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("run_id", WHAT_IS_LEFT)
def test_a_stored_run_goes_on(tmp_path, run_id):
    left, workflow = Remainder(run_id), surestep.load(tmp_path / "order.yaml")
    left.play(
        partial(workflow.resume, run_id, store=tmp_path / "runs.db", model=left.model, tools=left.tools)
    )


def test_a_run_whose_open_question_has_changed_is_left_as_it_was(tmp_path):
    store, left = tmp_path / "runs.db", Remainder("confirming")
    workflow = surestep.load(tmp_path / "order.yaml")
    resume = partial(workflow.resume, "confirming", store=store, model=left.model, tools=left.tools)

    def edit(old, new):
        """Stands for a release that computes the amount in another way."""
        with closing(sqlite3.connect(store)) as database, database:
            database.execute("UPDATE programs SET bundle = replace(bundle, ?, ?)", (old, new))
            return database.execute("PRAGMA user_version").fetchone()

    version = edit("pack.output.weight }}", "pack.output.weight * 100 }}")
    result = resume(answer=True, wait="pay.0:tool.1:confirm")
    assert (result.status, result.error_kind, result.stopped_at) == ("failed", "changed", "pay")
    assert edit("pack.output.weight * 100 }}", "pack.output.weight }}") == version
    left.play(resume)


def read_rows(path):
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    if path.suffix == ".csv":
        return list(csv.DictReader(lines))
    return [row | (row["structured"] or {}) for row in map(json.loads, lines)]


@pytest.mark.parametrize("out", ["out.jsonl", "out.csv"])
def test_a_batch_pays_only_for_what_was_unfinished(cli, tmp_path, out):
    before = read_rows(tmp_path / out)
    with Provider([{"reply": "A new lid"}, {"reply": "On our way"}]) as provider:
        flags = ["--store", "batch.db", "--model", "openai/test", "--api-base", provider.url]
        run = partial(cli, env={"OPENAI_API_KEY": "placeholder"})
        batch = partial(run, "batch", "tickets.yaml", "tickets.csv", "--out", out, *flags)
        assert (ran := batch()).returncode == 4, ran.stderr
        assert (ran := run("resume", before[2]["run_id"], "--answer", '"Ann"', *flags)).returncode == 0, (
            ran.stderr
        )
        assert (ran := batch()).returncode == 0, ran.stderr
    lid, fire = provider.requests
    assert "Reply to broken lid" in lid.text and "Reply to fire" in fire.text
    after = read_rows(tmp_path / out)
    assert [row["reply"] for row in after] == ["Merci à vous", "A new lid", "On our way", "Merci à vous"]


def test_a_recording_passes(cli):
    ran = cli("test", "stock.test.yaml")
    assert ran.returncode == 0 and "1 passed" in ran.stdout + ran.stderr
