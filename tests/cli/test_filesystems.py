import pytest

from nmemory.system.filesystems import network_file_system, syncing_service

MOUNTS = """\
/dev/sda1 on / type ext4 (rw,relatime)
filer:/home on /home type nfs4 (rw,vers=4.2)
/dev/sdb1 on /home/me/fast disk type xfs (rw)
me@desk: on /mnt/desk type fuse.sshfs (rw)
//me@nas/share on /Volumes/Share (old) (smbfs, nodev, mounted by me)
"""


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("/home/me/m", "nfs4"),
        ("/homely/m", None),
        ("/home/me/fast disk/m", None),
        ("/mnt/desk/m", "fuse.sshfs"),
        ("/Volumes/Share (old)/m", "smbfs"),
    ],
)
def test_the_deepest_mount_decides(path, kind):
    assert network_file_system(path, MOUNTS) == kind


def test_a_synced_folder_is_known_by_its_whole_name():
    assert syncing_service("/home/me/OneDrive - Acme/m") == "OneDrive"
    assert syncing_service("/home/me/dropbox-client/m") is None
