"""Join, dedup and merge against a plain oracle, on seeded tables, whatever the threads, vector level and memory."""

import itertools
import random
import sqlite3

import keyed_oracle as oracle
import pytest
from driver import SIMD_LEVELS

HOWS = ["inner", "left", "right", "full", "semi", "anti", "override"]
KEEPS = ["first", "last", "none", "duplicates"]
KINDS = list(oracle.KEYS)
TIGHT = "1M"  # the larger tables here take several times this


def files_of(tables):
    return {
        f"{name}.csv": oracle.as_csv(["k", f"{name}1", f"{name}2"], rows)
        for name, rows in zip("abc", tables, strict=False)
    }


def settings(seed):
    return {"threads": [1, 2, 5][seed % 3], "simd": SIMD_LEVELS[seed // 3 % 3]}


def join_spec(count, how):
    return {"name": "v", "join": {"from": list("abc"[:count]), "on": "k", "how": how}}


def check_join(run, tables, how, kind, **flags):
    files = files_of(tables)
    if how == "override":
        files = {name: oracle.as_csv(["k", "x", "y"], rows) for name, rows in zip(files, tables, strict=True)}
    got = oracle.rows_of(run(join_spec(len(tables), how), files, **flags))
    assert got == oracle.join(tables, how, oracle.KEYS[kind][1])


@pytest.mark.engine
@pytest.mark.parametrize("seed", range(21))
def test_a_join_of_two_or_three_inputs(run, seed):
    rng, kind = random.Random(seed), KINDS[(seed + seed // 7) % 7]
    tables = [oracle.table(rng, kind, rng.randrange(3000, 7000), 5000, tag) for tag in "abc"[: 2 + seed % 2]]
    check_join(run, tables, HOWS[seed % 7], kind, **settings(seed))


@pytest.mark.engine
@pytest.mark.parametrize("seed", range(7))
def test_a_join_that_spills_keeps_its_order(run, seed):
    rng, kind = random.Random(seed), KINDS[-1 - seed]
    tables = [oracle.table(rng, kind, rows, 40_000, tag) for tag, rows in [("a", 15_000), ("b", 45_000)]]
    check_join(run, tables, HOWS[seed], kind, memory=TIGHT, **settings(seed + 1))


@pytest.mark.engine
@pytest.mark.parametrize("how", ["full", "semi", "anti", "override"])
def test_a_join_on_one_key_that_is_larger_than_memory(run, how):
    rng = random.Random(1)
    left = oracle.table(rng, "text", 20_000, 1000, "a", nulls=0.99)
    right = oracle.table(rng, "text", 50_000, 1000, "b", hot=0.95)
    hot = oracle.KEYS["text"][0](500, rng)
    left = [row for row in left if row[0] != hot]
    left[7][0] = left[15_000][0] = hot
    check_join(run, [left, right], how, "text", memory=TIGHT, threads=3)


@pytest.mark.engine
@pytest.mark.parametrize("seed", range(4))
def test_a_small_first_input_against_a_large_second(run, seed):
    rng, kind = random.Random(seed), KINDS[seed * 2]
    tables = [oracle.table(rng, kind, rows, 6000, tag) for tag, rows in [("a", 300), ("b", 20_000)]]
    check_join(run, tables, ["inner", "left", "semi", "anti"][seed], kind, **settings(seed + 4))


@pytest.mark.engine
@pytest.mark.parametrize("threads", [1, 4])
def test_many_to_many_gives_every_pair(run, threads):
    rng = random.Random(2)
    tables = [oracle.table(rng, "dense", rows, 4, tag) for tag, rows in [("a", 300), ("b", 1000)]]
    check_join(run, tables, "inner", "dense", threads=threads, memory="8M")


@pytest.mark.engine
@pytest.mark.parametrize(
    "how, kind, memory", [("full", "text", "1G"), ("left", "dense", TIGHT), ("right", "text", TIGHT)]
)
def test_a_join_that_multiplies_rows_is_shared_out_in_order(run, how, kind, memory):
    rng = random.Random(6)
    tables = [oracle.table(rng, kind, rows, 3500, tag) for tag, rows in [("a", 14_000), ("b", 40_000)]]
    check_join(run, tables, how, kind, threads=3, memory=memory)


@pytest.mark.parametrize("seed", range(7))
def test_sorted_inputs_are_merged(mount, seed):
    rng, kind, how = random.Random(seed), ["dense", "text", "sparse", "decimal"][seed % 4], HOWS[seed % 6]
    sizes = [(50, 0), (20_000, 0), (4, 0.5)][seed % 3], (45_000, 0.3 * (seed % 3 == 2))
    tables = [
        oracle.table(rng, kind, n, 30_000, tag, hot, ordered=True) for tag, (n, hot) in zip("ab", sizes, strict=True)
    ]
    mnt = mount(files_of(tables), threads=1 + seed % 4)
    mnt.submit(join_spec(2, how))
    meaning = oracle.KEYS[kind][1]
    assert oracle.rows_of(mnt.read("v.csv")) == oracle.join(tables, how, meaning)
    assert [op["method"] for op in mnt.job("v", "plan")["operators"] if op["op"] == "join"] == ["merge"]
    matched = {"a": oracle.matched(tables[0], tables[1:], meaning), "b": oracle.matched(tables[1], tables[:1], meaning)}
    assert mnt.job("v")["counters"]["matched"] == matched


@pytest.mark.engine
@pytest.mark.parametrize("broken", [None, 0, 1, 2])
def test_a_late_break_in_sorted_inputs_loses_no_row(run, broken):
    rng = random.Random(3)
    tables = [oracle.table(rng, "sparse", 30_000, 60_000, tag, ordered=True) for tag in "abc"]
    if broken is not None:
        tables[broken].append(tables[broken - 1][100])
    check_join(run, tables, "full", "sparse", threads=3)


@pytest.mark.parametrize("how", ["inner", "left", "semi"])
@pytest.mark.parametrize("memory, rows", [("1G", 2000), (TIGHT, 25_000)])
def test_the_counters_of_three_inputs_count_each_row_once(mount, how, memory, rows):
    rng = random.Random(4)
    a, b, c = tables = [oracle.table(rng, "dense", rows, rows, tag) for tag in "abc"]
    mnt = mount(files_of(tables), memory=memory, threads=3)
    mnt.submit(join_spec(3, how))
    assert oracle.rows_of(mnt.read("v.csv")) == oracle.join(tables, how, int)
    matched = {
        "a": oracle.matched(a, [b, c], int),
        "b": oracle.matched(b, [a, c] if how == "inner" else [a], int),
        "c": oracle.matched(c, [a] if how == "left" else [a, b], int),
    }
    counters = mnt.job("v")["counters"]
    assert counters["matched"] == matched
    assert counters["unmatched"] == {name: rows - count for name, count in matched.items()}


@pytest.mark.engine
@pytest.mark.parametrize("how", ["JOIN", "LEFT JOIN", "FULL JOIN"])
@pytest.mark.parametrize("memory", ["1G", TIGHT])
def test_a_condition_beside_the_key_agrees_with_sqlite(run, how, memory):
    rng = random.Random(5)
    a = [(1 if i % 1000 == 0 else rng.randrange(2, 900), rng.randrange(60_000)) for i in range(12_000)]
    b = [(1 if i % 50 else rng.randrange(2, 900), i) for i in range(50_000)]
    query = f"SELECT a.k, x, b.k, y FROM a {how} b ON a.k = b.k AND y BETWEEN x AND x + 2000"
    db = sqlite3.connect(":memory:")
    db.executescript("CREATE TABLE a(k, x); CREATE TABLE b(k, y); CREATE INDEX by_key ON b(k, y)")
    db.executemany("INSERT INTO a VALUES (?, ?)", a)
    db.executemany("INSERT INTO b VALUES (?, ?)", b)
    files = {"a.csv": oracle.as_csv("kx", a), "b.csv": oracle.as_csv("ky", b)}
    want = [["" if cell is None else str(cell) for cell in row] for row in db.execute(query)]
    assert sorted(oracle.rows_of(run(query, files, memory=memory, threads=3))) == sorted(want)


@pytest.mark.engine
@pytest.mark.parametrize("seed, keep", list(enumerate(KEEPS * 2)))
def test_dedup(run, seed, keep):
    rng, kind = random.Random(seed), KINDS[seed % 7]
    rows = oracle.table(rng, kind, 12_000, 8000, "a")
    spec = {"name": "v", "dedup": {"from": "a", "key": "k", "keep": keep}}
    got = oracle.rows_of(run(spec, files_of([rows]), **settings(seed)))
    assert got == oracle.dedup(rows, keep, oracle.KEYS[kind][1])


@pytest.mark.engine
@pytest.mark.parametrize("keep, threads", [("first", 1), ("first", 3), ("last", 1), ("none", 2), ("duplicates", 4)])
def test_dedup_that_spills_with_a_hot_key(run, keep, threads):
    rows = oracle.table(random.Random(6), "text", 70_000, 60_000, "a", hot=0.35)
    files = {"a.csv": oracle.as_csv("kxy", rows[:30_000]), "b.csv": oracle.as_csv("kxy", rows[30_000:])}
    spec = {"name": "v", "dedup": {"from": ["a", "b"], "key": "k", "keep": keep}}
    assert oracle.rows_of(run(spec, files, memory=TIGHT, threads=threads)) == oracle.dedup(rows, keep, str)


@pytest.mark.parametrize("kind, memory, hot", [("decimal", "1G", 0), ("dense", TIGHT, 0), ("text", TIGHT, 0.6)])
def test_merge_with_a_narrow_delta_and_deletions(mount, kind, memory, hot):
    rng, marks = random.Random(7), itertools.cycle(["", "no", "no", "yes", "no"])
    old = oracle.table(rng, kind, 20_000, 30_000, "a")
    new = [[*row[:2], next(marks)] for row in oracle.table(rng, kind, 25_000, 30_000, "b", hot)]
    files = {"a.csv": oracle.as_csv("kxy", old), "b.csv": oracle.as_csv(["k", "x", "gone"], new)}
    mnt = mount(files, memory=memory, threads=3)
    mnt.submit({"name": "v", "merge": {"from": ["a", "b"], "key": "k", "deleted": "gone"}})
    rows, counters = oracle.merge(old, new, oracle.KEYS[kind][1])
    assert oracle.rows_of(mnt.read("v.csv")) == rows
    assert {name: mnt.job("v")["counters"][name] for name in counters} == counters
    assert len(oracle.rows_of((mnt / "jobs/v/dropped").read_text())) == len(old) + len(new) - len(rows)


@pytest.mark.engine
@pytest.mark.parametrize(
    "kind",
    [
        {"dedup": {"from": "t", "key": {"column": "k", "as": "text"}}},
        {"merge": {"from": "t", "key": "k"}},
        {"join": {"from": ["t", "t"], "on": {"column": "k", "as": "text"}, "how": "full"}, "select": ["k", "t_x"]},
    ],
    ids=["dedup", "merge", "join"],
)
def test_partitions_that_are_still_too_large_are_divided_again(run, kind):
    """Long rows at the start make the file seem to have few, so the first division is too coarse."""
    long_rows = "".join(f"{n},{'x' * 100_000}\n" for n in range(12))
    rows = "".join(f"{n * 7919 % 500_009:040},{n % 10}\n" for n in range(1, 520_000))
    spec = {"name": "v"} | kind
    ample = run.bytes(spec, {"t.csv": "k,x\n" + long_rows + rows})
    assert ample.count(b"\n") > 500_000
    assert run.bytes(spec, memory=TIGHT, threads=2) == ample


@pytest.mark.engine
@pytest.mark.parametrize("kind, threads, repeats", [("dense", 3, False), ("quoted", 1, False), ("decimal", 2, True)])
def test_merge_into_a_large_base_whose_keys_may_repeat_at_the_end(run, kind, threads, repeats):
    rng, meaning = random.Random(8), oracle.KEYS[kind][1]
    old = oracle.dedup(oracle.table(rng, kind, 30_000, 40_000, "a"), "first", meaning)
    old += old[5:9] * repeats
    new = [[*row[:2], rng.choice(["", "no", "yes"])] for row in oracle.table(rng, kind, 8000, 40_000, "b")]
    files = {"a.csv": oracle.as_csv("kxy", old)}
    files |= {
        f"{name}.csv": oracle.as_csv(["k", "x", "gone"], rows) for name, rows in [("b", new[:99]), ("c", new[99:])]
    }
    spec = {"name": "v", "merge": {"from": list("abc"), "key": "k", "deleted": "gone"}}
    assert oracle.rows_of(run(spec, files, threads=threads)) == oracle.merge(old, new, meaning)[0]
