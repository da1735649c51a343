"""Expressions mean what they mean in SQLite, apart from the listed differences."""

import os
import sqlite3
from random import Random

import pytest
from driver import SIMD_LEVELS
from sqlite_oracle import Oracle

pytestmark = pytest.mark.engine
ROUNDS = int(os.environ.get("ROWFS_ROUNDS", "4"))

NUMERIC_LEAVES = "i j big x y 0 1 2 -3 2.5 -0.5 0x10 1e300 9223372036854775807 -9223372036854775808 NULL".split()
TEXT_LEAVES = ["(s||'')", "(w||'')", "d", "'a'", "''", "'7'", "' 3.0 '", "'1e2x'", "'2020-02-01'", "x'61'"]
COLUMNS = ["i", "x", "s", "w", "d", "big"]
SHAPES = [
    *(f"({{}} {op} {{}})" for op in "+ - * / % & | << >> || = <> < <= > >= IS AND OR".split() + ["IS NOT"]),
    *(f"({op} {{}})" for op in ["-", "+", "~", "NOT"]),
    *(f"({{}} {test})" for test in ["IS NULL", "NOTNULL", "IS TRUE", "IS NOT FALSE"]),
    *(f"CAST({{}} AS {kind})" for kind in ["INT", "REAL", "VARCHAR(3)", "NUMERIC"]),
    *(f"{name}({{}})" for name in "length lower upper trim ltrim rtrim typeof round floor ceil sqrt hex quote".split()),
    *(f"{name}({{}}, {{}})" for name in "coalesce ifnull nullif min max instr trim like glob".split()),
    *(f"({{column}} {op} {{}})" for op in ["=", "<>", "IS"]),
    "({column} = {column})",
    "({column} IN (1, '7', 'a', 1.5, 3))",
    "({column} NOT IN ({}, 2, NULL))",
    "({} IN ({column}, {}))",
    "({} IN ())",
    "({} BETWEEN {} AND {})",
    "CASE WHEN {} THEN {} WHEN {} THEN {column} END",
    "CASE {column} WHEN {} THEN {} WHEN 7 THEN 'seven' ELSE {} END",
    "iif({}, {column}, {})",
    "typeof(CAST({} AS BLOB))",
    "abs({} / 2)",
    "round({}, j)",
    "substr({}, j - 2)",
    "substr({column}, i % 5, j - 1)",
    "substr(s, j + 1, i % 4)",
    "replace({column}, {}, {})",
    "replace(s, 'z', w)",
    "(s LIKE '%b_')",
    *(f"({{column}} LIKE '{pattern}')" for pattern in ["%B%", "%bC", "ABC", "%", "%%", "", "%ZZzzZZzzZZ%", "%.5%"]),
    *(f"({{column}} IN ({items}))" for items in ["1, 3, -5", f"'a', 'abc', '{'zz' * 19}'", str([*range(20)])[1:-1]]),
    "({} LIKE 'A%')",
    "({column} NOT LIKE '%z%z')",
    "(s LIKE '%!%' ESCAPE '!')",
    "(s GLOB '[a-c]*')",
    "strftime('%Y/%m', d)",
    "date(d, '+1 month')",
    "printf('%5s', {column})",
]
NESTED_JSON = "json_array(CASE WHEN j THEN json_array({column}) END, '[]')"  # left to SQLite, which marks JSON text


def expression(random, depth):
    if depth == 0:
        return f"({random.choice(NUMERIC_LEAVES if random.random() < 0.7 else TEXT_LEAVES)})"
    shape = random.choice([*SHAPES, NESTED_JSON])
    return shape.format(*(expression(random, random.randrange(depth)) for _ in range(4)), column=random.choice(COLUMNS))


def valid_expressions(random, oracle, count):
    while count:
        candidate = expression(random, random.randint(1, 4))
        try:
            oracle.db.execute(f"SELECT {candidate} FROM t").fetchall()
        except sqlite3.OperationalError:
            continue
        count -= 1
        yield candidate


@pytest.mark.parametrize("simd", SIMD_LEVELS)
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_random_expressions_agree_with_sqlite(run, seed, simd):
    random = Random(f"{seed}{simd}")
    oracle = Oracle(random, 150)
    expressions = list(valid_expressions(random, oracle, 100))
    try:
        oracle.check(run, f"SELECT n, {', '.join(expressions)} FROM t", simd=simd)
    except AssertionError:
        for culprit in expressions:
            oracle.check(run, f"SELECT n, {culprit} FROM t", simd=simd)
        raise
    for condition in expressions[:8]:
        oracle.check(run, f"SELECT n FROM t WHERE {condition} OR (j = 1 AND {expressions[-1]})", simd=simd)


def test_reals_print_and_round_as_in_sqlite(run):
    random = Random(1)
    rows = [[n, random.randrange(-(10**15), 10**15), 10 ** random.randrange(19)] for n in range(5000)]
    oracle = Oracle(random, columns={"a": ("INTEGER", None), "b": ("INTEGER", None)}, rows=rows)
    columns = "a * 1.0 / b, a / 7.0 / b, (a % 1000) / 8.0 / b, a * 0.5 * b, b - 0.0625, round(a % 100000 / 1e3, 2)"
    oracle.check(run, f"SELECT {columns} FROM t", threads=3)


@pytest.mark.parametrize("simd", SIMD_LEVELS)
def test_numbers_of_every_length_are_read_exactly(run, simd):
    digits = "123456789012345678"
    whole = [sign + digits[:size] for sign in ("", "-") for size in range(1, 19)]
    split = [f"{text[:at]}.{text[at:]}" for text in whole for at in range(1 + (text[0] == "-"), len(text))]
    rows = "".join(f"{whole[n % len(whole)]},{text}\n" for n, text in enumerate(split + whole))
    lines = run("SELECT i + 0, printf('%!.20e', x) FROM t", {"t.csv": "i,x\n" + rows}, simd=simd).splitlines()[1:]
    assert [(int(i), float(x)) for i, x in (line.split(",") for line in lines)] == [
        (int(whole[n % len(whole)]), pytest.approx(float(text), rel=3e-16)) for n, text in enumerate(split + whole)
    ]


def test_numbers_in_other_spellings_have_their_values(run):
    files = {"t.csv": 'i,x\n+5,"1,200.5"\nNA,1e-2\n"1,000,000",N/A\n', "u.csv": "k;x\na;1.200,5\nb;3.000\nc;0,25\n"}
    assert run("SELECT i + 1 AS i, x * 2 AS x FROM t", files) == "i,x\n6,2401.0\n,0.02\n1000001,\n"
    assert run("SELECT x * 2 AS x FROM u") == "x\n2401.0\n6000.0\n0.5\n"


STRAY = {"t.csv": "id,x\n1,900\n2,010000\n3,-\n4,2.5\n"}


@pytest.mark.parametrize("use", ["x + 1", "-x", "x > 5000", "5000 <= x", "x BETWEEN 1 AND id", "sum(x)", "max(x)"])
def test_text_used_as_a_number_fails_with_its_line(run, use):
    message = run.error(f"SELECT {use} FROM t WHERE id > 1", STRAY)
    assert "t.csv" in message and "4" in message and "'-'" in message and '"null"' in message


@pytest.mark.parametrize(
    "query, expected",
    [
        ("SELECT id AS v FROM t WHERE x <> '-' AND x > 5000", "2"),
        ("SELECT id AS v FROM t WHERE x = '-' OR x < 5", "3 4"),
        ("SELECT x = '-' OR x < 5 AS v FROM t", "0 0 1 1"),
        ("SELECT CASE WHEN id <> 3 THEN x * 2 ELSE 0 END AS v FROM t", "1800 20000 0 5.0"),
        ("SELECT coalesce(nullif(id, 1), x + 0) AS v FROM t", "900 2 3 4"),
        ("SELECT max(x) FILTER (WHERE id <> 3) AS v FROM t", "10000"),
    ],
)
def test_text_is_read_as_a_number_only_on_rows_that_reach_it(run, query, expected):
    assert run(query, STRAY).split() == ["v", *expected.split()]


def test_a_leading_zero_is_compared_with_text_as_written(run):
    files = {"t.csv": "code,n\n007,7\n7,8\n0042,42\n"}
    assert run("SELECT n FROM t WHERE code = 007", files) == "n\n7\n"
    assert run("SELECT n FROM t WHERE code IN (7, 0042)") == "n\n8\n42\n"
    assert run("SELECT code FROM t WHERE n = 007") == "code\n007\n"


def test_dates_are_iso_text(run):
    files = {"t.csv": "day\n31/12/2020\n02/01/2021\n"}
    query = "SELECT day, day || '' AS iso, strftime('%Y', day) AS year FROM t WHERE day > '2021'"
    assert run(query, files) == "day,iso,year\n02/01/2021,2021-01-02,2021\n"


def test_an_error_in_a_function_of_sqlite_names_the_row(run):
    message = run.error("SELECT json(doc) FROM t", {"t.csv": "id,doc\n1,[1]\n2,[oops\n"})
    assert "malformed JSON" in message and "t.csv" in message and "3" in message
