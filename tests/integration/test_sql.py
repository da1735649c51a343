"""What SQL promises beyond agreeing with SQLite: its differences, its refusals, and which engine runs what."""

import json
import random
import threading

import pytest
from driver import wait_until
from sqlite_oracle import Oracle

PAY = {"pay.csv": "dept,who,zip,pay,day\nx,Al,01234,10.50,31/12/2020\nx,Bo,00501,3,02/01/2021\ny,Cy,99999,7.25,\n"}
STRAY = {"t.csv": "id,x\n1,900\n2,10000\n3,-\n4,85\n"}
PAIR = {"a.csv": "k,x\n1,p\n2,q\n,r\n", "b.csv": "k,y\n1,5\n1,6\n3,50\n"}
# The same query as written, and with a table-valued function that makes SQLite run all of it.
both_engines = pytest.mark.parametrize("also", ["", ", json_each('[0]') AS once"], ids=["native", "sqlite"])


def spec(query, **options):
    return {"name": "v", "sql": {"query": query, **options}}


@both_engines
def test_selected_columns_keep_their_text(run, also):
    query = f"SELECT zip, pay, day, pay / 2 AS half FROM pay{also} WHERE day > '2020-06' ORDER BY pay"
    assert run(query, PAY) == "zip,pay,day,half\n00501,3,02/01/2021,1.5\n01234,10.50,31/12/2020,5.25\n"


@pytest.mark.parametrize("length", [100, 5000])
def test_a_long_column_name_is_quoted_whole(run, length):
    text = f"id,{'a b; ' * (length // 5)}?\n1,2\n"
    assert run("SELECT * FROM survey", {"survey.csv": text}) == text


def test_the_merged_key_of_a_full_join_keeps_its_text(run):
    files = {"a.csv": "k,x\n1.50,p\n", "b.csv": "k,y\n1.5,q\n2.00,r\n"}
    assert run("SELECT * FROM a FULL JOIN b USING (k) ORDER BY k", files) == "k,x,y\n1.50,p,q\n2.00,,r\n"


def test_columns_beside_a_window_keep_their_text(run):
    query = "SELECT pay, rank() OVER (ORDER BY pay) AS place FROM pay ORDER BY who"
    assert run(query, PAY) == "pay,place\n10.50,3\n3,1\n7.25,2\n"


@both_engines
@pytest.mark.parametrize(
    "query",
    [
        "SELECT pay, day FROM (SELECT * FROM pay){also} WHERE who = 'Al'",
        "SELECT pay, day FROM pay{also} WHERE who = 'Al' GROUP BY pay",
        "SELECT DISTINCT pay, day FROM pay{also} WHERE who = 'Al'",
    ],
)
def test_nested_and_grouped_values_print_as_in_sqlite(run, query, also):
    assert run(query.format(also=also), PAY) == "pay,day\n10.5,2020-12-31\n"


@both_engines
def test_decimals_add_up_exactly(run, also):
    files = {"t.csv": "n,x\n1,1000000000.10\n2,0.20\n3,-1000000000.00\n"}
    assert run(f"SELECT sum(x) AS s, avg(x) AS a FROM t{also}", files) == "s,a\n0.3,0.1\n"


@both_engines
@pytest.mark.parametrize("use", ["x + 1", "x > 5000", "5000 < x", "x BETWEEN 1 AND 2", "-x", "sum(x)", "max(x)"])
def test_text_used_as_a_number_fails_on_a_value_that_is_none(run, use, also):
    message = run.error(f"SELECT {use} FROM t{also}", STRAY)
    assert "'-'" in message and "null" in message


@both_engines
def test_text_used_as_a_number_is_read_as_one(run, also):
    query = f"SELECT t.id, CASE WHEN x = '-' THEN 0 ELSE x > 100 END AS big FROM t{also} ORDER BY x"
    assert run(query, STRAY) == "id,big\n4,0\n1,1\n2,1\n3,0\n"


def test_a_window_orders_text_that_is_mostly_numbers_by_value(run):
    assert run("SELECT x, rank() OVER (ORDER BY x) AS r FROM t", STRAY) == "x,r\n85,1\n900,2\n10000,3\n-,4\n"


@both_engines
def test_a_leading_zero_is_compared_as_written(run, also):
    assert run(f"SELECT who FROM pay{also} WHERE zip = 00501 OR zip IN (01234, 7)", PAY) == "who\nAl\nBo\n"


@both_engines
def test_bare_strings_are_unknown_words_on_the_right_of_a_comparison(run, also):
    query = f"SELECT who FROM pay{also} WHERE dept = x AND who IN (Bo, 0827X) AND zip = zip"
    assert run(spec(query, bare_strings=True), PAY) == "who\nBo\n"
    assert "no such column: woh" in run.error(spec("SELECT 1 FROM pay WHERE woh = Bo", bare_strings=True))
    assert "no such column: Bo" in run.error(spec('SELECT 1 FROM pay WHERE who = "Bo"', bare_strings=True))


@both_engines
def test_parameters_stay_values(run, also):
    query = f"SELECT ?2 AS a, ?1 AS b, ? IS NULL AS c FROM pay{also} LIMIT ?"
    assert run(spec(query, params=["o'b; --", 0.1, None, 1]), PAY) == "a,b,c\n0.1,o'b; --,1\n"
    assert run(spec(f"SELECT who FROM pay{also} WHERE pay > :least", params={"least": 8})) == "who\nAl\n"


@pytest.mark.parametrize(
    ("query", "params", "words"),
    [
        ("SELECT woh FROM pay", [], "did you mean 'who'"),
        ("SELECT * FROM pya", [], "did you mean 'pay'"),
        ("SELECT lenght(who) FROM pay", [], "did you mean 'length'"),
        ("SELECT q.who FROM pay p", [], "did you mean p.who"),
        ("SELECT string_agg(who) FROM pay", [], "group_concat"),
        ("SELECT 1 FROM pay WHERE who ILIKE 'a'", [], "LIKE, which ignores"),
        ("SELECT TOP 5 * FROM pay", [], "LIMIT n"),
        ("SELECT pay::text FROM pay", [], "CAST(x AS type)"),
        ("SELECT extract(year FROM day) FROM pay", [], "strftime"),
        ("SELECT * FROM pay-2024", [], "double quotes"),
        ("SELECT * FROM 2024_pay", [], "double quotes"),
        ("SELECT group FROM pay", [], "double quotes"),
        ("SELECT who FROM pay a, pay b", [], "ambiguous column name: who"),
        ("SELECT who FROM pay WHERE count(*) > 1", [], "misuse of aggregate"),
        ("SELECT ?, ?", [1], "no value for parameter 2"),
        ("SELECT ?", [1, 2], "params has 2 values"),
        ("SELECT ?", [[1]], "each of params"),
        ("SELECT 1; SELECT 2", [], "only one statement"),
        ("PRAGMA table_list", [], "only reads"),
        ("WITH w AS (SELECT 1) DELETE FROM pay", [], "only reads"),
        ("SELECT load_extension('x')", [], "not allowed"),
        ("SELECT * FROM pragma_database_list()", [], "no such table-valued function"),
        ("WITH w AS (SELECT * FROM w) SELECT * FROM w", [], "circular reference"),
        pytest.param("SELECT " + "(" * 5000 + "1" + ")" * 5000, [], "nested too deeply", id="deep"),
        pytest.param("SELECT 1" + " + 1" * 5000, [], "nested more than 1000", id="long"),
        pytest.param("SELECT 1" + ", 1" * 2000, [], "at most 2000", id="wide"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(run, query, params, words):
    assert words in run.error(spec(query, params=params), PAY)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT * FROM a NATURAL FULL JOIN b", "k,x,y\n1,p,5\n1,p,6\n2,q,\n,r,\n3,,50\n"),
        ("SELECT a.*, b.k FROM a JOIN b USING (k) LIMIT 1, 1", "k,x,k\n1,p,1\n"),
        ("SELECT * FROM (SELECT K, k, k + 1 FROM a) LIMIT 1", "K,k:1,k + 1\n1,1,2\n"),
        ("SELECT k % 2 AS odd, count(*) n FROM b WHERE odd GROUP BY odd HAVING n > 1", "odd,n\n1,3\n"),
        ("SELECT y, max(k) FROM b", "y,max(k)\n50,3\n"),
        ("SELECT rowid, x FROM a WHERE rowid > 2", "rowid,x\n3,r\n"),
        ("SELECT x FROM a WHERE k NOT IN (SELECT k FROM b)", "x\nq\n"),
        ("SELECT y FROM b WHERE k NOT IN (SELECT k FROM a)", "y\n"),
        ("WITH ks AS (SELECT k FROM b) SELECT x FROM a WHERE k IN ks", "x\np\n"),
        ("SELECT x, (SELECT count(*) FROM b WHERE b.k = a.k) AS n FROM a", "x,n\np,2\nq,0\nr,0\n"),
        ("SELECT (SELECT max(a.k) FROM b) AS m FROM a", "m\n2\n"),
        ("SELECT count(*) AS n FROM b GROUP BY k HAVING EXISTS (SELECT 1 FROM a WHERE a.k = n + 1)", "n\n1\n"),
        ("SELECT y FROM b WHERE NOT EXISTS (SELECT 1 FROM b o WHERE o.k = b.k AND o.y > b.y)", "y\n6\n50\n"),
        ("SELECT * FROM (SELECT k FROM a UNION ALL SELECT 0.5) WHERE k = '2'", "k\n2\n"),
        ("SELECT likelihood(k, 0.5) AS k FROM a LIMIT 1", "k\n1\n"),
        ("SELECT sum(y) OVER w AS s FROM b WINDOW v AS (PARTITION BY k), w AS (v ORDER BY y)", "s\n5\n11\n50\n"),
        (
            "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c LIMIT 1, 2",
            "n\n2\n3\n",
        ),
        (
            "VALUES (2, 'b'), (1, 'a') UNION SELECT k, x FROM a WHERE k = 1 ORDER BY x DESC",
            "column1,column2\n1,p\n2,b\n1,a\n",
        ),
        ("SELECT json_object('ys', json_group_array(y)) AS j FROM b WHERE k = 3", 'j\n"{""ys"":[50]}"\n'),
        ("SELECT x, j.value FROM a, json_each(json_array(k, 7)) j WHERE k = 2", "x,value\nq,2\nq,7\n"),
        ("SELECT x FROM (SELECT x COLLATE NOCASE AS x FROM a) WHERE x = 'Q'", "x\nq\n"),
        ("SELECT iif(k = 1, 'b', upper(x)) AS c FROM a ORDER BY c COLLATE NOCASE DESC", "c\nR\nQ\nb\n"),
        ("WITH r AS (SELECT random() AS n FROM a) SELECT count(*) AS same FROM r, r s WHERE r.n = s.n", "same\n3\n"),
        ("SELECT length(date('now')) AS n, typeof(current_time) AS t", "n,t\n10,text\n"),
        ("CREATE VIEW v(one, two) AS SELECT k, x FROM a WHERE k = 1;", "one,two\n1,p\n"),
    ],
)
def test_corners_of_the_grammar(run, query, expected):
    assert run(query, PAIR) == expected


@both_engines
def test_a_false_condition_does_not_empty_a_later_right_join(run, also):
    assert run(f"SELECT c.y FROM a JOIN b ON 1 = 2 RIGHT JOIN b c ON c.k = a.k{also}", PAIR) == "y\n5\n6\n50\n"


def test_computed_columns_get_their_true_types_in_typed_output(run):
    query = "SELECT k + 1 AS n, json_extract('[1.5]', '$[0]') AS r, coalesce(k, 'none') AS t FROM a WHERE k = 1"
    assert run({"name": "v.jsonl", "sql": query}, PAIR) == '{"n":2,"r":1.5,"t":1}\n'


def test_the_unmatched_rows_of_a_right_join_keep_an_expression_that_is_looked_up(run):
    files = {"a.csv": "t,d\nb,c\n", "b.csv": "i,t,d\n1,p,q\n1,z,s\n"}
    query = """SELECT count(*) AS n, json_array(json_array(b.d || '!')) AS j FROM a RIGHT JOIN b ON a.d = b.t
        GROUP BY b.i, b.d || '!' HAVING b.d || '!' > min(coalesce(a.t, b.d))"""
    assert run(query, files) == 'n,j\n1,"[[""q!""]]"\n1,"[[""s!""]]"\n'


def test_an_empty_first_arm_leaves_the_affinity_to_the_next(run):
    query = "SELECT * FROM (SELECT k FROM none UNION ALL SELECT k FROM some) WHERE k = '2'"
    assert run(query, {"none.csv": "k\n", "some.csv": "k\n1\n2\n"}) == "k\n2\n"


def test_a_view_hands_its_computed_types_to_the_next(run):
    first = "CREATE VIEW w AS SELECT zip, pay * 3 AS pay, lag(day) OVER (ORDER BY who) AS day, 5 AS pay FROM pay;"
    query = "SELECT zip, pay / 2, typeof(pay), day FROM w WHERE day < '2021' OR day IS NULL ORDER BY pay"
    assert run([first, query], PAY).splitlines()[1:] == ["00501,4.5,real,2020-12-31", "01234,15.75,real,"]


def test_a_chain_of_common_tables_that_are_each_read_twice_is_computed_once(run):
    chain = "".join(
        f", w{n + 1} AS (SELECT max(k) + 1 AS k FROM (SELECT k FROM w{n} UNION ALL SELECT k FROM w{n}))"
        for n in range(10)
    )
    assert run(f"WITH w0 AS (SELECT k FROM b){chain} SELECT k FROM w10", PAIR) == "k\n13\n"


def test_sqlite_spills_and_gives_the_same_bytes(run):
    rows = 60_000
    files = {"t.csv": "id,g,pad\n" + "".join(f"{n},{n * 7919 % 13},{'x' * 150}\n" for n in range(rows))}
    query = """SELECT id, pad, row_number() OVER (PARTITION BY g) AS place,
               (SELECT u.id FROM t u WHERE u.g = t.g AND u.id < t.id ORDER BY u.id DESC LIMIT 1) AS before FROM t"""
    ample = run(query, files, threads=1)
    assert ample.count("\n") == rows + 1 and ample.splitlines()[2] == f"13,{'x' * 150},2,0"
    assert run(query, threads=3, memory="16M") == ample


@pytest.mark.parametrize(
    ("query", "engines"),
    [
        ("SELECT DISTINCT upper(x) FROM a WHERE x LIKE 'p%' ORDER BY 1 LIMIT 2", {"native"}),
        (
            "SELECT sum(y) FROM a LEFT JOIN b ON a.k = b.k AND y > a.k GROUP BY x HAVING count(DISTINCT y) > 0",
            {"native"},
        ),
        (
            "WITH w AS (SELECT k FROM a UNION SELECT k FROM b) SELECT * FROM w WHERE k > (SELECT min(k) FROM w)",
            {"native"},
        ),
        ("SELECT x FROM a WHERE k NOT IN (SELECT y FROM b) AND EXISTS (SELECT 1 FROM b WHERE b.k = a.k)", {"native"}),
        ("SELECT y FROM b WHERE y > (SELECT avg(y) FROM b other WHERE other.k = b.k)", {"native"}),
        (
            "SELECT x FROM a, b WHERE (a.k = b.k AND y = 5) OR (a.k = b.k AND x = 'q') ORDER BY x COLLATE NOCASE",
            {"native"},
        ),
        ("SELECT k, rank() OVER (ORDER BY sum(y)) FROM b GROUP BY k", {"native"}),
        ("SELECT a.rowid FROM a JOIN b ON a.k IS b.k WHERE x = 'P' COLLATE NOCASE AND (b.k, y) > (1, 5)", {"native"}),
        ("SELECT k IN (SELECT y FROM b), EXISTS (SELECT 1 FROM b) FROM a", {"native"}),
        ("SELECT (SELECT y FROM b WHERE b.k = a.k ORDER BY y DESC LIMIT 1) FROM a", {"native"}),
        ("SELECT sum(y) OVER (ORDER BY y RANGE 5 PRECEDING) FROM b", {"native", "sqlite"}),
    ],
)
def test_the_plan_shows_which_engines_run(mount, query, engines):
    mnt = mount(PAIR)
    mnt.submit(spec(query))
    assert {operator["engine"] for operator in mnt.job("v", "plan")["operators"]} == engines


def test_a_filter_runs_below_the_join_and_below_sqlite(mount):
    mnt = mount(PAIR)
    mnt.submit(spec("SELECT group_concat(x) OVER (ORDER BY x) FROM a, b WHERE a.k = b.k AND y > 5"))
    operators = mnt.job("v", "plan")["operators"]
    assert [each["op"] for each in operators if each["op"] in ("filter", "join", "query")] == [
        "filter",
        "join",
        "query",
    ]
    assert "y > 5" in json.dumps(operators)


@pytest.mark.parametrize("call", ["random()", "date('NOW')", "strftime('%s')", "current_date"])
def test_a_view_cannot_use_the_clock_or_chance(mount, call):
    assert "params" in mount(PAIR).refusal(spec(f"SELECT {call} FROM a"))["hint"]


@both_engines
def test_a_view_cannot_read_the_clock_through_its_data(mount, also):
    mnt = mount({"t.csv": "n,at\n1,2020-01-01\n2,now\n"})
    mnt.submit(spec(f"SELECT date(at) FROM t{also}"))
    assert "params" in mnt.failure("v.csv")["hint"]


def test_an_endless_query_can_be_cancelled(mount):
    mnt = mount(PAIR)
    mnt.submit(spec("WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c WHERE n < 0"))
    errors = []
    reader = threading.Thread(target=lambda: errors.append(mnt.failure("v.csv")))
    reader.start()
    wait_until(lambda: mnt.job("v")["state"] == "running")
    mnt.submit({"cancel": "v"})
    reader.join()
    assert "cancel" in errors[0]["message"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT x + 1 FROM t ORDER BY id",
        "SELECT json(x) FROM t ORDER BY id",
        "SELECT sum(x) OVER (ORDER BY id) FROM t",
        "SELECT * FROM (SELECT * FROM t ORDER BY id LIMIT 999999) WHERE x > 0",
    ],
)
def test_run_writes_no_row_before_a_late_failure(run, query):
    files = {"t.csv": "id,x\n" + "".join(f"{n},{n}\n" for n in range(150_000)) + "150000,-\n"}
    assert run.error(query, files, threads=1)


def test_spaces_around_a_name_in_a_header_do_not_count(run):
    files = {"a.csv": "id ,\u00a0x\n1,p\n", "b.csv": "id,y \n1,5\n"}
    assert run('SELECT id, x, b."y " FROM a JOIN b USING (id) WHERE "id " = 1', files) == "id,x,y\n1,p,5\n"


def test_date_functions_agree_with_sqlite(run):
    rng = random.Random(3)
    days = [
        f"{rng.choice([0, 300, 1900, 1969, 2024, 9999]):04}-{rng.randrange(14):02}-{rng.randrange(33):02}"
        for _ in range(600)
    ]
    times = ["", "", " 00:00:00", " 23:59:59", "T07:08:09", " 24:00:00", " 12:60:00", " 01:02:03.5", " 01:02:03+02:00"]
    oracle = Oracle(rng, 1500, {"s": ("TEXT", ["soon", *(day + rng.choice(times) for day in days)])})
    calls = (
        "date(s), date(s, 'start of month'), date(s, 'start of year'), date(s, '+1 day'), julianday(s), unixepoch(s)"
    )
    oracle.check(
        run, f"SELECT n, {calls}, strftime('%Y/%m/%d é %H:%M:%S', s), strftime('%w', s), strftime('%', s) FROM t"
    )


@pytest.mark.parametrize(
    ("query", "filters"),
    [
        ("SELECT * FROM (SELECT k, sum(y) FROM b GROUP BY k) WHERE k = 1", 1),
        ("WITH w AS (SELECT k FROM a UNION SELECT k FROM b) SELECT * FROM w WHERE k = 1", 2),
        ("SELECT * FROM a JOIN b USING (k) WHERE a.k = 1", 2),
        ("SELECT * FROM a JOIN b USING (k) WHERE (x = 'p' AND y = 5) OR (x = 'q' AND y = 6)", 2),
    ],
)
def test_filters_reach_the_scans(mount, query, filters):
    mnt = mount(PAIR)
    mnt.submit(spec(query))
    steps = [operator["op"] for operator in mnt.job("v", "plan")["operators"]]
    assert list(zip(steps, steps[1:], strict=False)).count(("scan", "filter")) == filters


def test_a_filter_that_may_fail_stays_above_the_subquery_that_guards_it(run):
    query = "SELECT id FROM (SELECT t.* FROM t JOIN good USING (id)) WHERE x > 1000"
    assert run(query, STRAY | {"good.csv": "id\n1\n2\n"}) == "id\n2\n"


@both_engines
@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("ok", "1"), ("NOT ok", "2"), ("ok = true", "1"), ("ok IS NOT TRUE", "23"), ("0 = ok", "2"),
        ("ok = 'true'", "1"), ("CAST(ok AS INTEGER)", "1"),
        ("n > 0 AND ok", "1"), ("CASE WHEN ok THEN 0 ELSE 1 END", "23"), ("NOT coalesce(ok, false)", "23"),
        ("n = (SELECT sum(ok) FROM t)", "1"), ("n IN (SELECT n FROM (SELECT n, ok AS fine FROM t) WHERE fine)", "1"),
    ],
)  # fmt: skip
def test_a_typed_boolean_is_true_or_false(run, condition, ids, also):
    files = {"t.jsonl": '{"n":1,"ok":true}\n{"n":2,"ok":false}\n{"n":3,"ok":null}\n'}
    assert run(f"SELECT n FROM t{also} WHERE {condition}", files).split()[1:] == list(ids)


@both_engines
@pytest.mark.parametrize("written", ["2021-03-01T{}:00", "2021-03-01 {}", "2021-03-01T{}:00Z"])
@pytest.mark.parametrize("separator", "T ")
def test_a_time_compares_with_a_constant_however_either_is_spelt(run, written, separator, also):
    files = {"t.csv": "n,at\n" + "".join(f"{n},{written.format(f'0{n}:30')}\n" for n in (1, 2, 3))}
    second, day = written.format("02:30"), f"2021-03-01{separator}"
    tests = f"at = '{second}', at >= '{day}02:30', at BETWEEN '{day}01:00' AND ?, at LIKE '{day}03%'"
    rows = run(spec(f"SELECT {tests} FROM t{also}", params=[f"{day}02:00:00"]), files).splitlines()[1:]
    assert rows == ["0,0,1,0", "1,1,0,0", "0,1,0,1"]
