"""The text formats that views are written in, with their options, parts and previews."""

import csv
import gzip
import io
import json
import random
import subprocess

import pytest
from driver import SIMD_LEVELS

PIECES = ["a", "bc", "é", " ", ",", ";", "\t", "|", '"', "\n", "\r", "\\", "\x01", "😀"]


def view(name, **output):
    return {"name": name, "sql": "SELECT * FROM t"} | ({"output": output} if output else {})


def as_csv(rows, delimiter=",", end="\n"):
    def cell(value):
        return '"' + value.replace('"', '""') + '"' if set(value) & set(delimiter + '"\r\n') else value

    return "".join(
        (delimiter.join(map(cell, row)) if any(row) else '""' + delimiter * (len(row) - 1)) + end for row in rows
    )


@pytest.fixture(scope="module")
def rows():
    """Long stretches of plain rows between awkward ones, so that chunks take each of the writers' paths."""
    chance = random.Random(1)
    made = [["id", "text", "more"]]
    for number in range(30000):
        awkward = number // 6000 % 2
        words = ["x" + "".join(chance.choices(PIECES if awkward else "abcdef", k=chance.randrange(20))) for _ in "12"]
        made.append(["", "", ""] if number % 7001 == 7000 else [str(number), words[0], words[1] * (number % 3)])
    return made


@pytest.mark.engine
@pytest.mark.parametrize("simd", SIMD_LEVELS)
@pytest.mark.parametrize("delimiter, crlf", [(",", False), (",", True), ("\t", False), (";", True)])
def test_values_are_quoted_only_where_the_delimiter_needs_it(run, rows, simd, delimiter, crlf):
    written = run(view("v", delimiter=delimiter, crlf=crlf), {"t.csv": as_csv(rows)}, simd=simd, threads=3)
    assert written == as_csv(rows, delimiter, "\r\n" if crlf else "\n")


@pytest.mark.engine
@pytest.mark.parametrize("simd", SIMD_LEVELS)
def test_json_holds_every_value(run, rows, simd):
    expected = [{"id": int(a) if a else None, "text": b or None, "more": c or None} for a, b, c in rows[1:]]
    lines = [json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in expected]
    assert run(view("v.jsonl"), {"t.csv": as_csv(rows)}, simd=simd, threads=3) == "\n".join(lines) + "\n"
    assert run(view("v.json"), simd=simd, threads=3) == "[\n" + ",\n".join(lines) + "\n]\n"


def unzstd(data):
    return subprocess.run(["zstd", "-d"], input=data, capture_output=True, check=True).stdout


@pytest.mark.engine
@pytest.mark.parametrize("extension, decompress", [("gz", gzip.decompress), ("zst", unzstd)])
def test_compressed_bytes_do_not_depend_on_threads_or_chunks(run, rows, extension, decompress):
    whole = run.bytes(view(f"v.csv.{extension}"), {"t.csv": as_csv(rows)}, threads=1)
    assert decompress(whole).decode() == as_csv(rows)
    pieces = {f"u/{start}.csv": as_csv(rows[:1] + rows[start : start + 4321]) for start in range(1, len(rows), 4321)}
    assert run.bytes({"name": f"v.csv.{extension}", "sql": "SELECT * FROM u"}, pieces, threads=4, memory="16M") == whole
    assert decompress(run.bytes({"name": f"v.jsonl.{extension}", "sql": "SELECT * FROM t WHERE id < 0"})) == b""


@pytest.mark.engine
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "gb18030"])
def test_an_encoding_has_at_most_one_mark(run, rows, encoding):
    written = run.bytes(view("v", encoding=encoding.replace("-be", "be")), {"t.csv": as_csv(rows)}, threads=3)
    assert written == as_csv(rows).encode(encoding)


def test_a_character_that_the_encoding_lacks_fails_the_view(run):
    message = run.error(view("v", encoding="windows-1252"), {"t.csv": "a,b\n" + "é,1\n" * 200000 + "Ж,2\n"})
    assert "'Ж' (U+0416)" in message


@pytest.mark.parametrize(
    "name, output, expected",
    [
        ("v.tsv", {}, 'a\t=b\nx,y\t-3\n=1+1\t"p\tq"\n@z|\t\n'),
        ("v", {"header": False, "delimiter": "||"}, 'x,y||-3\n=1+1||p\tq\n"@z|"||\n'),
        ("v", {"excel": True}, "\ufeffa,'=b\r\n\"x,y\",-3\r\n'=1+1,p\tq\r\n'@z|,\r\n"),
    ],
)
def test_output_options(run, name, output, expected):
    assert run(view(name, **output), {"t.csv": 'a,=b\n"x,y",-3\n=1+1,p\tq\n@z|,\n'}) == expected


@pytest.mark.parametrize(
    "encoding, start", [("utf-16", b"\xff\xfea\0"), ("utf-16le", b"\xff\xfea\0"), ("latin1", b"a,")]
)
def test_excel_has_a_mark_if_the_encoding_has_one(run, encoding, start):
    assert run.bytes(view("v", excel=True, encoding=encoding), {"t.csv": "a,b\n1,2\n"}).startswith(start)


def test_columns_without_names_have_a_header_only_on_request(run):
    assert run(view("v"), {"t.csv": "1,2\n3,4\n"}) == "1,2\n3,4\n"
    assert run(view("v", header=True)) == "c1,c2\n1,2\n3,4\n"


def test_json_keys_are_distinct_and_an_empty_array_is_valid(run):
    assert run({"name": "v.jsonl", "sql": "SELECT a, a FROM t"}, {"t.csv": "a,b\n1,2\n"}) == '{"a":1,"a_2":1}\n'
    assert json.loads(run({"name": "v.json", "sql": "SELECT * FROM t WHERE a > 1"})) == []


@pytest.mark.parametrize(
    "name, output, word",
    [
        ("v", {"delimiter": '"'}, "delimiter"),
        ("v", {"delimeter": ";"}, "did you mean 'delimiter'"),
        ("v", {"encoding": "ascii//TRANSLIT"}, "encoding"),
        ("v", {"header": "all"}, "each"),
        ("v", {"parts": 0}, "parts"),
        ("v.json", {"excel": True}, "excel"),
        ("v.avro", {"codec": "lzo"}, "snappy"),
    ],
)
def test_bad_output_options_are_refused(run, name, output, word):
    assert word in run.error(view(name, **output), {"t.csv": "a,b\n1,2\n"})


def parts_of(mnt, spec):
    mnt.submit(spec)
    return [path.read_bytes() for path in sorted((mnt / "views" / spec["name"].split(".")[0]).iterdir())]


def test_parts_are_whole_rows_of_near_equal_size(mount, rows):
    mnt = mount({"t.csv": as_csv(rows)}, threads=3)
    parts = parts_of(mnt, view("plain", parts=7))
    assert b"".join(parts).decode() == as_csv(rows)
    assert len(parts) == 7 and max(map(len, parts)) - min(map(len, parts)) < 200
    assert [row for part in parts for row in csv.reader(io.StringIO(part.decode(), newline=""))] == rows

    packed = parts_of(mnt, view("packed.csv.gz", parts=3))
    assert b"".join(map(gzip.decompress, packed)).decode() == as_csv(rows)
    headed = parts_of(mnt, view("headed", parts=3, header="each"))
    assert all(part.startswith(b"id,text,more\n") for part in headed)
    assert b"".join(part.split(b"\n", 1)[1] for part in headed).decode() == as_csv(rows[1:])

    lines = parts_of(mnt, view("lines.jsonl", parts=5))
    arrays = parts_of(mnt, view("arrays.json", parts=4))
    objects = [json.loads(line) for part in lines for line in part.split(b"\n")[:-1]]
    assert len(objects) == len(rows) - 1 and [row for part in arrays for row in json.loads(part)] == objects


def test_more_parts_than_rows_leaves_some_empty(mount):
    mnt = mount({"t.csv": "a,b\n1,2\n3,4\n"})
    assert parts_of(mnt, view("two", parts=2)) == [b"a,b\n1,2\n", b"3,4\n"]
    assert sorted(parts_of(mnt, view("four", parts=4, header=False))) == [b"", b"", b"1,2\n", b"3,4\n"]
    assert sorted(map(json.loads, parts_of(mnt, view("three.json", parts=3))), key=str) == [
        [],
        [{"a": 1, "b": 2}],
        [{"a": 3, "b": 4}],
    ]


def test_a_view_over_a_row_of_nulls_sees_nulls(mount):
    mnt = mount({"t.csv": "a,b\n,1\n2,2\n"})
    mnt.submit(["CREATE VIEW v AS SELECT a FROM t;", "CREATE VIEW w AS SELECT count(*) n, count(a) a FROM v;"])
    assert (mnt.read("v.csv"), mnt.read("w.csv")) == ('a\n""\n2\n', "n,a\n2,1\n")


def test_a_preview_lines_up_and_cannot_drive_the_terminal(mount):
    mnt = mount({"t.csv": f'name,n\n東京,5\n"a\nb\x1b",120\n{"x" * 50},\n' + "y,1\n" * 30})
    mnt.submit(view("v"))
    assert (mnt / "jobs/v/preview").read_text().splitlines() == [
        "name" + " " * 40 + "n",
        "-" * 40 + "  ---",
        "東京" + " " * 40 + "5",
        "a\\nb\\x1b" + " " * 34 + "120",
        "x" * 39 + "…",
        *["y" + " " * 43 + "1"] * 17,
    ]


def test_excel_makes_formulas_inert_behind_spaces_and_at_full_width(run):
    spec = {"name": "v", "sort": {"from": "t", "by": "id"}, "output": {"excel": True, "header": False}}
    files = {"t.csv": "id,x\n1, =A1\n2,\uff1dA1\n3, -5\n4,\uff21\n"}
    assert run(spec, files) == "\ufeff1,' =A1\r\n2,'\uff1dA1\r\n3, -5\r\n4,\uff21\r\n"
