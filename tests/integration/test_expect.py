"""Expectations fail a view with its first offending rows, and change nothing when they hold."""

import pytest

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
