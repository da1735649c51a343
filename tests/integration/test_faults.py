"""The cache, the store and running jobs, under the faults that a long-lived mount meets."""

import contextlib
import json
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from driver import flag_words, rowfs, wait_until, write_files

TABLE = {"t.csv": "k\n2\n1\n"}
SORTED = "k\n1\n2\n"
ENDLESS = {
    "name": "slow",
    "sql": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n",
}


def sort(name, source="t", **keys):
    return {"name": name, "sort": {"from": source, "by": "k"}} | keys


def numbers(count, tag="x"):
    return "k,tag\n" + "".join(f"{n},{tag}\n" for n in range(count))


def mtime(mnt, file="v.csv"):
    return (mnt / "views" / file).stat().st_mtime_ns


def cached_files(mnt):
    return [path for path in mnt.flags["cache_dir"].rglob("*") if path.is_file()]


@contextlib.contextmanager
def waiting_reader(mnt, name):
    reader = subprocess.Popen(
        ["cat", mnt / f"views/{name}.csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    try:
        wait_until(lambda: mnt.job(name)["state"] == "running")
        yield reader
    finally:
        reader.kill()
        reader.communicate()


@pytest.fixture
def small_disk(tmp_path):
    """A filesystem of 1 MiB. List it before `mount`, so that it outlasts the daemon."""
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    yield disk
    subprocess.run(["umount", "-l", disk], check=True)


def fill(disk):
    with contextlib.suppress(OSError):
        (disk / "filler").write_bytes(bytes(2 << 20))


def test_twenty_readers_cause_one_computation(mount):
    mnt = mount({"t.csv": numbers(50_000)})
    mnt.submit([sort("u"), sort("v", "u"), sort("w", "u")])
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(mnt.read, ["u.csv", "v.csv", "w.csv", "v.csv"] * 5)) == {numbers(50_000)}
    assert [mnt.job(name)["computations"] for name in "uvw"] == [1, 1, 1]


def test_a_rewrite_within_one_clock_tick_is_seen(mount, data):
    mnt = mount(TABLE)
    mnt.submit(sort("v"))
    for n in range(10, 60):
        (data / "t.csv").write_text(f"k\n{n}\n")
        os.utime(data / "t.csv", (0, 0))
        assert mnt.read("v.csv") == f"k\n{n}\n"


def test_the_mtime_advances_when_spec_or_inputs_change_and_only_then(mount, data):
    mnt = mount({"t/1.csv": "k\n1\n", "t/2.csv": "k\n2\n"})
    mnt.submit([sort("u"), sort("v", "u")])
    times = [mtime(mnt)]
    write_files(data, {"t/3.csv.tmp": "k\n3\n", "other.csv": ""})
    mnt.submit([sort("v", "u"), {"refresh": "v"}])
    assert mtime(mnt) == mtime(mnt.remount()) == times[0]
    shutil.rmtree(mnt.flags["cache_dir"])
    assert mtime(mnt.remount()) == times[0]

    os.utime(data / "t/3.csv.tmp", (0, 0))
    for change in (
        lambda: (data / "t/3.csv.tmp").rename(data / "t/3.csv"),
        lambda: (data / "t/1.csv").unlink(),
        lambda: mnt.submit(sort("u", limit=5)),
    ):
        change()
        assert mnt.job("v")["state"] == "stale"
        times.append(mtime(mnt))
    assert times == sorted(set(times))
    assert len(cached_files(mnt)) == 4, "two results and their labels, and none that is out of date"


def test_a_failure_is_remembered_until_an_input_changes(mount, data):
    mnt = mount({"t.csv": 'k,x\n1,"open\n'})
    mnt.submit(sort("v"))
    assert mnt.failure("v.csv") == mnt.failure("v.csv")
    assert (mnt.job("v")["state"], mnt.job("v")["computations"]) == ("failed", 1)
    write_files(data, TABLE)
    assert mnt.job("v")["state"] == "stale"
    assert mnt.read("v.csv") == SORTED


def test_specs_and_results_survive_a_kill_in_mid_job(mount):
    mnt = mount(TABLE)
    mnt.submit([sort("v"), sort("gone"), {"drop": "gone"}, ENDLESS])
    assert mnt.read("v.csv") == SORTED
    before = cached_files(mnt)
    with waiting_reader(mnt, "slow"):
        mnt.kill()
    mnt.start()
    assert sorted(os.listdir(mnt / "views")) == ["slow.csv", "v.csv"]
    assert (mnt.job("slow")["state"], mnt.job("v")["state"]) == ("defined", "ready")
    assert (mnt.read("v.csv"), mnt.job("v")["computations"]) == (SORTED, 0)
    assert cached_files(mnt) == before


def test_a_kill_at_any_moment_leaves_every_accepted_spec_and_only_whole_results(mount):
    table, rng = numbers(150_000), random.Random(9)
    mnt = mount({"t.csv": table}, memory="2M")  # so that the sorts spill
    accepted = []

    def work():
        with contextlib.suppress(OSError):
            while True:
                name = f"v{len(accepted)}"
                with open(mnt / "control", "r+") as control:  # which makes no file in a bare mountpoint
                    control.write(json.dumps(sort(name)))
                accepted.append(name)
                assert mnt.read(f"{name}.csv") == table

    for _ in range(8):
        with ThreadPoolExecutor(1) as pool:
            working = pool.submit(work)
            time.sleep(rng.uniform(0, 0.1))
            mnt.kill()
            working.result()
        assert set(accepted) <= set(os.listdir(mnt.start() / "jobs"))
        assert all(mnt.read(f"{name}.csv") == table for name in accepted[-2:])
    assert {path.stat().st_size for path in cached_files(mnt) if path.suffix != ".label"} == {len(table)}


def test_a_torn_journal_loses_only_the_change_that_was_never_accepted(mount):
    mnt = mount(TABLE)
    mnt.submit(sort("v"))
    mnt.kill()
    with open(mnt.flags["state_dir"] / "rowfs-views.journal", "a") as journal:
        journal.write('["put","w",{"spec":{"na')
    mnt.start().submit(sort("x"))
    assert sorted(os.listdir(mnt.remount() / "views")) == ["v.csv", "x.csv"]


def test_the_journal_does_not_grow_with_edits(mount):
    mnt = mount(TABLE)
    padding = {"select": ["k"] * 1000}
    mnt.submit([sort("v", limit=n, **padding) for n in range(100)] + [sort("v")])
    assert mnt.remount().read("v.csv") == SORTED
    assert (mnt.flags["state_dir"] / "rowfs-views.journal").stat().st_size < 300_000


def mount_again(mnt, tmp_path):
    (tmp_path / "second").mkdir()
    return rowfs("mount", mnt.source, tmp_path / "second", *flag_words(mnt.flags), text=True)


def test_a_journal_of_another_version_is_refused(mount, tmp_path):
    mnt = mount(TABLE)
    mnt.stop()
    (mnt.flags["state_dir"] / "rowfs-views.journal").write_text("rowfs views 999\n")
    done = mount_again(mnt, tmp_path)
    assert done.returncode == 1 and "another version" in done.stderr


def test_a_second_mount_of_one_state_directory_is_refused(mount, tmp_path):
    done = mount_again(mount(TABLE), tmp_path)
    assert done.returncode == 1 and "in use by another mount" in done.stderr


def test_two_mounts_share_a_cache(mount, tmp_path):
    mounts = [mount(files, cache_dir=tmp_path / "cache") for files in (TABLE, {})]
    for mnt in mounts:
        mnt.submit(sort("v"))
        assert mnt.read("v.csv") == SORTED
    assert [mnt.job("v")["computations"] for mnt in mounts] == [1, 0]


def forget_boot(label):
    """Bytes 32 to 48 of a label name the boot in which its result was written."""
    content = label.read_bytes()
    label.write_bytes(content[:32] + bytes(16) + content[48:])


@pytest.mark.parametrize(
    "damage",
    [
        lambda label: os.truncate(label.with_suffix(""), 3),
        lambda label: os.truncate(label, label.stat().st_size - 1),
        lambda label: label.with_suffix("").unlink(),
        forget_boot,
    ],
)
def test_a_cached_result_that_cannot_be_trusted_is_computed_again(mount, damage):
    mnt = mount(TABLE)
    mnt.submit(sort("v"))
    mnt.read("v.csv")
    mnt.stop()
    damage(next(mnt.flags["cache_dir"].rglob("*.label")))
    assert (mnt.start().read("v.csv"), mnt.job("v")["computations"]) == (SORTED, 1)


def test_a_deleted_cache_costs_only_time(mount):
    mnt = mount(TABLE)
    mnt.submit([sort("u"), sort("v", "u")])
    mnt.read("u.csv")
    shutil.rmtree(mnt.flags["cache_dir"])
    assert mnt.read("u.csv") == mnt.read("v.csv") == SORTED
    assert (mnt.remount().read("v.csv"), mnt.job("v")["computations"]) == (SORTED, 0)


def test_the_least_recently_used_result_is_evicted_but_not_from_under_its_reader(mount):
    table = numbers(14_000)
    mnt = mount({"t.csv": table}, cache_size=len(table) * 5 // 2)
    mnt.submit([sort(name) for name in "abc"])
    mnt.read("a.csv")
    with open(mnt / "views/b.csv") as held:
        mnt.read("a.csv")
        mnt.read("c.csv")
        assert [mnt.job(name)["state"] for name in "abc"] == ["ready", "defined", "ready"]
        assert held.read() == table
    assert mnt.read("b.csv") == table
    assert sum(path.stat().st_size for path in cached_files(mnt)) <= mnt.flags["cache_size"]


def test_a_result_larger_than_the_cache_can_still_be_read(mount):
    mnt = mount({"t.csv": numbers(5_000)}, cache_size="1K")
    mnt.submit([sort("u"), sort("v", "u")])
    assert mnt.read("v.csv") == numbers(5_000)
    assert not cached_files(mnt)


def test_a_full_disk_fails_only_that_view_and_only_while_it_is_full(small_disk, mount):
    mnt = mount({"t.csv": numbers(30_000)}, cache_dir=small_disk / "cache")
    mnt.submit([sort("small", limit=1), sort("v")])
    mnt.read("small.csv")
    fill(small_disk)
    assert "No space left" in mnt.failure("v.csv")["message"]
    assert mnt.read("small.csv") == numbers(1)
    (small_disk / "filler").unlink()
    assert mnt.read("v.csv") == numbers(30_000)


def test_a_spec_that_cannot_be_stored_is_not_accepted(small_disk, mount):
    mnt = mount(TABLE, state_dir=small_disk / "state")
    fill(small_disk)
    assert "No space left" in mnt.refusal(sort("wide", select=["k"] * 3000))["message"]
    (small_disk / "filler").unlink()
    mnt.submit(sort("v"))
    assert os.listdir(mnt.remount() / "views") == ["v.csv"]


@contextlib.contextmanager
def repeating(action):
    done = threading.Event()

    def loop():
        while not done.wait(0.001):
            action()

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(loop)
        try:
            yield
        finally:
            done.set()
            writer.result()


def test_an_input_that_changes_while_it_is_read_never_gives_a_mixture(mount, data):
    versions = [numbers(60_000, tag) for tag in "ab"]
    mnt = mount({"t.csv": versions[0]})
    mnt.submit([sort("u"), sort("v", ["t", "u"], select="tag")])
    whole = {"tag\n" + f"{tag}\n" * 120_000 for tag in "ab"}

    def replace():
        versions.reverse()
        (data / "t.tmp").write_text(versions[0])
        (data / "t.tmp").rename(data / "t.csv")

    with repeating(replace):
        for _ in range(4):
            try:
                assert mnt.read("v.csv") in whole
            except OSError:
                assert "changed while" in mnt.job("v")["error"]["message"]
    assert mnt.read("v.csv") in whole


@pytest.mark.parametrize(
    "change, expected",
    [
        (lambda part: os.truncate(part, 4), "1,2"),
        (lambda part: part.write_text("k\n7\n8\n"), "1,7,8"),
        (lambda part: part.write_text("k\n7\n8\n9\n"), "1,7,8,9"),
        (lambda part: part.unlink(), "1"),
    ],
    ids=["truncated", "rewritten", "rewritten longer", "deleted"],
)
def test_a_job_starts_again_if_a_part_changes_under_it(mount, data, change, expected):
    mnt = mount({"t/a.csv": "k\n1\n", "t/b.csv": "k\n2\n3\n"})
    pause = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300000) SELECT i AS k FROM n WHERE i < 0"
    )
    mnt.submit([{"name": "pause", "sql": pause}, sort("v", ["t", "pause"])])
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(mnt.read, "v.csv")
        wait_until(lambda: mnt.job("pause")["state"] != "defined")
        change(data / "t/b.csv")
        in_time = mnt.job("pause")["state"] == "running"
        text = reading.result() if in_time else mnt.read("v.csv")
    assert ",".join(text.split()[1:]) == expected


@pytest.mark.unsanitized
def test_a_failed_allocation_fails_only_that_view_and_only_while_memory_is_short(mount):
    mnt = mount({"t.csv": "k,text\n1," + "x" * 30_000_000 + "\n", "small.csv": TABLE["t.csv"]}, threads=1)
    pid = mnt.daemon.pid
    mnt.submit([sort("small_view", "small"), sort("v")])
    assert mnt.read("small_view.csv") == SORTED
    with open(f"/proc/{pid}/status") as status:
        used = next(int(line.split()[1]) << 10 for line in status if line.startswith("VmData"))
    limits = resource.prlimit(pid, resource.RLIMIT_DATA)
    resource.prlimit(pid, resource.RLIMIT_DATA, (used + (25 << 20), limits[1]))
    assert any(words in mnt.failure("v.csv")["message"] for words in ("out of memory", "cannot start a thread"))
    assert mnt.read("small_view.csv") == SORTED
    resource.prlimit(pid, resource.RLIMIT_DATA, limits)
    assert (mnt / "views/v.csv").stat().st_size == 30_000_010


def test_a_log_that_keeps_growing_is_read_up_to_its_last_whole_line(mount, data):
    mnt = mount({"t.csv": numbers(100_000) + "100000,"})
    mnt.submit(sort("v"))
    with open(data / "t.csv", "ab", buffering=0) as log, repeating(lambda: log.write(b"whole\n100000,")):
        log.write(b"whole\n100000,")
        text = mnt.read("v.csv")
    assert set(text.removeprefix(numbers(100_000)).splitlines()) == {"100000,whole"}


@pytest.mark.parametrize("older_parts", [0, 100])
def test_a_writer_that_pauses_in_mid_line_gives_no_false_value(mount, data, older_parts):
    mnt = mount({f"t/{n}.csv": "k,x\n" for n in range(older_parts + 1)})
    mnt.submit(sort("v"))
    assert mnt.read("v.csv") == "k,x\n"
    with open(data / "t/0.csv", "ab", buffering=0) as writer:
        writer.write(b"2,200\n1,1")
        assert mnt.read("v.csv") == "k,x\n2,200\n"
        assert (mtime(mnt), mnt.job("v")["computations"]) == (mtime(mnt), 2)
        writer.write(b"00")
        assert mnt.read("v.csv") == "k,x\n2,200\n"
    assert mnt.read("v.csv") == "k,x\n1,100\n2,200\n"


def test_cancel_fails_the_waiting_reader_and_meanwhile_a_small_job_runs(mount):
    mnt = mount(TABLE, memory="32M")
    mnt.submit([ENDLESS, sort("v")])
    with waiting_reader(mnt, "slow") as reader:
        assert mnt.read("v.csv") == SORTED
        mnt.submit({"cancel": "slow"})
        assert "Input/output error" in reader.communicate()[1]
    assert mnt.job("slow")["error"]["message"] == "cancelled"
    with waiting_reader(mnt, "slow") as reader:
        mnt.submit({"drop": "slow"})
        assert "No such file" in reader.communicate()[1]


def test_a_waiting_reader_gets_the_view_that_replaces_what_it_waited_for(mount):
    mnt = mount(TABLE)
    mnt.submit([ENDLESS, "CREATE VIEW v AS SELECT * FROM slow;"])
    with waiting_reader(mnt, "v") as reader:
        wait_until(lambda: mnt.job("slow")["state"] == "running")
        mnt.submit(sort("slow"))
        assert reader.communicate()[0] == SORTED


def test_cancelling_a_view_stops_what_was_being_computed_for_it_alone(mount):
    mnt = mount(TABLE)
    mnt.submit([ENDLESS, "CREATE VIEW v AS SELECT * FROM slow;"])
    with waiting_reader(mnt, "v") as reader:
        wait_until(lambda: mnt.job("slow")["state"] == "running")
        mnt.submit({"cancel": "v"})
        assert reader.wait() == 1
    assert mnt.job("slow")["state"] == "failed"


def test_a_view_can_be_cancelled_while_others_wait_for_the_view_below(mount):
    mnt = mount(TABLE)
    mnt.submit([ENDLESS, "CREATE VIEW v AS SELECT * FROM slow;"])
    with waiting_reader(mnt, "slow"), waiting_reader(mnt, "v") as reader:
        mnt.submit({"cancel": "v"})
        assert reader.wait() == 1
        assert [mnt.job(name)["state"] for name in ("slow", "v")] == ["running", "failed"]


def export(name, source):
    return {"name": name, "export": {"from": source, "to": "out", "path": f"{name}.csv"}}


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_an_export_never_runs_again_and_has_failed_if_it_was_interrupted(mount, tmp_path, ending):
    (tmp_path / "out").mkdir()
    mnt = mount(TABLE, {"source": "data", "connections": {"out": {"url": "file:out"}}})
    mnt.submit([ENDLESS, export("done", "t"), export("cut", "slow")])
    assert mnt.finished("done")["state"] == "ready"
    assert "'cut'" in mnt.refusal({"drop": "slow"})["message"]
    (tmp_path / "out/done.csv").unlink()
    getattr(mnt, ending)()
    mnt.start()
    assert (mnt.job("done")["state"], mnt.job("done")["rows_out"]) == ("ready", 2)
    assert mnt.job("cut")["state"] == "failed" and "interrupted" in mnt.job("cut")["error"]["message"]
    assert not os.listdir(tmp_path / "out")


def test_an_export_that_misses_an_expectation_sends_nothing(mount, tmp_path):
    (tmp_path / "out").mkdir()
    mnt = mount(TABLE, {"source": "data", "connections": {"out": {"url": "file:out"}}})
    mnt.submit(export("e", "t") | {"expect": {"check": "k > 1"}})
    assert "[1]" in mnt.finished("e")["error"]["message"]
    assert not os.listdir(tmp_path / "out")


def test_imported_rows_outlast_the_cache_and_go_only_when_discarded(mount, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as database:
        database.executescript("CREATE TABLE t (k INTEGER); INSERT INTO t VALUES (1)")
        mnt = mount(config={"connections": {"shop": {"url": "sqlite:shop.db"}}})
        spec = {"name": "i", "import": {"from": "shop", "table": "t", "append": "k"}}
        mnt.submit([spec, sort("v", "i")])
        assert mnt.read("v.csv") == "k\n1\n"
        database.executescript("DELETE FROM t; INSERT INTO t VALUES (2)")
    shutil.rmtree(mnt.flags["cache_dir"])
    assert mnt.remount().read("v.csv") == "k\n1\n"
    mnt.submit([spec | {"name": "i.tsv"}, {"refresh": "i"}])
    assert mnt.read("v.csv") == mnt.read("i.tsv") == SORTED
    mnt.submit({"drop": "v"})
    for edit in ({"drop": "i"}, {"name": "i", "sql": "SELECT 1"}):
        assert "discard" in mnt.refusal(edit)["hint"]
    mnt.submit({"drop": "i", "discard": True})
    wait_until(lambda: not os.listdir(mnt.flags["state_dir"] / "rowfs-jobs"))


def test_ten_thousand_views_are_the_limit_and_need_no_descriptor_each(mount):
    mnt = mount(TABLE, {"source": "data", "views": [sort(f"v{n}") for n in range(10_000)]})
    assert "10000 views" in mnt.refusal(sort("more"))["message"]
    resource.prlimit(mnt.remount().daemon.pid, resource.RLIMIT_NOFILE, (128, 128))
    assert {mnt.read(f"v{n}.csv") for n in range(0, 10_000, 50)} == {SORTED}


def test_the_log_keeps_its_latest_lines_within_a_bound(mount):
    name = "n" * 200
    mnt = mount({"t.csv": "k\n" + ("w" * 120 + "\n") * 6})
    for turn in range(300):
        mnt.submit(sort(name, limit=6 + turn, expect={"max_rows": 0}))
        assert not os.path.exists(mnt / f"views/{name}.csv")
    lines = (mnt / "log").read_text().splitlines()
    assert 100 < len(lines) < 300 and all(json.loads(line)["state"] == "failed" for line in lines)
