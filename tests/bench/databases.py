"""Imports and exports beside each server's own bulk client, and beside a Python driver's fetch loop.

It starts the integration tests' servers, so it needs their directory on PYTHONPATH. Every result is checked."""

import argparse
import contextlib
import csv
import filecmp
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import mounted, time_view, timed
from outside.common import ENV, SECRET
from outside.databases import MariaDB, Postgres

MOST_OF_CLIENT = 1.2  # the time that rowfs may take, as a multiple of the bulk client's
LEAST_OVER_PYTHON = 2.0
COLUMNS = "id bigint, customer varchar(40), total numeric(12,2), placed date, note text"
HEADER = ["id", "customer", "total", "placed", "note"]
SUMMARY = "SELECT count(*), sum(id), sum(total), min(placed), max(placed), count(note), sum(length(customer)) FROM t"


@dataclass
class Peer:
    """A running server, and how its own tools reach it."""

    server: Any
    url: str
    client: list[str]
    load: str  # these two are the client's commands, with {} for a CSV file
    dump: str
    cursor: Callable[[Any], Any]  # one that streams

    def ask(self, statement: str) -> object:
        with contextlib.closing(self.server.connect()) as link, link.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def time_client(self, command: str, output: Path) -> float:
        env = os.environ | {"PGPASSWORD": SECRET, "MYSQL_PWD": SECRET}
        with output.open("wb") as file:
            return timed(lambda: subprocess.run([*self.client, command], stdout=file, env=env, check=True))

    def fetch_in_python(self, output: Path) -> None:
        with contextlib.closing(self.server.connect()) as link, output.open("w", newline="") as file:
            cursor, writer = self.cursor(link), csv.writer(file, lineterminator="\n")
            cursor.execute("SELECT * FROM t")
            writer.writerow(HEADER)
            while rows := cursor.fetchmany(10_000):
                writer.writerows(rows)


def postgres_peer(server: Any) -> Peer:
    def cursor(link: Any) -> Any:
        link.cursor().execute("SET synchronize_seqscans = off")  # or it may start in the middle of the table
        link.autocommit = False
        return link.cursor("streaming")

    url = f"postgresql://tester@127.0.0.1:{server.port}/postgres"
    load, dump = "\\copy t FROM '{}' (FORMAT csv, HEADER)", "\\copy t TO pstdout (FORMAT csv, HEADER)"
    return Peer(server, url, ["psql", "-qX", url, "-c"], load, dump, cursor)


def mariadb_peer(server: Any) -> Peer:
    client = f"mariadb --no-defaults -h 127.0.0.1 -P {server.port} -u tester --local-infile --batch --quick shop -e"
    load = (
        "LOAD DATA LOCAL INFILE '{}' INTO TABLE t FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' IGNORE 1 LINES"
    )
    url = f"mysql://tester@127.0.0.1:{server.port}/shop"
    return Peer(
        server, url, client.split(), load, "SELECT * FROM t", lambda link: link.cursor(server.client.cursors.SSCursor)
    )


ROOMY = ["--innodb-log-file-size=1G", "--innodb-buffer-pool-size=1G"]  # or the disk would set the pace
SERVERS = {"postgresql": (Postgres, [], postgres_peer), "mariadb": (MariaDB, ROOMY, mariadb_peer)}


def write_orders(path: Path, rows: int) -> None:
    days = [f"20{year}-{month:02}-{day:02}" for year in range(10, 25) for month in range(1, 13) for day in range(1, 29)]
    notes = ["paid", "refunded", '"late, then paid"', "on hold"]
    with path.open("w") as file:
        file.write(",".join(HEADER) + "\n")
        file.writelines(
            f"{n},buyer {n * 7919 % 100_003},{n * 31 % 9973}.{n % 100:02},{days[n * 13 % len(days)]},{notes[n % 4]}\n"
            for n in range(rows)
        )


def report(name: str, ours: float, theirs: float, peer: str, most: float) -> bool:
    holds = ours <= most * theirs
    print(
        f"{name:20} rowfs {ours:6.2f} s   {peer:7} {theirs:6.2f} s   {ours / theirs:.2f} of its time"
        + ("" if holds else f"   OVER {most}"),
        flush=True,
    )
    return holds


def time_loads(peer: Peer, rowfs: Path, config: Path, orders: Path) -> tuple[float, float]:
    """Ours and the client's, each into an empty table."""
    export = {"name": "load", "export": {"from": "orders", "to": "shop", "table": "t", "mode": "append"}}
    peer.ask("TRUNCATE t")
    theirs = peer.time_client(peer.load.format(orders), Path(os.devnull))
    loaded = peer.ask(SUMMARY)
    peer.ask("TRUNCATE t")
    with mounted(rowfs, config) as root:
        command = [str(rowfs), "submit", str(root), json.dumps(export), "--wait"]
        ours = timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))
    assert peer.ask(SUMMARY) == loaded, "the export differs from the client's"
    return ours, theirs


def time_dumps(peer: Peer, rowfs: Path, config: Path, expected: Path) -> tuple[float, float]:
    """Ours and the client's, each into a new file."""
    with tempfile.NamedTemporaryFile(dir=config.parent) as output:
        theirs = peer.time_client(peer.dump, Path(output.name))
    with mounted(rowfs, config) as root:
        ours = time_view(root, json.dumps({"name": "v", "import": {"from": "shop", "table": "t"}}), "v.csv")
        assert filecmp.cmp(root / "views/v.csv", expected, shallow=False), "the import differs from the driver's"
    return ours, theirs


def best(runs: int, race: Callable[[], tuple[float, float]]) -> tuple[float, float]:
    times = [race() for _ in range(runs)]
    return min(ours for ours, _ in times), min(theirs for _, theirs in times)


def measure(name: str, peer: Peer, rowfs: Path, orders: Path, runs: int) -> bool:
    scratch = orders.parent.parent
    config, fetched = scratch / "mount.json", scratch / "fetched.csv"
    shop = {"url": peer.url, "password_env": "TEST_SECRET"}
    config.write_text(json.dumps({"source": "data", "connections": {"shop": shop}}))
    peer.ask(f"CREATE TABLE t ({COLUMNS})")
    load, client_load = best(runs, lambda: time_loads(peer, rowfs, config, orders))
    holds = report(f"export to {name}", load, client_load, peer.client[0], MOST_OF_CLIENT)
    loop = timed(lambda: peer.fetch_in_python(fetched))
    dump, client_dump = best(runs, lambda: time_dumps(peer, rowfs, config, fetched))
    holds &= report(f"import of {name}", dump, client_dump, peer.client[0], MOST_OF_CLIENT)
    return report(f"import of {name}", dump, loop, "Python", 1 / LEAST_OVER_PYTHON) and holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", choices=SERVERS, action="append", help="by default, each")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=3, help="the best counts; the Python loop runs once")
    parser.add_argument("--rowfs", type=Path, default=Path("build/rowfs"))
    options = parser.parse_args()
    os.environ.update(ENV)
    holds = True
    with tempfile.TemporaryDirectory(prefix="rowfs-databases-") as scratch:
        orders = Path(scratch, "data/orders.csv")
        orders.parent.mkdir()
        write_orders(orders, options.rows)
        for name in options.server or SERVERS:
            kind, flags, reach = SERVERS[name]
            with kind(*flags).running() as server:
                holds &= measure(name, reach(server), options.rowfs.resolve(), orders, options.runs)
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
