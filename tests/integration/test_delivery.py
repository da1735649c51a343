"""Exports as files: to a directory, and to real FTP and SFTP servers."""

import concurrent.futures
import gzip

import pytest
from driver import rowfs, source_of, spec_text, wait_until, write_files
from outside.common import configured, delivered, everything_shown, export, free_port, refused
from outside.transfer import REMOTE, over

pytest_plugins = ["outside.common", "outside.transfer"]

PAY = "id,name\n1,ann\n2,bob\n"
LONG = "id,name\n" + "".join(f"{n},name {n}\n" for n in range(30_000))
SEND = {"from": "pay", "to": "drop"}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@over("file", "vsftpd", *REMOTE)
def test_a_file_is_created_appended_to_and_replaced(mount, place):
    mnt = mount({"pay.csv": PAY, "other.csv": "n\n7\n"}, **configured(drop=place.settings))
    path = 'in/new dir/é "100%" #1?;type=a.csv'
    status = delivered(mnt, **SEND, path=path)
    assert (status["rows_out"], status["bytes"], files_in(place.folder)) == (2, len(PAY), {path: PAY})
    assert "already exists" in refused(mnt, **SEND, path=path)
    delivered(mnt, **SEND, path=path, mode="append")
    assert "another header" in refused(mnt, **SEND | {"from": "other"}, path=path, mode="append")
    assert files_in(place.folder) == {path: PAY + "1,ann\n2,bob\n"}
    delivered(mnt, **SEND | {"from": "other"}, path=path, mode="replace")
    refused(mnt, **SEND, path="in", mode="replace")
    assert files_in(place.folder) == {path: "n\n7\n"}


@over("file", "vsftpd", "sftp")
def test_a_view_with_parts_arrives_as_a_directory(mount, place):
    mnt = mount({"pay.csv": PAY}, **configured(drop=place.settings))
    mnt.submit({"name": "split", "sort": {"from": "pay"}, "output": {"parts": 2}})
    parts = {f"split/{name}": text for name, text in files_in(mnt / "views/split").items()}
    send = {"from": "split", "to": "drop"}
    delivered(mnt, **send)
    assert files_in(place.folder) == parts and len(parts) == 2
    delivered(mnt, **send, mode="append")
    assert "".join(text for _, text in sorted(files_in(place.folder).items())) == PAY + "1,ann\n2,bob\n"
    delivered(mnt, **send, mode="replace")
    assert files_in(place.folder) == parts
    (place.folder / "split/notes.txt").write_text("mine")
    assert "notes.txt" in refused(mnt, **send, mode="replace")


@over("file")
def test_the_format_is_the_paths_or_else_the_views(mount, place):
    mnt = mount({"pay.csv": PAY}, **configured(drop=place.settings))
    mnt.submit({"name": "semi.csv", "sort": {"from": "pay"}, "output": {"delimiter": ";"}})
    for path in "here/", "semi.dat", "semi.jsonl", "semi.csv.gz":
        delivered(mnt, **{"from": "semi", "to": "drop", "path": path})
    mnt.submit({"name": "out", "export": SEND | {"columns": ["n", "who"]}, "output": {"crlf": True}})
    mnt.finished("out")
    assert (
        (place.folder / "here/semi.csv").read_text() == (place.folder / "semi.dat").read_text() == mnt.read("semi.csv")
    )
    assert gzip.decompress((place.folder / "semi.csv.gz").read_bytes()).decode() == PAY.replace(",", ";")
    assert (place.folder / "semi.jsonl").read_text() == '{"id":1,"name":"ann"}\n{"id":2,"name":"bob"}\n'
    assert (place.folder / "pay.csv").read_bytes() == b"n,who\r\n1,ann\r\n2,bob\r\n"


@over("file")
def test_append_ends_an_unfinished_line_and_never_spoils_a_format(mount, place):
    write_files(place.folder, {"pay.csv": "id,name\n0,zed", "empty.csv": ""})
    mnt = mount({"pay.csv": PAY}, **configured(drop=place.settings))
    for path in "pay.csv", "empty.csv", "pay.json", "pay.jsonl.gz", "pay.jsonl.gz", "pay.csv.gz":
        delivered(mnt, **SEND, path=path, mode="append")
    assert (place.folder / "pay.csv").read_text() == "id,name\n0,zed\n1,ann\n2,bob\n"
    assert (place.folder / "empty.csv").read_text() == PAY
    assert gzip.decompress((place.folder / "pay.jsonl.gz").read_bytes()).count(b"ann") == 2
    for path in "pay.json", "pay.csv.gz":
        assert "cannot be appended" in refused(mnt, **SEND, path=path, mode="append")
    assert gzip.decompress((place.folder / "pay.csv.gz").read_bytes()).decode() == PAY


@over("file")
@pytest.mark.parametrize(
    ("file", "output"),
    [
        ("t.avro", {"codec": "deflate"}),
        ("t.seq", {}),
        ("t.csv", {"excel": True, "header": False}),
        ("t.csv", {"encoding": "UTF-16", "header": False}),
    ],
)
def test_what_starts_a_file_is_not_repeated_by_an_append(run, place, file, output):
    for _ in range(2):
        run(
            {"name": "out", "export": SEND | {"path": file, "mode": "append"}, "output": output},
            {"pay.csv": PAY},
            **configured(drop=place.settings),
        )
    assert run("SELECT * FROM t", {file: (place.folder / file).read_bytes()}).endswith("1,ann\n2,bob\n" * 2)


@over("file")
@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_private_file_stays_private(mount, place, mode):
    write_files(place.folder, {"pay.csv": PAY})
    (place.folder / "pay.csv").chmod(0o640)
    delivered(mount({"pay.csv": PAY}, **configured(drop=place.settings)), **SEND, mode=mode)
    assert (place.folder / "pay.csv").stat().st_mode & 0o777 == 0o640


@over("file")
@pytest.mark.parametrize("path", ["../x.csv", "/tmp/x.csv", "a/../../x", "a//b", "~/x", "a\r\nDELE b", "..\\x", "."])
def test_a_path_cannot_leave_the_connection_or_hold_a_command(run, place, path):
    assert "path" in run.error(
        {"name": "out", "export": SEND | {"path": path}}, {"pay.csv": PAY}, **configured(drop=place.settings)
    )


@over("file")
def test_a_symbolic_link_does_not_lead_out_of_the_connection(mount, place, tmp_path):
    write_files(tmp_path, {"elsewhere/pay.csv": PAY})
    place.folder.mkdir()
    (place.folder / "out").symlink_to(tmp_path / "elsewhere")
    (place.folder / "pay.csv").symlink_to(tmp_path / "elsewhere/pay.csv")
    mnt = mount({"pay.csv": PAY}, **configured(drop=place.settings))
    refused(mnt, **SEND, path="out/new.csv")
    refused(mnt, **SEND, mode="append")
    assert files_in(tmp_path / "elsewhere") == {"pay.csv": PAY}


@over("file")
def test_appends_by_several_processes_at_once_all_arrive(place, data, tmp_path):
    write_files(data, {"pay.csv": LONG})
    source = source_of(data, configured(drop=place.settings)["config"])
    words = [
        "run",
        source,
        spec_text({"name": "out", "export": SEND | {"mode": "append"}}),
        "--cache-dir",
        tmp_path / "cache",
    ]
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        assert [done.stderr for done in pool.map(lambda _: rowfs(*words), range(6))] == [b""] * 6
    assert files_in(place.folder) == {"pay.csv": LONG + LONG.removeprefix("id,name\n") * 5}


@over("file")
def test_a_bad_row_sends_nothing(mount, place):
    mnt = mount({"pay.csv": LONG + '1,"unclosed\n'}, **configured(drop=place.settings))
    assert export(mnt, **SEND)["error"]["line"] == 30_002
    assert not place.folder.exists()


@over(*REMOTE)
def test_a_connection_cut_halfway_leaves_the_old_file_and_is_tried_again(mount, place):
    write_files(place.folder, {"pay.csv": PAY})
    mnt = mount({"pay.csv": LONG}, **configured(drop=place.settings, once=place.settings | {"retries": 0}))
    place.faults.append("cut")
    assert "connection 'once'" in refused(mnt, **SEND | {"to": "once"}, mode="replace")
    assert files_in(place.folder) == {"pay.csv": PAY}
    place.faults.append("cut")
    assert delivered(mnt, **SEND, mode="replace")["counters"]["retries"] == 1
    assert files_in(place.folder) == {"pay.csv": LONG}


@over("ftp")
@pytest.mark.parametrize("fault", ["busy", "lose the end", "lose rename reply"])
def test_a_passing_failure_does_not_fail_or_repeat_the_delivery(mount, place, fault):
    write_files(place.folder, {"pay.csv": PAY})
    place.faults.append(fault)
    delivered(mount({"pay.csv": PAY}, **configured(drop=place.settings)), **SEND, mode="append")
    assert (files_in(place.folder), place.faults) == ({"pay.csv": PAY + "1,ann\n2,bob\n"}, [])


@over("explicit", "implicit", "sftp")
def test_a_server_that_is_not_known_gets_nothing(mount, place, tmp_path):
    settings = {key: value for key, value in place.settings.items() if key not in ("ca_file", "known_hosts")}
    settings |= {"tls": True} if settings["url"].startswith("ftp:") else {}
    options = configured(drop=settings)
    mnt = mount({"pay.csv": PAY}, config=options["config"], env=options["env"] | {"HOME": str(tmp_path)})
    assert "certificate or SSH remote key was not OK" in refused(mnt, **SEND)
    assert not place.folder.exists()


@over("ftp")
def test_asking_for_tls_never_falls_back_to_clear_text(mount, place):
    assert "SSL" in refused(mount({"pay.csv": PAY}, **configured(drop=place.settings | {"tls": True})), **SEND)


@over("ftp")
def test_a_wrong_password_is_a_clear_error_and_is_never_shown(mount, place):
    url = place.settings["url"].replace("tester@", "tester:hunter2@")
    mnt = mount({"pay.csv": PAY}, **configured(drop={"url": url}))
    assert "530" in refused(mnt, **SEND)
    assert "hunter2" not in everything_shown(mnt)


@pytest.mark.parametrize("scheme", ["ftp", "sftp"])
def test_a_server_that_is_down_or_silent_fails_or_can_be_cancelled(mount, scheme, silent_port):
    down, silent = (f"{scheme}://me@127.0.0.1:{port}/" for port in (free_port(), silent_port))
    connections = {"down": {"url": down, "retries": 1}, "brief": {"url": silent, "connect_timeout": 1}}
    mnt = mount({"pay.csv": PAY}, **configured(**connections, drop={"url": silent, "connect_timeout": 600}))
    assert "connect" in refused(mnt, **SEND | {"to": "down"})
    assert "timeout" in refused(mnt, **SEND | {"to": "brief"}).lower()
    mnt.submit({"name": "out", "export": SEND})
    wait_until(lambda: mnt.job("out")["state"] == "running")
    mnt.submit({"cancel": "out"})
    assert "cancelled" in mnt.finished("out")["error"]["message"]
