"""What a result says beyond its text: conflicts, the passage that matched, and its source."""

from contextlib import closing

import pytest

from tests.support import InProcess, notes


def results(memory, *terms, **more):
    return {r["id"]: r for r in memory.call("retrieve", terms=terms, **more).get("results", [])}


def conflicts(memory, first, second):
    ids = [memory.add(first), memory.add(second)]
    found = results(memory, first, second)
    rivals = [found[capsule].get("conflicts_with") for capsule in ids]
    assert [gap["code"] for gap in memory.call("check")["gaps"]] == ["conflict"] * any(rivals)
    return rivals


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Job timeout is 30 s", "Job timeout is 90 s"),
        ("Job timeout is 30s", "The job timeout is now 90 seconds."),
        ("Job timeout is 30 s", "Job timeout is 30 minutes"),
        ("max_retries = 3", "max_retries = 5"),
        ("We pin Node to v18.2", "We pin Node to v20.11"),
        ("CI runs the linter", "CI doesn't run the linter"),
        ("Always squash before merging", "Never squash before merging"),
        ("Caching is enabled in staging", "Caching is disabled in staging"),
        ("The default branch is main", "The default branch is master"),
        ("Migrations use alembic", "Migrations use flyway"),
        ("Deploys happen on Tuesday", "Deploys happen on Thursday"),
        ("Deploy region is us-east-1", "Deploy region is eu-west-1"),
        ("Use npm for frontend packages", "Use pnpm for frontend packages"),
        ("The config file lives in /etc/config/app.yaml", "The config file lives in /opt/app.yaml"),
        ("Log level is DEBUG in staging", "Log level is INFO in staging"),
        ("The checkout flag is on in production", "The checkout flag is off in production"),
        ("HOST=alpha.internal", "HOST=beta.internal"),
        (
            "Base image is `alpine`.\nSee the Dockerfile.",
            "Base image is `debian`.\nSee the Dockerfile.",
        ),
        ("Cache TTL is 5 minutes", "Cache TTL is 1 hour"),
        ("Worker 1 has port 81", "Worker 1 has port 82"),
        ("任务超时是30秒", "任务超时是90秒"),
        ("生产环境允许调试", "生产环境不允许调试"),
    ],
)
def test_another_value_or_a_negation_is_a_conflict(memory, first, second):
    assert conflicts(memory, first, second) == [["cap-2"], ["cap-1"]]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Staging listens on port 8443", "Production listens on port 443"),
        ("Job timeout is 30 s", "The job timeout is 30 seconds"),
        ("Job timeout is 30 s", "Backup job timeout is 90 s"),
        ("Worker 1 has port 81", "Worker 2 has port 82"),
        ("Fixed issue 12 in the parser", "Fixed issue 13 in the parser"),
        ("Job timeout is not 30 s", "Job timeout is 90 s"),
        ("Redis is fast", "Redis is cheap"),
        ("Do not commit to main", "Never commit to main"),
        ("2026-03-01: rotated the staging keys", "2026-04-01: rotated the staging keys"),
        ("Error 429 means back off", "Error 503 means back off"),
        ("The flaky test is at test_auth.py:41", "The flaky test is at test_auth.py:88"),
        ("Released v1.2.3", "Released v1.2.4"),
        ("Fixed a memory leak in parser", "Fixed a memory leak in scheduler"),
        ("Job timeout is 60 s", "Job timeout is 1 minute"),
        ("Upload limit is 1,000 files", "Upload limit is 1000 files"),
        ("Retry count is three", "Retry count is 3"),
        ("Service A timeout is 30 s", "Service B timeout is 90 s"),
        ("Job timeout is 30 s in staging", "Job timeout is 30 s in production"),
        ("Browser tests are slow in CI", "Browser tests are flaky in CI"),
        ("The service depends on redis", "The service depends on postgres"),
        ("Never use npm for installs", "Use pnpm for installs"),
        ("前端端口是3000", "后端端口是8000"),
        ("deploy notes: 先备份数据库", "deploy notes: 日志保存在磁盘"),
    ],
)
def test_another_subject_or_wording_is_none(memory, first, second):
    assert conflicts(memory, first, second) == [None, None]


def test_a_short_rule_finds_its_negation_under_newer_notes(memory):
    rule, denial = memory.add("Use uv"), memory.add("Never use uv")
    for number in range(20):
        memory.add(f"Use tool{number}")
    assert results(memory, "uv")[rule]["conflicts_with"] == [denial]


def test_only_current_capsules_of_the_project_conflict(memory):
    old = memory.add("Job timeout is 30 s")
    memory.add("Job timeout is 60 s", project_id="other")
    memory.add("Job timeout is 90 s", supersedes=old)
    assert [r.get("conflicts_with") for r in results(memory, "timeout").values()] == [None, None]


@pytest.mark.parametrize(
    ("content", "term", "expected"),
    [
        ("Redis notes\nIt is only a cache.", "redis", None),
        ("Notes\r\nOne thing. Redis is a cache.\r\nMore.", "redis", "One thing. Redis is a cache."),
        ("Notes\nSet max_retries here", "maxRetries", "Set max_retries here"),
        ("标题\n别的事。缓存目录每晚清空。再说。", "缓存", "别的事。缓存目录每晚清空。再说。"),
    ],
)
def test_an_excerpt_shows_what_the_headline_lacks(memory, content, term, expected):
    capsule = memory.add(content)
    assert results(memory, term)[capsule].get("excerpt") == expected


@pytest.mark.parametrize(
    ("passage", "verdict"),
    [
        ("- **Move to Kafka.** The platform group advises it. **Rejected:** no staff.", "Rejected"),
        ("- Move to Kafka, as the platform group\n  advises. We decided against.", "against"),
        ("- Move to Kafka. " + "It can replay history. " * 30 + "Rejected: no staff.", "Rejected"),
        (
            "Forbidden: " + "anything that needs a cluster; " * 20 + "and so. Use Kafka.",
            "Forbidden",
        ),
        ("Forbidden:\n- Use cron\n- Use Kafka\n- Use Airflow", "Forbidden"),
        ("## Verworfen\n\nCron wurde geprüft.\n\nExporte laufen über Kafka.", "Verworfen"),
    ],
)
def test_an_excerpt_keeps_the_words_that_reverse_it(memory, passage, verdict):
    capsule = memory.add(f"How exports are picked up\n\nA loop polls for them.\n\n{passage}\n")
    excerpt = results(memory, "kafka")[capsule]["excerpt"]
    assert "Kafka" in excerpt and verdict in excerpt and len(excerpt) < 420


@pytest.mark.parametrize("filler", ["word ", "x,", "字"])
def test_an_excerpt_of_one_endless_line_is_short_and_verbatim(memory, filler):
    for length in range(5_000, 5_140, 23):
        content = f"{(filler * length)[:length]},zebracrossing,{filler * 500}"
        capsule = memory.add(content)
        excerpt = results(memory, "zebracrossing", token_budget=10**6)[capsule]["excerpt"]
        assert "zebracrossing" in excerpt and excerpt in content and len(excerpt) <= 280


def test_a_word_on_every_line_does_not_hide_the_passage_with_the_rare_one(memory):
    steps = "".join(f"step {n}: compile ok\n" for n in range(3_000))
    capsule = memory.add(f"Build log\n{steps}compile failed in libzebra\n")
    excerpt = results(memory, "compile", "libzebra")[capsule]["excerpt"]
    assert excerpt == "compile failed in libzebra"


def anchor_of(memory, capsule):
    result = results(memory, "note")[capsule]
    return result["anchor_live"], result["anchor_drift"], result.get("anchor_now")


@pytest.mark.parametrize(
    ("anchor", "later", "expected"),
    [
        ("a.py:2-3", b"zero\none\ntwo\nthree\n}\nfour\n}\n", ("unchanged", "a.py:3-4")),
        ("a.py:2-3", b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\n", ("unchanged", None)),
        ("a.py:2-3", b"one\nthree\ntwo\n", ("drifted", None)),
        ("a.py:2-3", b"", ("drifted", None)),
        ("a.py:4", b"one\ntwo\nthree\n]\nfour\n}\n", ("drifted", None)),
        ("a.py:4", b"zero\none\ntwo\nthree\n}\nfour\n}\n", ("unchanged", "a.py:5")),
        ("a.py", b"one\ntwo\nthree\n}\nfour\n}\n", ("unchanged", None)),
        ("a.py:4", b"one\ntwo\nthree\nmore\n}\nfour\n}\n", ("unchanged", "a.py:5")),
        ("a.py:4", b"one\ntwo\nthree\nmore\n]\nfour\n}\n", ("drifted", None)),
        ("a.py", b"one\n", ("drifted", None)),
        ("a.py:99", b"one\n", ("drifted", None)),
    ],
)
def test_cited_lines_are_followed(memory, tmp_path, anchor, later, expected):
    (tmp_path / "a.py").write_bytes(b"one\ntwo\nthree\n}\nfour\n}\n")
    capsule = memory.add("a note", anchor=anchor)
    (tmp_path / "a.py").write_bytes(later)
    assert anchor_of(memory, capsule) == (True, *expected)


@pytest.mark.parametrize(
    ("anchor", "live"),
    [
        ("../outside.py:1", "unknown"),
        ("{outside}:1", "unknown"),
        ("link.py:1", False),
        ("up/outside.py:1", False),
        ("missing.py:1", False),
        ("my notes/missing file.md:1", False),
        ("said in standup", "unknown"),
        ("https://example.invalid/a:1", "unknown"),
        ("standup at 10:30", "unknown"),
    ],
)
def test_an_anchor_never_leads_outside_the_root(tmp_path, anchor, live):
    root, outside = tmp_path / "root", tmp_path / "outside.py"
    root.mkdir()
    outside.write_text("one\n")
    (root / "link.py").symlink_to(outside)
    (root / "up").symlink_to(tmp_path)
    with closing(InProcess(root / "memory.sqlite3")) as memory:
        capsule = memory.add("a note", anchor=anchor.format(outside=outside))
        assert anchor_of(memory, capsule) == (live, "unknown", None)


def test_a_checkout_does_not_judge_another_projects_source(tmp_path):
    (tmp_path / "a.py").write_text("one\n")
    with closing(InProcess(tmp_path / "memory.sqlite3", "one")) as memory:
        capsule = memory.add("a note", anchor="a.py:1", scope="global")
    (tmp_path / "a.py").write_text("two\n")
    for project in ("two", None):
        with closing(InProcess(tmp_path / "memory.sqlite3", project)) as memory:
            assert anchor_of(memory, capsule) == ("unknown", "unknown", None)


def test_the_home_folder_of_an_ssh_login_is_no_checkout(memory, tmp_path):
    capsule = memory.add("a note", anchor="src/a.py:1")
    login = {"SSH_CONNECTION": "::1 1 ::1 22", "HOME": str(tmp_path)}
    with closing(InProcess(memory.db, **login)) as remote:
        assert anchor_of(remote, capsule) == ("unknown", "unknown", None)


def test_verified_only_counts_the_rest(memory, tmp_path):
    (tmp_path / "a.py").write_text("one\ntwo\n")
    kept = memory.add("note kept", anchor="a.py:1")
    memory.add("note drifted", anchor="a.py:2"), memory.add("note unanchored")
    (tmp_path / "a.py").write_text("one\nthree\n")
    reply = memory.call("retrieve", terms=["note"], verified_only=True)
    assert [result["id"] for result in reply["results"]] == [kept]
    assert (reply["matched"], reply["excluded"]) == (1, {"unverified_source": 2})


def test_results_are_loaded_together(memory):
    memory.call("ingest", items=notes(10, "zebra", tags=["animals"]))
    statements = []
    with memory.store.read() as tx:
        tx._connection.set_trace_callback(statements.append)

    def cost(limit):
        statements.clear()
        assert len(results(memory, "zebra", limit=limit, token_budget=10**6)) == limit
        return [sql for sql in statements if sql.lstrip().startswith("SELECT")]

    assert len(cost(10)) == len(cost(2))
