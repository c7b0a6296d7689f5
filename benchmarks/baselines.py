"""The least that each job can cost, and the memory server that most people try first.

python -m benchmarks.baselines load NOTES.jsonl DB   loads notes into a bare FTS5 table
python -m benchmarks.baselines serve                 is an empty server on the MCP SDK
"""

import sqlite3
import sys
from pathlib import Path

import orjson

SERVER_MEMORY = "@modelcontextprotocol/server-memory"


class BareIndex:
    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path)
        self.db.execute("PRAGMA journal_mode = WAL")
        self.db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS notes USING fts5 (content)")

    def load(self, notes: Path) -> None:
        with self.db, notes.open("rb") as lines:
            rows = ((orjson.loads(line)["content"],) for line in lines)
            self.db.executemany("INSERT INTO notes VALUES (?)", rows)

    def top_ten(self, words: list[str]) -> list[tuple[int, str]]:
        sql = "SELECT rowid, content FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10"
        return self.db.execute(sql, (" OR ".join(words),)).fetchall()

    def optimize_without(self, row: int) -> None:
        """An index that is already one segment has nothing to do, so a row is deleted first."""
        with self.db:
            self.db.execute("DELETE FROM notes WHERE rowid = ?", (row,))
            self.db.execute("INSERT INTO notes (notes) VALUES ('optimize')")


def entity(name: str, content: str) -> dict[str, object]:
    """A note as server-memory holds it."""
    return {"name": name, "entityType": "note", "observations": [content]}


def write_graph(notes: Path, graph: Path) -> None:
    with notes.open("rb") as lines, graph.open("wb") as out:
        for place, line in enumerate(lines):
            record = {"type": "entity", **entity(f"n{place}", orjson.loads(line)["content"])}
            out.write(orjson.dumps(record) + b"\n")


def serve_nothing() -> None:
    import asyncio

    from mcp.server import Server
    from mcp.server.stdio import stdio_server

    async def serve() -> None:
        server = Server("empty")
        async with stdio_server() as streams:
            await server.run(*streams, server.create_initialization_options())

    asyncio.run(serve())


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        serve_nothing()
    else:
        BareIndex(Path(sys.argv[3])).load(Path(sys.argv[2]))
