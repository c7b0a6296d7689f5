import subprocess

import pytest

from conformance.repositories import git
from nmemory.text.path_mentions import find_paths
from nmemory.text.scopes import Scope

FILES = """app.py api/app.py api/v1/app.py api/v1/db/0001.sql web/api/x.ts web/App.tsx apiary/a.py
    docs/a.md db/seed.sql .env web/.env.local""".split()  # noqa: SIM905
GLOBS = """*.py /*.py api api/ /api api/* api/** api/*.py api/**/*.py **/db **/db/*.sql */api *
    web/*.ts? [a-c]p?.py [^a]*.tsx .env* api/**/db api/v1/app.py \\app.py"""


def test_a_glob_covers_what_git_would_ignore(tmp_path):
    git(tmp_path, "init")
    for glob in GLOBS.split():
        (tmp_path / ".gitignore").write_text(glob)
        command = ["git", "-c", "core.excludesFile=", "check-ignore", *FILES]
        ignored = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
        assert list(filter(Scope([glob]).covers, FILES)) == ignored.split(), glob


@pytest.mark.parametrize(
    ("globs", "inside", "outside"),
    [
        (["./api/"], "api/app.py", "web/api/x.ts"),
        (["web/*.{ts,tsx}"], "web/App.tsx", "web/App.js"),
        (["api/", "!api/v1/"], "api/app.py", "api/v1/app.py"),
        (["!docs/"], "app.py", "docs/a.md"),
        (["app/[id]/"], "app/[id]/page.tsx", "app/new/page.tsx"),
    ],
)
def test_globs_as_people_write_them(globs, inside, outside):
    assert Scope(globs).covers(inside) and not Scope(globs).covers(outside)


@pytest.mark.parametrize(
    ("one", "two", "is_disjoint"),
    [
        ("services/api/**", "services/web/**", True),
        ("frontend/", "backend/", True),
        ("*.py", "*.ts", True),
        ("src/**/*.py", "src/**/*.ts", True),
        ("src/a.py", "src/b.py", True),
        ("src/a.py", "*.ts", True),
        ("src/ !src/old/", "src/old/**", True),
        ("services/", "services/web/**", False),
        ("services/*/db", "services/web", False),
        ("*.py", "services/web/", False),
        ("*.py", "web/", False),
        ("migrations/", "services/api/", False),
        ("test_*.py", "*_api.py", False),
        ("a/x b/x", "c/x b/", False),
    ],
)
def test_scopes_that_share_no_file_are_disjoint(one, two, is_disjoint):
    one, two = Scope(one.split()), Scope(two.split())
    assert one.is_disjoint(two) == two.is_disjoint(one) == is_disjoint


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("Tidy @src/a.py, `b.py` and [c](docs/c.md).", ["src/a.py", "b.py", "docs/c.md"]),
        ('File "/app/src/a.py", line 3, in main', ["/app/src/a.py"]),
        ("at run (webpack:///./src/a.ts:3:14)", ["/./src/a.ts"]),
        ("at App (http://localhost:3000/src/App.tsx?t=1:3:4)", ["/src/App.tsx"]),
        ("FAILED tests/test_a.py::test_b", ["tests/test_a.py"]),
        (r"error in C:\code\api\src\a.cs(3,14)", ["/code/api/src/a.cs"]),
        ("see app/(shop)/[id]/page.tsx (twice)", ["app/(shop)/[id]/page.tsx"]),
        ("the Dockerfile and .env", ["Dockerfile", ".env"]),
        ("把src/a.py的导入移到顶部", ["把src/a.py的导入移到顶部", "src/a.py"]),
        ('open "docs/On call.md"', ["docs/On call.md", "docs/On", "call.md"]),
        ("Node.js 20.1 has response.json() for a profile...", []),
        ("see https://git.example/other/repo/blob/main/README.md", []),
    ],
)
def test_paths_are_found_in_a_prompt(text, paths):
    assert find_paths(text) == paths
