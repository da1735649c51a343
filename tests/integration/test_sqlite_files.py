"""SQLite files as datasets."""

import contextlib
import json
import random
import shutil
import sqlite3
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest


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


def test_columns_with_no_values_have_their_declared_types(mount, data):
    create(data / "new.db", "CREATE TABLE t(id BIGINT, price DECIMAL(9, 2), name TEXT, loose);")
    mnt = mount()
    mnt.submit("CREATE VIEW v AS SELECT * FROM t;")
    for _ in ("before", "after computing"):
        assert [column["type"] for column in mnt.job("v", "schema")["columns"]] == ["integer", "number", "text", "text"]
        assert mnt.read("v.csv") == "id,price,name,loose\n"


@pytest.mark.engine
@pytest.mark.parametrize(
    "table",
    ["t(id INTEGER PRIMARY KEY, pad)", "t(id INTEGER PRIMARY KEY, pad) WITHOUT ROWID", "t(id, _rowid_)"],
)
def test_a_large_table_gives_every_row_once_however_they_are_spread(run, data, table):
    rng = random.Random(2)
    ids = sorted({-(2**63), 2**63 - 1, *range(9000), *(rng.randrange(-(2**63), 2**63) for _ in range(9000))})
    rows = [(n, "x" * (40_000 if place % 6000 > 5900 else 1)) for place, n in enumerate(ids)]
    with contextlib.closing(connect(data / "big.db", f"CREATE TABLE {table}; BEGIN;")) as db:
        db.executemany("INSERT INTO t VALUES (?, ?)", rows)
        db.commit()
    for threads in (1, 3, 11):
        assert run("SELECT * FROM t", threads=threads).splitlines()[1:] == [f"{n},{pad}" for n, pad in rows]


def test_a_table_that_is_being_written_is_read_as_of_one_moment(run, data):
    script = """PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF; CREATE TABLE t(n, pad);
        WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 30000)
        INSERT INTO t SELECT 0, printf('%80d', i) FROM c; PRAGMA wal_checkpoint;"""
    with contextlib.closing(connect(data / "live.db", script)) as db, ThreadPoolExecutor(1) as pool:
        for _ in range(3):
            reading = pool.submit(run.process, "SELECT count(DISTINCT n) AS n FROM t WHERE rowid % 1000 = 0", threads=3)
            while not reading.done():
                db.execute(f"UPDATE t SET n = n + 1 WHERE rowid IN {tuple(range(1000, 30001, 1000))}")
                time.sleep(0.002)
            done = reading.result()
            assert done.stdout == b"n\n1\n" or (done.returncode == 1 and b"chang" in done.stderr), done.stderr
