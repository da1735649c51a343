"""Each folder of examples/ with a specs.txt gives the views in its expected/."""

import shutil
import subprocess

import pytest
from driver import ROOT, ROWFS

EXAMPLES = sorted(path.parent for path in ROOT.glob("examples/*/specs.txt"))


def whole(view):
    return b"".join(part.read_bytes() for part in sorted(view.iterdir())) if view.is_dir() else view.read_bytes()


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_gives_its_expected_views(mount, data, example):
    shutil.copytree(example / "data", data, dirs_exist_ok=True)
    mnt = mount()
    mnt.submit((example / "specs.txt").read_text())
    expected = {path.name: path.read_bytes() for path in (example / "expected").iterdir()}
    assert {view.name: whole(view) for view in (mnt / "views").iterdir()} == expected


def test_the_demo_prints_each_path_and_its_first_rows():
    done = subprocess.run([ROOT / "scripts/demo", ROWFS, ROOT / "examples/payroll"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "/mnt/views/top.csv\nrole,salary\nanalyst,94692\n" in done.stdout
