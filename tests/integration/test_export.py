"""Exports to real databases, and round trips."""

import random
import re
from decimal import Decimal

import pytest
from driver import wait_until
from outside.common import configured, delivered, export, refused
from outside.databases import EVERY, NATIVE, SERVERS, on

pytest_plugins = ["outside.common", "outside.databases"]

PAY = {"pay.csv": "id,name\n1,ann\n2,bob\n3,\n"}
PAY_ROWS = [(1, "ann"), (2, "bob"), (3, None)]
TO_PAY = {"from": "pay", "to": "shop", "table": "pay"}
TEXTS = ["", " ", "\\N", "\\.", "NULL", 'a,"b"', "tab\there", "two\r\nlines\n", "back\\slash\\", "😀 é ", "'; --"]


def literal(text):
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


@on(*EVERY)
def test_create_append_and_replace(mount, db):
    mnt = mount(PAY | {"more.csv": "NAME,id\ncy,4\n"}, **configured(shop=db.settings))
    assert delivered(mnt, **TO_PAY)["rows_out"] == 3
    assert "already exists" in refused(mnt, **TO_PAY)
    delivered(mnt, **TO_PAY | {"from": "more", "mode": "append"})
    assert db("SELECT * FROM pay ORDER BY id") == [*PAY_ROWS, (4, "cy")]
    delivered(mnt, **TO_PAY | {"from": "more", "mode": "replace"})
    assert db("SELECT * FROM pay") == [(4, "cy")]
    assert "no column 'nane'" in refused(mnt, **TO_PAY, mode="append", columns=["id", "nane"])
    assert db.tables() == ["pay"]


@on(*EVERY[:5])
def test_replace_makes_the_table_anew_if_it_lacks_a_column(mount, db):
    db("CREATE TABLE pay (old integer)")
    delivered(mount(PAY, **configured(shop=db.settings)), **TO_PAY, mode="replace")
    assert (db("SELECT * FROM pay ORDER BY id"), db.tables()) == (PAY_ROWS, ["pay"])


@on(*EVERY)
def test_upsert_matches_on_its_key_and_keeps_other_columns(mount, db):
    db(
        "CREATE TABLE pay (id integer, name varchar(9), kept integer DEFAULT 7)",
        "INSERT INTO pay VALUES (1, 'ann', 1), (2, 'old', 2), (9, 'zed', 9)",
    )
    files = PAY | {"twice.csv": "id,name\n5,a\n5,b\n", "keyless.csv": "id,name\n,a\n"}
    mnt = mount(files, **configured(shop=db.settings))
    assert delivered(mnt, **TO_PAY, mode="upsert", key="id")["rows_out"] == 3
    assert re.search("the key 5|UNIQUE", refused(mnt, **TO_PAY | {"from": "twice"}, mode="upsert", key="id"))
    assert "null" in refused(mnt, **TO_PAY | {"from": "keyless"}, mode="upsert", key="id")
    assert db("SELECT * FROM pay ORDER BY id") == [(1, "ann", 1), (2, "bob", 2), (3, None, 7), (9, "zed", 9)]
    assert db.tables() == ["pay"]


@on(*NATIVE)
def test_upsert_makes_a_missing_table_with_its_key(mount, db):
    mnt = mount({"pay.csv": "name,n\na,1\nA,2\n", "next.csv": "name,n\na,3\nb,4\n"}, **configured(shop=db.settings))
    delivered(mnt, **TO_PAY, mode="upsert", key="name")
    counters = delivered(mnt, **TO_PAY | {"from": "next"}, mode="upsert", key="name")["counters"]
    assert (counters["inserted"], counters["updated"]) == (1, 1)
    assert db("SELECT * FROM pay ORDER BY n") == [("A", 2), ("a", 3), ("b", 4)]


@on(*EVERY)
@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_row_that_the_server_refuses_undoes_all_the_others(mount, db, mode):
    db("CREATE TABLE pay (id integer PRIMARY KEY)", "INSERT INTO pay VALUES (-1)")
    rows = "".join(f"{n}\n" for n in [*range(1500), 5])
    refused(mount({"pay.csv": "id\n" + rows}, **configured(shop=db.settings)), **TO_PAY, mode=mode)
    assert db("SELECT * FROM pay") == [(-1,)]


CHANGED = [
    ("numeric(6,2)", "1.005", "rounded"),
    ("numeric(3,2)", "12.5", "too many digits"),
    ("integer", "2.5", "rounded"),
    ("bigint", "99999999999999999999", "too large"),
    ("double precision", "9007199254740993", "floating point"),
    ("float4", "16777217", "floating point"),
    ("varchar(3)", "abc  ", "too long"),
    ("varchar(3)", "éééé", "too long"),
    ("date", "2020-01-02 03:04:05", "time would be cut"),
    ("timestamp(0)", "2020-01-02 03:04:05.5", "seconds would be rounded"),
    ("time(0)", "03:04:05.5", "seconds would be rounded"),
    ("date", "tomorrow", "not a date"),
]


@on(*SERVERS)
def test_a_value_that_would_be_cut_or_rounded_fails_the_export(mount, db, data):
    mnt = mount(**configured(shop=db.settings))
    own = [("timestamp", "2020-01-02T03:04:05+02:00", "zone"), ("text", "a\0b", "NUL")]
    own += [("numeric(6,2)[]", '"{1.50,1.005}"', "rounded"), ("interval(1)", "3.25 seconds", "rounded")]
    own += [("timetz(0)", "03:04:05.5+02", "rounded")]
    if db.kind == "mysql":
        own = [("tinyint", "300", "Out of range"), ("char(3)", "a ", "trailing space"), ("enum('a')", "b", "truncated")]
    for column, value, words in CHANGED + own:
        db("DROP TABLE IF EXISTS pay", f"CREATE TABLE pay (id integer, v {column})")
        (data / "pay.csv").write_text(f"id,v\n1,\n2,{value}\n")
        assert words in refused(mnt, **TO_PAY | {"from": {"name": "pay", "format": "csv"}}, mode="append"), value
        assert db("SELECT * FROM pay") == []


@on("sqlite")
def test_sqlite_is_not_let_round_a_number_or_skip_a_row(mount, db):
    db("CREATE TABLE pay (id integer UNIQUE ON CONFLICT IGNORE, v numeric)")
    mnt = mount(
        {"pay.csv": "id,v\n1,2\n2,0.12345678901234567890\n", "twice.csv": "id\n1\n1\n"}, **configured(shop=db.settings)
    )
    assert "floating point" in refused(mnt, **TO_PAY, mode="append")
    assert (mnt.job("out")["error"]["file"], mnt.job("out")["error"]["line"]) == ("pay.csv", 3)
    assert "UNIQUE" in refused(mnt, **TO_PAY | {"from": "twice"}, mode="append")
    db("CREATE TRIGGER skip BEFORE INSERT ON pay WHEN (SELECT count(*) FROM pay) BEGIN SELECT raise(IGNORE); END")
    assert "took 1 of 2 rows" in refused(mnt, **TO_PAY | {"from": "twice"}, mode="append")
    assert db("SELECT * FROM pay") == []


@on("sqlite")
def test_a_sqlite_column_with_no_type_keeps_a_long_decimal_as_text(mount, db):
    db("CREATE TABLE pay (short, long)")
    mnt = mount({"pay.csv": "short,long\n0.5,0.12345678901234567890\n"}, **configured(shop=db.settings))
    delivered(mnt, **TO_PAY, mode="append")
    assert db("SELECT * FROM pay") == [(0.5, "0.12345678901234567890")]


@on("mysql")
def test_a_table_that_cannot_roll_back_or_would_take_others_with_it_is_refused(mount, db):
    db(
        "CREATE TABLE pay (id integer, name text) ENGINE=MyISAM",
        "CREATE TABLE head (id integer PRIMARY KEY, name text)",
    )
    db("CREATE TABLE tail (id integer, FOREIGN KEY (id) REFERENCES head (id) ON DELETE CASCADE)")
    mnt = mount(PAY, **configured(shop=db.settings))
    assert "MyISAM, has no transactions" in refused(mnt, **TO_PAY, mode="append")
    assert "refers to it: tail" in refused(mnt, **TO_PAY | {"table": "head"}, mode="replace")


@on(*SERVERS)
def test_numbers_and_dates_are_sent_by_value_but_text_columns_get_them_as_written(mount, db):
    files = {"pay.csv": "n;day;flag\n1.200,50;31/12/2020;true\nNA;01/02/2021;false\n", "vague.csv": "day\n03/04/2021\n"}
    db("CREATE TABLE words (n text, day text, flag boolean)")
    mnt = mount(files, **configured(shop=db.settings))
    delivered(mnt, **TO_PAY)
    assert [(n, str(day)) for n, day, _ in db("SELECT * FROM pay")] == [
        (Decimal("1200.50"), "2020-12-31"),
        (None, "2021-02-01"),
    ]
    delivered(mnt, **TO_PAY | {"table": "words"}, mode="append")
    assert db("SELECT * FROM words") == [("1.200,50", "31/12/2020", True), ("NA", "01/02/2021", False)]
    assert "date_format" in refused(mnt, **TO_PAY | {"from": "vague"}, mode="append")


@on(*NATIVE)
def test_a_type_that_the_sample_got_wrong_is_corrected_before_anything_is_sent(mount, db):
    rows = "".join(f"{n},{'late' if n == 30_000 else n}\n" for n in range(60_000))
    delivered(mount({"pay.csv": "id,v\n" + rows}, threads=3, **configured(shop=db.settings)), **TO_PAY)
    assert db("SELECT count(*), sum(id), max(v) FROM pay") == [(60_000, sum(range(60_000)), "late")]


@on(*EVERY[:5])
def test_names_stay_names(mount, db):
    table, columns = 'x"; DROP TABLE pay; -- `', ["a\"b`c'", "sélect ?, %s"]
    db("CREATE TABLE pay (id integer)")
    mnt = mount(PAY, **configured(shop=db.settings))
    delivered(mnt, **TO_PAY | {"table": table}, columns=columns)
    delivered(mnt, **TO_PAY | {"table": table}, columns=columns, mode="upsert", key="id")
    assert db.tables() == ["pay", table]
    mnt.submit({"name": "v", "import": {"from": "shop", "table": table, "columns": columns, "append": columns[0]}})
    assert mnt.read("v.csv") == '"a""b`c\'","sélect ?, %s"\n1,ann\n2,bob\n3,\n'


@on("postgres")
def test_a_schema_may_be_named_and_a_name_is_never_cut(mount, db):
    mnt = mount(PAY, **configured(shop=db.settings))
    delivered(mnt, **TO_PAY | {"table": "public.pay"})
    delivered(mnt, **TO_PAY | {"table": ["public", "a.b"]})
    assert "too long" in refused(mnt, **TO_PAY | {"table": "t"}, columns=["id", "n" * 64])
    assert db.tables() == ["a.b", "pay"]


def round_trip(mnt, table):
    mnt.submit({"name": "v", "import": {"from": "shop", "table": table}})
    delivered(mnt, **{"from": "v", "to": "shop", "table": "copy"})


@on(*EVERY)
def test_text_survives_a_round_trip(mount, db):
    generator = random.Random(7)
    texts = [*TEXTS, None, "long " * 3000] + ["".join(generator.choices(TEXTS, k=3)) for _ in range(100)]
    db("CREATE TABLE t (v text)", "INSERT INTO t VALUES " + ", ".join(f"({literal(text)})" for text in texts))
    round_trip(mount(**configured(shop=db.settings)), "t")
    assert [text for (text,) in db("SELECT * FROM copy")] == texts


BIG = "123456789012345678901234567890"
EVERY_BYTE = bytes(range(256)).hex()
TYPED = {
    "postgres": {
        "bigint": ["-9223372036854775808", "9223372036854775807"],
        "numeric(40,10)": [f"{BIG}.0123456789", "'NaN'"],
        "numeric": [BIG, "1e-30"],
        "real": ["0.1", "'3.4028235e38'"],
        "double precision": ["0.30000000000000004", "'-Infinity'"],
        "boolean": ["true", "false"],
        "date": ["'0001-01-01'", "'0044-03-15 BC'"],
        "timestamp": ["'2020-02-29 23:59:59.999999'", "'1970-01-01'"],
        "timestamptz": ["'2021-03-04 05:06:07.25+05:30'", "'1900-01-01 00:00Z'"],
        "time": ["'24:00'", "'01:02:03.000004'"],
        "interval": ["'1 year -2 days 00:00:03.5'", "'0'"],
        "bytea": [f"'\\x{EVERY_BYTE}'", "''"],
        "jsonb": ['\'{"a": [1, "b,c"]}\'', "'null'"],
        "uuid": ["'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "NULL"],
    },
    "mysql": {
        "bigint unsigned": ["18446744073709551615", "0"],
        "decimal(40,10)": [f"{BIG}.0123456789", "-0.5"],
        "double": ["0.30000000000000004e0", "-1.7976931348623157e308"],
        "date": ["'1000-01-01'", "'9999-12-31'"],
        "datetime(6)": ["'2020-02-29 23:59:59.999999'", "'1970-01-01'"],
        "timestamp(3) NULL": ["'2021-03-04 05:06:07.25'", "NULL"],
        "time(6)": ["'-838:59:59'", "'01:02:03.000004'"],
        "blob": [f"x'{EVERY_BYTE}'", "''"],
        "text": ["concat('a', char(0), 'b')", "''"],
    },
    "sqlite": {
        "integer": ["-9223372036854775808", "9223372036854775807"],
        "real": ["0.1 + 0.2", "5e-324"],
        "text": [f"'{BIG}.5'", "'007'"],
        "timestamp": ["'2021-03-04 05:06:07.25'", "'1970-01-01 00:00:00'"],
        "blob": [f"x'{EVERY_BYTE}'", "x''"],
    },
}


def whole_rows(db, table):
    return db(f"SELECT {'t::text' if db.kind == 'postgres' else '*'} FROM {table} t")


def fill_typed(db, types):
    rows = [", ".join(values) for values in zip(*types.values(), strict=True)] + [", ".join(["NULL"] * len(types))]
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(types))
    db(f"CREATE TABLE t ({columns})", *(f"INSERT INTO t VALUES ({row})" for row in rows))


@on(*NATIVE)
def test_typed_values_survive_a_round_trip_into_a_new_table_and_into_their_own(mount, db):
    fill_typed(db, TYPED[db.kind])
    mnt = mount(**configured(shop=db.settings))
    round_trip(mnt, "t")
    delivered(mnt, **{"from": "v", "to": "shop", "table": "t", "mode": "append"})
    assert whole_rows(db, "t") == whole_rows(db, "copy") * 2


@on("odbc-postgres", "odbc-mysql")
def test_typed_values_survive_a_round_trip_through_odbc(mount, db):
    fill_typed(db, {name: values for name, values in TYPED[db.kind].items() if name != "text"})
    round_trip(mount(**configured(shop=db.settings)), "t")
    assert whole_rows(db, "copy") == whole_rows(db, "t")


@on("mysql")
def test_floats_and_bits_keep_every_digit(mount, db):
    db("CREATE TABLE t (f float, b bit(16))", "INSERT INTO t VALUES (16777216, 300), (0.1, 1)")
    mnt = mount(**configured(shop=db.settings))
    mnt.submit({"name": "v", "import": {"from": "shop", "table": "t"}})
    assert mnt.read("v.csv") == "f,b\n16777216.0,300\n0.1,1\n"
    delivered(mnt, **{"from": "v", "to": "shop", "table": "t", "mode": "append"})
    assert db("SELECT count(*) FROM t GROUP BY f, b") == [(2,), (2,)]


@on("postgres")
def test_values_keep_their_meaning_in_a_database_with_fewer_types(mount, db):
    db("CREATE TABLE t AS SELECT 1.50 AS short, " + BIG + ".5 AS long, true AS yes, '\\x00ff'::bytea AS raw")
    mnt = mount(**configured(shop=db.settings, small={"url": "sqlite:small.db"}))
    mnt.submit({"name": "v", "import": {"from": "shop", "table": "t"}})
    delivered(mnt, **{"from": "v", "to": "small", "table": "t"})
    mnt.submit({"name": "w", "import": {"from": "small", "table": "t"}})
    assert mnt.read("w.csv") == f"short,long,yes,raw\n1.5,{BIG}.5,1,\\x00ff\n"


def block_halfway(mnt, db):
    """Starts an export whose last row waits for another transaction, and returns that one's link."""
    db("CREATE TABLE pay (id integer PRIMARY KEY, name text)")
    other = db.connect()
    db("BEGIN", "INSERT INTO pay VALUES (3, 'first')", link=other)
    mnt.submit({"name": "out", "export": TO_PAY | {"mode": "append"}})
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted"
    if db.kind == "mysql":
        waiting = "SHOW STATUS WHERE variable_name = 'innodb_row_lock_current_waits' AND value > 0"
    wait_until(lambda: db(waiting))
    return other


@on(*SERVERS)
def test_a_server_that_dies_halfway_keeps_none_of_the_rows(mount, db):
    mnt = mount(PAY, **configured(shop=db.settings))
    other = block_halfway(mnt, db)
    db.server.crash()
    try:
        status = mnt.finished("out")
    finally:
        db.server.start()
        other.close()
    assert (status["state"], status["rows_out"]) == ("failed", 0)
    assert db("SELECT * FROM pay") == []


@on("postgres", "mysql", "odbc-postgres")
@pytest.mark.parametrize("how", ["cancel", "remount"])
def test_an_interrupted_export_fails_and_is_not_run_again(mount, db, how):
    mnt = mount(PAY, **configured(shop=db.settings))
    other = block_halfway(mnt, db)
    mnt.submit({"cancel": "out"}) if how == "cancel" else mnt.remount()
    assert mnt.finished("out")["state"] == "failed"
    other.close()
    assert mnt.remount().job("out")["state"] == "failed"
    assert db("SELECT * FROM pay") == []


@on("postgres")
def test_exports_to_one_connection_run_in_order_and_hold_up_no_other(mount, db):
    mnt = mount(PAY, **configured(shop=db.settings, small={"url": "sqlite:small.db"}))
    other = block_halfway(mnt, db)
    later = TO_PAY | {"table": "later"}
    mnt.submit([{"name": mode, "export": later | {"mode": mode}} for mode in ("create", "replace", "append")])
    delivered(mnt, name="beside", **TO_PAY | {"to": "small"})
    mnt.submit({"cancel": "create"})
    assert (mnt.finished("create")["state"], db.tables()) == ("failed", ["pay"])
    other.close()
    assert mnt.finished("append")["state"] == "ready"
    assert db("SELECT * FROM later") == PAY_ROWS * 2


@on("sqlite")
def test_several_inputs_are_sent_together(mount, db):
    mnt = mount(PAY | {"more.csv": "name,id\ncy,4\n"}, **configured(shop=db.settings))
    delivered(mnt, **TO_PAY | {"from": ["pay", "more"]})
    assert db("SELECT * FROM pay") == [*PAY_ROWS, (4, "cy")]


def test_an_export_cannot_stand_in_the_configuration(run):
    config = configured(shop={"url": "sqlite:x.db"})["config"] | {"views": [{"name": "out", "export": TO_PAY}]}
    assert "cannot stand in the configuration" in run.error("SELECT 1", PAY, config=config)


@on("sqlite")
def test_plain_numbers_are_checked_in_every_row_however_they_are_staged(mount, db):
    db("CREATE TABLE pay (v real)")
    rows = "v\n" + "-0.5\n123456789012.25\n" * 20_000
    mnt = mount({"pay.csv": rows, "long.csv": rows + "9007199254740993\n"}, **configured(shop=db.settings))
    assert export(mnt, **TO_PAY | {"from": "long"}, mode="append")["error"]["line"] == 40_002
    delivered(mnt, **TO_PAY, mode="append")
    assert db("SELECT v, count(*) FROM pay GROUP BY v") == [(-0.5, 20_000), (123456789012.25, 20_000)]


@on("sqlite")
def test_an_export_runs_once_after_select_limit_and_expect(mount, db):
    mnt = mount(PAY, **configured(shop=db.settings))
    body = TO_PAY | {"mode": "append", "columns": ["who"]}
    mnt.submit({"name": "bad", "export": body, "select": ["name"], "expect": {"min_rows": 9}})
    mnt.submit({"name": "out", "export": body, "select": ["name"], "limit": 2})
    assert [mnt.finished(name)["state"] for name in ("bad", "out")] == ["failed", "ready"]
    assert mnt.remount().job("out")["rows_out"] == 2
    assert list((mnt / "views").iterdir()) == []
    assert db("SELECT who FROM pay") == [("ann",), ("bob",)]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"mode": "upsert"}, "needs a 'key'"),
        ({"mode": "upsert", "key": "ib"}, "did you mean 'id'"),
        ({"mode": "append", "key": "id"}, "'key' is for"),
        ({"mode": "delete"}, "one of create, append, replace, upsert"),
        ({"columns": ["one"]}, "1 names, but the rows have 2"),
        ({"columns": ["a", "a"]}, "twice"),
        ({"path": "pay.csv"}, "unknown key 'path'"),
        ({"table": ""}, "'table' must be"),
    ],
)
def test_a_bad_spec_is_refused_when_submitted(run, body, words):
    assert words in run.error({"name": "out", "export": TO_PAY | body}, PAY, **configured(shop={"url": "sqlite:x.db"}))
