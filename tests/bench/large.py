"""The two jobs that are far larger than their memory, each through a mount and checked independently."""

import argparse
import contextlib
import json
import re
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

ALLOWANCE_MIB = 32  # by which resident size may exceed --memory
PARTS = 8


@dataclass
class Job:
    build: Path
    scratch: Path
    rows: int
    memory_mib: int
    order: str

    def tool(self, name: str) -> str:
        return str(self.build / "tests/bench" / name)

    def generate(self, file: str, *command: str) -> Path:
        path = self.scratch / "data" / file
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as out:
            subprocess.run(command, stdout=out, check=True)
        return path

    @contextlib.contextmanager
    def computed(self, spec: dict[str, Any]) -> Iterator[Path]:
        """Mounts the data, computes one view, and gives the folder of views. Checks peak memory at the end."""
        rowfs, root = self.build / "rowfs", self.scratch / "mnt"
        root.mkdir()
        folders = [f"--{name}-dir={self.scratch / name}" for name in ("cache", "state")]
        command = [str(rowfs), "mount", "-f", str(self.scratch / "data"), str(root), f"--memory={self.memory_mib}M"]
        with subprocess.Popen(command + folders) as daemon:
            while not (root / "control").exists():
                require(daemon.poll() is None, "the mount failed")
                time.sleep(0.01)
            try:
                start = time.monotonic()
                subprocess.run([rowfs, "submit", root, json.dumps(spec), "--wait"], check=True)
                print(f"computed in {time.monotonic() - start:.2f} s")
                yield root / "views"
                peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[0]) / 1024
                print(f"peak resident size {peak:.0f} MiB under --memory {self.memory_mib}M")
                require(peak <= self.memory_mib + ALLOWANCE_MIB, "the memory limit was exceeded")
            finally:
                subprocess.run([rowfs, "unmount", root], check=True)


def require(condition: bool, problem: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {problem}")


def terasort(job: Job) -> None:
    def validate(*files: Path) -> Any:
        return json.loads(subprocess.check_output([job.tool("terasort/validate"), *files]))

    given = validate(job.generate("records.gensort", job.tool("terasort/generate"), str(job.rows), job.order))
    spec = {"name": "sorted.gensort", "sort": {"from": "records", "by": "key"}, "output": {"parts": PARTS}}
    with job.computed(spec) as views:
        parts = sorted((views / "sorted").iterdir())
        found, sizes = validate(*parts), [part.stat().st_size for part in parts]
    print(f"input {given}\noutput {found}\nparts of {min(sizes)} to {max(sizes)} bytes")
    require(found == given | {"records": job.rows, "out_of_order": 0}, "the output is not the input in order")
    require(len(sizes) == PARTS and max(sizes) <= 1.1 * min(sizes), "the parts are not of near-equal size")


def summarise(file: IO[bytes]) -> dict[str, int]:
    lines = checksum = 0
    while block := file.read(1 << 20):
        lines += block.count(b"\n")
        checksum = zlib.crc32(block, checksum)
    return {"rows": lines - 1, "crc32": checksum}


def employee_join(job: Job) -> None:
    generator = job.tool("employee_join/generate")
    for table in ("employees", "salaries"):
        job.generate(f"{table}.csv", generator, table, str(job.rows))
    with subprocess.Popen([generator, "joined", str(job.rows)], stdout=subprocess.PIPE) as process:
        assert process.stdout
        expected = summarise(process.stdout)
    spec = {"name": "pay", "join": {"from": ["employees", "salaries"], "on": "emp_no"}}
    with job.computed(spec) as views, (views / "pay.csv").open("rb") as view:
        found = summarise(view)
    print(f"expected {expected}\nfound {found}")
    require(found == expected and found["rows"] == job.rows, "the join is not what the generator worked out")


def main() -> None:
    jobs = {"terasort": terasort, "employee-join": employee_join}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--scratch", help="a folder with room for the input, the spill files and the result")
    parser.add_argument("--rows", type=int, required=True)
    parser.add_argument("--memory-mib", type=int, required=True)
    parser.add_argument("--order", choices=["random", "sorted", "reversed"], default="random", help="of the keys")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rowfs-large-", dir=options.scratch) as scratch:
        jobs[options.job](Job(options.build.resolve(), Path(scratch), options.rows, options.memory_mib, options.order))
    print("ok")


if __name__ == "__main__":
    main()
