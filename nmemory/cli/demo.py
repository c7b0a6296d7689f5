"""`nmemory demo`: the official MCP client talks to a real server on a throwaway store."""

import asyncio
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import orjson

from nmemory.cli.options import Command
from nmemory.cli.output import write
from nmemory.cli.server_verbs import drop_telemetry_settings
from nmemory.records.errors import NMemoryError
from nmemory.records.replies import Reply
from nmemory.store.connection import refuse_old_sqlite

_CITED = "deploy.toml"
_QUESTION = "which port does staging listen on"


def run_demo(command: Command) -> None:
    """Watch a real MCP session. Your own store is not touched."""
    command.parse()
    refuse_old_sqlite()
    drop_telemetry_settings()
    with tempfile.TemporaryDirectory(prefix="nmemory-demo-") as folder:
        outcomes = asyncio.run(_session(Path(folder)))
    if outcomes != ["grounded", "grounded", "grounded", "missing_evidence", "abstain"]:
        raise NMemoryError("demo_failed", f"The recalls gave {outcomes}.", "Run `nmemory doctor`.")


async def _session(folder: Path) -> list[str]:
    from mcp import Client, StdioServerParameters, stdio_client

    command = ["-m", "nmemory", "--db", str(folder / "demo.sqlite3"), "--project", "demo"]
    server = StdioServerParameters(command=sys.executable, args=command, cwd=folder)
    outcomes = []

    async def call(tool: str, **arguments: Any) -> Reply:
        write(f"  > {tool} {orjson.dumps(arguments).decode()}\n")
        result: Any = await client.call_tool(tool, arguments)
        reply: Reply = orjson.loads(result.content[0].text)
        return reply

    async def capture(port: int, **more: str) -> str:
        fact = {"content": f"Staging listens on port {port}", "source": "config"}
        reply = await call("memory_ingest", **fact, anchor=f"{_CITED}:2", **more)
        (row,) = reply["outcomes"]
        write(f"  < {row['status']} as {row['id']}\n")
        return str(row["id"])

    async def ask(question: str) -> None:
        reply = await call("memory_retrieve", question=question)
        outcomes.append(reply["outcome"])
        gist = reply.get("reason")
        if reply["outcome"] == "grounded":
            best = reply["results"][0]
            anchor = best["provenance"]["anchor"]
            gist = f'{best["id"]} "{best["headline"]}" from {anchor}, {best["anchor_drift"]}'
        write(f"  < {reply['outcome']}: {gist}\n")

    with open(os.devnull, "w") as quiet:
        async with Client(stdio_client(server, errlog=quiet)) as client:
            (folder / _CITED).write_text("[staging]\nport = 8080\n")
            write("A fact is stored with its source, and comes back as evidence.\n")
            first = await capture(8080)
            await ask(_QUESTION)
            (folder / _CITED).write_text("[staging]\nport = 8443\n")
            write(f"\nSomeone edits {_CITED}. Recall notices.\n")
            await ask(_QUESTION)
            write("\nThe agent corrects the fact.\n")
            await capture(8443, supersedes=first)
            await ask(_QUESTION)
            write("\nA shared word is not an answer, and neither is nothing.\n")
            await ask("which port does the mail relay use")
            await ask("who owns billing")
    return outcomes
