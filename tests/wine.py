"""Installs nMEMORY in a real Windows Python under Wine, and runs things there.

`python -m tests.wine conformance/test_hook.py` gives its arguments to pytest on Windows.
"""

import fcntl
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests import needs

ROOT = Path(__file__).parents[1]
# Kept between runs, and made anew when either of `_RECIPES` changes.
FOLDER = ROOT / ".venv/wine"
_RECIPES = (ROOT / "pyproject.toml", ROOT / "tests/wine-python")
NMEMORY = (str(FOLDER / "wine"), str(FOLDER / "py/Scripts/nmemory.exe"))
# A test that skips itself leaves its snapshot unused, which is no failure.
_OPTIONS = ("-q", "-rfEs", "-pno:cacheprovider", "--snapshot-warn-unused")
# Makes nmemory.exe as pip does.
_MAKE_COMMAND = """
import sys, sysconfig
sys.path.append(sys.argv[1])
from pip._vendor.distlib.scripts import ScriptMaker
ScriptMaker(None, sysconfig.get_path("scripts")).make("nmemory = nmemory.cli:main")
"""


def windows_path(path):
    """Return the name that a Windows program has for a file of this machine."""
    return "Z:" + str(path).replace("/", "\\")


def install():
    """Set up the Windows Python with this checkout in it, unless that has been done."""
    for program in ("wine", "ld", "micromamba", "uv"):
        needs.program(program)
    FOLDER.parent.mkdir(exist_ok=True)
    recipe, stamp = b"".join(map(Path.read_bytes, _RECIPES)) + bytes(ROOT), FOLDER / "made-from"
    with open(FOLDER.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_bytes() == recipe:
            return
        shutil.rmtree(FOLDER, ignore_errors=True)
        subprocess.run([ROOT / "tests/wine-python", FOLDER], check=True)
        packages = FOLDER / "py/Lib/site-packages"
        target = ("--python-platform=x86_64-pc-windows-msvc", "--python-version=3.12")
        wanted = ("-r", _RECIPES[0], "--extra=encrypt", "pytest", "syrupy", "hypothesis")
        uv = ("uv", "pip", "install", "--quiet", "--python", sys.executable, "--target", packages)
        subprocess.run([*uv, *target, *wanted], check=True)
        (packages / "nmemory.pth").write_text(windows_path(ROOT))
        (pip,) = (FOLDER / "py/Lib/ensurepip/_bundled").glob("pip-*.whl")
        python("-c", _MAKE_COMMAND, windows_path(pip)).check_returncode()
        stamp.write_bytes(recipe)


@contextmanager
def running():
    """Start Wine's services and keep them up, so that they hold no later command's pipes open."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([FOLDER / "wine", "cmd"], input=b"exit\n", **quiet)
    with subprocess.Popen([FOLDER / "wine", "cmd"], stdin=subprocess.PIPE, **quiet) as shell:
        try:
            yield
        finally:
            shell.communicate(b"exit\n")


def python(*arguments):
    """Run the Windows Python in the checkout."""
    command = [FOLDER / "python", *arguments]
    # Wine lacks git and others, so there a missing program is a skip even under ./tests/run.
    env = os.environ | {"SKIP_NO_TEST": ""}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=ROOT, env=env, **pipes) as process:
        output = None
        while output is None:
            has_ended = process.poll() is not None
            try:
                output = process.communicate(timeout=2)
            except subprocess.TimeoutExpired as waiting:
                # A service that Wine started meanwhile has the pipes too, and never closes them.
                output = (waiting.stdout, waiting.stderr) if has_ended else None
    texts = ((data or b"").decode(errors="replace").replace("\r\n", "\n") for data in output)
    return subprocess.CompletedProcess(command, process.returncode, *texts)


def pytest(*arguments):
    # Only the tests run in UTF-8 mode. The processes that they start have Windows's code page.
    return python("-X", "utf8", "-m", "pytest", *_OPTIONS, *arguments)


if __name__ == "__main__":
    install()
    done = pytest(*sys.argv[1:])
    print(done.stdout, done.stderr)
    sys.exit(done.returncode)
