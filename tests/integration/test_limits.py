"""Each limit in docs/limits.md: the most is taken, and far more is refused with little memory and processor time."""

import gzip
import os
import resource
import subprocess

import pytest
from driver import ROWFS, spec_text, write_files

pytestmark = pytest.mark.unsanitized  # a sanitizer cannot run with its memory limited
MIB = 1 << 20
TABLE = {"t.csv": "k\n1\n"}
SORT = {"name": "v", "sort": {"from": "t", "by": 1}}


@pytest.fixture
def capped(data, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (1024 * MIB, 1024 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    def run(spec, files=TABLE, memory="512M"):
        write_files(data, files)
        command = [ROWFS, "run", data, "--threads", "2", "--memory", memory, "--cache-dir", tmp_path / "cache"]
        return subprocess.run(command, input=spec_text(spec), capture_output=True, text=True, preexec_fn=limit)

    return run


def endless(start, piece):
    """Text that goes on with `piece` for 16 GB, in a small file."""
    return gzip.compress(start.encode()) + gzip.compress(piece.encode() * (16 * MIB // len(piece))) * 1000


def record(size):
    return {"t.csv": "k,text\n1," + "x" * (size - 3) + "\n"}


def wide(count):
    return {"t.csv": ",".join(f"c{n}x" for n in range(count)) + "\n" + ",".join("1" * count) + "\n"}


def nested(depth):
    return {"t.jsonl": '{"k":1,"a":' + "[" * (depth - 1) + "]" * (depth - 1) + "}\n"}


def padded(size):
    return spec_text(SORT)[:-1].ljust(size - 1) + "}"


def stacked(depth):
    return [{"name": f"v{n + 1}", "sort": {"from": f"v{n}" if n else "t"}} for n in range(depth)]


def joined(count):
    return "SELECT 1 FROM " + ", ".join(f"t t{n}" for n in range(count))


# Each is the limit, a function from a size to a spec and its files, and words of the refusal.
LIMITS = {
    "record": (64 * MIB, lambda size: (SORT | {"select": "k"}, record(size)), "64 MiB"),
    "columns": (10_000, lambda count: (SORT, wide(count)), "10,000"),
    "columns in SQL": (2_000, lambda count: ("SELECT * FROM t", wide(count)), "2000"),
    "nesting": (512, lambda depth: (SORT, nested(depth)), "512"),
    "spec": (MIB, lambda size: (padded(size), TABLE), "1 MiB"),
    "name": (200, lambda size: (SORT | {"name": "n" * size}, TABLE), "200"),
    "inputs": (1_000, lambda count: ({"name": "v", "sort": {"from": ["t"] * count}}, TABLE), "1000"),
    "parts": (100_000, lambda count: (SORT | {"output": {"parts": count}}, TABLE), "100000"),
    "depth of views": (64, lambda depth: (stacked(depth), TABLE), "64"),
    "joined tables": (64, lambda count: (joined(count), TABLE), "64"),
    "compound": (500, lambda count: (" UNION ALL ".join(["SELECT k FROM t"] * count), TABLE), "500"),
    "expression": (1_000, lambda depth: ("SELECT " + "+".join("k" * depth) + " FROM t", TABLE), "1000"),
}


@pytest.mark.parametrize("most, case, words", LIMITS.values(), ids=LIMITS)
def test_the_limit_is_taken_and_more_is_refused(capped, most, case, words):
    done = capped(*case(most))
    assert done.returncode == 0 and "1" in done.stdout, done.stderr
    done = capped(*case(most + 1))
    assert (done.returncode, done.stdout) == (1, "") and words in done.stderr, done.stderr


@pytest.mark.parametrize(
    "file, start, piece, words",
    [
        ("t.csv.gz", "k\n1\n", "x", "MiB"),
        ("t.csv.gz", 'k\n1\n"', "x\n", "MiB"),
        ("t.csv.gz", "", "x,", ("MiB", "10,000")),
        ("t.jsonl.gz", '{"k":"', "x", "MiB"),
        ("t.json.gz", '[{"k":', "[", ("MiB", "512")),
    ],
    ids=["line", "quote", "header", "string", "brackets"],
)
def test_an_input_far_past_a_limit_is_refused_without_being_read(capped, file, start, piece, words):
    done = capped(SORT, {file: endless(start, piece)}, memory="64M")
    words = [words] if isinstance(words, str) else words
    assert done.returncode == 1 and file in done.stderr and any(word in done.stderr for word in words), done.stderr


@pytest.mark.parametrize(
    "spec",
    ['{"a":' * 100_000, "SELECT " + "(" * 400_000 + "1" + ")" * 400_000, padded(64 * MIB), stacked(5_000)],
    ids=["nested", "brackets", "long", "stacked"],
)
def test_a_spec_far_past_a_limit_is_refused(capped, spec):
    done = capped(spec)
    assert done.returncode == 1 and any(word in done.stderr for word in ("deep", "1 MiB")), done.stderr


def test_a_dataset_of_100000_parts_needs_no_descriptor_for_each(mount, data):
    write_files(data, {f"t/{digit}/part-0.csv": f"k\n{digit}\n" for digit in range(10)})
    for digit in range(10):
        for n in range(1, 10_000):
            os.link(data / f"t/{digit}/part-0.csv", data / f"t/{digit}/part-{n}.csv")
    mnt = mount()
    resource.prlimit(mnt.daemon.pid, resource.RLIMIT_NOFILE, (128, 128))
    mnt.submit(SORT)
    assert mnt.read("v.csv") == "k\n" + "".join(f"{digit}\n" * 10_000 for digit in range(10))
    assert len(os.listdir(mnt / "datasets/t/9")) == 10_000
    (data / "t/9/part-77.csv").unlink()
    assert mnt.job("v")["state"] == "stale"
