"""The manual is true: its transcripts run as shown, its JSON fits the schemas, and its links lead somewhere.

In a `console` block, a line that starts with "$ " is a command and "> " continues it. What follows is its output, in
which "..." stands for anything. A page's commands run in one shell, in a directory that has a copy of examples/.
"""

import json
import os
import re
import shutil
import subprocess

import pytest
from driver import ROOT, ROWFS
from schemas import CONFIG, SPEC, definition, validator

PAGES = sorted(path for pattern in ("*.md", "docs/*.md", "examples/**/*.md") for path in ROOT.glob(pattern))
END_OF_OUTPUT = "\x1e"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return [pytest.param(page, id=str(page.relative_to(ROOT))) for page in PAGES if blocks(page, language)]


def steps(page):
    for block in blocks(page, "console"):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, output = re.fullmatch(r"(.*\n(?:>.*\n)*)((?s:.*))", step).groups()
            yield re.sub(r"\n> ?", "\n", command), output


@pytest.fixture
def shell(tmp_path):
    """shell(script) gives its output. Whatever it leaves mounted is unmounted."""
    shutil.copytree(ROOT / "examples", tmp_path / "work/examples")
    variables = os.environ | {
        "PATH": f"{ROWFS.parent}:{os.environ['PATH']}",
        "ROWFS": str(ROWFS),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "XDG_STATE_HOME": str(tmp_path / "state"),
        "LC_ALL": "C.UTF-8",
        "MAKEFLAGS": "",
        "MAKELEVEL": "",
    }
    options = {"cwd": tmp_path / "work", "env": variables, "stdin": subprocess.DEVNULL, "stderr": subprocess.STDOUT}
    yield lambda script: subprocess.check_output(["bash", "-c", script], text=True, **options)
    with open("/proc/self/mounts") as mounts:
        for point in [line.split()[1] for line in mounts]:
            if point.startswith(f"{tmp_path}/"):
                subprocess.run(["fusermount3", "-uzq", point])


@pytest.mark.parametrize("page", pages_with("console"))
def test_a_transcript_runs_as_shown(shell, page):
    script = "".join(f"{command}printf {END_OF_OUTPUT}\n" for command, _ in steps(page))
    for (command, shown), actual in zip(steps(page), shell(script).split(END_OF_OUTPUT)[:-1], strict=True):
        if not re.fullmatch(".*".join(map(re.escape, shown.split("..."))), actual, re.DOTALL):
            assert actual == shown, command


def json_values(text):
    while text := text.lstrip():
        value, end = json.JSONDecoder().raw_decode(text)
        yield value
        text = text[end:]


def schema_for(value):
    if "column" in value:
        return definition("order")
    return CONFIG if value.keys() <= CONFIG["properties"].keys() else SPEC


@pytest.mark.parametrize("page", pages_with("json"))
def test_json_examples_fit_the_schemas(page):
    for block in blocks(page, "json"):
        for value in json_values(block):
            validator(schema_for(value)).validate(value)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page_of_the_manual():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []
