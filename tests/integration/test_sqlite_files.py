"""SQLite files as datasets."""

import contextlib
import json
import random
import shutil
import sqlite3
import struct


def connect(path, script=""):
    db = sqlite3.connect(path, isolation_level=None)
    db.executescript(script)
    return db


def create(path, script):
    connect(path, script).close()


def test_tables_and_views_go_by_full_or_bare_name(run, data):
    script = """CREATE TABLE "odd "" name"(a); CREATE TABLE item(id INTEGER PRIMARY KEY, name TEXT);
        CREATE INDEX by_name ON item(name, id); INSERT INTO item VALUES (1, 'pin'), (2, 'bolt');
        INSERT INTO "odd "" name" VALUES (7); CREATE VIEW late AS SELECT name FROM item WHERE id > 1;"""
    create(data / "shop.db", script)
    assert run("SELECT * FROM shop.item") == "id,name\n1,pin\n2,bolt\n"
    assert run("SELECT * FROM late") == "name\nbolt\n"
    assert run({"name": "v", "sort": {"from": {"name": "shop", "table": 'odd " name'}}}) == "a\n7\n"
    assert "item" in run.error({"name": "v", "sort": {"from": {"name": "shop", "table": "itme"}}})


def test_values_keep_their_class(run, data):
    script = """CREATE TABLE t(zip TEXT, n INTEGER, x REAL, loose);
        INSERT INTO t VALUES ('12', 9223372036854775807, 1.234, '5'), ('', NULL, 2, '6'), (NULL, -1, NULL, NULL);"""
    create(data / "a?b%20#.sqlite", script)
    assert run("SELECT * FROM t") == 'zip,n,x,loose\n12,9223372036854775807,1.234,5\n"",,2.0,6\n,-1,,\n'
    first = run({"name": "v.jsonl", "sort": {"from": "t", "by": "x"}, "limit": 1})
    assert first == '{"zip":"12","n":9223372036854775807,"x":1.234,"loose":"5"}\n'


def test_doubles_lose_nothing(run, data):
    rng = random.Random(1)
    values = [0.1 + 0.2, 5e-324, float("inf"), *struct.unpack("500d", rng.randbytes(4000))]
    values = [value for value in values if value == value]
    with contextlib.closing(connect(data / "t.db", "CREATE TABLE reals(x REAL); BEGIN;")) as db:
        db.executemany("INSERT INTO reals VALUES (?)", [[value] for value in values])
        db.commit()
    assert list(map(float, run({"name": "v", "sort": {"from": "reals"}}).split()[1:])) == sorted(values)


def test_a_blob_past_the_sample_is_still_written_as_text(run, data):
    script = """CREATE TABLE t(b); WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
        INSERT INTO t SELECT 'only some words' FROM n; INSERT INTO t VALUES (x'00ff2c');"""
    create(data / "files.db", script)
    assert run("SELECT * FROM t").endswith("only some words\n\\x00ff2c\n")
    assert run("SELECT hex(b) AS h FROM t WHERE length(b) = 3") == "h\n00FF2C\n"


def test_text_that_is_not_utf8_is_refused(run, data):
    create(data / "bad.db", "CREATE TABLE t(word TEXT); INSERT INTO t VALUES (CAST(x'e4' AS TEXT));")
    assert "'word' is not UTF-8" in run.error("SELECT * FROM t")


def test_a_damaged_file_is_refused(run, data):
    create(data / "bad.db", "CREATE TABLE t(b); INSERT INTO t VALUES (zeroblob(50000));")
    (data / "bad.db").write_bytes((data / "bad.db").read_bytes()[:20000])
    assert "malformed" in run.error({"name": "v", "sort": {"from": {"name": "bad", "table": "t"}}})


LOGGED = "PRAGMA journal_mode=WAL; CREATE TABLE t(n); INSERT INTO t VALUES (1);"


def test_commits_to_the_log_are_seen_and_others_are_not(mount, data):
    with contextlib.closing(connect(data / "live.db", LOGGED)) as db:
        mnt = mount()
        mnt.submit("CREATE VIEW v AS SELECT * FROM t;")
        assert mnt.read("v.csv") == mnt.read("v.csv") == "n\n1\n"
        assert mnt.job("v")["computations"] == 1
        db.executescript("INSERT INTO t VALUES (2); CREATE TABLE u(n); BEGIN; INSERT INTO t VALUES (3);")
        assert mnt.read("v.csv") == "n\n1\n2\n"
        mnt.submit("CREATE VIEW w AS SELECT * FROM live.u;")
        assert mnt.read("w.csv") == "n\n"


def test_reading_leaves_the_folder_as_it_was(run, data, tmp_path):
    create(data / "closed.db", LOGGED)
    with contextlib.closing(connect(tmp_path / "copied.db", LOGGED)):
        for name in ("copied.db", "copied.db-wal"):
            shutil.copy(tmp_path / name, data)
    before = {path.name: path.read_bytes() for path in data.iterdir()}
    spec = {"name": "v.json", "sort": {"from": ["closed.t", "copied.t"]}}
    assert json.loads(run(spec)) == [{"n": 1}, {"n": 1}]
    assert {path.name: path.read_bytes() for path in data.iterdir()} == before
