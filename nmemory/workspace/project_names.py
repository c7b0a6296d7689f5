"""Derives a project's name from a remote's URL or a folder's path, alike for every spelling."""

import os
import re

from nmemory.system.hashes import sha256_hex
from nmemory.system.slash_paths import realpath

# Where Bitbucket Server is usually mounted. Over HTTPS it puts these before `project/repository`.
_BITBUCKET_ROOTS = ("scm", "bitbucket/scm", "stash/scm", "git/scm")
_AZURE_SSH = "vs-ssh.visualstudio.com"
_AZURE_FILLERS = ("defaultcollection", "_git", "_ssh", "_optimized", "_full")


def name_from_remote(written: str, rewritten: str, top: str) -> str:
    """Return a remote's `host/owner/repository`, from its URL before and after `insteadOf`."""
    # A rewrite to an SSH alias or a local mirror means nothing on another machine, so then the URL
    # counts as it was written.
    is_private = written != rewritten and _has_domain(written) and not _has_domain(rewritten)
    url = written if is_private else rewritten
    if (path := _local_path(url)) is not None:
        return name_from_folder(realpath(os.path.join(top, path)))
    return safe_name("/".join(_forge_spelling(url.lower())))


def name_from_folder(path: str) -> str:
    """Return a project name made of a folder's name and a short hash of its path."""
    top = path.removesuffix("/.git").removesuffix("/.jj/repo/store/git")
    return f"{safe_name(os.path.basename(top).removesuffix('.git'))}-{short_hash(top)[:6]}"


def _local_path(url: str) -> str | None:
    scheme, has_scheme, rest = url.partition("://")
    has_host = has_scheme or ":" in url.partition("/")[0]
    is_local = scheme == "file" or os.path.splitdrive(url)[0] or not has_host
    return (rest or url) if is_local else None


def safe_name(name: str) -> str:
    """Return a name with only the characters that a project's name may have, cut to 200."""
    # Most names need no change, and compiling a pattern would slow every start.
    if not all(char.isalnum() or char in "_./~-" for char in name):
        name = re.sub(r"[^\w./~-]+", "-", name)
    return name.strip("/-")[:200] or "repository"


def short_hash(text: str) -> str:
    """Return the first 32 hex digits of a text's SHA-256."""
    return sha256_hex(os.fsencode(text))[:32]


def _has_domain(url: str) -> bool:
    return _local_path(url) is None and "." in _host_and_path(url)[0]


def _host_and_path(url: str) -> tuple[str, str]:
    _, has_scheme, rest = url.partition("://")
    address, separator = (rest, "/") if has_scheme else (url, ":")
    if _has_unescaped_password(address, separator):
        address = address.rpartition("@")[2]
    authority, _, path = address.partition(separator)
    host = authority.rpartition("@")[2].partition(":")[0]
    # Forges serve the same repositories under these further names.
    if host.startswith(("www.", "ssh.", "altssh.")) and host.count(".") > 1:
        host = host.partition(".")[2]
    return host, path.partition("?")[0].strip("/").removesuffix(".git")


def _has_unescaped_password(address: str, separator: str) -> bool:
    """Return whether what looks like a URL's host is really the start of a user and password."""
    # Git cannot use a URL whose password holds a `/`, but no part of it may reach a project's name.
    authority, _, path = address.partition(separator)
    host, _, port = authority.rpartition("@")[2].partition(":")
    before, has_at, after = path.rpartition("@")
    if separator == ":":
        return bool(has_at) and ":" in after
    if not has_at or ":" not in authority:
        return False
    if port and not port.isdecimal():
        return True
    is_host_next = "/" in after and "." in after.partition("/")[0]
    return is_host_next and "." not in host and not f"/{before}".endswith("/")


def _forge_spelling(url: str) -> tuple[str, str]:
    """Return a git remote URL's host and path, normalised so that HTTPS and SSH forms agree."""
    # Azure DevOps and Bitbucket Server give one repository a different path for each.
    host, path = _host_and_path(url)
    names = path.split("/")
    if host == "dev.azure.com" or host.endswith(".visualstudio.com"):
        if names[0] == "v3":
            names = names[1:]
        elif host != "dev.azure.com":
            # The older URLs have the organisation in the host, or over SSH as the user.
            owner = url.rpartition("://")[2].partition("@")[0] if host == _AZURE_SSH else host
            names.insert(0, owner.partition(".")[0].partition(":")[0])
        names = [name for name in names if name not in _AZURE_FILLERS]
        # A repository that is named after its project may be given without it.
        names += names[-1:] * (len(names) == 2)
        return "dev.azure.com", "/".join(names).replace(" ", "%20")
    is_bitbucket = "/".join(names[:-2]) in _BITBUCKET_ROOTS and "gitlab" not in host
    if is_bitbucket and url.startswith("http"):
        return host, "/".join(names[-2:])
    return host, path
