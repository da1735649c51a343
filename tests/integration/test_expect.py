"""Expectations fail a view with its first offending rows, and change nothing when they hold."""

import json

import pytest
from driver import SIMD_LEVELS, rowfs

TABLE = {"t.csv": "id,land,qty\n1,NA,5\n2,,NA\n3,PE,-1\n3.0,NO,7\n"}


def view(expect, name="v", **keys):
    return {"name": name, "sort": {"from": "t", "by": "id"}, "expect": expect} | keys


@pytest.mark.parametrize("name", ["v", "v.jsonl"])
@pytest.mark.parametrize(
    "expect, words",
    [
        ({"unique": "id"}, 'unique "id" failed: 1 row with the key of an earlier one, starting with [3.0,NO,7]'),
        ({"not_null": ["id", "land"]}, "not_null failed, first in 'land': 1 row has a null, starting with [2,,NA]"),
        ({"not_null": "qty"}, "first in 'qty': 1 row has a null"),
        ({"min_rows": 5}, "min_rows 5 failed: the view has 4"),
        ({"max_rows": 3}, "the view has 4, which is 1 too many, starting with [3.0,NO,7]"),
        ({"check": "qty > 0"}, 'check "qty > 0" failed: 1 row for which it is false, starting with [3,PE,-1]'),
    ],
)
def test_a_missed_expectation_fails_with_its_rows(run, name, expect, words):
    assert words in run.error(view(expect, name), TABLE)


def test_expectations_that_hold_change_nothing(run):
    expect = {"unique": ["id", "land"], "not_null": "id", "min_rows": 4, "max_rows": 4, "check": "qty < 9"}
    assert run(view(expect), TABLE) == TABLE["t.csv"]


def test_expectations_are_of_the_rows_that_the_view_shows(run):
    assert run(view({"unique": "id", "max_rows": 3}, select="id", limit=3), TABLE) == "id\n1\n2\n3\n"


@pytest.mark.parametrize(
    "expect, words",
    [
        ({"uniqe": "id"}, "did you mean 'unique'"),
        ({"not_null": "lnd"}, "did you mean 'land'"),
        ({"check": "qtty > 0"}, "qtty"),
        ({"min_rows": 2, "max_rows": 1}, "max_rows"),
        ({"max_unmatched": 0}, "for a join"),
    ],
)
def test_a_bad_expectation_is_refused(run, expect, words):
    assert words in run.error(view(expect), TABLE)


@pytest.mark.parametrize("how", ["inner", "left"])
def test_unmatched_rows_are_counted_and_shown(run, how):
    files = {"a.csv": "k,x\n1,p\n2,q\n3,r\n", "b.csv": "k,y\n1,s\n4,t\n5,u\n6,v\n"}
    spec = {"name": "v", "join": {"from": [{"name": "a", "as": "first"}, "b"], "on": "k", "how": how}}
    assert run(spec | {"expect": {"max_unmatched": 2}}, files) == run(spec)
    message = run.error(spec | {"expect": {"max_unmatched": 1}})
    assert "2 rows of 'first' matched nothing, starting with [2,q], [3,r]" in message


@pytest.mark.parametrize("expect", [{"not_null": "n"}, {"unique": "k"}, {"check": "n IS NOT NULL"}])
def test_the_first_offenders_are_the_same_whatever_the_threads_and_memory(run, expect):
    rows = (f"{n},7,\n" if n % 9_000 == 8_999 else f"{n},{n},1\n" for n in range(90_000))
    files = {"t.csv": "id,k,n\n" + "".join(rows)}
    message = run.error(view(expect), files, threads=1)
    assert "10 rows" in message and "[8999,7,], [17999,7,], [26999,7,], [35999,7,], [44999,7,]" in message
    assert run.error(view(expect), threads=4, memory="2M") == message


def test_a_missed_expectation_leaves_the_dropped_rows_readable(mount):
    mnt = mount({"t.csv": "k\na\na\n"})
    mnt.submit({"name": "v", "dedup": {"from": "t"}, "expect": {"min_rows": 2}})
    assert "min_rows" in mnt.failure("v.csv")["message"]
    assert (mnt / "jobs/v/dropped").read_text().splitlines()[1].startswith("t.csv,3,")


def test_a_row_that_only_one_of_several_inputs_lacks_is_shown_as_unmatched(run):
    files = {"a.csv": "k\n1\n2\n3\n", "b.csv": "k,y\n1,s\n2,t\n", "c.csv": "k,z\n1,u\n3,v\n"}
    spec = {"name": "v", "join": {"from": ["a", "b", "c"], "on": "k"}, "expect": {"max_unmatched": 0}}
    message = run.error(spec, files)
    assert "2 rows of 'a'" in message and "[a.csv,4,no match in b,3], [a.csv,3,no match in c,2]" in message


@pytest.mark.parametrize("select", [{}, {"select": ["b.x", "k"]}])
def test_a_column_may_be_named_by_its_input(run, select):
    files = {"a.csv": "k,x\n1,\n2,q\n", "b.csv": "k,x\n1,s\n2,s\n"}
    spec = {"name": "v", "join": {"from": ["a", "b"], "on": "k"}} | select
    assert run(spec | {"expect": {"unique": "a.k", "not_null": "b.x"}}, files) == run(spec)
    assert 'unique "b.x" failed' in run.error(spec | {"expect": {"unique": "b.x"}})
    assert ("no column 'a.x'" if select else "first in 'x'") in run.error(spec | {"expect": {"not_null": "a.x"}})


def test_a_miss_fails_every_view_and_export_above_and_status_shows_the_chain(mount, tmp_path):
    (tmp_path / "out").mkdir()
    mnt = mount(TABLE, {"source": "data", "connections": {"out": {"url": "file:out"}}})
    send = {"name": "send", "export": {"from": "above", "to": "out", "path": "t.csv"}}
    mnt.submit([view({"unique": "id"}), "CREATE VIEW above AS SELECT qty FROM v;", send])
    assert mnt.finished("send")["state"] == "failed" and not list((tmp_path / "out").iterdir())
    done = rowfs("status", mnt.root, "send", text=True)
    assert done.returncode == 1 and "view 'above' failed: view 'v' failed: expect unique" in done.stderr
    assert [json.loads(line)["name"] for line in (mnt / "log").read_text().splitlines()] == ["v", "above", "send"]
    assert "'above' failed" in mnt.log.read_text() and "3.0" not in mnt.log.read_text().replace(str(tmp_path), "")


@pytest.mark.parametrize("null", ["      ", "NULL", "n/a"])
def test_whatever_is_null_among_numbers_is_null_to_not_null(run, null):
    assert "1 row has a null" in run.error(view({"not_null": "qty"}), {"t.csv": f"id,qty\n1,5\n2,{null}\n3,7\n"})


@pytest.mark.engine
@pytest.mark.parametrize("simd", SIMD_LEVELS)
def test_a_lone_null_is_found_wherever_it_stands(run, simd):
    spec = {"name": "v", "dedup": {"from": {"name": "t", "header": True}}, "expect": {"not_null": ["a", "b"]}}
    for length in (1, 59, 60, 61, 62, 63, 124, 125):
        first = "x" * length + ",y\n"
        for rows in (first + ",z\n", first + "z,\n", ",z\n" + first):
            assert "1 row has a null" in run.error(spec, {"t.csv": "a,b\n" + rows}, simd=simd), rows
    assert run(spec, {"t.csv": 'a,b\nx,",,"\n'}, simd=simd) == 'a,b\nx,",,"\n'
