"""What `init` and `doctor` make of a plugin, a cache, and a host's other settings file."""

import json
import sys

import pytest

from nmemory.install import registration
from nmemory.records.errors import NMemoryError


def save(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def set_plugin(home, host, enabled):
    if host == "claude-code":
        save(home / ".claude/settings.json", {"enabledPlugins": {"nmemory@nmemory": enabled}})
    else:
        choices = {"nmemory": {"overrides": [f"{'' if enabled else '!'}{home}/*"]}}
        save(home / ".gemini/extensions/extension-enablement.json", choices)
        (home / ".gemini/extensions/nmemory").mkdir(exist_ok=True)


@pytest.mark.parametrize("host", ["claude-code", "gemini"])
def test_a_host_gets_the_plugin_or_init_and_never_both(sandbox, host):
    def finding():
        findings = json.loads(sandbox.run("doctor", "--json", status=None).out)["findings"]
        return next(str(found) for found in findings if found["subject"] == host)

    set_plugin(sandbox.home, host, True)
    assert "by the plugin" in sandbox.run("init").out
    assert "plugin" in finding() and "init" not in finding()
    set_plugin(sandbox.home, host, False)
    assert "added" in sandbox.run("init").out
    set_plugin(sandbox.home, host, True)
    assert "twice" in finding()


def test_amp_is_registered_in_the_file_that_it_reads(sandbox):
    commented = sandbox.home / ".config/amp/settings.jsonc"
    commented.parent.mkdir(parents=True)
    commented.write_text('// Mine.\n{"amp.mcpServers": {"mine": {"command": "true"}}}\n')
    sandbox.run("init")
    assert all(word in commented.read_text() for word in ("// Mine.", '"mine"', '"nmemory"'))
    assert not commented.with_suffix(".json").exists()
    save(commented.with_suffix(".json"), {})
    sandbox.run("init")
    assert "nmemory" in commented.with_suffix(".json").read_text()


def test_a_copy_in_a_cache_is_not_registered(tmp_path, monkeypatch):
    environment = tmp_path / "uv/archive-v0/tVUZ8WSY"
    environment.mkdir(parents=True)
    (environment / "CACHEDIR.TAG").touch()
    monkeypatch.setattr(sys, "argv", [f"{sys.prefix}/bin/nmemory"])
    monkeypatch.setattr(sys, "prefix", str(environment))
    assert registration.find_launch(None).command
    (tmp_path / "uv/CACHEDIR.TAG").touch()
    with pytest.raises(NMemoryError, match="uv tool install"):
        registration.find_launch(None)
