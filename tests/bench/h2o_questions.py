"""The tables and questions of H2O's db-benchmark, in each engine's own language."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

GROUPS = 100
KEYS = ["id1", "id2", "id3", "id4", "id5", "id6"]


def tables(rows: int) -> dict[str, str]:
    """DuckDB queries that make each table. pick(i, salt, n) is a fixed choice from 1 to n."""
    many = max(rows // GROUPS, 1)
    sizes = [max(rows // 1_000_000, 10), max(rows // 1_000, 10), rows]

    def value(salt: int) -> str:
        return f"(pick(i, {salt}, 100000000) / 1e6)::DECIMAL(9, 6)::DOUBLE"

    def join_table(levels: int, salt: int, shifted: bool, measure: str) -> str:
        """Its last key is unique. The right-hand tables' keys are shifted, so that nine in ten match."""
        keys = [f"pick(i, {salt + level}, {sizes[level]})" for level in range(levels - 1)] + ["i + 1"]
        keys = [f"{key} + {size // 10 * shifted}" for key, size in zip(keys, sizes, strict=False)]
        numbers = [f"{key} AS id{level + 1}" for level, key in enumerate(keys)]
        words = [f"'id' || ({key}) AS id{level + 4}" for level, key in enumerate(keys)]
        return f"""SELECT {", ".join(numbers + words)}, {value(salt + 3)} AS {measure}
            FROM range({sizes[levels - 1]}) t(i) ORDER BY hash(i, {salt}), i"""

    return {
        "g": f"""SELECT printf('id%03d', pick(i, 1, {GROUPS})) AS id1, printf('id%03d', pick(i, 2, {GROUPS})) AS id2,
            printf('id%010d', pick(i, 3, {many})) AS id3, pick(i, 4, {GROUPS}) AS id4, pick(i, 5, {GROUPS}) AS id5,
            pick(i, 6, {many}) AS id6, pick(i, 7, 5) AS v1, pick(i, 8, 15) AS v2, {value(9)} AS v3
            FROM range({rows}) t(i)""",
        "x": join_table(3, 10, False, "v1"),
        "small": join_table(1, 20, True, "v2"),
        "medium": join_table(2, 30, True, "v2"),
        "big": join_table(3, 40, True, "v2"),
    }


@dataclass
class Question:
    name: str
    inputs: list[str]
    sql: str  # for rowfs and sqlite3
    polars: Callable[..., pl.LazyFrame]
    duckdb_sql: str | None = None  # where DuckDB has a function that SQLite lacks


def group(name: str, keys: list[str], columns: str, *aggregates: pl.Expr, sql: str | None = None) -> Question:
    """With `sql`, that is SQLite's way to what `columns` says in DuckDB's."""
    plain = f"SELECT {', '.join(keys)}, {columns} FROM g GROUP BY {', '.join(keys)}"
    return Question(name, ["g"], sql or plain, lambda g: g.group_by(keys).agg(*aggregates), plain)


def join(name: str, table: str, key: str, others: list[str], left: bool = False) -> Question:
    columns = ", ".join(f"{table}.{column} AS {column}_right" for column in others)
    sql = f"SELECT x.*, {columns}, v2 FROM x {'LEFT ' * left}JOIN {table} USING ({key})"
    return Question(name, ["x", table], sql, lambda x, y: x.join(y, on=key, how="left" if left else "inner"))


MEDIAN_AND_DEVIATION = """
    SELECT id4, id5, avg(v3) FILTER (WHERE place IN ((n + 1) / 2, n / 2 + 1)) AS median,
        sqrt((sum(v3 * v3) - sum(v3) * sum(v3) / count(*)) / (count(*) - 1)) AS deviation
    FROM (SELECT id4, id5, v3, row_number() OVER ordered AS place,
              count(*) OVER (ordered ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS n
          FROM g WINDOW ordered AS (PARTITION BY id4, id5 ORDER BY v3))
    GROUP BY id4, id5"""
LARGEST_TWO = """
    SELECT id6, v3 FROM (SELECT id6, v3, row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) AS place FROM g)
    WHERE place <= 2"""
R_SQUARED = """
    SELECT id2, id4, pow(count(*) * sum(v1 * v2) - sum(v1) * sum(v2), 2)
        / (count(*) * sum(v1 * v1) - sum(v1) * sum(v1)) / (count(*) * sum(v2 * v2) - sum(v2) * sum(v2)) AS r2
    FROM g GROUP BY id2, id4"""

QUESTIONS = [
    group("group1", ["id1"], "sum(v1) AS v1", pl.sum("v1")),
    group("group2", ["id1", "id2"], "sum(v1) AS v1", pl.sum("v1")),
    group("group3", ["id3"], "sum(v1) AS v1, avg(v3) AS v3", pl.sum("v1"), pl.mean("v3")),
    group("group4", ["id4"], "avg(v1) AS v1, avg(v2) AS v2, avg(v3) AS v3", pl.mean("v1", "v2", "v3")),
    group("group5", ["id6"], "sum(v1) AS v1, sum(v2) AS v2, sum(v3) AS v3", pl.sum("v1", "v2", "v3")),
    group(
        "group6",
        ["id4", "id5"],
        "median(v3) AS median, stddev(v3) AS deviation",
        pl.median("v3").alias("median"),
        pl.std("v3").alias("deviation"),
        sql=MEDIAN_AND_DEVIATION,
    ),
    group("group7", ["id3"], "max(v1) - min(v2) AS spread", pl.max("v1") - pl.min("v2")),
    Question("group8", ["g"], LARGEST_TWO, lambda g: g.group_by("id6").agg(pl.col("v3").top_k(2)).explode("v3")),
    group("group9", ["id2", "id4"], "pow(corr(v1, v2), 2) AS r2", pl.corr("v1", "v2") ** 2, sql=R_SQUARED),
    group("group10", KEYS, "sum(v3) AS v3, count(*) AS n", pl.sum("v3"), pl.len()),
    join("join1", "small", "id1", ["id4"]),
    join("join2", "medium", "id2", ["id1", "id4", "id5"]),
    join("join3", "medium", "id2", ["id1", "id4", "id5"], left=True),
    join("join4", "medium", "id5", ["id1", "id2", "id4"]),
    join("join5", "big", "id3", ["id1", "id2", "id4", "id5", "id6"]),
]
