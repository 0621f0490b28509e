"""A help desk for two shops, each with its own model key. Any replica can take any request."""

import json
import os
import secrets
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import psycopg
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

import surestep
from surestep import events

DATABASE_URL = os.environ["DATABASE_URL"]
MODEL = os.environ.get("MODEL", "openai/gpt-4o-mini")
STATUSES = {
    surestep.UnknownRunError: 404,
    surestep.RunBusyError: 409,
    surestep.RunConflictError: 409,
    surestep.InputError: 422,
    surestep.UsageError: 422,
}


@dataclass(frozen=True)
class Shop:
    name: str
    token: str = field(repr=False)
    env: dict[str, str] = field(repr=False)

    @classmethod
    def configured(cls, name: str) -> "Shop":
        """ACME_OPENAI_API_KEY becomes the OPENAI_API_KEY of Acme's runs, and so on."""
        prefix = f"{name.upper()}_"
        env = {key.removeprefix(prefix): value for key, value in os.environ.items() if key.startswith(prefix)}
        return cls(name, env.pop("TOKEN"), env)


class Complaint(BaseModel):
    order: str
    text: str
    paid: float


class Decision(BaseModel):
    wait: str
    approved: bool


SHOPS = [Shop.configured("acme"), Shop.configured("globex")]
workflow = surestep.load(Path(__file__).with_name("refund.yaml"))


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    with psycopg.connect(DATABASE_URL) as database:
        database.execute("SELECT pg_advisory_xact_lock(1)")  # Replicas may start at the same time.
        database.execute(
            "CREATE TABLE IF NOT EXISTS refunds (key text PRIMARY KEY, shop text, item text, amount numeric)"
        )
    with surestep.Store(DATABASE_URL) as app.state.store:
        yield


app = FastAPI(title="Help desk", lifespan=lifespan)


def signed_in(given: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]) -> Shop:
    for shop in SHOPS:
        if secrets.compare_digest(given.credentials.encode(), shop.token.encode()):
            return shop
    raise HTTPException(401, "This token belongs to no shop.")


def refund(order: str, amount: float, call: surestep.ToolContext[Shop]) -> None:
    """With `call.key`, a call that is tried again after a crash still pays once."""
    with psycopg.connect(DATABASE_URL) as database:
        database.execute(
            "INSERT INTO refunds VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
            (call.key, call.context.name, order, amount),
        )


def options_for(shop: Shop) -> surestep.RunOptions:
    return {
        "tenant": shop.name,
        "env": shop.env,
        "context": shop,
        "models": {"writer": MODEL},
        "tools": {"refund": refund},
        "limits": {"model_calls": 5},
        "store": app.state.store,
    }


@app.post("/tickets/{ticket}")
async def open_ticket(
    ticket: int, complaint: Complaint, shop: Annotated[Shop, Depends(signed_in)]
) -> StreamingResponse:
    """Streams the draft. Posting a ticket again starts no second run."""
    return await respond(workflow.stream(complaint, run_id=f"{shop.name}:{ticket}", **options_for(shop)))


@app.post("/tickets/{ticket}/decision")
async def decide(
    ticket: int, decision: Decision, shop: Annotated[Shop, Depends(signed_in)]
) -> StreamingResponse:
    run_id, options = f"{shop.name}:{ticket}", options_for(shop)
    return await respond(
        workflow.stream_resume(run_id, answer=decision.approved, wait=decision.wait, **options)
    )


async def respond(run: AsyncGenerator[events.Event]) -> StreamingResponse:
    """Waits for the first event, so that a refusal still gets its own status."""
    first = await anext(run)

    async def body() -> AsyncIterator[str]:
        async with aclosing(run):
            yield for_the_browser(first)
            async for event in run:
                yield for_the_browser(event)

    return StreamingResponse(body(), media_type="text/event-stream")


def for_the_browser(event: events.Event) -> str:
    """The other events hold prompts and raw replies, which stay here."""
    data: Any
    match event:
        case events.PartialValue(value=draft):
            name, data = "draft", draft
        case events.RunWaiting(result=result):
            name, data = "approval", {"wait": result.waiting[0].id, "question": result.waiting[0].text}
        case events.RunFinished(result=result):
            name, data = "done", {"status": result.status, "value": result.structured}
        case _:
            return ""
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


@app.exception_handler(surestep.SurestepError)
def refuse(request: Request, error: surestep.SurestepError) -> JSONResponse:
    for kind, status in STATUSES.items():
        if isinstance(error, kind):
            return JSONResponse({"detail": str(error)}, status)
    raise error
