"""How text written to `control` becomes statements and outcomes."""

import errno
import json
import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from driver import wait_until


@pytest.fixture
def mnt(mount):
    return mount({"t.csv": "n,note\n2,b;\n1,a}\n"})


def sort_spec(name, by="n"):
    return json.dumps({"name": name, "sort": {"from": "t", "by": by}})


def views(mnt):
    return sorted(os.listdir(mnt / "views"))


def bash(script, mnt):
    return subprocess.run(["bash", "-ec", script], cwd=mnt.root, capture_output=True, text=True)


@pytest.mark.parametrize("seed", range(5))
def test_statements_may_be_cut_anywhere(mnt, seed):
    text = (
        "\ufeff-- a comment; with {braces}\n"
        '{"name":"a","sql":"SELECT n FROM t WHERE note <> \'\\"}\\\\\'"}'
        f"{sort_spec('b')} /* ; */ "
        "CREATE VIEW c AS SELECT [n] /* ; */ FROM t -- ;\n WHERE note = 'b;';\n"
        'create view d as select 4 - -1 as "x;y"; DROP VIEW b;'
    ).encode()
    rng = random.Random(seed)
    with open(mnt / "control", "wb", buffering=0) as control:
        while text:
            text = text[control.write(text[: rng.randint(1, 1 + seed * 4)]) :]
    assert [(line["name"], line["ok"]) for line in mnt.outcomes()] == [(name, True) for name in "abcdb"]
    assert [mnt.read(file) for file in views(mnt)] == ["n\n2\n1\n", "n\n2\n", "x;y\n5\n"]


def test_specs_before_a_bad_one_stand_and_those_after_do_not(mnt):
    error = mnt.refusal(sort_spec("a") + sort_spec("b", by="nite") + sort_spec("c"))
    assert "nite" in error["message"] and "note" in error["hint"]
    assert mnt.outcomes()[0] == {"name": "a", "ok": True, "path": "views/a.csv"}
    assert views(mnt) == ["a.csv"]


@pytest.mark.parametrize("text", ["hello", "SELECT 1", '{"name":"v', '{"name": v', '{"name":"v"}', "CREATE VIEW v;"])
def test_echo_of_a_bad_spec_fails_in_a_shell(mnt, text):
    assert "Invalid argument" in bash(f"echo '{text}' > control", mnt).stderr
    assert [line["ok"] for line in mnt.outcomes()] == [False]


def test_sql_without_its_semicolon_is_taken_at_close(mnt):
    assert bash("echo 'CREATE VIEW v AS SELECT n FROM t' > control; cat views/v.csv", mnt).stdout == "n\n2\n1\n"
    with pytest.raises(OSError) as failure:
        (mnt / "control").write_text("CREATE VIEW w AS SELECT nothing_here FROM t")
    assert failure.value.errno == errno.EINVAL
    assert [line["ok"] for line in mnt.outcomes()] == [True, False]


def test_a_close_in_mid_statement_is_withdrawn_when_the_writer_goes_on(mnt):
    pieces = ["CREATE VIEW v AS SELECT", "n FROM t", "WHERE n = 1;", '{"name":"w",', '"dedup":{"from":"t"}}']
    done = bash("{ " + "".join(f"echo '{piece}' | cat; " for piece in pieces) + "} > control", mnt)
    assert (done.returncode, done.stderr) == (0, "")
    assert [(line["name"], line["ok"]) for line in mnt.outcomes()] == [("v", True), ("w", True)]
    assert mnt.read("v.csv") == "n\n1\n"


def test_a_statement_that_turns_out_bad_leaves_the_old_view(mnt):
    mnt.submit("CREATE VIEW v AS SELECT note FROM t;")
    script = "exec 3> control; echo 'CREATE VIEW v AS SELECT n FROM t' >&3; echo 'WHERE oops = 1;' >&3"
    assert bash(script, mnt).returncode == 1
    assert mnt.read("v.csv") == "note\nb;\na}\n"


def test_unfinished_json_is_refused_at_the_last_close(mnt):
    bash("""echo '{"name":"v","sort":{"from":"t"}' > control""", mnt)
    assert [line["ok"] for line in wait_until(mnt.outcomes)] == [False]
    assert views(mnt) == []


def test_writers_never_mix(mnt):
    def write_slowly(name):
        with open(mnt / "control", "wb", buffering=0) as control:
            for character in sort_spec(name):
                control.write(character.encode())

    names = [f"v{n}" for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write_slowly, names))
    assert views(mnt) == [f"{name}.csv" for name in names]


def test_a_spec_past_the_limit_is_refused_once(mnt):
    with pytest.raises(OSError) as failure:
        (mnt / "control").write_text("CREATE VIEW v AS SELECT '" + "x" * (3 << 20) + "';")
    assert failure.value.errno == errno.EINVAL
    assert ["1 MiB" in line["error"]["message"] for line in mnt.outcomes()] == [True]
    mnt.submit(sort_spec("v"))
    assert views(mnt) == ["v.csv"]
