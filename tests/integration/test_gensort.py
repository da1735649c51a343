"""The 100-byte records of gensort and TeraSort, in and out."""

import random

import pytest
from driver import SIMD_LEVELS

SORT = {"name": "v.gensort", "sort": {"from": "t", "by": "key"}}


def binary_record(key, number):
    return key + b"\x00\x11%032X\x88\x99\xaa\xbb" % number + b"C" * 48 + b"\xcc\xdd\xee\xff"


def ascii_record(key, number):
    return key + b"  %032X  " % number + b"C" * 52 + b"\r\n"


def in_key_order(records):
    return b"".join(sorted(records, key=lambda record: record[:10]))


@pytest.mark.parametrize("simd", SIMD_LEVELS)
def test_any_bytes_are_sorted_unsigned_and_come_out_unchanged(run, simd):
    rng = random.Random(1)
    records = [bytes(rng.choices(b'\x00\x01\n\r ",a\x80\xff', k=10)) + rng.randbytes(90) for _ in range(20_000)]
    assert run.bytes(SORT, {"t.gensort": b"".join(records)}, simd=simd, memory="1M") == in_key_order(records)


@pytest.mark.parametrize("make", [binary_record, ascii_record])
def test_generated_records_are_recognised_by_content(run, make):
    keys = [b"1000000000", b"         9", b' a,"b"    ', b"9.00000000", b"0000000002"]
    records = [make(key, number) for number, key in enumerate(keys)]
    assert run.bytes(SORT, {"t": b"".join(records)}) == in_key_order(records)


@pytest.mark.parametrize("start", [b"\x1f\x8b\x08\x00", b"\xff\xfeab", b"\xef\xbb\xbfa", b"SQLi", b"Obj\x01"])
def test_a_first_key_that_looks_like_another_format_is_only_a_key(run, start):
    records = [binary_record(start + b"ffffff", 0), binary_record(bytes(10), 1)]
    assert run.bytes(SORT, {"t.gensort": b"".join(records)}) == in_key_order(records)


def test_ascii_keys_are_text_in_sql(run):
    records = ascii_record(b"apple     ", 0) + ascii_record(b"pear      ", 1)
    assert run("SELECT key FROM t WHERE key LIKE 'p%'", {"t.gensort": records}) == "key\npear      \n"


def test_a_size_that_is_no_multiple_of_a_record_is_a_cut_file(run):
    message = run.error(SORT, {"t.gensort": binary_record(b"k" * 10, 0) * 2 + b"rest"})
    assert "t.gensort" in message and "cut off" in message and "4 of 100" in message


def test_rows_of_another_size_are_not_written(run):
    assert "100 bytes" in run.error(SORT, {"t.csv": "key,value\na,b\n"})


@pytest.mark.parametrize("arrange", [list, sorted, lambda records: sorted(records)[::-1]])
def test_parts_are_equal_and_concatenate_to_the_whole(mount, arrange):
    rng = random.Random(2)
    records = arrange([binary_record(rng.randbytes(10), number) for number in range(12_000)])
    mnt = mount({"t.gensort": b"".join(records)})
    mnt.submit(SORT | {"output": {"parts": 4}})
    parts = [path.read_bytes() for path in sorted((mnt / "views/v").iterdir())]
    assert b"".join(parts) == in_key_order(records)
    assert len(parts) == 4 and all(len(part) % 100 == 0 and 270_000 < len(part) < 330_000 for part in parts)
