"""`--db :memory:`."""


def test_it_keeps_nothing(sandbox):
    sandbox.env["TMPDIR"] = str(sandbox.home)
    for text in ("One", "Two"):
        assert sandbox.json("remember", text, "--db", ":memory:")["outcomes"][0]["id"] == "cap-1"
    assert [*sandbox.cwd.iterdir(), *sandbox.home.iterdir()] == []


def test_a_store_that_has_that_name_still_opens(sandbox):
    sandbox.run("remember", "Kept", "--db", "./:memory:")
    assert sandbox.json("digest", "--db", ":memory:")["total"] == 1
