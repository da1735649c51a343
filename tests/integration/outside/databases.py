"""PostgreSQL and MariaDB, started once in a temporary directory, and an empty database on either or in SQLite."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest
from driver import ROOT, wait_until

from outside.common import SECRET, free_port, program


class Server:
    """A subclass gives `prepare`, `command`, `connect` and `crash_signal`."""

    user = None

    def __init__(self, *flags):
        self.flags = flags
        self.folder, self.port, self.process = Path(tempfile.mkdtemp(prefix="rowfs-server-")), free_port(), None

    def spawn(self, *words):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(list(map(str, words)), stdout=log, stderr=log, user=self.user, cwd=self.folder)

    def start(self):
        self.process = self.spawn(*self.command())
        wait_until(self.is_ready)

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            self.connect().close()
        except self.client.OperationalError:
            return False
        return True

    def crash(self):
        self.process.send_signal(self.crash_signal)
        self.process.wait()

    @contextlib.contextmanager
    def running(self):
        try:
            self.prepare()
            yield self
        finally:
            if self.process:
                self.crash()
            shutil.rmtree(self.folder)


class Postgres(Server):
    crash_signal = signal.SIGQUIT  # every backend dies at once, and the next start recovers

    def prepare(self):
        self.client = pytest.importorskip("psycopg2")
        self.bin = Path(
            program("initdb", "postgresql", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1])
        ).parent
        (self.folder / "password").write_text(SECRET)
        if os.geteuid() == 0:  # it refuses to run as root
            self.user = "nobody"
            shutil.chown(self.folder, self.user)
        options = "-D data -U tester -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync".split()
        assert self.spawn(self.bin / "initdb", *options).wait() == 0, (self.folder / "log").read_text()
        self.start()

    def command(self):
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "timezone=Asia/Tokyo"]
        return [self.bin / "postgres", "-D", "data", "-p", self.port, *(f"--{setting}" for setting in settings)]

    def connect(self):
        link = self.client.connect(host="127.0.0.1", port=self.port, user="tester", password=SECRET, dbname="postgres")
        link.autocommit = True
        return link


class MariaDB(Server):
    crash_signal = signal.SIGKILL

    def prepare(self):
        self.client = pytest.importorskip("pymysql")
        self.program = program("mariadbd", "mariadb-server")
        self.options = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=32M"]
        self.options += ["--user=root"] if os.geteuid() == 0 else []
        install = program("mariadb-install-db", "mariadb-server")
        assert self.spawn(install, *self.options, "--skip-test-db").wait() == 0, (self.folder / "log").read_text()
        (self.folder / "init.sql").write_text(
            "SET NAMES utf8mb4;\nCREATE DATABASE IF NOT EXISTS shop CHARACTER SET utf8mb4;\n"
            f"GRANT ALL ON *.* TO tester@'127.0.0.1' IDENTIFIED BY '{SECRET}';\n"
        )
        self.start()

    def command(self):
        flags = [*self.flags, f"--socket={self.folder}/socket", f"--init-file={self.folder}/init.sql"]
        return [
            self.program,
            *self.options,
            *flags,
            f"--port={self.port}",
            "--bind-address=127.0.0.1",
            "--skip-name-resolve",
        ]

    def connect(self):
        login = {"user": "tester", "password": SECRET.encode(), "database": "shop", "autocommit": True}
        mode = "SET sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES,NO_BACKSLASH_ESCAPES', time_zone = '+00:00'"
        return self.client.connect(host="127.0.0.1", port=self.port, init_command=mode, **login)


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres().running() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_server(certificate):
    with MariaDB(f"--ssl-cert={certificate}").running() as server:
        yield server


class Database:
    """An empty database. Calling it runs statements (names take double quotes) and gives the last one's rows."""

    def __init__(self, kind, settings, connect, server=None):
        self.kind, self.settings, self.connect, self.server = kind, settings, connect, server

    def __call__(self, *statements, link=None):
        with contextlib.nullcontext(link) if link else contextlib.closing(self.connect()) as link:
            cursor = link.cursor()
            for statement in statements:
                cursor.execute(statement)
            rows = cursor.fetchall() if cursor.description else []
        return [tuple(bytes(value) if isinstance(value, memoryview) else value for value in row) for row in rows]

    def tables(self):
        listing = {
            "postgres": "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
            "mysql": "SHOW TABLES",
            "sqlite": "SELECT name FROM sqlite_schema WHERE type = 'table'",
        }
        return sorted(name for (name,) in self(listing[self.kind]))


def odbc_driver(file, package):
    for path in Path("/usr/lib").glob(f"*/odbc/{file}"):
        return path
    pytest.skip(f"{package} is not installed")


def build_driver(folder, source, *libraries):
    """Compiles an ODBC driver from this directory."""
    if not Path("/usr/include/sql.h").exists():
        pytest.skip("unixodbc-dev is not installed")
    target = folder / f"{source}.so"
    words = ["-std=c23", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", target, Path(__file__).with_name(f"{source}.c")]
    compiler = subprocess.check_output(ROOT / "scripts/compiler", text=True).strip()
    subprocess.run([compiler, *words, "-Wl,--no-as-needed", *libraries], check=True)
    return target


@pytest.fixture(scope="session")
def unknown_driver(tmp_path_factory):
    """SQLite's driver under another name, so that rowfs has only ODBC's own rules to go by."""
    inner = odbc_driver("libsqlite3odbc.so", "libsqliteodbc")
    return build_driver(tmp_path_factory.mktemp("odbc"), "unknown_driver", inner, f"-Wl,-rpath,{inner.parent}")


def on_server(kind, server, url, *emptying):
    database = Database(kind, {"url": url, "password_env": "TEST_SECRET"}, server.connect, server)
    database(*emptying)
    return database


def open_postgres(request, through_odbc):
    server = request.getfixturevalue("postgres_server")
    url = f"postgresql://tester@127.0.0.1:{server.port}/postgres"
    if through_odbc:
        driver = odbc_driver("psqlodbcw.so", "odbc-postgresql")
        url = f"odbc:Driver={driver};Server=127.0.0.1;Port={server.port};Database=postgres;UID=tester"
    return on_server("postgres", server, url, "DROP SCHEMA public CASCADE", "CREATE SCHEMA public")


def open_mysql(request, through_odbc):
    server = request.getfixturevalue("mariadb_server")
    url = f"mysql://tester@127.0.0.1:{server.port}/shop"
    if through_odbc:
        driver = odbc_driver("libmaodbc.so", "odbc-mariadb")
        url = f"odbc:Driver={driver};Server=127.0.0.1;Port={server.port};Database=shop;UID=tester"
    return on_server("mysql", server, url, "DROP DATABASE shop", "CREATE DATABASE shop CHARACTER SET utf8mb4")


def open_sqlite(request, driver=None):
    path = request.getfixturevalue("tmp_path") / "shop.db"
    path.touch()
    url = f"odbc:Driver={driver};Database={path}" if driver else "sqlite:shop.db"
    return Database("sqlite", {"url": url}, lambda: sqlite3.connect(path, isolation_level=None))


OPENERS = {
    "postgres": lambda request: open_postgres(request, False),
    "mysql": lambda request: open_mysql(request, False),
    "sqlite": open_sqlite,
    "odbc-postgres": lambda request: open_postgres(request, True),
    "odbc-mysql": lambda request: open_mysql(request, True),
    "odbc-unknown": lambda request: open_sqlite(request, request.getfixturevalue("unknown_driver")),
}
EVERY = tuple(OPENERS)
NATIVE = EVERY[:3]
SERVERS = EVERY[:2]


def on(*names):
    """Runs a test with `db` on each of these."""
    return pytest.mark.parametrize("db", names, indirect=True)


@pytest.fixture
def db(request):
    return OPENERS[request.param](request)
