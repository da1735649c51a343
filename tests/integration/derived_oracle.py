"""Derived tables in plain Python, from their definitions alone, and random key/value tables to try them on.

A table is a dict from a key's place in the order to the key and the value. Numbers are kept as written.
"""

import json
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction


class Number(str):
    pass


def parse(text):
    return json.loads(text, parse_int=Number, parse_float=Number)


def show(value):
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, list):
        return f"[{','.join(map(show, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{show(name)}:{show(member)}" for name, member in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def as_key(value):
    if isinstance(value, Number):
        text = format(Decimal(value), "f")
        return Number((text.rstrip("0").rstrip(".") if "." in text else text) if Decimal(value) else "0")
    return [as_key(item) for item in value] if isinstance(value, list) else value


def place(key):
    if isinstance(key, bool):
        return 0, key
    if isinstance(key, Number):
        return 1, Fraction(Decimal(key))
    if isinstance(key, str):
        return 2, key.encode()
    return (4,) if key is None else (3, tuple(map(place, key)))


def read(text):
    table = {}
    for row in map(parse, filter(str.strip, text.split("\n"))):
        table.pop(place(row["key"]), None)
        if not row.get("deleted"):
            table[place(row["key"])] = as_key(row["key"]), row["value"]
    return table


def lines(table):
    return "".join(show({"key": key, "value": value}) + "\n" for _, (key, value) in sorted(table.items()))


def traverse(key, value, _, targets):
    if place(key[0]) != place(key[-1]):
        yield from (([target, *key], value) for target in targets if place(target) not in map(place, key[:-1]))


def only_member(value):
    return next(iter(value.values())) if isinstance(value, dict) else value


MAPS = {
    "Identity": lambda k, v, f: [(k, v)],
    "One": lambda k, v, f: [(k, Number(1))],
    "Both": lambda k, v, f: [(k, [k, v])],
    "Index": lambda k, v, f: [([v[f], k], None)] if v and v.get(f) is not None else [],
    "Invert": lambda k, v, f: [([v[f] if f else only_member(v), k], None)],
    "Wrap": lambda k, v, f: [([k], v)],
    "Flat": lambda k, v, f: [(k[0], v)],
    "InvertKey": lambda k, v, f: [([k[1], k[0]], v)],
    "Reverse": lambda k, v, f: [(k[::-1] if isinstance(k, list) else k, v)],
    "Route": lambda k, v, f: [([k[0], k[-1], k[1:-1]], v)],
    "Cycle": lambda k, v, f: [(k, v)] if place(k[0]) == place(k[-1]) == min(map(place, k)) else [],
    "Combine": lambda k, v, f, pv: [([k[1], k[0]], {f: pv})],
    "Join2": lambda k, v, f, pv: [(k, v | pv)],
    "Traverse2": traverse,
    # Expressions, by their text.
    "json_array(item, key)": lambda k, v, f: [([tag, k], v["n"]) for tag in v["tags"] if v["n"] != "3"],
}


def mean(rows):
    return Number(repr(float(sum(Fraction(Decimal(value)) for _, value in rows) / len(rows))))


REDUCES = {
    "Count": lambda rows: Number(len(rows)),
    "Average": mean,
    "KeyPair": lambda rows: [last for _, last in sorted({place(key[-1]): key[-1] for key, _ in rows}.items())],
    "Simplify": lambda rows: rows[0][1],
    "a + b": lambda rows: Number(sum(int(value) for _, value in rows)),
    "max(a, b)": lambda rows: Number(max(int(value) for _, value in rows)),
}


def head(key, size):
    return key[:size] if isinstance(key, list) and len(key) >= size else None


def apply_map(rule, tables, sizes):
    act, prefix = MAPS[rule.get("act") or rule.get("act2") or rule["key"]], rule.get("fromprefix")
    for key, value in tables[rule["from"]].values():
        if not prefix:
            yield from act(key, value, rule.get("field"))
        elif partner := tables[name := f"{rule['from']}.{prefix}"].get(place(head(key, sizes[name]))):
            yield from act(key, value, rule.get("field", prefix.lower()), partner[1])


def compute(specs, inputs):
    """The text of each view, given the text of each input."""
    tables, sizes = {name: read(text) for name, text in inputs.items()}, {}
    for spec in specs:
        name = spec["name"]
        table = tables[name] = {}
        if prefix := spec.get("prefix"):
            tables[f"{name}.{prefix['name']}"], sizes[f"{name}.{prefix['name']}"] = {}, prefix["size"]
        for rule in [spec["map"]] if isinstance(spec.get("map"), dict) else spec.get("map", []):
            target = tables[f"{name}.{rule['toprefix']}"] if "toprefix" in rule else table
            target.update({place(key): (as_key(key), value) for key, value in apply_map(rule, tables, sizes)})
        if reduce := spec.get("reduce"):
            groups, size = defaultdict(list), reduce.get("size", 1)
            for _, (key, value) in sorted(tables[reduce["from"]].items()):
                if head(key, size) is not None:
                    groups[place(key[:size])].append((key, value))
            for where, rows in groups.items():
                table[where] = rows[0][0][:size], REDUCES[reduce.get("act") or reduce["add"]](rows)
    return {spec["name"]: lines(tables[spec["name"]]) for spec in specs}


ODD_KEYS = ["4.0", "40e-1", "-0", "-2", "-2.50", "0.001", "1e3", "12345678901234567890123", "true", "false", "null"]
ODD_KEYS += [
    '"10"',
    '"2"',
    '""',
    '"é"',
    '"\\u00e9x"',
    '"😀"',
    '"\uffff"',
    '"a\\"\\n\\u0000"',
    '"[1,2]"',
    "[]",
    '[1, ["a"]]',
]


def random_rows(random, name, count, keys):
    """Lines for one of the inputs of CHAINS, with about so many different keys."""

    def some(most):
        return random.choice(ODD_KEYS) if random.random() < 0.15 else str(random.randrange(most))

    def person():
        tags = [random.choice(['"red"', '"b,\\"c\\""', "7"]) for _ in range(random.randrange(4))]
        city = random.choice([some(8), some(8), "null"])
        return f'{{"tags": [{", ".join(tags)}], "x":{{"city":[1.50]}}, "city":{city}, "n":{random.randrange(-9, 99)}}}'

    key, value = {
        "people": (lambda: some(keys), person),
        "cities": (lambda: some(8), lambda: f'{{"name":"c\\u0069ty {random.randrange(99)}","n":1.10}}'),
        "edges": (lambda: f"[{some(7)},{some(7)}]", lambda: "null"),
        "scores": (
            lambda: random.choice([f"[{some(5)},{some(3)},{some(keys)}]"] * 9 + ["[1]", "5"]),
            lambda: random.choice([str(random.randrange(9)), repr(1 + random.random()), "0.10", "25e-1"]),
        ),
    }[name]
    rests = ('"deleted":true' if random.random() < 0.2 else f'"value":{value()}' for _ in range(count))
    return "".join(f'{{"key":{key()},{rest}}}\n' for rest in rests)


def mapping(name, source, act, **more):
    return {"name": name, "map": {"from": source, "act2" if "fromprefix" in more else "act": act} | more}


def reducing(name, source, act, size=1):
    return {"name": name, "reduce": {"from": source, "act": act, "size": size}}


def paired(name, rule, subtable, partner):
    return {"name": name, "prefix": {"name": subtable, "size": 1}, "map": [rule, partner | {"toprefix": subtable}]}


INPUTS = ["people", "cities", "edges", "scores"]
CITIES, TARGETS = {"from": "cities", "act": "Wrap"}, {"from": "targets", "act": "Identity"}
CHAINS = {
    "index": [mapping("by_city", "people", "Index", field="city"), reducing("count", "by_city", "Count")],
    "join": [
        paired("living", {"from": "people", "act": "Invert", "field": "city"}, "City", CITIES),
        mapping("combined", "living", "Combine", fromprefix="City"),
        reducing("single", "combined", "Simplify"),
        mapping("flat", "single", "Flat"),
        mapping("both", "flat", "Both"),
    ],
    "members": [
        paired("wrapped", {"from": "people", "act": "Wrap"}, "Same", CITIES),
        mapping("joined", "wrapped", "Join2", fromprefix="Same"),
    ],
    "paths": [
        reducing("targets", "edges", "KeyPair"),
        paired("one_step", {"from": "edges", "act": "InvertKey"}, "Next", TARGETS),
        paired("two_steps", {"from": "one_step", "act2": "Traverse2", "fromprefix": "Next"}, "Next", TARGETS),
        mapping("three_steps", "two_steps", "Traverse2", fromprefix="Next"),
        mapping("forwards", "three_steps", "Reverse"),
        {"name": "routes", "map": [{"from": "forwards", "act": "Route"}, {"from": "forwards", "act": "Cycle"}]},
    ],
    "means": [reducing("means", "scores", "Average", 2), mapping("turned", "means", "Reverse")],
    "lasts": [mapping("ones", "scores", "One"), reducing("lasts", "ones", "KeyPair", 0)],
}
EACH_TAG = {
    "each": "value->'tags'",
    "key": "json_array(item, key)",
    "value": "value->>'n'",
    "where": "value->>'n' <> 3",
}
EXPRESSIONS = [
    mapping("listed", "people", "Wrap"),
    {"name": "tagged", "map": {"from": "listed"} | EACH_TAG},
    {"name": "total", "reduce": {"from": "tagged", "zero": 0, "add": "a + b", "subtract": "a - b"}},
    {"name": "most", "reduce": {"from": "tagged", "zero": -99, "add": "max(a, b)"}},
]
