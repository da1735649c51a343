"""The benchmark's input files, made on first use. Values come from hashes, so every run has the same."""

import subprocess
from pathlib import Path

import duckdb

MACROS = """
CREATE MACRO pick(i, salt, n) AS (hash(hash(i) // 16 + salt * 7919) % greatest(n, 1)::UBIGINT)::BIGINT;
CREATE MACRO skewed(i, salt, n) AS floor(pow(n, pick(i, salt, 1000000) / 1e6))::BIGINT - 1;
CREATE MACRO word(k) AS translate(substr(md5(k::TEXT), 1, 4 + k % 7), '0123456789', 'aeioulnrst');
CREATE MACRO mail(k) AS word(k % 5003) || '.' || word(k // 5003) || k || '@' || word(k % 41) || '.example.org';
"""
ORDER = """i AS order_id, mail(skewed(i, 1, {n})) AS mail, DATE '2015-01-01' + pick(i, 2, 3650)::INT AS day,
    (pick(i, 3, 500000) / 100)::DECIMAL(9, 2) AS price, 1 + pick(i, 4, 9) AS qty"""
ORDERS = "FROM read_csv('{data}/orders.csv', types = {'price': 'DECIMAL(9, 2)'})"
WIDE = ", ".join(f"{'word' if c % 3 == 0 else ''}(pick(i, {c}, 100000)) AS f{c}" for c in range(300))

# Each is a query with {n} for the row count and {data} for the folder, and the options of its COPY.
TABLES = {
    "orders.csv": (f"SELECT {ORDER} FROM range({{n}}) t(i)", ""),
    "people.csv": (
        """SELECT i AS id, mail(i) AS mail, word(skewed(i, 5, 9000)) AS city, pick(i, 6, 1000) AS score
        FROM range({n}) t(i) ORDER BY hash(i)""",
        "",
    ),
    "updates.csv": ("SELECT mail(pick(i, 7, {n} * 5 // 4)) AS mail, i % 1000 AS score FROM range({n} // 5) t(i)", ""),
    "visits.csv": (
        """SELECT i AS id, 'https://shop.example.org/catalogue/products/by-category/' || word(pick(i, 8, 12))
        || '/item-' || pick(i, 9, {n} // 20) AS url, pick(i, 10, 5000) AS ms FROM range({n}) t(i)""",
        "",
    ),
    "tags.csv": ("SELECT pick(i, 11, {n} // 8) AS item, word(i % 700) AS tag FROM range({n} // 2) t(i)", ""),
    "sales.csv": ("SELECT pick(i, 12, {n} // 8) AS item, i AS sale FROM range({n} // 2) t(i)", ""),
    "rates.csv": ("SELECT DATE '2015-01-01' + i::INT AS day, word(i) AS rate FROM range(3650) t(i)", ""),
    "bands.csv": ("SELECT (i / 10)::DECIMAL(9, 1) AS price, word(i) AS band FROM range(least({n}, 50000)) t(i)", ""),
    "notes.csv": (
        """SELECT i AS id, pick(i, 13, {n} // 2) AS ticket,
        word(i) || [', "' || word(i + 1) || '"', chr(10) || word(i + 2), ' and more', ', too'][1 + pick(i, 14, 4)]
        AS note FROM range({n}) t(i)""",
        "",
    ),
    "places.csv": (
        """SELECT i AS id, translate(word(pick(i, 15, {n} // 4)), 'aeioulnrst', 'äéïøúλ日本語ж') AS place,
        translate(word(i), 'aeiou', 'åëíöü') AS label FROM range({n}) t(i)""",
        "",
    ),
    "wide.csv": (f"SELECT i AS id, {WIDE} FROM range({{n}} // 30) t(i)", ""),
    "nearly.csv": (
        "SELECT i AS id, i * 10 + pick(i, 16, 300) AS stamp, word(i % 999) AS host FROM range({n}) t(i)",
        "",
    ),
    "tabbed.tsv": (ORDERS, "(DELIMITER '\t')"),
    "semicolons.csv": (ORDERS, "(DELIMITER ';')"),
    "windows.csv": (ORDERS, "(NEW_LINE '\\r\\n')"),
    "quoted.csv": (ORDERS, "(FORCE_QUOTE *)"),
    "records.jsonl": (ORDERS, "(FORMAT json)"),
    "array.json": (ORDERS, "(FORMAT json, ARRAY true)"),
    "fixed.dat": (f"SELECT printf('%10d%-56s%3d', order_id, mail, qty) FROM ({ORDERS})", "(HEADER false)"),
    "lines.txt": (f"SELECT mail FROM ({ORDERS})", "(HEADER false)"),
    "pairs.jsonl": (
        "SELECT i AS key, {'a': pick(i, 17, 1000), 'b': word(i)} AS value FROM range({n}) t(i)",
        "(FORMAT json)",
    ),
}
# Each is a command that writes the file, and the file that it reads. $ROWFS is the program.
CONVERTED = {
    "gzipped.csv.gz": ("gzip -c orders.csv", "orders.csv"),
    "zstded.csv.zst": ("zstd -qc orders.csv", "orders.csv"),
    "lz4ed.csv.lz4": ("lz4 -qc orders.csv", "orders.csv"),
    "xzed.csv.xz": ("xz -1c orders.csv", "orders.csv"),
    "bzipped.csv.bz2": ("bzip2 -c orders.csv", "orders.csv"),
    "avroed.avro": ("""$ROWFS run . '{"name":"v.avro","sql":"SELECT * FROM orders"}'""", "orders.csv"),
    "sequence.seq": (
        """$ROWFS run . '{"name":"v.seq","sql":"SELECT order_id AS key, mail AS value FROM orders"}'""",
        "orders.csv",
    ),
    "shop.db": ("sqlite3 _shop.db '.import --csv orders.csv shop' && cat _shop.db && rm _shop.db", "orders.csv"),
}
PARTS = "pieces"


def split_into_parts(whole: Path, folder: Path, rows: int) -> None:
    folder.mkdir()
    lines = max(rows // 2000, 10)
    header = f'--filter={{ head -n 1 {whole}; cat; }} > "$FILE.csv"'
    with subprocess.Popen(["tail", "-n", "+2", whole], stdout=subprocess.PIPE) as body:
        subprocess.run(["split", "-da5", f"-l{lines}", header, "-", folder / "part-"], stdin=body.stdout, check=True)


def make(file: str, data: Path, rows: int, rowfs: Path) -> None:
    if (data / file).exists():
        return
    data.mkdir(parents=True, exist_ok=True)
    unfinished = data / "_unfinished"
    if file in TABLES:
        query, options = TABLES[file]
        if ORDERS in query:
            make("orders.csv", data, rows, rowfs)
        query = query.replace("{n}", str(rows)).replace("{data}", str(data))
        with duckdb.connect() as db:
            db.sql(MACROS)
            db.sql(f"COPY ({query}) TO '{unfinished}' {options or '(FORMAT csv)'}")
    elif file == PARTS:
        make("orders.csv", data, rows, rowfs)
        split_into_parts(data / "orders.csv", unfinished, rows)
    else:
        command, source = CONVERTED[file]
        make(source, data, rows, rowfs)
        with unfinished.open("wb") as out:
            subprocess.run(command.replace("$ROWFS", str(rowfs)), shell=True, cwd=data, stdout=out, check=True)
    unfinished.rename(data / file)
