"""Seeded queries against plain SQLite. ROWFS_SQL_QUERIES sets how many, and ROWFS_SQL_SEED where they start."""

import csv
import io
import os
import random
import sqlite3

import pytest
from driver import SHARED_DATA, SIMD_LEVELS, needs_shared_data, write_files
from sql_generator import COLUMNS, DECLARATION, Generator, random_tables

pytestmark = pytest.mark.engine
QUERIES = int(os.environ.get("ROWFS_SQL_QUERIES", 300))
FIRST_SEED = int(os.environ.get("ROWFS_SQL_SEED", 0))
PER_SEED = 50


def csv_text(rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def printed(db, query):
    """The header and rows, as SQLite prints them."""
    cursor = db.execute(query)
    rows = cursor.fetchall()
    cells = [
        [db.execute("SELECT coalesce(CAST(? AS TEXT), '')", [value]).fetchone()[0] for value in row] for row in rows
    ]
    return [[column[0] for column in cursor.description], *cells]


def parsed(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + QUERIES // PER_SEED))
def test_random_queries_agree_with_sqlite(run, data, seed):
    rng, db = random.Random(seed), sqlite3.connect(":memory:")
    for name, rows in random_tables(rng).items():
        write_files(data, {f"{name}.csv": csv_text([COLUMNS, *rows])})
        db.execute(f"CREATE TABLE {name}({DECLARATION})")
        db.executemany(f"INSERT INTO {name} VALUES (?, ?, ?, ?, ?, ?)", rows)
    generator, compared = Generator(rng), 0
    while compared < PER_SEED:
        query, ordered = generator.query()
        try:
            expected = printed(db, query)
        except sqlite3.OperationalError:
            assert run.error(query), query
            continue
        done = run.process(query, threads=rng.choice([1, 3]), simd=rng.choice(SIMD_LEVELS))
        if b"cannot use an outer count(*)" in done.stderr:  # a listed refusal
            continue
        assert done.returncode == 0, f"{query}\n{done.stderr.decode()}"
        arrange = list if ordered else sorted
        assert arrange(parsed(done.stdout.decode())) == arrange(expected), query
        compared += 1


CUSTOMER_TOTALS = """
WITH orders AS (SELECT user_id, min(order_date) AS first_order, max(order_date) AS last_order, count(id) AS orders
                FROM raw_orders GROUP BY user_id),
     payments AS (SELECT o.user_id, sum(amount) / 100.0 AS total
                  FROM raw_payments p LEFT JOIN raw_orders o ON p.order_id = o.id GROUP BY 1)
SELECT c.id, first_name, last_name, first_order, last_order, orders, total
FROM raw_customers c LEFT JOIN orders ON c.id = orders.user_id LEFT JOIN payments ON c.id = payments.user_id
ORDER BY c.id"""


@needs_shared_data
def test_the_jaffle_shop_customer_totals_are_those_of_sqlite(run):
    db = sqlite3.connect(":memory:")
    files = {path.name: path.read_bytes() for path in (SHARED_DATA / "jaffle-shop").glob("*.csv")}
    for name, content in files.items():
        header, *rows = parsed(content.decode())
        db.execute(f"CREATE TABLE {name[:-4]}({', '.join(f'{column} NUMERIC' for column in header)})")
        db.executemany(f"INSERT INTO {name[:-4]} VALUES ({', '.join('?' * len(header))})", rows)
    expected = printed(db, CUSTOMER_TOTALS)
    assert len(expected) == 101
    assert parsed(run(CUSTOMER_TOTALS, files)) == expected
