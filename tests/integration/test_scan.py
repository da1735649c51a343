"""Datasets of several parts, compressed files, guesses that prove wrong, and the limits on reading."""

import bz2
import gzip
import lzma
import random
import resource
import subprocess

import pytest
from driver import ROWFS

pytestmark = pytest.mark.engine


def through(*command):
    return lambda content: subprocess.run(command, input=content, capture_output=True, check=True).stdout


CODECS = {
    "gz": lambda content: gzip.compress(content, 1),
    "bz2": lambda content: bz2.compress(content, 1),
    "xz": lambda content: lzma.compress(content, preset=0),
    "zst": through("zstd", "-1"),
    "lz4": through("lz4", "-1"),
}


def ordered(by=1, **options):
    return {"name": "v", "sort": {"from": {"name": "t"} | options, "by": by}}


def numbered(start, stop, rest="x"):
    return "".join(f"{number},{rest}\n" for number in range(start, stop))


def test_parts_are_aligned_by_name_whatever_their_order_case_and_dialect(run):
    files = {
        "t/0.csv": "",
        "t/1.csv": "id,name\n",
        "t/2.csv": "id,name\n1,Al",
        "t/3.csv": "\ufeffExport of May\n\nNAME;Id;note\r\nBo;2;new\r\n",
        "t/4.csv": "3,Cy\n",
        "t/5.csv": "id\n4\n",
    }
    assert run(ordered(), files) == "id,name,note\n1,Al,\n2,Bo,new\n3,Cy,\n4,,\n"


def test_parts_of_text_alone_need_a_shared_name_or_the_option(run):
    files = {"t/0": "tree,fish\nash,cod\n", "t/1": "elm,eel\noak,gar\n"}
    assert '"header"' in run.error(ordered(), files)
    assert run(ordered(header=True)) == "tree,fish\nash,cod\nelm,eel\noak,gar\n"
    assert run(ordered(header=False)) == "ash,cod\nelm,eel\noak,gar\ntree,fish\n"


def test_a_later_part_without_a_header_may_not_be_wider(run):
    assert "b.csv, line 2:" in run.error(ordered(), {"t/a.csv": "1,x\n2,y\n", "t/b.csv": "3,z\n4,w,surplus\n"})


def test_directories_and_the_file_name_become_columns(run):
    files = {
        "t/land=a%2Cb%3D/year=2020/p.csv": "id\n1\n",
        "t/land=__HIVE_DEFAULT_PARTITION__/more/p.csv": "id\n2\n",
        "t/top.csv": "id\n3\n",
    }
    assert run(ordered(file_column="id"), files) == (
        "id,land,year,id_2\n"
        '1,"a,b=",2020,land=a%2Cb%3D/year=2020/p.csv\n'
        "2,,,land=__HIVE_DEFAULT_PARTITION__/more/p.csv\n"
        "3,,,top.csv\n"
    )


def test_a_directory_fills_its_column_only_in_files_that_lack_it(run):
    files = {"t/land=no/p.csv": "id,land\n1,NO\n", "t/land=pe/p.csv": "id\n2\n"}
    assert run(ordered(), files) == "id,land\n1,NO\n2,pe\n"


def test_thousands_of_parts_need_few_descriptors_and_the_last_may_add_a_column(data):
    (data / "t").mkdir()
    for number in range(3000):
        (data / f"t/part-{number}.csv").write_text(f"id\n{number}\n")
    (data / "t/part-3000.csv").write_text("late,id\nyes,3000\n")
    done = subprocess.run(
        [ROWFS, "run", data, '{"name":"v","sort":{"from":"t","by":"id"}}', "--threads", "8"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert done.stdout == "id,late\n" + numbered(0, 3000, "") + "3000,yes\n", done.stderr


@pytest.mark.parametrize("threads", [1, 4])
def test_a_surprise_in_the_last_row_changes_the_type(run, threads):
    files = {"t.csv": "n,x\n" + numbered(10, 90000) + "9.5,x\n"}
    assert run(ordered() | {"limit": 2}, files, threads=threads) == "n,x\n9.5,x\n10,x\n"


def test_a_last_column_with_no_name_stays_if_a_late_row_fills_it(run):
    files = {"t.csv": "n,x,\n" + numbered(1, 90000, "x,") + "0,x,late\n"}
    assert run(ordered() | {"limit": 2}, files) == "n,x,c3\n0,x,late\n1,x,\n"


def test_dates_that_look_ambiguous_are_settled_by_the_last_row(run):
    rows = "id,day\n" + numbered(1, 40000, "02/03/2021") + "0,03/01/2021\n"
    assert "date_format" in run.error(ordered("day"), {"t.csv": rows})
    assert run(ordered("day") | {"limit": 1}, {"t.csv": rows + "9,31/12/2021\n"}) == "id,day\n0,03/01/2021\n"


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_parts_of_several_streams_are_read_in_order(run, codec):
    files = {}
    for part in range(4):
        rows = ("n,x\n" + numbered(part * 30000, (part + 1) * 30000, '"a\nb"')).encode()
        files[f"t/{part}.csv.{codec}"] = b"".join(map(CODECS[codec], [rows[:1001], b"", rows[1001:]]))
    assert run(ordered("x"), files, threads=4) == "n,x\n" + numbered(0, 120000, '"a\nb"')


@pytest.mark.parametrize("codec", CODECS)
def test_a_cut_or_damaged_compressed_file_is_an_error_even_when_bad_rows_are_skipped(run, codec):
    rng = random.Random(1)
    whole = CODECS[codec](("n,x\n" + "".join(f"{rng.random()},x\n" for _ in range(9000))).encode())
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content in (whole[:middle], whole[:-1], flipped, whole + b"and more"):
        message = run.error(ordered() | {"on_error": "skip"}, {f"t.csv.{codec}": content})
        assert f"t.csv.{codec}" in message and ("cut off" in message or "corrupt" in message)


def test_compression_and_encoding_and_footer_go_together(run):
    rows = "n,x\n" + numbered(0, 40000, "é€")
    files = {"t.csv": gzip.compress(("title\n" + rows + "total\n").encode("cp1252"), 1)}
    assert run(ordered(encoding="windows-1252", skip=1, footer=1), files) == rows


@pytest.mark.parametrize("threads", [1, 8])
def test_the_first_fault_in_the_dataset_is_the_one_reported(run, threads):
    files = {"t/a.csv": "n,x\n" + numbered(0, 60000) + "1,2,3\n" * 60000, "t/b.csv.gz": b"\x1f\x8b\x08damaged"}
    assert "a.csv, line 60002:" in run.error(ordered(), files, threads=threads)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
@pytest.mark.parametrize("piece", ["y", '"y\n"'])
def test_a_record_may_take_an_eighth_of_memory(run, name, piece):
    def with_record(size):
        value = piece if len(piece) == 1 else piece[1:-1]
        text = "n,x\n" + numbered(0, 20000) + "20000," + piece.replace(value, value * (size // len(value))) + "\n"
        return text, {name: CODECS["gz"](text.encode()) if name.endswith("gz") else text}

    text, files = with_record(1_900_000)
    assert run(ordered(), files, memory="16M", threads=2) == text
    message = run.error(ordered(), with_record(2_200_000)[1], memory="16M", threads=2)
    assert f"{name}, line 20002:" in message and "longer than the limit" in message


def test_a_table_may_have_ten_thousand_columns(run):
    def table(width):
        return ",".join(f"n{i}" for i in range(width)) + "\n" + ",".join(["1"] * width) + "\n"

    assert run(ordered(), {"t.csv": table(10000)}) == table(10000)
    assert "10,000 columns" in run.error(ordered(), {"t.csv": table(10001)})


def test_a_zstd_window_must_fit_in_half_of_the_memory(run):
    packed = subprocess.run(["zstd", "--long=28"], input=b"n\n1\n", capture_output=True, check=True).stdout
    assert run("SELECT * FROM t", {"t.csv.zst": packed}, memory="512M") == "n\n1\n"
    assert "window" in run.error("SELECT * FROM t", memory="256M")


@pytest.mark.parametrize("codec", ["gz", "zst", "lz4"])
def test_a_stream_that_is_decoded_ahead_may_be_left_early_or_be_cut_off(run, codec):
    text = b"n,x\n" + b"1,some words to fill the row\n" * 300000
    packed = CODECS[codec](text)
    assert run.bytes("SELECT * FROM t", {f"t.csv.{codec}": packed}, threads=3) == text
    assert run("SELECT count(*) AS n FROM (SELECT x FROM t LIMIT 60000)", threads=3) == "n\n60000\n"
    assert "cut off" in run.error("SELECT count(*) FROM t", {f"t.csv.{codec}": packed[:-3]}, threads=3)
