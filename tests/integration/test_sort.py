"""The kind `sort` and the keys that it orders by: examples first, then seeded comparisons with Python's sort."""

import datetime
import random
import re
from decimal import Decimal

import pytest
from driver import SIMD_LEVELS

pytestmark = pytest.mark.engine


def sort(by=None, source="t", limit=None, select=None, **more):
    body = {"from": source} | ({"by": by} if by else {}) | more
    extras = {"limit": limit, "select": select}
    return {"name": "v", "sort": body} | {key: value for key, value in extras.items() if value is not None}


def cell(value):
    return '"' + value.replace('"', '""') + '"' if re.search('[,"\r\n]', value) else value


def table(header, rows):
    return "".join(",".join(map(cell, row)) + "\n" for row in [header, *rows])


def ordered(run, values, **options):
    """The values in the order that a sort with these key options gives them."""
    rows = [(value, str(place)) for place, value in enumerate(values)]
    spec = sort({"column": "k"} | options, {"name": "t", "header": True, "delimiter": ","}, select=["n"])
    return [values[int(place)] for place in run(spec, {"t.csv": table(["k", "n"], rows)}).split()[1:]]


@pytest.mark.parametrize(
    "expected, options",
    [
        (["-1e30", "-10", "-9.5", "-1e-30", "0", "1e-30", "1e-17", "0.5", "9", "10", "1e18", "1.5e18"], {}),
        (["0.1", "0.10000000000000000000000001", "0.1000000000000000000000001", "0.2"], {}),
        (["9007199254740992", "9007199254740993", "9223372036854775807"], {}),
        (["9" * 29, "1" + "0" * 29, "1" + "0" * 28 + "1"], {}),
        (["999.5", "1,000.25", "12,000", "1,000,000"], {}),
        (["007", "9", "010", "100", "-", "n.a."], {}),
        (["10", "9", "apple", "fig", "pear"], {}),
        (["10", "100", "9"], {"as": "text"}),
        (["9", "10", "apple", "fig", "pear"], {"as": "number"}),
        (["part-", "part-2", "part-10", "part-10a", "part-11", "part-" + "1" * 300, "parts"], {"as": "natural"}),
        (["Zebra", "apple", "Émile"], {}),
        (["apple", "STRASSE 1", "Straße 2", "strasse 3", "Zebra", "émile", "Évian"], {"ignore_case": True}),
        (["a  ", "\u00a0b", "  c"], {"trim": True}),
        (["a", "a\x01", "a b", 'a"', "a,", "ab"], {}),
        (["31 Dec 1969", "1970-01-01", "Feb 3, 1970", "2001-01-01"], {}),
        (["2020-01-01T09:00:00+09:00", "2020-01-01T00:00:00.5Z", "2019-12-31T20:00:00-05:00"], {}),
    ],
)
def test_values_order_by_what_they_mean(run, expected, options):
    shuffled = random.Random(1).sample(expected, len(expected))
    assert ordered(run, shuffled, **options) == expected
    assert ordered(run, shuffled, desc=True, **options) == expected[::-1]


def test_equal_values_keep_their_order_and_spelling(run):
    assert ordered(run, ["4.0", "-0.0", "4", "0", "40e-1", "+4"]) == ["-0.0", "0", "4.0", "4", "40e-1", "+4"]


def test_nulls_and_their_markers_stay_at_the_end_that_was_asked_for(run):
    values = ["NA", "2", "", "10", "NULL"]
    assert ordered(run, values) == ["2", "10", "NA", "", "NULL"]
    assert ordered(run, values, desc=True) == ["10", "2", "NA", "", "NULL"]
    assert ordered(run, values, nulls="first") == ["NA", "", "NULL", "2", "10"]
    assert ordered(run, ["b", "NA", "", "a"]) == ["NA", "a", "b", ""]


def test_several_inputs_are_aligned_by_name_and_each_read_in_its_own_style(run):
    files = {"a.csv": "name;qty\nAl;10,5\nBo;1.200,25\n", "b.csv": "QTY,note\n9.75,x\n10.5,y\n", "c.csv": "name\nCy\n"}
    expected = 'name,qty,note\n,9.75,x\nAl,"10,5",\n,10.5,y\nBo,"1.200,25",\nCy,,\n'
    assert run(sort("qty", ["a", "b", "c"]), files) == expected


def test_unique_keeps_the_first_row_of_each_key(run):
    files = {"t.csv": "k,n\n2,a\n1.0,b\n,c\n1,d\n,e\n2,f\n"}
    assert run(sort("k", unique=True), files) == "k,n\n1.0,b\n2,a\n,c\n"


def test_unique_whole_rows_differ_by_their_text(run):
    assert run(sort(unique=True), {"t.csv": "k\n10\n1.1\n1.10\n1.1\n9\n"}) == "k\n1.1\n1.10\n9\n10\n"


def test_a_late_value_changes_how_the_column_is_ordered(run):
    values = [str(number) for number in range(200_000, 0, -1)]
    expected = ["k", "0.5", *values[::-1], ""]
    assert run(sort("k"), {"t.csv": "\n".join(["k", *values, "0.5", ""])}).split("\n") == expected


def test_no_rows_and_a_limit_of_none(run):
    assert run(sort("k"), {"t.csv": "k,n\n"}) == "k,n\n"
    assert run(sort("k", limit=0), {"t.csv": "k,n\n1,a\n"}) == "k,n\n"


def letters(rng, alphabet, longest):
    return "".join(rng.choices(alphabet, k=rng.randint(1, longest)))


def decimal_text(rng):
    text = f"{rng.uniform(-1, 1) * rng.choice([1, 500, 1e9]):.{rng.choice([0, 1, 2, 7])}f}"
    return "0" if text == "-0" else text


# Each shape is how to draw the value for row i, and how Python is to order it.
SHAPES = {
    "integers": (lambda rng, i: str(rng.randint(-(10 ** rng.randint(1, 17)), 10 ** rng.randint(1, 17))), int),
    "rising": (lambda rng, i: str(i + rng.randrange(3)), int),
    "decimals": (lambda rng, i: decimal_text(rng), Decimal),
    "exponents": (lambda rng, i: f"{rng.randint(-(10**22), 10**22)}.{i % 7}e{rng.randint(-45, 5)}", Decimal),
    "dates": (lambda rng, i: str(datetime.date(1900, 1, 1) + datetime.timedelta(rng.randrange(70_000))), str),
    "few": (lambda rng, i: rng.choice(["north", "north-east", "south"]), str.encode),
    "one": (lambda rng, i: "same", str.encode),
    "awkward": (lambda rng, i: "x" + letters(rng, 'ab,"\n\x01é', 12), str.encode),
    "prefixes": (lambda rng, i: "x" + "/section".join(rng.choices("ab", k=rng.randint(1, 9))) + "/" * 30, str.encode),
    "staircase": (lambda rng, i: "a" * rng.randint(1, 150), str.encode),
}
SETTINGS = [
    {"threads": 1, "simd": SIMD_LEVELS[0]},
    {"threads": 4, "simd": SIMD_LEVELS[1], "memory": "1M"},
    {"threads": 3, "simd": SIMD_LEVELS[2]},
    {"threads": 2, "simd": SIMD_LEVELS[2], "memory": "1M"},
]


def oracle(rows, by, meanings, unique):
    for part, meaning in reversed(list(zip(by, meanings, strict=True))):
        field = part["column"] - 1
        nulls = [row for row in rows if not row[field]]
        values = sorted((row for row in rows if row[field]), key=lambda row: meaning(row[field]), reverse=part["desc"])
        rows = nulls + values if part["nulls"] == "first" else values + nulls
    if not unique:
        return rows
    firsts = {}
    for row in rows:
        firsts.setdefault(tuple(value and meaning(value) for value, meaning in zip(row, meanings, strict=False)), row)
    return list(firsts.values())


def key_options(rng, count):
    return [{"column": i + 1, "desc": rng.random() < 0.5, "nulls": rng.choice(["first", "last"])} for i in range(count)]


@pytest.mark.parametrize("shape", SHAPES)
def test_rows_come_as_python_sorts_them_whatever_the_settings(run, shape):
    rng = random.Random(shape)
    draws, meanings = zip(SHAPES[shape], SHAPES[rng.choice(["integers", "few", "dates"])], strict=True)
    rows = [[draw(rng, i) if rng.random() > 0.01 else "" for draw in draws] + [f"r{i}"] for i in range(25_000)]
    files = {"t.csv": table(["a", "b", "n"], rows)}
    limits = rng.sample([None, None, rng.randint(1, 60), rng.randint(2000, 9000)], 4)
    for settings, limit in zip(SETTINGS, limits, strict=True):
        by, unique = key_options(rng, rng.randint(1, 2)), rng.random() < 0.3
        expected = oracle(rows, by, meanings[: len(by)], unique)[:limit]
        found = run(sort(by, limit=limit, unique=unique), files, **settings)
        assert found.split("\n") == table(["a", "b", "n"], expected).split("\n"), (by, unique, limit, settings)
        files = None


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, i: rng.randrange(2_000_000_000),
        lambda rng, i: rng.randint(-(10 ** (i % 18)), 10 ** (i % 18)),
        lambda rng, i: rng.randint(-(10**13), 10**13) if i > 100_000 else i,
        lambda rng, i: rng.choice([7, 7, 7, -7, i % 1000, ""]),
    ],
    ids=["even", "every length", "widening", "hot values and nulls"],
)
def test_bare_integers_come_as_python_sorts_them(run, draw):
    rng = random.Random(2)
    values = [draw(rng, i) for i in range(150_000)]
    files = {"t.csv": "k,n\n" + "".join(f"{value},x\n" for value in values)}
    numbers, nulls = sorted(value for value in values if value != ""), ['""'] * values.count("")
    wishes = [(False, 120_000), (True, None), (True, None), (False, None)]
    for settings, (unique, limit) in zip(SETTINGS, wishes, strict=True):
        by = key_options(rng, 1)
        lines = list(map(str, numbers[::-1] if by[0]["desc"] else numbers))
        lines = nulls + lines if by[0]["nulls"] == "first" else lines + nulls
        expected = list(dict.fromkeys(lines) if unique else lines)[:limit]
        found = run(sort(by, limit=limit, select=["k"], unique=unique), files, **settings)
        assert found.split() == ["k", *expected], (by, settings)
        files = None


@pytest.mark.parametrize("desc", [False, True])
@pytest.mark.parametrize("shape", ["integers", "dates", "few", "awkward", "prefixes", "decimals"])
def test_the_top_rows_of_ordered_inputs_whose_prefix_changes(run, shape, desc):
    rng = random.Random(shape)
    draw, meaning = SHAPES[shape]
    values = sorted((draw(rng, 0) for _ in range(5000)), key=meaning)
    rows = [[value, "r" * 100 + str(i)] for i, value in enumerate(values)]
    files = {"t.csv": table(["k", "n"], rows), "u.csv": table(["k", "n"], [["", "null"], *rows[::-1]])}
    by = [{"column": 1, "desc": desc, "nulls": "last"}]
    for unique in (False, True):
        expected = oracle([*rows, ["", "null"], *rows[::-1]], by, [meaning], unique)[:20]
        assert run(sort(by, ["t", "u"], limit=20, unique=unique), files) == table(["k", "n"], expected)


@pytest.mark.parametrize("size, count, memory", [(110_000, 200, "1M"), (900_000, 20, "8M")])
def test_long_keys_and_more_runs_than_one_merge_can_take(run, size, count, memory):
    rng = random.Random(3)
    sizes = [size] * count + [5] * 5000
    rows = [("k" * each + letters(rng, "ab", 4), f"r{i}") for i, each in enumerate(rng.sample(sizes, len(sizes)))]
    expected = "".join(f"{n}\n" for _, n in [("", "n"), *sorted(rows, key=lambda row: row[0])])
    files = {"t.csv": "".join(f"{key},{n}\n" for key, n in [("k", "n"), *rows])}
    assert run(sort("k", select=["n"]), files, memory=memory, threads=4) == expected
