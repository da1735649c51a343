"""What all specs share: names, keys, select and limit, views on views, and safe edits."""

import csv
import io
import json

import pytest
from driver import rowfs

TABLE = {"t.csv": "id,name\n2,bo\n1,al\n3,cy\n"}
SORTED = "id,name\n1,al\n2,bo\n3,cy\n"


def sort(name, source="t", by="id", **keys):
    return {"name": name, "sort": {"from": source, "by": by}} | keys


@pytest.mark.parametrize(
    "spec, words",
    [
        (sort("v", limt=1), ["limt", "limit"]),
        ({"name": "v", "srot": {"from": "t"}}, ["srot", "sort"]),
        ({"name": "v"}, ["needs a kind"]),
        (sort("v", dedup={"from": "t"}), ["one kind"]),
        (sort("v", source="tt"), ["'tt'", "did you mean 't'"]),
        (sort("v", source="../data/t.csv"), ["no dataset or view"]),
        (sort("v", source={"name": "t", "path": "t.csv"}), ["path"]),
        (sort("v", by="nmae"), ["nmae", "did you mean 'name'"]),
        (sort("v", by=3), ["no column 3"]),
        (sort("v", select=["idd"]), ["idd", "did you mean 'id'"]),
        (sort("v", select=[]), ["select"]),
        (sort("v", limit=-1), ["limit"]),
        (sort("v", on_error="ignore"), ["on_error"]),
        (sort("v", source="v"), ["cycle"]),
        (sort("t"), ["name of a dataset"]),
        (sort("a/b"), ["slash"]),
        (sort("v.parquet"), ["extension", ".jsonl"]),
        (sort("v" * 201), ["200 bytes"]),
        ('{"name":"v","name":"w","sort":{"from":"t"}}', ["duplicate"]),
        ('{"name":"v","sort":' + "[" * 600 + "]" * 600 + "}", ["512"]),
        ({"drop": "v"}, ["no view named 'v'"]),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_spec_is_refused_with_its_cause(run, spec, words):
    message = run.error(spec, TABLE)
    assert all(word in message for word in words), message


def test_select_and_limit_apply_to_the_result(run):
    assert run(sort("v", select=["t.NAME", 1, "id"], limit=2), TABLE) == "name,id,id_2\nal,1,1\nbo,2,2\n"


def test_an_input_may_be_named_in_another_case_or_by_its_file(run):
    assert run(sort("v", source="T"), TABLE) == run(sort("v", source="t.csv")) == SORTED


@pytest.mark.parametrize(
    "first",
    [
        sort("u"),
        sort("u.jsonl"),
        sort("u.csv.gz"),
        sort("u", output={"header": False}),
        sort("u", output={"parts": 2}),
        sort("u", output={"parts": 2, "header": "each", "delimiter": ";"}),
    ],
    ids=json.dumps,
)
def test_a_view_hands_on_its_columns_and_types_whatever_its_file_is_like(run, first):
    first["sort"]["from"] = {"name": "t", "types": {"id": "text"}}
    specs = [first, sort("v.jsonl", source="u", by="name", limit=1)]
    assert run(specs, TABLE) == '{"id":"1","name":"al"}\n'


def test_a_row_of_one_null_reaches_the_next_view_as_null(run):
    specs = [sort("u", select="name"), sort("v.jsonl", source="u", by="name")]
    assert run(specs, {"t.csv": "id,name\n1,\n2,al\n"}) == '{"name":"al"}\n{"name":null}\n'


def test_a_type_that_shows_late_is_handed_on(run):
    files = {"t.csv": "id,n\n" + "1,2\n" * 300_000 + "0,two\n"}
    assert run([sort("u"), sort("v.jsonl", source="u", limit=2)], files) == '{"id":0,"n":"two"}\n{"id":1,"n":"2"}\n'


def test_a_column_past_the_sample_can_be_named(run):
    files = {"t.jsonl": '{"id":2}\n' * 200_000 + '{"id":1,"late":"x"}\n'}
    assert run([sort("u"), sort("v", source="u", by="late", limit=1)], files) == "id,late\n1,x\n"


def test_views_go_64_deep_and_no_further(run):
    chain = [sort("v1")] + [sort(f"v{n}", source=[f"v{n - 1}"] * 2, limit=3) for n in range(2, 66)]
    assert run(chain[:64], TABLE) == "id,name\n" + "1,al\n" * 3
    assert "64 deep" in run.error(chain)


def test_bad_data_fails_the_view_and_not_the_submission(mount):
    mnt = mount({"a.csv.gz": b"\x1f\x8b\x08 cut off", "b.csv": "id,name\n0,zo\n"} | TABLE)
    mnt.submit([sort("u"), sort("v", source=["a", "u"])])
    assert mnt.failure("v.csv")["file"] == "a.csv.gz"
    assert "'v'" in mnt.refusal({"drop": "u"})["message"]
    (mnt.data / "a.csv.gz").unlink()
    (mnt.data / "b.csv").rename(mnt.data / "a.csv")
    assert mnt.read("v.csv") == "id,name\n0,zo\n1,al\n2,bo\n3,cy\n"


def test_a_view_may_wait_for_its_first_delivery(mount, data):
    (data / "t").mkdir()
    mnt = mount()
    mnt.submit(sort("v"))
    assert "empty" in mnt.failure("v.csv")["hint"]
    (data / "t/1.csv").write_text(TABLE["t.csv"])
    assert mnt.read("v.csv") == SORTED


def test_a_failure_names_the_views_and_the_file_where_it_began(mount):
    mnt = mount({"t.csv": "id,name\n1,al\n2,bo,surplus\n3,cy\n"})
    mnt.submit([sort("low"), sort("middle", source="low"), sort("top", source="middle")])
    error = mnt.failure("top.csv")
    assert error["message"].startswith("view 'middle' failed: view 'low' failed: ")
    assert (error["file"], error["line"]) == ("t.csv", 3)
    assert mnt.failure("top.csv") == error
    logged = [json.loads(line) for line in (mnt / "log").read_text().splitlines()]
    assert [(line["name"], line["error"]["line"]) for line in logged] == [("low", 3), ("middle", 3), ("top", 3)]


def test_an_edit_that_would_break_another_view_is_refused(mount):
    mnt = mount(TABLE)
    mnt.submit([sort("low"), sort("middle", source="low"), sort("top", source="middle", by="name")])
    assert "'middle'" in mnt.refusal({"drop": "low"})["message"]
    assert "'top'" in mnt.refusal(sort("low", select="id"))["message"]
    assert "cycle" in mnt.refusal(sort("low", source="top"))["message"]
    assert mnt.read("top.csv") == SORTED
    mnt.submit(sort("low.tsv", limit=1))
    assert mnt.read("top.csv") == "id,name\n1,al\n"
    mnt.submit([{"drop": "top"}, {"drop": "middle"}, {"drop": "low.tsv"}])
    assert not list((mnt / "views").iterdir())


def test_a_new_view_may_take_the_place_of_a_missing_input_but_not_hide_one(mount, data):
    mnt = mount({"Sales.csv": "k\n1\n"})
    mnt.submit("CREATE VIEW total AS SELECT sum(k) AS k FROM sales;")
    namesake = "CREATE VIEW sales AS SELECT 5 AS k;"
    assert "would hide what 'total' reads" in mnt.refusal(namesake)["message"]
    (data / "Sales.csv").unlink()
    mnt.submit(namesake)
    assert mnt.read("total.csv") == "k\n5\n"


def test_checking_a_spec_changes_nothing(mount):
    mnt = mount(TABLE)
    specs = json.dumps(sort("u")) + json.dumps(sort("v", source="u"))
    assert rowfs("submit", mnt.root, specs, "--check").returncode == 0
    assert not list((mnt / "jobs").iterdir())


def test_skipped_rows_are_counted_and_listed(mount):
    mnt = mount({"t.csv": "id,name\n2,bo\n9,x,y\n1,al\n3,cy\n"})
    mnt.submit([sort("v", on_error="skip"), sort("w", source="v")])
    assert mnt.read("v.csv") == SORTED
    assert mnt.job("v")["counters"]["rejected"] == 1
    [row] = csv.DictReader(io.StringIO((mnt / "jobs/v/rejects").read_text()))
    assert (row["file"], row["line"], row["text"]) == ("t.csv", "3", "9,x,y")
    assert (mnt / "jobs/w/rejects").read_text() == (mnt / "jobs/w/dropped").read_text() == ""


def test_documents_compute_nothing_and_types_are_provisional_until_then(mount):
    mnt = mount({"t.csv": "id,n\n" + "1,2\n" * 300_000 + "2,2.5\n"})
    mnt.submit(sort("v"))
    assert mnt.job("v", "spec") == sort("v")
    assert mnt.job("v", "schema")["columns"][1] == {"name": "n", "type": "integer", "provisional": True}
    assert [operator["op"] for operator in mnt.job("v", "plan")["operators"]] == ["scan", "sort"]
    assert (mnt.job("v")["state"], mnt.job("v")["computations"]) == ("defined", 0)
    assert (mnt / "jobs/v/preview").read_text().split()[:2] == ["id", "n"]
    assert mnt.job("v", "schema")["columns"][1] == {"name": "n", "type": "number"}
    status = mnt.job("v")
    assert (status["state"], status["computations"], status["progress"]) == ("ready", 1, 1)
    assert (status["rows_in"], status["rows_out"], status["bytes"]) == (300_001, 300_001, len(mnt.read("v.csv")))


def test_a_view_in_another_format_is_computed_once_for_its_file_and_its_readers(mount):
    mnt = mount(TABLE)
    mnt.submit([sort("u.tsv"), sort("v", source="u")])
    assert mnt.read("u.tsv") == SORTED.replace(",", "\t")
    assert mnt.read("v.csv") == SORTED
    assert (mnt.job("u")["computations"], mnt.job("u")["rows_in"]) == (1, 3)


def test_a_merge_takes_a_folder_of_deltas_that_is_empty(run, data):
    (data / "deltas").mkdir()
    spec = {"name": "v", "merge": {"from": ["t", "deltas"], "key": "id", "deleted": "gone"}}
    assert run(spec, TABLE) == TABLE["t.csv"]
