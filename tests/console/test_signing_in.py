import pytest
from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from support.consoles import start

TOKEN = "a-long-random-token"


def guarded(apps):
    client = apps.serve(token=TOKEN)
    client.headers["Authorization"] = f"Bearer {TOKEN}"
    return client


def sign_in(page, token=TOKEN):
    page.labelled("Token").send_keys(token, "\n")


def test_a_link_and_a_draft_survive_signing_in(apps, console):
    client = guarded(apps)
    run_id = start(client, "ask")
    page = console(client, f"/inbox/{run_id}/first.0")
    sign_in(page, TOKEN[:-1])
    page.sees("That is not this server's token")
    assert page.is_sound()
    sign_in(page, TOKEN[-1])
    page.type("", "green")
    readable = (
        "return JSON.stringify([location.href, document.cookie, {...localStorage}, {...sessionStorage}])"
    )
    assert TOKEN not in page.driver.execute_script(readable)
    [cookie] = page.driver.get_cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], TOKEN in cookie["value"]) == (True, "Strict", False)

    page.driver.delete_all_cookies()
    page.sees("Your sign-in has run out")
    sign_in(page)
    page.press("Send answer")
    page.sees("You answered this")
    page.press("Sign out")
    page.sees("Sign in", "h1")
    assert page.driver.get_cookies() == []


def test_a_page_on_another_port_cannot_act_read_or_frame(apps, console):
    client = guarded(apps)
    run_id = start(client, "ask")
    page = console(client)
    sign_in(page)
    page.sees("Which colour?")
    other = FastAPI()
    other.get("/")(lambda: HTMLResponse('<link rel="icon" href="data:,">'))
    page = console(apps.host(other))
    attempts = """
    const [base, run, done] = arguments, sent = {method: "POST", credentials: "include"};
    const headers = {"Content-Type": "application/json"};
    const frame = Object.assign(document.createElement("iframe"), {src: base});
    Promise.allSettled([
      fetch(`${base}/runs`, {credentials: "include"}),
      fetch(`${base}/runs/${run}/decline`, {...sent, mode: "no-cors"}),
      fetch(`${base}/runs/${run}/answer`, {...sent, body: '{"answer": "x"}', headers}),
      new Promise((loaded) => { frame.onload = loaded; document.body.append(frame) }),
    ]).then((all) => done(all[0].status));
    """
    assert page.driver.execute_async_script(attempts, str(client.base_url).rstrip("/"), run_id) == "rejected"
    assert any("frame-ancestors" in complaint for complaint in page.complaints())
    assert client.get(f"/runs/{run_id}").json()["waiting"][0]["id"] == "first.0"


def stripping(app):
    """Like a proxy that takes the prefix off, and tells the app nothing of it."""

    async def proxy(scope, receive, send):
        if scope["type"] == "http":
            path = (
                scope["path"].removeprefix("/team/llm") or "/"
                if scope["path"].startswith("/team/llm")
                else "/-"
            )
            scope = {**scope, "path": path}
        await app(scope, receive, send)

    return proxy


def mounting(app):
    parent = FastAPI()
    parent.mount("/team/llm", app)
    return parent


@pytest.mark.parametrize("under_a_prefix", [mounting, stripping])
def test_it_works_under_a_prefix_without_a_slash(apps, console, under_a_prefix):
    run_id = start(guarded(apps), "ask")
    page = console(apps.host(under_a_prefix(apps.app(token=TOKEN))), f"/inbox/{run_id}/first.0", "/team/llm")
    sign_in(page)
    page.type("", "green")
    page.press("Send answer")
    page.sees("You answered this")
    assert [cookie["path"] for cookie in page.driver.get_cookies()] == ["/team/llm"]
    # Before it has added the slash, the page looks for its styles one folder up.
    page.complaints()
