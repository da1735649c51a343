"""Drives the program as a user would. ROWFS names the binary."""

import errno
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ROWFS = Path(os.environ.get("ROWFS", ROOT / "build/rowfs")).resolve()
SHARED_DATA = ROOT.parent / "shared/data"
SIMD_LEVELS = ["off", "avx2", "avx512"]
# A view that runs until it is cancelled.
ENDLESS = "CREATE VIEW slow AS WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c) SELECT max(i) FROM c;"
needs_shared_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="the public test data is not here")
TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rowfs-tools"
SPARK = Path(os.environ.get("ROWFS_SPARK", TOOLS / "spark"))
needs_spark = pytest.mark.skipif(not (SPARK / "bin/spark-sql").exists(), reason="`scripts/setup test` installs Spark")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it needs root")


def spark_home():
    return next(SPARK.glob("lib/python3*/site-packages/pyspark")).resolve()


def spark_env():
    """Variables that make Spark's launchers use their own Java, and listen on loopback only."""
    return {"SPARK_HOME": str(spark_home()), "JAVA_HOME": str(SPARK / "lib/jvm"), "SPARK_LOCAL_IP": "127.0.0.1"}


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def spec_text(spec):
    """A spec is text, a dict, or a list of those."""
    if isinstance(spec, list):
        return "\n".join(map(spec_text, spec))
    return spec if isinstance(spec, str) else json.dumps(spec)


def flag_words(flags):
    return [word for key, value in flags.items() for word in (f"--{key.replace('_', '-')}", str(value))]


def source_of(data, config):
    """The data folder, or a configuration saved beside it."""
    if config is None:
        return data
    path = data.parent / "mount.json"
    path.write_text(json.dumps(config))
    return path


def rowfs(*words, env=None, **options):
    return subprocess.run([ROWFS, *map(str, words)], capture_output=True, env=os.environ | (env or {}), **options)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return value


class Runner:
    def __init__(self, data, scratch):
        self.data, self.scratch = data, scratch

    def process(self, spec, files=None, config=None, simd=None, env=None, **flags):
        write_files(self.data, files or {})
        env = (env or {}) | ({"ROWFS_SIMD": simd} if simd else {})
        words = flag_words({"cache_dir": self.scratch} | flags)
        return rowfs("run", source_of(self.data, config), *words, input=spec_text(spec).encode(), env=env)

    def bytes(self, *arguments, **options):
        done = self.process(*arguments, **options)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout

    def __call__(self, *arguments, **options):
        return self.bytes(*arguments, **options).decode()

    def error(self, *arguments, **options):
        done = self.process(*arguments, **options)
        message = done.stderr.decode(errors="replace")
        assert (done.returncode, done.stdout) == (1, b""), message
        assert message.startswith("rowfs: ") and "Sanitizer" not in message, message
        return message


class Mount:
    """A daemon in the foreground, so that a crash or a sanitizer's report fails the test."""

    def __init__(self, data, scratch, config, env, options, flags):
        self.data, self.source, self.root = data, source_of(data, config), scratch / "mnt"
        self.flags = {"cache_dir": scratch / "cache", "state_dir": scratch / "state"} | flags
        self.env, self.options, self.log, self.daemon = env or {}, options, scratch / "daemon.log", None
        self.root.mkdir(parents=True)

    def __truediv__(self, path):
        return self.root / path

    def start(self):
        command = [ROWFS, "mount", "-f", self.source, self.root, *flag_words(self.flags), *self.options]
        with self.log.open("w") as log:
            self.daemon = subprocess.Popen(command, stderr=log, env=os.environ | self.env)
        wait_until(lambda: self.daemon.poll() is not None or os.path.exists(self / "control"))
        assert self.daemon.poll() is None, self.log.read_text()
        return self

    def stop(self):
        done = rowfs("unmount", self.root)
        assert done.returncode == 0, done.stderr.decode() + self.log.read_text()
        daemon, self.daemon = self.daemon, None
        assert daemon.wait(60) == 0, self.log.read_text()

    def kill(self):
        self.daemon.kill()
        self.daemon.wait()
        self.daemon = None
        subprocess.run(["fusermount3", "-uzq", self.root])

    def remount(self):
        self.stop()
        return self.start()

    def close(self):
        try:
            if self.daemon:
                self.stop()
        finally:
            if self.daemon:
                self.kill()

    def submit(self, spec):
        with open(self / "control", "wb", buffering=0) as control:
            control.write(spec_text(spec).encode() + b"\n")

    def outcomes(self):
        return [json.loads(line) for line in (self / "control").read_text().splitlines()]

    def refusal(self, spec):
        """Submits a bad spec, and returns its error."""
        with pytest.raises(OSError) as failure:
            self.submit(spec)
        assert failure.value.errno == errno.EINVAL
        return self.outcomes()[-1]["error"]

    def read(self, file):
        return (self / "views" / file).read_bytes().decode()

    def failure(self, file):
        """Reads a view that must fail, and returns its error."""
        with pytest.raises(OSError) as failure:
            self.read(file)
        assert failure.value.errno == errno.EIO
        return self.job(file.split(".")[0])["error"]

    def job(self, name, document="status"):
        return json.loads((self / f"jobs/{name}/{document}.json").read_text())

    def finished(self, name, seconds=120):
        """Waits for a job to end, and returns its status."""
        return wait_until(lambda: (status := self.job(name))["state"] in ("ready", "failed") and status, seconds)
