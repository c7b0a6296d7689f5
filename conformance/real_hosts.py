"""The real agent hosts: how each is installed, pointed at the mock model, and run once."""

import json
import os
import subprocess
import sys
from pathlib import Path

from conformance import mock_model
from conformance.mock_model import URL
from tests import needs

# With the versions that docs/hosts.md names.
PACKAGES = {
    "@anthropic-ai/claude-code": "2.1.358",
    "@openai/codex": "0.177.3",
    "@google/gemini-cli": "0.72.0",
    "@github/copilot": "1.0.102",
    "opencode-ai": "1.19.5",
}
# A PID namespace too, so that nothing that a host starts outlives its run.
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
]
_TASK = {"description": "Look around", "prompt": "List the files."}


def installed(packages=PACKAGES):
    """The folder of the hosts' commands. They take over 1 GB, so an install is kept and reused."""
    folder = Path(os.environ.get("AGENT_HOSTS_DIR") or Path.home() / ".cache/nmemory-agent-hosts")

    def has(package):
        manifest = folder / "node_modules" / package / "package.json"
        return (
            manifest.exists() and json.loads(manifest.read_text())["version"] == PACKAGES[package]
        )

    if not all(map(has, packages)):
        folder.mkdir(parents=True, exist_ok=True)
        wanted = [f"{package}@{PACKAGES[package]}" for package in packages]
        npm = [
            needs.program("npm"),
            "install",
            "--prefix",
            folder,
            "--no-audit",
            "--no-fund",
            "--no-package-lock",
        ]
        subprocess.run([*npm, *wanted], check=True, capture_output=True)
    return folder / "node_modules/.bin"


class Host:
    """One host, with a scratch HOME. A step is a call of one of its tools, for the script."""

    name = ""
    # What it puts before the name of one of our tools.
    prefix = ""
    # Its tool for the shell, and the flags that allow every command.
    shell_tool, allowing_shell = "bash", ()

    def __init__(self, commands, home, cwd):
        self.commands, self.home, self.cwd = commands, home, cwd

    def save(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def set_up(self):
        """The settings that its user would have before `init`."""

    def ours(self, tool, **arguments):
        return [f"{self.prefix}memory_{tool}", arguments]

    def shell(self, command):
        return [self.shell_tool, {"command": command, "description": "Run it"}]

    def delegate(self):
        """The steps that start a subagent and end its turn, where the test can do that."""
        return []

    def run(self, prompt, script, *flags, waits=False):
        """The requests that the model got, each as JSON text."""
        (program, *arguments), variables = self.command(prompt)
        path = os.pathsep.join([str(Path(needs.program("node")).parent), "/usr/bin", "/bin"])
        told = {
            "command": [str(self.commands / program), *arguments, *flags],
            "env": {"HOME": str(self.home), "PATH": path, **variables},
            "cwd": str(self.cwd),
            "script": script,
            "waits": waits,
        }
        done = subprocess.run(
            [*ISOLATED, sys.executable, mock_model.__file__],
            input=json.dumps(told),
            env={"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        run = json.loads(done.stdout)
        # To be read when a test fails.
        (self.home / f"{self.name}.run.json").write_text(json.dumps(run, indent=1))
        assert run["status"] == (None if waits else 0), run["out"]
        assert len(run["requests"]) + waits > len(script), run["out"]
        return [json.dumps(request) for request in run["requests"]]


class ClaudeCode(Host):
    name, prefix = "claude-code", "mcp__nmemory__"
    shell_tool, allowing_shell = "Bash", ("--allowedTools", "Bash")

    def command(self, prompt):
        return ["claude", "-p", prompt, "--allowedTools", "mcp__nmemory,Edit"], {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def read(self, path):
        return ["Read", {"file_path": str(path)}]

    def edit(self, path, old, new):
        return ["Edit", {"file_path": str(path), "old_string": old, "new_string": new}]

    def delegate(self):
        return [["Agent", {**_TASK, "run_in_background": False}], None]


class Codex(Host):
    name, prefix = "codex", "mcp__nmemory."

    def set_up(self):
        self.save(
            ".codex/config.toml",
            f'model = "mock"\nmodel_provider = "mock"\n[model_providers.mock]\nname = "mock"\n'
            f'base_url = "{URL}/v1"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n',
        )

    def command(self, prompt):
        # These stand in for the user, who trusts the hooks and approves each call.
        allowed = ["--dangerously-bypass-hook-trust", "--dangerously-bypass-approvals-and-sandbox"]
        return ["codex", "exec", *allowed, prompt], {"MOCK_KEY": "dummy"}

    def shell(self, command):
        return ["exec_command", {"cmd": command}]

    def read(self, path):
        return ["exec_command", {"cmd": f"sed -n '1,20p' {path.relative_to(self.cwd)}"}]

    def edit(self, path, old, new):
        patch = f"*** Update File: {path.relative_to(self.cwd)}\n@@\n-{old}\n+{new}"
        command = f"apply_patch <<'END'\n*** Begin Patch\n{patch}\n*** End Patch\nEND"
        return ["exec_command", {"cmd": command}]

    def delegate(self):
        # The two run side by side, so whichever asks first must leave the other time to ask.
        wait = ["exec_command", {"cmd": "sleep 5", "yield_time_ms": 9_000}]
        return [["multi_agent_v1.spawn_agent", {"message": _TASK["prompt"]}], wait, wait]


class Gemini(Host):
    name, prefix = "gemini", "mcp_nmemory_"
    shell_tool = "run_shell_command"

    def set_up(self):
        settings = json.dumps({"security": {"auth": {"selectedType": "gemini-api-key"}}}, indent=2)
        self.save(".gemini/settings.json", f"// It allows comments.\n{settings}\n")

    def command(self, prompt):
        return ["gemini", "-m", "gemini-2.5-pro", "--yolo", "-p", prompt], {
            "GOOGLE_GEMINI_BASE_URL": URL,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def read(self, path):
        return ["read_file", {"file_path": str(path)}]

    def edit(self, path, old, new):
        change = {"old_string": old, "new_string": new, "instruction": "Change it."}
        return ["replace", {"file_path": str(path), **change}]


class Copilot(Host):
    name, prefix = "copilot", "nmemory-"
    allowing_shell = ("--allow-tool", "shell")

    def command(self, prompt):
        return ["copilot", "-p", prompt, "--allow-tool", "nmemory", "--allow-tool", "write"], {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "mock",
        }

    def read(self, path):
        return ["view", {"path": str(path)}]

    def edit(self, path, old, new):
        return ["edit", {"path": str(path), "old_str": old, "new_str": new}]

    def delegate(self):
        return [["task", {**_TASK, "name": "look", "agent_type": "general-purpose"}], None]


class OpenCode(Host):
    name, prefix = "opencode", "nmemory_"

    def set_up(self):
        mock = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
            "models": {"mock": {}},
        }
        self.save(
            ".config/opencode/opencode.json", {"provider": {"mock": mock}, "model": "mock/mock"}
        )

    def command(self, prompt):
        # With any plugin, it tries to install a package, and would retry for over a minute.
        offline = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"}
        return ["opencode", "run", prompt], offline | {"npm_config_fetch_retries": "0"}

    def read(self, path):
        return ["read", {"filePath": str(path)}]

    def edit(self, path, old, new):
        return ["edit", {"filePath": str(path), "oldString": old, "newString": new}]

    def delegate(self):
        return [["task", {**_TASK, "subagent_type": "general"}], None]


HOSTS = (ClaudeCode, Codex, Gemini, Copilot, OpenCode)
