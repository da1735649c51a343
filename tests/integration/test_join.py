"""What a join gives: its rows, columns, counters and dropped rows, and the specs that it refuses."""

import pytest
from driver import SHARED_DATA, needs_shared_data

PAIR = {"a.csv": "k,x\n1,a1\n,a2\n1,a3\n2,a4\n", "b.csv": "k,x\n3,b1\n1,b2\n,b3\n1,b4\n"}
PAIRS = "1,a1,b2\n1,a1,b4\n1,a3,b2\n1,a3,b4\n"
LEFT = "1,a1,b2\n1,a1,b4\n,a2,\n1,a3,b2\n1,a3,b4\n2,a4,\n"


def join(on="k", inputs=("a", "b"), select=None, **keys):
    return {"name": "v", "join": {"from": inputs, "on": on, **keys}} | ({"select": select} if select else {})


@pytest.mark.parametrize(
    "how, rows",
    [
        ("inner", "k,x,b_x\n" + PAIRS),
        ("left", "k,x,b_x\n" + LEFT),
        ("right", "k,x,b_x\n" + PAIRS + "3,,b1\n,,b3\n"),
        ("full", "k,x,b_x\n" + LEFT + "3,,b1\n,,b3\n"),
        ("semi", "k,x\n1,a1\n1,a3\n"),
        ("anti", "k,x\n,a2\n2,a4\n"),
        ("override", "k,x\n1,b2\n1,b4\n,a2\n2,a4\n3,b1\n,b3\n"),
    ],
)
def test_each_how(run, how, rows):
    assert run(join(how=how), PAIR) == rows


def test_empty_keys_can_match(run):
    assert run(join(how="semi", empty_keys="match"), PAIR) == "k,x\n1,a1\n,a2\n1,a3\n"


def test_a_key_with_one_null_part_matches_nothing(run):
    files = {"a.csv": "p,q,x\n1,,a\n1,u,b\n", "b.csv": "q,y,p\n,c,1\nu,d,1\n"}
    assert run(join(["p", "q"]), files) == "p,q,x,y\n1,u,b,d\n"


@pytest.mark.parametrize(
    "left, right, options, matches",
    [
        ("4", "4.0", {}, True),
        ("-0.0", "0", {}, True),
        ("100", "1.00", {}, False),
        ("1e2", "100", {}, True),
        ("007", "7", {}, False),
        ("007", "7", {"as": "number"}, True),
        ("4", "4.0", {"as": "text"}, False),
        ("2020-12-31", "31 Dec 2020", {}, True),
        ("2020-12-31", "2021-01-01", {}, False),
        ("Ada", "ADA", {}, False),
        ("Ada ", "ADA", {"ignore_case": True, "trim": True}, True),
        ("999999999999999999", "999999999999999998", {}, False),
    ],
)
def test_when_keys_are_equal(run, left, right, options, matches):
    files = {"a.csv": f"k,x\n{left},1\n", "b.csv": f"k,y\n{right},2\n"}
    assert run(join({"column": "k", **options}), files) == "k,x,y\n" + f"{left},1,2\n" * matches


def test_null_markers_among_numbers_match_nothing(run):
    files = {"a.csv": "k,x\n1,p\nNA,q\n", "b.csv": "k,y\nNA,r\n1,s\n"}
    assert run(join(), files) == "k,x,y\n1,p,s\n"


def test_select_can_name_each_input(run):
    files = {"a.csv": "id,x\n1,p\n", "b.csv": "x,ref\nq,1\nr,2\n"}
    spec = join({"a": "id", "b": "ref"}, how="full", select=["b.x", "b.ref", "a.x"])
    assert run(spec, files) == "b_x,id,x\nq,1,p\nr,2,\n"


def test_an_input_joins_itself_under_aliases(run):
    inputs = [{"name": "t", "as": "staff"}, {"name": "t", "as": "chief"}]
    spec = join({"staff": "boss", "chief": "id"}, inputs)
    assert run(spec, {"t.csv": "id,name,boss\n1,Ada,\n2,Bo,1\n"}) == "id,name,boss,chief_name,chief_boss\n2,Bo,1,Ada,\n"


def test_unnamed_columns_stay_unnamed_and_count_on(run):
    files = {"a.csv": "1,10\n2,20\n", "b.csv": "2,7\n1,8\n"}
    assert run(join(1), files) == "1,10,8\n2,20,7\n"
    assert run(join(1, select=["c3", "a.c2"]), files) == "8,10\n7,20\n"


def test_a_full_join_of_three_brings_together_keys_that_the_first_lacks(run):
    files = {"a.csv": "k,x\n1,p\n", "b.csv": "k,y\n2.5,q\n", "c.csv": "k,z\n3,r\n2.50,s\n"}
    assert run(join(inputs=list("abc"), how="full"), files) == "k,x,y,z\n1,p,,\n2.5,,q,s\n3,,,r\n"


def test_an_override_aligns_keys_of_different_names(run):
    files = {"a.csv": "id,x\n1,p\n2,q\n", "b.csv": "y,ref\nr,2\n"}
    assert run(join({"a": "id", "b": "ref"}, how="override"), files) == "id,x,y\n1,p,\n2,,r\n"


@pytest.mark.parametrize(
    "spec, words",
    [
        (join(inputs=["a"]), "2"),
        ({"name": "v", "join": {"from": ["a", "b"]}}, "needs 'on'"),
        (join(how="outer"), "outer"),
        (join("kk"), "did you mean 'k'"),
        (join({"a": "k"}), "no key for 'b'"),
        (join({"a": "k", "bb": "k"}), "did you mean 'b'"),
        (join({"a": "k", "b": ["k", "x"]}), "differ in length"),
    ],
)
def test_a_bad_spec_is_refused(run, spec, words):
    assert words in run.error(spec, PAIR)


@pytest.mark.parametrize(
    "how, dropped",
    [
        (
            "inner",
            'a.csv,3,empty key,",a2"\na.csv,5,no match in b,"2,a4"\n'
            'b.csv,2,no match in a,"3,b1"\nb.csv,4,empty key,",b3"\n',
        ),
        ("left", 'b.csv,2,no match in a,"3,b1"\nb.csv,4,empty key,",b3"\n'),
        ("right", 'a.csv,3,empty key,",a2"\na.csv,5,no match in b,"2,a4"\n'),
        ("full", ""),
        ("anti", 'a.csv,2,has a match in b,"1,a1"\na.csv,4,has a match in b,"1,a3"\n'),
        ("override", 'a.csv,2,overridden by a later input,"1,a1"\na.csv,4,overridden by a later input,"1,a3"\n'),
    ],
)
def test_dropped_rows_and_counters(mount, how, dropped):
    mnt = mount(PAIR)
    mnt.submit(join(how=how))
    mnt.read("v.csv")
    counters = mnt.job("v")["counters"]
    assert counters["matched"] == counters["unmatched"] == {"a": 2, "b": 2}
    assert (mnt / "jobs/v/dropped").read_text().removeprefix("file,line,reason,text\n") == dropped


@needs_shared_data
def test_the_employee_join(run):
    folder = SHARED_DATA / "employees"
    config = {"datasets": {name: {"path": str(folder / f"{name}_sorted")} for name in ("employees", "salaries")}}
    spec = join(1, ["employees", "salaries"], select=[1, "employees.c3", "employees.c4", "salaries.c2"])
    assert run(spec | {"name": "v.tsv"}, config=config) == (folder / "expected-inner-join.tsv").read_text()
