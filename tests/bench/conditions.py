"""Times rowfs under other conditions than the usual: little memory, AVX2 alone, one thread, cached files, a cold start.

Each figure is the best of the runs, through a mount with an empty cache unless the cache is the subject.
"""

import argparse
import contextlib
import dataclasses
import functools
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import inputs
from everything import peers_of, time_command
from harness import has_rows, mounted, read_whole, time_duckdb, time_view, timed
from workloads import SHAPES, Workload, dedup

BY_NAME = {workload.name: workload for workload in SHAPES}
# Their state is about as large as their input.
SPILLING = [
    BY_NAME["sort, skewed text key"],
    BY_NAME["join, skewed text key"],
    dedup("dedup, unique text key", "people", "mail"),
    BY_NAME["group, skewed text key"],
]
TYPICAL = [
    BY_NAME[name]
    for name in (
        "join, skewed text key",
        "join, date key",
        "sort, date and decimal",
        "dedup, non-ASCII",
        "merge, narrow delta",
        "group, date key and product",
        "LIKE and expressions",
    )
]
# Each with a column that is unique in its rows, and another.
EXPECTING = [
    (BY_NAME["join, date key"], "order_id", "rate"),
    (BY_NAME["sort, date and decimal"], "order_id", "mail"),
    (dedup("dedup, unique text key", "people", "mail"), "id", "mail"),
]


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.rowfs: Path = options.rowfs.resolve()
        self.scratch: Path = options.scratch.resolve()
        self.rows: int = options.rows
        self.runs: int = options.runs
        self.words: list[str] = options.only
        self.out = self.scratch / "rowfs-bench-out.csv"

    def chosen(self, workloads: list[Workload]) -> list[Workload]:
        return [each for each in workloads if not self.words or any(word in each.name for word in self.words)]

    def among_inputs(self, workload: Workload, rows: int) -> contextlib.chdir[Path]:
        data = self.scratch / f"rowfs-bench-{rows}" / "data"
        for file in workload.inputs:
            inputs.make(file, data, rows, self.rowfs)
            read_whole(data / file)
        return contextlib.chdir(data)

    def best(self, timing: Callable[[], float]) -> float:
        times = []
        for _ in range(self.runs):
            times.append(timing())
            self.out.unlink(missing_ok=True)
        return min(times)

    def view(self, workload: Workload, *flags: str) -> float:
        def once() -> float:
            with mounted(self.rowfs, Path.cwd(), *flags) as root:
                return time_view(root, workload.specs(), "v.csv")

        return self.best(once)


def tenth_of_input_mib(workload: Workload) -> int:
    return sum(Path(file).stat().st_size for file in workload.inputs) // 10 >> 20


def duckdb_within(bench: Bench, workload: Workload, mib: int) -> tuple[float, int]:
    """Its time and the limit that it needed, which is doubled for as long as it runs out of memory."""
    copy = f"COPY ({workload.duckdb or workload.oracle}) TO '{bench.out}'"
    with tempfile.TemporaryDirectory(dir=bench.scratch) as spill, contextlib.suppress(duckdb.OutOfMemoryException):
        return bench.best(lambda: time_duckdb(copy, memory_limit=f"{mib}MiB", temp_directory=spill)), mib
    return duckdb_within(bench, workload, 2 * mib)


def memory(bench: Bench) -> None:
    print("| job | budget | rowfs | DuckDB | GNU sort | a tenth of the rows and the budget |\n" + "| --- " * 6 + "|")
    for workload in bench.chosen(SPILLING):
        with bench.among_inputs(workload, bench.rows // 10):
            smaller = bench.view(workload, f"--memory={tenth_of_input_mib(workload)}M")
        with bench.among_inputs(workload, bench.rows):
            mib = tenth_of_input_mib(workload)
            ours = bench.view(workload, f"--memory={mib}M")
            peer, needed = duckdb_within(bench, workload, mib)
            cells = [f"{peer:.2f} ({peer / ours:.1f}x)" + f", needing {needed} MiB" * (needed > mib), ""]
            for command in workload.commands.values():
                gnu = bench.best(functools.partial(time_command, command.replace("40%", f"{mib}M"), bench.out))
                cells[1] = f"{gnu:.2f} ({gnu / ours:.1f}x)"
            time_command([str(bench.rowfs), "run", ".", workload.specs(), f"--memory={mib}M"], bench.out)
            if not has_rows(workload.oracle, bench.out, workload.ordered):
                raise SystemExit(f"{workload.name}: wrong rows")
        growth = f"{smaller:.3f} (÷{ours / smaller:.1f})"
        print(f"| {workload.name} | {mib} MiB | {ours:.2f} | {' | '.join(cells)} | {growth} |", flush=True)


def cpu(bench: Bench) -> None:
    print("| job | rowfs | one thread | AVX2 alone | faster peer ÷ AVX2 |\n" + "| --- " * 5 + "|")
    speedups, leads = [], []
    for workload in bench.chosen(TYPICAL):
        with bench.among_inputs(workload, bench.rows):
            both, one = bench.view(workload, "--threads=2"), bench.view(workload, "--threads=1")
            os.environ["ROWFS_SIMD"] = "avx2"
            narrow = bench.view(workload)
            del os.environ["ROWFS_SIMD"]
            peers = peers_of(workload, bench.out)
            leads.append(min(bench.best(peers[name]) for name in ("DuckDB", "Polars")) / narrow)
        speedups.append(one / both)
        cells = f"{both:.3f} | {one:.3f} ({speedups[-1]:.2f}x) | {narrow:.3f} | {leads[-1]:.1f}x"
        print(f"| {workload.name} | {cells} |", flush=True)
    means = [statistics.geometric_mean(ratios) for ratios in (speedups, leads)]
    print(f"| geometric mean | | {means[0]:.2f}x | | {means[1]:.1f}x |")


def cached(bench: Bench) -> None:
    workload = BY_NAME["sort, date and decimal"]
    with bench.among_inputs(workload, bench.rows), mounted(bench.rowfs, Path.cwd()) as root:
        time_view(root, workload.specs(), "v.csv")
        files = [Path("orders.csv"), root / "views/v.csv", root / "datasets/orders/orders.csv"]
        plain, view, dataset = (bench.best(functools.partial(timed, functools.partial(read_whole, f))) for f in files)
    print(f"plain file {plain:.4f} s, cached view {view / plain:.2f}x, dataset file {dataset / plain:.2f}x")


def start(bench: Bench) -> None:
    print("| job on 1,000 rows | rowfs, ms | `duckdb` command, ms | ratio |\n" + "| --- " * 4 + "|")
    for workload in bench.chosen(TYPICAL):
        with bench.among_inputs(workload, 1000):
            command = ["duckdb", "-csv", "-c", workload.duckdb or workload.oracle]
            ours, peer = bench.view(workload), bench.best(functools.partial(time_command, command, bench.out))
        print(f"| {workload.name} | {ours * 1e3:.1f} | {peer * 1e3:.1f} | {peer / ours:.1f}x |")


def expect(bench: Bench) -> None:
    """What expectations add. The variants take turns in a random order, so that the machine's drift hits all alike."""
    print(
        "| job | alone | row counts | not_null of two columns | unique | a dedup of its rows |\n" + "| --- " * 6 + "|"
    )
    for workload, key, other in EXPECTING:
        if not bench.chosen([workload]):
            continue
        rules: list[object] = [{}, {"min_rows": 1, "max_rows": 1 << 40}, {"not_null": [key, other]}, {"unique": key}]
        specs = [dataclasses.replace(workload, spec=workload.spec | {"expect": rule}).specs() for rule in rules]
        above = json.dumps({"name": "w", "dedup": {"from": "v", "key": key}})
        variants = [(spec, "v.csv") for spec in specs] + [(workload.specs() + above, "w.csv")]
        times: dict[tuple[str, str], list[float]] = {variant: [] for variant in variants}
        with bench.among_inputs(workload, bench.rows):
            for _ in range(bench.runs):
                for variant in random.sample(variants, len(variants)):
                    with mounted(bench.rowfs, Path.cwd()) as root:
                        times[variant].append(time_view(root, *variant))
        alone, *others = [min(each) for each in times.values()]
        added = " | ".join(f"{each / alone - 1:+.1%}" for each in others)
        print(f"| {workload.name} | {alone:.3f} | {added} |", flush=True)


def cpu_seconds(pid: str) -> float:
    user, system = Path("/proc", pid, "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def idle(bench: Bench) -> None:
    settle, watch = 3, 5
    workload = TYPICAL[0]
    with bench.among_inputs(workload, 1000), mounted(bench.rowfs, Path.cwd()) as root:
        time_view(root, workload.specs(), "v.csv")
        pid = subprocess.check_output(["pgrep", "-f", f"mount .* {root}"], text=True).strip()
        time.sleep(settle)
        before = cpu_seconds(pid)
        time.sleep(watch)
        print(f"an idle mount used {cpu_seconds(pid) - before:.2f} s of CPU in {watch} s")


def main() -> None:
    conditions = {each.__name__: each for each in (memory, cpu, cached, start, expect, idle)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=", ".join(conditions))
    parser.add_argument("--only", nargs="+", default=[], help="only the workloads whose name holds one of these")
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--rowfs", type=Path, default=Path("build/rowfs"))
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()), help="the inputs are kept here")
    options = parser.parse_args()
    for name in options.names or conditions:
        print(f"\n{name}")
        conditions[name](Bench(options))


if __name__ == "__main__":
    main()
