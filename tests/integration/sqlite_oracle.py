"""Small typed tables, both as files for rowfs and in plain SQLite, and results as SQLite prints them."""

import json
import sqlite3

NUMBERS = ["0", "-0.0", "1", "1.0", "1.50", "-2.25", "0.125", "3", "100.5", "-7", "12345678.5", "0.0625", "1e3"]
INTEGERS = [0, 1, -1, 2, 3, 7, -5, 10, 64, 100, -123456789, 4294967296, 9007199254740993]
EXTREMES = [9223372036854775807, -9223372036854775808, 999999999999999999, 1, 0, -1]
WORDS = ["a", "A", "abc", "b_c", "50%", " pad ", "é", "Éa日本", 'q"r', "x,y", "7", "3.0", "12abc", "zz" * 20, "zz" * 19]
DAYS = ["2020-01-31", "2020-02-29", "1999-12-01", "2021-07-04"]
COLUMNS = {
    "i": ("INTEGER", INTEGERS),
    "j": ("INTEGER", [0, 1, 2, 3]),
    "big": ("INTEGER", EXTREMES),
    "x": ("REAL", NUMBERS),
    "y": ("REAL", NUMBERS[:-1]),
    "s": ("TEXT", WORDS),
    "w": ("TEXT", WORDS[:5]),
    "d": ("TEXT", DAYS),
}


def cell(text):
    if text is None:
        return ""
    return '"' + text.replace('"', '""') + '"' if not text or set(text) & set(',"\r\n') else text


class Oracle:
    """The table t, of the given rows or of `count` random ones."""

    def __init__(self, random, count=0, columns=COLUMNS, rows=None):
        def pick(choices):
            return None if random.random() < 0.1 else random.choice(choices)

        rows = rows or [[n] + [pick(choices) for _, choices in columns.values()] for n in range(count)]
        lines = [["n", *columns]] + [[cell(None if value is None else str(value)) for value in row] for row in rows]
        self.files = {"t.csv": "".join(",".join(line) + "\n" for line in lines)}
        self.db = sqlite3.connect(":memory:")
        self.db.execute(f"CREATE TABLE t (n INTEGER, {', '.join(f'{n} {kind}' for n, (kind, _) in columns.items())})")
        self.db.executemany(f"INSERT INTO t VALUES (?{', ?' * len(columns)})", rows)

    def printed(self, value):
        if isinstance(value, float):
            return self.db.execute("SELECT CAST(? AS TEXT)", [value]).fetchone()[0]
        return value if value is None else value.decode() if isinstance(value, bytes) else str(value)

    def lines(self, query):
        rows = self.db.execute(query).fetchall()
        lines = [[cell(self.printed(value)) for value in row] for row in rows]
        return [",".join(line if any(line) else ['""', *line[1:]]) for line in lines]

    def check(self, run, query, **options):
        got = run(json.dumps({"name": "v", "sql": query}), self.files, **options).split("\n")[1:-1]
        self.files = {}
        expected = self.lines(query)
        difference = next(((a, b) for a, b in zip(got, expected, strict=False) if a != b), None)
        assert not difference and len(got) == len(expected), f"{difference}, {len(got)}/{len(expected)} rows: {query}"
