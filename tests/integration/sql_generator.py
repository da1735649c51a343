"""Random tables and queries on which rowfs and plain SQLite must agree.

Expressions are made by kind, to stay clear of the documented differences and of results that SQL leaves open:
`small` integers and `real` quarters add up exactly in any order, a `text` column never meets a number directly, and
`any` values, among which 1 may tie with 1.0, are never grouped or ordered.
"""

import itertools
import re

COLUMNS = {"k": "small", "n": "small", "i": "int", "r": "real", "t": "text", "d": "text"}
DECLARATION = "k INTEGER, n INTEGER, i INTEGER, r REAL, t TEXT, d TEXT"
WORDS = ["ant", "Ant", "bee", "b_e", "cat, tabby", 'say "hi"', "é", "dog's", "1x", "zebra%"]
EDGES = [2**63 - 1, -(2**63), 2**62, 2**53 + 1, -(10**18)]
KINDS = ["small", "int", "real", "text"]

FORMS = {
    "small": [
        "({small} + {small})", "({small} - {small})", "({small} * {small})", "({small} / {small})",
        "({small} % {small})", "(- {small})", "abs({small})", "length({text})", "({truth})", "instr({text}, {text})",
        "({small} & {small})", "(~{small})", "CAST({real} AS INTEGER)", "max({small}, {small})", "unicode({text})",
    ],
    "int": ["{small}", "({int} % {small})", "({int} | {small})", "({int} >> {small})", "({small} << {small})"],
    "real": [
        "({real} + {real})", "({real} - {small})", "({real} * {small})", "round({real})", "abs({real})",
        "CAST({small} AS REAL)", "min({real}, {real})",
    ],
    "text": [
        "upper({text})", "lower({text})", "substr({text}, {small}, 2)", "substr({text}, {small})", "({text} || {any})",
        "trim({text}, 'at')", "replace({text}, 'a', 'xx')", "typeof({any})", "CAST({any} AS TEXT)", "date({text})",
        "hex({text})", "printf('%5d|%s', {small}, {text})", "quote({text})", "json_array({small}, json_array({text}))",
    ],
    "any": [
        "{int}", "{real}", "(+{text})", "({int} + {int})", "({int} * {int})", "({int} - {real})", "({real} / {small})",
        "({any} + {any})", "({any} * {small})", "(- {any})", "({int} / {small})", "CAST({any} AS NUMERIC)",
        "CAST({any} AS INTEGER)", "({any} % {small})", "max({any}, {any})",
    ],
    "truth": [
        "{small} {compare} {small}", "{int} {compare} {real}", "{text} {compare} {text}", "{any} {compare} {any}",
        "{small} {compare} '2'", "{text} = {small}", "{any} IS NULL", "{any} NOT NULL", "{small} IS NOT TRUE",
        "{small} BETWEEN {small} AND {real}", "{text} NOT BETWEEN 'b' AND {text}", "{small} IN (1, {small}, '3')",
        "{text} NOT IN ('ant', {text})", "{text} LIKE 'a%'", "{text} NOT LIKE {text}", "{text} GLOB '*e*'",
        "({truth} AND {truth})", "({truth} OR {truth})", "NOT {truth}", "({small}, {text}) {compare} ({small}, {text})",
        "({text} || '') = 'ANT' COLLATE NOCASE", "({text} COLLATE NOCASE {compare} {text} OR 0)",
    ],
}  # fmt: skip
CHOICES = [
    "CASE WHEN {truth} THEN {same} ELSE {same} END",
    "CASE {small} WHEN 1 THEN {same} WHEN {small} THEN {same} END",
    "coalesce({same}, {same})",
    "nullif({same}, {same})",
    "iif({truth}, {same}, NULL)",
]
AGGREGATES = {
    "small": ["count(*)", "count({any})", "count(DISTINCT {text})", "sum({small})", "sum(DISTINCT {small})",
              "max({small})", "count(*) FILTER (WHERE {truth})", "length(group_concat({text}))"],
    "int": ["min({int})", "max({int})"],
    "real": ["sum({real})", "total({small})", "min({real})", "round(avg({small}))"],
    "text": ["min({text})", "max({text})"],
}  # fmt: skip
WINDOWS = {
    "small": ["rank()", "dense_rank()", "count(*)", "count({any})", "sum({small})", "count(*) FILTER (WHERE {truth})"],
    "int": ["min({int})", "max({int})"],
    "real": ["max({real})", "sum({real})", "total({small})", "round(4 * cume_dist() OVER ()) + min({real})"],
    "text": ["min({text})", "max({text})"],
}
FRAMES = ["", "", "GROUPS 1 PRECEDING", "RANGE 1 PRECEDING", "RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"]


def random_tables(rng):
    """Rows by table name. The first row of each settles its types."""

    def row():
        values = [rng.randrange(5), rng.randint(-9, 9), rng.choice([*EDGES, *range(-3, 9)]), rng.randint(-20, 20) / 4]
        return [*values, rng.choice(WORDS), f"2021-0{rng.randint(1, 3)}-1{rng.randrange(3)}"]

    def rows(count):
        return [row()] + [[None if rng.random() < 0.15 else value for value in row()] for _ in range(count)]

    tables = {"a": rows(rng.randrange(12)), "b": rows(rng.randrange(8)), "c": rows(rng.randrange(45)), "e": []}
    return {name: [row for row in rows if any(value is not None for value in row)] for name, rows in tables.items()}


def reads_column(expression):
    return re.search(r"s\d+\.", expression)


class Generator:
    def __init__(self, rng):
        self.rng, self.names, self.common = rng, itertools.count(), {}

    def chance(self, probability):
        return self.rng.random() < probability

    def fill(self, form, scope, depth, same=None):
        generator = self

        class Parts(dict):
            def __missing__(self, kind):
                if kind == "compare":
                    return generator.rng.choice(["=", "<>", "<", "<=", ">", ">=", "IS", "IS NOT"])
                return generator.expression(same if kind == "same" else kind, scope, depth - 1)

        return form.format_map(Parts())

    def leaf(self, kind, scope):
        columns = [name for name, its_kind in scope if its_kind == kind]
        if columns and self.chance(0.75):
            return self.rng.choice(columns)
        literals = {
            "small": ["0", "1", "2", "3", "(-1)"],
            "int": ["7", *(f"({edge})" for edge in EDGES)],
            "real": ["0.5", "2.0", "(-1.25)"],
            "text": ["'ant'", "'b'", "''", "'2'", "'2021-02-11'"],
        }
        return "NULL" if self.chance(0.08) else self.rng.choice(literals[kind])

    def expression(self, kind, scope, depth):
        if depth <= 0 or (kind != "truth" and self.chance(0.45)):
            if kind == "truth":
                return self.fill(self.rng.choice(FORMS[kind][:3]), scope, 0) if depth > -2 else "1"
            return f"(+{self.leaf(self.rng.choice(KINDS), scope)})" if kind == "any" else self.leaf(kind, scope)
        if depth > 1 and kind != "any" and self.chance(0.12):
            return self.subquery(kind, scope, depth - 1)
        choice = kind != "truth" and self.chance(0.2)
        return self.fill(self.rng.choice(CHOICES if choice else FORMS[kind]), scope, depth, kind)

    def subquery(self, kind, outer, depth):
        source, scope = self.sources(depth - 1, self.rng.choice([1, 1, 1, 2]))
        conditions = [self.expression("truth", scope, depth)] if self.chance(0.4) else []
        while self.chance(0.55):
            conditions.append(self.link(scope, outer))
        if self.chance(0.2):
            conditions.append(self.expression("truth", scope + outer, 1))
        rest = f"FROM {source}" + (" WHERE " + " AND ".join(conditions) if conditions else "")
        if kind != "truth":
            if self.chance(0.3):
                order = self.rng.choice(["", "", f"{self.expression('real', scope, 1)} + 0, "]) + "1 DESC"
                return f"(SELECT +{self.expression(kind, scope, 1)} {rest} ORDER BY {order} {self.limit()})"
            return f"(SELECT {self.aggregate(kind, scope, 1)} {rest})"
        negation, kind = self.rng.choice(["", "NOT "]), self.rng.choice(KINDS)
        if self.chance(0.5):
            return f"{negation}EXISTS (SELECT 1 {rest} {self.rng.choice(['', '', self.limit()])})"
        return f"{self.expression(kind, outer, 1)} {negation}IN (SELECT {self.expression(kind, scope, 1)} {rest})"

    def limit(self):
        return self.rng.choice(["LIMIT 1", "LIMIT 1", "LIMIT 2", "LIMIT 0", "LIMIT 1 OFFSET 1"])

    def plain_test(self, scope):
        """One column against constants, which the planner moves through joins and into subqueries."""
        name, kind = self.rng.choice(scope)
        form = self.rng.choice(["= {same}", "< {same}", "IS NOT {same}", "IN ({same}, {same})", "IS NULL", "= '2'"])
        return f"{name} {self.fill(form, [], 0, kind)}"

    def plain_condition(self, scope):
        if self.chance(0.7):
            return self.plain_test(scope)
        return "(" + " OR ".join(f"{self.plain_test(scope)} AND {self.plain_test(scope)}" for _ in range(2)) + ")"

    def link(self, left, right):
        kind = self.rng.choice(["small", "small", "small", "text", "real"])
        other = "real" if kind == "small" and self.chance(0.15) else kind
        operator = "=" if self.chance(0.75) else self.rng.choice(["<", "IS", "IS", ">="])
        return f"{self.expression(kind, left, int(self.chance(0.2)))} {operator} {self.leaf(other, right)}"

    def source(self, depth):
        alias = f"s{next(self.names)}"
        if depth > 0 and self.chance(0.3):
            text, columns = self.select(depth - 1, plain=self.chance(0.6))
            text = f"({text})"
        elif self.common and self.chance(0.4):
            text, columns = self.rng.choice(list(self.common.items()))
        else:
            text, columns = self.rng.choice("aaaabbbbccce"), COLUMNS
            columns = columns | {"rowid": "small"} if self.chance(0.05) else columns
        return f"{text} AS {alias}", [(f"{alias}.{name}", kind) for name, kind in columns.items()]

    def sources(self, depth, count):
        text, scope = self.source(depth)
        for _ in range(count - 1):
            right, columns = self.source(depth)
            how = self.rng.choice(["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"])
            conditions = [self.link(scope, columns)]
            if self.chance(0.3):
                conditions.append(f"({self.expression('truth', scope + columns, self.rng.choice([1, 1, 2]))}) IS TRUE")
            if self.chance(0.15):
                conditions.append(self.plain_condition(scope + columns))
            # SQLite 3.40 loses a later RIGHT JOIN's rows to an ON that is constant and false.
            condition = " AND ".join(each if reads_column(each) else f"(SELECT {each})" for each in conditions)
            if count == 2 and len(scope) == len(columns) == len(COLUMNS) and self.chance(0.2):
                text, columns = f"{text} {how} {right} USING (k)", [*columns, ("k", "small")]
            else:
                text = f"{text} {how} {right} ON {condition}"
            scope = scope + columns
        return text, scope

    def aggregate(self, kind, scope, depth):
        return self.fill(self.rng.choice(AGGREGATES[kind]), scope, depth + 1)

    def window(self, kind, scope):
        call = self.rng.choice(WINDOWS[kind])
        order = self.rng.choice(["", " DESC", " NULLS LAST"])
        frame = self.rng.choice(FRAMES)
        partition = self.rng.choice(["", "PARTITION BY {small}", "PARTITION BY {text}, {int}"])
        return self.fill(f"{call} OVER ({partition} ORDER BY {{real}}{order} {frame})", scope, self.rng.choice([1, 3]))

    def core(self, kinds, depth, plain):
        source, scope = self.sources(depth, self.rng.choice([1, 1, 1, 2, 2, 3, 4]))
        rest = f" FROM {source}"
        conditions = [self.expression("truth", scope, 2) for _ in range(self.rng.choice([0, 0, 1, 1, 2]))]
        while self.chance(0.3):
            conditions.append(self.plain_condition(scope))
        if self.chance(0.25):
            conditions.append(self.subquery("truth", scope, 1))
        rest += " WHERE " + " AND ".join(conditions) if conditions else ""
        if self.chance(0.3):
            keys = [
                (self.expression(kind, scope, 1 - plain), kind)
                for kind in self.rng.sample(KINDS, self.rng.randrange(3))
            ]
            keys = [(key, kind) for key, kind in keys if reads_column(key)]  # a constant may be a position
            rest += " GROUP BY " + ", ".join(key for key, _ in keys) if keys else ""
            scope = [(f"({key})", kind) for key, kind in keys] + [(self.aggregate(k, scope, 1), k) for k in KINDS]
            rest += " HAVING " + self.expression("truth", scope, 1) if keys and self.chance(0.3) else ""
            results = [self.expression(kind, scope, 1 - plain) for kind in kinds]
        else:
            results = [self.expression(kind, scope, 0 if plain else 2) for kind in kinds]
        for i, kind in enumerate(kinds):
            results[i] = self.window(kind, scope) if kind != "any" and self.chance(0.06) else results[i]
        distinct = "DISTINCT " if "any" not in kinds and self.chance(0.15) else ""
        return f"SELECT {distinct}" + ", ".join(f"{result} AS x{i}" for i, result in enumerate(results)) + rest

    def select(self, depth, loose=False, plain=False):
        """A query and its columns' kinds; if `plain`, they are bare. It is ordered by all its columns or not at all."""
        kinds = [self.rng.choice(KINDS + ["any"] * 3 * loose) for _ in range(self.rng.randint(1, 4))]
        text = self.core(kinds, depth, plain)
        while "any" not in kinds and self.chance(0.15):
            operator = self.rng.choice(["UNION ALL", "UNION", "INTERSECT", "EXCEPT"])
            text += f" {operator} {self.core(kinds, depth - 1, plain)}"
        if "any" not in kinds and self.chance(0.4):
            directions = ["", "", " DESC", " NULLS LAST", " DESC NULLS FIRST"]
            terms = [self.rng.choice([f"x{i}", str(i + 1)]) + self.rng.choice(directions) for i in range(len(kinds))]
            text += " ORDER BY " + ", ".join(self.rng.sample(terms, len(terms)))
            text += self.rng.choice(["", " LIMIT 3", " LIMIT 5 OFFSET 2", " LIMIT 0", " LIMIT -1 OFFSET 1"]) + " /**/"
        return text, {f"x{i}": kind for i, kind in enumerate(kinds)}

    def query(self):
        """A query, and whether the order of its rows is settled."""
        self.common, prefix = {}, ""
        if self.chance(0.15):
            text, self.common["w"] = self.select(0, plain=self.chance(0.5))
            prefix = f"WITH w AS ({text}) "
        elif self.chance(0.04):
            self.common["w"] = {"x0": "small"}
            prefix = "WITH RECURSIVE w(x0) AS (SELECT k FROM b UNION SELECT x0 + 1 FROM w WHERE x0 < 6) "
        text, _ = self.select(1, loose=self.chance(0.4))
        return prefix + text, text.endswith("/**/")
