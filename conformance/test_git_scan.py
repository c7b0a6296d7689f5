"""`nmemory git-scan`, through the real process."""

import json

from conformance.repositories import git, repository


def test_recall_finds_a_renamed_file_after_a_scan(sandbox):
    top = repository(sandbox, "shop")
    (top / "client.py").write_bytes(b"\xef\xbb\xbfimport time\r\nRETRIES = 3\r\n")
    git(top, "add", "-A")
    git(top, "commit", "-m", "Start")
    sandbox.run("remember", "We retry three times", "--anchor", f"{top}/client.py#L2", cwd=top)
    git(top, "mv", "client.py", "http.py")
    assert "[no_git]" in sandbox.run("git-scan", cwd=top, env={"PATH": "/none"}, status=1).err
    assert len(json.loads(sandbox.run("git-scan", cwd=top).out)["moved"]) == 1
    (result,) = json.loads(sandbox.run("recall", "--path", "http.py", cwd=top).out)["results"]
    assert (result["anchor_drift"], result["anchor_now"]) == ("unchanged", "http.py:2")
