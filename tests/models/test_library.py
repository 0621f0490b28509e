import asyncio
import gc
import threading

from surestep.errors import ModelError
from surestep.models.remote.library import submit


def test_a_call_that_fails_as_its_caller_gives_up_logs_nothing(caplog):
    gc.collect()  # What earlier tests left behind may log as it goes.
    caplog.clear()
    begun, given_up = threading.Event(), threading.Event()

    async def call():
        begun.set()
        given_up.wait(30)
        raise ModelError("Too late.")

    future = submit(call())
    begun.wait(30)
    assert future.cancel()
    given_up.set()
    del future
    submit(asyncio.sleep(0.01)).result()
    gc.collect()
    assert caplog.text == ""
