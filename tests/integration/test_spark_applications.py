"""Applications as Spark's own launcher starts them, on a standalone cluster that loses a worker and then its master."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from driver import needs_spark, spark_env, wait_until
from spark_cluster import QUICK_JAVA, listening_addresses, running_cluster, stop

pytestmark = [needs_spark, pytest.mark.unsanitized]

LOOPBACK = "0100007F"
FILES = {
    "a.csv": "k,word\n" + "".join(f'{n % 5000:05},"w ""{n}"", ${{x}}; 😀"\n' for n in range(60_000)),
    "b.csv": "k,n\n" + "".join(f"{n:05},{n % 7}\n" for n in range(0, 5000, 3)),
}
CHAIN = [
    {"name": "joined", "join": {"from": ["a", "b"], "on": "k", "how": "left"}},
    {"name": "v", "sort": {"from": "joined", "by": {"column": "n", "desc": True}}},
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("spark")) as cluster:
        yield cluster


@pytest.fixture
def on_spark(cluster, mount):
    def start(**conf):
        settings = cluster.settings | {"conf": cluster.settings["conf"] | conf}
        env = spark_env() | {"SPARK_LAUNCHER_OPTS": QUICK_JAVA}
        mnt = mount(FILES, {"source": "data", "spark": settings}, env)
        mnt.submit([spec | {"engine": "spark"} for spec in CHAIN])
        return mnt

    yield start
    wait_until(lambda: not list(Path(cluster.settings["staging"]).glob("*")))


def start_reading(mnt):
    return subprocess.Popen(["cat", mnt / "views/v.csv"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def application_of(mnt):
    return wait_until(lambda: mnt.job("v").get("application_id"), 100)


def running(cluster):
    return [application["id"] for application in cluster.state()["activeapps"]]


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"sql": "SELECT rank() OVER (ORDER BY k) FROM a"}, "window"),
        ({"map": {"from": {"name": "b", "key": "k"}, "value": "key + 1"}}, "only built-in acts"),
    ],
)
def test_what_has_no_translation_is_refused_at_submission(on_spark, spec, reason):
    assert reason in on_spark().refusal(spec | {"name": "other", "engine": "spark"})["message"]


@pytest.mark.parametrize("how", ["cancel", "unmount"])
def test_an_application_is_stopped(cluster, on_spark, how):
    mnt = on_spark(**{"spark.executor.memory": "64g"})  # no worker has that, so it waits
    reader = start_reading(mnt)
    assert [application_of(mnt)] == running(cluster)
    if how == "cancel":
        mnt.submit({"cancel": "v"})
    else:
        reader.send_signal(signal.SIGINT)
    assert reader.communicate()[0] == b"" and reader.returncode
    if how == "unmount":
        mnt.stop()
    wait_until(lambda: not running(cluster))


def test_a_failure_shows_the_cause_that_spark_gives(on_spark):
    message = on_spark(**{"spark.executor.memory": "1m"}).failure("v.csv")["message"]
    assert "Executor memory" in message and "must be at least" in message and len(message) < 400


def test_a_chain_is_one_application_and_outlives_a_worker(cluster, on_spark, run):
    mnt = on_spark(**{"spark.sql.files.maxPartitionBytes": 50_000, "spark.ui.consoleProgress.update.interval": 20})
    earlier = len(cluster.state()["completedapps"])
    reader = start_reading(mnt)
    wait_until(lambda: mnt.job("v")["progress"] > 0.2 and "stage" in mnt.job("v").get("activity", ""), 200)
    for process in [mnt.daemon, cluster.master, *cluster.workers]:
        assert set(listening_addresses(process.pid)) == {LOOPBACK}
    os.killpg(cluster.workers[0].pid, signal.SIGKILL)
    assert mnt.job("v")["state"] == "running"
    assert reader.communicate()[0] == run.bytes(CHAIN)
    assert [each["id"] for each in cluster.state()["completedapps"]][earlier:] == [application_of(mnt)]
    assert "INSERT OVERWRITE DIRECTORY" in (mnt / "jobs/v/plan.json").read_text()


def test_with_the_master_down_the_view_fails_and_says_so(cluster, on_spark):
    stop(cluster.master)
    assert f"cannot reach the spark master at {cluster.url}" in on_spark().failure("v.csv")["message"]
