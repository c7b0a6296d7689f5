"""The name that the first release gave a repository, under which a store may hold its capsules.

It read only `.git/config`, and misread some URLs. This file must go on making the same mistakes.
"""

import os

from nmemory.workspace.git_config import text_of
from nmemory.workspace.project_names import hashed, local_path, main_host, of_folder, of_url, plain


def former_name(shared_folder: str) -> tuple[str, str | None]:
    """The project's name, and the hash of the remote if one was found."""
    url = _remote_url(text_of(f"{shared_folder}/config"))
    if not url:
        return of_folder(shared_folder), None
    name = of_url(url, os.path.dirname(shared_folder)) if local_path(url) else _name(url)
    return name, hashed(name)


def _remote_url(config: str) -> str | None:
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


def _name(url: str) -> str:
    _, has_scheme, rest = url.partition("://")
    address = (rest or url).rpartition("@")[2].partition("?")[0].lower()
    host, _, path = address.partition("/" if has_scheme else ":")
    host, path = main_host(host.partition(":")[0]), path.strip("/").removesuffix(".git")
    if host == "dev.azure.com":
        path = path.removeprefix("v3/").replace("/_git/", "/")
    return plain(f"{host}/{path}")
