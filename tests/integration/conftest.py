"""Fixtures that drive a real rowfs: `mount` through FUSE, and `run` through `rowfs run`."""

import itertools

import pytest
from driver import Mount, Runner, write_files


@pytest.fixture
def data(tmp_path):
    """The SOURCE directory of this test's mounts and runs."""
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def mount(tmp_path, data):
    """mount(files, config=None, env=None, options=(), **flags) writes the files and mounts them until the test ends."""
    mounts = []
    numbers = itertools.count()

    def start(files=None, config=None, env=None, options=(), **flags):
        write_files(data, files or {})
        mounts.append(Mount(data, tmp_path / f"mount{next(numbers)}", config, env, options, flags))
        return mounts[-1].start()

    yield start
    for each in mounts:
        each.close()


@pytest.fixture
def run(tmp_path, data):
    """run(spec, files, ...) gives the view's text; run.bytes gives its bytes and run.error the message of a failure."""
    return Runner(data, tmp_path / "run")
