"""The commands, their output and their exit statuses."""

import json
import os
import pty
import re
import subprocess

import pytest
from driver import ENDLESS, ROWFS, needs_root, rowfs, wait_until

FILES = {"t.csv": "n,note\n2,b\n1,a\n", "bad.csv": "n,note\n1,a\n2,b,c\n"}
SORT = '{"name":"v","sort":{"from":"t","by":"n"}}'
FAILING = '{"name":"broken","sort":{"from":"bad","by":"n"}}'


def said(*words, **options):
    done = rowfs(*words, text=True, **options)
    return done.returncode, done.stdout, done.stderr


@pytest.fixture
def folders(tmp_path, data):
    """A mountpoint and the flags for a daemon in the background."""
    (data / "t.csv").write_text(FILES["t.csv"])
    (tmp_path / "mnt").mkdir()
    yield tmp_path / "mnt", ["--cache-dir", tmp_path / "cache", "--state-dir", tmp_path / "state"]
    subprocess.run(["fusermount3", "-uzq", tmp_path / "mnt"])


def test_mount_returns_once_it_answers_and_unmount_once_it_has_let_go(data, folders):
    mnt, flags = folders
    for _ in range(3):
        assert said("mount", data, mnt, *flags) == (0, "", "")
        assert said("submit", mnt, SORT) == (0, f"{mnt}/views/v.csv\n", "")
        assert (mnt / "views/v.csv").read_text() == "n,note\n1,a\n2,b\n"
        assert said("mount", data, mnt, *flags) == (1, "", f"rowfs: '{mnt}' is already a rowfs mount\n")
        assert said("unmount", mnt) == (0, "", "")
    assert said("unmount", mnt) == (1, "", f"rowfs: '{mnt}' is not a rowfs mount\n")


def test_a_daemon_that_cannot_start_fails_the_command(data, folders, mount):
    mnt, flags = folders
    status, _, message = said("mount", data, mnt, "--state-dir", mount().flags["state_dir"], *flags[:2])
    assert status == 1 and "state" in message
    assert said("mount", data, mnt, *flags, "-o", "no_such_option")[0] == 2
    assert os.listdir(mnt) == []


def test_a_killed_daemons_mountpoint_can_be_mounted_again(mount):
    mnt = mount(FILES)
    mnt.submit(SORT)
    mnt.daemon.kill()
    mnt.daemon.wait()
    assert mnt.start().read("v.csv") == "n,note\n1,a\n2,b\n"


@needs_root
def test_mount_by_type_takes_settings_as_options(data, folders, tmp_path):
    mnt, _ = folders
    options = f"cache_dir={tmp_path}/cache,state_dir={tmp_path}/kept,threads=1,nofail"
    subprocess.run(["mount", "-t", "fuse", f"{ROWFS}#{data}", mnt, "-o", options], check=True)
    assert os.listdir(mnt / "datasets") == ["t"]
    assert said("unmount", mnt)[0] == 0 and (tmp_path / "kept").is_dir()


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["mount", "only"],
        ["stauts", "x"],
        ["status", "x", "--wait"],
        ["run", ".", "x", "--memory", "lots"],
        ["run", "-z"],
    ],
)
def test_wrong_usage_exits_2(words):
    status, output, message = said(*words)
    assert (status, output) == (2, "") and message


@pytest.mark.parametrize("command", ["mount", "unmount", "submit", "status", "run"])
def test_help_has_an_example(command):
    status, output, _ = said(command, "--help")
    assert status == 0 and f"\n  rowfs {command} " in output


def test_version_lists_formats_and_connectors():
    lines = dict(line.split(": ") for line in said("--version")[1].splitlines()[1:])
    assert "avro" in lines["reads"].split() and ".jsonl" in lines["writes"] and "sqlite" in lines["connectors"]


def test_submit_takes_text_a_file_or_stdin(mount, tmp_path):
    mnt = mount(FILES)
    (tmp_path / "specs").write_text(SORT + "CREATE VIEW w AS SELECT n FROM v")
    expected = (0, f"{mnt.root}/views/v.csv\n{mnt.root}/views/w.csv\n", "")
    assert said("submit", mnt.root, f"@{tmp_path}/specs") == expected
    assert said("submit", mnt.root, input=(tmp_path / "specs").read_text()) == expected
    assert mnt.job("w")["computations"] == 0


def test_submit_prints_the_whole_error(mount):
    mnt = mount(FILES)
    status, output, message = said("submit", mnt.root, SORT.replace('"n"', '"nite"'))
    assert (status, output) == (1, "") and "nite" in message and "hint: did you mean 'note'?" in message
    assert said("submit", mnt.root, '{"name":"v"')[0] == 1


def test_submit_check_changes_nothing(mount):
    mnt = mount(FILES)
    assert said("submit", mnt.root, "--check", SORT + "CREATE VIEW w AS SELECT n FROM v;") == (0, "v: ok\nw: ok\n", "")
    assert said("submit", mnt.root, "--check", "CREATE VIEW w AS SELECT n FROM v;")[0] == 1
    assert (os.listdir(mnt / "jobs"), mnt.outcomes()) == ([], [])


def test_submit_wait_computes_and_reports_a_failure(mount):
    mnt = mount(FILES)
    assert said("submit", mnt.root, "--wait", SORT) == (0, f"{mnt.root}/views/v.csv\n", "")
    assert mnt.job("v")["state"] == "ready"
    status, output, message = said("submit", mnt.root, "--wait", FAILING)
    assert (status, output) == (1, "") and message.startswith("rowfs: broken: bad.csv, line 3")


def test_submit_wait_draws_a_bar_on_a_terminal(mount):
    mnt = mount(FILES)
    screen, terminal = pty.openpty()
    mnt.submit(ENDLESS)
    above = "CREATE VIEW v AS SELECT * FROM slow;"
    with subprocess.Popen([ROWFS, "submit", mnt.root, "--wait", above], stderr=terminal) as waiting:
        wait_until(lambda: re.search(rb"slow \[-+\] +0% .* rows/s", os.read(screen, 1000)))
        assert said("status", mnt.root, "v")[1].splitlines()[1].split()[:2] == ["v", "waiting"]
        mnt.submit({"cancel": "v"})
    assert waiting.returncode == 1


def test_status_shows_a_table_and_exits_1_on_a_failed_job(mount):
    mnt = mount(FILES)
    mnt.submit(SORT + FAILING)
    mnt.read("v.csv")
    status, output, _ = said("status", mnt.root)
    assert status == 0
    assert [line.split()[:4] for line in output.splitlines()[1:]] == [
        ["broken", "defined", "-", "-"],
        ["v", "ready", "2", "2"],
    ]
    mnt.failure("broken.csv")
    status, _, message = said("status", mnt.root)
    assert status == 1 and "bad.csv, line 3" in message
    status, output, _ = said("status", mnt.root, "v", "--json")
    assert (status, json.loads(output)["rows_out"]) == (0, 2)
    assert "did you mean 'broken'?" in said("status", mnt.root, "brokn")[2]


def test_run_writes_the_last_view_and_no_row_of_a_failing_one(run):
    assert run(SORT + "SELECT note FROM v", FILES) == "note\na\nb\n"
    late_fault = "n,note\n" + "1,a\n" * 300000 + "2,b,c\n"
    assert "line 300002" in run.error("SELECT * FROM late", {"late.csv": late_fault})


def test_run_is_quiet_when_its_reader_has_had_enough(data):
    (data / "t.csv").write_text("n\n" + "1\n" * 300000)
    done = subprocess.run(f"{ROWFS} run {data} 'SELECT * FROM t' | head -n 1", shell=True, capture_output=True)
    assert (done.stdout, done.stderr) == (b"n\n", b"")
