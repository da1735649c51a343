"""Which files are datasets and what they are called, and the mount configuration."""

import os
import sqlite3

import pytest
from driver import rowfs, write_files

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's link")


def rows_of(source):
    """A spec that gives a dataset's rows in their order."""
    return {"name": "v", "sort": {"from": source, "by": "k"}}


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_datasets_are_named_without_extensions_unless_two_share_a_name(mount):
    names = ["sales.csv.gz", "notes.txt", "twin.csv", "twin.jsonl", "both.csv", "both/a.csv", "v1.2.dat"]
    mnt = mount(dict.fromkeys(names, ""))
    assert sorted(os.listdir(mnt / "datasets")) == [
        "both",
        "both.csv",
        "notes",
        "sales",
        "twin.csv",
        "twin.jsonl",
        "v1.2",
    ]


def test_parts_are_read_in_natural_order(run):
    names = ["a/10.csv", "a-b/1.csv", "p-2.csv", "p-09.csv", "p-10.csv", "p-99999999999999999999999.csv"]
    files = {f"t/{name}": f"k,file\n1,{name}\n" for name in reversed(names)}
    assert run(rows_of("t"), files) == "k,file\n" + "".join(f"1,{name}\n" for name in names)


def test_hidden_arriving_and_special_files_are_left_out(mount, data):
    names = ["a.csv", ".a.crc", "_SUCCESS", "_logs/x", "b.tmp", "b.csv.part", "b.crdownload", "b._COPYING_", "s/c.csv"]
    write_files(data, {f"t/{name}": "k\n1\n" for name in names} | {"u.csv.tmp": ""})
    os.mkfifo(data / "t/pipe")
    os.mkfifo(data / "pipe.csv")
    (data / "t/dangling.csv").symlink_to("nowhere")
    (data / "t/s/loop").symlink_to("..")
    (data / "t/link.csv").symlink_to("a.csv")
    mnt = mount()
    assert tree(mnt / "datasets") == ["t/a.csv", "t/link.csv", "t/s/c.csv"]
    assert not (mnt / "datasets/t/_SUCCESS").exists()


@needs_root
def test_another_users_link_is_left_out_even_behind_ones_own(run, data, tmp_path):
    write_files(tmp_path, {"elsewhere.csv": "k\n2\n", "data/t/own.csv": "k\n1\n"})
    (data / "t/theirs.csv").symlink_to(tmp_path / "elsewhere.csv")
    os.lchown(data / "t/theirs.csv", 54321, 54321)
    (data / "t/indirect.csv").symlink_to("theirs.csv")
    assert run(rows_of("t")) == "k\n1\n"


def test_a_mount_inside_its_source_does_not_see_itself(mount, tmp_path):
    write_files(tmp_path, {"password": "x", "data/t/a.csv": "k\n1\n"})
    (tmp_path / "data/t/circular.csv").symlink_to(tmp_path / "mount0/mnt/views/v.csv")
    connection = {"url": "postgresql://app@127.0.0.1/shop", "password_file": "password"}
    mnt = mount(config={"source": ".", "connections": {"shop": connection}})
    mnt.submit(rows_of("data"))
    assert mnt.read("v.csv") == "k\n1\n"
    assert tree(mnt / "datasets") == ["data/t/a.csv", "mount0/daemon.log"]


def test_files_that_come_and_go_are_seen_without_a_remount(mount, data):
    mnt = mount({"t/1.csv": "k\n1\n"})
    mnt.submit(rows_of("t"))
    assert mnt.read("v.csv") == "k\n1\n"
    write_files(data, {"t/2.csv": "k\n2\n", "new.csv": "k\n"})
    assert mnt.read("v.csv") == "k\n1\n2\n"
    assert sorted(os.listdir(mnt / "datasets")) == ["new", "t"]
    (data / "t").rename(data / "_away")
    assert "no dataset or view named 't'" in mnt.failure("v.csv")["message"]
    write_files(data, {"t.csv": "k\n3\n"})
    assert mnt.read("v.csv") == "k\n3\n"


def test_a_file_name_that_is_not_utf8_is_data_like_any_other(mount):
    mnt = mount({"t/caf\udce9.csv": "k\n1\n", "caf\udce9.csv": "k\n2\n"})
    mnt.submit(rows_of("t"))
    assert mnt.read("v.csv") == "k\n1\n"
    assert tree(mnt / "datasets") == ["caf\udce9/caf\udce9.csv", "t/caf\udce9.csv"]


def test_a_configured_dataset_may_be_a_glob(mount):
    files = {"y=1/a.csv": "5\n", "y=1/a.log": "6\n", "y=2/b.csv": "7\n", "y=2/.c.csv": "8\n", "z/a.csv": "9\n"}
    mnt = mount(files, {"datasets": {"t": {"path": "data/y=*/*.csv", "header": False, "columns": ["k"]}}})
    mnt.submit(rows_of("t"))
    assert mnt.read("v.csv") == "k,y\n5,1\n7,2\n"
    assert tree(mnt / "datasets") == ["t/y=1/a.csv", "t/y=2/b.csv"]
    assert not (mnt / "datasets/t/y=1/a.log").exists()


def test_a_specs_options_lie_over_the_configurations(run):
    config = {"source": "data", "datasets": {"t": {"header": False, "columns": ["j"]}}}
    assert run(rows_of({"name": "t", "columns": ["k"]}), {"t.csv": "x\n"}, config) == "k\nx\n"


def make_database(path, *tables):
    database = sqlite3.connect(path, isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    for table in tables:
        database.executescript(f"CREATE TABLE {table} (k INTEGER); INSERT INTO {table} VALUES (1)")
    return database


def test_a_table_goes_by_its_bare_name_where_that_is_unique(run, data):
    make_database(data / "shop.db", "orders", "staff").close()
    make_database(data / "depot.db", "stock", "staff").close()
    assert run(rows_of("orders")) == run(rows_of("depot.staff")) == "k\n1\n"
    assert "FILE.TABLE" in run.error(rows_of("staff"))
    assert "did you mean 'shop.orders'" in run.error(rows_of("shop.order"))


def test_a_commit_that_is_only_in_the_write_ahead_log_is_seen(mount, data):
    database = make_database(data / "shop.db", "orders", "staff")
    mnt = mount()
    mnt.submit(rows_of("shop.orders"))
    assert mnt.read("v.csv") == "k\n1\n"
    database.execute("INSERT INTO orders VALUES (2)")
    assert mnt.read("v.csv") == "k\n1\n2\n"
    assert os.listdir(mnt / "datasets") == ["shop"]
    database.close()


@pytest.mark.parametrize(
    "config, words",
    [
        ({"sorce": "data"}, "did you mean 'source'"),
        ({"source": "missing"}, "missing"),
        ({"memory": "lots"}, "memory"),
        ({"threads": 0}, "threads"),
        ({"connections": {"shop": {"ulr": "file:out"}}}, "connection 'shop'"),
        ({"datasets": {"t": {"header": False}}}, "needs a 'path'"),
        ({"datasets": {"t": {"path": "data", "heder": False}}}, "did you mean 'header'"),
        ({"views": [rows_of("t")]}, "view 'v': there is no dataset"),
        ({"views": [rows_of("t"), rows_of("t")]}, "twice"),
        ({"views": [rows_of("w"), rows_of("v") | {"name": "w"}]}, "cycle"),
    ],
)
def test_a_bad_configuration_is_refused(run, config, words):
    message = run.error("SELECT 1", config=config)
    assert words in message and "mount.json" in message


@pytest.mark.parametrize("flag", [["--memory", "4X"], ["--memory", "-1G"], ["--threads", "two"], ["--cache-size", ""]])
def test_a_bad_flag_is_wrong_usage(data, flag):
    assert rowfs("run", data, "SELECT 1", *flag).returncode == 2


def test_configured_views_follow_the_configuration_across_remounts(mount):
    first, second = rows_of("t"), rows_of("v") | {"name": "a", "limit": 1}
    mnt = mount({"t.csv": "k\n2\n1\n"}, {"source": "data", "views": [second, first]})
    assert mnt.read("a.csv") == "k\n1\n"
    mnt.submit(second | {"limit": 0})
    assert mnt.remount().read("a.csv") == "k\n"
    mnt.source.write_text('{"source":"data","views":["CREATE VIEW a AS SELECT k + 1 AS n FROM t"]}')
    assert mnt.remount().read("a.csv") == "n\n3\n2\n"
    assert os.listdir(mnt / "views") == ["a.csv"]
