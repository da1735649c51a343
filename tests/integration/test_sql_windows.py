"""Window functions against plain SQLite, on partitions and frames that span many blocks."""

import random

import pytest
from sqlite_oracle import Oracle

pytestmark = pytest.mark.engine
RANKINGS = ["rank()", "dense_rank()", "percent_rank()", "cume_dist()"]
AGGREGATES = ["count(*)", "count(s)", "sum(i)", "avg(j)", "total(y)", "min(s)", "max(i)", "max(d)", "sum(j * 0.5)"]
AGGREGATES += ["sum(j) FILTER (WHERE x > 1)", "count(*) FILTER (WHERE w = 'a')", "avg(j + 1) FILTER (WHERE y)"]
PLACINGS = ["row_number()", "ntile(7)", "ntile(100000)", "lag(s)", "lead(x, 2)", "lag(d, 3000, n)", "lead(i, 0)"]
PLACINGS += ["first_value(s)", "last_value(x)", "nth_value(d, 3)"]
PEER_FRAMES = ["", "RANGE CURRENT ROW", "GROUPS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"]
PEER_FRAMES += ["RANGE BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"]
ROW_FRAMES = ["", "ROWS UNBOUNDED PRECEDING", "ROWS 3 PRECEDING", "ROWS BETWEEN 4000 PRECEDING AND 2 FOLLOWING"]
ROW_FRAMES += ["rows between 2 following and 5 following", "ROWS BETWEEN 5 PRECEDING AND 2 PRECEDING"]
ROW_FRAMES += ["ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW"]
PARTITIONS = ["", "PARTITION BY j", "PARTITION BY x, w", "PARTITION BY n / 3", "PARTITION BY iif(j, 1, 1.0)"]
ORDERS = ["y", "d DESC", "w NULLS LAST, j DESC NULLS FIRST", "x + j"]


def random_query(rng):
    """Calls that depend on the order of peers are given none."""
    calls = []
    for _ in range(rng.randint(1, 2)):
        settled = rng.random() < 0.6
        window = f"{rng.choice(PARTITIONS)} ORDER BY {rng.choice(ORDERS)}{', n' * settled}"
        functions, frames = (AGGREGATES + PLACINGS, ROW_FRAMES) if settled else (AGGREGATES + RANKINGS, PEER_FRAMES)
        calls += [f"{call} OVER ({window} {rng.choice(frames)})" for call in rng.sample(functions, rng.choice([2, 10]))]
    return f"SELECT n, {', '.join(calls)}, count(i) OVER () FROM t ORDER BY n"


@pytest.mark.parametrize(("rows", "queries"), [(1, 4), (60, 40), (9000, 4)])
def test_windows_agree_with_sqlite(run, rows, queries):
    rng = random.Random(rows)
    oracle = Oracle(rng, rows)
    for _ in range(queries):
        oracle.check(run, random_query(rng), threads=rng.choice([1, 3]))


def test_a_moving_sum_is_exact(run):
    files = {"t.csv": "n,x\n1,12345678901234567.25\n2,-12345678901234567\n3,0.10\n4,0.20\n"}
    query = "SELECT s FROM (SELECT n, sum(x) OVER (ORDER BY n ROWS 1 PRECEDING) AS s FROM t) WHERE n % 2 = 0"
    assert run(query, files) == "s\n0.25\n0.3\n"


@pytest.mark.parametrize("call", ["sum(x)", "max(x)"])
def test_a_window_reads_text_as_numbers_unless_its_filter_leaves_it_out(run, call):
    files = {"t.csv": "id,x\n1,900\n2,10000\n3,-\n4,-900\n"}
    assert "'-'" in run.error(f"SELECT {call} OVER () FROM t", files)
    assert run(f"SELECT DISTINCT {call} FILTER (WHERE x <> '-') OVER () AS v FROM t") == "v\n10000\n"


def test_a_window_over_no_rows_gives_none(run):
    assert run("SELECT lag(x) OVER (ORDER BY x) AS v FROM t", {"t.csv": "x,y\n"}) == "v\n"


def test_a_window_sum_that_overflows_fails(run):
    assert "overflow" in run.error("SELECT sum(x) OVER () FROM t", {"t.csv": f"x\n{2**63 - 1}\n1\n"})


@pytest.mark.parametrize("frame", ["ROWS 1 PRECEDING", "RANGE 1 PRECEDING"], ids=["native", "sqlite"])
def test_a_moving_minimum_heeds_its_filter(run, frame):
    query = f"SELECT n, min(n) FILTER (WHERE n > 1) OVER (ORDER BY n {frame}) AS m FROM t"
    assert run(query, {"t.csv": "n\n1\n2\n3\n"}) == "n,m\n1,\n2,2\n3,2\n"


@pytest.mark.parametrize(
    "window", ["PARTITION BY j ORDER BY x DESC", "PARTITION BY s, n % 50 ORDER BY d, i", "ORDER BY s"]
)
def test_the_first_rows_of_each_partition_survive_pruning(run, window):
    oracle = Oracle(random.Random(5), 6000)
    for call, test in [
        ("row_number() OVER ({}, n DESC)", "<= 3"),
        ("rank() OVER ({})", "= 1"),
        ("rank() OVER ({})", "< 99"),
    ]:
        query = f"SELECT * FROM (SELECT n, {call.format(window)} AS place FROM t) WHERE place {test} ORDER BY n"
        oracle.check(run, query, threads=3)
