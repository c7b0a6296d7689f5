"""`--db :memory:`."""


def test_it_keeps_nothing(sandbox):
    sandbox.env["TMPDIR"] = str(sandbox.home)
    for text in ("One", "Two"):
        assert sandbox.json("remember", text, "--db", ":memory:")["outcomes"][0]["id"] == "cap-1"
    assert [*sandbox.cwd.iterdir(), *sandbox.home.iterdir()] == []


def test_a_file_of_that_name_is_opened_only_by_its_path(sandbox):
    sandbox.run("remember", "Kept", "--db", "./:memory:")
    assert sandbox.json("digest", "--db", "./:memory:")["total"] == 1
    assert sandbox.json("remember", "New", "--db", ":memory:")["outcomes"][0]["id"] == "cap-1"
