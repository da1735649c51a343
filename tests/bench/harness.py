"""What the benchmarks share: timing rowfs and its peers, and comparing their rows."""

import contextlib
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def read_whole(path: Path) -> None:
    buffer = bytearray(1 << 20)
    for file in sorted(path.iterdir()) if path.is_dir() else [path]:
        with file.open("rb", buffering=0) as reader:
            while reader.readinto(buffer):
                pass


@contextlib.contextmanager
def mounted(rowfs: Path, data: Path, *flags: str) -> Iterator[Path]:
    """A new mount with an empty cache."""
    with tempfile.TemporaryDirectory(dir=data.parent) as scratch:
        root = Path(scratch, "mnt")
        root.mkdir()
        folders = [f"--{name}-dir={scratch}/{name}" for name in ("cache", "state")]
        subprocess.run([str(rowfs), "mount", str(data), str(root), *folders, *flags], check=True)
        try:
            yield root
        finally:
            subprocess.run([rowfs, "unmount", root], check=True)


def time_view(root: Path, specs: str, file: str) -> float:
    """From writing the specs to reading the view's last byte."""

    def work() -> None:
        (root / "control").write_text(specs)
        read_whole(root / "views" / file)

    return timed(work)


def time_duckdb(statement: str, **settings: str) -> float:
    import duckdb  # here, since only the peers' Python has it

    with duckdb.connect(config={"preserve_insertion_order": "false", **settings}) as db:
        return timed(lambda: db.sql(statement))


def has_rows(query: str, answer: Path, ordered: bool) -> bool:
    """Whether a CSV file holds the query's rows. Reals may differ in their last digits, as DuckDB's sums round."""
    import duckdb

    order = "" if ordered else "ORDER BY ALL"
    with duckdb.connect() as db:
        db.sql(f"CREATE TABLE expected AS FROM ({query}) {order}")
        columns = {name: kind for name, kind, *_ in db.sql("DESCRIBE expected").fetchall()}
        dialect = f"header = true, auto_detect = false, delim = ',', quote = '\"', escape = '\"', columns = {columns}"
        db.sql(f"CREATE TABLE got AS FROM read_csv('{answer}', {dialect}) {order}")
        same = [
            f"""(e."{name}" IS NOT DISTINCT FROM g."{name}"
                OR coalesce(abs(e."{name}" - g."{name}") <= 1e-6 * (1e-3 + abs(e."{name}")), false))"""
            if kind == "DOUBLE"
            else f'e."{name}" IS NOT DISTINCT FROM g."{name}"'
            for name, kind in columns.items()
        ]
        pairs = "(SELECT * FROM expected) e POSITIONAL JOIN (SELECT * FROM got) g"
        differing = db.sql(f"SELECT count(*) FROM {pairs} WHERE NOT ({' AND '.join(same)})").fetchall()
        return bool(differing == [(0,)])
