"""Writes the fixture of the present format: a store with every sort of record, and its replies.

Run `python -m tests.formats.record` once, when a format is released. Never rewrite a fixture.
"""

import json
import shutil
import tempfile
from functools import partial
from pathlib import Path

from conformance.repositories import git
from nmemory.exchange.dump import dump_lines
from nmemory.importers.undo import undo
from nmemory.records.times import DAY
from nmemory.review.owner_verbs import guard, mute
from nmemory.store.hook_history import Delivery, record_delivery
from nmemory.store.schema import FORMAT
from tests.support import InProcess

HERE = Path(__file__).parent
FILES = {"deploy.toml": "[staging]\nport = 8443\n", "CLAUDE.md": "- Never push to main\n"}
READS = [
    *(("get", {"id": f"cap-{number}"}) for number in range(1, 12)),
    *((tool, {}) for tool in ("list", "digest", "bootstrap", "alias", "vector")),
    *((tool, {}) for tool in ("outcome", "preference")),
    ("transcript", {"session_id": "sess-1"}),
    ("traverse", {"id": "cap-2"}),
]
READS_SINCE_FORMAT_2 = [
    *(("get", {"id": f"cap-{number}"}) for number in range(12, 17)),
    ("list", {"path": "pay/card.py"}),
    ("bootstrap", {"project_id": "shop"}),
]
READS_SINCE_FORMAT_3 = [("get", {"id": f"cap-{number}"}) for number in range(17, 20)]


def fill(memory):
    memory.call("session_start")
    turns = [("user", "Which port?"), ("assistant", "8443"), ("user", "Regrettable remark")]
    memory.call("transcript", turns=[{"role": role, "text": text} for role, text in turns])
    memory.add("Staging listens on port 8080", anchor="sess-1:1-2")
    memory.now += DAY
    new = {"kind": "decision", "tags": ["ops"], "scope": "global", "proof_hint": "curl it"}
    memory.add("Staging listens on port 8443", supersedes="cap-1", **new)
    memory.add("Staging listens on port 8443", source="config", anchor="deploy.toml:2")
    memory.add("Łódź 缓存目录 parseConfig", project_id="acme/api", local_only=True)
    memory.add("Write the importer", kind="task", valid_to="2030-01-01T02:00:00+02:00")
    memory.add("Ship the importer", kind="task")
    memory.add("The cache is safe to delete", kind="failure_pattern")
    memory.add("An old plan")
    memory.forget(memory.add("Purged text"))
    memory.forget(memory.add("Redacted text"), "redacted")
    memory.forget("sess-1:3")
    memory.call("import", source="project-claude-md")
    memory.call("classify", id="cap-7", tier="archived")
    memory.call(
        "outcome", description="Deleting it broke the build", actor="ci", capsule_id="cap-6"
    )
    memory.call("preference", preferred_id="cap-2", rejected_id="cap-1", context="x", actor="me")
    memory.relate("out-1", "falsifies", "cap-6")
    memory.relate("cap-4", "blocks", "cap-5")
    memory.relate("cap-2", "related", "cap-4")
    memory.relate("cap-5", "supersedes", "cap-2")
    memory.relate("cap-5", "supersedes", "cap-2", retract=True)
    memory.call("alias", term="preprod", alias="staging")
    memory.call("vector", id="cap-2", embedding=[3, 4], model_tag="tiny")
    memory.call("session_finish", summary="Went well", handoff="Next: ship it")
    memory.call("session_start")
    assert (memory.found("preprod"), memory.found("kafka")) == (["cap-2"], [])


def fill_format_2(memory, folder, undo_import):
    """What format 1 could not hold, in a project of its own."""
    add = partial(memory.add, project_id="shop")
    git(folder, "init", "-b", "billing")
    git(folder, "commit", "--allow-empty", "-m", "First")
    labels = {"asked_as": ["may I resend a payment"], "applies_to": ["pay/**"]}
    rule = add("Never retry a charge", kind="constraint", anchor="deploy.toml:1", **labels)
    shutil.rmtree(folder / ".git")
    memory.call("classify", id=rule, pinned=True)
    add("Refunds take five days", topic="refunds")
    add("Refunds take three days", topic="refunds")
    add("A charge may be retried once", staged=True, supersedes=rule)
    session = memory.call("session_start")["session_id"]
    memory.call("session_finish", session_id=session, summary="A regrettable summary")
    memory.forget(session)
    (folder / "AGENTS.md").write_text("- Imported by mistake\n")
    memory.call("import", source="project-agents-md")
    undo_import()


def fill_format_3(memory):
    """What format 2 could not hold, in a project of its own."""
    add = partial(memory.add, project_id="ops")
    labels = {"kind": "trap", "when": ["make deploy"], "also_at": ["deploy.toml:1"]}
    trap = add("A deploy drops open connections", anchor="deploy.toml:2", **labels)
    guard(memory.context, [trap], undo=False)
    mute(memory.context, [add("The office has a ferret")], undo=False)
    session = memory.call("session_start")["session_id"]
    memory.call("transcript", turns=[{"role": "user", "text": "I am away in June"}])
    add("Away in June", anchor=f"{session}:1", local_only=True)
    memory.call("alias", term="moonshot", alias="merger")
    memory.forget("alias-2")
    with memory.store.write() as tx:
        given = Delivery(memory.now, "ops", "claude-code", "s", "command", 120, {trap: None})
        record_delivery(tx, given)


def main():
    stem = HERE / f"format-{FORMAT}"
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        memory = InProcess(Path(folder, "memory.sqlite3"))
        fill(memory)
        fill_format_2(memory, Path(folder), lambda: undo(memory.context))
        fill_format_3(memory)
        with memory.store.write() as tx:
            # The folder of this run means nothing where the fixture is opened.
            tx.run("UPDATE imported SET path = NULL")
            tx.run("UPDATE imported_files SET path = 'CLAUDE.md', signature = NULL")
        reads = [*READS, *READS_SINCE_FORMAT_2, *READS_SINCE_FORMAT_3]
        replies = [[tool, given, memory.call(tool, **given)] for tool, given in reads]
        with stem.with_suffix(".jsonl").open("xb") as out:
            out.writelines(dump_lines(memory.context))
        memory.close()
        stem.with_suffix(".sqlite3").write_bytes(memory.db.read_bytes())
    lines = ",\n".join(json.dumps(reply, ensure_ascii=False) for reply in replies)
    stem.with_suffix(".json").write_text(f'{{"now": {memory.now}, "replies": [\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
