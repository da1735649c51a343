"""Exports in Hive's layout, and Spark's Hive support reading them back."""

import json
import os
import random
import sqlite3
import subprocess
from pathlib import Path

import pytest
from driver import SPARK, needs_spark, spark_env, wait_until
from outside.common import configured, delivered, refused

TO_HIVE = {"from": "pay", "to": "lake", "table": "pay"}
PAY = 'id,note,Country\n2,"a\\b\x01\r\nc",us\n1,,a/b=c\n3,x,\n'


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


@pytest.fixture
def hive(mount):
    return lambda files, **more: mount(files, **configured(lake={"type": "hive", "url": "file:lake"} | more))


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in folder.rglob("*") if path.is_file()}


def test_partitions_are_escaped_directories_and_the_script_registers_them(hive, lake):
    status = delivered(hive({"pay.csv": PAY}), **TO_HIVE, partition_by="country")
    assert (status["rows_out"], status["counters"]["partitions"]) == (3, 3)
    assert files_in(lake) == {
        "pay/country=us/000000_0": "2\x01a\\\\b\\\x01\\r\\nc\n",
        "pay/country=a%2Fb%3Dc/000000_0": "1\x01\\N\n",
        "pay/country=__HIVE_DEFAULT_PARTITION__/000000_0": "3\x01x\n",
        "pay.hql": "CREATE EXTERNAL TABLE `pay` (`id` BIGINT, `note` STRING)\n"
        "PARTITIONED BY (`Country` STRING)\n"
        "ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\001' ESCAPED BY '\\\\' STORED AS TEXTFILE\n"
        f"LOCATION 'file://{lake}/pay' TBLPROPERTIES ('bucketing_version'='2', 'serialization.escape.crlf'='true');\n"
        f"ALTER TABLE `pay` ADD IF NOT EXISTS PARTITION (`Country`='a/b=c') LOCATION 'file://{lake}/pay/country=a%2Fb%3Dc';\n"
        f"ALTER TABLE `pay` ADD IF NOT EXISTS PARTITION (`Country`='us') LOCATION 'file://{lake}/pay/country=us';\n"
        "MSCK REPAIR TABLE `pay`;\n",
    }


@pytest.mark.parametrize(
    ("value", "buckets"), [(1, (1, 1)), (300000000000, (2, 4)), ("", (0, 1)), ("test string", (6, 5)), ("é", (5, 4))]
)
def test_buckets_follow_hives_hashes(hive, lake, value, buckets):
    mnt = hive({"pay.jsonl": json.dumps({"v": value}) + "\n"})
    for version, bucket in enumerate(buckets, 1):
        delivered(mnt, **TO_HIVE, clustered_by="v", buckets=7, bucketing_version=version, mode="replace")
        assert files_in(lake / "pay") == {f"{n:06}_0": f"{value}\n" * (n == bucket) for n in range(7)}


def test_each_bucket_is_sorted_as_hive_orders_its_type_even_in_little_memory(mount, lake):
    generator = random.Random(3)
    rows = [
        (n, generator.choice([None, *range(-20, 120)]), generator.choice(["9", "10", "x"]), n % 3)
        for n in range(150_000)
    ]
    text = "id,rank,word,part\n" + "".join(
        f"{n},{'' if rank is None else rank},{word},{part}\n" for n, rank, word, part in rows
    )
    mnt = mount({"pay.csv": text}, memory="8M", threads=3, **configured(lake={"type": "hive", "url": "file:lake"}))
    delivered(mnt, **TO_HIVE, partition_by="part", clustered_by="id", buckets=2, sorted_by=["word", "rank"])
    files = [[int(line.split("\x01")[0]) for line in text.splitlines()] for text in files_in(lake / "pay").values()]
    assert len(files) == 6 and sorted(sum(files, [])) == list(range(len(rows)))
    for ids in files:
        assert ids == sorted(ids, key=lambda n: (rows[n][2], -99 if rows[n][1] is None else rows[n][1], n))


def test_append_adds_files_under_the_tables_own_definition(hive, lake):
    files = {
        "pay.csv": "v,p\n1.25,a\n",
        "more.csv": "v,p\n7,a\n8,b\n",
        "fine.csv": "v,p\n1.255,a\n",
        "odd.csv": "v,p\nx,a\n",
    }
    mnt, append = hive(files), TO_HIVE | {"partition_by": "p", "mode": "append"}
    delivered(mnt, **append)
    delivered(mnt, **append | {"from": "more"})
    assert "already exists" in refused(mnt, **TO_HIVE)
    assert "rounded" in refused(mnt, **append | {"from": "fine"})
    assert "no DECIMAL(38,2)" in refused(mnt, **append | {"from": "odd"})
    assert "other columns" in refused(mnt, **TO_HIVE, mode="append")
    found = files_in(lake)
    script = found.pop("pay.hql")
    assert found == {"pay/p=a/000000_0": "1.25\n", "pay/p=a/000000_0_copy_1": "7\n", "pay/p=b/000000_0": "8\n"}
    assert (
        script.startswith("CREATE EXTERNAL TABLE IF NOT EXISTS `pay` (`v` DECIMAL(38,2))") and script.count("ADD") == 2
    )
    delivered(mnt, **TO_HIVE, mode="replace")
    assert files_in(lake / "pay") == {"000000_0": "1.25\x01a\n"}
    assert (lake / "pay.hql").read_text().startswith("DROP TABLE IF EXISTS `pay`;\n")


def test_a_directory_that_is_no_exported_table_is_not_replaced(hive, lake):
    (lake / "pay").mkdir(parents=True)
    assert "not an exported table" in refused(hive({"pay.csv": PAY}), **TO_HIVE, mode="replace")


def test_the_connections_command_runs_the_script_and_its_failure_undoes_the_export(hive, lake, tmp_path):
    command = 'cp "$0" ran.hql; test ! -e broken || { echo "no access for $TEST_SECRET"; exit 3; }'
    mnt = hive({"pay.csv": PAY}, run=["sh", "-c", command], password_env="TEST_SECRET")
    delivered(mnt, **TO_HIVE)
    before = files_in(lake)
    assert (tmp_path / "ran.hql").read_text() == before["pay.hql"]
    (tmp_path / "broken").touch()
    assert refused(mnt, **TO_HIVE, mode="append").endswith("status 3: no access for ***")
    assert files_in(lake) == before


def test_cancelling_ends_the_command(hive, lake, tmp_path):
    mnt = hive({"pay.csv": PAY}, run=["sh", "-c", "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600"])
    mnt.submit({"name": "out", "export": TO_HIVE})
    wait_until((tmp_path / "pid").exists)
    mnt.submit({"cancel": "out"})
    assert mnt.finished("out")["state"] == "failed"
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists() and files_in(lake) == {}


def test_what_hive_would_misread_is_refused_when_submitted(hive):
    mnt = hive({"pay.csv": PAY})
    for body, words in [
        ({"table": "../pay"}, "'table' must be"),
        ({"columns": ["id", "a;b", "c"]}, "cannot have a column named"),
        ({"clustered_by": "id"}, "go together"),
        ({"sorted_by": "id"}, "needs 'clustered_by'"),
        ({"partition_by": "id", "clustered_by": "id", "buckets": 2}, "cannot also cluster"),
        ({"partition_by": [1, 2, 3]}, "must leave a column"),
    ]:
        assert words in mnt.refusal({"name": "out", "export": TO_HIVE | body})["message"]


@needs_spark
@pytest.mark.unsanitized
def test_spark_reads_every_row_of_an_imported_table_from_the_bucket_that_hive_gives_it(mount, lake, tmp_path):
    places = ["us", "a/b=c", "it's; ${x} 100%", 'é "😀" \\ [*]', None]
    words = ["", "é", "añb", "😀!", "test string", "\\N", "a\x01b\\", "two\r\nlines", None]
    rows = [
        {"id": [None, -n, n << 33][n % 3], "word": words[n % 9], "price": n + 0.25, "day": "2020-02-29"}
        | {"at": "2021-03-04 05:06:07.250000", "raw": bytes([n, 1, 10]), "place": places[n % 5]}
        for n in range(45)
    ]
    with sqlite3.connect(tmp_path / "shop.db") as shop:
        shop.execute("CREATE TABLE t (id INTEGER, word TEXT, price REAL, day DATE, at TIMESTAMP, raw BLOB, place TEXT)")
        shop.executemany("INSERT INTO t VALUES (:id, :word, :price, :day, :at, :raw, :place)", rows)
    mnt = mount(**configured(shop={"url": "sqlite:shop.db"}, lake={"type": "hive", "url": "file:lake"}))
    mnt.submit({"name": "pay", "import": {"from": "shop", "table": "t"}})
    clustered = TO_HIVE | {"clustered_by": ["id", "word"], "sorted_by": "id", "buckets": 5}
    delivered(mnt, **clustered | {"table": "v1"}, bucketing_version=1, mode="append")
    delivered(mnt, **clustered | {"table": "v2"}, partition_by="place", mode="replace")

    reader = [SPARK / "bin/python", Path(__file__).parent / "outside/hive_reader.py", lake / "v1.hql", lake / "v2.hql"]
    done = subprocess.run(reader, capture_output=True, text=True, cwd=tmp_path, env=os.environ | spark_env())
    assert done.returncode == 0, done.stderr[-3000:]
    tables = json.loads(done.stdout.splitlines()[-1])
    for row in tables["v2"]:  # Spark shows the partition of nulls by its name
        row["place"] = None if row["place"] == "__HIVE_DEFAULT_PARTITION__" else row["place"]
    for version, found in enumerate([tables["v1"], tables["v2"]]):
        for row in found:
            assert row.pop("file").endswith(f"/{(row.pop('hashes')[version] & 0x7FFFFFFF) % 5:06}_0")
        assert sorted(found, key=lambda row: row["price"]) == [row | {"raw": row["raw"].hex()} for row in rows]
