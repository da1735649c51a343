"""Delimited text as people save it: dialects, titles, headers, options and faults."""

import csv
import io
import json
import random

import pytest
from driver import SHARED_DATA, SIMD_LEVELS, needs_shared_data

pytestmark = pytest.mark.engine

STOCK = "name,qty\nAl,10\nZoë,9\n"
PLACES = "name,city,role\nAl,Oslo,cook\nBo,Lima,pilot\n"
COPY = {"name": "v", "sql": "SELECT * FROM t"}
SKIPPING = COPY | {"on_error": "skip"}


def given(**options):
    """A configuration that gives dataset `t` these options."""
    return {"datasets": {"t": {"path": "data/t.*"} | options}}


@pytest.mark.parametrize(
    "text",
    [
        "name,qty\r\nAl,10\r\nZoë,9\r\n",
        "name,qty\rAl,10\rZoë,9",
        "name,qty\r\r\nAl,10\rZoë,9\n",
        '\ufeff"name","qty"\n"Al","10"\n"Zoë","9"',
        "name;qty\nAl;10\nZoë;9\n",
        "name\tqty\nAl\t10\nZoë\t9\n",
        "name|qty|\nAl|10|\nZoë|9|\n",
        "name\x01qty\nAl\x0110\nZoë\x019\n",
        "sep=:\nname:qty\nAl:10\nZoë:9\n",
        'name, qty\nAl, 10\nZoë,"9"\n',
        "name   qty\n  Al    10\nZoë      9\n",
        "name,qty\nAl,10,,\n,\n   \nZoë,9\n\n\x1a",
        "name,qty,,\nAl,10,,\nZoë,9,,\n",
        "Stock\nname,qty\nAl,10\nZoë,9\n",
        "Stock report,\n,\nname,qty\nAl,10\nZoë,9\n",
        "Stock, as counted, in March\n\nname;qty\nAl;10\nZoë;9\n",
        "Counted by,Bo\nChecked by,Cy\n\nname,qty\nAl,10\nZoë,9\n",
        "# counted in March, by hand, twice\n#\nname,qty\nAl,10\nZoë,9\n",
        "name,qty\n\nAl,10\n\nZoë,9\n\n",
        "\ufeff\ufeffname,qty\nAl,10\nZoë,9\n",
        '"name",   "qty"\n"Al",     "10"\nZoë,        9\n',
        '"name" "qty"\n"Al" "10"\n"Zoë" "9"\n',
        "name,qty\n----,---\nAl,10\nZoë,9\n\n(2 rows affected)\n",
        "name|qty\nAl|10\nZoë|9\n(2 rows)\n",
        "```csv\nname,qty\nAl,10\nZoë,9\n```\n",
        "name,qty\nAl,10\nname,qty\nZoë,9\n",
        '\ufeff"name";"qty"\r\nAl;10\r\n\ufeff"name";"qty"\r\nZoë;9\r\n',
        "name,qty,\nAl,10,\nname,qty,\nZoë,9,\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(run, text):
    assert run(COPY, {"t.txt": text}) == STOCK


@pytest.mark.parametrize(
    "title", ["Staff list\n", "Staff\n\n", "Staff,,\n", "# by hand\n#\n", "# by hand\n#staff\n#list\n", "  \n"]
)
def test_a_title_is_found_above_text_alone(run, title):
    assert run(COPY, {"t.csv": title + PLACES}) == PLACES


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_names_the_encoding_whatever_the_option_says(run, encoding):
    assert run(COPY, {"t.csv": ("\ufeff" + STOCK).encode(encoding)}, given(encoding="latin1")) == STOCK


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("land,2019,2020\nPeru,7,8\nChad,5,6\n", ["land", "2019", "2020"]),
        ("land,2020\nPeru,7\nChad,5\n", ["land", "2020"]),
        ("land,2021-01-31\nPeru,7\nChad,5\n", ["land", "2021-01-31"]),
        ("id,10,20\n1,5,6\n2,7,8\n", ["id", "10", "20"]),
        ("0,1,2\n0.5,0.25,1.5\n2.5,0.75,3.5\n", ["0", "1", "2"]),
        (",name\n0,Al\n1,Bo\n", ["c1", "name"]),
        (",0\n0,10\n1,20\n", ["c1", "0"]),
        (",0,1\n0,10,11\n1,20,21\n", ["c1", "0", "1"]),
        ("q1,,q3\n1,2,3\n4,5,6\n", ["q1", "c2", "q3"]),
        ("a,a,a_2,,c4\n1,2,3,4,5\n", ["a", "a_3", "a_2", "c4_2", "c4"]),
        ("#id,name\n1,Al\n", ["#id", "name"]),
        ("name,qty\n", ["name", "qty"]),
        ("name,from,to\n\nAl,2019,2020\n", ["name", "from", "to"]),
        ("tags\na;b\nc\nd;e\n", ["tags"]),
        ("Counts\n\nqty\n10\n9\n", ["qty"]),
        ("# source: shop\n# by: hand\nqty\n10\n9\n", ["qty"]),
        ("Al,2000\nBo,950\n", ["c1", "c2"]),
        ("Al,1990,1995\nBo,1985,2001\n", ["c1", "c2", "c3"]),
        ("Al,NA\nBo,5\n", ["c1", "c2"]),
        ("Al,\nBo,5\n", ["c1", "c2"]),
        ("1,Al,about 10\n2,Bo,9\n3,Cy,7\n", ["c1", "c2", "c3"]),
        ("10.0.0.1,up\n10.0.0.2,down\n", ["c1", "c2"]),
        ("9,Ada\n", ["c1", "c2"]),
        ("1,5;2,5\n3,25;4,75\n", ["c1", "c2"]),
        ("1,a;b\n2,c;d\n", ["c1", "c2"]),
    ],
)
def test_a_first_row_is_a_header_unless_it_reads_like_those_below(run, text, names):
    output = {"header": True}
    assert next(csv.reader(io.StringIO(run(COPY | {"output": output}, {"t.csv": text})))) == names


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ('5" nail', '5" nail'),
        ('"5" nail"', '5" nail'),
        ('"say "hi" now"', 'say "hi" now'),
        ('"Big" Al', '"Big" Al'),
        ('"A" or "B"', '"A" or "B"'),
        ('"a,b"  ', "a,b"),
        ('"C:\\dir\\"', "C:\\dir\\"),
        ('"a\r\nb\rc"', "a\r\nb\rc"),
        ("'a'", "'a'"),
    ],
)
def test_stray_quotes_have_their_one_likely_meaning(run, written, value):
    result = run(COPY, {"t.csv": f"id,note,n\n1,{written},2\n"})
    assert list(csv.reader(io.StringIO(result, newline=""))) == [["id", "note", "n"], ["1", value, "2"]]


def test_quotes_alone_are_null_and_a_line_of_them_is_a_row(run):
    assert run(COPY, {"t.csv": 'a,b\n1,""\n"",\n,\n'}) == 'a,b\n1,\n"",\n'


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"delimiter": "::"}, "name::qty\nAl::10\nZoë::9\n"),
        ({"delimiter": "→"}, "name→qty\nAl→10\nZoë→9\n"),
        ({"delimiter": "whitespace"}, 'name \t qty \n"Al" 10\n Zoë\t9\n'),
        ({"skip": 2}, 'a,b\n"open\nname,qty\nAl,10\nZoë,9\n'),
        ({"footer": 2}, "name,qty\nAl,10\nZoë,9\nTotal,19\nend, of, report\n\n"),
        ({"comment": "//"}, '// a "note\nname,qty\nAl,10\n// b,c,d\nZoë,9\n'),
        ({"quote": "'"}, "'name','qty'\n'Al',10\n'Zoë','9'\n"),
        ({"columns": ["name", "qty"]}, "Al,10\nZoë,9\n"),
        ({"columns": ["name", "qty"]}, "who,count\nAl,10\nZoë,9\n"),
        ({"format": "fixed", "widths": [5, 3]}, "name qty\nAl    10\r\nZoë    9  \n"),
    ],
)
def test_options_override_the_guesses(run, options, text):
    assert run(COPY, {"t.csv": text}, given(**options)) == STOCK


def test_an_escape_makes_the_next_character_plain(run):
    text = 'a,b\n1,"say \\"hi\\""\n2,x\\,y\\\\z\n3,two\\nlines\n4,\\N\n'
    expected = 'a,b\n1,"say ""hi"""\n2,"x,y\\z"\n3,"two\nlines"\n4,\\N\n'
    assert run(COPY, {"t.csv": text}, given(escape="\\")) == expected


def test_with_no_quote_character_quotes_are_text(run):
    assert run(COPY, {"t.tsv": 'a\tb\n1\t"x\n2\ty"\n'}, given(quote="")) == 'a,b\n1,"""x"\n2,"y"""\n'


def test_each_line_is_one_value_in_the_format_lines(run):
    assert (
        run(COPY, {"t.txt": 'one, two\r\n\nsay "hi"\nlast'}, given(format="lines"))
        == '"one, two"\n"say ""hi"""\nlast\n'
    )


def test_named_null_markers_lose_their_text_and_the_usual_ones_keep_it(run):
    assert (
        run(COPY, {"t.csv": 'id,n\n1,-\n2,NA\n3,"n,a"\n4,-5\n'}, given(null=["-", "n,a"]))
        == "id,n\n1,\n2,NA\n3,\n4,-5\n"
    )


def test_a_value_that_is_not_of_its_given_type_is_a_bad_row(run):
    files = {"t.csv": "id,n\n1,5\n\n2,five\n3,7\n"}
    message = run.error(COPY, files, given(types={"n": "integer"}))
    assert "t.csv, line 4:" in message and "'five'" in message
    assert run(SKIPPING, files, given(types={"n": "integer"})) == "id,n\n1,5\n3,7\n"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"delimiter": ""}, "delimiter"),
        ({"delimiter": '"'}, "differ"),
        ({"quote": "<<"}, "one character"),
        ({"format": "cvs"}, "'csv'"),
        ({"format": "fixed"}, "widths"),
        ({"encoding": "utf-8//IGNORE"}, "unknown encoding"),
        ({"types": {"qty": "float"}}, "integer, number, date or text"),
        ({"types": {"qyt": "text"}}, "'qty'"),
        ({"columns": ["a", "b", "c"]}, "3 names"),
        ({"skip": -1}, "skip"),
    ],
)
def test_a_bad_option_is_refused(run, options, said):
    assert said in run.error(COPY, {"t.csv": STOCK}, given(**options))


@pytest.mark.parametrize(
    ("content", "line", "said"),
    [
        ("a,b\n1,2\n3,4,5\n", 3, "3 values"),
        ("id,part\n1,bolt,7\n2,nut,7\n3,pin,7\n", 2, "3 values"),
        ("full name\nAsh, Al\nElm, Bo\n", 2, "delimiter"),
        ('Stock list\n\na,b\n1,"x\ny"\n2,"z\n3,w\n', 6, "quote"),
        ('a,b\n1,"x\n2,"y"\n', 2, "quote"),
        ('a,"b\n1,2\n', 1, "quote"),
        ('a,b\n1,"say \\"hi\\" now"\n', 2, "escape"),
        ("a,b,c\n1,2,3\n4,5", 3, "cut off"),
        ('"mpg" "cyl"\n"Car 1" 21 6\n"Car 2" 22 4\n'.replace(" ", "\t"), 2, "skip"),
        ('id\ttitle\tyear\n1\t"Odd Al\t1990\n2\tThe 12"\t1991\n', 2, '"quote":""'),
        ('1\x01Al\x014\n2\x01"Bo\x015\n3\x01Cy"\x016\n', 2, '"quote":""'),
        (b"a,b\r\n1,2\r\n3,\xe9\r\n", 3, "encoding"),
        (b"a,\xe9\n1,2\n", 1, "encoding"),
        (b"a,b\n1,\xc3", 2, "UTF-8"),
        ("a,b\n1,2\n".encode("utf-16-le"), 1, "utf-16le"),
        ("a,b\n1,2\n".encode("utf-16") + b"\x00\xdc1\x00", 3, "UTF-16LE"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(run, content, line, said):
    message = run.error(COPY, {"t.csv": content})
    assert f"t.csv, line {line}:" in message and said in message


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"PK\x03\x04\x14\x00\x06\x00", "spreadsheet"),
        ("<!DOCTYPE html>\n<title>Sign in</title>\n", "web page"),
        ("version https://git-lfs.github.com/spec/v1\nsize 12\n", "LFS"),
    ],
)
def test_something_else_under_the_name_of_a_csv_file_is_named(run, content, said):
    assert said in run.error(COPY, {"t.csv": content})


@pytest.mark.parametrize("start", [b"", b"\x1f", b"\x1f\x8b"])
def test_a_compressed_part_cut_off_in_its_first_bytes_is_not_an_empty_part(run, start):
    assert "cut off" in run.error(COPY, {"t/1.csv": STOCK, "t/2.csv.gz": start})


def test_the_header_that_r_writes_without_a_name_for_row_names_is_explained(run):
    files = {"t.txt": '"mpg" "cyl"\n"Car 1" 21 6\n"Car 2" 22 4\n'}
    assert "as R writes it" in run.error(COPY, files)
    assert run(COPY, files, given(skip=1, columns=["car", "mpg", "cyl"])) == "car,mpg,cyl\nCar 1,21,6\nCar 2,22,4\n"


def test_quotes_that_join_lines_like_rows_are_taken_once_named_or_proved(run):
    rows = '1\t"x\ty\nz\tw"\t5\n'
    expected = '1,"x\ty\nz\tw",5\n'
    assert run(COPY, {"t.tsv": "a\tb\tc\n" + rows}, given(quote='"')) == "a,b,c\n" + expected
    assert run(COPY, {"t.tsv": 'a\tb\tc\n0\t"p\nq"\t4\n' + rows}) == 'a,b,c\n0,"p\nq",4\n' + expected


@pytest.mark.parametrize("simd", SIMD_LEVELS)
def test_headers_are_passed_over_in_long_files_joined_with_cat(run, simd):
    rows = "".join(f"{number},x\n" for number in range(30000))
    assert run(COPY, {"t.csv": f"a,b\n{rows}" * 3}, simd=simd) == "a,b\n" + rows * 3


def test_a_row_of_text_that_repeats_a_guessed_header_is_kept(run):
    assert run(COPY, {"t.csv": "Al,Oslo\nBo,Lima\nAl,Oslo\n"}) == "Al,Oslo\nBo,Lima\nAl,Oslo\n"


def test_a_part_with_semicolons_and_decimal_commas_may_follow_one_with_commas(run):
    assert (
        run(COPY, {"t/1.csv": "id,kg\n1,4\n", "t/2.csv": "id;kg\n2;2,5\n3;9,25\n"}) == 'id,kg\n1,4\n2,"2,5"\n3,"9,25"\n'
    )


def test_bad_rows_are_set_aside_and_counted(mount):
    mnt = mount({"t.csv": b'a,b\n1,x\n2,x,y\n3\n4,\xff\n5,"open\n6,z\n'})
    mnt.submit(SKIPPING)
    assert mnt.read("v.csv") == "a,b\n1,x\n3,\n6,z\n"
    counters = mnt.job("v")["counters"]
    assert (counters["rejected"], counters["short_rows"]) == (3, 1)
    rejects = (mnt / "jobs/v/rejects").read_text(errors="replace")
    assert [row[:2] for row in csv.reader(io.StringIO(rejects))][-3:] == [["t.csv", line] for line in "356"]


def test_the_schema_says_how_a_file_was_read(mount):
    mnt = mount({"t.csv": "Stock list\n\nname;qty\nAl;10\n".encode("utf-16")})
    mnt.submit(COPY)
    read = mnt.job("v", "schema")["inputs"]["t"]
    expected = {"format": "csv", "encoding": "UTF-16LE", "delimiter": ";", "header": True, "skip": 2}
    assert {key: read[key] for key in expected} == expected


@needs_shared_data
def test_csv_spectrum_reads_as_its_json_says(run):
    paths = sorted((SHARED_DATA / "csv-spectrum/csvs").glob("*.csv"))
    assert len(paths) == 11
    for path in paths:
        rows = list(csv.DictReader(io.StringIO(run(COPY, {"t.csv": path.read_bytes()}), newline="")))
        assert rows == json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_text()), path.name


@pytest.mark.parametrize("seed", range(9))
def test_what_python_writes_reads_back_across_chunks(run, seed):
    rng = random.Random(seed)
    pieces = ["a", "Zoë", "12", " x", "a longer piece of text", "€"] + [",", ";", "\t", '"', "\n", "\r\n"] * (seed % 3)
    values = ["".join(rng.choices(pieces, k=rng.choice([0, 1, 2, 9]))) for _ in range(500)]
    rows = [["id", "a", "b"], *([str(number), *rng.choices(values, k=2)] for number in range(20000))]
    rows[9000][1] = 'line, "of" many\n' * 30000 * (seed % 2)
    saved = io.StringIO()
    style = {"delimiter": ",;\t"[seed // 3], "lineterminator": rng.choice(["\n", "\r\n"])}
    csv.writer(saved, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), **style).writerows(rows)
    expected = io.StringIO()
    csv.writer(expected, lineterminator="\n").writerows(rows)
    threads, simd = rng.choice([1, 3, 8]), SIMD_LEVELS[(seed + seed // 3) % 3]
    assert run(COPY, {"t.csv": saved.getvalue()}, threads=threads, simd=simd) == expected.getvalue()

    last_line = saved.getvalue().count("\n") + 1
    surplus = style["delimiter"].join("1234") + "\n"
    assert f"t.csv, line {last_line}:" in run.error(
        COPY, {"t.csv": saved.getvalue() + surplus * 40000}, threads=threads
    )


def test_a_note_among_the_parts_is_not_taken_for_rows(run):
    message = run.error(COPY, {"t/a.csv": STOCK, "t/readme.txt": "Stock\nCounted by hand.\n"})
    assert "readme.txt" in message and "lines of text" in message
