"""Skips a test that needs a program or a package which the `dev` extra does not bring.

./tests/run sets SKIP_NO_TEST, and the test then fails instead.
"""

import os
import shutil
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

NODE_MODULES = Path(__file__).with_name("node_modules")


def missing(what):
    if os.environ.get("SKIP_NO_TEST"):
        pytest.fail(f"needs {what}", pytrace=False)
    pytest.skip(f"needs {what}", allow_module_level=True)


def program(name):
    """Return the path of a program."""
    return shutil.which(name) or missing(f"the program {name}")


def module(name, extra):
    """Import a module that comes with one of the project's extras."""
    return import_module(name) if find_spec(name) else missing(f"{name}, of the extra `{extra}`")


def npm_file(name):
    """Return the path of a file under tests/node_modules."""
    path = NODE_MODULES / name
    return path if path.exists() else missing(f"{name} of the npm packages in tests/package.json")
