"""Ordinary programs read a view that nobody has read yet."""

import errno
import mmap
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from driver import ENDLESS, wait_until

ROWS = [f"{n},row {n}\n" for n in range(30000)]
TABLE = "n,note\n" + "".join(reversed(ROWS))
SORTED = "n,note\n" + "".join(ROWS)
SORT = {"name": "v", "sort": {"from": "t", "by": "n"}}


@pytest.fixture
def mnt(mount):
    mounted = mount({"t.csv": TABLE})
    mounted.submit(SORT)
    return mounted


def shell(command, mnt):
    variables = os.environ | {"VIEWS": str(mnt / "views")}
    done = subprocess.run(["bash", "-ec", command], cwd=mnt.data.parent, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def replace(path, text):
    path.with_suffix(".tmp").write_text(text)
    path.with_suffix(".tmp").rename(path)


@pytest.mark.parametrize(
    "command",
    [
        "cat $VIEWS/v.csv",
        "cat < $VIEWS/v.csv",
        "cat /dev/stdin < $VIEWS/v.csv",
        "cp $VIEWS/v.csv copy; cat copy",
        "cp -r $VIEWS copy; cat copy/v.csv",
        "tar -C $VIEWS -c v.csv | tar -xO",
        "tar -C $VIEWS -cS . | tar -xO",
        "rsync -a $VIEWS/ copy; cat copy/v.csv",
        "tail -n 40000 $VIEWS/v.csv",
        "test -s $VIEWS/v.csv; cat $VIEWS/v.csv",
        "awk 1 $VIEWS/v.csv",
        "tac $VIEWS/v.csv | tac",
        "head -c $(stat -c %s $VIEWS/v.csv) $VIEWS/v.csv",
    ],
)
def test_a_program_gets_every_byte(mnt, command):
    assert shell(command, mnt) == SORTED
    assert mnt.job("v")["computations"] == 1


@pytest.mark.parametrize("sharing", [mmap.MAP_SHARED, mmap.MAP_PRIVATE])
def test_a_view_can_be_mapped(mnt, sharing):
    with open(mnt / "views/v.csv", "rb") as view, mmap.mmap(view.fileno(), 0, sharing, mmap.PROT_READ) as mapped:
        assert mapped[:] == SORTED.encode()


def test_sendfile_copies_the_whole_view(mnt, tmp_path):
    with open(mnt / "views/v.csv", "rb") as view, open(tmp_path / "copy", "wb") as copy:
        while os.sendfile(copy.fileno(), view.fileno(), None, 1 << 30):
            pass
    assert (tmp_path / "copy").read_text() == SORTED


def test_make_rebuilds_only_after_an_input_changes(mnt):
    (mnt.data.parent / "Makefile").write_text("report: $(VIEWS)/v.csv\n\t@tail -n 1 $< | tee $@\n")
    make = "env -u MAKEFLAGS -u MAKELEVEL make -s"
    assert shell(make, mnt) == ROWS[-1]
    mnt.remount()
    assert shell(make, mnt) == ""
    replace(mnt.data / "t.csv", "n,note\n1,only\n")
    assert shell(make, mnt) == "1,only\n"


def test_listing_computes_nothing_and_then_shows_the_true_size(mnt):
    shell("ls -lR $VIEWS/..; cat $VIEWS/../jobs/v/*.json", mnt)
    assert (mnt.job("v")["state"], mnt.job("v")["computations"]) == ("defined", 0)
    assert shell("ls -l $VIEWS/v.csv", mnt).split()[4] == "0"
    assert (mnt / "views/v.csv").stat().st_size == len(SORTED)
    assert shell("ls -l $VIEWS/v.csv", mnt).split()[4] == str(len(SORTED))


def test_a_listing_does_not_show_the_size_of_a_stale_result(mnt):
    mnt.read("v.csv")
    assert shell("ls -l $VIEWS/v.csv", mnt.remount()).split()[4] == str(len(SORTED))
    replace(mnt.data / "t.csv", "n,note\n1,only\n")
    assert (shell("ls -l $VIEWS/v.csv", mnt).split()[4], mnt.job("v")["state"]) == ("0", "stale")


@pytest.mark.parametrize("files", [1, 100])
def test_make_can_depend_on_a_view_with_parts(mount, files):
    mnt = mount({f"t/{n}.csv": f"n\n{n}\n" for n in range(files)})
    mnt.submit(SORT | {"output": {"parts": 2}})
    (mnt.data.parent / "Makefile").write_text("report: $(VIEWS)/v\n\t@cat $</* | tail -n 1 | tee $@\n")
    make = "env -u MAKEFLAGS -u MAKELEVEL make -s"
    assert shell(make, mnt) == f"{files - 1}\n"
    assert shell(make, mnt) == shell(make, mnt.remount()) == ""
    replace(mnt.data / "t/0.csv", "n\n500\n")
    os.utime(mnt.data.parent / "report", (0, time.time() - 1))
    assert shell(make, mnt) == "500\n"


def test_an_open_file_keeps_its_bytes_and_size(mnt):
    with open(mnt / "views/v.csv", "rb", buffering=0) as old:
        inode = os.fstat(old.fileno()).st_ino
        replace(mnt.data / "t.csv", "n,note\n1,only\n")
        assert mnt.read("v.csv") == "n,note\n1,only\n"
        assert (mnt / "views/v.csv").stat().st_ino == inode
        mnt.submit({"drop": "v"})
        assert os.fstat(old.fileno()).st_size == len(SORTED)
        assert old.readall() == SORTED.encode()


def test_readers_see_one_whole_version_while_the_input_is_replaced(mnt):
    versions = ["n,note\n" + "".join(ROWS[:count]) for count in (1, 700, 9000)]
    replace(mnt.data / "t.csv", versions[0])
    done = threading.Event()

    def read_until_done():
        seen = set()
        while not done.is_set():
            seen.add(mnt.read("v.csv"))
        return seen

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read_until_done) for _ in range(4)]
        try:
            for version in versions * 8:
                replace(mnt.data / "t.csv", version)
                assert mnt.read("v.csv") == version
        finally:
            done.set()
        assert set().union(*(reader.result() for reader in readers)) <= set(versions)


def test_an_open_that_failed_leaves_no_old_result_for_the_next(mnt):
    handle = os.open(mnt / "views/v.csv", os.O_PATH)
    with pytest.raises(OSError, match="Stale"):  # it stands for no result, and has no path to look up again
        os.open(f"/proc/self/fd/{handle}", os.O_RDONLY)
    os.close(handle)
    replace(mnt.data / "t.csv", "n,note\n1,only\n")
    assert mnt.read("v.csv") == "n,note\n1,only\n"


def test_a_failed_view_gives_no_rows_and_no_size(mount):
    mnt = mount({"t.csv": "n,note\n1,a\n2,b,c\n"})
    mnt.submit(SORT)
    assert mnt.failure("v.csv")["line"] == 3
    with pytest.raises(OSError) as failure:
        (mnt / "views/v.csv").stat()
    assert failure.value.errno == errno.EIO


def test_parts_are_files_that_concatenate_to_the_whole(mnt):
    mnt.submit(SORT | {"name": "p", "output": {"parts": 3}})
    assert sorted(os.listdir(mnt / "views/p")) == ["part-00000.csv", "part-00001.csv", "part-00002.csv"]
    assert mnt.job("p")["computations"] == 0
    assert not (mnt / "views/p/part-00003.csv").exists()
    assert shell("tar -C $VIEWS/p --sort=name -c . | tar -xO", mnt) == SORTED
    computed = (mnt / "views/p").stat().st_mtime_ns
    assert computed == (mnt / "views/p/part-00000.csv").stat().st_mtime_ns
    replace(mnt.data / "t.csv", "n,note\n1,only\n")
    wait_until(lambda: (mnt / "views/p").stat().st_mtime_ns > computed)


def test_datasets_show_their_files_byte_for_byte_as_they_are_now(mount):
    mnt = mount({"t.csv": "a;b\r\n1;2\r\n", "parts/land=no/p.csv": "x\n1\n", "parts/_SUCCESS": ""})
    assert sorted(os.listdir(mnt / "datasets")) == ["parts", "t"]
    assert os.listdir(mnt / "datasets/parts") == ["land=no"]
    assert (mnt / "datasets/parts/land=no/p.csv").read_bytes() == b"x\n1\n"
    assert (mnt / "datasets/t/t.csv").read_bytes() == b"a;b\r\n1;2\r\n"
    (mnt.data / "t.csv").write_bytes(b"a;b\r\n3;4\r\n")
    assert (mnt / "datasets/t/t.csv").read_bytes() == b"a;b\r\n3;4\r\n"


@pytest.mark.parametrize(
    "change",
    [
        lambda mnt: open(mnt / "views/v.csv", "a"),
        lambda mnt: open(mnt / "datasets/t/t.csv", "w"),
        lambda mnt: open(mnt / "views/new.csv", "w"),
        lambda mnt: os.truncate(mnt / "views/v.csv", 0),
        lambda mnt: os.unlink(mnt / "views/v.csv"),
        lambda mnt: os.mkdir(mnt / "views/folder"),
    ],
)
def test_nothing_but_control_can_be_changed(mnt, change):
    with pytest.raises(OSError) as failure:
        change(mnt)
    assert failure.value.errno == errno.EROFS
    assert (mnt.data / "t.csv").read_text() == TABLE


def waiting_reader(mnt, script):
    mnt.submit(ENDLESS)
    reader = subprocess.Popen(["bash", "-c", script, mnt / "views/slow.csv"], stderr=subprocess.DEVNULL)
    wait_until(lambda: mnt.job("slow")["state"] == "running")
    return reader


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_waiting_reader_blocks_no_one_and_a_signal_frees_it(mnt, ending):
    reader = waiting_reader(mnt, 'exec env --default-signal cat "$0"')
    assert "slow.csv" in shell("ls -l $VIEWS", mnt)
    assert mnt.read("v.csv") == SORTED
    reader.send_signal(ending)
    assert reader.wait(30) == -ending


def test_a_child_that_ends_does_not_fail_a_shells_wait(mnt):
    reader = waiting_reader(mnt, 'test -s "$0"')
    reader.send_signal(signal.SIGCHLD)
    wait_until(lambda: "ShdPnd:\t0000000000010000" in Path(f"/proc/{reader.pid}/status").read_text())
    mnt.submit("CREATE VIEW slow AS SELECT 1;")
    assert reader.wait(30) == 0


def test_sigterm_unmounts_and_fails_a_waiting_reader(mnt):
    reader = waiting_reader(mnt, 'cat "$0"')
    daemon, mnt.daemon = mnt.daemon, None
    daemon.terminate()
    assert (daemon.wait(30), reader.wait(30)) == (0, 1)
    assert os.listdir(mnt.root) == []
