"""Runs examples/nightly for thirty days, some of them bad, against a model of what the report should be."""

import gzip
import json
import os
import random
import shutil
import subprocess

from driver import ROOT, ROWFS

REGIONS = {"N": "North", "S": "South", "W": "West"}
HEADER = "id,region,balance,day\n"


class Nightly:
    def __init__(self, mount, folder):
        shutil.copytree(ROOT / "examples/nightly", folder, dirs_exist_ok=True)
        self.folder, self.random = folder, random.Random(30)
        self.mnt = mount(config=json.loads((folder / "mount.json").read_text()))
        base = [line.split(",") for line in (folder / "data/base.csv").read_text().splitlines()[1:]]
        self.accounts = {int(key): (region, int(balance)) for key, region, balance, _ in base}

    def make(self, *targets):
        command = ["make", "-sC", self.folder, f"ROWFS={ROWFS}", f"MNT={self.mnt.root}", *targets]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"MAKEFLAGS": ""})

    def new_delta(self, day):
        """The text of a day's changes, which the model takes in."""
        keys = self.random.sample(range(1, 20), 5)
        changes = {key: (self.random.choice(list(REGIONS)), self.random.randrange(1000)) for key in keys}
        self.accounts |= changes
        return HEADER + "".join(f"{key},{a[0]},{a[1]},2024-02-01 00:{day:02}\n" for key, a in changes.items())

    def deliver(self, name, text, cut=None):
        path = self.folder / "data/deltas" / name
        path.write_bytes(gzip.compress(text.encode())[:cut])
        return path

    def expect_report(self):
        done = self.make()
        assert done.returncode == 0, done.stderr
        lines = ["name,accounts,balance"]
        for code, name in REGIONS.items():
            if balances := [balance for region, balance in self.accounts.values() if region == code]:
                lines.append(f"{name},{len(balances)},{sum(balances)}")
        assert (self.folder / "report.csv").read_text().splitlines() == lines

    def expect_error(self, *words):
        before = (self.folder / "report.csv").read_text()
        done = self.make("report", "fold")
        assert done.returncode and done.stderr.count("rowfs: ") == 1
        assert all(word in done.stderr for word in words), done.stderr
        assert (self.folder / "report.csv").read_text() == before


def test_each_night_ends_with_the_right_report_or_one_error_that_names_the_cause(mount, tmp_path):
    nightly, sent = Nightly(mount, tmp_path), {}
    nightly.expect_report()
    for day in range(1, 31):
        name = f"{day}.csv.gz"
        sent[day] = nightly.new_delta(day)
        if day == 4:
            for cut in (0, -20):
                nightly.deliver(name, sent[day], cut=cut)
                nightly.expect_error(f"deltas/{name}", "history")
        if day == 15:
            nightly.deliver(name, sent[day].replace("balance", "amount"))
            nightly.expect_error("not_null", "'balance'", name)
        nightly.deliver(name, sent[day])
        if day == 12:
            nightly.deliver("12-again.csv.gz", sent[2])
        if day == 19:
            nightly.deliver("20.csv.gz.part", HEADER + "1,N,999999,2024-03-01\n", cut=-5)
        nightly.expect_report()
        if day == 23:
            made = (tmp_path / "report.csv").stat().st_mtime_ns
            nightly.mnt.kill()
            nightly.mnt.start()
            nightly.expect_report()
            assert (tmp_path / "report.csv").stat().st_mtime_ns == made
        if day % 7 == 0:
            done = nightly.make("fold")
            assert done.returncode == 0, done.stderr
            assert not list(tmp_path.glob("data/deltas/*.gz"))
            nightly.expect_report()
