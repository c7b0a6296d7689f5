"""The files in packaging/ say what `init` says, and pass their hosts' validators."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from zipfile import ZipFile

import pytest

from conformance import real_hosts
from conformance.harness import NMEMORY
from conformance.repositories import repository
from nmemory import __version__
from nmemory.hooks import adapters
from nmemory.install import entries
from tests import needs

TOP = Path(__file__).parents[1]
PACKAGING = TOP / "packaging"
MANIFESTS = (
    "claude-code/.claude-plugin/plugin.json",
    "gemini/gemini-extension.json",
    "mcpb/manifest.json",
    "server.json",
)


def load(name):
    return json.loads((PACKAGING / name).read_text())


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_manifest_has_the_programs_version(name):
    assert load(name)["version"] == __version__


@pytest.mark.parametrize("name", ["claude-code", "gemini"])
def test_the_hooks_are_those_that_init_adds(name):
    host, command = adapters.named(name), f"nmemory hook --host {name}"
    wanted = {it: [entries.hook_entry(host, it, command)] for it in entries.wanted_events(host)}
    assert load(f"{name}/hooks/hooks.json") == {"hooks": wanted}


@pytest.fixture
def offline(sandbox):
    """Runs a command with a scratch HOME and no network."""
    if subprocess.run([*real_hosts.ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("a real host runs only in a network namespace, and none can be made here")
    node = Path(needs.program("node")).parent
    env = {"HOME": str(sandbox.home), "PATH": os.pathsep.join([str(node), "/usr/bin", "/bin"])}

    def run(*command):
        whole = [*real_hosts.ISOLATED, *map(str, command)]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        done = subprocess.run(whole, env=env, cwd=sandbox.cwd, timeout=240, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.mark.long
def test_claude_code_validates_installs_and_uses_the_plugin(sandbox, offline):
    commands, plugin = real_hosts.installed(), PACKAGING / "claude-code"
    for file in (plugin / ".claude-plugin/plugin.json", TOP / ".claude-plugin/marketplace.json"):
        assert "Validation passed" in offline(commands / "claude", "plugin", "validate", file)
    offline(commands / "claude", "plugin", "marketplace", "add", TOP)
    offline(commands / "claude", "plugin", "install", "nmemory@nmemory")
    assert "by the plugin" in sandbox.run("init", "--host", "claude-code").out

    class WithProgramOnPath(real_hosts.ClaudeCode):
        def command(self, prompt):
            command, variables = super().command(prompt)
            return command, variables | {"PATH": f"{Path(NMEMORY).parent}:/usr/bin:/bin"}

    del sandbox.env["NMEMORY_DB"]
    sandbox.cwd = repository(sandbox, "api")
    sandbox.run("remember", "Never deploy on a Friday", "--kind", "constraint")
    (first,) = WithProgramOnPath(commands, sandbox.home, sandbox.cwd).run("Hello", [])
    assert first.count("Never deploy on a Friday") == 1
    assert "mcp__plugin_nmemory_nmemory__memory_retrieve" in str(json.loads(first)["tools"])


@pytest.mark.long
def test_gemini_validates_the_extension(offline):
    said = offline(
        real_hosts.installed() / "gemini", "extensions", "validate", PACKAGING / "gemini"
    )
    assert "successfully validated" in said


@pytest.mark.long
def test_mcpb_validates_and_packs_the_bundle(tmp_path, offline):
    npm = [
        needs.program("npm"),
        "install",
        "--prefix",
        tmp_path,
        "--no-package-lock",
        "@anthropic-ai/mcpb@2.1.2",
    ]
    subprocess.run(npm, check=True, capture_output=True)
    mcpb, bundle = tmp_path / "node_modules/.bin/mcpb", tmp_path / "bundle"
    shutil.copytree(TOP / "nmemory", bundle / "nmemory", ignore=shutil.ignore_patterns("*.pyc"))
    for file in (TOP / "pyproject.toml", TOP / "README.md", PACKAGING / "mcpb/manifest.json"):
        shutil.copy(file, bundle)
    offline(mcpb, "validate", bundle / "manifest.json")
    offline(mcpb, "pack", bundle, tmp_path / "it.mcpb")
    with ZipFile(tmp_path / "it.mcpb") as packed:
        assert {"pyproject.toml", "nmemory/server/schemas.json"} <= set(packed.namelist())
