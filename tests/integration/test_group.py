"""GROUP BY, aggregates and DISTINCT."""

import os
from fractions import Fraction
from random import Random

import pytest
from driver import SIMD_LEVELS
from sqlite_oracle import Oracle

pytestmark = pytest.mark.engine
ROUNDS = int(os.environ.get("ROWFS_ROUNDS", "4"))

KEYS = ["i", "j", "big", "x", "y", "s", "w", "d", "j + 1", "j % 2", "upper(w)", "coalesce(y, j)", "iif(j, s, i)"]
SUMMED = ["j", "x", "y", "j * 2", "y * j", "coalesce(y, j)", "i % 100"]  # SQLite's own sums of these are exact
ANY = [*SUMMED, "i", "big", "s", "w", "d", "s || w", "iif(j, s, x)"]


def aggregate(random, extremes):
    name = random.choice(["count", "sum", "total", "avg", "group_concat"] + ["min", "max"] * extremes)
    value = random.choice(SUMMED if name in ("sum", "total", "avg") else ANY)
    operands = random.choice([value, value, f"DISTINCT {value}"])
    if name in ("count", "group_concat") and random.random() < 0.3:
        operands = "*" if name == "count" else f"{value}, {random.choice(['w', 'j', 'NULL'])}"
    return f"{name}({operands})" + random.choice(["", "", " FILTER (WHERE j > 1)"])


@pytest.mark.parametrize("simd", SIMD_LEVELS)
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_random_groups_agree_with_sqlite(run, seed, simd):
    random = Random(f"{seed}{simd}")
    oracle = Oracle(random, random.choice([40, 700]))
    for _ in range(12):
        keys = random.sample(KEYS, random.randint(0, 3))
        extremes = "coalesce(y, j)" not in keys  # else they decide between a key's 1 and 1.0
        columns = keys + [aggregate(random, extremes) for _ in range(random.randint(not keys, 5))]
        where = random.choice(["", "", "WHERE i > 1", "WHERE j > 9"])
        query = f"SELECT {', '.join(columns)} FROM t {where} {'GROUP BY' * bool(keys)} {', '.join(keys)}"
        oracle.check(run, query, simd=simd, threads=random.randint(1, 4))


@pytest.fixture(scope="module")
def large():
    random = Random(5)
    columns = {"k": ("INTEGER", None), "name": ("TEXT", None), "x": ("REAL", None)}
    keys = [random.randrange(60_000) if n % 5 else None for n in range(120_000)]
    rows = [[n, k, f"name {random.randrange(90_000)}, etc.", random.randrange(999) / 8] for n, k in enumerate(keys)]
    oracle = Oracle(random, columns=columns, rows=rows)
    return oracle, oracle.files


@pytest.mark.parametrize("flags", [{"threads": 3}, {"threads": 2, "memory": "4M"}], ids=["ample", "spilling"])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT k, count(*), sum(x), max(name), x, group_concat(n % 10, '') FROM t GROUP BY k",
        "SELECT name, k, avg(x), n FROM t GROUP BY name, k",
        "SELECT n % 3, count(DISTINCT name), sum(DISTINCT k), min(x) FROM t GROUP BY 1",
        "SELECT count(DISTINCT k), length(group_concat(DISTINCT k)), substr(group_concat(DISTINCT k), -50) FROM t",
    ],
)
def test_many_groups_agree_with_sqlite_in_any_memory(run, large, query, flags):
    oracle, oracle.files = large
    oracle.check(run, query, **flags)


def test_partitions_that_do_not_fit_are_split_again(run):
    rows = "".join(f"{n * 7919 % 150_000:0100}x,{n}\n" for n in range(200_000))
    query = "SELECT count(*) AS n, sum(c * c) AS c, sum(s) AS s FROM (SELECT count(*) c, sum(v) s FROM t GROUP BY k)"
    assert run(query, {"t.csv": "k,v\n" + rows}, memory="4M", threads=2) == "n,c,s\n150000,300000,19999900000\n"


def test_a_bare_column_comes_from_the_row_of_the_extreme(run):
    files = {"t.csv": "k,who,pay\na,Al,5\na,Bo,9\na,Cy,9\nb,Di,\nb,Ed,\n"}
    assert run("SELECT k, who, max(pay) AS top FROM t GROUP BY k", files) == "k,who,top\na,Bo,9\nb,Ed,\n"
    assert run("SELECT k, who FROM t GROUP BY k") == "k,who\na,Al\nb,Di\n"


def test_grouped_values_print_as_sqlite_prints_them(run):
    files = {"t.csv": 'x,i,day\n1.50,+7,31/12/2020\n1.5,7,31/12/2020\n2,"1,000",01/02/2020\n'}
    expected = "x,i,day,n\n1.5,7,2020-12-31,2\n2.0,1000,2020-02-01,1\n"
    assert run("SELECT x, i, day, count(*) AS n FROM t GROUP BY 1, 2, 3", files) == expected


@pytest.mark.parametrize(
    "terms, expected",
    [
        ("1000000000.10 0.20 -1000000000.00", "0.3"),
        ("1e16 1.0 1.0 -1e16", "2.0"),
        ("1e300 1e-300 -1e300", "1.0e-300"),
        ("0.1000000000000000000000000000000000000000007 -0.1", "7.0e-43"),
        ("-1e200 0.5 -1e200", "-2.0e+200"),
        ("1e308 1e308", "Inf"),
        ("9223372036854775807 1 -2", "9223372036854775806"),
        ("123456789012345678901234567890 -123456789012345678901234567883", "7.0"),
    ],
)
def test_sums_are_exact_before_rounding(run, terms, expected):
    files = {"t.csv": "k,x\n" + "".join(f"a,{term}\n" for term in terms.split())}
    assert run("SELECT sum(x) AS s FROM t", files) == f"s\n{expected}\n"


def test_decimals_stay_exact_through_expressions_and_windows(run):
    files = {"t.csv": "id,x\n1,1000000000.10\n2,0.20\n3,-1000000000.00\n4,0.05\n"}
    assert run("SELECT sum(CASE WHEN id < 4 THEN x ELSE 0 END) AS s FROM t", files) == "s\n0.3\n"
    moving = "SELECT sum(x) OVER (ORDER BY id ROWS 2 PRECEDING) AS s FROM t"
    assert run(moving) == "s\n1000000000.1\n1000000000.3\n0.3\n-999999999.75\n"


def test_a_sum_of_integers_that_overflows_fails(run):
    files = {"t.csv": "k,x\na,9223372036854775807\na,1\n"}
    assert "integer overflow" in run.error("SELECT sum(x) FROM t", files)
    assert run("SELECT total(x) AS t, avg(x) AS a FROM t") == "t,a\n9.22337203685478e+18,4.61168601842739e+18\n"


def test_sums_and_means_are_correctly_rounded_whatever_the_threads_or_memory(run):
    random = Random(3)
    rows = [
        (n % 9000, f"{random.randrange(-(10**17), 10**17)}e{random.randrange(-20 - n % 9000 % 40, -15)}")
        for n in range(45_000)
    ]
    files = {"t.csv": "k,x\n" + "".join(f"{k},{x}\n" for k, x in rows)}
    totals = [sum(Fraction(x) for _, x in rows[k::9000]) for k in range(9000)]
    files["exact.csv"] = "k,total,mean\n" + "".join(
        f"{k},{float(s)!r},{float(s / 5)!r}\n" for k, s in enumerate(totals)
    )
    query = """SELECT k, s = total AND a = mean AS same, printf('%!.17g', computed) AS computed
        FROM (SELECT k, sum(x) AS s, avg(x) AS a, sum(x / 3) AS computed FROM t GROUP BY k) JOIN exact USING (k)
        ORDER BY k"""
    result = run(query, files, threads=1)
    assert [line.split(",")[1] for line in result.splitlines()[1:]] == ["1"] * 9000
    assert run(query, threads=4, memory="4M") == result


def test_min_and_max_of_text_that_is_mostly_numbers_compare_numbers(run):
    files = {"t.csv": "code,word\n09,b\n10,9\n007,a\n"}
    assert run("SELECT min(code) AS a, max(code) AS b, min(word) AS c FROM t", files) == "a,b,c\n7,10,9\n"


def test_a_concatenation_longer_than_a_record_is_refused(run):
    files = {"t.csv": "k,x\n" + f"a,{'x' * 1000}\n" * 3000}
    assert "group_concat" in run.error("SELECT group_concat(x) FROM t", files, memory="8M")
