"""How columns are typed, and how numbers and dates are read."""

import csv
import datetime
import decimal
import io
import json
import random

import pytest
from driver import SIMD_LEVELS

pytestmark = pytest.mark.engine


def table(values, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([("id", "x"), *enumerate(values)])
    return {"t.csv": text.getvalue()}


def column(text):
    return [row[-1] for row in csv.reader(io.StringIO(text))][1:]


def by_x(**options):
    return {"name": "v", "sort": {"from": {"name": "t", "header": True} | options, "by": "x"}}


def as_json(run, values, delimiter=",", **options):
    spec = {"name": "v.jsonl", "sort": {"from": {"name": "t", "header": True} | options, "by": "id"}}
    return [line.split('"x":')[1][:-1] for line in run(spec, table(values, delimiter)).splitlines()]


@pytest.mark.parametrize(
    "values, delimiter, expected",
    [
        (["1", "-0", "+9", "\u00a07 ", "", "NA", "\\N"], ",", ["1", "-0", "9", "7", "null", "null", "null"]),
        ([".5", "5.", "1E+03", "01.50", "\u22122.5"], ",", ["0.5", "5", "1E+03", "1.50", "-2.5"]),
        (["1,200.5", "12,34,567", "1'000"], ",", ["1200.5", "1234567", "1000"]),
        (["1,200", "950"], ",", ["1200", "950"]),
        (["1.234", "2.500"], ",", ["1.234", "2.500"]),
        (["1.234", "2,5", "1\u202f200,75"], ";", ["1234", "2.5", "1200.75"]),
        (["1,234", "2,500"], ";", ["1.234", "2.500"]),
        (["1.234", "0.500"], ";", ["1.234", "0.500"]),
        (["9223372036854775807", "-9223372036854775808"], ",", ["9223372036854775807", "-9223372036854775808"]),
    ],
)
def test_numbers_are_read_in_the_style_that_fits_them_all(run, values, delimiter, expected):
    assert as_json(run, values, delimiter) == expected


@pytest.mark.parametrize(
    "values",
    [
        ["7", "007"],
        ["1", "9223372036854775808"],
        ["1.5", "2,5"],
        ["1,23,4", "5"],
        ["NA", "NULL"],
        ["192.168.100.200", "192.168.100.201"],
        ["1", "1e", "2"],
        ["1", "-"],
        ["2021-02-29", "NA"],
        ["1.2.10", "NA"],
        ["31/12/2020", "12/31/2020", "NA"],
    ],
)
def test_a_column_that_is_not_all_numbers_or_all_dates_is_text(run, values):
    assert as_json(run, values) == [json.dumps(value) for value in values]


@pytest.mark.parametrize(
    "value, iso",
    [
        ("2020-02-29", "2020-02-29"),
        ("2021/3/4", "2021-03-04"),
        ("13/04/2021", "2021-04-13"),
        ("4/13/21", "2021-04-13"),
        ("13-04-69", "1969-04-13"),
        ("03.04.2021", "2021-04-03"),
        ("4 March 2021", "2021-03-04"),
        ("04-MAR-21", "2021-03-04"),
        ("04Mar2021", "2021-03-04"),
        ("Thursday, March 4th, 2021", "2021-03-04"),
        ("Sept. 4, 2021 at 9 PM", "2021-09-04 21:00:00"),
        ("4/13/2021 12:05\u202fAM", "2021-04-13 00:05:00"),
        ("2021-03-04 09:30:15,250", "2021-03-04 09:30:15.250"),
        ("Thu Mar  4 09:30:15 UTC 2021", "2021-03-04T09:30:15Z"),
        ("Thu, 04 Mar 2021 09:30:15 EST", "2021-03-04T09:30:15-05:00"),
        ("04/Mar/2021:09:30:15 +0530", "2021-03-04T09:30:15+05:30"),
        ("0001-01-01 03:04:05.123456+00", "0001-01-01T03:04:05.123456Z"),
        ("20210304T093015Z", "2021-03-04T09:30:15Z"),
        ("04-MAR-21 09.30.15.250000 PM", "2021-03-04 21:30:15.250000"),
        ("Mar  4 2021  9:30:15:250AM", "2021-03-04 09:30:15.250"),
        ("Thu Mar 04 2021 09:30:15 GMT+0100 (Central European Standard Time)", "2021-03-04T09:30:15+01:00"),
        ("2021-03-04T09:30+01:00[Europe/Paris]", "2021-03-04T09:30:00+01:00"),
        ("2021-03-04 09:30:15 +0300 MSK", "2021-03-04T09:30:15+03:00"),
        ("Sun Jun 13 09:30:15 BST 2021", "2021-06-13T09:30:15+01:00"),
        ("2021-03-04t09:30:15z", "2021-03-04T09:30:15Z"),
        ("4. 3. 2021", "2021-03-04"),
        ("4.3.2021 9.30", "2021-03-04 09:30:00"),
    ],
)
def test_dates_are_iso_text_in_sql(run, value, iso):
    assert column(run("SELECT x || '' AS x FROM t", table([value, "N/A"]))) == [iso, ""]


def test_dates_that_look_like_versions_are_dates_among_others(run):
    ordered = ["2.12.20", "14.3.21", "25.3.21", "1.1.22"]
    assert column(run(by_x(), table(ordered[::-1]))) == ordered


def test_numbers_with_different_decimal_marks_sort_by_value(run):
    ordered = ["1.5", "2,5", "9,25", "10.5"]
    assert column(run(by_x(), table(ordered[::-1], ";"))) == ordered


@pytest.mark.parametrize("text", ["p\tq\n9,25\t1.500\n7,5\t950\n", "p;q\n9.25;1,500\n7.5;950\n"])
def test_a_delimiter_suggests_no_decimal_mark_if_another_column_goes_against_it(run, text):
    assert "decimal is needed" in run.error("SELECT sum(q) FROM t", {"t.csv": text})
    assert run("SELECT sum(p) AS p FROM t") == "p\n16.75\n"


def test_clashing_styles_are_no_key_after_an_override(run):
    files = {"a.csv": "id,x\n1,13/04/2021\n", "b.csv": "id,x\n2,04/13/2021\n"}
    spec = {"name": "v", "join": {"from": ["a", "b"], "on": "id", "how": "override"}}
    assert run(spec, files) == "id,x\n1,13/04/2021\n2,04/13/2021\n"
    assert "different styles" in run.error(spec | {"expect": {"unique": "x"}})


def test_times_with_zones_sort_by_instant(run):
    values = ["2021-03-04T10:00:00+02:00", "2021-03-04T08:30:00Z", "2021-03-04T04:00:00-05:00"]
    assert column(run(by_x(), table(values[::-1]))) == values


@pytest.mark.parametrize(
    "values, delimiter, option",
    [
        (["03/04/2021", "04/03/2021"], ",", "date_format"),
        (["21-03-14", "20-04-15"], ",", "date_format"),
        (["03/04/2021", "04/03/2021", "-"], ",", "date_format"),
        (["1,234", "2,500"], ",", "decimal"),
        (["1.234", "950"], ";", "decimal"),
        (["1,234", "950"], "\t", "decimal"),
    ],
)
def test_an_ambiguous_sort_key_names_the_option_that_settles_it(run, values, delimiter, option):
    assert option in run.error(by_x(), table(values, delimiter))


@pytest.mark.parametrize(
    "options, ordered",
    [
        ({"date_format": "%d/%m/%Y"}, ["04/03/2021", "03/04/2021"]),
        ({"date_format": "MM/DD/YYYY"}, ["03/04/2021", "04/03/2021"]),
        ({"date_format": "%d/%m/%Y"}, ["04/03/2021 10:00", "03/04/2021 09:00"]),
        ({"date_format": "%y-%m-%d"}, ["20-04-15", "21-03-14"]),
        ({"date_format": "%d%m%Y"}, ["31122020", "11012021"]),
        ({"date_format": "%b %Y"}, ["Mar 2021", "Apr 2021"]),
        ({"date_format": "dd.mm.yyyy hh:mm"}, ["02.01.2021 09:59", "01.02.2021 09:00"]),
        ({"decimal": ","}, ["950", "1.234"]),
        ({"decimal": "."}, ["1.234", "950"]),
    ],
)
def test_options_settle_a_reading(run, options, ordered):
    assert column(run(by_x(**options), table(ordered[::-1], ";"))) == ordered


def test_minutes_without_an_hour_are_a_time_of_day(run):
    first = {"name": "w", "sort": {"from": {"name": "t", "date_format": "%Y-%m-%d/%M"}}}
    assert run([first, "SELECT x || '' AS x FROM w"], {"t.csv": "x\n2021-03-04/30\n"}) == "x\n2021-03-04 00:30:00\n"


def test_a_date_format_that_is_not_understood_is_refused(run):
    assert "date_format" in run.error(by_x(date_format="%Q"), table(["1"]))


def test_one_late_date_settles_the_order_for_all(run):
    values = ["03/04/2021", "04/03/2021"] * 20000 + ["13/01/2021"]
    assert column(run(by_x() | {"limit": 2}, table(values))) == ["13/01/2021", "04/03/2021"]


@pytest.mark.parametrize("low, high", [("13/04/2021", "04/14/2021"), ("9.5", '"10,5"')])
def test_inputs_in_clashing_styles_are_sorted_by_value_but_give_a_column_that_is_no_key(run, low, high):
    files = {"a.csv": f"id,x\n2,{high}\n", "b.csv": f"id,x\n1,{low}\n"}
    both = {"name": "t", "sort": {"from": ["a", "b"], "by": "x"}}
    assert run(both, files) == f"id,x\n1,{low}\n2,{high}\n"
    assert "different styles" in run.error([both, {"name": "v", "sort": {"from": "t", "by": "x"}}])


def test_an_input_with_no_style_takes_on_the_other(run):
    files = {"a.csv": "x,y\n2021-04-20,3\n", "b.csv": "x;y\n13/04/2021;2,5\n"}
    for key in "xy":
        spec = {"name": "v", "sort": {"from": ["a", "b"], "by": key}}
        assert run(spec, files) == 'x,y\n13/04/2021,"2,5"\n2021-04-20,3\n'


@pytest.mark.parametrize("simd", SIMD_LEVELS)
def test_random_numbers_and_dates_sort_as_python_sorts_them(run, simd):
    chance = random.Random(simd)
    numbers = [decimal.Decimal(chance.randrange(-(10**17), 10**17)).scaleb(-chance.randrange(18)) for _ in range(5000)]
    german = str.maketrans(",.", ".,")
    expected = [f"{number:,f}".translate(german) for number in sorted(numbers)]
    assert column(run(by_x(), table([f"{number:,f}".translate(german) for number in numbers]), simd=simd)) == expected

    start = datetime.datetime(1000, 1, 1)
    times = [start + datetime.timedelta(seconds=chance.randrange(283_000_000_000)) for _ in range(5000)]
    spelt = table([time.strftime("%b %d, %Y %I:%M:%S %p") for time in times])
    assert column(run("SELECT x || '' FROM t ORDER BY x", spelt, simd=simd)) == [str(time) for time in sorted(times)]
