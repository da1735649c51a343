"""Includes point one way."""

import re

from driver import ROOT

# Each directory may include its own headers and those of the directories before it.
LAYERS = ["engine/base", "engine/value", "engine/plan", "engine", "mountconf", "views", "fs"]


def layer(path):
    return LAYERS.index(max((name for name in LAYERS if path.startswith(name + "/")), key=len))


def includes():
    for folder in ("engine", "mountconf", "views", "fs"):
        for path in (ROOT / folder).rglob("*.[ch]"):
            for header in re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE):
                yield str(path.relative_to(ROOT)), header


def test_no_layer_includes_one_above_it():
    ours = [(file, header) for file, header in includes() if (ROOT / header).exists()]
    assert len(ours) > 100
    assert [(file, header) for file, header in ours if layer(header) > layer(file)] == []


def test_only_fs_knows_fuse_and_it_knows_no_operator():
    assert {file.split("/")[0] for file, header in includes() if header.startswith("fuse")} == {"fs"}
    assert [file for file, header in includes() if file.startswith("fs/") and header.startswith("engine/ops")] == []
