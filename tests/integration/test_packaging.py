"""What `make install` puts in place works from there, and `make uninstall` takes it all away."""

import os
import shutil
import subprocess

import pytest
from driver import ROOT, ROWFS, needs_root

pytestmark = pytest.mark.unsanitized


def make(target, prefix, *settings):
    """It installs the program under test, as it is."""
    build = prefix.parent / "build"
    build.mkdir(exist_ok=True)
    shutil.copy(ROWFS, build / "rowfs")
    command = ["make", "-sC", ROOT, "-o", build / "rowfs", f"BUILD={build}", f"PREFIX={prefix}", *settings, target]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=os.environ | {"MAKEFLAGS": ""})


@pytest.fixture
def prefix(tmp_path):
    make("install", tmp_path / "prefix")
    return tmp_path / "prefix"


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_an_installed_program_runs_the_demo_and_can_be_uninstalled(prefix):
    assert {"share/man/man1/rowfs.1", "share/man/man5/rowfs-spec.5", "share/doc/rowfs/docs/specs.md"} <= files(prefix)
    demo = [ROOT / "scripts/demo", prefix / "bin/rowfs", ROOT / "examples/payroll"]
    assert "analyst,94692" in subprocess.check_output(demo, cwd="/", text=True)
    make("uninstall", prefix)
    assert files(prefix) == set()


def test_destdir_moves_the_files_but_not_the_paths_in_them(tmp_path):
    make("install", tmp_path / "prefix", f"DESTDIR={tmp_path}/stage")
    unit = next((tmp_path / "stage").rglob("rowfs@.service")).read_text()
    assert f"ExecStart={tmp_path}/prefix/bin/rowfs " in unit and not (tmp_path / "prefix").exists()


@needs_root
def test_a_line_in_fstab_mounts(prefix, data, tmp_path):
    (data / "t.csv").write_text("k\n2\n1\n")
    (tmp_path / "mnt").mkdir()
    options = f"allow_other,memory=1G,nofail,cache_dir={tmp_path}/cache,state_dir={tmp_path}/state"
    (tmp_path / "fstab").write_text(f"{data} {tmp_path}/mnt fuse.rowfs {options} 0 0\n")
    script = f"""
        mount --bind {prefix}/bin /usr/local/bin
        mount --fstab fstab {tmp_path}/mnt
        trap 'rowfs unmount mnt' EXIT
        echo 'CREATE VIEW v AS SELECT sum(k) AS k FROM t;' > mnt/control
        cat mnt/views/v.csv"""
    assert subprocess.check_output(["unshare", "--mount", "sh", "-ec", script], cwd=tmp_path) == b"k\n3\n"


def test_bash_completes_commands_options_and_jobs(prefix, mount):
    mnt = mount({"t.csv": "k\n1\n"})
    mnt.submit([{"name": name, "sort": {"from": "t"}} for name in ("pay", "pay day", "$(top)")])

    def complete(*words):
        script = 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _rowfs "$1"; printf "%s\\n" "${COMPREPLY[@]}"'
        command = ["bash", "-c", script, prefix / "share/bash-completion/completions/rowfs", ROWFS, *words]
        return sorted(subprocess.check_output(command, text=True).splitlines())

    assert complete("s") == ["status", "submit"]
    assert complete("mount", "--c") == ["--cache-dir", "--cache-size"]
    assert str(mnt.root) in complete("unmount", "")
    assert complete("status", mnt.root, "") == ["$(top)", "pay", "pay day"]
