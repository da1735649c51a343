"""Imports from real databases."""

import concurrent.futures
import contextlib
import json
import shutil
import sqlite3

import pytest
from driver import source_of, wait_until
from outside.common import ENV, SECRET, configured, everything_shown, free_port
from outside.databases import EVERY, NATIVE, SERVERS, on

pytest_plugins = ["outside.common", "outside.databases"]

PEOPLE = (
    "CREATE TABLE people (id integer PRIMARY KEY, name varchar(40), born date)",
    "INSERT INTO people VALUES (1, 'Zoë, \"Z\"', '2001-02-03'), (2, '', NULL), (3, NULL, '1999-12-31')",
)
PEOPLE_CSV = 'id,name,born\n1,"Zoë, ""Z""",2001-02-03\n2,"",\n3,,1999-12-31\n'


def spec(name="v", **body):
    return {"name": name, "import": {"from": "shop"} | body}


def numbers(db, count):
    """A query for n from 1 to count."""
    if db.kind == "postgres":
        return f"SELECT generate_series(1, {count}) AS n"
    if db.kind == "mysql":
        return f"SELECT seq AS n FROM seq_1_to_{count}"
    return f"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {count}) SELECT n FROM c"


def ids(mnt):
    return [int(line.split(",")[0]) for line in mnt.read("v.csv").splitlines()[1:]]


def refreshed(mnt):
    mnt.submit({"refresh": "v"})
    return ids(mnt)


@on(*EVERY)
def test_a_table_keeps_its_types_and_tells_empty_from_null(mount, db):
    db(*PEOPLE)
    mnt = mount(**configured(shop=db.settings))
    mnt.submit([spec(table="people"), spec("j.jsonl", table="people", columns=["name", "id"])])
    assert mnt.read("v.csv") == PEOPLE_CSV
    assert [column["type"] for column in mnt.job("v", "schema")["columns"]] == ["integer", "text", "date"]
    assert mnt.read("j.jsonl").splitlines()[1:] == ['{"name":"","id":2}', '{"name":null,"id":3}']
    assert mnt.job("v")["rows_in"] == 3


@on(*EVERY)
def test_columns_are_found_in_any_case_and_a_wrong_one_gets_a_hint(run, db):
    db(*PEOPLE)
    found = run(spec(table="people", columns=["BORN"], split_by="ID", parallel=2), **configured(shop=db.settings))
    assert found == 'born\n2001-02-03\n""\n1999-12-31\n'
    for body in {"columns": ["id", "nane"]}, {"split_by": "nane"}:
        assert "did you mean 'name'" in run.error(spec(table="people", **body), **configured(shop=db.settings))


@on("mysql")
def test_with_tls_the_server_must_be_the_one_that_is_trusted(run, db, certificate):
    cipher = "SELECT variable_value FROM information_schema.session_status WHERE variable_name = 'ssl_cipher'"
    query = spec(query=f"SELECT ({cipher}) <> '' AS secure")
    assert run(query, **configured(shop=db.settings | {"ca_file": str(certificate)})) == "secure\n1\n"
    assert "certificate" in run.error(query, **configured(shop=db.settings | {"tls": True}))


@on(*EVERY[:5])
def test_params_stay_values_and_marks_in_strings_stay_text(run, db):
    db(*PEOPLE)
    odd = "x' OR '1'='1\\'; -- ? 😀"
    query = "SELECT id, '?' AS mark, ? AS odd /* ? */ FROM people WHERE id -? > ? AND name <> ? ORDER BY id DESC; -- ?"
    found = run(spec(query=query, params=[odd, -1, 1.5, odd]), **configured(shop=db.settings))
    assert found == f"id,mark,odd\n2,?,{odd}\n1,?,{odd}\n"


@on(*EVERY)
@pytest.mark.parametrize(
    "query", ["DELETE FROM people", "SELECT 1; DELETE FROM people", "WITH gone AS (SELECT 1) DELETE FROM people"]
)
def test_an_import_changes_nothing(run, db, query):
    db(*PEOPLE)
    run.error(spec(query=query), **configured(shop=db.settings))
    assert db("SELECT count(*) FROM people") == [(3,)]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"table": "t", "query": "SELECT 1"}, "either 'table' or 'query'"),
        ({"table": "t", "parallel": 2}, "needs 'split_by'"),
        ({"table": "t", "split": "id"}, "split_by"),
        ({"table": "t", "from": "shoq"}, "did you mean 'shop'"),
        ({"table": "t", "from": "files"}, "not a database"),
        ({"query": "SELECT ?, ?", "params": [1]}, "2 '?' but 'params' has 1"),
        ({"query": "SELECT 1) AS t, (SELECT 2"}, "closes nothing"),
        ({"query": "SELECT 'open"}, "never closed"),
        ({"query": "ATTACH 'other.db' AS other"}, "read-only"),
    ],
)
def test_a_bad_spec_is_refused_without_a_server(run, body, words):
    assert words in run.error(spec(**body), **configured(shop={"url": "sqlite:none.db"}, files={"url": "file:out"}))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"url": "gopher://me:hunter2@127.0.0.1/"}, "unknown scheme"),
        ({"url": "mysql://me:hunter2@127.0.0.1:port/db"}, "the port"),
        ({"url": "sqlite:x", "password": "hunter2"}, "password_env"),
        ({"url": "sqlite:x", "type": "hive"}, "starts with file:"),
        ({"url": "file:x", "run": ["true"]}, "type 'hive'"),
    ],
)
def test_a_bad_connection_is_refused_without_repeating_its_secret(run, settings, words):
    message = run.error("SELECT 1", **configured(shop=settings))
    assert "connection 'shop'" in message and words in message and "hunter2" not in message


@on("sqlite")
def test_rows_are_fetched_when_first_read_and_again_only_on_refresh(mount, db):
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="people"))
    assert "no such table" in mnt.failure("v.csv")["message"]
    db(*PEOPLE)
    mnt.submit("CREATE VIEW last AS SELECT max(id) AS id FROM v;")
    assert mnt.refusal("CREATE VIEW bad AS SELECT nane FROM v;")["hint"] == "did you mean 'name'?"
    db("INSERT INTO people (id) VALUES (4)")
    assert mnt.read("last.csv") == "id\n4\n"

    db("DELETE FROM people WHERE id > 1")
    mnt.stop()
    shutil.rmtree(mnt.flags["cache_dir"])
    assert ids(mnt.start()) == [1, 2, 3, 4]
    assert refreshed(mnt) == [1]
    assert mnt.read("last.csv") == "id\n1\n"
    assert len(list(mnt.flags["state_dir"].rglob("rows.*"))) == 1


@on("sqlite")
def test_sqlite_columns_are_typed_by_what_they_hold(run, db):
    db(
        "CREATE TABLE t (mixed INTEGER, loose, exact REAL, digits TEXT, day DATE)",
        "INSERT INTO t VALUES (1, 7, 0.1 + 0.2, '007', '2020-01-02'), ('many', 2.5, 1e300, '8', 'soon')",
    )
    assert run(spec("v.jsonl", table="t"), **configured(shop=db.settings)) == (
        '{"mixed":"1","loose":7,"exact":0.30000000000000004,"digits":"007","day":"2020-01-02"}\n'
        '{"mixed":"many","loose":2.5,"exact":1e+300,"digits":"8","day":"soon"}\n'
    )
    db("INSERT INTO t (digits) VALUES (CAST(x'ff' AS TEXT))")
    assert "'digits' is not UTF-8" in run.error(spec(table="t"), **configured(shop=db.settings))


@on("postgres", "mysql", "odbc-unknown")
@pytest.mark.parametrize(
    "split",
    [
        {"split_by": "id"},
        {"split_by": "id", "bounds": "SELECT 100, 200"},
        {"split_by": "id", "bounds": [-500, 250.5]},
        {"split_by": "part"},
        {"split_by": "word"},
        {"split_by": "word", "columns": ["n"]},
    ],
)
def test_a_split_gives_every_row_once(mount, db, split):
    as_text = "::text" if db.kind == "postgres" else ""
    db(
        "CREATE TABLE t (n integer, id integer, part double precision, word varchar(20))",
        f"INSERT INTO t SELECT n, nullif(n, 7), nullif(n, 9) / 7000.0, replace(nullif(n, 5){as_text}, '1', 'Z''')"
        f" FROM ({numbers(db, 3000)}) numbers",
    )
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="t", parallel=3, **split))
    assert sorted(ids(mnt)) == list(range(1, 3001))
    assert mnt.job("v")["counters"]["slices"] == 3


@on(*SERVERS)
def test_a_split_by_date_keeps_rows_with_no_date(mount, db):
    db(*PEOPLE)
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="people", split_by="born"))
    assert ids(mnt) == [3, 1, 2]
    assert mnt.job("v")["counters"]["slices"] == 4


@on(*SERVERS)
def test_slices_read_one_snapshot_while_rows_move_between_them(mount, db):
    db(
        "CREATE TABLE t (n integer PRIMARY KEY, place integer)",
        f"INSERT INTO t SELECT n, n FROM ({numbers(db, 200)}) s",
    )
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="t", split_by="place", parallel=3))
    link = db.connect()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        fetches = pool.submit(lambda: [sorted(refreshed(mnt)) for _ in range(4)])
        while not fetches.done():
            db("UPDATE t SET place = 201 - place", link=link)
    assert fetches.result() == [list(range(1, 201))] * 4


@on(*EVERY)
@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_append_adds_new_tied_late_and_null_rows_once(mount, db, key):
    db(
        f"CREATE TABLE t (id integer {key}, at integer, note varchar(9))",
        "INSERT INTO t VALUES (1, 10, 'a'), (2, 30, 'b')",
    )
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="t", append="at"))
    assert ids(mnt) == [1, 2]
    db("INSERT INTO t (id, at) VALUES (3, 30), (4, 20), (5, 40), (6, NULL)", "UPDATE t SET note = 'new' WHERE id = 1")
    assert refreshed(mnt) == [1, 2, 3, 4, 5, 6]
    assert mnt.job("v")["rows_in"] == 4
    db("DELETE FROM t WHERE id <> 6", "INSERT INTO t (id, at) VALUES (7, 40)", "ALTER TABLE t ADD extra integer")
    assert refreshed(mnt.remount()) == [1, 2, 3, 4, 5, 6, 7]
    assert refreshed(mnt) == [1, 2, 3, 4, 5, 6, 7]
    assert mnt.read("v.csv").startswith("id,at,note\n1,10,a\n")


@on("sqlite")
def test_append_keeps_equal_rows_and_compares_in_little_memory(mount, db):
    db("CREATE TABLE t (id integer)", f"INSERT INTO t SELECT (n + 1) / 2 FROM ({numbers(db, 400_000)})")
    mnt = mount(memory="8M", **configured(shop=db.settings))
    mnt.submit(spec(table="t", append="id"))
    before = ids(mnt)
    db("INSERT INTO t VALUES (5), (200000), (200000), (200001)")
    assert refreshed(mnt) == before + [5, 200000, 200000, 200001]
    assert mnt.job("v")["counters"]["rechecked"] == 400_000
    assert refreshed(mnt) == before + [5, 200000, 200000, 200001]
    assert mnt.job("v")["counters"]["rechecked"] == 5


@on("postgres")
def test_append_waits_for_a_transaction_that_stays_open_over_several_fetches(mount, db):
    db("CREATE TABLE t (id serial PRIMARY KEY)", "INSERT INTO t DEFAULT VALUES")
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="t", append="id", split_by="id", parallel=2))
    assert ids(mnt) == [1]
    slow = db.connect()
    db("BEGIN", "INSERT INTO t DEFAULT VALUES", link=slow)
    for last in range(3, 7):
        db("INSERT INTO t DEFAULT VALUES")
        assert refreshed(mnt) == [1, *range(3, last + 1)]
    db("COMMIT", link=slow)
    assert refreshed(mnt) == [1, 3, 4, 5, 6, 2]


@on("postgres")
def test_appended_rows_can_be_read_after_their_server_has_gone(mount, db, data, tmp_path):
    db(*PEOPLE)
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="people", append="id"))
    assert ids(mnt) == [1, 2, 3]
    db("DROP TABLE people")
    mnt.submit({"refresh": "v"})
    mnt.failure("v.csv")
    with contextlib.closing(sqlite3.connect(tmp_path / "empty.db")) as empty:
        empty.execute(PEOPLE[0])
    source_of(data, configured(shop={"url": "sqlite:empty.db"})["config"])
    assert mnt.remount().read("v.csv") == PEOPLE_CSV


@on("sqlite")
def test_appended_rows_go_only_when_discarded(mount, db):
    db(*PEOPLE)
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="people", append="id"))
    assert ids(mnt) == [1, 2, 3]
    db("DELETE FROM people")
    assert "discard" in json.dumps(mnt.refusal({"drop": "v"}))
    mnt.refusal(spec(table="people"))
    assert refreshed(mnt) == [1, 2, 3]
    mnt.submit([{"drop": "v", "discard": True}, spec(table="people", append="id")])
    assert ids(mnt) == []


@on("sqlite")
@pytest.mark.parametrize(("file", "words"), [("rows.1", "damaged"), ("import.json", "another version")])
def test_a_damaged_store_is_reported_and_left_alone(mount, db, file, words):
    db(*PEOPLE)
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="people", append="id"))
    ids(mnt)
    mnt.stop()
    shutil.rmtree(mnt.flags["cache_dir"])
    path = next(mnt.flags["state_dir"].rglob(file))
    damaged = path.read_bytes().replace(b"2001", b"2002").replace(b'"version": 1', b'"version": 2')
    path.write_bytes(damaged)
    assert words in mnt.start().failure("v.csv")["message"]
    assert path.read_bytes() == damaged


def stall_halfway(db):
    """A view `slow` of 20,000 rows, which stops before its last ones while the table `gate` has a row."""
    pause = "pg_sleep(60)::text" if db.kind == "postgres" else "sleep(60)"
    db(
        "CREATE TABLE gate (shut integer)",
        "CREATE TABLE t (id integer PRIMARY KEY, note text)",
        f"INSERT INTO t SELECT n, repeat('x', 50) FROM ({numbers(db, 20_000)}) numbers",
        "CREATE VIEW slow AS SELECT id, "
        f"CASE WHEN id = 19000 AND EXISTS (SELECT 1 FROM gate) THEN {pause} ELSE note END AS note FROM t",
    )


def sleepers(db):
    if db.kind == "postgres":
        return db("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
    return db("SELECT id FROM information_schema.processlist WHERE state = 'User sleep'")


def refresh_until_stalled(mnt, db):
    db("INSERT INTO gate VALUES (1)")
    mnt.submit({"refresh": "v"})
    wait_until(lambda: sleepers(db))


@on(*SERVERS)
def test_a_server_that_dies_halfway_gives_no_view_and_a_later_refresh_loses_nothing(mount, db):
    stall_halfway(db)
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="slow", append="id"))
    refresh_until_stalled(mnt, db)
    db.server.crash()
    try:
        assert "connection 'shop'" in mnt.finished("v")["error"]["message"]
        mnt.failure("v.csv")
    finally:
        db.server.start()
    db("DELETE FROM gate")
    assert refreshed(mnt) == list(range(1, 20_001))


@on("postgres")
def test_a_daemon_killed_in_a_refresh_neither_loses_nor_repeats_rows(mount, db):
    stall_halfway(db)
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="slow", append="id"))
    assert len(ids(mnt)) == 20_000
    db("DELETE FROM t WHERE id < 100", "INSERT INTO t VALUES (20001, 'new')")
    refresh_until_stalled(mnt, db)
    mnt.kill()
    db("DELETE FROM gate")
    wait_until(lambda: not sleepers(db))
    assert refreshed(mnt.start()) == list(range(1, 20_002))


@on("postgres", "mysql", "odbc-postgres")
def test_cancelling_ends_the_query_on_the_server_too(mount, db):
    stall_halfway(db)
    mnt = mount(**configured(shop=db.settings))
    mnt.submit(spec(table="slow"))
    refresh_until_stalled(mnt, db)
    mnt.submit({"cancel": "v"})
    wait_until(lambda: mnt.job("v")["state"] != "running" and not sleepers(db), 30)


@on(*SERVERS)
def test_a_query_that_stays_silent_times_out(run, db):
    query = "SELECT pg_sleep(60)" if db.kind == "postgres" else "SELECT sleep(60)"
    assert "timed out" in run.error(spec(query=query), **configured(shop=db.settings | {"timeout": 1}))
    wait_until(lambda: not sleepers(db), 30)


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_server_that_is_down_or_silent_is_a_clear_error(run, scheme, silent_port):
    for port, words in (free_port(), "connect"), (silent_port, "timed out"):
        settings = {"url": f"{scheme}://me@127.0.0.1:{port}/db", "connect_timeout": 1}
        assert words in run.error(spec(table="t"), **configured(shop=settings))


@on("postgres", "mysql", "odbc-postgres", "odbc-mysql")
def test_a_wrong_password_is_a_clear_error_and_no_secret_is_shown(mount, db, tmp_path):
    db(*PEOPLE)
    (tmp_path / "secret").write_text("wrong-hunter2\n")
    mnt = mount(**configured(shop={"url": db.settings["url"], "password_file": "secret"}))
    mnt.submit(spec(table="people"))
    assert any(words in mnt.failure("v.csv")["message"] for words in ("authentication failed", "Access denied"))
    (tmp_path / "secret").write_text(SECRET + "\r\n")
    assert refreshed(mnt) == [1, 2, 3]
    assert "hunter2" not in everything_shown(mnt) and "s3cr" not in everything_shown(mnt)


@on(*NATIVE[:1])
def test_a_secret_that_a_server_repeats_is_blanked(run, db):
    message = run.error(spec(query="SELECT ?::integer", params=[ENV["TEST_SECRET"]]), **configured(shop=db.settings))
    assert '"***"' in message and "s3cr" not in message
