"""Spark gives the local engine's bytes and counters. One session on a real standalone cluster runs every case."""

import csv
import gzip
import io
import itertools
import json
import random
from contextlib import closing
from pathlib import Path

import pytest
from derived_oracle import CHAINS, INPUTS, mapping, random_rows, reducing
from driver import ROOT, needs_spark
from spark_cluster import Session, running_cluster

pytestmark = [needs_spark, pytest.mark.unsanitized]

WORDS = [
    "a",
    "A",
    "b",
    " a",
    "a ",
    "é",
    "É",
    "😀",
    "\uffff",
    "x,y",
    'say "hi"',
    "two\nlines",
    "cr\r",
    "\\N",
    "NA",
    "007",
]
WORDS += ["7", "a10", "a9", "${env:HOME}", "';--", "%_", "\ufeffmark", "nul\0", "", ""]


def table(header, rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header.split(), *rows])
    return text.getvalue()


def make_files():
    draw = random.Random(9)

    def some(*choices):
        return draw.choice(choices)

    def row(number):
        return [
            number,
            some("", *range(-3, 12)),
            some(*WORDS),
            some("", "1.50", "1.5", "-0.25", "10", "2.675", "0.1", "99999.99", "-0.0", f"{draw.random() * 100:.3f}"),
            some("", "13/04/2021", "1/2/2021", "01/02/2021", "31/12/1999", "NA"),
            some("", "007", "7", "10", "9", "-2", "1.5"),
        ]

    def clean(number):
        day = f"20{draw.randrange(19, 22)}-0{draw.randrange(1, 10)}-1{draw.randrange(10)}"
        return [
            number,
            some("", *range(15)),
            some("a", "b", "B", "é", " a", ""),
            some("", "4", "4.0", "-1.25", "3.10"),
            day,
        ]

    changes = [[some("", *range(15)), some(*WORDS), some("", "", "no", "TRUE", " y")] for _ in range(40)]
    huge = [9223372036854775807, -9223372036854775808, 9007199254740993, 3037000500, -1, 0, 5, ""]
    return {
        "odd.csv": table("id k word price day code", map(row, range(150))),
        "clean/part-2.csv": table("n k letter amount iso", map(clean, range(120)), lineterminator="\n"),
        "clean/part-10.csv": "\ufeff" + table("n k letter amount iso", map(clean, range(120, 200))) + "\r\n",
        "quoted.tsv": table("k note", [[k % 9, some("x,y", 'q"', "t\tt", "plain")] for k in range(30)], delimiter="\t"),
        "all_quoted.csv": table("k tag", [[k, some("a", "b,c", '"')] for k in range(5, 20)], quoting=csv.QUOTE_ALL),
        "changes.csv.gz": gzip.compress(table("k word gone", changes).encode()),
        "big.csv": table(
            "x y r", [[x, y, some("1e-7", "1.5e20", "0.1234567890123456789", "2")] for x in huge for y in huge]
        ),
        "typed.jsonl": "".join(json.dumps({"k": k, "s": s}) + "\n" for k, s in enumerate(["", None, "", "x", None])),
        "records.gensort": b"".join(draw.randbytes(100) for _ in range(60)),
        "empty.csv": "k,other\n",
    }


FILES = make_files()


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("spark")) as cluster, closing(Session(cluster)) as session:
        yield session.settings


@pytest.fixture
def both(session, mount):
    """both(specs) reads the last view on each engine, compares them, and returns the operator that ran on Spark."""

    def compare(specs, files=FILES, file="v.csv"):
        mounted = mount(files, config={"source": "data", "spark": session})
        results = []
        for engine in ("local", "spark"):
            for spec in specs if isinstance(specs, list) else [specs]:
                mounted.submit({"name": file, "engine": engine} | ({"sql": spec} if isinstance(spec, str) else spec))
            try:
                content = (mounted / "views" / file).read_bytes()
            except OSError:
                pytest.fail(f"{engine}: {mounted.job('v')['error']}")
            columns = mounted.job("v", "schema")["columns"]
            results.append((content.splitlines(keepends=True), mounted.job("v")["counters"], columns))
        assert results[1] == results[0]
        assert not list(Path(session["staging"]).iterdir())
        return next(each for each in mounted.job("v", "plan")["operators"] if each["engine"] == "spark")

    return compare


def join(how, *inputs, on="k", **more):
    return {"join": {"from": inputs, "on": on, "how": how} | more}


SPECS = {
    "inner join": join("inner", "odd", "quoted", "all_quoted"),
    "left join": join("left", "odd", "changes", on={"column": "word", "trim": True, "ignore_case": True}),
    "right join": join("right", "quoted", "all_quoted", "changes"),
    "full join": join("full", "clean", "odd", on={"clean": "amount", "odd": "k"}, empty_keys="match"),
    "semi join": join("semi", "odd", "changes", on=["k", "word"]),
    "anti join": join("anti", "clean", "empty", "quoted", "all_quoted"),
    "override": join("override", "odd", "changes", "quoted"),
    "sort by text": {"sort": {"from": "odd", "by": ["word", {"column": "price", "desc": True, "nulls": "first"}]}},
    "sort by readings": {
        "sort": {"from": "odd", "by": ["day", "code", {"column": "word", "as": "natural", "desc": True}]}
    },
    "sort of several": {
        "sort": {"from": ["clean", "odd", "typed"], "by": "k"},
        "select": ["n", "id", "s"],
        "limit": 300,
    },
    "unique sort": {"sort": {"from": "clean", "by": ["amount", "iso"], "unique": True}, "limit": 2000000},
    "dedup of rows": {"dedup": {"from": ["changes", "changes"], "keep": "last"}},
    "dedup of empty strings": {"dedup": {"from": "typed", "key": "s", "keep": "none"}, "select": "s"},
    "duplicates": {"dedup": {"from": "odd", "key": ["price", "k"], "keep": "duplicates", "empty_keys": "match"}},
    "merge": {"merge": {"from": ["clean", "changes", "quoted"], "key": "k", "deleted": "gone"}},
}


@pytest.mark.parametrize("name", SPECS)
def test_kinds(both, name):
    both(SPECS[name])


QUERIES = {
    "arithmetic": """SELECT x + y, x - y, x * y, x / y, x % y, -x, x / 2.0, r * x, r % 3, x & y, x | y, ~x,
        x << y, x >> y, x < r, x * 2 = y * 2.0, x IN (5, 3037000500.0, 'x'), CAST(r AS INTEGER), typeof(x * y),
        max(x, r), nullif(x, y), CASE WHEN x THEN r WHEN y IS NULL THEN 'none' ELSE y END FROM big""",
    "text": """SELECT word, upper(word), lower(word), length(word), substr(word, k), substr(word, k - 4, id % 5 - 2),
        trim(word), ltrim(word, 'aé'), replace(word, 'a', '""'), instr(word, 'a'), word || k || price, word LIKE 'a%',
        word LIKE '_', 'x%_' LIKE '_' || word, word GLOB '?a*', word < 'b', word = '${env:HOME}',
        word IN (''';--', '😀'), CAST(word AS INTEGER), CAST(code AS REAL), trim(code) + 1, k = code, day, day || '',
        strftime('%m/%Y', day) FROM odd""",
    "numbers": """SELECT price, price * k, price / 3, round(price, 2), round(price * 1.1, 1), round(price), abs(price),
        abs(k), floor(price), ceil(price), sqrt(price), sign(k), k / 2, code * 2, code > 8, NOT price, k IS 3,
        coalesce(k, price, word) FROM odd WHERE k <> 4 OR price BETWEEN 1 AND 2 ORDER BY price * k DESC, code""",
    "aggregates": """SELECT word, count(*), count(day), count(DISTINCT price), sum(k), avg(k), total(k), sum(price),
        avg(price), sum(price * k), sum(price / 7), sum(k * id), sum(code), min(code), max(day), sum(DISTINCT k),
        sum(id) FILTER (WHERE k > 3), group_concat(k), group_concat(DISTINCT code), group_concat(id, day)
        FROM odd GROUP BY word""",
    "picked rows": "SELECT coalesce(k, price), id, word, max(price) FROM odd GROUP BY 1 HAVING count(*) > 1",
    "no groups": """SELECT (SELECT sum(r) FROM big), (SELECT avg(x) FROM big), (SELECT total(k) FROM empty), n,
        (SELECT group_concat(n) FROM (SELECT n FROM clean ORDER BY letter DESC LIMIT 9 OFFSET 2)) FROM clean LIMIT 2""",
    "joins": """SELECT k, o.price, q.note FROM odd o FULL JOIN quoted q USING (k)
        WHERE o.id IS NULL OR o.id NOT IN (SELECT n * 2 FROM clean) ORDER BY o.id, q.note, k""",
    "compound": """WITH c AS (SELECT DISTINCT code, k FROM odd) SELECT code FROM c UNION SELECT k FROM c
        EXCEPT SELECT amount FROM clean""",
    "ordered groups": "SELECT code, count(*) FROM odd GROUP BY code ORDER BY code DESC",
}


@pytest.mark.parametrize("name", QUERIES)
def test_queries(both, name):
    both(QUERIES[name])


def test_binary_records(both):
    both({"sort": {"from": "records", "by": 1}}, file="v.gensort")


def test_types_of_computed_columns_reach_typed_output(both):
    both({"sql": "SELECT n * k, coalesce(amount, letter) FROM clean", "limit": 50}, file="v.jsonl")


def test_clean_files_are_read_where_they_lie(both):
    sql = both({"dedup": {"from": ["clean", "quoted", "all_quoted", "odd", "changes"]}})["sql"]
    assert ["file_name" in line for line in sql.splitlines() if "_metadata" in line] == [True, True, True, False, False]


def chained_views(operator):
    return sum(each["op"] == "chained view" for each in operator["operators"])


def test_a_chain_is_one_application(both):
    specs = [
        {"name": "joined"} | join("left", "odd", "quoted"),
        {"name": "totals", "sql": "SELECT note, k, sum(price) AS total, avg(id) AS mean FROM joined GROUP BY note, k"},
        {"sort": {"from": "totals", "by": ["note", {"column": "k", "desc": True}]}},
    ]
    assert chained_views(both(specs)) == 2


def test_a_chain_is_split_where_the_rows_between_decide_the_order(both):
    files = {"words.csv": "w\n" + "word\n" * 9 + "10\n9\n"}
    specs = [{"name": "short", "sql": "SELECT w FROM words WHERE length(w) < 3"}, {"sort": {"from": "short"}}]
    assert chained_views(both(specs, files)) == 0


@pytest.mark.parametrize("name", CHAINS)
def test_derived_tables(both, name):
    draw = random.Random(name)
    files = {f"{table}/{part}.jsonl": random_rows(draw, table, 50, 60) for table in INPUTS for part in (2, 10)}
    *earlier, last = CHAINS[name]
    operator = both([*earlier, last | {"name": "v.jsonl"}], files, "v.jsonl")
    assert operator["sql"].count("TEMPORARY VIEW") == (2 if name in ("join", "members") else 1)


def test_keys_made_from_values_are_spelt_and_ordered_alike(both):
    numbers = ["1e21", "1e22", "12.5e30", "1e-21", "1E-22", "0.00120", "-0.0", "100", "1e2", "9", "10.01", "0e5"]
    values = [*numbers, *(f"-{number.lstrip('-')}" for number in numbers), '[[4.0,"\\\\u12"],null]', '"\\t\\/"', "true"]
    files = {"t.jsonl": "".join(f'{{"key":{key},"value":{value}}}\n' for key, value in enumerate(values))}
    both({"map": [{"from": "t", "act": "Invert"}, {"from": "t", "act": "Both"}]}, files)


def test_words_have_the_same_stems(both):
    starts = "y ay sy hop tr fil gener sens controll rel agr conform str sk é".split()
    ends = """s sses ies ss eed ed ing ying ated bling izing pped y ational tional enci anci abli entli eli izer ization
        ation ator alli alism aliti fulness ousli ousness iveness iviti biliti alize icate iciti ical ative ful ness al
        ance ence er ic able ible ant ement ment ent sion tion nion ou ism ate iti ous ive ize e l ll""".split()
    texts = [" ".join(map("".join, itertools.product([start], ["", "at", "iv"], ends))) for start in starts]
    texts += [page.read_text() for page in ROOT.glob("docs/s*.md")] + ["İstanbul ΟΔΟΣ e\u0301 \u0301x 😀 don't"]
    rows = [{"key": f"The texts {number}", "value": text} for number, text in enumerate(texts)]
    both(mapping("v.jsonl", "t", "TextIndex"), {"t.jsonl": "\n".join(map(json.dumps, rows))}, "v.jsonl")


def test_derived_tables_read_and_feed_other_kinds(both):
    counts = reducing("counts", {"name": "clean", "key": ["iso", "n"]}, "Count")
    both([counts, "SELECT value, count(*) FROM counts GROUP BY value"])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (mapping("v", "t", "Flat"), "table 'v', key [1,1]: "),
        ({"map": [{"from": "t", "act": "One"}, {"from": "u", "act": "One"}]}, "two rows emit"),
        (reducing("v", "t", "Simplify"), "Simplify needs one row"),
        (mapping("v", "t", "One", toprefix="p") | {"prefix": {"name": "p", "size": 1}}, "arrays of size 1"),
    ],
)
def test_rows_of_the_wrong_shape_fail_on_both_engines(session, run, spec, message):
    row = '{"key":[1,1],"value":1}\n'
    files = {"t.jsonl": row + '{"key":[1],"value":1}\n{"key":5,"value":1}\n{"key":5,"deleted":true}\n', "u.jsonl": row}
    for engine in ("local", "spark"):
        assert message in run.error(spec | {"engine": engine}, files, config={"source": "data", "spark": session})


def test_the_amazon_queries(session, run):
    example = ROOT / "examples/amazon"
    queries = {
        "similar_count": "SELECT product_id, count(similar_product_id) FROM amazon.similar "
        "WHERE product_id = 1700000936 GROUP BY product_id HAVING count(similar_product_id) > 0",
        "category_count": "SELECT category_name, count(category_code) FROM category WHERE category_name = Books "
        "GROUP BY category_name HAVING count(category_code) > 0",
        "downloads": "SELECT asin, title, sum(downloaded) FROM product WHERE asin = 0412000458 "
        "GROUP BY asin, title HAVING sum(downloaded) > 0",
        "best_rating": "SELECT customer_id, max(rating) FROM review WHERE customer_id = AREADER0000001 "
        "GROUP BY customer_id HAVING max(rating) > 0",
    }
    for name, query in queries.items():
        for engine in ("local", "spark"):
            spec = {"engine": engine, "sql": {"query": query, "bare_strings": True}}
            result = run(spec, config={"source": str(example / "data"), "spark": session})
            assert result == (example / f"expected/{name}.csv").read_text()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"sql": "SELECT word + 1 FROM odd WHERE word = 'x,y'"}, "column 'word' is used as a number, but holds 'x,y'"),
        ({"sql": "SELECT sum(x) FROM big WHERE x > 0"}, "integer overflow in sum()"),
        ({"merge": {"from": "quoted", "key": "k", "deleted": "note"}}, "does not say whether the row is deleted"),
    ],
)
def test_bad_values_fail_on_both_engines(session, run, spec, message):
    for engine in ("local", "spark"):
        assert message in run.error(spec | {"engine": engine}, FILES, config={"source": "data", "spark": session})
