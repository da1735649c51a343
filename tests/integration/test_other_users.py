"""With allow_other, a second user reads only what they could read without rowfs."""

import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest
from driver import needs_root

pytestmark = needs_root
NOBODY, GROUP = 65534, 4321


@pytest.fixture
def tmp_path():
    """One that another user can enter."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture
def mnt(mount):
    mounted = mount({"open.csv": "k,x\n1,a\n", "pay/secret.csv": "k,y\n1,99\n"}, options=["-o", "allow_other"])
    mounted.submit({"name": "plain", "dedup": {"from": "open"}})
    mounted.submit({"name": "both", "join": {"from": ["plain", "pay"], "on": "k"}})
    mounted.submit("CREATE VIEW above AS SELECT x FROM both;")
    return mounted


def as_other(mnt, command, groups=()):
    """The command's output, or None if it was denied."""
    who = {"user": NOBODY, "group": NOBODY, "extra_groups": groups, "env": {"LC_ALL": "C"}}
    done = subprocess.run(command, shell=True, cwd=mnt.root, capture_output=True, text=True, **who)
    assert done.returncode == 0 or "Permission denied" in done.stderr, done.stderr
    return done.stdout if done.returncode == 0 else None


def test_without_allow_other_nobody_else_gets_in(mount):
    assert as_other(mount({"t.csv": "k\n1\n"}), "ls datasets") is None


def test_control_and_log_stay_the_owners(mnt):
    for command in ["cat control", "cat log", "echo 'DROP VIEW above;' > control", "truncate -s 0 control"]:
        assert as_other(mnt, command) is None
    assert mnt.read("above.csv") == "x\na\n"


@pytest.mark.parametrize("closed", ["pay/secret.csv", "pay"])
def test_a_view_needs_every_input_behind_it(mnt, closed):
    assert as_other(mnt, "cat views/above.csv") == "x\na\n"
    (mnt.data / closed).chmod(0o700)
    for path in [
        "views/both.csv",
        "views/above.csv",
        "jobs/above/schema.json",
        "jobs/both/preview",
        "datasets/pay/secret.csv",
    ]:
        assert as_other(mnt, f"cat {path}") is None
    assert as_other(mnt, "ls datasets/pay") is None
    assert as_other(mnt, "cat views/plain.csv datasets/open/open.csv") == "k,x\n1,a\n" * 2


def test_an_import_and_what_is_built_on_it_stay_the_owners(mount, tmp_path):
    sqlite3.connect(tmp_path / "shop.db").executescript("CREATE TABLE t AS SELECT 99 AS pay").connection.close()
    mnt = mount(
        config={"source": "data", "connections": {"shop": {"url": "sqlite:shop.db"}}}, options=["-o", "allow_other"]
    )
    mnt.submit([{"name": "t", "import": {"from": "shop", "table": "t"}}, "CREATE VIEW above AS SELECT * FROM t;"])
    assert mnt.read("above.csv") == "pay\n99\n"
    for path in "views/t.csv", "views/above.csv", "jobs/t/preview", "jobs/t/spec.json":
        assert as_other(mnt, f"cat {path}") is None


def test_groups_and_acls_count(mnt):
    secret = mnt.data / "pay/secret.csv"
    subprocess.run(f"chgrp {GROUP} {secret} && chmod 640 {secret}", shell=True, check=True)
    assert as_other(mnt, "cat views/above.csv") is None
    assert as_other(mnt, "cat views/above.csv", [GROUP]) == "x\na\n"
    subprocess.run(["setfacl", "-m", f"u:{NOBODY}:-", secret], check=True)
    assert as_other(mnt, "cat views/above.csv", [GROUP]) is None
    subprocess.run(["setfacl", "-m", f"u:{NOBODY}:r", secret], check=True)
    assert as_other(mnt, "cat views/above.csv") == "x\na\n"
