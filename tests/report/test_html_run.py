"""The report of one run, in a real browser."""

import asyncio
import json
import re

import pytest

import surestep
from support.browser import NARROW
from support.paths import ROOT
from support.play import NATIVE_TOOLS, no_pauses, play
from surestep.errors import ModelError, UsageError
from surestep.hosts.memory import MemoryHost
from surestep.hosts.options import Options
from surestep.report.html import write_run_report
from surestep.report.html.page import MOST_BYTES
from surestep.testing import cut_off, tool_call

MARKUP = "</script></title><!--<script>document.body.remove()</script><img src=x onerror=alert(1)>&amp; $data"


def example(name, replies, **options):
    input = json.loads((ROOT / "workflows" / "inputs" / f"{name}.json").read_text())
    return play(surestep.load(ROOT / "workflows" / f"{name}.yaml"), replies, input, **options)


@pytest.fixture
def repaired():
    return example("triage", [{"kind": "billing", "refund": 50}, {"kind": "billing", "refund": 20}, "Done."])


def step(page, name):
    """Clicks a step of the graph, and gives what the details then say."""
    page.click(f'[data-step="{name}"]')
    return page.text(".panel")


def place(page, id):
    """The same for a row of the timeline."""
    page.click(f'[data-place="{id}"]')
    return page.text(".panel")


def arrows(page, state):
    ids = (line.get_dom_attribute("data-edge") for line in page.all(f".line.{state}"))
    return {id.partition("#")[2] for id in ids if id}


def in_order(text, *pieces):
    return re.search(".*".join(map(re.escape, pieces)), text, re.DOTALL)


def test_a_click_on_a_step_shows_its_request_reply_error_repair_and_route(run_page, repaired):
    page = run_page(repaired)
    assert "Is this message about" not in page.text()
    assert in_order(
        step(page, "classify"),
        "Is this message about billing",
        '"refund": 50',
        "Rejected",
        "refund must be at most 20",
        "Your reply was not accepted",
        '"refund": 20',
        "Route 1 matched: goto reply",
        "output.kind == 'billing'",
        "failed ×1",  # noqa: RUF001
    )
    assert "did not reach" in step(page, "hand_over")


def test_the_path_is_drawn(run_page, repaired):
    page = run_page(repaired)
    assert page.texts(".node.taken b") == ["classify", "reply"]
    assert arrows(page, "taken") == {"classify/routes/0", "reply/routes/0"}
    assert arrows(page, "idle") == {"classify/routes/1", "classify/degrade"}
    assert in_order(page.text(), "completed", '{"queue": "billing", "refund": 20}', "Done.", "You billed")


def test_the_keyboard_opens_a_step_and_comes_back(run_page, repaired):
    from selenium.webdriver import ActionChains, Keys

    page = run_page(repaired)
    ActionChains(page.driver).send_keys(Keys.TAB, Keys.TAB, Keys.ENTER).perform()
    page.settle()
    assert page.text(".panel:focus h2") == "reply"
    ActionChains(page.driver).send_keys(Keys.ESCAPE).perform()
    page.settle()
    assert (page.text(".panel h2"), page.text(":focus b")) == ("Overview", "reply")


@pytest.mark.parametrize(
    ("look", "reds"), [({}, range(200, 256)), ({"dark": True, "size": NARROW}, range(50))]
)
def test_it_is_accessible_in_each_colour_scheme_and_width(run_page, repaired, look, reds):
    page = run_page(repaired, **look)
    assert int(re.search(r"\d+", page.all("body")[0].value_of_css_property("background-color"))[0]) in reds
    assert (page.faults(), page.overflows()) == ([], False)
    place(page, "classify.0")
    assert (page.faults(), page.overflows()) == ([], False)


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
    page = run_page(play(workflow, [f"reply {MARKUP}"], f"input {MARKUP}"))
    assert page.driver.title == "<img src=y> · Surestep"
    assert page.text(".banner").count(MARKUP) == 1
    assert in_order(
        step(page, "constructor"), "<img src=y>.yaml", MARKUP, f"input {MARKUP}", f"reply {MARKUP}"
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
    assert page.texts(".place b") == ["fan", "many", "Item 0", "Item 1", "one", "sorry"]
    assert in_order(step(page, "fan.many.judge"), "Item 0", "judge", "Item 1", "judge", "degraded")
    page.click(".panel a", "Item 1")
    assert in_order(page.text(".panel"), "Judge b", "Degraded")
    assert in_order(step(page, "fan.one"), "Alone", "Gone.", "on_error")
    assert "on_error: goto sorry" in step(page, "fan")
    assert arrows(page, "taken") == {"fan.one/on_error", "fan.many/degrade"}


def test_a_loop_shows_each_visit_in_the_order_that_they_happened(flow, run_page):
    workflow = flow("""
        steps:
          a: {prompt: {text: Go}, routes: [{goto: b, max: 2}, {fail: Enough.}]}
          b: {set: 1, routes: [goto: a]}
    """)
    page = run_page(play(workflow, ["one", "two", "three"]))
    assert page.texts(".place b") == ["a", "b", "a, visit 2", "b, visit 2", "a, visit 3"]
    assert in_order(place(page, "a.2"), "three", "Enough.")
    assert page.texts(".label b") == [" ×2", " ×2"]  # noqa: RUF001
    assert page.texts(".ending.taken") == ["fail"]


def test_each_step_and_item_shows_its_time_tokens_and_cost(flow, run_page):
    class Priced:
        async def complete(self, request):
            size = int(request.messages[-1].text)
            await asyncio.sleep(0.01)
            return surestep.ModelReply("Fine.", input_tokens=size * 100, output_tokens=1, cost=size / 100)

    workflow = flow("steps: {a: {each: 'range(1, 11) | list', prompt: {text: '{{ item }}'}}}")
    page = run_page(play(workflow, model=Priced()))
    assert re.fullmatch(r"[\d.]+ m?s 5,510 tokens \$0.55", page.texts(".place .spending")[0])
    page.click("option", "Costliest")
    assert page.texts(".place b")[1:3] == ["Item 9", "Item 8"]
    assert page.texts(".place .spending")[1].endswith("s 1,001 tokens $0.1")


def test_set_steps_and_sub_workflows_show_their_values(flow, run_page):
    flow("steps: {double: {set: {twice: '{{ input.n * 2 }}'}}}", "in.yaml")
    workflow = flow("""
        steps:
          a: {set: {n: 21}, routes: [goto: b]}
          b: {workflow: in.yaml, args: "{{ steps.a.output }}"}
    """)
    page = run_page(play(workflow))
    assert in_order(place(page, "a.0"), "Output", '{"n": 21}')
    assert in_order(place(page, "b.0"), "Called with", '{"n": 21}', "Output", '{"twice": 42}')


UNLUCKY = """
    steps:
      a:
        each: range(SIZE) | list
        set: "{{ item }}"
        rules: [{check: output != 1543, message: Unlucky.}]
        degrade: {skip: true}
"""


def test_one_item_among_thousands_is_a_click_away_and_has_a_link_and_back_works(flow, run_page, visit):
    page = run_page(play(flow(UNLUCKY.replace("SIZE", "3000"))))
    assert page.texts(".chip") == ["3,000 items", "1 degraded", "2,999 ok"]
    assert len(page.all(".place")) < 20
    page.click(".remarks a")
    assert in_order(page.text(".panel"), "Item 1543", "Unlucky.")
    page.back()
    assert page.text(".panel h2") == "Overview"
    page.click(".chip", "degraded")
    assert (page.texts(".place b"), page.text(".panel h2")) == (["a", "Item 1543"], "Item 1543")
    assert page.faults() == []
    other = visit(page.driver.current_url.replace("1543", "2000"))
    assert other.texts("[aria-current] > .name b") == ["Item 2000"]
    assert in_order(other.text(".panel"), "Valid", "2000")


def test_equal_warnings_link_each_to_its_own_place(flow, run_page):
    flow("steps: {check: {set: '{{ input }}', rules: [{check: output % 2 == 0, message: Odd.}]}}", "in.yaml")
    workflow = flow("""
        steps:
          a:
            each: "[0, 1, 2, 3]"
            workflow: in.yaml
            args: "{{ item }}"
            degrade: {skip: true}
            routes: [{goto: a, max: 1}, {end: 1}]
    """)
    links = [link.get_dom_attribute("href") for link in run_page(play(workflow)).all(".remarks a")]
    assert links == [f"#/at/a.{visit}.{item}%2Fcheck.0" for visit in (0, 1) for item in (1, 3)]


@pytest.mark.parametrize("hash", ["#/at/gone.0", "#/step/gone", "#/at/%E0%A4", "#other"])
def test_a_link_that_leads_nowhere_opens_the_overview(run_page, visit, repaired, hash):
    assert visit(run_page(repaired).driver.current_url + hash).text(".panel h2") == "Overview"


def test_retries_cut_offs_and_tool_calls_are_shown(run_page, monkeypatch):
    no_pauses(monkeypatch)
    replies = [ModelError("Busy.", "rate_limit"), tool_call("search", town="Oslo"), cut_off('{"room": ')]
    replies += [tool_call("search", city="Lisbon"), "Which one?"]
    panel = step(run_page(example("booking", replies, can=NATIVE_TOOLS)), "talk")
    assert in_order(panel, "Busy.", "Retried", "Tool call", "not valid", "Reply (cut off)", "Rejected")
    assert in_order(panel, "Lisbon", "Tool call", "Result", "Waiting for a person", "Which one?")


def test_waits_are_shown_with_the_answers_that_were_refused(run_page):
    played = example("expense", [{"reason": "Travel.", "covered": True}])
    assert in_order(step(run_page(played), "manager"), "Travel.", "Waiting for a person", "Approve 240")
    played.resume(answer={"note": "Fine by me"}, by="Kim")
    played.resume(answer={"approved": True})
    panel = step(run_page(played), "manager")
    assert in_order(
        panel,
        "An answer was refused",
        "by Kim",
        "Fine by me",
        "approved",
        "A person answered",
        '{"approved": true}',
    )
    assert "Waiting" not in panel


def test_the_item_that_failed_is_marked_and_stays_so_after_a_resume(flow, run_page):
    workflow = flow("steps: {a: {each: 'range(4) | list', concurrency: 1, prompt: {text: 'Go {{ item }}'}}}")
    played = play(workflow, ["x", "x", ModelError("Bad key.", "auth"), "Second try", "x"])
    page = run_page(played)
    assert page.texts(".chip") == ["4 items", "1 failed", "1 unfinished", "2 ok"]
    page.click(".remarks a")
    assert in_order(page.text(".panel"), "Item 2", "Go 2", "Bad key.", "The run failed here")
    played.resume()
    page = run_page(played)
    assert page.texts(".chip") == ["4 items", "1 resumed", "3 ok"]
    assert in_order(page.text(".stop"), "Failed", "resumed")
    starts = [bar.rect["x"] for bar in page.all(".bar > i")[1:]]
    assert starts == sorted(starts)
    assert in_order(place(page, "a.0.2"), "Go 2", "Bad key.", "The run failed here", "Second try")


def test_a_tool_that_failed_the_run_shows_its_arguments_and_retries(flow, run_page, monkeypatch):
    async def look(city):
        await asyncio.Event().wait()

    no_pauses(monkeypatch)
    workflow = flow("""
        tools: {look: {idempotent: true}}
        steps: {a: {call: look, args: {city: Oslo}, timeout: 0.01}}
    """)
    panel = place(run_page(play(workflow, tools={"look": look})), "a.0")
    assert in_order(panel, "retry 1", "retry 2", "Tool call", '{"city": "Oslo"}', "The run failed here")


def test_where_items_are_left_out_the_one_that_went_wrong_is_kept(flow, run_page, monkeypatch):
    monkeypatch.setattr("surestep.report.html.page.MOST_BYTES", 100_000)
    page = run_page(play(flow(UNLUCKY.replace("SIZE", "2000"))))
    assert "199 of 2,000 are kept" in page.text(".timeline")
    page.click(".chip", "degraded")
    assert in_order(page.text(".panel"), "Item 1543", "Unlucky.")


def test_a_chat_of_two_hundred_turns_is_whole_and_tells_its_history_once(flow, run_page, tmp_path):
    workflow = flow("steps: {talk: {prompt: {text: Be kind.}, chat: true, output: COUNT}}")
    played = play(workflow, [f"Question {turn}. {'So? ' * 100}" for turn in range(200)] + [{"n": 1}])
    for turn in range(200):
        played.resume(answer=f"Answer {turn}.")
    page = run_page(played)
    assert (tmp_path / "run.html").stat().st_size < 500_000
    page.click(".step")
    texts = page.texts(".panel pre")
    assert {f"Answer {turn}." for turn in range(200)} <= set(texts)
    assert sum("Be kind." in text for text in texts) == 1


def test_long_texts_are_cut_until_the_file_is_small_enough(flow, run_page, tmp_path):
    workflow = flow("steps: {a: {each: 'range(199) | list', prompt: {text: '{{ item }} {{ input }}'}}}")
    page = run_page(play(workflow, [f"{n} {'é' * 30_000} end" for n in range(199)], "x" * 30_000))
    assert (tmp_path / "run.html").stat().st_size < MOST_BYTES
    page.click("button", "100 more")
    page.click("button", "91 more")
    place(page, "a.0.198")
    assert in_order(page.texts(".reply pre")[0], "198 é", "26,008 characters left out", "é end")


def test_attachments_are_left_out(flow, run_page, tmp_path):
    workflow = flow("steps: {a: {prompt: {text: Read it.}, attach: ['{{ input.scan }}']}}")
    page = run_page(
        play(workflow, ["A cat."], {"scan": "data:image/png;base64,iVBORw0KGgoA" + "QUJD" * 100_000})
    )
    assert "QUJD" not in (tmp_path / "run.html").read_text(encoding="utf-8")
    assert "300,009 bytes left out" in page.text()
    assert in_order(step(page, "a"), "Attached", "image/png")


def test_a_path_that_cannot_be_written_is_named(flow, tmp_path):
    async def write(path):
        host = MemoryHost()
        result = await host.start(flow("steps: {a: {set: 1}}", "odd \udcff name.yaml").program, {}, Options())
        await write_run_report(path, await host.record(result.run_id))

    asyncio.run(write(tmp_path / "new" / "run.html"))
    with pytest.raises(UsageError, match=r"Cannot write the report to .*new"):
        asyncio.run(write(tmp_path / "new"))


@pytest.mark.parametrize(
    ("steps", "resumes", "rows"),
    [
        ("a: {each: '[1, 0]', set: '{{ 6 // item }}'}", 0, ["a", "failed", "Item 0", "Item 1", "failed"]),
        ("a: {prompt: {text: Go}, on_error: {fail: Bad.}}", 1, ["a", "resumed"]),
        ("a: {workflow: in.yaml}", 1, ["a", "resumed", "inner", "resumed"]),
        ("a: {workflow: in.yaml, on_error: {value: 1}}", 0, ["a", "degraded", "inner", "failed"]),
    ],
)
def test_an_outcome_says_how_a_place_stands_now(flow, run_page, steps, resumes, rows):
    flow("steps: {inner: {prompt: {text: Go}}}", "in.yaml")
    played = play(flow(f"steps: {{{steps}}}"), [ModelError("Bad key.", "auth"), "Done."])
    for _ in range(resumes):
        played.resume()
    assert run_page(played).texts(".place b, .place .badge") == rows


def test_a_run_that_could_not_begin_shows_why_and_no_step(flow, run_page):
    page = run_page(play(flow("steps: {a: {prompt: {text: Go}}}"), model=None))
    assert "no model is named" in page.text(".remarks")
    assert ("No step has started" in page.text(".timeline"), page.faults()) == (True, [])
