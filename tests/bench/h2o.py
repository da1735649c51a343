"""H2O's db-benchmark from CSV to CSV: rowfs beside DuckDB, Polars and sqlite3, with rowfs's rows checked.

rowfs is timed from writing the query to a fresh mount until the view has been read; sqlite3's time includes its import.
Needs a Python that has duckdb and polars.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import polars as pl
from h2o_questions import QUESTIONS, Question, tables
from harness import has_rows, mounted, time_duckdb, time_view, timed

SQLITE_TYPES = {"BIGINT": "INTEGER", "DOUBLE": "REAL", "VARCHAR": "TEXT"}


def generate(data: Path, names: set[str], rows: int) -> None:
    data.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as db:
        db.sql("CREATE MACRO pick(i, salt, n) AS 1 + (hash(hash(i), salt) % n::UBIGINT)::BIGINT")
        for name, query in tables(rows).items():
            if name in names and not (data / f"{name}.csv").exists():
                db.sql(f"COPY ({query}) TO '{data / '_unfinished.csv'}'")
                (data / "_unfinished.csv").rename(data / f"{name}.csv")


def duckdb_query(question: Question, data: Path) -> str:
    inputs = ", ".join(f"{name} AS (FROM '{data / name}.csv')" for name in question.inputs)
    return f"WITH {inputs} {question.duckdb_sql or question.sql}"


def time_polars(question: Question, data: Path, out: Path) -> float:
    return timed(lambda: question.polars(*(pl.scan_csv(data / f"{n}.csv") for n in question.inputs)).sink_csv(out))


def time_sqlite(question: Question, data: Path, out: Path) -> float:
    script = []
    for name in question.inputs:
        described = duckdb.sql(f"DESCRIBE FROM '{data / name}.csv'").fetchall()
        columns = ", ".join(f"{column} {SQLITE_TYPES[kind]}" for column, kind, *_ in described)
        script += [f"CREATE TABLE {name} ({columns});", f".import --csv --skip 1 '{data / name}.csv' {name}"]
    script += [".mode csv", f".output '{out}'", f"{question.sql};"]
    return timed(lambda: subprocess.run(["sqlite3", "-bail"], input="\n".join(script), text=True, check=True))


def time_rowfs(rowfs: Path, question: Question, data: Path, out: Path) -> tuple[float, bool]:
    """Also says whether the whole plan was native."""
    with mounted(rowfs, data) as root:
        seconds = time_view(root, f"CREATE VIEW answer AS {question.sql};", "answer.csv")
        shutil.copyfile(root / "views/answer.csv", out)
        operators = json.loads((root / "jobs/answer/plan.json").read_text())["operators"]
    return seconds, all(operator["engine"] == "native" for operator in operators)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="group1 to group10 and join1 to join5; all by default")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=3, help="the best counts; sqlite3 runs once")
    parser.add_argument("--no-sqlite", action="store_true", help="leave out sqlite3, which takes most of the time")
    parser.add_argument("--rowfs", type=Path, default=Path("build/rowfs"))
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()), help="the data is kept here")
    options = parser.parse_args()
    questions = [question for question in QUESTIONS if question.name in options.names or not options.names]
    if len(questions) < len(options.names):
        parser.error("unknown question")
    data = options.scratch.resolve() / f"rowfs-h2o-{options.rows}" / "data"
    out = data.parent / "answer.csv"
    generate(data, {name for question in questions for name in question.inputs}, options.rows)

    print(f"DuckDB {duckdb.__version__}, Polars {pl.__version__}, {options.rows:,} rows, seconds")
    print(f"{'':9}{'duckdb':>8}{'polars':>8}{'sqlite3':>8}{'rowfs':>8}  faster peer / rowfs")
    native_ratios, faults = [], 0
    for question in questions:
        runs, query = range(options.runs), duckdb_query(question, data)
        peers = [
            min(time_duckdb(f"COPY ({query}) TO '{out}'") for _ in runs),
            min(time_polars(question, data, out) for _ in runs),
        ]
        sqlite = float("nan") if options.no_sqlite else time_sqlite(question, data, out)
        seconds, native = min(time_rowfs(options.rowfs, question, data, out) for _ in runs)
        fault = "WRONG ROWS" if not has_rows(query, out, ordered=False) else "SLOWER THAN SQLITE3" * (seconds > sqlite)
        out.unlink()
        faults += bool(fault)
        native_ratios += [min(peers) / seconds] * native
        times = "".join(f"{each:8.3f}" for each in (*peers, sqlite, seconds))
        print(f"{question.name:9}{times}  {min(peers) / seconds:5.2f}x {'native' if native else 'sqlite'} {fault}")
    if native_ratios:
        print(f"geometric mean of the {len(native_ratios)} native: {statistics.geometric_mean(native_ratios):.2f}x")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
