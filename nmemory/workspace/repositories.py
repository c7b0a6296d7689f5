"""Finds the git repository around a folder by reading `.git`: a `git` process is too slow here."""

import os
import re
from hashlib import sha256
from typing import NamedTuple


class Repository(NamedTuple):
    # The top of the working tree.
    root: str
    # A hash that this clone and its worktrees share, and keep when they are moved.
    clone: str
    # A hash that all clones of one remote share.
    remote: str | None
    # Its project until the store says otherwise. With a remote, every machine derives the same.
    name: str


class Roots(NamedTuple):
    """Where the paths in anchors start, and whose files those are."""

    # Tried in order. In a repository, the last is its top.
    folders: tuple[str, ...]
    # The caller's project, and that of the repository around the working directory.
    project: str
    repository_project: str | None
    # The folder is merely where SSH started the process, far from the caller's files.
    is_login_folder: bool


def find(folder: str) -> Repository | None:
    root = os.path.realpath(folder)
    while not (shared := _shared_folder(root)):
        if root == os.path.dirname(root):
            return None
        root = os.path.dirname(root)
    url = _remote_url(_text(f"{shared}/config"))
    name = _remote_name(url, os.path.dirname(shared)) if url else _local_name(shared)
    return Repository(root, _hash(_clone_identity(shared)), _hash(name) if url else None, name)


def _shared_folder(root: str) -> str | None:
    """The git folder that holds the config, if `root` is the top of a working tree."""
    own = os.path.join(root, ".git")
    if (pointer := _text(own)).startswith("gitdir:"):
        own = os.path.join(root, pointer.removeprefix("gitdir:").strip())
    if not os.path.lexists(f"{own}/HEAD"):
        return None
    return os.path.realpath(os.path.join(own, _text(f"{own}/commondir").strip()))


def _clone_identity(shared: str) -> str:
    """Git writes `description` once. Unlike a path, it tells a moved clone from a new one."""
    try:
        status = os.stat(f"{shared}/description")
    except OSError:
        return shared
    return f"{status.st_ino} {status.st_mtime_ns}"


def _remote_url(config: str) -> str | None:
    """The URL of `origin`, or else of the first remote."""
    urls: dict[str, str] = {}
    remote = None
    for line in map(str.strip, config.split("\n")):
        if line.startswith("["):
            section, _, rest = line[1:].partition('"')
            remote = rest.partition('"')[0] if section.strip().lower() == "remote" else None
        elif remote:
            key, _, value = map(str.strip, line.partition("="))
            if key.lower() == "url" and (url := _unquoted(value)):
                urls.setdefault(remote, url)
    return urls.get("origin") or next(iter(urls.values()), None)


def _unquoted(value: str) -> str:
    if value.startswith('"'):
        return value[1:].partition('"')[0]
    return value.partition("#")[0].partition(";")[0].strip()


def _remote_name(url: str, top: str) -> str:
    """`host/owner/repository`, without the scheme, user, password, port or query."""
    scheme, has_scheme, rest = url.partition("://")
    if scheme == "file" or not (has_scheme or ":" in url.partition("/")[0]):
        return _local_name(os.path.realpath(os.path.join(top, rest or url)))
    # A password may hold any character, so all that comes before the last @ goes.
    address = (rest or url).rpartition("@")[2].partition("?")[0].lower()
    host, _, path = address.partition("/" if has_scheme else ":")
    host, path = host.partition(":")[0], path.strip("/").removesuffix(".git")
    # Forges serve the same repository under these names too, mostly for SSH on port 443.
    if host.startswith(("www.", "ssh.", "altssh.")) and host.count(".") > 1:
        host = host.partition(".")[2]
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    return _plain(f"{host}/{path}")


def _local_name(path: str) -> str:
    """The folder's name, and enough of a hash of its path to tell it from a namesake."""
    top = path.removesuffix("/.git")
    return f"{_plain(os.path.basename(top).removesuffix('.git'))}-{_hash(top)[:6]}"


def _plain(name: str) -> str:
    return re.sub(r"[^\w./~-]+", "-", name).strip("/-")[:200] or "repository"


def _hash(text: str) -> str:
    return sha256(os.fsencode(text)).hexdigest()[:32]


def _text(path: str) -> str:
    try:
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
                return file.read().replace("\0", "")
    except OSError:
        pass
    return ""
