"""Derived tables follow their inputs through a mount, and read only what is new."""

import gzip
import os
import shutil
from random import Random

import pytest
from derived_oracle import CHAINS, EXPRESSIONS, INPUTS, compute, mapping, random_rows, reducing

SPECS = [spec for chain in [*CHAINS.values(), EXPRESSIONS] for spec in chain]


def append(path, text):
    with open(path, "a") as file:
        file.write(text)


def parts_of(folder):
    return sorted(folder.iterdir(), key=lambda path: int(path.stem))


def change_input(random, folder):
    parts, rows = parts_of(folder), random_rows(random, folder.name, random.choice([1, 5, 60]), 150)
    part = random.choice(parts)
    change = random.choices(["append", "add", "rewrite", "remove"], [6, 4, 1, 1])[0]
    if change == "append":
        append(part, rows)
    elif change == "add":
        append(folder / f"{random.randrange(100)}.jsonl", rows)
    elif change == "rewrite":  # in the middle, at the same length, while it also grows
        part.write_text(part.read_text().replace('"key":1', '"key":2').replace('"key":[1', '"key":[2') + rows)
    elif len(parts) > 1:
        part.unlink()


def upset(random, mnt):
    event = random.choices(["none", "remount", "kill", "lose the cache"], [12, 1, 1, 1])[0]
    if event == "remount":
        mnt.remount()
    elif event == "kill":
        mnt.kill()
        mnt.start()
    elif event == "lose the cache":
        shutil.rmtree(mnt.flags["cache_dir"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("ROWFS_DERIVED_SEEDS", 3))))
def test_after_any_changes_each_table_is_as_if_computed_afresh(mount, data, seed):
    random = Random(seed)
    mnt = mount({f"{name}/50.jsonl": random_rows(random, name, 100, 150) for name in INPUTS}, threads=1 + seed % 3)
    mnt.submit(SPECS)
    for step in range(25):
        inputs = {name: "".join(part.read_text() for part in parts_of(data / name)) for name in INPUTS}
        for name, expected in compute(SPECS, inputs).items():
            if random.random() < 0.7:  # the others meet several changes at once
                assert mnt.read(f"{name}.jsonl") == expected, (step, name)
        for name in random.sample(INPUTS, random.randint(1, 3)):
            change_input(random, data / name)
        upset(random, mnt)


def people(keys, city):
    return "".join(f'{{"key":{key},"value":{{"city":{city}}}}}\n' for key in keys)


def counts(**by_city):
    return "".join(f'{{"key":[{city[1:]}],"value":{count}}}\n' for city, count in by_city.items())


def test_only_what_is_new_is_read(mount, data):
    mnt = mount({"people/1.jsonl": people(range(30_000), 1)})
    mnt.submit(CHAINS["index"])

    def look():
        return mnt.read("count.jsonl"), mnt.job("count")["rows_in"]

    assert look() == (counts(c1=30_000), 30_000)
    append(data / "people/1.jsonl", people(range(29_998, 30_003), 2) + '{"key":0,"deleted":true}\n')
    assert look() == (counts(c1=29_997, c2=5), 6)
    mnt.remount()
    (data / "people/2.jsonl").write_text(people([1, 2], 3))
    assert look() == (counts(c1=29_995, c2=5, c3=2), 2)
    mnt.kill()
    mnt.start()
    append(data / "people/1.jsonl", people([1], 4))  # which the later part overrules
    assert look() == (counts(c1=29_995, c2=5, c3=2), 1)
    path = data / "people/1.jsonl"
    path.write_text(path.read_text().replace(people([15_000], 1), people([15_000], 2)) + people([50_000], 2))
    assert look() == (counts(c1=29_994, c2=7, c3=2), 30_010)


def test_other_formats_grow_too(mount, data):
    mnt = mount({"t.csv": "id,city\n1,1\n2,1\n", "z/1.jsonl.gz": gzip.compress(people([1, 2], 1).encode())})
    for name, source in {"csv": {"name": "t", "key": "id"}, "zipped": "z"}.items():
        mnt.submit([mapping(f"{name}_index", source, "Index", field="city"), reducing(name, f"{name}_index", "Count")])
        assert mnt.read(f"{name}.jsonl") == counts(c1=2)
    append(data / "t.csv", "2,5\n")
    (data / "z/2.jsonl.gz").write_bytes(gzip.compress(people([2], 5).encode()))
    for name in ("csv", "zipped"):
        assert (mnt.read(f"{name}.jsonl"), mnt.job(name)["rows_in"]) == (counts(c1=1, c5=1), 1)


def test_a_prefix_row_reaches_the_rows_that_waited_for_it(mount, data):
    mnt = mount({"people.jsonl": people([1, 2], 7), "cities.jsonl": '{"key":1,"value":"Oslo"}\n'})
    mnt.submit(CHAINS["join"][:2])
    assert (mnt.read("combined.jsonl"), mnt.job("combined")["counters"]["unmatched"]) == ("", 2)
    append(data / "cities.jsonl", '{"key":7,"value":"Bern"}\n')
    assert mnt.read("combined.jsonl") == "".join(f'{{"key":[{key},7],"value":{{"city":"Bern"}}}}\n' for key in (1, 2))
    assert (mnt.job("combined")["rows_in"], mnt.job("combined")["counters"]["unmatched"]) == (1, 0)


def test_a_damaged_cache_costs_only_time(mount, data):
    mnt = mount({"people.jsonl": people(range(3000), 1)})
    mnt.submit(CHAINS["index"])
    mnt.read("count.jsonl")
    mnt.stop()
    largest = max(mnt.flags["cache_dir"].glob("rowfs-results/*"), key=lambda path: path.stat().st_size)
    with largest.open("r+b") as file:
        file.write(b"\xff" * 64)
    append(data / "people.jsonl", people([0], 2))
    assert mnt.start().read("count.jsonl") == counts(c1=2999, c2=1)


def test_a_bad_line_fails_the_view_until_it_is_mended_or_set_aside(mount, data):
    mnt = mount({"t.jsonl": people([1], 1)})
    mnt.submit([mapping("v", "t", "One"), mapping("lenient", "t", "One") | {"on_error": "skip"}])
    assert mnt.read("v.jsonl") == mnt.read("lenient.jsonl")
    append(data / "t.jsonl", "oops\n" + people([2], 1))
    assert mnt.failure("v.jsonl")["line"] == 2
    both = '{"key":1,"value":1}\n{"key":2,"value":1}\n'
    assert mnt.read("lenient.jsonl") == both
    assert "oops" in (mnt / "jobs/lenient/rejects").read_text()
    (data / "t.jsonl").write_text(people([1, 2], 1))
    assert mnt.read("v.jsonl") == both


def test_a_table_cannot_feed_itself(mount):
    mnt = mount({"t.jsonl": people([1], 1)})
    mnt.submit([mapping("a", "t", "One"), mapping("b", "a", "One")])
    assert "cycle" in mnt.refusal(mapping("a", "b", "One"))["message"]
