"""Real FTP and SSH servers, and a relay that cuts a connection halfway."""

import contextlib
import getpass
import os
import socket
import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from driver import wait_until

from outside.common import SECRET, answers, free_port, program


def ftp_handler(root, certificate, security, faults):
    """`security` is None, "explicit" or "implicit". Each of `faults` is used up when it strikes."""
    from pyftpdlib import authorizers, filesystems, handlers

    def strikes(fault):
        return fault in faults and not faults.remove(fault)

    class Files(filesystems.AbstractedFS):
        def chdir(self, path):  # its own would move the whole test process
            os.scandir(path).close()
            self.cwd = self.fs2ftp(path)

    class Data(handlers.TLS_DTPHandler if security else handlers.DTPHandler):
        def readable(self):  # its own takes a TLS greeting that comes before the command for a hang-up
            return getattr(self, "_ssl_accepting", False) or super().readable()

        def handle_read_event(self):
            if self.tot_bytes_received > 10_000 and strikes("cut"):
                self.cmd_channel.close()
            else:
                super().handle_read_event()

    class Control(handlers.TLS_FTPHandler if security else handlers.FTPHandler):
        authorizer, abstracted_fs, dtp_handler = authorizers.DummyAuthorizer(), Files, Data
        certfile, tls_control_required, tls_data_required, auth_failed_timeout = str(certificate), True, True, 0

        def handle(self):
            self.secure_connection(self.ssl_context) if security == "implicit" else super().handle()

        def handle_ssl_established(self):
            if security == "implicit":
                super().handle()

        def respond(self, reply, *arguments, **options):
            if reply.startswith("250 Renaming") and strikes("lose rename reply"):
                self.close()
            else:
                super().respond(reply, *arguments, **options)

        def on_file_received(self, file):
            if strikes("lose the end"):  # as when something between the two closes the data connection early
                os.truncate(file, 10)

        def ftp_STOR(self, *arguments):
            return self.respond("452 Try later.") if strikes("busy") else super().ftp_STOR(*arguments)

    Control.authorizer.add_user("tester", SECRET, str(root), perm="elradfmw")
    return Control


@contextlib.contextmanager
def ftp_server(root, certificate, security):
    pytest.importorskip("OpenSSL")
    servers, loops = pytest.importorskip("pyftpdlib.servers"), pytest.importorskip("pyftpdlib.ioloop")
    faults, loop, done = [], loops.IOLoop(), threading.Event()
    server = servers.FTPServer(("127.0.0.1", 0), ftp_handler(root, certificate, security, faults), loop)

    def serve():
        while not done.is_set():
            loop.loop(timeout=0.02, blocking=False)
        server.close_all()

    scheme = "ftps" if security == "implicit" else "ftp"
    settings = {"url": f"{scheme}://tester@127.0.0.1:{server.address[1]}/drop", "password_env": "TEST_SECRET"}
    settings |= {"ca_file": str(certificate)} if security else {}
    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield SimpleNamespace(folder=root / "drop", settings=settings, faults=faults)
    finally:
        done.set()
        thread.join()


@contextlib.contextmanager
def vsftpd_server(root, certificate):
    """Unlike pyftpdlib, it insists that a data connection resumes the control connection's TLS session."""
    vsftpd, port = program("vsftpd", "vsftpd"), free_port()
    allowed = "listen run_as_launching_user anonymous_enable write_enable anon_upload_enable anon_mkdir_write_enable "
    allowed += "anon_other_write_enable ssl_enable allow_anon_ssl force_anon_data_ssl strict_ssl_read_eof"
    settings = dict.fromkeys(allowed.split(), "YES") | {"anon_world_readable_only": "NO", "seccomp_sandbox": "NO"}
    settings |= {"listen_address": "127.0.0.1", "listen_port": port, "anon_root": root, "rsa_cert_file": certificate}
    (root / "config").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    with listening([vsftpd, root / "config"], port):
        url = f"ftp://127.0.0.1:{port}/drop"
        yield SimpleNamespace(folder=root / "drop", settings={"url": url, "ca_file": str(certificate)})


@contextlib.contextmanager
def listening(command, port):
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: process.poll() is not None or answers(port))
            assert process.poll() is None
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def ssh_server(tmp_path_factory):
    folder, port, sshd = tmp_path_factory.mktemp("ssh"), free_port(), program("sshd", "openssh-server")
    for name in "host", "user":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # the empty directory that it confines itself to
    (folder / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nPidFile none\n"
        "StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        "Subsystem sftp internal-sftp\nForceCommand internal-sftp\nLogLevel QUIET\n"
    )
    with listening([sshd, "-D", "-e", "-f", folder / "config"], port):
        yield SimpleNamespace(folder=folder, port=port)


@contextlib.contextmanager
def relay(port, faults):
    """Passes connections on to a port. While `faults` has "cut", it breaks one that has sent 50 kB."""

    def pump(source, sink, limited):
        sent = 0
        with contextlib.suppress(OSError):
            while piece := source.recv(16384):
                sink.sendall(piece)
                sent += len(piece)
                if limited and sent > 50_000 and "cut" in faults:
                    faults.remove("cut")
                    break
        for end in source, sink:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                for end in ends:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                threading.Thread(target=pump, args=(*ends, True), daemon=True).start()
                threading.Thread(target=pump, args=(*ends[::-1], False), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def sftp_server(root, server):
    faults = []
    with relay(server.port, faults) as port:
        (root / "known_hosts").write_text(f"[127.0.0.1]:{port} " + (server.folder / "host.pub").read_text())
        settings = {"url": f"sftp://{getpass.getuser()}@127.0.0.1:{port}{root}/drop"}
        settings |= {"key_file": str(server.folder / "user"), "known_hosts": str(root / "known_hosts")}
        yield SimpleNamespace(folder=root / "drop", settings=settings, faults=faults)


REMOTE = ("ftp", "explicit", "implicit", "sftp")


def over(*names):
    """Runs a test with `place` reached in each of these ways."""
    return pytest.mark.parametrize("place", names, indirect=True)


@pytest.fixture
def place(request, tmp_path):
    """A directory that does not exist yet (`folder`), the `settings` of a connection to it, and its `faults`."""
    root = tmp_path / "server"
    root.mkdir()
    if request.param == "file":
        server = contextlib.nullcontext(SimpleNamespace(folder=root / "drop", settings={"url": "file:server/drop"}))
    elif request.param == "sftp":
        server = sftp_server(root, request.getfixturevalue("ssh_server"))
    elif request.param == "vsftpd":
        server = vsftpd_server(root, request.getfixturevalue("certificate"))
    else:
        security = None if request.param == "ftp" else request.param
        server = ftp_server(root, request.getfixturevalue("certificate"), security)
    with server as running:
        yield running
