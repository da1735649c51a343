"""Times every workload through a mount and through `rowfs run`, beside its peers and a plain copy, and checks its rows.

rowfs is timed from the spec to the last byte, with an empty cache. DuckDB and Polars are timed in-process, from the
query to a finished file. Inputs are in the page cache, and each figure is the best of the runs.
"""

import argparse
import contextlib
import functools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import inputs
from harness import has_rows, mounted, time_duckdb, time_view, timed
from workloads import DUCKDB_WRITERS, GROUPS, POLARS_WRITERS, Workload

ENOUGH_SECONDS = 3  # a job that has taken this long is not run again


@dataclass
class Result:
    group: str
    name: str
    rows: int
    mount: float
    run: float
    copy: float
    peers: dict[str, float]
    right: bool

    @property
    def ratio(self) -> float | None:
        return min(self.peers.values()) / self.mount if self.peers else None


def time_command(command: str | list[str], out: Path) -> float:
    with out.open("wb") as file:
        return timed(lambda: subprocess.run(command, shell=isinstance(command, str), stdout=file, check=True))


def peers_of(workload: Workload, out: Path) -> dict[str, Callable[[], float]]:
    peers: dict[str, Callable[[], float]] = {}
    if workload.duckdb is not None and workload.extension in DUCKDB_WRITERS:
        copy = f"COPY ({workload.duckdb or workload.oracle}) TO '{out}' ({DUCKDB_WRITERS[workload.extension]})"
        peers["DuckDB"] = lambda: time_duckdb(copy)
    if workload.polars:
        frame = workload.polars
        peers["Polars"] = lambda: timed(lambda: POLARS_WRITERS[workload.extension](frame(), str(out)))
    for name, command in workload.commands.items():
        peers[name] = functools.partial(time_command, command, out)
    return peers


def time_mount(workload: Workload, rowfs: Path, keep: Path | None) -> float:
    with mounted(rowfs, Path.cwd()) as root:
        seconds = time_view(root, workload.specs(), "v" + workload.extension)
        if keep:
            shutil.copyfile(root / "views" / f"v{workload.extension}", keep)
    return seconds


def is_right(workload: Workload, rowfs: Path, answer: Path) -> bool:
    """Another format than CSV is read back by rowfs, whose readers the input workloads check."""
    as_csv = answer.with_name("_read_back.csv")
    if workload.extension != ".csv":
        time_command([str(rowfs), "run", str(answer.parent), "SELECT * FROM answer"], as_csv)
    return has_rows(workload.oracle, as_csv if as_csv.exists() else answer, workload.ordered)


def measure(group: str, workload: Workload, rows: int, options: argparse.Namespace) -> Result:
    rowfs = options.rowfs
    with tempfile.TemporaryDirectory(dir="..") as folder:
        scratch = Path(folder).resolve()
        out, answer = scratch / f"_out{workload.extension}", scratch / f"answer{workload.extension}"

        def best(timing: Callable[[], float]) -> float:
            times: list[float] = []
            while len(times) < options.runs and sum(times) < ENOUGH_SECONDS:
                times.append(timing())
                out.unlink(missing_ok=True)
            return min(times)

        first = list(Path(workload.inputs[0]).glob("*")) or [Path(workload.inputs[0])]
        run = [str(rowfs), "run", ".", workload.specs(), f"--cache-dir={scratch}/_cache"]
        copy_time = best(lambda: time_command(["cat", *map(str, first)], out))
        mount_time = best(lambda: time_mount(workload, rowfs, None if options.alone or answer.exists() else answer))
        run_time = best(lambda: time_command(run, out))
        if options.alone:
            return Result(group, workload.name, rows, mount_time, run_time, copy_time, {}, True)
        peers = {name: best(timing) for name, timing in peers_of(workload, out).items()}
        return Result(
            group, workload.name, rows, mount_time, run_time, copy_time, peers, is_right(workload, rowfs, answer)
        )


def describe(result: Result) -> str:
    peers = ", ".join(f"{name} {seconds:.3f}" for name, seconds in result.peers.items())
    verdict = "WRONG ROWS" if not result.right else f"{result.ratio:5.2f}x" if result.ratio else "     -"
    return f"{result.name:30}{result.mount:8.3f}{result.run:8.3f}{result.copy:8.3f}  {verdict}  {peers}"


def measure_size(rows: int, options: argparse.Namespace) -> list[Result]:
    data = options.scratch / f"rowfs-bench-{rows}" / "data"
    print(f"\n{f'{rows:,} rows, seconds':30}{'mount':>8}{'run':>8}{'copy':>8}  fastest peer / mount")
    results = []
    for group, workloads in GROUPS.items():
        for workload in workloads:
            if not options.words or any(word.lower() in workload.name.lower() for word in options.words):
                for file in workload.inputs:
                    inputs.make(file, data, rows, options.rowfs)
                with contextlib.chdir(data):
                    results.append(measure(group, workload, rows, options))
                print(describe(results[-1]), flush=True)
    if ratios := [result.ratio for result in results if result.ratio]:
        print(f"geometric mean {statistics.geometric_mean(ratios):.2f}x, worst {min(ratios):.2f}x")
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="only the workloads whose name holds one of these")
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000, 20_000_000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="time rowfs only, and check no rows")
    parser.add_argument("--rowfs", type=Path, default=Path("build/rowfs"))
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()), help="the inputs are kept here")
    parser.add_argument("--save", type=Path, help="write the results as JSON, for report.py")
    options = parser.parse_args()
    options.rowfs, options.scratch = options.rowfs.resolve(), options.scratch.resolve()
    results = [result for rows in options.rows for result in measure_size(rows, options)]
    if options.save:
        options.save.write_text(json.dumps([asdict(result) for result in results]))
    return int(not all(result.right for result in results))


if __name__ == "__main__":
    sys.exit(main())
