"""Real Spark for the tests, on loopback: a standalone cluster, and a single session for many small cases."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

from driver import SPARK, spark_env, spark_home, wait_until
from outside.common import free_port

QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xss4m -Djava.net.preferIPv4Stack=true"
SMALL_JOBS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": False,
    "spark.sql.shuffle.partitions": 3,
    "spark.sql.adaptive.enabled": False,
    "spark.sql.codegen.wholeStage": False,
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.driver.extraJavaOptions": QUICK_JAVA,
}


def start(command, log, env):
    with open(log, "w") as output:
        return subprocess.Popen(
            command, stdout=output, stderr=output, cwd=log.parent, env=os.environ | env, start_new_session=True
        )


def stop(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def launcher_home(folder, script):
    """A Spark home whose spark-sql is this shell script."""
    launcher = folder / "bin/spark-sql"
    launcher.parent.mkdir(parents=True)
    launcher.write_text(f"#!/bin/sh\n{script}\n")
    launcher.chmod(0o755)
    return folder


class Session:
    """One application on a cluster, which runs every script that is given to its launcher."""

    def __init__(self, cluster):
        folder = cluster.folder
        program, path, log = Path(__file__).with_name("spark_session.py"), folder / "socket", folder / "session.log"
        conf = cluster.settings["conf"] | {"spark.local.dir": folder, "spark.sql.autoBroadcastJoinThreshold": -1}
        conf |= {"spark.sql.files.maxPartitionBytes": 2048, "spark.sql.files.openCostInBytes": 0}
        words = " ".join(f"--conf '{key}={value}'" for key, value in conf.items())
        env = spark_env() | {"PYSPARK_SUBMIT_ARGS": f"--master {cluster.url} {words} pyspark-shell"}
        self.process = start([SPARK / "bin/python", "-B", program, "serve", path], log, env)
        home = launcher_home(folder / "home", f'exec {sys.executable} -BS {program} submit {path} "$@"')
        self.settings = cluster.settings | {"home": str(home)}
        wait_until(lambda: self.process.poll() is not None or "ready\n" in log.read_text(), 300)
        assert self.process.poll() is None, log.read_text()

    def close(self):
        stop(self.process)


def family(pid):
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in children.read_text().split():
                yield from family(int(child))


def listening_addresses(pid):
    """Where a process and those below it listen, in the kernel's hex."""
    inodes = set()
    for member in family(pid):
        with contextlib.suppress(OSError):
            for descriptor in Path(f"/proc/{member}/fd").iterdir():
                with contextlib.suppress(OSError):
                    inodes.update(re.findall(r"socket:\[(\d+)\]", os.readlink(descriptor)))
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    return [row[1].split(":")[0] for row in rows if row[3] == "0A" and row[9] in inodes]


class Cluster:
    """A master and two workers of one core each."""

    def __init__(self, folder):
        self.folder, self.web_port, port = folder, free_port(), free_port()
        self.url = f"spark://127.0.0.1:{port}"
        self.env = spark_env() | {"SPARK_LOCAL_DIRS": str(folder), "SPARK_LAUNCHER_OPTS": QUICK_JAVA}
        self.master = self.daemon("master.Master", "master", "--port", port, "--webui-port", self.web_port)
        self.workers = []
        conf = SMALL_JOBS | {"spark.executor.extraJavaOptions": QUICK_JAVA, "spark.executor.memory": "768m"}
        self.settings = {
            "home": str(spark_home()),
            "master": self.url,
            "staging": str(folder / "staging"),
            "conf": conf,
        }

    def daemon(self, role, name, *words):
        options = {"SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JAVA} -Dspark.master.rest.enabled=false"}
        command = [spark_home() / "bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1", *words]
        return start(list(map(str, command)), self.folder / f"{name}.log", self.env | options)

    def start_workers(self):
        wait_until(self.state, 300)
        for name in ("first", "second"):
            words = ["--webui-port", 0, "--cores", 1, "--memory", "2G", "--work-dir", self.folder / name, self.url]
            self.workers.append(self.daemon("worker.Worker", name, *words))
        wait_until(lambda: self.state().get("aliveworkers") == 2, 300)

    def state(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            return json.load(opener.open(f"http://127.0.0.1:{self.web_port}/json/"))
        except (OSError, ValueError):
            return {}

    def close(self):
        for process in [*self.workers, self.master]:
            stop(process)


@contextlib.contextmanager
def running_cluster(folder):
    with contextlib.closing(Cluster(folder)) as cluster:
        cluster.start_workers()
        yield cluster
