"""What the servers share: ports, certificates, a secret, and a way to wait for an export."""

import shutil
import socket
import subprocess

import pytest

SECRET = "s3cr;et {p@ss}/wörd"
ENV = {"TEST_SECRET": SECRET, "no_proxy": "127.0.0.1"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name, package, *folders):
    """The path of a server's program, or a skip."""
    for folder in (None, "/usr/sbin", *folders):
        if path := shutil.which(name, path=folder):
            return path
    pytest.skip(f"{package} is not installed")


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """One file with a self-signed certificate for 127.0.0.1 and its key."""
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test -keyout - -addext"
    made = subprocess.run(["openssl", *words.split(), "subjectAltName=IP:127.0.0.1"], capture_output=True, check=True)
    path.write_bytes(made.stdout)
    return path


@pytest.fixture
def silent_port():
    """A port that takes connections and never says anything."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def configured(**connections):
    """The keywords that give `mount` or `run` these connections, and the secret."""
    return {"config": {"source": "data", "connections": connections}, "env": ENV}


def export(mnt, name="out", **body):
    """Submits an export, and returns its status once it has ended."""
    mnt.submit({"name": name, "export": body})
    return mnt.finished(name)


def delivered(mnt, **body):
    status = export(mnt, **body)
    assert status["state"] == "ready", status["error"]
    return status


def refused(mnt, **body):
    """The message of an export that must fail."""
    status = export(mnt, **body)
    assert status["state"] == "failed"
    return status["error"]["message"]


def everything_shown(mnt):
    """All that the mount and its daemon say, and all that they keep on disk."""
    paths = [mnt / "log", mnt / "control", mnt.log, *(mnt / "jobs").glob("*/s[pt]*.json")]
    for folder in mnt.flags["state_dir"], mnt.flags["cache_dir"]:
        paths += [path for path in folder.rglob("*") if path.is_file()]
    return b"".join(path.read_bytes() for path in paths).decode(errors="replace")
