"""A server answers other calls while a check runs."""

import asyncio
import json
from threading import Event
from types import SimpleNamespace

from nmemory.server.app import Calls
from nmemory.server.catalog import Catalog
from nmemory.upkeep import check


def test_calls_pass_a_check_which_sees_the_store_as_it_was(memory, monkeypatch):
    memory.add("Staging listens on port 8443")
    others_answered, examine = Event(), check.examine
    monkeypatch.setattr(check, "examine", lambda *it: others_answered.wait(20) and examine(*it))
    calls = Calls(memory.connection, Catalog(), brief=False)
    request = SimpleNamespace(session=SimpleNamespace(client_params=None))

    async def call(name, **arguments):
        result = await calls.call_tool(request, SimpleNamespace(name=name, arguments=arguments))
        return json.loads(result.content[0].text)

    async def write_during_a_check():
        checking = asyncio.create_task(call("memory_check"))
        await asyncio.sleep(0)
        written = await call("memory_ingest", content="Redis is the cache", source="a", anchor="b")
        assert written["captured"] == 1 and not checking.done()
        others_answered.set()
        return await checking

    audit = asyncio.run(write_during_a_check())
    assert (audit["ok"], audit["capsules"]) == (True, 1)
