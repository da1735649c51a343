"""Map, reduce and prefix maps: their rows, their errors, and how they stand among other views."""

from random import Random

import pytest
from derived_oracle import CHAINS, EXPRESSIONS, INPUTS, compute, mapping, random_rows, reducing
from driver import SIMD_LEVELS

pytestmark = pytest.mark.engine


def table(*rows):
    return "".join(f'{{"key":{key},"value":{value}}}\n' for key, value in rows)


@pytest.mark.parametrize("specs", [*CHAINS.values(), EXPRESSIONS], ids=[*CHAINS, "expressions"])
def test_a_chain_gives_the_oracles_bytes_whatever_the_settings(run, specs):
    random = Random(specs[0]["name"])
    inputs = {name: random_rows(random, name, 9000 if name in ("people", "scores") else 70, 5000) for name in INPUTS}
    expected = compute(specs, inputs)[specs[-1]["name"]]
    assert expected
    files = {f"{name}.jsonl": text for name, text in inputs.items()}
    for threads, simd, memory in zip((1, 4, 3), SIMD_LEVELS, ("1G", "1M", "1G"), strict=True):
        assert run(specs, files, threads=threads, simd=simd, memory=memory) == expected


def test_keys_have_one_order_and_one_spelling(run):
    keys = ["false", "true", "-1e30", "-2", "1e-30", "0.5", "23", '"10"', '"2"', "[]", '["a"]', '["a",1]', "null"]
    written = table(*((key, 1) for key in reversed(keys)), ("2.30e1", 1), ('"\\u0032"', 1))
    assert run(mapping("v", "t", "Identity"), {"t.jsonl": written}) == table(*((key, 1) for key in keys))


def test_words_are_stemmed_and_stop_words_dropped(run):
    rows = run(mapping("v", "t", "TextIndex"), {"t.jsonl": table(('"The Ponies"', '"Running, and RUNS: ÉTÉ x2"'))})
    words = [("", "run"), ("", "x"), ("", "été"), ("title", "poni")]
    assert rows == table(*((f'["{place}","{word}","The Ponies"]', "null") for place, word in words))


def test_an_expression_keeps_every_digit_of_a_long_id(run):
    spec = {"map": {"from": "t", "key": "json_array(value, key)"}}
    assert run(spec, {"t.jsonl": table((10**22 + 1, 0.5))}) == table((f"[0.5,{10**22 + 1}]", 0.5))


def test_a_group_that_totals_zero_stays(run):
    spec = {"reduce": {"from": "t", "zero": 0, "add": "a + b", "out": "json_object('sum', value)"}}
    assert run(spec, {"t.jsonl": table(("[1,1]", 5), ("[1,2]", -5))}) == table(("[1]", '{"sum":0}'))


def test_a_mean_is_exact_before_it_is_rounded(run):
    rows = table(("[1,1]", "1e40"), ("[1,2]", "0.6"), ("[1,3]", "-1e40"))
    assert run(reducing("v", "t", "Average"), {"t.jsonl": rows}) == table(("[1]", "0.2"))


def test_an_empty_key_has_no_last_element(run):
    assert run(reducing("v", "t", "KeyPair", 0), {"t.jsonl": table(("[]", 1), ("[7]", 1))}) == table(("[]", "[7]"))


SALES = {"sales.csv": "id;shop;qty;zip\r\n1;north;4;007\r\n2;south;;010\r\n3;north;6;007\r\n"}


def test_any_input_has_a_key_and_a_table_is_an_input_to_any_kind(run):
    source = {"name": "sales", "key": ["shop", "id"]}
    first = '{"key":["north",1],"value":{"id":1,"shop":"north","qty":4,"zip":"007"}}\n'
    assert run(mapping("v", source, "Identity"), SALES).startswith(first)
    counts = [reducing("counts", source, "Count"), mapping("flat", "counts", "Flat")]
    assert run([*counts, "SELECT key, value * 2 AS n FROM flat ORDER BY n"]) == "key,n\nsouth,2\nnorth,4\n"
    totals = "CREATE VIEW totals AS SELECT shop AS key, sum(qty) AS value FROM sales GROUP BY shop;"
    assert run([totals, mapping("v.csv", "totals", "Wrap")]) == 'key,value\n"[""north""]",10\n"[""south""]",\n'


def test_a_subtable_is_read_by_name(run):
    files = {"people.jsonl": "", "cities.jsonl": table((1, '"Oslo"'))}
    assert run([CHAINS["join"][0], 'SELECT * FROM "living.City"'], files) == "key,value\n[1],Oslo\n"
    assert run([CHAINS["join"][0], mapping("v", "living.City", "Flat")]) == table((1, '"Oslo"'))


@pytest.mark.parametrize(
    ("spec", "third_line", "words"),
    [
        ({"act": "One"}, '{"key":3,"value":}', ["table 't'", "bad JSON"]),
        ({"act": "One"}, '{"key":3}', ["table 't', key 3", "no 'value'"]),
        ({"act": "One"}, '{"key":[{}],"value":1}', ["an object cannot be part of a key"]),
        ({"act": "Invert", "field": "a"}, '{"key":3,"value":{}}', ["table 'v', key 3", "no field 'a'"]),
        ({"act": "Index", "field": "a"}, '{"key":3,"value":7}', ["table 'v', key 3", "Index needs"]),
        ({"value": "value->'a'"}, '{"key":3,"value":"x"}', ["table 'v', key 3", "'value' failed"]),
        ({"key": "value->>'a'"}, '{"key":3,"value":{"a":1}}', ["two rows emit the key 1", "t.jsonl:1", "t.jsonl:3"]),
        ({"act": "Indx"}, "", ["unknown act 'Indx'", "Index"]),
        ({"act": "Count"}, "", ["an act for a reduce"]),
        ({"key": "random()"}, "", ["cannot use random()"]),
        ({"key": "1); SELECT (2"}, "", ["'key'"]),
    ],
)
def test_a_failure_names_the_table_the_key_and_the_line(run, spec, third_line, words):
    files = {"t.jsonl": table((1, '{"a":1}'), (2, '{"a":2}')) + third_line + "\n"}
    message = run.error({"name": "v", "map": {"from": "t"} | spec}, files)
    assert [word for word in words if word not in message] == [], message
    assert ("t.jsonl, line 3" in message) == bool(third_line)


def test_simplify_refuses_two_rows(run):
    message = run.error(reducing("v", "t", "Simplify"), {"t.jsonl": table(("[1,1]", 1), ("[1,2]", 1))})
    assert "key [1,2]" in message and "[1,1]" in message and "t.jsonl, line 2" in message
