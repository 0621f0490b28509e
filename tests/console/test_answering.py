from urllib.parse import quote

from support.consoles import start

BIG = 2**53 + 1
DEFAULTS = f"""
version: 1
name: defaults
steps:
  check:
    ask: All right?
    output:
      type: object
      properties:
        note: {{type: [string, "null"], default: Fragile}}
        remark: {{type: string, default: Thanks}}
        count: {{type: integer, default: 1}}
        tags: {{type: array, items: {{type: string}}, default: [new]}}
        home: {{anyOf: [$ref: "#/$defs/place", type: "null"], default: {{city: Rome}}}}
        work: {{$ref: "#/$defs/place", default: {{city: Oslo, code: {BIG}}}}}
        limit: {{anyOf: [const: all, type: integer], default: 5}}
      $defs:
        place: {{type: object, properties: {{city: {{type: string}}, code: {{type: integer}}}}}}
"""


def question(client, run_id):
    wait = client.get(f"/runs/{run_id}").json()["waiting"][0]
    return f"/inbox/{run_id}/{quote(wait['id'], safe='')}"


def ended(client, run_id):
    return client.get(f"/runs/{run_id}?wait=true").json()


def test_the_inbox_fills_oldest_first_with_deadlines(apps, console):
    client = apps.serve()
    page = console(client)
    page.sees("Nothing is waiting")
    assert page.is_sound()
    start(client, "claim")
    start(client, "ask")
    page.sees("Which colour?")
    assert page.texts(".waits .text") == ["What do we pay for <b>this</b> claim?", "Which colour?"]
    assert page.texts(".waits .when .badge") == ["Due in 2 hours"]
    assert page.is_sound()


def test_a_nested_form_shows_refusals_at_their_fields_and_loses_nothing(apps, console):
    client = apps.serve()
    run_id = start(client, "claim")
    page = console(client, "/inbox")
    page.press("What do we pay")
    page.type("lines[0].sku", "A1")
    page.type("lines[0].price", "1,5")
    page.type("reference", str(BIG))
    page.press("Add an item to Parts")
    page.type("lines[0].parts[0].sku", "B2")
    page.type("lines[0].parts[0].price", "-2")
    page.press("Add Address")
    page.press("bank")
    page.type("payment.iban", "de1")
    page.type("extra", '{"a": [1]}')
    page.choose("Team", "west")
    page.press("Send answer")
    assert "must be a number" in page.problem_at("lines[0].price")
    page.type("lines[0].price", "\b\b.5")
    page.press("Send answer")
    page.sees("4 problems")
    for path in ("approved", "lines[0].parts[0].price", "address.city", "payment.iban"):
        assert page.problem_at(path), path
    assert page.is_sound()

    page.back()
    page.press("What do we pay")
    page.driver.refresh()
    page.type("lines[0].parts[0].price", "0")
    page.field("lines[0].parts[0].price").send_keys("\b\b\b.25")
    page.type("address.city", "Oslo")
    page.press("cash")
    page.press("Yes")
    page.labelled("Your name").send_keys("Dana")
    page.press("Send answer")
    page.sees("You answered this")
    assert ended(client, run_id)["structured"] == {
        "approved": True,
        "lines": [{"sku": "A1", "price": 1.5, "parts": [{"sku": "B2", "price": 0.25}]}],
        "team": "west",
        "reference": BIG,
        "note": None,
        "address": {"city": "Oslo"},
        "payment": {"kind": "cash"},
        "extra": {"a": [1]},
    }
    assert '"by":"Dana"' in client.get(f"/runs/{run_id}/events").text


def test_defaults_are_shown_and_do_not_come_back_once_taken_out(apps, console, write):
    write("project/defaults.yaml", DEFAULTS)
    client = apps.serve()
    run_id = start(client, "defaults")
    page = console(client, question(client, run_id))
    shown = [
        page.field(path).get_property("value") for path in ("tags[0]", "home.city", "work.code", "limit")
    ]
    assert shown == ["new", "Rome", str(BIG), "5"]
    for path in ("note", "remark", "count"):
        page.type(path, "\b" * 7)
    page.type("work.city", "!")
    page.press("Remove item 1 of Tags")
    page.press("Remove Home")
    page.press("all", "label.option")
    page.press("Send answer")
    page.until(lambda: page.problem_at("count") == "This is empty. Its default is 1.")
    page.type("count", "2\n")
    page.sees("You answered this")
    assert ended(client, run_id)["structured"] == {
        "note": None,
        "remark": "",
        "count": 2,
        "tags": [],
        "home": None,
        "work": {"city": "Oslo!", "code": BIG},
        "limit": "all",
    }


def test_any_answer_can_be_given_as_json(apps, console):
    client = apps.serve()
    run_id = start(client, "claim")
    page = console(client, question(client, run_id))
    page.press("Edit as JSON")
    page.field("").clear()
    page.type("", '{"approved": false, "note": "", "lines": [{"sku": "A"}]}')
    page.press("Send answer")
    page.until(lambda: "lines[0].price" in page.problem_at(""))
    page.type("", '\b\b\b, "price": 1}]}')
    page.press("Send answer")
    page.sees("You answered this")
    assert ended(client, run_id)["structured"]["note"] == ""


def test_the_form_and_its_json_are_one_draft(apps, console, write):
    write("project/defaults.yaml", DEFAULTS)
    client = apps.serve()
    run_id = start(client, "defaults")
    page = console(client, question(client, run_id))
    page.press("Edit as JSON")
    page.field("").clear()
    page.type("", f'{{"tags": ["a, ]\\"", "b"], "limit": "all", "work": {{"code": {BIG}}}, "stray": 1}}')
    page.find_button("Back to the form").click()
    page.driver.switch_to.alert.dismiss()
    page.type("", "\b" * len(', "stray": 1}') + "}")
    page.press("Back to the form")
    assert page.field("tags[0]").get_property("value") == 'a, ]"'
    page.type("work.city", "Bergen")
    page.press("Edit as JSON")
    assert "Bergen" in page.field("").get_property("value")
    page.press("Send answer")
    page.sees("You answered this")
    answer = ended(client, run_id)["structured"]
    assert (answer["tags"], answer["limit"]) == (['a, ]"', "b"], "all")
    assert answer["work"] == {"city": "Bergen", "code": BIG}


def test_a_late_answer_is_told_who_came_first_and_reaches_no_later_question(apps, console):
    client = apps.serve()
    run_id = start(client, "ask")
    page = console(client, question(client, run_id))
    page.type("", "green")
    client.post(f"/runs/{run_id}/answer", json={"answer": "red", "by": "<i>Kim</i>"})
    page.sees("<i>Kim</i> answered first")
    assert page.texts(".settled pre") == ["red", '"green"']
    assert page.is_sound()
    page.press("Which size?")
    page.agree("Decline")
    page.sees("You declined this")
    assert ended(client, run_id)["status"] == "degraded"


def test_an_approval_shows_every_character_and_digit(apps, console):
    client = apps.serve()
    run_id = start(client, "pay", to="ada\u202e\u200b <img src=x>", cents=BIG)
    page = console(client, question(client, run_id))
    page.sees("Allow transfer to run")
    assert page.texts(".exact") == [f'{{\n  "to": "adaU+202EU+200B <img src=x>",\n  "cents": {BIG}\n}}']
    assert page.is_sound()
    page.press("Approve")
    page.sees("You approved this")
    assert ended(client, run_id)["structured"] == [f"sent {BIG}"]


def test_a_call_that_was_cut_short_can_be_given_its_result(apps, console):
    client = apps.serve()
    run_id = start(client, "pay", to="nowhere", cents=5)
    client.post(f"/runs/{run_id}/answer", json={"answer": True})
    client.post(f"/runs/{run_id}/resume")
    page = console(client, question(client, run_id))
    page.sees("It may have had its effect")
    page.type("", '"sent by hand"')
    assert page.is_sound()
    page.press("It succeeded")
    page.sees("You answered this")
    assert ended(client, run_id)["structured"] == ["sent by hand"]


def test_a_chat_goes_on_from_any_of_its_links(apps, console):
    client = apps.serve()
    run_id = start(client, "chat")
    page = console(client, question(client, run_id))
    box = page.until(lambda: page.all(".composer textarea"))[0]
    box.send_keys("A table, please\n")
    page.sees("Which day? (2)")
    page.until(lambda: not box.get_property("readOnly"))
    box.send_keys("Friday")
    wait = ended(client, run_id)["waiting"][0]["id"]
    client.post(f"/runs/{run_id}/answer", json={"answer": "Not Monday", "wait_id": wait, "by": "Kim"})
    page.sees("Kim answered first")
    page.sees("Which day? (3)")
    assert page.texts(".said.person p") == ["A table, please", "Not Monday"]
    assert page.is_sound()
    page.press("Send")
    page.sees("completed")
    assert ended(client, run_id)["structured"] == {"day": "Friday"}


def test_a_link_to_nothing_says_so(apps, console):
    client = apps.serve()
    page = console(client, f"/inbox/{start(client, 'ask')}/nothing")
    page.sees("This run has no such question")
    assert page.is_sound()
