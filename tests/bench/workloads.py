"""Every kind, shape of data, input format and output format, each with the same job for its peers.

They run in the folder of the inputs. Where an order is checked, its key has no ties.
"""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl


@dataclass
class Workload:
    name: str
    inputs: list[str]
    spec: dict[str, Any]
    oracle: str  # DuckDB's SQL for exactly the right rows
    ordered: bool = False
    polars: Callable[[], pl.LazyFrame] | None = None
    duckdb: str | None = ""  # its quickest SQL for the job, if that is not the oracle; None if it cannot do the job
    commands: dict[str, str] = field(default_factory=dict)  # other peers, which write to stdout
    upstream: list[dict[str, Any]] = field(default_factory=list)
    extension: str = ".csv"

    def specs(self) -> str:
        return "\n".join(map(json.dumps, [*self.upstream, {"name": "v" + self.extension, **self.spec}]))


def scan(name: str) -> pl.LazyFrame:
    return pl.scan_csv(f"{name}.csv")


def numbered(name: str, offset: str = "0") -> str:
    return f"(SELECT *, {offset} + row_number() OVER () AS n FROM '{name}.csv')"


def join(name: str, left: str, right: str, key: str, how: str = "inner") -> Workload:
    return Workload(
        name,
        [f"{left}.csv", f"{right}.csv"],
        {"join": {"from": [left, right], "on": key, "how": how}},
        f"FROM '{left}.csv' {how} JOIN '{right}.csv' USING ({key})",
        polars=lambda: scan(left).join(scan(right), on=key, how=how),
    )


def sort(name: str, table: str, *keys: str, gnu: str = "") -> Workload:
    return Workload(
        name,
        [f"{table}.csv"],
        {"sort": {"from": table, "by": keys}},
        f"FROM '{table}.csv' ORDER BY {', '.join(keys)}",
        ordered=True,
        polars=lambda: scan(table).sort(*keys),
        commands={"GNU sort": f"LC_ALL=C sort -t, -S 40% {gnu} {table}.csv"} if gnu else {},
    )


def dedup(name: str, table: str, key: str) -> Workload:
    return Workload(
        name,
        [f"{table}.csv"],
        {"dedup": {"from": table, "key": key}},
        f"SELECT * EXCLUDE n FROM {numbered(table)} QUALIFY n = min(n) OVER (PARTITION BY {key}) ORDER BY n",
        ordered=True,
        polars=lambda: scan(table).unique(key),
        duckdb=f"SELECT DISTINCT ON ({key}) * FROM '{table}.csv'",
    )


def query(name: str, tables: list[str], sql: str, polars: Callable[[], pl.LazyFrame]) -> Workload:
    inputs = ", ".join(f"{table} AS (FROM '{table}.csv')" for table in tables)
    return Workload(name, [f"{table}.csv" for table in tables], {"sql": sql}, f"WITH {inputs} {sql}", polars=polars)


LARGE_ORDERS = "SELECT order_id, mail FROM {} WHERE qty >= 8"


def large_orders(read: Callable[[], pl.LazyFrame]) -> pl.LazyFrame:
    return read().filter(pl.col("qty") >= 8).select("order_id", "mail")


def reading(
    name: str, file: str, polars: Callable[[], pl.LazyFrame] | None, duckdb: str | None = None, **commands: str
) -> Workload:
    """The same filter over the same rows, in another format."""
    return Workload(
        name,
        [file, "orders.csv"],
        {"sql": LARGE_ORDERS.format(f'"{file.split(".")[0]}"')},
        LARGE_ORDERS.format("'orders.csv'"),
        ordered=True,
        polars=functools.partial(large_orders, polars) if polars else None,
        duckdb=LARGE_ORDERS.format(duckdb) if duckdb else None,
        commands=commands,
    )


def delimited(name: str, file: str, separator: str = ",", **commands: str) -> Workload:
    return reading(name, file, lambda: pl.scan_csv(file, separator=separator), f"'{file}'", **commands)


def writing(name: str, extension: str, peers: bool = True) -> Workload:
    return Workload(
        name,
        ["orders.csv"],
        {"sql": "SELECT * FROM orders"},
        "FROM 'orders.csv'",
        ordered=True,
        polars=(lambda: scan("orders")) if peers else None,
        duckdb="" if peers else None,
        extension=extension,
    )


def spend_by_city() -> pl.LazyFrame:
    return scan("orders").join(scan("people"), on="mail").group_by("city").agg(pl.sum("qty"))


def merged_people() -> pl.LazyFrame:
    latest = scan("updates").unique("mail", keep="last")
    return scan("people").update(latest, on="mail", how="full")


SHAPES = [
    join("join, skewed text key", "orders", "people", "mail"),
    join("anti join, text key", "people", "orders", "mail", "anti"),
    join("join, many to many", "tags", "sales", "item"),
    join("join, date key", "orders", "rates", "day"),
    join("join, small first input", "rates", "orders", "day"),
    join("left join, decimal key", "orders", "bands", "price", "left"),
    sort("sort, skewed text key", "orders", "mail", "order_id", gnu="-s -k2,2"),
    sort("sort, long shared prefix", "visits", "url", "id", gnu="-s -k2,2"),
    sort("sort, date and decimal", "orders", "day", "price", "order_id"),
    sort("sort, nearly sorted", "nearly", "stamp", "id", gnu="-s -k2,2n"),
    sort("sort, quotes and newlines", "notes", "note", "id"),
    sort("sort, non-ASCII", "places", "place", "id"),
    sort("sort, 300 columns", "wide", "f7", "id"),
    dedup("dedup, long shared prefix", "visits", "url"),
    dedup("dedup, quotes and newlines", "notes", "ticket"),
    dedup("dedup, non-ASCII", "places", "place"),
    Workload(
        "merge, narrow delta",
        ["people.csv", "updates.csv"],
        {"merge": {"from": ["people", "updates"], "key": "mail"}},
        f"""SELECT id, mail, city, coalesce(u.score, p.score) AS score FROM 'people.csv' p
        FULL JOIN (SELECT mail, arg_max(score, n) AS score FROM {numbered("updates")} GROUP BY mail) u USING (mail)""",
        polars=merged_people,
    ),
    query(
        "group, skewed text key",
        ["orders"],
        "SELECT mail, count(*) AS n, sum(price) AS total FROM orders GROUP BY mail",
        lambda: scan("orders").group_by("mail").agg(pl.len(), pl.sum("price")),
    ),
    query(
        "group, date key and product",
        ["orders"],
        "SELECT day, sum(price * qty) AS total FROM orders GROUP BY day",
        lambda: scan("orders").group_by("day").agg((pl.col("price") * pl.col("qty")).sum()),
    ),
    query(
        "count distinct",
        ["visits"],
        "SELECT count(DISTINCT url) AS n FROM visits",
        lambda: scan("visits").select(pl.col("url").n_unique()),
    ),
    query(
        "LIKE and expressions",
        ["orders"],
        "SELECT order_id, upper(mail) AS mail, qty * 2 AS twice FROM orders WHERE mail LIKE '%.a%'",
        lambda: (
            scan("orders")
            .filter(pl.col("mail").str.contains(".a", literal=True))
            .select("order_id", pl.col("mail").str.to_uppercase(), pl.col("qty") * 2)
        ),
    ),
    query(
        "3 of 300 columns",
        ["wide"],
        "SELECT id, f150, f299 FROM wide WHERE f1 < 50000",
        lambda: scan("wide").filter(pl.col("f1") < 50000).select("id", "f150", "f299"),
    ),
    query(
        "SQL join and group",
        ["orders", "people"],
        "SELECT city, sum(qty) AS qty FROM orders JOIN people USING (mail) GROUP BY city",
        spend_by_city,
    ),
    Workload(
        "chain of three views",
        ["orders.csv", "people.csv"],
        {"sort": {"from": "spend", "by": ["qty", "city"]}},
        "SELECT city, sum(qty) AS qty FROM 'orders.csv' JOIN 'people.csv' USING (mail) GROUP BY city ORDER BY 2, 1",
        ordered=True,
        polars=lambda: spend_by_city().sort("qty", "city"),
        upstream=[
            {"name": "joined", "join": {"from": ["orders", "people"], "on": "mail"}, "select": ["city", "qty"]},
            {"name": "spend", "sql": "SELECT city, sum(qty) AS qty FROM joined GROUP BY city"},
        ],
    ),
    Workload(
        "map and reduce",
        ["pairs.jsonl"],
        {"sql": "SELECT key ->> 0 AS a, value AS n FROM counted"},
        "SELECT value.a AS a, count(*) AS n FROM 'pairs.jsonl' GROUP BY a",
        duckdb="""SELECT a, count(*) FROM (SELECT arg_max(value.a, n) AS a
        FROM (SELECT *, row_number() OVER () AS n FROM 'pairs.jsonl') GROUP BY key) GROUP BY a ORDER BY a""",
        upstream=[
            {"name": "indexed", "map": {"from": "pairs", "act": "Index", "field": "a"}},
            {"name": "counted", "reduce": {"from": "indexed", "act": "Count"}},
        ],
    ),
]

MILLER = "mlr --csv filter '$qty >= 8' then cut -f order_id,mail"
INPUTS = [
    delimited("CSV", "orders.csv", Miller=f"{MILLER} orders.csv"),
    delimited("TSV", "tabbed.tsv", "\t"),
    delimited("semicolons", "semicolons.csv", ";"),
    delimited("CRLF", "windows.csv"),
    delimited("every field quoted", "quoted.csv"),
    reading("2,000 parts", "pieces", lambda: pl.scan_csv("pieces/*.csv"), "'pieces/*.csv'"),
    delimited("gzip", "gzipped.csv.gz"),
    delimited("zstd", "zstded.csv.zst"),
    reading("lz4", "lz4ed.csv.lz4", None, lz4="lz4 -dc lz4ed.csv.lz4 >/dev/null"),
    reading("xz", "xzed.csv.xz", None, xz="xz -dc xzed.csv.xz >/dev/null"),
    reading("bzip2", "bzipped.csv.bz2", None, bzip2="bzip2 -dc bzipped.csv.bz2 >/dev/null"),
    reading("JSON Lines", "records.jsonl", lambda: pl.scan_ndjson("records.jsonl"), "'records.jsonl'"),
    reading("JSON array", "array.json", lambda: pl.read_json("array.json").lazy(), "'array.json'"),
    reading("Avro", "avroed.avro", lambda: pl.read_avro("avroed.avro").lazy()),
    Workload(
        "SQLite file",
        ["shop.db", "orders.csv"],
        {"sql": LARGE_ORDERS.format("shop.shop")},
        LARGE_ORDERS.format("'orders.csv'"),
        duckdb=None,
        commands={"sqlite3": f'sqlite3 -csv shop.db "{LARGE_ORDERS.format("shop")}"'},
    ),
    Workload(
        "SequenceFile",
        ["sequence.seq", "orders.csv"],
        {"sql": "SELECT * FROM sequence"},
        "SELECT order_id, mail FROM 'orders.csv'",
        duckdb=None,
    ),
    Workload(
        "fixed width",
        ["fixed.dat", "orders.csv"],
        {
            "sort": {
                "from": {"name": "fixed", "format": "fixed", "widths": [10, 56, 3], "columns": ["id", "mail", "qty"]},
                "by": "id",
            },
            "limit": 100,
        },
        "SELECT order_id, mail, qty FROM 'orders.csv' ORDER BY order_id LIMIT 100",
        ordered=True,
        duckdb="""SELECT line[:10]::BIGINT AS id, trim(line[11:66]), line[67:]::INT
        FROM read_csv('fixed.dat', header = false, columns = {'line': 'TEXT'}) ORDER BY id LIMIT 100""",
    ),
    Workload(
        "lines",
        ["lines.txt", "orders.csv"],
        {"dedup": {"from": {"name": "lines", "format": "lines", "columns": ["mail"]}}},
        "SELECT DISTINCT mail FROM 'orders.csv'",
        polars=lambda: pl.scan_csv("lines.txt", has_header=False).unique(),
        duckdb="SELECT DISTINCT * FROM read_csv('lines.txt', header = false)",
    ),
]

OUTPUTS = [
    writing("to CSV", ".csv"),
    writing("to TSV", ".tsv"),
    writing("to JSON Lines", ".jsonl"),
    writing("to JSON", ".json"),
    writing("to gzip", ".csv.gz"),
    writing("to zstd", ".csv.zst"),
    writing("to Avro", ".avro"),
]

GROUPS = {"Kinds and shapes": SHAPES, "Input formats": INPUTS, "Output formats": OUTPUTS}

# How the peers write each output format: DuckDB's COPY options, and Polars' call.
DUCKDB_WRITERS = {
    ".csv": "FORMAT csv",
    ".tsv": "DELIMITER '\t'",
    ".jsonl": "FORMAT json",
    ".json": "FORMAT json, ARRAY true",
    ".csv.gz": "COMPRESSION gzip",
    ".csv.zst": "COMPRESSION zstd",
}
POLARS_WRITERS: dict[str, Callable[[pl.LazyFrame, str], object]] = {
    ".csv": lambda frame, out: frame.sink_csv(out),
    ".tsv": lambda frame, out: frame.sink_csv(out, separator="\t"),
    ".jsonl": lambda frame, out: frame.sink_ndjson(out),
    ".json": lambda frame, out: frame.collect().write_json(out),
    ".csv.gz": lambda frame, out: frame.sink_csv(out, compression="gzip"),
    ".csv.zst": lambda frame, out: frame.sink_csv(out, compression="zstd"),
    ".avro": lambda frame, out: frame.collect().write_avro(out),
}
