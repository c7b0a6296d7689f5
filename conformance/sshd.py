"""A real sshd on a loopback port, with throwaway keys. Its clients read nothing under ~/.ssh."""

import getpass
import os
import socket
import subprocess
import time
from pathlib import Path

from tests import needs

SSHD = "/usr/sbin/sshd"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Sshd:
    """With `path` as PATH, `box` is this server and `down` is a port that refuses."""

    def __init__(self, root):
        needs.program(SSHD)
        self.root = root = Path(root)
        self.home, self.bin, self.port = root / "home", root / "bin", free_port()
        self.home.mkdir()
        self.bin.mkdir()
        # Bound and never listening, so that the port is ours and refuses.
        self.refusing = socket.socket()
        self.refusing.bind(("127.0.0.1", 0))
        for key in ("host_key", "user_key"):
            keygen = [
                needs.program("ssh-keygen"),
                "-q",
                "-t",
                "ed25519",
                "-N",
                "",
                "-f",
                root / key,
            ]
            subprocess.run(keygen, check=True)
        self._configure()
        self.real = {name: needs.program(name) for name in ("ssh", "scp", "sftp")}
        for name in self.real:
            self.wrap(self.bin, name)
        self.path = f"{self.bin}:{os.environ['PATH']}"
        if os.getuid() == 0:
            # Run as root, sshd insists on this empty folder, which its service would have made.
            os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
        log = root / "log"
        self.process = subprocess.Popen([SSHD, "-D", "-f", root / "sshd_config", "-E", log])
        deadline = time.monotonic() + 20
        while not (log.exists() and "Server listening" in log.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.close()
                raise RuntimeError(f"sshd did not start: {log.exists() and log.read_text()}")
            time.sleep(0.02)

    def wrap(self, folder, name, before=""):
        """Writes a stand-in that runs `before`, then the real client with our settings alone."""
        script = Path(folder, name)
        command = f'exec {self.real[name]} -F "{self.root}/ssh_config" "$@"'
        script.write_text(f"#!/bin/sh\n{before}\n{command}\n")
        script.chmod(0o755)

    def close(self):
        self.process.terminate()
        self.process.wait()
        self.refusing.close()

    def _configure(self):
        root = self.root
        (root / "known_hosts").write_text(f"box {(root / 'host_key.pub').read_text()}")
        (root / "sshd_config").write_text(f"""
            ListenAddress 127.0.0.1:{self.port}
            HostKey {root}/host_key
            AuthorizedKeysFile {root}/user_key.pub
            AuthenticationMethods publickey
            PidFile none
            StrictModes no
            UsePAM no
            PermitUserRC no
            DisableForwarding yes
            SetEnv HOME={self.home}
            Subsystem sftp internal-sftp -d {self.home}
        """)
        (root / "ssh_config").write_text(f"""
            Host down
                Port {self.refusing.getsockname()[1]}
            Host *
                HostName 127.0.0.1
                Port {self.port}
                User {getpass.getuser()}
                IdentityFile {root}/user_key
                IdentitiesOnly yes
                IdentityAgent none
                HostKeyAlias box
                UserKnownHostsFile {root}/known_hosts
                GlobalKnownHostsFile /dev/null
                StrictHostKeyChecking yes
                KexAlgorithms curve25519-sha256
        """)
