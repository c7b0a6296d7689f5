"""Detects network file systems and synced folders, where a live SQLite file is at risk."""

import os
import re
import subprocess

from nmemory.system import debug

_NETWORK = ("nfs", "cifs", "smb", "afp", "afs", "9p", "ceph", "lustre", "webdav", "davfs")
_NETWORK_FUSE = ("sshfs", "glusterfs", "rclone", "s3fs", "gcsfuse")
_SYNCED = (
    r"(?i)/(Dropbox|OneDrive|Google ?Drive|Nextcloud|ownCloud|Syncthing|pCloud ?Drive|iCloud ?Drive"
    r"|Library/Mobile Documents|Library/CloudStorage)(?: - [^/]*| \([^/]*\))?/"
)
# Linux prints `X on /path type nfs4 (rw)`, and macOS `X on /path (nfs, nodev)`.
_MOUNT = r"(?m) on (/.*?) (?:type (\S+) \(|\(([^,)\s]+)[^()]*\)$)"


def syncing_service(path: str) -> str | None:
    """Return the file-syncing service, such as Dropbox, whose folder holds a path, if any."""
    match = re.search(_SYNCED, path)
    return match[1] if match else None


def network_file_system(path: str, mounts: str) -> str | None:
    """Return the type of the network file system that holds a path, or None if it is local.

    `mounts` is what `mount` prints. The deepest mount around the path decides.
    """
    listed = re.findall(_MOUNT, mounts)
    kinds = {place.rstrip("/") + "/": linux or mac for place, linux, mac in listed}
    kind = kinds.get(max(filter(path.startswith, kinds), key=len, default=""), "")
    return kind if kind.startswith(_NETWORK) or kind.endswith(_NETWORK_FUSE) else None


def mounts() -> str | None:
    """Return what the `mount` command prints, or None if it cannot be run."""
    with debug.ignoring(OSError, subprocess.SubprocessError):
        run = subprocess.run(["mount"], capture_output=True, timeout=5, check=True)
        return os.fsdecode(run.stdout)
    return None
