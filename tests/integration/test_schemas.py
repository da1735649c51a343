"""The JSON Schemas and the parser agree: on each object's keys, on each choice's values, and on what a value may be.

The parser lists what it takes when it meets a key or a choice that is like none of them. Specs are only checked, and
connections only declared, so no server is ever asked.
"""

import contextlib
import re
import socket
import sqlite3

import pytest
from driver import ROOT, rowfs, source_of, spec_text, write_files
from jsonschema import Draft202012Validator
from schemas import CONFIG, FILES, SPEC, definition, flattened, validator

pytestmark = pytest.mark.unsanitized  # it starts the program some thousands of times
DATA = {"people.csv": "id,name,gone\n1,Ann,no\n", "teams.csv": "id,team\n1,red\n"}
ODD_VALUES = [None, True, 1, 1.5, "", "id", [], [True], {}, {"?": 1}]


def kind(name, body, **others):
    return lambda keys: {"name": "v", name: body | keys} | others


def beside(spec):
    return lambda keys: {"name": "v"} | spec | keys


def under(key, spec):
    return lambda keys: {"name": "v", key: keys} | spec


def export(**body):
    return kind("export", {"from": "people"} | body)


def connection(**settings):
    return lambda keys: {"connections": {"c": settings | keys}}


PEOPLE = {"name": "people", "key": "id"}
MEMBERS = {"name": "members", "prefix": {"name": "team", "size": 1}, "map": {"from": PEOPLE, "act": "Wrap"}}
SPARK = {"home": "spark", "master": "local", "staging": "/srv/staging"}
KINDS = {
    "map": {"from": PEOPLE, "act": "Identity"},
    "reduce": {"from": PEOPLE, "act": "Count"},
    "join": {"from": ["people", "teams"], "on": "id"},
    "sort": {"from": "people"},
    "dedup": {"from": "people"},
    "merge": {"from": "people", "key": "id"},
    "sql": {"query": "SELECT id FROM people"},
    "import": {"from": "shop", "table": "orders", "split_by": "id"},
    "export": {"from": "people", "to": "shop", "table": "staff"},
}
# For each object in the schemas, the settings in which it can stand. Each lays keys over a good one.
SPEC_PLACES = {name: [kind(name, body)] for name, body in KINDS.items()} | {
    "spec": [beside({name: body}) for name, body in KINDS.items()],
    "drop": [lambda keys: {"drop": "roll"} | keys],
    "cancel": [lambda keys: {"cancel": "roll"} | keys],
    "refresh": [lambda keys: {"refresh": "roll"} | keys],
    "sql": [kind("sql", KINDS["sql"]), kind("sql", {"query": "SELECT ?", "params": [1]})],
    "map": [
        kind("map", KINDS["map"]),
        kind("map", {"from": PEOPLE, "act": "Index", "field": "id"}),
        kind("map", {"from": PEOPLE, "where": "key > 1"}),
        kind("map", {"from": "members", "act2": "Combine", "fromprefix": "team"}),
    ],
    "prefix": [lambda keys: {"name": "v", "map": KINDS["map"], "prefix": MEMBERS["prefix"] | keys}],
    "reduce": [kind("reduce", KINDS["reduce"]), kind("reduce", {"from": PEOPLE, "zero": 0, "add": "a + 1"})],
    "table_object": [
        lambda keys, entry=entry: {"name": "v", "map": {"from": entry | keys, "act": "One"}}
        for entry in (PEOPLE, PEOPLE | {"widths": [2], "key": 1})
    ],
    "import": [
        kind("import", KINDS["import"]),
        kind("import", {"from": "shop", "query": "SELECT ? AS id", "params": [1]}),
    ],
    "export": [
        export(to="shop", table="staff"),
        export(to="shop", table="staff", mode="upsert", key="id"),
        export(to="out", path="staff.csv"),
        export(to="hive", table="staff", clustered_by="id", buckets=2),
        export(to="oracle", table="staff", via="out", directory="/srv/incoming"),
        export(to="crm", table="Contact", columns=["Id", "Name", "Gone"]),
    ],
    "output": [under("output", {"name": name, "sort": KINDS["sort"]}) for name in ("v", "v.jsonl", "v.avro", "v.seq")],
    "expect": [under("expect", {"join": KINDS["join"]})],
    "input_object": [
        lambda keys, entry=entry: {"name": "v", "sort": {"from": entry | keys}}
        for entry in ({"name": "people"}, {"name": "people", "widths": [2]})
    ],
    "key_options": [lambda keys: {"name": "v", "dedup": {"from": "people", "key": {"column": "id"} | keys}}],
    "order_options": [lambda keys: {"name": "v", "sort": {"from": "people", "by": {"column": "id"} | keys}}],
}
CONFIG_PLACES = {
    "configuration": [lambda keys: {"source": "data"} | keys],
    "spark": [lambda keys: {"source": "data", "spark": SPARK | keys}],
    "dataset": [
        lambda keys, entry=entry: {"datasets": {"d": {"path": "data/people.csv"} | entry | keys}}
        for entry in ({}, {"widths": [2]})
    ],
    "connection": [
        connection(url="file:out", type="hive"),
        connection(url="odbc:DSN=none"),
        *(connection(url=f"{scheme}://db.example") for scheme in ("postgresql", "mysql", "ftp", "sftp", "https")),
    ],
}
PLACES = SPEC_PLACES | CONFIG_PLACES


class Parser:
    """complaint(document) is rowfs's message, or None if it takes the document."""

    def __init__(self, name, complaint):
        self.settings, self.complaint = PLACES[name], complaint
        self.schema = validator(SPEC if name in SPEC_PLACES else CONFIG)
        self.properties = flattened(CONFIG if name == "configuration" else definition(name))["properties"]
        self.keys = [self.listed(setting({"?": 1})) for setting in self.settings]

    def listed(self, document):
        return set(re.search(r"it takes (?:one of )?(.*)", self.complaint(document)).group(1).split(", "))

    def documents(self, key, value):
        """The key with this value, wherever the parser takes the key."""
        return (setting({key: value}) for setting, keys in zip(self.settings, self.keys, strict=True) if key in keys)


@pytest.fixture
def check_spec(mount, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.execute("CREATE TABLE orders (id INTEGER)")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        connections = {
            "shop": {"url": "sqlite:shop.db"},
            "out": {"url": "file:out"},
            "hive": {"url": "file:out", "type": "hive"},
            "oracle": {"url": "odbc:DSN=none", "type": "oracle"},
            "crm": {"url": f"https://127.0.0.1:{silent.getsockname()[1]}", "client_id": "x", "password_env": "PATH"},
        }
        mnt = mount(
            DATA, {"source": "data", "connections": connections, "views": ["CREATE VIEW roll AS SELECT 1", MEMBERS]}
        )
        yield lambda spec: rowfs("submit", mnt.root, "--check", spec_text(spec), text=True).stderr or None


@pytest.fixture
def check_config(data):
    write_files(data, DATA)
    env = {"XDG_CACHE_HOME": str(data.parent / "cache")}

    def check(config):
        spec = {"engine": "spark", "sort": KINDS["sort"]} if "spark" in config else "SELECT 1"
        message = rowfs("run", source_of(data, config), spec_text(spec), env=env, text=True).stderr
        return None if "/bin/spark-sql" in message else message or None  # the settings were taken, and it is not there

    return check


@pytest.fixture(params=PLACES)
def parser(request):
    check = request.getfixturevalue("check_spec" if request.param in SPEC_PLACES else "check_config")
    return Parser(request.param, check)


def test_the_schemas_are_sound_and_every_object_in_them_is_tried():
    for schema in FILES.values():
        Draft202012Validator.check_schema(schema)
    objects = {name for schema in FILES.values() for name, entry in schema["$defs"].items() if "properties" in entry}
    assert objects - PLACES.keys() == {"dataset_options"}, "which two others take in"


def test_both_have_the_same_keys_and_choices(parser):
    assert set().union(*parser.keys) == parser.properties.keys()
    for setting in parser.settings:
        assert parser.schema.is_valid(setting({})) and not parser.schema.is_valid(setting({"?": 1}))
        assert parser.complaint(setting({})) is None
    formats = set(re.search(r"reads: (.*)", rowfs("--version", text=True).stdout).group(1).split())
    for key, entry in parser.properties.items():
        if choices := flattened(entry).get("enum"):
            taken = formats if key == "format" else set().union(*map(parser.listed, parser.documents(key, "?")))
            assert taken == set(choices), key


def bounds(entry, beyond):
    return [entry[word] + sign * beyond for word, sign in (("minimum", -1), ("maximum", 1)) if word in entry]


def test_the_parser_takes_the_values_that_the_schema_offers(parser):
    refused = []
    for key, entry in parser.properties.items():
        entry = flattened(entry)
        values = entry.get("examples") or ([True, False] if entry.get("type") == "boolean" else bounds(entry, 0))
        for value in values:
            documents = filter(parser.schema.is_valid, parser.documents(key, value))
            if all(map(parser.complaint, documents)):
                refused.append((key, value))
    assert refused == []


def test_the_parser_refuses_the_values_that_the_schema_does(parser):
    taken = []
    for key, entry in parser.properties.items():
        for value in ODD_VALUES + bounds(flattened(entry), 1):
            document = next(parser.documents(key, value))
            if not parser.schema.is_valid(document) and not parser.complaint(document):
                taken.append((key, value))
    assert taken == []


def test_the_man_page_names_every_key():
    page = (ROOT / "docs/man/rowfs-spec.5.scd").read_text()
    objects = [CONFIG, *SPEC["$defs"].values(), *CONFIG["$defs"].values()]
    assert {key for entry in objects for key in entry.get("properties", {}) if f"*{key}*" not in page} == set()
