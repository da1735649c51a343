"""A hundred readers, while inputs and specs change, results are evicted and the cache is deleted.

Each read must give exactly the bytes of some state that held between its start and its end. `make soak` runs it for ten
minutes.
"""

import errno
import functools
import gzip
import itertools
import json
import mmap
import os
import random
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from driver import ROWFS, wait_until

SECONDS = float(os.environ.get("ROWFS_SOAK_SECONDS", 3))
READERS, ROUNDS, STATES = 100, 6, 23
RESULTS_KEPT_OPEN, MEMORY_SLACK = 64, 8 << 20
LABELS = "g,label\n" + "".join(f"{g},group {g}\n" for g in range(7))


@functools.cache
def rows(state):
    """(k, g, note), with each k twice. Some states are far larger than a chunk."""
    count = 20_000 if state % 8 == 7 else 100 + state * 40
    return [(n * 7919 % (count // 2), n % 7, f"state {state} row {n}") for n in range(count)]


def csv(header, table):
    return "".join(",".join(map(str, row)) + "\n" for row in [[header], *table]).encode()


def in_order(table, edit):
    return sorted(table, key=lambda row: row[edit % 2])


def specs(edit):
    return [
        {"name": "sorted", "sort": {"from": "t", "by": 1 + edit % 2}},
        {"name": "packed.csv.gz", "dedup": {"from": "t", "key": "k"}},
        {"name": "joined", "join": {"from": ["sorted", "labels"], "on": "g"}, "expect": {"max_unmatched": 0}},
        f"CREATE VIEW counted AS SELECT g, count(*) + {edit} AS n FROM t GROUP BY g;",
        {"name": "whole", "sort": {"from": "t", "by": "k"}, "output": {"parts": 1}},
        "CREATE VIEW passing AS SELECT count(*) AS n FROM sorted;",
    ]


def first_of_each(table):
    seen = {}
    for row in table:
        seen.setdefault(row[0], row)
    return seen.values()


VIEWS = {
    "sorted.csv": lambda table, edit: csv("k,g,note", in_order(table, edit)),
    "packed.csv.gz": lambda table, _: csv("k,g,note", first_of_each(table)),
    "joined.csv": lambda table, edit: csv("k,g,note,label", [(*r, f"group {r[1]}") for r in in_order(table, edit)]),
    "counted.csv": lambda table, edit: csv("g,n", [(g, n + edit) for g, n in Counter(r[1] for r in table).items()]),
    "whole/part-00000.csv": lambda table, _: csv("k,g,note", in_order(table, 0)),
    "passing.csv": lambda table, _: csv("n", [[len(table)]]),
}


@functools.cache
def expected(view, state, edit):
    return VIEWS[view](rows(state), edit)


class Changes:
    """Counts the changes to one thing that have begun, and those that have ended."""

    def __init__(self, apply, period):
        self.apply, self.period, self.begun, self.ended = apply, period, 0, 0
        apply(0)

    def make(self):
        self.begun += 1
        self.apply(self.begun % self.period)
        self.ended += 1

    def since(self, ended):
        return {n % self.period for n in range(ended, self.begun + 1)}


def read_whole(file):
    return file.read()


def read_mapped(file):
    with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        return mapped[:]


def read_slowly(file):
    size, start = os.fstat(file.fileno()).st_size, file.read(100)
    time.sleep(0.2)
    return start + os.pread(file.fileno(), size - len(start), len(start))


class Soak:
    def __init__(self, mnt):
        self.mnt, self.tally, self.seeds = mnt, Counter(), itertools.count()
        self.oracle = threading.Lock()  # or every reader would work out each new answer
        self.inputs = Changes(self.deliver, STATES)
        self.edits = Changes(lambda edit: mnt.submit(specs(edit)), 3)

    def deliver(self, state):
        (self.mnt.data / "t.tmp").write_bytes(csv("k,g,note", rows(state)))
        (self.mnt.data / "t.tmp").rename(self.mnt.data / "t.csv")

    def disturb(self, chance):
        """Makes one change."""
        if chance < 0.5:
            self.inputs.make()
        elif chance < 0.8:
            self.edits.make()
        elif chance < 0.95:
            self.mnt.submit([{"drop": "passing"}, specs(0)[-1], {"refresh": "sorted"}])
        else:
            shutil.rmtree(self.mnt.flags["cache_dir"], ignore_errors=True)

    def check(self, view, read):
        inputs, edits = self.inputs.ended, self.edits.ended
        try:
            with open(self.mnt / "views" / view, "rb", buffering=0) as file:
                states = itertools.product(self.inputs.since(inputs), self.edits.since(edits))
                content = read(file)
        except OSError as failure:
            # On a loaded machine a job may lose six races with the writer in a row; the log must then say so.
            outrun = failure.errno == errno.EIO and self.inputs.begun > inputs
            assert outrun or (failure.errno == errno.ENOENT and view == "passing.csv"), (failure, self.errors())
            return "outrun" if outrun else "dropped"
        content = gzip.decompress(content) if view.endswith(".gz") else content
        with self.oracle:
            assert any(content == expected(view, *state) for state in states), (view, len(content), content[:200])
        return "checked"

    def errors(self):
        lines = map(json.loads, (self.mnt / "log").read_text().splitlines())
        return {line["error"]["message"] for line in lines if line["error"]}

    def keep_reading(self, done):
        rng, tally = random.Random(next(self.seeds)), Counter()
        while not done.wait(rng.uniform(0, 0.1)):
            tally[self.check(rng.choice(list(VIEWS)), rng.choice([read_whole, read_mapped, read_slowly]))] += 1
        return tally

    def run_round(self, seconds):
        done, rng, end = threading.Event(), random.Random(next(self.seeds)), time.monotonic() + seconds
        with ThreadPoolExecutor(READERS) as pool:
            readers = [pool.submit(self.keep_reading, done) for _ in range(READERS)]
            try:
                while time.monotonic() < end:
                    self.disturb(rng.random())
                    time.sleep(rng.uniform(0, 0.2))
            finally:
                done.set()
        self.tally += sum((reader.result() for reader in readers), Counter())
        assert {self.check(view, read_whole) for view in VIEWS} == {"checked"}
        # A job that is dropped or replaced while it runs is logged as cancelled.
        assert all("changed while" in error for error in self.errors() - {"cancelled"}), self.errors()


def own_memory(process):
    return next(int(line.split()[1]) << 10 for line in (process / "status").open() if line.startswith("RssAnon"))


@pytest.mark.timeout(SECONDS + 300)
def test_readers_get_only_right_bytes_and_the_daemon_does_not_grow(mount):
    mnt = mount({"labels.csv": LABELS}, cache_size="2M", memory="256M")
    process, memory = Path(f"/proc/{mnt.daemon.pid}"), []
    most_descriptors = len(os.listdir(process / "fd")) + RESULTS_KEPT_OPEN
    soak = Soak(mnt)

    def descriptors():
        """libfuse keeps a pipe for each of its threads."""
        return sum(not path.is_fifo() for path in (process / "fd").iterdir())

    for _ in range(ROUNDS):
        soak.run_round(SECONDS / ROUNDS)
        wait_until(lambda: descriptors() <= most_descriptors)
        memory.append(own_memory(process))
        print(f"{dict(soak.tally)}, {descriptors()} descriptors, {memory[-1] >> 10} KiB")
    assert soak.tally["checked"] > soak.tally["outrun"]
    if b"__asan_init" not in ROWFS.read_bytes():  # ASan holds back what is freed, and finds leaks itself
        assert memory[-1] <= max(memory[: ROUNDS // 2]) + MEMORY_SLACK
