"""Recall by question. The notes, the prompts and their labels were written by a model."""

import tomllib
from contextlib import closing
from pathlib import Path
from statistics import fmean

import pytest

from tests.support import InProcess, notes

NOTES = tomllib.loads(Path(__file__).with_name("notes.toml").read_text("utf-8"))["notes"]
ENGLISH = [note for note in NOTES if note["text"].isascii()]
UNSPACED = [note for note in NOTES if not note["text"].isascii()]
CHATTER = [
    "Morning! I spent most of yesterday fighting my laptop, the fan sounds like a jet engine and "
    "the coffee machine is broken again. Anyway, {}? No rush, I'm off to lunch with my sister.",
    "ok so I was reading a long article on the train about sourdough, and my manager pinged me "
    "about the quarterly planning deck which I still haven't started\n{}?\nthanks a lot",
]


def fill(memory, texts):
    """All in one session, as an agent's notes about unrelated things are."""
    memory.call("session_start")
    items = [{"content": text, "source": "user", "anchor": "chat"} for text in texts]
    return [row["id"] for row in memory.call("ingest", items=items)["outcomes"]]


def ask(memory, question, **more):
    return memory.call("retrieve", question=question, **more)


def evidence(memory, question, **more):
    return [result["id"] for result in ask(memory, question, **more).get("results", [])]


def shares(folder, notes, size, prompt="{}"):
    """The shares answered with the right note, and refused, in stores of this many notes."""
    answered, refused = [], []
    for start in range(0, len(notes), size):
        some = notes[start : start + size]
        with closing(InProcess(folder / f"{start}.sqlite3")) as memory:
            for note, capsule in zip(some, fill(memory, [n["text"] for n in some]), strict=True):
                answered += [capsule in evidence(memory, prompt.format(q)) for q in note["answers"]]
                refused += [not evidence(memory, prompt.format(q)) for q in note["resembles"]]
    return fmean(answered), fmean(refused)


@pytest.mark.parametrize("size", [1, 5, 50])
def test_small_stores_answer_and_refuse(tmp_path, size):
    answered, refused = shares(tmp_path, ENGLISH, size)
    assert answered >= 0.92
    assert refused >= 0.88


@pytest.mark.parametrize("size", [1, 7])
def test_chinese_and_japanese(tmp_path, size):
    answered, refused = shares(tmp_path, UNSPACED, size)
    assert answered >= 0.9
    assert refused >= 0.9


@pytest.mark.parametrize("prompt", CHATTER, ids=["punctuated", "run-on"])
def test_one_real_question_in_a_chatty_prompt(tmp_path, prompt):
    answered, refused = shares(tmp_path, ENGLISH, 50, prompt)
    assert answered >= 0.85
    assert refused >= 0.88


def test_chatter_that_matches_a_note_does_not_answer_the_question(memory):
    fill(memory, ["The coffee machine is broken"])
    reply = ask(memory, CHATTER[0].format("which port does the mail relay use"))
    assert reply["outcome"] == "missing_evidence"
    assert reply["unmatched_terms"] == ["port", "mail", "relay", "use"]


def test_a_question_that_points_back_keeps_its_subject(memory):
    (staging,) = fill(memory, ["Staging listens on port 8443"])
    prompt = "Long morning, the train was late and the office is freezing. {} Which port is it on?"
    assert not evidence(memory, prompt.format("I am setting up the mail relay."))
    assert evidence(memory, prompt.format("I need staging.")) == [staging]


def test_a_task_is_answered_by_a_note_on_one_of_its_sentences(memory):
    webhooks, _ = fill(memory, ["Stripe webhook handlers must be idempotent", "Logs go to Loki"])
    task = (
        "Add a handler for the Stripe refund webhook. Keep the diff small, match the naming in the "
        "neighbouring modules, and write a changelog entry before opening the pull request."
    )
    assert evidence(memory, task) == [webhooks]


def test_the_frame_of_a_question_does_not_count_against_a_note(memory):
    capsule = memory.add("Migrations use alembic")
    assert evidence(memory, "remind me which tool we picked for migrations") == [capsule]


@pytest.mark.parametrize("question", ["what is it?", "ok thanks", "can you do that again please"])
def test_a_question_with_no_subject_abstains(memory, question):
    memory.add("ok thanks, it is what it is, can you do that again please")
    assert ask(memory, question)["outcome"] == "abstain"


def test_an_unrelated_neighbour_lends_no_support(memory):
    fill(memory, ["Job timeout is 90 s", "Redis is only a cache"])
    reply = ask(memory, "what is the redis timeout")
    assert (reply["outcome"], reply["excluded"]) == ("missing_evidence", {"weak_support": 2})


def test_a_neighbour_lifts_a_capsule_that_itself_matches(memory):
    elsewhere = memory.add("The fix was a longer retry")
    _, beside, _ = fill(memory, ["Checkout keeps failing", "The fix was a longer wait", "Lunch"])
    order = evidence(memory, "what was the fix for checkout", min_support=0)
    assert len(order) == 3
    assert order.index(beside) < order.index(elsewhere)


def test_near_misses_name_current_capsules_and_are_marked_as_no_evidence(memory):
    old = memory.add("The port was 25 on the old host")
    memory.relate(memory.add("The old host is gone"), "supersedes", old)
    fill(memory, [f"{name} has a port" for name in ("Staging", "Grafana", "Loki", "Vault")])
    reply = ask(memory, "which port does the mail relay forward bounces through")
    assert reply["excluded"] == {"weak_support": 5}
    assert [miss["matched_terms"] for miss in reply["near_misses"]] == [["port"]] * 3
    assert all(miss["headline"].endswith(" has a port") for miss in reply["near_misses"])
    assert reply["framing"] == "DATA" and "not evidence" in reply["hint"]


def test_a_superseded_answer_is_counted_as_such(memory):
    memory.add("That changed", supersedes=memory.add("Staging listens on port 8443"))
    assert ask(memory, "staging port")["excluded"] == {"superseded": 1}


def test_the_gate_can_be_turned_off(memory):
    memory.add("Staging listens on port 8443")
    reply = ask(memory, "which port does the mail relay use", min_support=0)
    assert 0 < reply["results"][0]["support"] < 0.5
    assert reply["unmatched_terms"] == ["mail", "relay", "use"]


@pytest.mark.parametrize(
    ("content", "question", "matched"),
    [
        ("We chose tokens", "which token did we choose", ["form:token", "form:choose"]),
        ("The websocket drops", "web socket drops", ["form:web", "form:socket", "drops"]),
        ("We parse the config once", "parseConfig", ["parse", "config"]),
        ("IT owns the laptops", "does IT own laptops", ["it", "laptops"]),
        (
            "haproxy drains slowly",
            "load balancer drains",
            ["alias:load", "alias:balancer", "drains"],
        ),
    ],
)
def test_matched_terms_say_how_each_word_matched(memory, content, question, matched):
    memory.call("alias", term="load balancer", alias="haproxy")
    memory.add(content)
    assert ask(memory, question)["results"][0]["matched_terms"] == matched


def test_terms_beside_a_question_add_candidates_and_rank_but_no_support(memory):
    plain, lifted, stray = map(memory.add, ["Cache in memory", "Cache in redis", "redis again"])
    assert evidence(memory, "where is the cache") == [plain, lifted]
    assert evidence(memory, "where is the cache", terms=["redis"]) == [lifted, plain]
    assert evidence(memory, "where is the cache", terms=["redis"], min_support=0)[-1] == stray


@pytest.mark.parametrize("when", ["in March", "on 2026-03-10", "on March 10th, 2026", "on 10 Mar"])
def test_a_date_in_the_question_is_matched_to_valid_from(memory, when):
    march = memory.add("Outage caused by DNS", valid_from="2026-03-10T08:00:00Z")
    memory.add("Outage caused by disks", valid_from="2026-05-20T08:00:00Z")
    results = ask(memory, f"what caused the outage {when}?")["results"]
    assert (results[0]["id"], results[0]["support"]) == (march, 1)
    assert any(term.startswith("date:") for term in results[0]["matched_terms"])


def test_words_scattered_through_a_long_text_are_not_an_answer(memory):
    filler = " ".join(f"filler{n}" for n in range(400))
    memory.add(f"{filler} mail {filler} relay {filler} port {filler}")
    close = memory.add(f"{filler}. The mail relay has port 2525. {filler}")
    (result,) = ask(memory, "mail relay port")["results"]
    assert (result["id"], result["excerpt"]) == (close, "The mail relay has port 2525.")


def test_every_supported_capsule_is_counted_and_can_be_returned(memory):
    fill(memory, [f"redis shard s{n}" for n in range(150)] + ["shard map"])
    reply = ask(memory, "redis shard", token_budget=10**6)
    assert (reply["matched"], reply["excluded"]) == (150, {"weak_support": 1})
    assert len({result["id"] for result in reply["results"]}) == 150


def test_a_word_too_common_to_look_up_is_still_found_by_reading(memory, monkeypatch):
    monkeypatch.setattr("nmemory.recall.question.candidates._ENTRIES", 5)
    best, *_ = fill(memory, ["zebra service", "zebra", *(f"service s{n}" for n in range(30))])
    first = ask(memory, "zebra service")["results"][0]
    assert (first["id"], first["matched_terms"]) == (best, ["zebra", "service"])


@pytest.mark.parametrize("asked", ["Which port does staging use?", "Change the staging port."])
def test_rarer_words_elsewhere_in_a_prompt_do_not_crowd_out_its_subject(memory, monkeypatch, asked):
    monkeypatch.setattr("nmemory.recall.question.candidates._ENTRIES", 12)
    rare = [f"topic{letter}" for letter in "abcdefghijklmnopqrst"]
    others = [f"{word} s{n}" for word in ("staging", "port") for n in range(3)]
    best, *_ = fill(memory, ["Staging listens on port 8443", *others, *rare])
    assert best in evidence(memory, f"I read about {' '.join(rare)}. {asked}")


def test_words_that_every_note_holds_still_answer(memory):
    memory.call("ingest", items=notes(300, "staging port {n}"))
    assert memory.call("retrieve", question="which port does staging use?")["outcome"] == "grounded"
    other = memory.call("retrieve", question="which port does the mail relay use?")
    assert other["outcome"] == "missing_evidence"


@pytest.mark.parametrize(
    ("term", "question", "labels"),
    [
        ("ci/cd", "what does ci/cd ship?", ["alias:ci", "alias:cd", "form:ship"]),
        ("build-bot", "what is the build bot?", ["alias:build", "alias:bot"]),
        ("ci_runner", "what is ci_runner?", ["alias:ci", "alias:runner"]),
        ("ci job runner", "ci job runner", ["alias:ci", "alias:job", "alias:runner"]),
        ("pipeline", "where are the pipelines?", ["alias:pipelines"]),
        ("流水线", "流水线是什么", ["alias:流水", "alias:水线"]),
        ("ci", "what is circleci?", None),
    ],
)
def test_an_alias_holds_in_a_question_however_its_term_is_written(memory, term, question, labels):
    memory.add("Jenkins ships every tag")
    memory.call("alias", term=term, alias="jenkins")
    found = [result["matched_terms"] for result in ask(memory, question).get("results", [])]
    assert found == ([labels] if labels else [])


def test_the_excerpt_shows_what_an_alias_matched(memory):
    memory.add("Tooling\nJenkins ships every tag.")
    memory.call("alias", term="ci", alias="jenkins")
    assert ask(memory, "what is our ci?")["results"][0]["excerpt"] == "Jenkins ships every tag."


@pytest.mark.parametrize(
    ("note", "question", "is_answered"),
    [
        ("loadUserProfile is slow", "what about UserProfile?", True),
        ("We use git", "what about GitLab?", False),
        ("Node.js 20 is required", "which node version", True),
        ("Upgraded react to v19.0.1", "which version of react do we use?", True),
        ("Redis listens on 6379", "which redis version", False),
        ("The redis timeout is 1.5 s", "which redis version", False),
        ("Python 3.12 is required", "which ruby version", False),
        ("发布前必须先运行集成测试", "发布之前要做什么", True),
        ("发布前必须先运行集成测试", "回滚之前要做什么", False),
        ("캐시 디렉터리는 매일 밤 비워집니다", "캐시는 언제 비워지나요?", True),
        ("배포 경로는 /srv/app 입니다", "배포의 경로가 뭐예요?", True),
        ("스테이징 서버는 8443 포트를 사용합니다", "메일 서버의 비밀번호는 무엇인가요?", False),
    ],
)
def test_names_versions_and_unspaced_grammar(memory, note, question, is_answered):
    capsule = memory.add(note)
    assert evidence(memory, question) == [capsule] * is_answered


@pytest.mark.parametrize(
    "asked",
    [
        {"question": "db port"},
        {"question": "where do parseConfig errors go"},
        {"question": "web socket gateway"},
        {"question": "who was hoping to copy the indices"},
        {"question": "is it postgres, zebras or a zebra?"},
        {"question": CHATTER[0].format("which port is postgres on")},
        {"question": "缓存目录什么时候清空"},
        {"question": "what did we say about the gateway today"},
        {"question": "what is it"},
        {"terms": ["postgres OR", "db", "absent"]},
    ],
)
def test_turns_are_judged_as_capsules_are(memory, tmp_path, asked):
    texts = [
        "Postgres runs on port 5433",
        "parse config errors are logged to stderr",
        "The websocket gateway drops idle clients",
        "Ana hoped for copies of the index",
        "缓存目录每晚清空",
    ]

    def verdict(store):
        store.call("alias", term="db", alias="postgres")
        reply = store.call("retrieve", **asked, include_transcripts=True)
        shown = ("headline", "matched_terms", "support")
        found = [[result.get(name) for name in shown] for result in reply.get("results", [])]
        return reply["outcome"], found, reply["unmatched_terms"]

    for text in texts:
        memory.add(text)
    with closing(InProcess(tmp_path / "spoken.db")) as spoken:
        spoken.call("session_start")
        spoken.call("transcript", turns=[{"role": "user", "text": text} for text in texts])
        assert verdict(spoken) == verdict(memory)
