"""Times the same views on both engines, through a mount. Spark gets this machine's cores, as local[N]."""

import argparse
import dataclasses
import filecmp
import json
import os
from pathlib import Path

import inputs
from harness import mounted, time_view
from workloads import SHAPES, Workload

JOBS = ("join, skewed text key", "sort, skewed text key", "dedup, non-ASCII", "group, skewed text key")


def configure(data: Path, home: Path) -> Path:
    conf = {"spark.driver.memory": "8g", "spark.ui.enabled": False, "spark.sql.shuffle.partitions": 16}
    spark = {"home": str(home), "master": "local[*]", "staging": "staging", "conf": conf}
    path = data.with_name("spark.json")
    path.write_text(json.dumps({"source": data.name, "spark": spark}))
    return path


def compare(workload: Workload, rowfs: Path, config: Path) -> str:
    on_spark = dataclasses.replace(workload, spec=workload.spec | {"engine": "spark"})
    with mounted(rowfs, config) as here, mounted(rowfs, config) as there:
        local, spark = time_view(here, workload.specs(), "v.csv"), time_view(there, on_spark.specs(), "v.csv")
        assert filecmp.cmp(here / "views/v.csv", there / "views/v.csv", shallow=False)
    return f"{local:.3f} | {spark:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, required=True, help="a conda environment with pyspark and Java")
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000])
    parser.add_argument("--rowfs", type=Path, default=Path("build/rowfs"))
    parser.add_argument("--scratch", type=Path, default=Path("/var/tmp"), help="the inputs are kept here")
    options = parser.parse_args()
    os.environ |= {"JAVA_HOME": str(options.home / "lib/jvm"), "SPARK_LOCAL_IP": "127.0.0.1"}
    home = next(options.home.glob("lib/python3*/site-packages/pyspark"))
    print("| job | rows | local, s | Spark, s |\n" + "| --- " * 4 + "|")
    for rows in options.rows:
        data = options.scratch / f"rowfs-bench-{rows}/data"
        for workload in (each for each in SHAPES if each.name in JOBS):
            for file in workload.inputs:
                inputs.make(file, data, rows, options.rowfs.resolve())
            times = compare(workload, options.rowfs, configure(data, home))
            print(f"| {workload.name} | {rows:,} | {times} |", flush=True)


if __name__ == "__main__":
    main()
