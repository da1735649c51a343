"""Reading JSON Lines and JSON."""

import gzip
import json
import random

import pytest
from driver import SIMD_LEVELS

ALL = "SELECT * FROM t"
AS_JSON = {"name": "v.jsonl", "sql": ALL}


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def test_values_keep_their_types_and_spelling(run):
    text = (
        '{"n":1.50,"s":"12","b":true,"j":{"a": [1, "x y"]},"e":"","id":123456789012345678901}\n'
        '{"e":null,"n":1E3,"s":"7","b":false,"j":[ ],"id":1}\n'
    )
    assert run(ALL, {"t.jsonl": text}) == (
        'n,s,b,j,e,id\n1.50,12,true,"{""a"":[1,""x y""]}","",123456789012345678901\n1E3,7,false,[],,1\n'
    )
    assert run(AS_JSON) == (
        '{"n":1.50,"s":"12","b":true,"j":{"a":[1,"x y"]},"e":"","id":123456789012345678901}\n'
        '{"n":1E3,"s":"7","b":false,"j":[],"e":null,"id":1}\n'
    )


def test_null_markers_among_numbers_are_null(run):
    assert run("SELECT sum(x), count(x) FROM t", {"t.jsonl": '{"x":1}\n{"x":"NaN"}\n{"x":2}\n'}).endswith("\n3,2\n")


@pytest.mark.parametrize(
    "name, text",
    [
        ("t.jsonl", '\ufeff{"a":1,"b":"x"}\r\n\r\n  {"\\u0061" : 2 , "b" : "y"}  '),
        ("t.json", '{"a":1,"b":"x"}\n{"a":2,"b":"y"}\n'),
        ("t.json", '{\n  "a": 1,\n  "b": "x"\n}\n{\n  "a": 2,\n  "b": "y"\n}\n'),
        ("t.json", '{"a":1,"b":"x"}{"a":2,"b":"y"}'),
        ("t.json", '\n[\n {"a":1,"b":"x"} ,\n {"a":2,"b":"y"}\n]\n\n'),
        ("t.jsonl", '[{"a":1,"b":"x"},{"a":2,"b":"y"}]'),
        ("t.jsonl", '{"a":1,"b":"x"}\r{"a":2,"b":"y"}\r'),
        ("t.txt", '{"a":1,"b":"x"}\n{"a":2,"b":"y"}\n'),
        ("t/part-0", '[{"a":1,"b":"x"},{"a":2,"b":"y"}]'),
        ("t.json.gz", gzip.compress(b'[{"a":1,"b":"x"},{"a":2,"b":"y"}]')),
        ("t.json", '[{"a":1,"b":"x"},{"a":2,"b":"y"}]'.encode("utf-16")),
    ],
)
def test_the_layout_is_told_from_the_content(run, name, text):
    assert run(ALL, {name: text}) == "a,b\n1,x\n2,y\n"


def test_empty_parts_add_nothing(run):
    assert run(ALL, {"t/0.json": "[ ]", "t/1.json": "", "t/2.json": '[{"a":1}]', "t/3.jsonl": "\n"}) == "a\n1\n"


def test_what_python_writes_for_missing_and_infinite_values_is_read(run):
    text = '{"n":1.5,"s":NaN,"x":Infinity}\n{"n":NaN,"s":"a","x":-Infinity}\n'
    assert run(ALL, {"t.jsonl": text}) == "n,s,x\n1.5,,Infinity\n,a,-Infinity\n"


@pytest.mark.parametrize(
    "later, expected",
    [
        ('{"ID":2,"\\u00c9":3}', "id,é\n1,0\n2,3\n"),
        ('{"ID":2,"id":3}', "id,é,ID\n1,0,\n3,,2\n"),
        ('{"id":2,"x":3}\n{"X":4}', "id,é,x\n1,0,\n2,,3\n,,4\n"),
    ],
)
def test_parts_are_aligned_ignoring_case_unless_an_object_has_both_spellings(run, later, expected):
    spec = {"name": "v", "dedup": {"from": "t"}}
    assert run(spec, {"t/1.jsonl": '{"id":1,"é":0}', "t/2.jsonl": later}) == expected


def test_an_array_with_no_objects_is_refused_for_that(run):
    assert "t.json, line 1: bad JSON at '[1,2]]': a row must be an object" in run.error(ALL, {"t.json": "[[1,2]]"})


BAD_ROWS = [
    (b'{"a":01}', "leading zero"),
    (b'{"a":1.}', "not a string, number"),
    (b'{"a":[NaN]}', "at 'NaN]}"),
    (b'{"a":tru}', "not a string, number"),
    (b'{"a":1,}', "key in double quotes"),
    (b'{"a" 1}', "colon"),
    (b'{"a":1 "b":2}', "comma"),
    (b'{"a":[1,]}', "not a string, number"),
    (b'{"a":[1 2]}', "comma"),
    (b'{"a":{"b":1]}', "closing bracket"),
    (b'{"a":"\\q"}', "escape"),
    (b'{"a":"\\ud800"}', "surrogate"),
    (b'{"a":"\t"}', "control character"),
    (b'{"a":"\xe9"}', "UTF-8"),
    (b'{"a":1,"a":2}', "same key twice"),
    (b"[1]", "must be an object"),
    (b"17", "must be an object"),
    (b'{"a":' + b"[" * 512 + b"]" * 512 + b"}", "512"),
]


@pytest.mark.parametrize("row, word", BAD_ROWS, ids=range(len(BAD_ROWS)))
def test_a_bad_row_is_named_or_set_aside(run, row, word):
    rows = [b'{"a":1}', b'{"a":2}', row, b'{"a":3}']
    for name, text in [("l.jsonl", b"\n".join(rows)), ("a.json", b"[" + b",\n".join(rows) + b"]")]:
        spec = {"name": "v", "sql": f"SELECT a FROM {name[0]}"}
        message = run.error(spec, {name: text})
        assert word in message and f"{name}, line 3" in message
        assert run(spec | {"on_error": "skip"}) == "a\n1\n2\n3\n"


@pytest.mark.parametrize(
    "name, text, word",
    [
        ("t.jsonl", '{"a":1}\n{"a":2', "ends too soon"),
        ("t.jsonl", '{"a":1}\n{"a":2} x', "more on the line"),
        ("t.json", '[{"a":1},\n{"a":2}', "cut off"),
        ("t.json", '[{"a":1},\n{"a":"', "ends too soon"),
        ("t.json", '[{"a":1}\n{"a":2}]', "comma"),
        ("t.json", '[{"a":1},\n]', "comma after the last item"),
        ("t.json", '[{"a":1}]\n[{"a":2}]', "more after the array"),
    ],
)
def test_a_broken_file_fails_at_its_line(run, name, text, word):
    message = run.error(ALL, {name: text})
    assert word in message and f"{name}, line 2" in message


def test_nesting_up_to_the_limit_is_read(run):
    deep = "[" * 511 + "]" * 511
    assert run(ALL, {"t.jsonl": f'{{"a":{deep}}}'}) == f"a\n{deep}\n"


def test_an_object_past_the_record_limit_is_refused(run):
    assert "limit" in run.error(ALL, {"t.json": '[{"a":"' + "x" * 3_000_000 + '"}]'}, memory="16M")


@pytest.mark.engine
def test_a_key_and_a_string_first_seen_at_the_end_count(run):
    text = '{"a":1}\n' * 300000 + '{"a":"2","late":true}\n'
    lines = run(AS_JSON, {"t.jsonl": text}, threads=3).splitlines()
    assert (len(lines), lines[0], lines[-1]) == (300001, '{"a":"1","late":null}', '{"a":"2","late":true}')


def random_value(chance, depth):
    kind = chance.randrange(6 if depth else 4)
    if kind == 0:
        return random_text(chance)
    if kind < 4:
        return [None, chance.random() < 0.5, chance.randrange(-999, 999) / 4][kind - 1]
    items = [random_value(chance, depth - 1) for _ in range(chance.randrange(4))]
    return items if kind == 4 else {random_text(chance): item for item in items}


def random_text(chance):
    return "w" + "".join(chance.choices('ab ,"\\{}[]:\n\x00é😀', k=chance.choice([0, 3, 9, 70])))


@pytest.mark.engine
@pytest.mark.parametrize("simd", SIMD_LEVELS)
def test_random_objects_read_as_python_reads_them(run, simd):
    chance = random.Random(simd)
    rows = []
    for number in range(3000):
        members = [("id", number), ("a text", random_text(chance)), ("nested", [random_value(chance, 3)])]
        rows.append(dict(members if number % 5 == 0 else chance.sample(members, chance.randrange(4))))
    expected = "".join(compact({key: row.get(key) for key in rows[0]}) + "\n" for row in rows)
    files = {
        "lines.jsonl": "\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
        "array.json": compact(rows),
        "pretty.json": json.dumps(rows, indent=2, ensure_ascii=False),
    }
    for name in files:
        spec = {"name": "v.jsonl", "sql": f"SELECT * FROM {name.split('.')[0]}"}
        assert run(spec, files, simd=simd, threads=3) == expected
    escaped = run({"name": "v.jsonl", "sql": "SELECT * FROM t"}, {"t.json": json.dumps(rows)}, simd=simd)
    assert [*map(json.loads, escaped.split("\n")[:-1])] == [*map(json.loads, expected.split("\n")[:-1])]
