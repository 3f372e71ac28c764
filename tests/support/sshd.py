"""A real sshd on loopback."""

import socket
import subprocess

from support.outside import program


def serve_ssh(home, folder):
    """Start it, with its keys in `folder`. Returns a client configuration, in which it is the host `far`."""
    folder.mkdir()
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/key\nAuthorizedKeysFile {folder}/key.pub\n"
    server += f"StrictModes no\nPidFile none\nKexAlgorithms curve25519-sha256\nSetEnv HOME={folder}\n"
    sshd = home.start("-De", "-f", home.write(folder / "sshd", server), command=program("sshd"))
    assert b"listening" in sshd.stderr.readline()
    client = f"Host far\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/key\n"
    client += "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\nLogLevel error\n"
    return home.write(folder / "config", client)
