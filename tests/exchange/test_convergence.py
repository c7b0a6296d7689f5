"""Three stores, changed and synced in any order, end with the same memory."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    rule,
    run_state_machine_as_test,
)

from conformance.harness import store_bytes
from nmemory.exchange import mirror
from nmemory.exchange.folder_sync import sync_folder
from nmemory.records.times import DAY
from nmemory.store import capsules, turns
from tests.exchange.stores import dump_of
from tests.support import InProcess

WHO = st.integers(0, 2)
# Few enough that stores often capture, change and forget the same fact.
FACTS = [f"{letter}quorvex" for letter in "abcdef"]
FACT = st.sampled_from(FACTS)
PICK = st.integers(0, 30)


def rows(store, sql, *params):
    with store.store.read() as tx:
        return tx.rows(sql, params)


class Exchange(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.stores = [InProcess(self.root / name / "memory.sqlite3") for name in "abc"]
        self.mirror, self.folder = self.root / "mirror" / "m.sqlite3", self.root / "folder"
        self.captured, self.forgotten, self.private, self.cited = set(), set(), {}, {}
        self.said = []

    def pick(self, who, place):
        """A shared capsule of a store, live or not, as its id and its first word."""
        sql = "SELECT id, ifnull(content, '') FROM capsules WHERE NOT local_only"
        found = rows(self.stores[who], sql)
        number, content = found[place % len(found)]
        return f"cap-{number}", content.partition(" ")[0]

    @initialize(ways=st.permutations(["push", "folder"]), skews=st.permutations([0, -30, -400]))
    def begin(self, ways, skews):
        self.ways = ways
        for store, days in zip(self.stores, skews, strict=True):
            store.now += days * DAY
        for who in range(3):
            for fact in FACTS[who : who + 3]:
                self.capture(who, fact, "user", None, 0.6)
        # Labels and edges that all three know, so that later changes are to known records.
        self.relabel(0, 2, {"kind": "fact"})
        self.relate(0, (2, 1), "supersedes")
        for who in (1, 2):
            self.merge(self.stores[who], self.stores[0].db)

    @rule(
        who=WHO,
        fact=FACT,
        source=st.sampled_from(["user", "pytest"]),
        ends=st.sampled_from([None, "2026-06-02T00:00:00Z"]),
        confidence=st.sampled_from([0.6, 0.9]),
    )
    def capture(self, who, fact, source, ends, confidence):
        more = {"source": source, "valid_to": ends, "confidence": confidence}
        if self.stores[who].offer(f"{fact} is a fact", **more)["status"] != "rejected":
            self.captured.add(fact)

    @rule(who=WHO, other=PICK)
    def capture_local_only(self, who, other):
        store, word = self.stores[who], f"privy{len(self.private)}zed"
        self.private[word] = who
        own, shared = store.add(f"{word} stays here", local_only=True), self.pick(who, other)[0]
        store.relate(own, "related", shared)
        store.call("outcome", description=f"{word} was seen", actor="ci", capsule_id=own)
        store.raw(
            "preference",
            {"preferred_id": own, "rejected_id": shared, "context": word, "actor": "x"},
        )

    @rule(
        who=WHO,
        ends=st.tuples(PICK, PICK),
        kind=st.sampled_from(["supersedes", "supersedes", "falsifies", "blocks", "related"]),
    )
    def relate(self, who, ends, kind):
        start, end = (self.pick(who, place)[0] for place in ends)
        if start != end:
            reply, failed = self.stores[who].raw("relate", {"from": start, "kind": kind, "to": end})
            # A constraint gives way only to a note that is current.
            assert not failed or f"{end} is a constraint" in reply["error"]["message"], reply

    @rule(who=WHO, place=PICK)
    def retract(self, who, place):
        if standing := rows(
            self.stores[who], "SELECT from_id, kind, to_id FROM edges WHERE active"
        ):
            start, kind, end = standing[place % len(standing)]
            start = f"cap-{start}" if start > 0 else f"out-{-start}"
            self.stores[who].relate(start, kind, f"cap-{end}", retract=True)

    @rule(who=WHO, place=PICK)
    def falsify_by_outcome(self, who, place):
        store = self.stores[who]
        store.call("outcome", description="It broke", actor="ci")
        ((number,),) = rows(store, "SELECT max(id) FROM outcomes")
        store.relate(f"out-{number}", "falsifies", self.pick(who, place)[0])

    @rule(
        who=WHO,
        place=PICK,
        label=st.sampled_from(
            [{"kind": "task"}, {"kind": "decision"}, {"tier": "archived"}, {"tier": "active"}]
        ),
    )
    def relabel(self, who, place, label):
        capsule, word = self.pick(who, place)
        if word:
            self.stores[who].call("classify", capsule_id=capsule, tags=[f"{word}tag"], **label)

    @rule(who=WHO, retract=st.booleans())
    def alias(self, who, retract):
        self.stores[who].call("alias", term="db", alias="database", retract=retract)

    @rule(who=WHO, place=PICK, mode=st.sampled_from(["purged", "redacted"]))
    def forget(self, who, place, mode):
        capsule, word = self.pick(who, place)
        if word:
            self.stores[who].forget(capsule, mode)
            self.forgotten.add(word)

    @rule(who=WHO, place=PICK, anew=st.booleans())
    def talk(self, who, place, anew):
        store = self.stores[who]
        running = rows(store, "SELECT id FROM sessions WHERE finished_at IS NULL")
        if anew or not running:
            session = store.call("session_start")["session_id"]
        else:
            session = f"sess-{running[place % len(running)][0]}"
        words = [f"spoken{len(self.said) + n}zed" for n in range(2)]
        self.said += words
        said = [{"role": "user", "text": word} for word in words]
        anchor = store.call("transcript", session_id=session, turns=said)["anchor"]
        note = f"cites{len(self.cited)}zed"
        store.add(f"{note} two turns", anchor=anchor)
        self.captured.add(note)
        self.cited[note] = words

    @rule(who=WHO, place=PICK, mode=st.sampled_from(["purged", "redacted"]))
    def forget_a_turn(self, who, place, mode):
        store = self.stores[who]
        with store.store.read() as tx:
            live = [placed for placed in turns.everything(tx) if placed.turn.text]
        if live:
            placed = live[place % len(live)]
            store.forget(f"sess-{placed.session}:{placed.number}", mode)
            self.forgotten.add(placed.turn.text)

    @rule(who=WHO)
    def hand_off(self, who):
        store, word = self.stores[who], f"handoff{len(self.captured)}zed"
        left = store.call("session_finish", handoff=f"{word} next", summary=f"{who}")
        self.captured.add(word)
        # It is the latest, however far ahead the clock of an earlier one was.
        latest = store.call("bootstrap")["handoff"]
        assert (latest["id"], latest["age_seconds"]) == (left["handoff_capsule"], 0)

    @rule(who=WHO)
    def constrain(self, who):
        word = f"rule{len(self.captured)}zed"
        self.stores[who].add(f"{word} holds", kind="constraint")
        self.captured.add(word)

    @rule(who=WHO, days=st.integers(-400, 400))
    def skew_clock(self, who, days):
        self.stores[who].now += days * DAY
        self.assert_constraints_are_offered(self.stores[who])

    @rule(who=WHO, step=st.integers(1, 2), way=st.sampled_from(["store", "dump", "push", "folder"]))
    def exchange(self, who, step, way):
        store, source = self.stores[who], self.stores[(who + step) % 3]
        if way == "push":
            mirror.sync(store.context, str(self.mirror), push=True)
        elif way == "folder":
            sync_folder(store.context, str(self.folder))
        elif way == "dump":
            (self.root / "dump.jsonl").write_bytes(dump_of(source))
            self.merge(store, self.root / "dump.jsonl")
        else:
            self.merge(store, source.db)
            (self.root / "dump.jsonl").write_bytes(dump_of(source))
            assert store.call("merge", **{"from": "../dump.jsonl"})["records_changed"] == 0
        self.assert_constraints_are_offered(store)

    def merge(self, store, path):
        planned = store.call("merge", dry_run=True, **{"from": str(path)})
        merged = store.call("merge", **{"from": str(path)})
        assert planned == merged | {"outcome": "planned", "dry_run": True}
        assert "skipped" not in merged

    def teardown(self):
        try:
            if self.captured:
                self.settle()
        finally:
            for store in self.stores:
                store.close()
            shutil.rmtree(self.root)

    def settle(self):
        for way in self.ways:
            for who in (0, 1, 2, 0, 1):
                self.exchange(who, 1, way)
            # Checked after each, or the second way would hide what the first had missed.
            dumps = [dump_of(store) for store in self.stores]
            assert dumps[0] == dumps[1] == dumps[2]
        verdicts = [self.verdicts(store) for store in self.stores]
        assert verdicts[0] == verdicts[1] == verdicts[2]
        assert verdicts[0].keys() == self.captured - self.forgotten
        handoffs = [store.call("bootstrap").get("handoff", {}) for store in self.stores]
        assert len({handoff.get("headline") for handoff in handoffs}) == 1
        for who, store in enumerate(self.stores):
            assert store.call("check")["damage"] == []
            self.assert_clean(store_bytes(store.db), who)
            self.assert_citations_hold(store)
            synced = mirror.sync(store.context, str(self.mirror), push=True)
            assert (synced.pulled.changed, synced.pushed.changed) == (0, 0)
            assert not sync_folder(store.context, str(self.folder)).wrote
            other = str(self.stores[who - 1].db)
            assert store.call("merge", **{"from": other})["records_changed"] == 0
        self.assert_clean(store_bytes(self.mirror), None)
        self.assert_clean(b"".join(path.read_bytes() for path in self.folder.iterdir()), None)

    def verdicts(self, store):
        numbers = [n for (n,) in rows(store, "SELECT id FROM capsules WHERE NOT local_only")]
        store.now = self.stores[0].now
        with store.store.read() as tx:
            live = capsules.load(tx, numbers)
        words = [capsule.content.partition(" ")[0] for capsule in live]
        return {
            word: (c.exclusion(store.now), c.kind, store.call("retrieve", terms=[word])["outcome"])
            for word, c in zip(words, live, strict=True)
        }

    def assert_constraints_are_offered(self, store):
        """None has a start or an end of its own, so no machine's clock may hide one."""
        unbarred = rows(store, "SELECT id FROM state WHERE kind = 'constraint' AND barred IS NULL")
        offered = store.call("bootstrap").get("constraints", [])
        assert {row["id"] for row in offered} == {f"cap-{n}" for (n,) in unbarred}

    def assert_clean(self, data, who):
        barred = self.forgotten | {word for word, home in self.private.items() if home != who}
        assert [word for word in barred if word.encode() in data] == []
        assert all(word.encode() in data for word in {*self.said, *self.captured} - barred)

    def assert_citations_hold(self, store):
        for note, words in self.cited.items():
            for (number,) in rows(
                store, "SELECT id FROM capsules WHERE content LIKE ?", f"{note} %"
            ):
                shown = str(store.call("get", id=f"cap-{number}"))
                assert {word for word in self.said if word in shown} == {*words} - self.forgotten


@pytest.mark.parametrize("examples", [8, pytest.param(150, marks=pytest.mark.long)])
def test_three_stores_converge(examples):
    # Shrinking a failure would take many minutes of real commits.
    chosen = settings(max_examples=examples, stateful_step_count=40, phases=[Phase.generate])
    run_state_machine_as_test(Exchange, settings=chosen)
