"""Stores filled from a set of recall data, and the arrangements in which notes.json is tried."""

import json
import os
import random
import tempfile
from collections import defaultdict
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path

from nmemory.context import Connection, read_settings
from nmemory.tools import find

BATCH = 1_000
SMALL = 5


class Store:
    """A fresh store that holds one case's memories, with the model in NMEMORY_MODEL, if any."""

    def __init__(self, folder, memories):
        environ = {"NMEMORY_MODEL": os.environ.get("NMEMORY_MODEL", "")}
        settings = read_settings(f"{folder}/memory.sqlite3", client="benchmark", environ=environ)
        self.context = Connection(settings).context()
        # Identical memories are one capsule, which then stands for each of them.
        self.names = defaultdict(list)
        sessions = {}
        for name, group in groupby(memories, lambda memory: memory.get("session")):
            if name is not None and name not in sessions:
                sessions[name] = self.call("session_start")["session_id"]
                self.context.last_session.uid = None
            group = list(group)
            for start in range(0, len(group), BATCH):
                self._ingest(group[start : start + BATCH], sessions.get(name))

    def call(self, tool, **arguments):
        return find(f"memory_{tool}").call(self.context, arguments)

    def _ingest(self, memories, session):
        items = [
            {
                "content": memory["content"],
                "source": "benchmark",
                "anchor": memory.get("anchor", memory["id"]),
                "kind": memory.get("kind"),
                "valid_from": memory.get("at"),
                "session_id": session,
                "asked_as": memory.get("asked_as") or None,
            }
            for memory in memories
        ]
        for memory, row in zip(memories, self.call("ingest", items=items)["outcomes"], strict=True):
            self.names[row["id"]].append(memory["id"])


@contextmanager
def filled(memories):
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder, memories)
        with closing(store.context.store):
            yield store


def arrangements():
    """The cases of notes.json, by how its notes are stored. Each question names its project."""
    projects = json.loads(Path(__file__).with_name("notes.json").read_bytes())
    for project in projects:
        for memory in project["memories"]:
            memory["id"] = f"{project['name']}/{memory['id']}"
        for question in project["questions"]:
            question["project"] = project["name"]
            question["evidence"] = [f"{project['name']}/{n}" for n in question.get("evidence", ())]
    bare = [with_wordings(project, lambda _: 0) for project in projects]
    return {
        "words alone": bare,
        "with asked_as": projects,
        "half with asked_as": [
            with_wordings(project, lambda n: 0 if n % 2 else None) for project in projects
        ],
        "one wording each": [with_wordings(project, lambda _: 1) for project in projects],
        "one store, words alone": [joined(bare)],
        "one store, with asked_as": [joined(projects)],
        "long prompts, words alone": with_long_prompts(bare),
        "long prompts, with asked_as": with_long_prompts(projects),
        "in sessions, words alone": list(map(in_sessions, bare)),
        "five notes, words alone": [case for project in bare for case in in_small_stores(project)],
        "five notes, with asked_as": [case for each in projects for case in in_small_stores(each)],
    }


def real_prompts(folder):
    """The cases of issues.json, by their titles and whole, and those of commits.json."""
    sets = {}
    for name, styles in (("issues", ("title", "report")), ("commits", (None,))):
        cases = json.loads((folder / f"{name}.json").read_bytes())
        for case in cases:
            for question in case["questions"]:
                question["project"] = case["name"].rsplit("-", 1)[0]
        for style in styles:
            chosen = [
                case | {"questions": [q for q in case["questions"] if style in (None, q["style"])]}
                for case in cases
            ]
            ending = f", {style}s" if style else ""
            sets[f"{name}, with asked_as{ending}"] = chosen
            sets[f"{name}, words alone{ending}"] = [with_wordings(c, lambda _: 0) for c in chosen]
    return sets


def with_wordings(case, most):
    """`most` gives how many wordings a note keeps, by its place: None for all."""
    memories = enumerate(case["memories"])
    return case | {"memories": [m | {"asked_as": m["asked_as"][: most(n)]} for n, m in memories]}


def joined(cases):
    return {
        part: [each for case in cases for each in case[part]] for part in ("memories", "questions")
    }


def with_long_prompts(cases):
    """Each prompt stands among four sentences of other projects' chatter, none a question."""
    padded = []
    for case in cases:
        chatter = [
            each["question"].rstrip(".") + "."
            for other in cases
            for each in other["questions"]
            if other is not case and each["style"] == "chatter" and len(each["question"]) > 50
            if "?" not in each["question"]
        ]
        choose = random.Random(case["name"]).sample
        questions = [
            each
            | {"question": "{1} {2}\n{0}\n{3} {4}".format(each["question"], *choose(chatter, 4))}
            for each in case["questions"]
        ]
        padded.append(case | {"questions": questions})
    return padded


def in_sessions(case):
    memories = enumerate(case["memories"])
    return case | {"memories": [m | {"session": n // SMALL} for n, m in memories]}


def in_small_stores(case):
    """Each store is asked what its notes answer, and a third of what no note does."""
    unanswerable = [each for each in case["questions"] if not each["evidence"]]
    for turn, start in enumerate(range(0, len(case["memories"]), SMALL)):
        memories = case["memories"][start : start + SMALL]
        names = {memory["id"] for memory in memories}
        answerable = [each for each in case["questions"] if names.intersection(each["evidence"])]
        yield {"memories": memories, "questions": answerable + unanswerable[turn % 3 :: 3]}
