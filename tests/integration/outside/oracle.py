"""A stand-in for Oracle behind oracle_driver.c. It knows external tables alone, parses their DDL in the order that the
manual gives, and reads their files as ORACLE_LOADER is said to, in a database whose decimal separator is the comma.
Each of `faults` is used up when it strikes."""

import csv
import io
import re
import socketserver
import threading
from datetime import datetime
from decimal import Decimal

from outside.common import SECRET

NAME = r'(?:"[^"]{1,128}"|[A-Za-z][\w$#]*)'
TABLE = rf"(?P<table>{NAME}(?:\.{NAME})?)"
COLUMN = rf"({NAME}) (NUMBER(?:\(\d+(?:,\d+)?\))?|VARCHAR2\(\d+ BYTE\)|CLOB|DATE|TIMESTAMP\(\d\)|BINARY_DOUBLE)"
FIELD = rf'({NAME})(?: CHAR\((\d+)\))?(?: DATE_FORMAT (?:DATE|TIMESTAMP) MASK "([^"]+)")?'
CREATE = (
    rf"CREATE TABLE {TABLE} \((?P<columns>.+?)\) ORGANIZATION EXTERNAL \(TYPE ORACLE_LOADER "
    rf"DEFAULT DIRECTORY (?P<directory>{NAME}) ACCESS PARAMETERS \(RECORDS DELIMITED BY NEWLINE CHARACTERSET AL32UTF8"
    r"(?P<point> TERRITORY AMERICA)?(?: STRING SIZES ARE IN BYTES)?"
    r"(?: READSIZE (?P<readsize>\d+))?(?: SKIP (?P<skip>\d+))? "
    r"""FIELDS CSV WITH EMBEDDED TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'(?P<notrim> NOTRIM)?"""
    r"(?: MISSING FIELD VALUES ARE NULL)? \((?P<fields>.+)\)\) LOCATION \('(?P<file>[^'/?*:]+)'\)\) REJECT LIMIT 0"
)
MASKS = {"YYYY-MM-DD": r"(\d{4}-\d\d-\d\d)", "YYYY-MM-DD HH24:MI:SS.FF": r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{1,9})"}


class OraError(Exception):
    pass


def require(condition, message, state="HY000"):
    if not condition:
        raise OraError(state + message)
    return condition


def folded(name):
    return ".".join(part[1:-1] if part[0] == '"' else part.upper() for part in re.findall(NAME, name))


def items(pattern, text):
    require(re.fullmatch(rf"{pattern}(?:, {pattern})*", text), f"ORA-00907: cannot parse {text[:80]}")
    return re.findall(pattern, text)


def convert(text, declared, length, mask, point):
    require(len(text.encode()) <= int(length or 255), "KUP-04026: field too long for datatype")
    sizes = [int(size) for size in re.findall(r"\d+", declared.removeprefix("VARCHAR2"))]
    if not text:
        return None
    if declared.startswith(("DATE", "TIMESTAMP")):
        require(mask in MASKS and re.fullmatch(MASKS[mask], text), "ORA-01861: literal does not match format string")
        return datetime.fromisoformat(text[:26])
    if declared.startswith("NUMBER"):
        require(re.fullmatch(r"-?\d+(\.\d+)?" if point else r"-?\d+", text), "ORA-01722: invalid number")
        digits, scale = (sizes + [0])[:2] if sizes else (38, 0)
        require(abs(Decimal(text)) < 10 ** (digits - scale), "ORA-01438: value larger than specified precision")
        return round(Decimal(text), scale) if sizes and len(text) < 28 else Decimal(text)
    require(not sizes or len(text.encode()) <= sizes[0], "ORA-12899: value too large for column")
    return text


class Oracle(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Session)
        self.directories, self.tables, self.faults = {"INBOX": folder}, {}, []
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def strikes(self, fault):
        return fault in self.faults and not self.faults.remove(fault)

    def create(self, statement):
        table = require(re.fullmatch(CREATE, statement), "ORA-00922: missing or invalid option").groupdict()
        table |= {"columns": items(COLUMN, table["columns"]), "fields": items(FIELD, table["fields"])}
        require(folded(table["table"]) not in self.tables, "ORA-00955: name is already used by an existing object")
        require(folded(table["directory"]) in self.directories, "ORA-06564: object does not exist")
        for size in re.findall(r"VARCHAR2\((\d+)", statement):
            require(0 < int(size) <= 4000, "ORA-00910: specified length too long for its datatype")
        names = [[folded(item[0]) for item in table[part]] for part in ("columns", "fields")]
        require(names[0] == names[1], "KUP-04043: table column not found in external source")
        self.tables[folded(table["table"])] = table

    def rows(self, name):
        table = self.tables[name]
        path = self.directories[folded(table["directory"])] / table["file"]
        require(path.exists(), "KUP-04040: file not found")
        csv.field_size_limit(1 << 30)
        records = [row for row in csv.reader(io.StringIO(path.read_bytes().decode(), newline=""), strict=True) if row]
        for record in records:
            require(len(",".join(record).encode()) < int(table["readsize"] or 512 << 10), "KUP-04020: record too long")
        return [
            tuple(
                convert(text if table["notrim"] else text.strip(), declared, length, mask, table["point"])
                for text, (_, declared), (_, length, mask) in zip(
                    record, table["columns"], table["fields"], strict=True
                )
            )
            for record in records[int(table["skip"] or 0) :]
        ]

    def execute(self, statement):
        if statement.startswith("CREATE"):
            return self.create(re.sub(r"\n\s*", " ", statement))
        forms = rf"(?P<verb>DROP TABLE|SELECT COUNT\(\*\) FROM|SELECT \* FROM) {TABLE}( WHERE 1 = 0)?"
        found = require(re.fullmatch(forms, statement), "ORA-00900: invalid SQL statement")
        name = folded(found["table"])
        require(name in self.tables, "ORA-00942: table or view does not exist", "42S02")
        if found["verb"] == "DROP TABLE":
            del self.tables[name]
            return None
        return str(len(self.rows(name)) - self.strikes("miscount")) if "COUNT" in found["verb"] else "columns"


class Session(socketserver.StreamRequestHandler):
    def message(self):
        return b"".join(iter(lambda: self.rfile.read(1).strip(b"\0"), b"")).decode()

    def handle(self):
        if not self.message().endswith(";UID=scott;PWD={" + SECRET.replace("}", "}}") + "}"):
            return self.wfile.write(b"28000ORA-01017: invalid username/password; logon denied\0")
        self.wfile.write(b"00000\0")
        while statement := self.message():
            try:
                reply = "00000" + (self.server.execute(statement) or "")
            except OraError as error:
                reply = str(error)
            if statement.startswith("CREATE") and self.server.strikes("lose reply"):
                break
            self.wfile.write(
                b"crash\0" if "COUNT" in statement and self.server.strikes("crash") else reply.encode() + b"\0"
            )
