"""Tells whether a folder is one where a live SQLite file is at risk."""

import re
import subprocess

_NETWORK = ("nfs", "cifs", "smb", "afp", "afs", "9p", "ceph", "lustre", "webdav", "davfs")
_NETWORK_FUSE = ("sshfs", "glusterfs", "rclone", "s3fs", "gcsfuse")
_SYNCED = (
    r"(?i)/(Dropbox|OneDrive|Google ?Drive|Nextcloud|ownCloud|Syncthing|pCloud ?Drive|iCloud ?Drive"
    r"|Library/Mobile Documents|Library/CloudStorage)(?: - [^/]*| \([^/]*\))?/"
)
# Linux prints `X on /path type nfs4 (rw)`, and macOS `X on /path (nfs, nodev)`.
_MOUNT = r"(?m) on (/.*?) (?:type (\S+) \(|\(([^,)\s]+)[^()]*\)$)"


def syncing_service(path: str) -> str | None:
    found = re.search(_SYNCED, path)
    return found[1] if found else None


def network_file_system(path: str, mounts: str) -> str | None:
    """`mounts` is what `mount` prints. The deepest mount around the path decides."""
    kinds = {
        place.rstrip("/") + "/": linux or mac for place, linux, mac in re.findall(_MOUNT, mounts)
    }
    kind = kinds.get(max(filter(path.startswith, kinds), key=len, default=""), "")
    return kind if kind.startswith(_NETWORK) or kind.endswith(_NETWORK_FUSE) else None


def mounts() -> str | None:
    try:
        listed = subprocess.run(["mount"], capture_output=True, timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return listed.stdout.decode(errors="surrogateescape")
