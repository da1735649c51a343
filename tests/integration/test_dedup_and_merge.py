"""What dedup and merge give: their rows, counters and dropped rows."""

import pytest
from driver import SHARED_DATA, needs_shared_data

MAIL = {"t.csv": "n,mail\n1,a\n2,\n3,a\n4,\n5,b\n6,a\n"}
CITIES = {"old.csv": "id,city,pop\n1,Oslo,7\n2,Lima,99\n3,Pune,31\n"}


def dedup(inputs="t", **keys):
    return {"name": "v", "dedup": {"from": inputs, **keys}}


def merge(inputs=("old", "new"), **keys):
    return {"name": "v", "merge": {"from": inputs, **keys}}


def first_cells(text):
    return "".join(line.split(",")[0] for line in text.splitlines()[1:])


@pytest.mark.parametrize(
    "keep, kept, duplicates", [("first", "1245", 2), ("last", "2456", 2), ("none", "245", 3), ("duplicates", "36", 2)]
)
def test_each_keep_and_what_it_drops(mount, keep, kept, duplicates):
    mnt = mount(MAIL)
    mnt.submit(dedup(key="mail", keep=keep))
    assert first_cells(mnt.read("v.csv")) == kept
    assert mnt.job("v")["counters"]["duplicates"] == duplicates
    lines = [line.split(",")[1] for line in (mnt / "jobs/v/dropped").read_text().splitlines()[1:]]
    assert lines == [str(int(n) + 1) for n in "123456" if n not in kept]


def test_empty_keys_can_match(run):
    assert first_cells(run(dedup(key="mail", empty_keys="match"), MAIL)) == "125"


def test_a_partly_null_key_is_a_key(run):
    files = {"t.csv": "p,n,q\nx,1,\nx,2,\n,3,\n,4,\n,5,x\n"}
    assert run(dedup(key=["p", "q"]), files) == "p,n,q\nx,1,\n,3,\n,4,\n,5,x\n"


def test_whole_rows_compare_as_text_and_keys_by_value(run):
    files = {"t.csv": "v\n1.1\n1.10\n1.1\n"}
    assert run(dedup(), files) == "v\n1.1\n1.10\n"
    assert run(dedup(key="v"), files) == "v\n1.1\n"


def test_several_inputs_are_aligned_by_name(run):
    files = {"a.csv": "x,y\n1,2\n", "b.csv": "y,x,z\n2,1,\n2,1,3\n"}
    assert run(dedup(["a", "b"]), files) == "x,y,z\n1,2,\n1,2,3\n"


def test_a_merge_updates_inserts_and_deletes(mount):
    mnt = mount(CITIES | {"new.csv": "pop,id,gone\n8,1,false\n,2,YES\n5,4,\n,9,t\n"})
    mnt.submit(merge(key="id", deleted="gone"))
    assert mnt.read("v.csv") == "id,city,pop\n1,Oslo,8\n3,Pune,31\n4,,5\n"
    counters = mnt.job("v")["counters"]
    assert (counters["inserted"], counters["updated"], counters["deleted"]) == (1, 1, 1)
    assert (mnt / "jobs/v/dropped").read_text().splitlines()[1:] == [
        'old.csv,2,replaced or deleted by a later row,"1,Oslo,7"',
        'old.csv,3,replaced or deleted by a later row,"2,Lima,99"',
        'new.csv,3,marked as deleted,",2,YES"',
        'new.csv,5,marked as deleted,",9,t"',
    ]


def test_a_key_that_comes_back_keeps_its_place_but_no_old_values(run):
    files = CITIES | {"new.csv": "id,pop,gone\n1,,1\n1,2,0\n"}
    assert run(merge(key="id", deleted="gone"), files) == "id,city,pop\n1,,2\n2,Lima,99\n3,Pune,31\n"


def test_a_newer_null_replaces_a_value(run):
    assert run(merge(key="id"), CITIES | {"new.csv": "id,city\n2,\n"}) == "id,city,pop\n1,Oslo,7\n2,,99\n3,Pune,31\n"


def test_a_whole_row_key_leaves_out_the_mark(run):
    files = {"old.csv": "a,b\n1,2\n3,4\n", "new.csv": "a,b,gone\n1,2,y\n3,4,n\n"}
    assert run(merge(deleted="gone"), files) == "a,b\n3,4\n"


def test_a_mark_that_is_neither_true_nor_false_fails_with_its_line(run):
    message = run.error(merge(key="id", deleted="gone"), CITIES | {"new.csv": "id,gone\n1,no\n2,maybe\n"})
    assert "new.csv, line 3" in message and "'maybe'" in message


def test_an_input_without_the_key_is_refused(run):
    assert "'new' lacks the key column 'id'" in run.error(merge(key="id"), CITIES | {"new.csv": "ids,pop\n1,2\n"})


@needs_shared_data
@pytest.mark.parametrize(
    "paths, key, rows",
    [
        (["asserted/dedup"], None, 5),
        (["dedup/textFilesForTest"], None, 3),
        (["dedup/textFilesForTest"], 1, 3),
        (["asserted/merge-by-key/old.txt", "asserted/merge-by-key/new.txt"], 1, 4),
        (["asserted/merge-by-value/old.txt", "asserted/merge-by-value/new.txt"], None, 5),
        (["merge/inputOld/fileInOldPath.txt", "merge/inputNew/fileInNewPath.txt"], 1, 4),
        (["merge/inputOld/fileInOldPath.txt", "merge/inputNew/fileInNewPath.txt"], None, 6),
    ],
)
def test_the_counts_of_hiho(run, paths, key, rows):
    datasets = {f"t{i}": {"path": str(SHARED_DATA / "hiho" / path), "header": False} for i, path in enumerate(paths)}
    spec = (dedup if len(paths) == 1 else merge)(list(datasets), **({"key": key} if key else {}))
    assert len(run(spec, config={"datasets": datasets}).splitlines()) == rows
