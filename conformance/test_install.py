"""Installs this tree as a newcomer would. It needs the package index, and most of a minute."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import needs

ROOT = Path(__file__).parents[1]


def shell(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def newcomer(tmp_path):
    """The real environment, so that the package index is found, with a scratch place to install."""
    return os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "XDG_DATA_HOME": str(tmp_path / "data"),
        "NMEMORY_BIN_DIR": str(tmp_path / "my bin"),
        "NMEMORY_DB": str(tmp_path / "store" / "memory.sqlite3"),
    }


@pytest.fixture
def repository(tmp_path):
    """The working tree, committed to a repository of its own."""
    copy = tmp_path / "repository"
    shutil.copytree(
        ROOT / "nmemory", copy / "nmemory", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("pyproject.toml", "README.md", "install.sh", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (("init", "-q"), ("add", "."), (*author, "commit", "-qm", "Copy the tree")):
        shell("git", *step, cwd=copy)
    return copy


@pytest.mark.long
def test_piped_with_a_git_url(repository, newcomer, sandbox, tmp_path):
    script = (repository / "install.sh").read_text()
    shown = shell(
        "sh", "-s", "--", repository.as_uri(), input=script, env=newcomer, cwd=sandbox.cwd
    )
    command = tmp_path / "my bin" / "nmemory"
    assert "abstain" in shown and f"claude mcp add --scope user nmemory -- '{command}'" in shown
    (package,) = tmp_path.glob("data/nmemory/env.*/lib/*/site-packages/nmemory")
    assert list(package.glob("__pycache__/tools.*.pyc")) and (package / "py.typed").exists()
    shutil.rmtree(repository)
    sandbox.run("remember", "Staging listens on port 8443", command=[command])
    assert "8443" in sandbox.run("export", "--format", "html", command=[command]).out


@pytest.mark.long
def test_a_wheel_runs_the_demo_away_from_the_source(repository, sandbox, tmp_path):
    shell(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, repository)
    shutil.rmtree(repository)
    shell(sys.executable, "-m", "venv", tmp_path / "env")
    shell(tmp_path / "env/bin/pip", "install", "-q", *tmp_path.glob("*.whl"))
    shown = sandbox.run("demo", command=[tmp_path / "env/bin/nmemory"]).out
    assert all(outcome in shown for outcome in ("grounded", "missing_evidence", "abstain"))


@pytest.mark.long
def test_upgrades_keep_one_earlier_version_and_a_failed_one_changes_nothing(
    repository, newcomer, sandbox, tmp_path
):
    command = tmp_path / "my bin" / "nmemory"
    command.parent.mkdir()
    command.write_text("the Rust program")
    sandbox.db.parent.mkdir(parents=True, exist_ok=True)
    sandbox.db.write_bytes((ROOT / "tests/formats/format-1.sqlite3").read_bytes())
    for installs_before in range(3):
        shell(repository / "install.sh", env=newcomer)
        assert len(list(sandbox.db.parent.glob("*.format1.bak"))) == min(installs_before, 1)
    assert command.with_name("nmemory.previous").read_text() == "the Rust program"
    installed = command.resolve()
    (repository / "nmemory" / "server" / "app.py").write_text("raise SystemExit(1)")
    assert subprocess.run([repository / "install.sh"], env=newcomer, capture_output=True).returncode
    assert command.resolve() == installed and len(list(tmp_path.glob("data/nmemory/env.*"))) == 2


@pytest.mark.long
def test_a_python_or_an_encryption_without_wheels_is_done_without(repository, newcomer, tmp_path):
    commands = tmp_path / "commands"
    commands.mkdir()
    # It passes for a usable Python, but nothing can be installed with it.
    (commands / "python3").write_text('#!/bin/sh\n[ "$1" = -c ] && echo "$0"\n')
    (commands / "python3").chmod(0o755)
    (commands / "python3.14").symlink_to(Path(sys.executable).resolve())
    project = repository / "pyproject.toml"
    project.write_text(project.read_text().replace("pyrage>=1.2,<2", "pyrage>=999"))
    path = f"{commands}:{newcomer['PATH']}"
    shown = shell(repository / "install.sh", env=newcomer | {"PATH": path})
    assert f"Passing over {commands}/python3:" in shown
    assert "Encryption of sync folders is left out" in shown and "abstain" in shown


@pytest.mark.long
def test_uv_installs_it_as_a_tool_and_its_cache_is_never_registered(repository, sandbox, tmp_path):
    uv, source = needs.program("uv"), f"git+{repository.as_uri()}"
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    env = os.environ | places | {"UV_PYTHON": sys.executable}
    where = ("python", "-c", "import sysconfig; print(sysconfig.get_path('scripts'))")
    cached = shell(uv, "tool", "run", "--from", source, *where, env=env).strip()
    init = ("init", "--host", "claude-code")
    assert "in the cache" in sandbox.run(*init, command=[f"{cached}/nmemory"], status=1).err
    shell(uv, "tool", "install", source, env=env)
    sandbox.run(*init, command=[tmp_path / "bin/nmemory"])
    assert str(tmp_path / "bin/nmemory") in (sandbox.home / ".claude.json").read_text()


def test_piped_without_a_url_it_says_what_it_needs(newcomer, tmp_path):
    script = (ROOT / "install.sh").read_text()
    done = subprocess.run(
        ["sh"], input=script, env=newcomer, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1 and "git URL" in done.stderr


@pytest.mark.long
def test_with_the_model_which_an_upgrade_keeps(repository, newcomer, sandbox, tmp_path):
    command = [tmp_path / "my bin" / "nmemory"]
    sandbox.run("remember", "Uploads to the photo bucket fail above 25 MB")
    assert "1 of 1 notes" in shell(repository / "install.sh", "--model", env=newcomer)
    shell(repository / "install.sh", env=newcomer)
    found = sandbox.json("recall", "sending large pictures gives an error", command=command)
    assert found["results"][0]["matched_terms"] == ["meaning"]
