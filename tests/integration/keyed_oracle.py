"""Join, dedup and merge as the documentation words them, in plain Python, and seeded tables to try them on.

A table is a list of rows of strings, whose first cell is the key. `meaning` turns a key's text into what is compared.
"""

import csv
import datetime
import io
from collections import Counter, defaultdict
from decimal import Decimal


def day(number):
    return datetime.date(1990, 1, 1) + datetime.timedelta(number)


# For each kind of key: how to spell key number n, in an order that rises with n, and what a spelling means.
KEYS = {
    "dense": (lambda n, rng: str(n - 50), int),
    "sparse": (lambda n, rng: str(n * 1_000_003_001 - 7), int),
    "decimal": (lambda n, rng: f"{n / 4:.{rng.choice([2, 3])}f}", Decimal),
    "exponent": (lambda n, rng: rng.choice([f"{n}e1", f"{n * 10}", f"{n * 10}.0"]), Decimal),
    "date": (lambda n, rng: day(n).isoformat(), str),
    "text": (lambda n, rng: f"k{n:06}" + "x" * (n % 70), str),
    "quoted": (lambda n, rng: f'k,"{n:06}\n', str),
}


def table(rng, kind, rows, keys, tag, hot=0.0, nulls=0.02, ordered=False):
    """Rows of a key, a serial number and a note. A share `hot` of them have one key."""
    numbers = [keys // 2 if rng.random() < hot else rng.randrange(keys) for _ in range(rows)]
    spell, notes = KEYS[kind][0], ["", "plain", 'a "b", c', "long " * 9]
    return [
        ["" if rng.random() < nulls else spell(n, rng), f"{tag}{i}", notes[n % 4]]
        for i, n in enumerate(sorted(numbers) if ordered else numbers)
    ]


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))[1:]


def key_of(row, meaning):
    """A null key equals no other."""
    return meaning(row[0]) if row[0] else object()


def join_two(left, right, how, meaning, left_width):
    by_key, used, result = defaultdict(list), set(), []
    for number, row in enumerate(right):
        by_key[key_of(row, meaning)].append(number)
    for row in left:
        matches = by_key.get(key_of(row, meaning), [])
        if how in ("semi", "anti"):
            result += [row] * (bool(matches) == (how == "semi"))
            continue
        used.update(matches)
        result += [row + right[number][1:] for number in matches]
        if not matches and how in ("left", "full"):
            result.append(row + ["", ""])
    if how in ("right", "full"):
        result += [[row[0], *[""] * (left_width - 1), *row[1:]] for n, row in enumerate(right) if n not in used]
    return result


def groups(tables, meaning):
    """For each key in order of first appearance, its (input, row) pairs."""
    found = defaultdict(list)
    for number, rows in enumerate(tables):
        for row in rows:
            found[key_of(row, meaning)].append((number, row))
    return found.values()


def join(tables, how, meaning):
    if how == "override":
        return [row for group in groups(tables, meaning) for number, row in group if number == group[-1][0]]
    result = tables[0]
    for step, right in enumerate(tables[1:]):
        result = join_two(result, right, how, meaning, 3 + 2 * step)
    return result


def matched(rows, others, meaning):
    """How many of the rows have a key that all the others have too."""
    common = set.intersection(*({key_of(row, meaning) for row in other} for other in others))
    return sum(key_of(row, meaning) in common for row in rows)


def dedup(rows, keep, meaning):
    keys = [key_of(row, meaning) for row in rows]
    total, seen, result = Counter(keys), Counter(), []
    for key, row in zip(keys, rows, strict=True):
        seen[key] += 1
        rules = {"first": seen[key] == 1, "last": seen[key] == total[key], "none": total[key] == 1}
        if rules.get(keep, seen[key] > 1):
            result.append(row)
    return result


def merge(old, new, meaning):
    """`new` has a key, a serial number and a mark, but no note. Gives the rows and the counters."""
    result, counters = [], Counter(inserted=0, updated=0, deleted=0)
    for group in groups([old, new], meaning):
        state = None
        for number, row in group:
            if number and row[2] == "yes":
                counters["deleted"] += state is not None
                state = None
            else:
                counters["updated" if state else "inserted"] += bool(state or number)
                state = [*row[:2], state[2] if state else ""] if number else row
        result += [state] * (state is not None)
    return result, counters
