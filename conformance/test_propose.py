"""`--propose`: an untried agent can read, and change nothing that another agent is given."""

import pytest
from mcp import MCPError

from nmemory.tools import TOOLS


def test_every_write_is_a_proposal_or_withheld(launch):
    owner, untried = launch(), launch("--propose")
    old = owner.add("Deploy on Mondays", kind="constraint")
    other = owner.add("Deploys need a tag")
    item = {"content": "Deploy on Fridays", "source": "me", "anchor": "chat", "staged": False}
    (row,) = untried.call("ingest", items=[item | {"supersedes": old}])["outcomes"]
    assert row["proposed"]
    untried.call("relate", **{"kind": "supersedes", "from": row["id"], "to": other})
    assert untried.raw("relate", {"kind": "supersedes", "from": other, "to": old})[1]
    assert untried.call("session_finish", handoff="Goal: deploy")["proposed_handoff"] == "cap-4"
    assert sorted(owner.found("deploy", "deploys")) == [old, other]
    assert not owner.call("bootstrap").get("handoff")
    listed = {tool.name for tool in untried.wait(untried.client.list_tools).tools}
    writing = {name.removeprefix("memory_") for name in listed if TOOLS[name].effect != "reads"}
    assert writing == {"ingest", "relate", "session_start", "session_finish"}
    with pytest.raises(MCPError, match="--propose"):
        untried.raw("forget", {"id": old, "mode": "purged", "reason": "test"})
