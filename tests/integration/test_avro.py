"""Avro files, read and written, against Apache's Python implementation."""

import datetime
import io
import json
import random
import warnings
from decimal import Decimal

import avro.datafile
import avro.io
import avro.schema
import pytest
from driver import SHARED_DATA, needs_shared_data

ALL = "SELECT * FROM t"
AS_JSON = {"name": "v.jsonl", "sql": ALL}
AS_AVRO = {"name": "v.avro", "sql": ALL}
SYNC = b"0123456789abcdef"


def record(**fields):
    return {"type": "record", "name": "r", "fields": [{"name": name, "type": kind} for name, kind in fields.items()]}


def logical(base, name, /, **more):
    return {"type": base, "logicalType": name} | more


def pack(schema, rows, codec="null"):
    out = io.BytesIO()
    writer = avro.datafile.DataFileWriter(out, avro.io.DatumWriter(), avro.schema.parse(json.dumps(schema)), codec)
    for row in rows:
        writer.append(row)
    writer.flush()
    return out.getvalue()


def unpack(data):
    with warnings.catch_warnings(action="ignore"):  # of logical types that it does not know
        return list(avro.datafile.DataFileReader(io.BytesIO(data), avro.io.DatumReader()))


def long(value):
    out = io.BytesIO()
    avro.io.BinaryEncoder(out).write_long(value)
    return out.getvalue()


def sized(data):
    return long(len(data)) + data


def by_hand(schema, count, block):
    header = b"Obj\1" + long(1) + sized(b"avro.schema") + sized(json.dumps(schema).encode()) + long(0) + SYNC
    return header + long(count) + sized(block) + SYNC


@needs_shared_data
@pytest.mark.parametrize("twin", ["", "-deflate", "-snappy", "-zstd"])
def test_apaches_samples(run, twin):
    files = {"t.avro": (SHARED_DATA / f"avro/weather{twin}.avro").read_bytes()}
    expected = (SHARED_DATA / "avro/weather.json").read_text().splitlines()
    assert [*map(json.loads, run(AS_JSON, files).splitlines())] == [*map(json.loads, expected)]


@pytest.mark.parametrize(
    "kind, value, cell",
    [
        ("boolean", b"\1", "true"),
        ("long", long(-(2**63)), "-9223372036854775808"),
        ("float", bytes.fromhex("cdcccc3d"), "0.1"),
        ("double", bytes.fromhex("343333333333d33f"), "0.30000000000000004"),
        ("double", bytes.fromhex("000000000000f0ff"), "-Infinity"),
        ("string", sized(b""), '""'),
        ("string", sized('é, "x"'.encode()), '"é, ""x"""'),
        ("bytes", sized(b'\xff"\0'), "\\xff2200"),
        ("bytes", sized(b"\\x41"), "\\x5c783431"),
        ({"type": "fixed", "name": "f", "size": 2}, b"ok", "ok"),
        ({"type": "enum", "name": "e", "symbols": ["A", "B"]}, long(1), "B"),
        (["null", "int", "string"], long(2) + sized(b"x"), "x"),
        (logical("int", "date"), long(-1), "1969-12-31"),
        (logical("int", "time-millis"), long(3723004), "01:02:03.004"),
        (logical("long", "timestamp-micros"), long(-1), "1969-12-31T23:59:59.999999Z"),
        (logical("long", "local-timestamp-nanos"), long(86400 * 10**9), "1970-01-02 00:00:00"),
        (logical("long", "unheard-of"), long(5), "5"),
        (logical("bytes", "decimal", precision=4, scale=3), sized(b"\xfb"), "-0.005"),
        (logical("fixed", "uuid", name="u", size=16), bytes(range(16)), "00010203-0405-0607-0809-0a0b0c0d0e0f"),
        (
            {"type": "array", "items": "int"},
            long(-2) + sized(long(1) + long(2)) + long(1) + long(3) + long(0),
            '"[1,2,3]"',
        ),
        ({"type": "map", "values": "bytes"}, long(1) + sized(b"k") + sized(b"\0") + long(0), '"{""k"":""\\\\x00""}"'),
        (["null", "r"], long(1) + long(0) + long(7), '"{""x"":null,""n"":7}"'),
    ],
)
def test_each_type_has_its_text(run, kind, value, cell):
    assert run(ALL, {"t.avro": by_hand(record(x=kind, n="int"), 1, value + long(1))}) == f"x,n\n{cell},1\n"


def test_rows_that_are_not_records_are_one_column(run):
    assert run(ALL, {"t.avro": by_hand("string", 2, sized(b"a") + sized(b"b"))}) == "value\na\nb\n"


@pytest.mark.parametrize(
    "content, word",
    [
        (by_hand(record(x="int"), 1, long(1))[:-1], "cut off"),
        (by_hand(record(x="int"), 1, long(1))[:30], "cut off"),
        (by_hand(record(x="int"), 1, long(1))[:-1] + b"!", "corrupt"),
        (by_hand(record(x="int"), 2, long(1)), "corrupt"),
        (by_hand(record(x="int"), 1, long(1) + long(2)), "corrupt"),
        (by_hand(record(x="string"), 1, long(2**40)), "corrupt"),
        (by_hand(record(x=["null", "int"]), 1, long(2)), "corrupt"),
        (by_hand(record(x="null"), 2**30, b""), "corrupt"),
        (by_hand(record(x="string"), 1, sized(b"\xe9")), "UTF-8"),
        (by_hand(record(x=logical("int", "date")), 1, long(2**30)), "out of range"),
        (by_hand(record(x={"type": "array", "items": "null"}), 1, long(2**60) + long(0)), "limit"),
        (by_hand(record(x="r"), 1, b""), "512"),
        (by_hand(record(x="nothing"), 1, b""), "unknown type 'nothing'"),
        (by_hand(record() | {"fields": [{"name": "x", "type": "string", "holdsJson": True}]}, 1, sized(b"1}")), "JSON"),
        (b"a,b\n1,2\n", "not in the format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(run, content, word):
    message = run.error(ALL, {"t.avro": content})
    assert word in message and "t.avro" in message


@pytest.fixture(scope="module")
def typed():
    chance = random.Random(1)
    schema = record(
        id="long",
        text=["null", "string"],
        real="double",
        raw="bytes",
        flag="boolean",
        day=logical("int", "date"),
        seen=logical("long", "timestamp-micros"),
        money=logical("bytes", "decimal", precision=27, scale=2),
    )
    epoch = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
    return schema, [
        {
            "id": chance.getrandbits(64) - 2**63,
            "text": chance.choice([None, "", 'a,"b"\n', "😀" * 120, "NA"]),
            "real": chance.choice([chance.random() * 10.0 ** chance.randrange(-300, 300), round(chance.random(), 3)]),
            "raw": chance.randbytes(chance.randrange(9)),
            "flag": chance.random() < 0.5,
            "day": datetime.date.fromordinal(chance.randrange(1, 3_000_000)),
            "seen": epoch + datetime.timedelta(microseconds=chance.getrandbits(52)),
            "money": Decimal(chance.randrange(-(10**26), 10**26) >> chance.randrange(90)).scaleb(-2),
        }
        for _ in range(2500)
    ]


@pytest.mark.engine
@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2"])
def test_a_round_trip_changes_no_value(run, typed, codec):
    spec = AS_AVRO | {"output": {"codec": codec}}
    written = run.bytes(spec, {"t.avro": pack(*typed, codec)}, threads=3)
    assert unpack(written) == typed[1]
    assert run.bytes(spec, {"t.avro": written}, threads=1) == written


def test_xz_and_nested_values_and_odd_names_come_back(run):
    text = '{"a b":{"k":[1]},"a_b":"","1é":null}\n'
    written = run.bytes({"name": "v.avro", "sql": "SELECT * FROM j", "output": {"codec": "xz"}}, {"j.jsonl": text})
    assert run(AS_JSON, {"t.avro": written}) == text
    written = run.bytes({"name": "v.avro", "sql": "SELECT * FROM j"})
    assert unpack(written) == [{"a_b": '{"k":[1]}', "a_b_2": "", "_1_": None}]


def test_nan_from_a_typed_source_stays_nan(run):
    written = run.bytes(AS_AVRO, {"t.avro": pack(record(x="double"), [{"x": float("nan")}, {"x": 1.5}])})
    assert [str(row["x"]) for row in unpack(written)] == ["nan", "1.5"]


def test_text_is_written_with_its_types(run):
    text = "n;price;long;zip;day;or\n1;1.200,5;0,5;07;31.12.20;03/04/2021\nNA;;0,12345678901234567890;8;;04/03/2021\n"
    day = datetime.date(2020, 12, 31)
    assert unpack(run.bytes(AS_AVRO, {"t.csv": text})) == [
        {"n": 1, "price": 1200.5, "long": 0.5, "zip": "07", "day": day, "or": "03/04/2021"},
        {"n": None, "price": None, "long": "0.12345678901234567890", "zip": "8", "day": None, "or": "04/03/2021"},
    ]


def test_each_part_is_a_whole_file(mount):
    mnt = mount({"t.csv": "n\n" + "".join(f"{n}\n" for n in range(100, 400))})
    mnt.submit(AS_AVRO | {"output": {"parts": 3}})
    parts = [unpack(path.read_bytes()) for path in sorted((mnt / "views/v").iterdir())]
    assert parts == [[{"n": n} for n in range(start, start + 100)] for start in (100, 200, 300)]
