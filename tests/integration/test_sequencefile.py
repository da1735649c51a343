"""Hadoop's SequenceFiles, read and written."""

import struct
import subprocess
from pathlib import Path

import pytest
from driver import SHARED_DATA, SPARK, needs_shared_data, needs_spark, spark_home

ALL = "SELECT * FROM t"
SYNC = b"0123456789abcdef"
MANY = "key,value\n" + "".join(f"{n},value {n * 7919 % 1000}{'!' * (n % 200 // 199 * 300)}\n" for n in range(20000))


def text(data):
    return bytes([len(data)]) + data


def by_hand(key_class, value_class, records):
    classes = [name if "." in name else f"org.apache.hadoop.io.{name}" for name in (key_class, value_class)]
    header = b"SEQ\6" + b"".join(text(name.encode()) for name in classes) + bytes(6) + SYNC
    packed = [struct.pack(">ii", len(key + value), len(key)) + key + value for key, value in records]
    return header + (b"\xff" * 4 + SYNC).join(packed)


def as_sequencefile(source="t", **output):
    return {"name": "v.seq", "sql": f"SELECT * FROM {source}", "output": output}


@needs_shared_data
def test_samples_of_every_codec(run):
    samples = {f"t/{path.name}": path.read_bytes() for path in (SHARED_DATA / "sequencefile").iterdir()}
    assert run(ALL, samples) == "key,value\n" + "Alice,Practice\nBob,Hope\n" * 12


@needs_shared_data
@pytest.mark.parametrize("key, count", [("key", 2), ("value", 3)])
def test_hihos_dedup_and_merge_give_its_counts(run, key, count):
    hiho = SHARED_DATA / "hiho"
    files = {f"t/{path.name}": path.read_bytes() for path in (hiho / "dedup/inputForSeqTest").iterdir()}
    files["old.seq"] = (hiho / "merge/inputOld/input2.seq").read_bytes()
    files["new.seq"] = (hiho / "merge/inputNew/input1.seq").read_bytes()
    assert run({"name": "v", "dedup": {"from": "t", "key": key}}, files).count("\n") == 1 + count
    merged = run({"name": "v", "merge": {"from": ["old", "new"], "key": key}})
    assert merged.count("\n") == 1 + count and '1,"A2, B2, C2, D2, E2"' in merged


@pytest.mark.parametrize(
    "writable, raw, cell, written_as",
    [
        ("Text", text("é,".encode()), '"é,"', "Text"),
        ("BytesWritable", b"\0\0\0\2\0\xff", "\\x00ff", "BytesWritable"),
        ("IntWritable", struct.pack(">i", -2), "-2", "IntWritable"),
        ("LongWritable", struct.pack(">q", 2**62), str(2**62), "LongWritable"),
        ("VIntWritable", b"\x87\x70", "-113", "IntWritable"),
        ("VLongWritable", b"\x8e\x01\x00", "256", "LongWritable"),
        ("FloatWritable", struct.pack(">f", 0.1), "0.1", "FloatWritable"),
        ("DoubleWritable", struct.pack(">d", -1e22), "-1e+22", "DoubleWritable"),
        ("BooleanWritable", b"\1", "true", "BooleanWritable"),
        ("NullWritable", b"", "", "NullWritable"),
        ("org.example.Own", b"\1\0", "\\x0100", "BytesWritable"),
    ],
)
def test_each_writable_is_read_and_written_again(run, writable, raw, cell, written_as):
    expected = f"key,value\n{cell},a\n{cell},b\n"
    assert run(ALL, {"t.seq": by_hand(writable, "Text", [(raw, text(b"a")), (raw, text(b"b"))])}) == expected
    written = run.bytes(as_sequencefile())
    assert written[5:].startswith(f"org.apache.hadoop.io.{written_as}".encode())
    assert run(ALL, {"t.seq": written}) == expected


@pytest.mark.parametrize(
    "content, word",
    [
        (by_hand("Text", "Text", [(text(b"a"), text(b"b"))])[:-1], "cut off"),
        (by_hand("Text", "Text", [(text(b"a"), text(b"\xe9"))]), "UTF-8"),
        (by_hand("IntWritable", "Text", [(b"abc", text(b"b"))]), "IntWritable"),
        (by_hand("Text", "Text", [(text(b"a"), text(b"b"))] * 2).replace(SYNC, SYNC[::-1], 1), "corrupt"),
        (b"SEQ\4" + bytes(40), "not in the format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(run, content, word):
    message = run.error(ALL, {"t.seq": content})
    assert word in message and "t.seq" in message


def test_other_numbers_of_columns_fill_key_and_value(run):
    files = {"one.csv": "n\n1\n", "three.csv": 'a,b,c\n1,"x,y",\n'}
    assert run(ALL, {"t.seq": run.bytes(as_sequencefile("one"), files)}) == "key,value\n,1\n"
    assert run(ALL, {"t.seq": run.bytes(as_sequencefile("three"))}) == 'key,value\n1,"""x,y"","\n'


def test_a_null_that_a_writable_cannot_hold_fails_the_view(run):
    files = {"t.seq": by_hand("IntWritable", "Text", [(bytes(4), text(b"a"))]), "u.csv": "key,value\n,b\n"}
    message = run.error({"name": "v.seq", "dedup": {"from": ["t", "u"]}}, files)
    assert "a null, which cannot be written as IntWritable" in message


@pytest.mark.engine
@pytest.mark.parametrize("codec", ["null", "deflate", "gzip", "bzip2", "snappy", "lz4", "zstandard"])
def test_every_codec_reads_back(run, codec):
    written = run.bytes(as_sequencefile("many", codec=codec), {"many.csv": MANY}, threads=3)
    assert run(ALL, {"t.seq": written}, threads=3) == MANY
    assert run.bytes(as_sequencefile(codec=codec), threads=1) == written


@needs_spark
@pytest.mark.unsanitized
def test_hadoop_reads_what_is_written_and_writes_what_is_read(run, tmp_path):
    codecs = ["null", "deflate", "gzip", "bzip2", "snappy", "lz4"]  # its zstandard needs a native library
    files = {
        "many.csv": MANY,
        "typed.seq": by_hand("IntWritable", "DoubleWritable", [(bytes(4), b"\x3f\xf8" + bytes(6))]),
    }
    for codec in codecs:
        (tmp_path / codec).write_bytes(run.bytes(as_sequencefile("many", codec=codec), files))
    (tmp_path / "typed").write_bytes(run.bytes(as_sequencefile("typed")))
    program = Path(__file__).with_name("SequenceFiles.java")
    command = [SPARK / "lib/jvm/bin/java", "-XX:TieredStopAtLevel=1", "-cp", spark_home() / "jars/*", program]
    done = subprocess.run([*command, *codecs, "typed"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    records = MANY.split("\n", 1)[1].replace(",", " ")
    assert done.stdout == f"Text Text\n{records}" * len(codecs) + "IntWritable DoubleWritable\n0 1.5\n"
    for codec in codecs:
        assert run(ALL, {"t.seq": (tmp_path / f"{codec}.block").read_bytes()}) == MANY
        assert run(ALL, {"t.seq": (tmp_path / f"{codec}.record").read_bytes()}).splitlines() == MANY.splitlines()[:51]
