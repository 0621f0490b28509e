"""The report of one run, in a real browser."""

import json
import re

import pytest

import surestep
from support.paths import ROOT
from support.play import NATIVE_TOOLS, no_pauses, play
from surestep.errors import ModelError, UsageError
from surestep.report.html import TracedRun, write_run_report
from surestep.report.html.page import MOST_BYTES
from surestep.testing import cut_off, tool_call

MARKUP = "</script></title><!--<script>document.body.remove()</script><img src=x onerror=alert(1)>&amp; $data"


def example(name, replies, **options):
    input = json.loads((ROOT / "workflows" / "inputs" / f"{name}.json").read_text())
    return play(surestep.load(ROOT / "workflows" / f"{name}.yaml"), replies, input, **options)


@pytest.fixture
def repaired():
    return example("triage", [{"kind": "billing", "refund": 50}, {"kind": "billing", "refund": 20}, "Done."])


def in_order(text, *pieces):
    return re.search(".*".join(map(re.escape, pieces)), text, re.DOTALL)


def test_a_click_on_a_step_shows_its_request_reply_error_repair_and_route(run_page, repaired):
    page = run_page(repaired)
    assert "Classify this" not in page.text()
    assert in_order(
        page.step("classify"),
        "Is this about billing",
        '"refund": 50',
        "Rejected",
        "refund must be at most 20",
        "Your reply was not accepted",
        '"refund": 20',
        "Route 1 matched: goto reply",
        "output.kind == 'billing'",
        "failed ×1",  # noqa: RUF001
    )
    assert "did not reach" in page.step("hand_over")


def test_the_path_is_drawn(run_page, repaired):
    page = run_page(repaired)
    assert page.texts(".node.taken b") == ["classify", "reply"]
    assert page.arrows("taken") == {"classify/routes/0", "reply/routes/0"}
    assert page.arrows("idle") == {"classify/routes/1", "classify/degrade"}
    assert in_order(page.text(), "completed", '{"queue": "billing", "refund": 20}', "Done.", "You billed")


def test_the_keyboard_opens_a_step_and_comes_back(run_page, repaired):
    from selenium.webdriver import ActionChains, Keys

    page = run_page(repaired)
    ActionChains(page.driver).send_keys(Keys.TAB, Keys.TAB, Keys.ENTER).perform()
    assert page.text(".panel:focus h2") == "reply"
    ActionChains(page.driver).send_keys(Keys.ESCAPE).perform()
    assert (page.text(".panel h2"), page.text(":focus b")) == ("Overview", "reply")


def test_it_follows_the_colour_scheme(run_page, repaired):
    page, reds = run_page(repaired), {}
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        reds[scheme] = int(
            re.search(r"\d+", page.all("body")[0].value_of_css_property("background-color"))[0]
        )
    assert reds["dark"] < 50 < 200 < reds["light"]


def test_the_page_loads_nothing_and_its_policy_forbids_it(run_page, repaired):
    page = run_page(repaired)
    assert page.driver.execute_script("return performance.getEntriesByType('resource')") == []
    attempt = "fetch('data:,x').then(() => 'loaded', () => 'refused').then(arguments[0])"
    assert page.driver.execute_async_script(attempt) == "refused"
    assert "Content Security Policy" in page.complaints()[0]


def test_markup_shows_as_text(flow, run_page):
    text = json.dumps(MARKUP)
    workflow = flow(
        f"""
        description: {text}
        steps:
          constructor:
            description: {text}
            prompt: {{text: "{{{{ input }}}}"}}
            routes: [{{when: "output == '<b>'", end: 1}}, {{end: "{{{{ output }}}}"}}]
        """,
        name="<img src=y>.yaml",
    )
    page = run_page(play(workflow, [f"reply {MARKUP}"], f"input {MARKUP}"), title=f"title {MARKUP}")
    assert page.driver.title == f"title {MARKUP} · Surestep"
    assert page.text(".banner").count(MARKUP) == 2
    assert in_order(
        page.step("constructor"), "<img src=y>.yaml", MARKUP, f"input {MARKUP}", f"reply {MARKUP}"
    )
    assert page.texts(".label") == ["output == '<b>'", "otherwise"]
    assert (len(page.all("img")), len(page.all("script"))) == (0, 2)


def test_branches_items_and_sub_workflows_are_told_apart(flow, run_page):
    flow(
        "steps: {judge: {prompt: {text: 'Judge {{ input }}'}, output: COUNT, repair: {attempts: 0}}}",
        "in.yaml",
    )
    workflow = flow("""
        steps:
          fan:
            parallel:
              many:
                each: "['a', 'b']"
                concurrency: 1
                workflow: in.yaml
                args: "{{ item }}"
                degrade: {skip: true}
              one: {prompt: {text: Alone}, on_error: {goto: sorry}}
            routes: [{end: 1}]
          sorry: {set: 0}
    """)
    page = run_page(
        play(workflow, {"fan.many.judge": [{"n": 1}, "no"], "fan.one": [ModelError("Gone.", "auth")]})
    )
    assert page.texts(".group .group .canvas b") == ["judge"]
    assert in_order(page.text(".node.each"), "many", "2 items", "1 degraded")
    assert in_order(
        page.step("fan.many.judge"),
        "Item 0 of fan.many",
        "Judge a",
        "Valid",
        "Item 1 of",
        "Judge b",
        "Degraded",
    )
    assert in_order(page.step("fan.one"), "Alone", "Gone.", "on_error")
    assert "on_error: goto sorry" in page.step("fan")
    assert page.arrows("taken") == {"fan.one/on_error", "fan.many/degrade"}


def test_a_loop_shows_each_visit(flow, run_page):
    workflow = flow("steps: {a: {prompt: {text: Go}, routes: [{goto: a, max: 2}, {fail: Enough.}]}}")
    page = run_page(play(workflow, ["one", "two", "three"]))
    assert in_order(page.step("a"), "Visit 1", "one", "Visit 2", "two", "Visit 3", "three", "Enough.")
    assert page.texts(".label b") == [" ×2"]  # noqa: RUF001
    assert page.texts(".ending.taken") == ["fail"]


def test_retries_cut_offs_and_tool_calls_are_shown(run_page, monkeypatch):
    no_pauses(monkeypatch)
    replies = [ModelError("Busy.", "rate_limit"), tool_call("search", town="Oslo"), cut_off('{"room": ')]
    replies += [tool_call("search", city="Lisbon"), "Which one?"]
    panel = run_page(example("booking", replies, can=NATIVE_TOOLS)).step("talk")
    assert in_order(panel, "Busy.", "Retried", "Tool call", "not valid", "Reply (cut off)", "Rejected")
    assert in_order(panel, "Lisbon", "Tool call", "Result", "Waiting for a person", "Which one?")


def test_waits_are_shown_with_the_answers_that_were_refused(run_page):
    played = example("expense", [{"reason": "Travel.", "covered": True}])
    assert in_order(run_page(played).step("manager"), "Travel.", "Waiting for a person", "Approve 240")
    played.resume(answer={})
    played.resume(answer={"approved": True})
    panel = run_page(played).step("manager")
    assert in_order(panel, "An answer was refused", "approved", "A person answered", '{"approved": true}')
    assert "Waiting" not in panel


def test_the_item_that_failed_is_marked(flow, run_page):
    workflow = flow("steps: {a: {each: 'range(6) | list', prompt: {text: Go}}}")
    page = run_page(play(workflow, ["x", "x", ModelError("Bad key.", "auth"), "x", "x", "x"]))
    assert in_order(page.step("a"), "The run failed here", "Item 2", "Bad key.")
    assert page.texts(".item > summary:has(.bad) > :first-child") == ["Item 2"]


@pytest.mark.parametrize("kept", [0, 3])
def test_a_run_that_was_cut_short_still_has_a_report(run_page, repaired, kept):
    del repaired.events[kept:]
    assert in_order(run_page(repaired).text(), "unfinished", "no result")


def test_ten_thousand_items_keep_the_one_that_went_wrong(flow, run_page):
    workflow = flow("""
        steps:
          a:
            each: range(10000) | list
            set: "{{ item }}"
            rules: [{check: output != 6543, message: Unlucky.}]
            degrade: {skip: true}
    """)
    page = run_page(play(workflow))
    assert page.path.stat().st_size < 300_000
    assert in_order(page.step("a"), "200 of 10,001", "Item 0", "Item 6543", "Unlucky.", "Item 9999")


def test_a_chat_of_two_hundred_turns_is_whole_and_tells_its_history_once(flow, run_page):
    workflow = flow("steps: {talk: {prompt: {text: Be kind.}, chat: true, output: COUNT}}")
    played = play(workflow, [f"Question {turn}. {'So? ' * 100}" for turn in range(200)] + [{"n": 1}])
    for turn in range(200):
        played.resume(answer=f"Answer {turn}.")
    page = run_page(played)
    assert page.path.stat().st_size < 400_000
    page.click(".step")
    texts = page.texts(".panel pre")
    assert {f"Answer {turn}." for turn in range(200)} <= set(texts)
    assert sum("Be kind." in text for text in texts) == 1


def test_long_texts_are_cut_until_the_file_is_small_enough(flow, run_page):
    workflow = flow("steps: {a: {each: 'range(199) | list', prompt: {text: '{{ item }} {{ input }}'}}}")
    page = run_page(play(workflow, [f"{n} {'é' * 30_000} end" for n in range(199)], "x" * 30_000))
    assert page.path.stat().st_size < MOST_BYTES
    page.click(".step")
    page.click("summary", "Item 198")
    assert "50 of 200" in page.text(".panel")
    assert in_order(page.texts(".reply pre")[0], "198 é", "26,008 characters left out", "é end")


def test_attachments_are_left_out(flow, run_page):
    workflow = flow("steps: {a: {prompt: {text: Read it.}, attach: ['{{ input.scan }}']}}")
    page = run_page(
        play(workflow, ["A cat."], {"scan": "data:image/png;base64,iVBORw0KGgoA" + "QUJD" * 100_000})
    )
    assert "QUJD" not in page.path.read_text(encoding="utf-8")
    assert "300,009 bytes left out" in page.text()
    assert in_order(page.step("a"), "Attached", "image/png")


def test_a_path_that_cannot_be_written_is_named(tmp_path, repaired):
    run = TracedRun("odd \udcff name", repaired.workflow.program, repaired.events)
    write_run_report(tmp_path / "new" / "run.html", run)
    with pytest.raises(UsageError, match=r"Cannot write the report to .*new"):
        write_run_report(tmp_path / "new", run)
