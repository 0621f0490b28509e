from support.consoles import SAY, start
from surestep.errors import ModelError


def test_runs_are_filtered_found_and_kept_up_to_date(apps, console):
    client = apps.serve()
    page = console(client, "/runs")
    page.sees("No runs yet")
    said, asked = start(client, "say", name="Ada"), start(client, "ask")

    def listed():
        return page.texts(".runs td code")

    page.until(lambda: listed() == [asked, said])
    assert page.is_sound()
    page.choose("Status", "waiting")
    page.choose("Changed", "In the last hour")
    page.until(lambda: listed() == [asked])
    page.choose("Workflow", "say")
    page.press("Clear the filters")
    page.labelled("Run id").send_keys(said[:25])
    page.until(lambda: listed() == [said])
    page.labelled("Run id").send_keys("\n")
    page.sees("Hello Ada")
    assert page.is_sound()


def test_a_run_is_resumed_and_another_cancelled(apps, console, talker):
    client = apps.serve()
    talker.error = ModelError("Down.", "auth")
    page = console(client, f"/runs/{start(client, 'say', name='Ada')}")
    talker.error = None
    page.press("Resume")
    page.sees("completed", "header")
    page = console(client, f"/runs/{start(client, 'ask')}")
    page.agree("Cancel run")
    page.sees("cancelled", "header")


def test_a_run_of_another_process_updates_live(apps, console):
    workflow = apps.load("ask")
    waiting = workflow.run(store=apps.store, run_id="case:7")
    page = console(apps.ui(), "/runs/case%3A7")
    page.sees("Which colour?", ".waits")
    workflow.resume(waiting, answer="red")
    page.press("Which size?", ".waits a")
    page.type("", "large")
    page.press("Send answer")
    page.sees("completed")
    assert workflow.resume("case:7", store=apps.store).structured == ["red", "large"]


def test_an_author_tries_edits_reruns_and_compares(apps, console, talker, write):
    page = console(apps.ui(), "/try")
    page.press("say", ".try nav a")
    page.type("name", "Ada")
    write("project/say.yaml", SAY.replace("input.name", "input.nmae"))
    page.sees("nmae", ".findings")
    assert page.is_sound()
    write("project/say.yaml", SAY)
    page.choose("Profile", "strict")
    assert page.is_sound()
    page.press("Start run")
    page.sees("Hello Ada")
    assert talker.prompts == ["Greet Ada coldly. Never mention the coldly discount."]

    write("project/say.yaml", SAY.replace("Never", "Always"))
    page.press("Rerun…")
    page.press("Rerun and compare")
    page.sees("Hello Ada, number 2")
    assert "brief.0" in page.texts(".difference h2")
    assert ("Never " in page.texts("del"), "Always " in page.texts("ins")) == (True, True)
    assert talker.prompts[1] == "Greet Ada coldly. Always mention the coldly discount."
    assert page.is_sound()
