"""Times an index and count chain through a mount: from cold beside DuckDB, and after changes of both kinds."""

import argparse
import json
import random
import tempfile
from pathlib import Path

from harness import mounted, read_whole, time_duckdb, time_view, timed

SPECS = """{"name":"index", "map":{"from":"items", "act":"Index", "field":"shelf"}}
{"name":"count", "reduce":{"from":"index", "act":"Count"}}"""
# A key's last line stands. DuckDB needs the lines' order for that, so it keeps it here.
QUERY = """SELECT [shelf] AS key, count(*) AS value FROM (
    SELECT arg_max_null(value.shelf, line) AS shelf FROM (
        SELECT *, row_number() OVER () AS line
        FROM read_json('{files}', format = 'newline_delimited', columns = {{key: 'BIGINT', value: 'STRUCT(shelf INT)'}})
    ) GROUP BY key) WHERE shelf IS NOT NULL GROUP BY shelf ORDER BY shelf"""
# Right only while no key repeats, which DuckDB is told and rowfs is not.
NAIVE = """SELECT [value.shelf] AS key, count(*) AS value
    FROM read_json('{files}', format = 'newline_delimited', columns = {{value: 'STRUCT(shelf INT)'}})
    GROUP BY value.shelf ORDER BY 1"""


def items(draw: random.Random, keys: list[int]) -> str:
    line = '{"key":%d,"value":{"name":"item %d","shelf":%d,"n":%d}}\n'
    return "".join(line % (key, draw.getrandbits(30), draw.randrange(100), key % 97) for key in keys)


def time_peer(query: str, folder: Path) -> float:
    statement = f"COPY ({query.format(files=folder / 'data/items/*.jsonl')}) TO '{folder}/peer.jsonl'"
    return time_duckdb(statement, preserve_insertion_order="true")


def measure(rowfs: Path, folder: Path, draw: random.Random, rows: int, changes: int) -> dict[str, float]:
    first, second = (folder / f"data/items/{number}.jsonl" for number in (1, 2))
    size = first.stat().st_size
    times = {"DuckDB, told that no key repeats": time_peer(NAIVE, folder), "DuckDB": time_peer(QUERY, folder)}
    with mounted(rowfs, folder / "data") as root:
        view = root / "views/count.jsonl"
        times["from cold"] = time_view(root, SPECS, view.name)
        for name, path in (("appended", first), ("a new part", second)):
            with path.open("a") as file:
                file.write(items(draw, draw.sample(range(rows + rows // 10), changes)))
            times[name] = timed(lambda: read_whole(view))
            assert json.loads((root / "jobs/count/status.json").read_text())["rows_in"] == changes
        time_peer(QUERY, folder)
        assert view.read_bytes() == (folder / "peer.jsonl").read_bytes()
    second.unlink()
    with first.open("r+") as file:
        file.truncate(size)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rowfs", type=Path, default=Path("build/rowfs"))
    parser.add_argument("--scratch", type=Path, default=Path("/var/tmp"))
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--changes", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    draw = random.Random(1)
    for order in ("rising", "shuffled"):
        with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
            folder, keys = Path(scratch), list(range(options.rows))
            if order == "shuffled":
                draw.shuffle(keys)
            (folder / "data/items").mkdir(parents=True)
            (folder / "data/items/1.jsonl").write_text(items(draw, keys))
            runs = [measure(options.rowfs, folder, draw, options.rows, options.changes) for _ in range(options.runs)]
        for name in runs[0]:
            print(f"{order} keys, {name}: {min(times[name] for times in runs):.3f} s")


if __name__ == "__main__":
    main()
